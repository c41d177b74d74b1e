import numpy as np
import pytest

cv2 = pytest.importorskip("cv2")

OPENCV = {
    "border": "reflect101",
    "gamma": True,
    "sigma": 4,
    "interpolate": True,
    "first_bin": 0.5,
    "order": "columns",
}


@pytest.fixture(params=["grey", "colour"])
def image(request, photo):
    return cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY) if request.param == "grey" else photo


def test_gradient(run, photo):
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, x, 1 - x, ksize=1) for x in (1, 0))
    expected = cv2.cartToPolar(dx, dy, angleInDegrees=True)
    magnitude, phase = run("hog_gradient", grey, precise=True, signed=True, border="reflect101")
    np.testing.assert_allclose(magnitude, expected[0], rtol=1e-6)
    np.testing.assert_allclose(phase, expected[1], atol=0.01)
    np.testing.assert_allclose(phase, np.degrees(np.arctan2(dy, dx)) % 360, atol=3e-4)


@pytest.mark.parametrize(
    "cell, block, stride, bins, gamma, signed",
    [
        ((8, 8), (16, 16), (8, 8), 9, True, False),
        ((8, 8), (16, 16), (8, 8), 9, False, False),
        ((4, 5), (8, 15), (6, 3), 18, True, True),
        ((12, 6), (12, 6), (6, 6), 4, False, True),
    ],
)
def test_descriptor(run, image, cell, block, stride, bins, gamma, signed):
    """Widths are multiples of 4: in the columns after those, OpenCV breaks ties the other way."""
    window = block[0] + 40 * stride[0], block[1] + 30 * stride[1]
    image = image[: window[1], : window[0]].copy()
    peer = cv2.HOGDescriptor(window, block, stride, cell, bins, 1, -1, 0, 0.2, gamma, 64, signed)
    parameters = OPENCV | {"gamma": gamma, "precise": True, "sigma": sum(block) / 8}
    sizes = {"cell": cell, "block": block, "block_stride": stride, "bins": bins}
    actual = run("hog_descriptor", image, signed=signed, **sizes, **parameters)
    error = np.abs(actual.transpose(1, 0, 2).ravel() - peer.compute(image).ravel())
    assert error.max() < 1e-3


@pytest.mark.parametrize(
    "name, window, stride",
    [("Default", (64, 128), 8), ("Default", (64, 128), 4), ("Daimler", (48, 96), 16)],
)
def test_people_detector_scores_every_window_alike(run, image, name, window, stride):
    """OpenCV's arctangent is up to 0.01 degrees off, which moves a little of each vote."""
    weights = getattr(cv2.HOGDescriptor, f"get{name}PeopleDetector")()
    peer = cv2.HOGDescriptor(window, (16, 16), (8, 8), (8, 8), 9, 1, -1, 0, 0.2, True)
    peer.setSVMDetector(weights)
    corners, expected = peer.detect(image, -1e9, (stride, stride))
    sizes = {"window": window, "window_stride": stride, "capacity": len(corners)}
    windows, scores, count = run("hog_detect", image, weights, threshold=-1e9, **sizes, **OPENCV)
    assert count == len(corners)
    np.testing.assert_array_equal(windows, [(*corner, *window, 0) for corner in corners])
    np.testing.assert_allclose(scores, expected.ravel(), atol=3e-3)
