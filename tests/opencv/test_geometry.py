import numpy as np
import pytest

cv2 = pytest.importorskip("cv2")

SMALLER = [(256, 256), (150, 200), (97, 331), (7, 5)]
LARGER = [(600, 900), (1024, 1024)]
FLAGS = {"bilinear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA, "cubic": cv2.INTER_CUBIC}


@pytest.fixture(params=["gray", "rgb"])
def image(request, photo):
    return photo if request.param == "rgb" else cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)


@pytest.mark.parametrize("interpolation", FLAGS)
@pytest.mark.parametrize(("height", "width"), SMALLER + LARGER)
def test_resize(run, image, interpolation, height, width):
    size = {"height": height, "width": width, "interpolation": interpolation}
    theirs = cv2.resize(image, (width, height), interpolation=FLAGS[interpolation])
    ours = run("resize", image, rounding="nearest", **size)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1)


@pytest.mark.parametrize("interpolation", FLAGS)
@pytest.mark.parametrize(
    ("dtype", "gain", "offset", "tolerance"),
    [(np.uint16, 257, 0, 1), (np.int16, 257, -32768, 1), (np.float32, 1 / 255, 0, 1e-4)],
)
def test_resize_other_types(run, photo, interpolation, dtype, gain, offset, tolerance):
    image = (photo.astype(float) * gain + offset).astype(dtype)
    size = {"height": 150, "width": 200, "interpolation": interpolation}
    theirs = cv2.resize(image, (200, 150), interpolation=FLAGS[interpolation])
    ours = run("resize", image, rounding="nearest", **size)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("height", "width"), SMALLER + LARGER)
def test_resize_nearest(run, image, height, width):
    size = {"height": height, "width": width, "interpolation": "nearest", "sampling": "top_left"}
    theirs = cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST)
    np.testing.assert_array_equal(run("resize", image, **size), theirs)


def test_area_still_averages_while_the_other_axis_grows(run, noise):
    """OpenCV then reads only two pixels along each axis. One axis at a time, it averages."""
    image = noise(np.uint8, 60, 20)
    lower = cv2.resize(image, (20, 12), interpolation=cv2.INTER_AREA)
    ours = run("resize", image, height=12, width=40, interpolation="area", rounding="nearest")
    np.testing.assert_allclose(ours, lower.repeat(2, axis=1), rtol=0, atol=1)
    assert not np.allclose(ours, cv2.resize(image, (40, 12), interpolation=cv2.INTER_AREA), atol=9)


def test_normalize(run, photo):
    mean = (123.675, 116.28, 103.53)
    theirs = cv2.dnn.blobFromImage(photo, 1 / 58, mean=mean)
    planar = run("normalize", photo, mean=mean, scale=1 / 58)
    interleaved = run("normalize", photo, mean=mean, scale=1 / 58, layout="nhwc")
    np.testing.assert_allclose(planar, theirs, atol=1e-6)
    np.testing.assert_array_equal(interleaved, planar.transpose(0, 2, 3, 1))


@pytest.mark.parametrize(("direction", "code"), [("horizontal", 1), ("vertical", 0), ("both", -1)])
def test_flip(run, image, direction, code):
    np.testing.assert_array_equal(run("flip", image, direction=direction), cv2.flip(image, code))


def test_crop(run, image):
    ours = run("crop", image, x=31, y=7, width=200, height=99)
    np.testing.assert_array_equal(ours, image[7:106, 31:231])


@pytest.mark.parametrize("border", ["replicate", "constant", "reflect101"])
def test_pad(run, image, border):
    flag = getattr(cv2, f"BORDER_{border.upper()}")
    theirs = cv2.copyMakeBorder(image, 3, 20, 9, 700, flag, value=(77,) * 3)
    ours = run("pad", image, pads=[3, 9, 20, 700], border=border, border_value=77)
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("height", "width"), [(320, 320), (191, 416)])
def test_letterbox(run, image, height, width):
    factor = min(height / image.shape[0], width / image.shape[1])
    rows, columns = (int(length * factor + 0.5) for length in image.shape[:2])
    top, left = (height - rows) // 2, (width - columns) // 2
    theirs = np.full((height, width, *image.shape[2:]), 114, np.uint8)
    theirs[top : top + rows, left : left + columns] = cv2.resize(image, (columns, rows))
    ours = run("letterbox", image, height=height, width=width, border_value=114, rounding="nearest")
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1)
