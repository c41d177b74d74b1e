import numpy as np
import pytest

cv2 = pytest.importorskip("cv2")

OPENCV = {"border": "reflect101", "rounding": "nearest"}
TYPES = [np.uint8, np.uint16, np.int16, np.float32]


def as_type(photo, dtype):
    """Stretched over the range of an integer, or from 0 to 1."""
    if dtype == np.float32:
        return (photo / 255).astype(dtype)
    limits = np.iinfo(dtype)
    return (photo * ((limits.max - limits.min) / 255) + limits.min).astype(dtype)


def assert_close(actual, expected):
    assert actual.dtype == expected.dtype
    tolerance = 1e-5 * np.abs(expected).max() if expected.dtype == np.float32 else 1
    assert np.abs(actual.astype(float) - expected).max() <= tolerance


@pytest.mark.parametrize("size, sigma", [(3, 0), (5, 0), (5, 1.2), (13, 2), (61, 10)])
def test_gaussian_blur_of_u8_is_identical(run, photo, size, sigma):
    np.testing.assert_array_equal(
        run("gaussian_blur", photo, size=size, sigma=sigma, **OPENCV),
        cv2.GaussianBlur(photo, (size, size), sigma),
    )


@pytest.mark.parametrize("dtype", TYPES[1:])
@pytest.mark.parametrize("size, sigma", [(5, 0), (13, 2)])
def test_gaussian_blur(run, photo, dtype, size, sigma):
    image = as_type(photo, dtype)
    actual = run("gaussian_blur", image, size=size, sigma=sigma, **OPENCV)
    assert_close(actual, cv2.GaussianBlur(image, (size, size), sigma))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("size", [3, 5, 15, 31])
def test_box_filter(run, photo, dtype, size):
    image = as_type(photo, dtype)
    assert_close(run("box_filter", image, size=size, **OPENCV), cv2.blur(image, (size, size)))


@pytest.mark.parametrize(
    "op, parameters, opencv_size",
    [
        ("derivative", {}, 1),
        ("scharr", {}, cv2.FILTER_SCHARR),
        *(("sobel", {"size": size}, size) for size in (3, 5, 7, 9, 15)),
    ],
)
@pytest.mark.parametrize("dtype", TYPES)
def test_gradient(run, photo, dtype, op, parameters, opencv_size):
    image = as_type(photo, dtype)
    gradients = run(op, image, border="reflect101", **parameters)
    for actual, order in zip(gradients, [(1, 0), (0, 1)], strict=True):
        expected = cv2.Sobel(image, cv2.CV_64F, *order, ksize=opencv_size)
        if actual.dtype == np.float32:
            assert_close(actual, expected.astype(np.float32))
        else:
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "kernel",
    [
        np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]),
        np.outer([0.2, 0.5, 0.3], [-0.1, 0.3, 0.7, 0.2, -0.1]),
        cv2.getGaborKernel((7, 7), 2, 0.5, 5, 0.7) / 4,
        np.eye(15) / 15,
    ],
    ids=["sharpen", "separable", "gabor", "motion"],
)
@pytest.mark.parametrize("dtype", TYPES)
def test_filter2d(run, photo, dtype, kernel):
    image = as_type(photo, dtype)
    actual = run("filter2d", image, kernel=kernel.ravel().tolist(), width=kernel.shape[1], **OPENCV)
    assert_close(actual, cv2.filter2D(image, -1, kernel.astype(np.float32)))


@pytest.mark.parametrize("size", [3, 7, 9, 17, 41, 127])
@pytest.mark.parametrize("rounding", ["truncate", "nearest"])
def test_box_filter_divides_exactly(run, photo, size, rounding):
    sums = cv2.boxFilter(photo, cv2.CV_32S, (size, size), normalize=False)
    np.testing.assert_array_equal(
        run("box_filter", photo, size=size, border="reflect101", rounding=rounding),
        (sums + (rounding == "nearest") * size**2 // 2) // size**2,
    )
