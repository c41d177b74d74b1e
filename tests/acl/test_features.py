import numpy as np
import pytest

BORDERS = [{}, {"border": "constant"}]
# About the middle and the upper tenth of the gradients of noise.
THRESHOLDS = {3: (400, 750), 5: (3600, 6800), 7: (40000, 75000)}


def listed(points, strengths, count):
    assert 20 < count[0] <= len(points)
    return points[: count[0]], strengths[: count[0]]


def is_tied(lengths):
    """Where a pixel has the length of one of its neighbours."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(lengths, 1), (3, 3))
    return (around == lengths[..., None, None]).sum(axis=(2, 3)) > 1


def l1_lengths(run, image, **parameters):
    return sum(np.abs(each.astype(int)) for each in run("sobel", image, **parameters))


@pytest.mark.parametrize("size", [5, 7])
def test_canny_where_nothing_ties(acl, run, noise, size):
    """Only with a border of 0 does ACL take the gradients outside the image as 0 too."""
    low, high = THRESHOLDS[size]
    parameters = {"size": size, "border": "constant"}
    images = (noise(np.uint8, 23, 37) for _ in range(100))
    image = next(each for each in images if not is_tied(l1_lengths(run, each, **parameters)).any())
    actual = run("canny", image, low=low, high=high, **parameters)
    np.testing.assert_array_equal(actual, acl("canny", image, low=low, high=high, **parameters)[0])
    strong, crests = (run("canny", image, low=bar, high=bar, **parameters) for bar in (high, low))
    assert 0 < strong.sum() < actual.sum() < crests.sum()


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("size", [3, 5, 7])
def test_canny_adds_only_tied_crests(acl, run, noise, size, border):
    """ACL drops both of two equal crests. A replicated gradient ties with the pixel itself."""
    image, bar = noise(np.uint8, 37, 83), THRESHOLDS[size][0]
    parameters = {"low": bar, "high": bar, "size": size, **border}
    actual, (expected,) = run("canny", image, **parameters), acl("canny", image, **parameters)
    inside = np.s_[:, :] if border else np.s_[1:-1, 1:-1]
    tied = is_tied(l1_lengths(run, image, size=size, **border))
    assert expected.any()
    assert ((actual == expected) | (tied & (actual > expected)))[inside].all()


def test_canny_finds_the_step_that_acl_misses(acl, run):
    image = np.repeat(np.uint8([[0, 200]] * 16), 16, axis=1)
    assert not acl("canny", image, low=50, high=150)[0].any()
    assert np.array_equal(np.nonzero(run("canny", image, low=50, high=150))[1], [15] * 16)


def test_canny_finds_the_outermost_edge_that_acl_misses(acl, run):
    image = np.uint8([[0, 200] + [100] * 30] * 16)
    assert not acl("canny", image, low=50, high=150)[0][:, 0].any()
    assert run("canny", image, low=50, high=150)[:, 0].all()


@pytest.mark.parametrize("size", [3, 5, 7])
def test_canny_l2_differs_by_acls_rough_root(acl, run, noise, size):
    """ACL's root is an estimate of 8 bits, so lengths within 1% of a rival may go otherwise."""
    image, bar = noise(np.uint8, 37, 83), THRESHOLDS[size][0]
    parameters = {"low": bar, "high": bar, "size": size, "norm": "l2", "border": "constant"}
    actual, (expected,) = run("canny", image, **parameters), acl("canny", image, **parameters)
    lengths = np.hypot(*np.float64(run("sobel", image, size=size, border="constant")))
    rivals = np.lib.stride_tricks.sliding_window_view(np.pad(lengths, 1), (3, 3)).copy()
    rivals[..., 1, 1] = bar
    is_close = np.isclose(rivals, lengths[..., None, None], rtol=0.01).any(axis=(2, 3))
    assert expected[~is_close].any()
    np.testing.assert_array_equal(actual[~is_close], expected[~is_close])


@pytest.mark.parametrize("threshold", [1, 20, 70])
@pytest.mark.parametrize("step", [1, 85])
def test_fast_corners(acl, run, noise, threshold, step):
    image = noise(np.uint8, 37, 83) // step * step
    actual = listed(*run("fast_corners", image, threshold=threshold))
    for ours, theirs in zip(actual, acl("fast_corners", image, threshold=threshold), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_fast_corners_without_suppression(acl, run, noise):
    """ACL skips the strengths then, and gives 1."""
    image = noise(np.uint8, 37, 83)
    points, strengths = listed(*run("fast_corners", image, threshold=30, suppress=False))
    expected, ones = acl("fast_corners", image, threshold=30, suppress=False)
    np.testing.assert_array_equal(points, expected)
    assert (ones == 1).all()
    assert strengths.min() == 30


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("block_size", [3, 5, 7])
@pytest.mark.parametrize("size, min_distance", [(3, 1), (3, 6.5), (5, 5), (7, 3)])
def test_harris_corners(acl, run, noise, size, block_size, min_distance, border):
    image = noise(np.uint8, 37, 83)
    parameters = {"size": size, "block_size": block_size, "min_distance": min_distance, **border}
    parameters |= {"threshold": 0.001 * 6 ** (size - 3), "sensitivity": 0.06}
    points, strengths = listed(*run("harris_corners", image, **parameters))
    expected_points, expected_strengths = acl("harris_corners", image, **parameters)
    np.testing.assert_array_equal(points, expected_points)
    np.testing.assert_allclose(strengths, expected_strengths, rtol=1e-5)


def test_harris_corners_see_no_gradient_in_a_constant_border(acl, run):
    """ACL fills the gradients' border with the pixel value, which shifts the scores beside it."""
    image = np.full((16, 32), 200, np.uint8)
    image[0, 9] = 0
    parameters = {"threshold": 1e-9, "min_distance": 1, "border": "constant", "border_value": 200}
    inverse = {**parameters, "border_value": 0}
    (expected,) = acl("harris_corners", 200 - image, **inverse)[1]
    assert run("harris_corners", image, **parameters)[1][0] == pytest.approx(expected, 1e-5)
    assert acl("harris_corners", image, **parameters)[1][0] != pytest.approx(expected, 0.01)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("step", [1, 64])
def test_non_max_suppression_3x3(acl, run, noise, dtype, step):
    image = (noise(np.uint8, 37, 83) // step).astype(dtype)
    (expected,) = acl("non_max_suppression_3x3", image)
    np.testing.assert_array_equal(run("non_max_suppression_3x3", image), expected, strict=True)
