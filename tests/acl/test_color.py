"""ACL computes colour in f32, and we in fixed point with about the same precision.

So the one exception to equality: where the real result lies within SLACK of a whole number,
either may truncate to the level below. That is fewer than one sample in 2,000.
"""

import numpy as np
import pytest

HEIGHT, WIDTH = 250, 358
SLACK = 0.0005
LUMA = np.array([0.2126, 0.7152, 0.0722])
TO_YUV = np.array([LUMA, ([0, 0, 1] - LUMA) * 0.5389, ([1, 0, 0] - LUMA) * 0.635])
FULL, HALF, QUARTER = (HEIGHT, WIDTH), (HEIGHT, WIDTH // 2), (HEIGHT // 2, WIDTH // 2)

# The shapes of each format's planes, and of its channels.
FORMATS = {
    "rgb": ([(*FULL, 3)], [FULL] * 3),
    "rgba": ([(*FULL, 4)], [FULL] * 4),
    "yuyv": ([(*FULL, 2)], [FULL, HALF, HALF]),
    "uyvy": ([(*FULL, 2)], [FULL, HALF, HALF]),
    "nv12": ([FULL, (*QUARTER, 2)], [FULL, QUARTER, QUARTER]),
    "nv21": ([FULL, (*QUARTER, 2)], [FULL, QUARTER, QUARTER]),
    "iyuv": ([FULL, QUARTER, QUARTER], [FULL, QUARTER, QUARTER]),
    "yuv444": ([FULL] * 3, [FULL] * 3),
}


def pairs(sources, targets):
    return [(a, b) for a in sources.split() for b in targets.split() if a != b]


@pytest.fixture
def both(acl, run, noise):
    """Random inputs of some shapes, and a list of (ours, ACL's) with one for each output."""

    def call(op, shapes, **parameters):
        inputs = [noise(np.uint8, *shape) for shape in shapes]
        ours = run(op, *inputs, **parameters)
        ours = ours if isinstance(ours, list) else [ours]
        return inputs, list(zip(ours, acl(op, *inputs, **parameters), strict=True))

    return call


def convert(both, source, target):
    return both("color_convert", FORMATS[source][0], **{"from": source}, to=target, planes=True)


def assert_equal(outputs):
    for ours, theirs in outputs:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_equal_unless(is_close_call, ours, theirs):
    assert ours.shape == theirs.shape
    assert np.all(np.abs(ours.astype(int) - theirs) <= is_close_call)
    assert np.mean(ours != theirs) < 0.0005


def is_nearly_whole(real):
    return np.abs(real - np.round(real)) < SLACK


@pytest.mark.parametrize(
    ("source", "target"),
    pairs("rgb rgba", "rgb rgba")
    + pairs("yuyv uyvy", "nv12 iyuv")
    + pairs("nv12 nv21 iyuv", "iyuv yuv444")
    + pairs("iyuv", "nv12"),
)
def test_conversion_within_a_model(both, source, target):
    assert_equal(convert(both, source, target)[1])


@pytest.mark.parametrize(("source", "target"), pairs("nv12 nv21 iyuv yuyv uyvy", "rgb rgba"))
def test_conversion_to_rgb(both, run, source, target):
    inputs, [(ours, theirs)] = convert(both, source, target)
    chroma = run("color_convert", *inputs, **{"from": source}, to="yuv444")[..., 1:] - 128.0
    assert_equal_unless(is_nearly_whole(chroma @ [0.1873, 0.4681]), ours[..., 1], theirs[..., 1])
    assert_equal([(np.delete(ours, 1, axis=2), np.delete(theirs, 1, axis=2))])


@pytest.mark.parametrize(
    ("source", "target"), [("rgb", "gray"), *pairs("rgb rgba", "nv12 iyuv yuv444")]
)
def test_conversion_from_rgb(both, source, target):
    [image], outputs = convert(both, source, target)
    close_calls = is_nearly_whole(image[..., :3] @ TO_YUV.T)
    assert_equal_unless(close_calls[..., 0], *outputs[0])
    chroma = close_calls[..., 1:]
    if target != "yuv444":
        chroma = chroma.reshape(HEIGHT // 2, 2, WIDTH // 2, 2, 2).any(axis=(1, 3))
    for i, output in enumerate(outputs[1:]):
        assert_equal_unless(chroma if target == "nv12" else chroma[..., i], *output)


def test_greys_stay_where_acl_darkens_some(acl, run):
    levels = np.arange(256, dtype=np.uint8).reshape(8, 32)
    arguments = {"from": "rgb", "to": "gray"}
    image = np.dstack([levels] * 3)
    np.testing.assert_array_equal(run("color_convert", image, **arguments), levels)
    assert set(np.unique(levels - acl("color_convert", image, **arguments)[0])) == {0, 1}


@pytest.mark.parametrize("name", FORMATS)
def test_channel_extract(both, name):
    planes, channels = FORMATS[name]
    for channel in range(len(channels)):
        assert_equal(both("channel_extract", planes, format=name, channel=channel)[1])


@pytest.mark.parametrize("name", FORMATS)
def test_channel_combine(both, name):
    assert_equal(both("channel_combine", FORMATS[name][1], format=name, planes=True)[1])
