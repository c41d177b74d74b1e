import numpy as np
import pytest

from tests.support.motion import corners_of, grey_of, shifted

BORDERS = [{}, {"border": "constant", "border_value": 201}]
SHIFT = (3.3, -2.2)
SHAPES = [(64, 96), (37, 83), (50, 131)]


def assert_all_equal(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("scale, levels", [("half", 4), ("orb", 10)])
def test_gaussian_pyramid(acl, run, noise, scale, levels, shape, border):
    image, parameters = noise(np.uint8, *shape), {"scale": scale, "levels": levels, **border}
    assert_all_equal(*(call("gaussian_pyramid", image, **parameters) for call in (run, acl)))


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_laplacian_pyramid(acl, run, noise, shape, border):
    image = noise(np.uint8, *shape)
    assert_all_equal(*(call("laplacian_pyramid", image, **border) for call in (run, acl)))


@pytest.mark.parametrize("saturates", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_laplacian_reconstruct(acl, run, noise, shape, saturates):
    parts = run("laplacian_pyramid", noise(np.uint8, *shape))
    if saturates:
        parts = [noise(np.int16, *part.shape) for part in parts]
    assert_all_equal([run("laplacian_reconstruct", *parts)], acl("laplacian_reconstruct", *parts))


def scene(photo):
    """Corners, and a grid that also has points on flat areas and at the edges."""
    previous = grey_of(photo)[60:260, 100:340].copy()
    grid = np.mgrid[0:240:17, 0:200:13].reshape(2, -1).T
    points = np.vstack([corners_of(previous), grid]).astype(np.float32, order="C")
    return previous, shifted(previous, SHIFT), points


def agreement(actual, expected):
    """For each point. ACL rounds its results to whole pixels."""
    (moved, found), (whole, status) = actual, expected
    assert 0.5 < found.mean() < 1
    return (found == status) & ((np.floor(moved + 0.5) == whole).all(axis=1) | (found == 0))


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("parameters", [{}, {"size": 9, "iterations": 2, "epsilon": 0.2}])
def test_optical_flow(acl, run, photo, parameters, border):
    results = (call("optical_flow", *scene(photo), **parameters, **border) for call in (run, acl))
    assert agreement(*results).all()


def test_optical_flow_from_guesses(acl, run, photo):
    *images, points = scene(photo)
    count, guesses = np.array([len(points)], np.uint32), points + np.float32([3, -2])
    actual = run("optical_flow", *images, points, count, guesses, size=9, levels=1)
    expected = acl("optical_flow", *images, points, guesses, size=9, levels=1)
    assert agreement(actual, expected).all()


def test_optical_flow_differs_only_in_strays(acl, run, photo):
    """ACL's steps differ in the last bit, which grows in a point that misses the true shift."""
    arrays = scene(photo)
    actual, expected = (call("optical_flow", *arrays, size=5, levels=3) for call in (run, acl))
    is_stray = np.abs(actual[0] - arrays[2] - SHIFT).max(axis=1) > 0.5
    assert is_stray.mean() < 0.5
    assert agreement(actual, expected)[~is_stray].all()
    assert agreement(actual, expected).mean() >= 0.99


def test_optical_flow_on_orb_levels(acl, run, photo):
    """ACL takes a swinging point back by 0.84 of a step, not half, and its start points drift."""
    parameters = {"size": 11, "scale": "orb", "levels": 6}
    results = (call("optical_flow", *scene(photo), **parameters) for call in (run, acl))
    assert agreement(*results).mean() >= 0.99


def test_optical_flow_keeps_sharp_points_that_overflow_acl(acl, run):
    """ACL sums a window's squared gradients in 32 bits."""
    board = (np.indices((64, 64)) // 4).sum(axis=0).astype(np.uint8) % 2 * np.uint8(255)
    arrays = board, np.roll(board, 1, axis=1), np.float32([[30, 30]])
    moved, found = run("optical_flow", *arrays, levels=1)
    assert found[0]
    np.testing.assert_allclose(moved, [[31, 30]], atol=0.02)
    assert not acl("optical_flow", *arrays, levels=1)[1][0]
