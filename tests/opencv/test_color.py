import numpy as np
import pytest

cv2 = pytest.importorskip("cv2")

OPENCV = {"matrix": "bt601", "range": "limited", "rounding": "nearest"}
RGB = ["rgb", "bgr", "rgba", "bgra"]


@pytest.fixture
def convert(run):
    def call(source, target, *images, **parameters):
        return run("color_convert", *images, **{"from": source, **OPENCV, **parameters}, to=target)

    return call


def cvt_color(image, name):
    return cv2.cvtColor(image, getattr(cv2, f"COLOR_{name.upper()}"))


def in_format(photo, name):
    """The photograph, cut to even sizes, as OpenCV alone converts it."""
    photo = np.ascontiguousarray(photo[: photo.shape[0] & ~1, : photo.shape[1] & ~1])
    if name in ("nv12", "nv21"):
        frame = cvt_color(photo, "rgb2yuv_iyuv" if name == "nv12" else "rgb2yuv_yv12")
        chroma = frame[len(photo) :]
        chroma[:] = chroma.reshape(2, -1).T.reshape(chroma.shape)
        return frame
    if name in ("iyuv", "yuyv", "uyvy"):
        return cvt_color(photo, f"rgb2yuv_{name}")
    return photo if name == "rgb" else cvt_color(photo, f"rgb2{name}")


def assert_within(limit, ours, theirs):
    assert ours.shape == theirs.shape
    assert np.abs(ours.astype(int) - theirs).max() <= limit


@pytest.mark.parametrize("source", ["gray", *RGB])
def test_between_grey_and_rgb(convert, photo, source):
    image = in_format(photo, source)
    for target in {"gray", *RGB} - {source}:
        theirs = cvt_color(image, f"{source}2{target}")
        assert_within(int(target == "gray"), convert(source, target, image), theirs)


@pytest.mark.parametrize("source", ["nv12", "nv21", "iyuv", "yuyv", "uyvy"])
def test_from_yuv(convert, photo, noise, source):
    image = in_format(photo, source)
    for frame in image, noise(np.uint8, *image.shape):
        for target in "gray", *RGB:
            theirs = cvt_color(frame, f"yuv2{target}_{source}")
            assert_within(int(target != "gray"), convert(source, target, frame), theirs)


@pytest.mark.parametrize(
    ("target", "subsampling"), [("iyuv", "top_left"), ("yuyv", "average"), ("uyvy", "average")]
)
def test_to_yuv(convert, photo, target, subsampling):
    for source in RGB:
        image = in_format(photo, source)
        ours = convert(source, target, image, subsampling=subsampling)
        assert_within(1, ours, cvt_color(image, f"{source}2yuv_{target}"))


def test_two_planes(convert, photo):
    luma, chroma = convert("nv12", "nv12", in_format(photo, "nv12"), planes=True)
    theirs = cv2.cvtColorTwoPlane(luma, chroma, cv2.COLOR_YUV2BGR_NV12)
    assert_within(1, convert("nv12", "bgr", luma, chroma), theirs)


def test_yuv444_is_ycrcb_in_another_order(convert, photo):
    ycrcb = cvt_color(photo, "rgb2ycr_cb")
    yuv = np.ascontiguousarray(ycrcb[..., [0, 2, 1]])
    assert_within(1, convert("rgb", "yuv444", photo, range="full"), yuv)
    assert_within(1, convert("yuv444", "rgb", yuv, range="full"), cvt_color(ycrcb, "ycr_cb2rgb"))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_channels(run, photo, dtype):
    image = photo.astype(dtype)
    channels = cv2.split(image)
    for index, channel in enumerate(channels):
        np.testing.assert_array_equal(run("channel_extract", image, channel=index), channel)
    np.testing.assert_array_equal(run("channel_combine", *channels), cv2.merge(channels))


@pytest.mark.parametrize("span", ["full", "limited"])
@pytest.mark.parametrize(
    ("matrix", "red", "blue"), [("bt709", 0.2126, 0.0722), ("bt601", 0.299, 0.114)]
)
def test_the_standards_that_opencv_lacks_too(convert, noise, matrix, red, blue, span):
    """Rounding costs half a level. ACL's short constants and our 64ths cost a little more."""
    luma = np.array([red, 1 - red - blue, blue])
    weights = np.array(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    zero = np.array([0, 128, 128])
    if span == "limited":
        weights *= np.array([[219], [224], [224]]) / 255
        zero[0] = 16
    rgb = noise(np.uint8, 300, 300, 3)
    yuv = convert("rgb", "yuv444", rgb, matrix=matrix, range=span)
    assert_within(0.503, yuv, np.clip(rgb @ weights.T + zero, 0, 255))
    back = convert("yuv444", "rgb", yuv, matrix=matrix, range=span)
    assert_within(0.54, back, np.clip((yuv - zero) @ np.linalg.inv(weights).T, 0, 255))
