"""Where f32 arithmetic is exact, so is the agreement."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

SHAPE = (61, 83)
# In 64ths, which ACL can add up along a row without error. Each leaves the image on every side.
MATRICES = {
    "shift": [1, 0, -3.5, 0, 1, -2.25],
    "turn": [55 / 64, -0.5, 12.125, 0.5, 55 / 64, -25.75],
    "mirror": [-1.5, 0, 100, 0, -1.25, 70],
}
SIZE = {"width": 97, "height": 70}

each_matrix = pytest.mark.parametrize("matrix", MATRICES.values(), ids=MATRICES)
each_interpolation = pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
each_border = pytest.mark.parametrize(
    "border", [{}, {"border": "constant", "border_value": 201}], ids=["replicate", "constant"]
)


def points(matrix):
    y, x = np.indices((SIZE["height"], SIZE["width"]))
    return np.tensordot(np.reshape(matrix, (-1, 3)), [x, y, np.ones_like(x)], 1)


@pytest.fixture
def both(acl, run, noise):
    image = noise(np.uint8, *SHAPE)
    return lambda op, *maps, **parameters: (
        run(op, image, *maps, **parameters).astype(int),
        acl(op, image, *maps, **parameters)[0],
    )


@each_matrix
@each_interpolation
@each_border
def test_warp_affine(both, matrix, interpolation, border):
    ours, theirs = both("warp_affine", matrix=matrix, interpolation=interpolation, **border, **SIZE)
    assert_array_equal(ours, theirs)


@each_matrix
@each_interpolation
@each_border
def test_warp_perspective(both, matrix, interpolation, border):
    parameters = {"matrix": [*matrix, 0, 0, 0.5], "interpolation": interpolation, **border, **SIZE}
    assert_array_equal(*both("warp_perspective", **parameters))


@each_matrix
@each_border
def test_warp_perspective_divides_alike(both, matrix, border):
    parameters = {"matrix": [*matrix, 1 / 256, -1 / 128, 1], **border, **SIZE}
    assert_array_equal(*both("warp_perspective", interpolation="nearest", **parameters))


@each_matrix
@each_interpolation
@each_border
def test_remap(both, matrix, interpolation, border):
    """With nearest, ACL's remap takes a coordinate between -1 and 0 for 0, unlike its warps."""
    x, y = np.float32(points(matrix))
    if interpolation == "nearest":
        x, y = (np.where(np.trunc(axis) == 0, np.abs(axis), axis) for axis in (x, y))
    assert_array_equal(*both("remap", x, y, interpolation=interpolation, **border))


def test_inexact_blends(acl, run, noise):
    """ACL's four weights need not add up to 1, so it may truncate a flat area to one level less."""
    x, y = noise(np.float32, 2, *SHAPE) * 25 + 30
    image = noise(np.uint8, *SHAPE)
    errors = run("remap", image, x, y).astype(int) - acl("remap", image, x, y)[0]
    assert np.abs(errors).max() <= 1
    assert np.count_nonzero(errors) <= errors.size / 1000

    flat = np.full(SHAPE, 201, np.uint8)
    assert_array_equal(run("remap", flat, x, y), flat)
    assert set(acl("remap", flat, x, y)[0].flat) == {200, 201}


def test_inexact_points(both):
    """ACL adds a step for each pixel of a row, so its points drift. Ours are each computed anew."""
    ours, theirs = both("warp_affine", matrix=[0.61, -0.2, 15.3, 0.2, 0.55, 1.1], **SIZE)
    assert np.abs(ours - theirs).max() <= 1
    assert np.mean(ours == theirs) >= 0.98
