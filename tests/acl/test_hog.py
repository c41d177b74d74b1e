import numpy as np
import pytest

BORDERS = [{}, {"border": "constant", "border_value": 201}]
MODELS = [
    {"cell": [8, 8], "block": [16, 16], "block_stride": [8, 8], "bins": [9]},
    {"cell": [4, 6], "block": [12, 12], "block_stride": [4, 6], "bins": [7]},
    {"cell": [10, 4], "block": [20, 8], "block_stride": [20, 8], "bins": [18]},
]
WINDOWS = [
    {"window": [32, 48], "window_stride": [8, 8]},
    {"window": [24, 24], "window_stride": [8, 6]},
    {"window": [40, 16], "window_stride": [20, 8]},
]


@pytest.fixture(scope="module")
def image():
    return pytest.importorskip("skimage.data").camera()[100:221, 150:313]


@pytest.fixture(scope="module")
def every_gradient():
    """Tiles of 3x3, whose centres have every pair of differences."""
    rise = np.arange(-255, 256)
    tiles = np.zeros((511, 3, 511, 3), np.uint8)
    tiles[:, 1, :, 0], tiles[:, 1, :, 2] = np.maximum(-rise, 0), np.maximum(rise, 0)
    tiles[:, 0, :, 1], tiles[:, 2, :, 1] = tiles[:, 1, :, 0].T, tiles[:, 1, :, 2].T
    return tiles.reshape(3 * 511, -1)


@pytest.mark.parametrize("signed", [False, True])
def test_gradient_of_every_kind(acl, run, every_gradient, signed):
    """ACL divides by an estimated reciprocal, which tips a few angles that lie halfway."""
    magnitude, phase = run("hog_gradient", every_gradient, signed=signed)
    expected = acl("hog_gradient", every_gradient, signed=signed)
    np.testing.assert_array_equal(magnitude, expected[0], strict=True)
    error = np.abs(phase.astype(int) - expected[1])
    assert error.max() <= 1
    assert np.count_nonzero(error[1::3, 1::3]) <= 18

    dx, dy = run("derivative", every_gradient)
    np.testing.assert_array_equal(phase, run("phase", dx, dy, signed=signed), strict=True)


@pytest.mark.parametrize("border", BORDERS)
def test_gradient_at_the_border(acl, run, noise, border):
    image = noise(np.uint8, 37, 83)
    np.testing.assert_array_equal(*(call("hog_gradient", image, **border) for call in (run, acl)))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "options",
    [{}, {"signed": True}, {"norm": "l2"}, {"norm": "l1"}, {"clip": 0.1, **BORDERS[1]}],
)
def test_descriptor(acl, run, image, model, options):
    (expected,) = acl("hog_descriptor", image, **model, **options)
    actual = run("hog_descriptor", image, **model, **options)
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6, strict=True)


def test_descriptor_defaults(acl, run, image):
    (expected,) = acl("hog_descriptor", image, **MODELS[0])
    np.testing.assert_allclose(run("hog_descriptor", image), expected, atol=1e-6)


def weights_for(noise, model):
    cell, block, stride, window = (
        np.array(model[name]) for name in ("cell", "block", "block_stride", "window")
    )
    count = np.prod(((window - block) // stride + 1) * (block // cell)) * model["bins"][0]
    return noise(np.float32, count + 1)


def by_window(windows, scores):
    return dict(zip(map(tuple, windows.tolist()), scores.tolist(), strict=True))


def detect(run, *inputs, **parameters):
    windows, scores, (count,) = run("hog_detect", *inputs, **parameters)
    return by_window(windows[:count], scores[:count])


def acl_reaches(window, models, shape):
    """ACL takes a window to span window / block_stride blocks, too many if they overlap."""
    model = models[window[4]]
    for axis, length in enumerate(reversed(shape)):
        block, stride = model["block"][axis], model["block_stride"][axis]
        blocks = (length - block) // stride + 1
        if window[axis] // stride + model["window"][axis] // stride > blocks:
            return False
    return True


def assert_same_windows(actual, expected, models, shape):
    assert len(expected) > 10
    reached = {key: score for key, score in actual.items() if acl_reaches(key, models, shape)}
    assert reached == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", [a | b for a, b in zip(MODELS, WINDOWS, strict=True)])
def test_detector(acl, run, noise, image, model):
    weights = weights_for(noise, model)
    threshold = (
        np.median(list(detect(run, image, weights, threshold=-1e9, **model).values())) + 1e-3
    )
    descriptor = run("hog_descriptor", image, **{name: model[name] for name in MODELS[0]})
    actual = detect(run, descriptor, weights, threshold=threshold, **model)
    expected = by_window(*acl("hog_detector", image, weights, threshold=threshold, **model))
    assert_same_windows(actual, expected, [model], image.shape)


def joined(models):
    return {name: [item for model in models for item in model[name]] for name in models[0]}


def test_multi_detection(acl, run, noise, image):
    models = [MODELS[i] | WINDOWS[i] for i in (0, 0, 1, 2)]
    models[1] |= {"window": [16, 32], "window_stride": [16, 8]}
    inputs = [image, *(weights_for(noise, model) for model in models)]
    expected = by_window(*acl("hog_multi_detection", *inputs, threshold=-0.5, **joined(models)))
    assert {window[4] for window in expected} == {0, 1, 2, 3}
    actual = detect(run, *inputs, threshold=-0.5, **joined(models))
    assert_same_windows(actual, expected, models, image.shape)


@pytest.mark.parametrize("min_distance", [8, 8.5, 20, 33.3, 500])
def test_suppression(acl, run, noise, image, min_distance):
    """These blocks do not overlap, so ACL reaches every window and has the same rivals."""
    models = [
        {"cell": [4, 4], "block": [8, 8], "block_stride": [8, 8], "bins": [9], **WINDOWS[0]},
        MODELS[2] | WINDOWS[2],
    ]
    inputs = [image, *(weights_for(noise, model) for model in models)]
    parameters = {"threshold": -3, "min_distance": min_distance, **joined(models)}
    expected = by_window(*acl("hog_multi_detection", *inputs, **parameters))
    assert {window[4] for window in expected} == {0, 1}
    assert detect(run, *inputs, **parameters) == pytest.approx(expected, abs=1e-4)
