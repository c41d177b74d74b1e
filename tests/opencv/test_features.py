import numpy as np
import pytest

cv2 = pytest.importorskip("cv2")


@pytest.fixture
def grey(photo):
    return cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)


def spiral(side):
    """A faint arm, 4 pixels wide, that winds inwards."""
    image = np.zeros((side, side), np.uint8)
    for near in range(4, side // 2 - 8, 8):
        far = side - near
        image[near : near + 4, max(near - 8, 4) : far] = image[near:far, far - 4 : far] = 20
        image[far - 4 : far, near:far] = image[near + 8 : far, near : near + 4] = 20
    return image


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize("size, low, high", [(3, 50, 150), (3, 10.5, 300.5), (5, 600, 2000)])
def test_canny_is_identical(run, photo, grey, size, low, high, norm):
    for image in (grey, photo):
        expected = cv2.Canny(image, low, high, None, size, norm == "l2")
        assert expected.any()
        actual = run("canny", image, low=low, high=high, size=size, norm=norm)
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_canny_of_size_7(run, grey, norm):
    """OpenCV divides these gradients by 16 to fit them in i16."""
    expected = cv2.Canny(grey, 8000, 24000, None, 7, norm == "l2")
    assert np.mean(run("canny", grey, low=8000, high=24000, size=7, norm=norm) == expected) >= 0.998


@pytest.mark.parametrize("turns", range(4))
def test_canny_follows_a_spiral_from_one_strong_spot(run, turns):
    image = spiral(400)
    assert not run("canny", image, low=30, high=200).any()
    image[4:8, 4:8] = np.uint8([80, 65, 50, 35])
    image = np.rot90(image, turns).copy()
    actual = run("canny", image, low=30, high=200)
    assert np.count_nonzero(actual) > image.size / 5
    np.testing.assert_array_equal(actual, cv2.Canny(image, 30, 200))


@pytest.mark.parametrize("threshold", [5, 40])
@pytest.mark.parametrize("suppress", [True, False])
def test_fast_corners_are_identical(run, grey, threshold, suppress):
    expected = cv2.FastFeatureDetector_create(threshold, suppress).detect(grey)
    parameters = {"threshold": threshold, "suppress": suppress, "capacity": len(expected)}
    points, strengths, count = run("fast_corners", grey, ties="drop", margin=3, **parameters)
    assert count[0] == len(expected) > 0
    np.testing.assert_array_equal(points, cv2.KeyPoint_convert(expected))
    if suppress:
        np.testing.assert_array_equal(strengths, [point.response for point in expected])


@pytest.mark.parametrize(
    "size, block_size, distance", [(3, 3, 0), (3, 2, 10), (5, 7, 4.5), (7, 5, 30)]
)
def test_harris_corners_are_the_good_features(run, grey, size, block_size, distance):
    expected = cv2.goodFeaturesToTrack(
        grey,
        0,
        0.01,
        distance,
        mask=None,
        blockSize=block_size,
        gradientSize=size,
        useHarrisDetector=True,
    ).reshape(-1, 2)
    parameters = {"size": size, "block_size": block_size, "min_distance": distance}
    parameters |= {"quality": 0.01, "margin": 1, "border": "reflect101"}
    points, strengths, count = run("harris_corners", grey, capacity=len(expected), **parameters)
    assert count[0] == len(expected)
    np.testing.assert_array_equal(points, expected)
    x, y = points.astype(int).T
    np.testing.assert_allclose(
        strengths, cv2.cornerHarris(grey, block_size, size, 0.04)[y, x], 1e-4
    )


def test_non_max_suppression_keeps_what_dilation_leaves(run, photo):
    ring = np.uint8([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    expected = photo * (photo > cv2.dilate(photo, ring))
    np.testing.assert_array_equal(run("non_max_suppression_3x3", photo, ties="drop"), expected)
