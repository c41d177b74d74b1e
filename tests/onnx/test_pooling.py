import numpy as np
import pytest

from tests.support.runtime import onnx_run

WINDOWS = [
    ((1, 64, 23, 23), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}),
    ((2, 3, 14, 17), {"kernel_shape": [3, 2], "strides": [2, 3], "ceil_mode": True}),
    ((1, 5, 6, 6), {"kernel_shape": [3, 3], "strides": [3, 3], "pads": [1] * 4, "ceil_mode": True}),
    ((1, 5, 7, 8), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4, "ceil_mode": True}),
    ((1, 37, 9, 11), {"kernel_shape": [2, 3], "dilations": [3, 2], "pads": [1, 0, 0, 2]}),
    ((1, 4, 9, 10), {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "same_upper"}),
    ((1, 4, 9, 10), {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "same_lower"}),
    ((1, 4, 9, 10), {"kernel_shape": [4, 3], "auto_pad": "valid"}),
    ((1, 20, 20, 20), {"kernel_shape": [13, 9], "pads": [6, 4, 6, 4]}),
    ((2, 9, 50), {"kernel_shape": [5], "strides": [3], "pads": [2, 1]}),
    ((1, 6, 5, 8, 7), {"kernel_shape": [2, 3, 3], "strides": [1, 2, 1], "pads": [1] * 6}),
]


@pytest.mark.parametrize(("shape", "window"), WINDOWS)
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int8])
def test_max_pool(run, noise, shape, window, dtype):
    x = noise(dtype, *shape)
    expected = onnx_run("MaxPool", x, **window)
    np.testing.assert_array_equal(run("pool", x, **window), expected, strict=True)


@pytest.mark.parametrize(("shape", "window"), WINDOWS)
@pytest.mark.parametrize("order", [0, 1])
def test_max_pool_indices(run, noise, shape, window, order):
    x = np.round(noise(np.float32, *shape) * 4)
    expected = onnx_run("MaxPool", x, outputs=2, storage_order=order, **window)
    results = run("pool", x, indices=True, storage_order=order, **window)
    for ours, theirs in zip(results, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize(("shape", "window"), WINDOWS)
@pytest.mark.parametrize("counts", [False, True])
def test_average_pool(run, noise, shape, window, counts):
    x = noise(np.float32, *shape)
    expected = onnx_run("AveragePool", x, count_include_pad=counts, **window)
    result = run("pool", x, kind="average", count_include_pad=counts, **window)
    np.testing.assert_allclose(result, expected, atol=1e-6, strict=True)


@pytest.mark.parametrize(("shape", "window"), WINDOWS)
@pytest.mark.parametrize("p", [1, 2, 3])
def test_lp_pool(run, noise, shape, window, p):
    x = noise(np.float32, *shape)
    expected = onnx_run("LpPool", x, p=p, **window)
    np.testing.assert_allclose(run("pool", x, kind="l2", p=p, **window), expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(1, 300, 7, 7), (2, 3, 101, 99), (2, 5, 129), (1, 9, 6, 7, 8)])
@pytest.mark.parametrize(
    ("kind", "name"),
    [("max", "GlobalMaxPool"), ("average", "GlobalAveragePool"), ("l2", "GlobalLpPool")],
)
def test_global_pool(run, noise, shape, kind, name):
    x = noise(np.float32, *shape) + 1
    result = run("pool", x, kind=kind, **{"global": True})
    np.testing.assert_allclose(result, onnx_run(name, x), rtol=1e-5, strict=True)


@pytest.fixture
def boxes(noise):
    """Some reach outside an input of 20 by 24, and some are smaller than a pixel."""
    corners = noise(np.float32, 30, 2) * 14 + 10
    return np.hstack([corners, corners + noise(np.float32, 30, 2) ** 2 * 25])


@pytest.mark.parametrize("scale", [1.0, 0.3])
def test_roi_pool(run, noise, boxes, scale):
    x = noise(np.float32, 2, 11, 20, 24)
    rois = np.hstack([np.arange(30, dtype=np.float32)[:, None] % 2, boxes])
    given = {"pooled_shape": [3, 7], "spatial_scale": scale}
    expected = onnx_run("MaxRoiPool", x, rois, **given)
    np.testing.assert_array_equal(run("roi_pool", x, rois, **given), expected, strict=True)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("transformation", ["half_pixel", "output_half_pixel"])
def test_roi_align(run, noise, boxes, mode, ratio, transformation):
    inputs = noise(np.float32, 2, 11, 20, 24), boxes, np.arange(30) % 2
    given = {
        "output_height": 3,
        "output_width": 4,
        "spatial_scale": 0.75,
        "mode": mode,
        "sampling_ratio": ratio,
        "coordinate_transformation_mode": transformation,
    }
    expected = onnx_run("RoiAlign", *inputs, **given)
    np.testing.assert_allclose(run("roi_align", *inputs, **given), expected, atol=1e-5, strict=True)
