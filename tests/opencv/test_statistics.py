import numpy as np
import pytest

cv2 = pytest.importorskip("cv2")

DTYPES = [np.uint8, np.uint16, np.int16, np.float32]


@pytest.fixture
def grey(photo):
    return cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)


def test_equalize_histogram(run, grey):
    for image in grey, grey // 4 + 90, np.maximum(grey, 150):
        np.testing.assert_array_equal(run("equalize_histogram", image), cv2.equalizeHist(image))


@pytest.mark.parametrize("to", ["u32", "i64"])
def test_integral_image(run, photo, grey, to):
    for image in photo, grey:
        ours = run("integral_image", image, padded=True, to=to)
        np.testing.assert_array_equal(ours, cv2.integral(image))


@pytest.mark.parametrize("dtype", DTYPES)
def test_mean_stddev(run, photo, grey, dtype):
    for image in photo.astype(dtype), grey.astype(dtype):
        theirs = np.squeeze(cv2.meanStdDev(image), axis=2)
        np.testing.assert_allclose(run("mean_stddev", image), theirs, rtol=1e-6)


@pytest.mark.parametrize("dtype", DTYPES)
def test_min_max_location(run, grey, dtype):
    image = grey.astype(dtype)
    values, locations, counts = run("min_max_location", image)
    assert (*values, *map(tuple, locations[:, 0])) == cv2.minMaxLoc(image)
    assert list(counts) == [np.count_nonzero(image == value) for value in values]


def test_sums_beyond_32_bits(run):
    image = np.full((4200, 4100), 255, np.uint8)
    image[0, 0] = 0
    total = 255 * (image.size - 1)
    sums = run("integral_image", image)
    assert total > 2**32
    assert sums[-1, -1] == total % 2**32
    np.testing.assert_allclose(
        run("mean_stddev", image), np.squeeze(cv2.meanStdDev(image), 2), 1e-5
    )
    np.testing.assert_array_equal(run("equalize_histogram", image), image)
