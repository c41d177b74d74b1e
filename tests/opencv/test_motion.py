import itertools

import numpy as np
import pytest

from tests.support.motion import corners_of, grey_of, shifted
from tests.support.wire import inline, spec, to_array

cv2 = pytest.importorskip("cv2")

ROUNDED = {"border": "reflect101", "rounding": "nearest"}
PYR_DOWN = {"sampling": "top_left", **ROUNDED}
PYR_LK = {"edges": "extend", **PYR_DOWN}


def pyr_down(image, count):
    levels = [image]
    while len(levels) < count:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def pyr_up(coarse, fine):
    return cv2.pyrUp(coarse, dstsize=fine.shape[1::-1])


def assert_all_equal(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("kind", ["rgb", "grey", "u16"])
def test_gaussian_pyramid_is_identical(run, photo, kind):
    image = {"rgb": photo, "grey": grey_of(photo), "u16": photo * np.uint16(257)}[kind]
    assert_all_equal(run("gaussian_pyramid", image, levels=11, **PYR_DOWN), pyr_down(image, 11))


def test_gaussian_pyramid_of_floats(run, photo):
    image = (photo / 255).astype(np.float32)
    actual = run("gaussian_pyramid", image, levels=2, first=1, **PYR_DOWN)
    np.testing.assert_allclose(actual, cv2.pyrDown(image), atol=1e-6)


def test_laplacian_pyramid_is_identical(run, photo):
    levels = pyr_down(photo, 6)
    bands = [
        fine.astype(np.int16) - pyr_up(coarse, fine) for fine, coarse in itertools.pairwise(levels)
    ]
    actual = run("laplacian_pyramid", photo, levels=5, method="expand", **ROUNDED)
    assert_all_equal(actual, [levels[-1].astype(np.int16), *bands])


@pytest.mark.parametrize("parameters", [{}, ROUNDED, {"border": "constant", "border_value": 9}])
def test_expanding_reconstructs_exactly(run, photo, parameters):
    parts = run("laplacian_pyramid", photo, levels=6, method="expand", **parameters)
    np.testing.assert_array_equal(run("laplacian_reconstruct", *parts, method="expand"), photo)


def test_reconstructing_sharpened_bands_is_identical(run, photo):
    residual, *bands = run("laplacian_pyramid", photo, method="expand", **ROUNDED)
    bands = [band * 3 // 2 for band in bands]
    expected = residual
    for band in reversed(bands):
        expected = cv2.add(pyr_up(expected, band), band)
    actual = run("laplacian_reconstruct", residual, *bands, method="expand")
    np.testing.assert_array_equal(actual, expected.clip(0, 255))


@pytest.mark.parametrize("parameters", [{}, {"scale": "orb", "levels": 12}, PYR_LK])
@pytest.mark.parametrize("shift", [(0.25, -0.4), (-7.3, 4.65)])
def test_optical_flow_recovers_a_shift(run, photo, shift, parameters):
    previous = grey_of(photo)
    points = corners_of(previous, margin=90)
    following = shifted(previous, shift)
    moved, found = run("optical_flow", previous, following, points, **parameters)
    theirs = cv2.calcOpticalFlowPyrLK(previous, following, points, None)[0]
    errors = np.hypot(*(moved - points - shift).T)
    assert len(points) > 50
    assert found.all()
    assert np.median(errors) < 0.05
    assert errors.max() < np.hypot(*(theirs - points - shift).T).max() + 0.01


@pytest.mark.parametrize("size, levels", [(21, 4), (9, 3), (45, 8)])
def test_optical_flow_agrees(run, photo, size, levels):
    """On a turning picture, with points up to its edges, between pixels, and in flat areas."""
    previous = grey_of(photo)
    height, width = previous.shape
    turn = cv2.getRotationMatrix2D((width / 3, height / 2), 1.5, 1.01)
    following = cv2.warpAffine(previous, turn, (width, height), borderMode=cv2.BORDER_REFLECT)
    anywhere = np.random.default_rng(1).uniform(0, (width, height), (500, 2))
    points = np.vstack([corners_of(previous), anywhere]).astype(np.float32)

    moved, found = run(
        "optical_flow", previous, following, points, size=size, levels=levels, **PYR_LK
    )
    expected, status, _ = cv2.calcOpticalFlowPyrLK(
        previous, following, points, None, winSize=(size, size), maxLevel=levels - 1
    )
    status = status.ravel()
    assert np.mean(found == status) >= 0.998
    assert np.mean(np.abs(moved - expected).max(axis=1)[status == 1] < 0.01) >= 0.99


def test_optical_flow_starts_from_guesses(run, photo):
    previous, shift = grey_of(photo), (40.5, -33.25)
    points = corners_of(previous, margin=60)
    count = np.array([len(points) - 3], np.uint32)
    guesses = points + np.float32([40, -34])
    moved, found = run(
        "optical_flow", previous, shifted(previous, shift), points, count, guesses, levels=1
    )
    assert found[:-3].all()
    assert np.abs(moved - points - shift)[:-3].max() < 0.2
    assert not found[-3:].any()
    assert not moved[-3:].any()


def test_corners_feed_optical_flow_in_one_plan(client, photo):
    previous, shift, capacity = grey_of(photo), (2.6, -1.3), 4000
    nodes = [
        {
            "op": "fast_corners",
            "inputs": ["previous"],
            "outputs": ["points", "strengths", "count"],
            "params": {"capacity": capacity, "threshold": 40},
        },
        {
            "op": "optical_flow",
            "inputs": ["previous", "next", "points", "count"],
            "outputs": ["moved", "found"],
        },
    ]
    plan = client.call(
        "plan.create",
        inputs=[{"name": name, **spec(previous)} for name in ("previous", "next")],
        nodes=nodes,
        outputs=["points", "count", "moved", "found"],
    )
    frames = [inline(previous), inline(shifted(previous, shift))]
    result = client.call("plan.run", plan=plan["plan"], inputs=frames)
    points, (count,), moved, found = map(to_array, result["outputs"])
    assert 50 < count < capacity
    assert found[:count].mean() > 0.8
    assert not found[count:].any()
    assert np.median(np.hypot(*(moved - points - shift)[found == 1].T)) < 0.05
