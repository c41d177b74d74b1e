"""Quantization, and products of bytes, against ONNX Runtime."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.runtime import onnx_run
from tests.support.wire import inline, spec, to_array

TABLES = [
    ((), {}),
    ((6,), {}),
    ((37,), {"axis": -1}),
    ((3, 2, 37), {"block_size": 4}),
    ((3, 6, 3), {"axis": 2, "block_size": 16}),
]
# ONNX Runtime has no kernel for i8 by u8.
PAIRS = [(np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8)]
CONVOLUTIONS = [
    ((1, 3, 21, 23), (20, 3, 7, 7), {"strides": [2, 2], "pads": [3, 3, 3, 3]}),
    ((2, 32, 9, 9), (70, 32, 3, 3), {"pads": [1, 0, 2, 1], "dilations": [1, 2]}),
    ((1, 65, 7, 7), (33, 65, 1, 1), {}),
    ((1, 40, 11, 12), (40, 1, 3, 3), {"group": 40, "pads": [1, 1, 1, 1], "strides": [2, 1]}),
    ((1, 12, 30), (18, 4, 5), {"group": 3}),
    ((1, 4, 5, 6, 7), (5, 4, 2, 3, 2), {"pads": [1, 0, 1, 0, 1, 1]}),
]
PRODUCTS = [((13, 70), (70, 67)), ((2, 1, 5, 9), (3, 9, 20)), ((31,), (31, 4))]


def scales(noise, *shape):
    return np.asarray(0.02 + 0.01 * noise(np.float32, *shape), np.float32)


def weights(noise, dtype, shape):
    """Without VNNI, ONNX Runtime saturates pairs of products unless i8 weights keep to 7 bits."""
    return noise(dtype, *shape) >> (1 if dtype == np.int8 else 0)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16])
@pytest.mark.parametrize(("shape", "attributes"), TABLES)
def test_quantize_and_back(run, noise, dtype, shape, attributes):
    x, tables = 4 * noise(np.float32, 3, 6, 37), (scales(noise, *shape), noise(dtype, *shape))
    y = run("quantize", x, *tables, **attributes)
    assert_array_equal(y, onnx_run("QuantizeLinear", x, *tables, **attributes), strict=True)
    expected = onnx_run("DequantizeLinear", y, *tables, **attributes)
    assert_array_equal(run("dequantize", y, *tables, **attributes), expected, strict=True)


@pytest.mark.parametrize(("gain", "shift"), [(1, 0.3), (1, 5), (1, -5), (0, 0), (0, 2)])
def test_quantize_dynamic(run, noise, gain, shift):
    x = gain * noise(np.float32, 50, 301) + np.float32(shift)
    expected = onnx_run("DynamicQuantizeLinear", x, outputs=3)
    for ours, theirs in zip(run("quantize_dynamic", x), expected, strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize(("a_type", "b_type"), PAIRS)
@pytest.mark.parametrize(("a_shape", "b_shape"), PRODUCTS)
def test_matmul_integer(run, noise, a_type, b_type, a_shape, b_shape):
    columns = b_shape[-1:] if len(b_shape) == 2 else ()
    arrays = noise(a_type, *a_shape), weights(noise, b_type, b_shape)
    arrays += noise(a_type), noise(b_type, *columns)
    expected = onnx_run("MatMulInteger", *arrays)
    assert_array_equal(run("matmul_integer", *arrays), expected, strict=True)


@pytest.mark.parametrize(("x_shape", "w_shape", "attributes"), CONVOLUTIONS)
def test_conv_integer(run, noise, x_shape, w_shape, attributes):
    arrays = [noise(np.uint8, *shape) for shape in (x_shape, w_shape, (), ())]
    expected = onnx_run("ConvInteger", *arrays, **attributes)
    assert_array_equal(run("conv_integer", *arrays, **attributes), expected, strict=True)


def quantization(noise, names, x_type, w_type, channels):
    """The parameters, in the order of ONNX's inputs."""
    middle = {np.uint8: np.uint8(121), np.int8: np.int8(-7)}
    return {
        f"{names[0]}_scale": scales(noise),
        f"{names[0]}_zero_point": middle[x_type],
        f"{names[1]}_scale": scales(noise, *channels),
        f"{names[1]}_zero_point": np.full(channels, 131 if w_type == np.uint8 else 0, w_type),
        "y_scale": 15 * scales(noise),
        "y_zero_point": middle[x_type],
    }


@pytest.mark.parametrize(("a_type", "b_type"), PAIRS)
@pytest.mark.parametrize(("a_shape", "b_shape"), PRODUCTS)
def test_quantized_matmul(run, noise, a_type, b_type, a_shape, b_shape):
    a, b = noise(a_type, *a_shape), weights(noise, b_type, b_shape)
    given = quantization(noise, "ab", a_type, b_type, b_shape[-1:] if b.ndim == 2 else ())
    tables = list(given.values())
    expected = onnx_run("QLinearMatMul", a, *tables[:2], b, *tables[2:])
    assert_array_equal(run("matmul", a, b, **given), expected, strict=True)


@pytest.mark.parametrize(("x_type", "w_type"), PAIRS)
@pytest.mark.parametrize(("x_shape", "w_shape", "attributes"), CONVOLUTIONS)
def test_quantized_conv(run, noise, x_type, w_type, x_shape, w_shape, attributes):
    x, w = noise(x_type, *x_shape), weights(noise, w_type, w_shape)
    bias = noise(np.int16, w_shape[0]).astype(np.int32)
    given = quantization(noise, "xw", x_type, w_type, w_shape[:1])
    tables = list(given.values())
    expected = onnx_run("QLinearConv", x, *tables[:2], w, *tables[2:], bias, **attributes)
    assert_array_equal(run("conv", x, w, bias, **given, **attributes), expected, strict=True)


def test_dynamic_quantization_with_constant_weights(client, noise, backend):
    """The weights are packed with the plan, but the other zero point is new on every run."""
    w, w_zero = noise(np.uint8, 70, 67), noise(np.uint8, 67)
    nodes = [
        {"op": "quantize_dynamic", "inputs": ["x"], "outputs": ["q", "scale", "zero"]},
        {"op": "matmul_integer", "inputs": ["q", "w", "zero", "w_zero"], "outputs": ["y"]},
    ]
    plan = client.call(
        "plan.create",
        inputs=[{"name": "x", "dtype": "f32", "shape": [13, 70]}],
        constants={"w": inline(w), "w_zero": inline(w_zero)},
        nodes=nodes,
        outputs=["y"],
        backend=backend,
    )["plan"]
    for shift in (0.5, -0.25):
        x = noise(np.float32, 13, 70) + np.float32(shift)
        (y,) = client.call("plan.run", plan=plan, inputs=[inline(x)])["outputs"]
        q, _, zero = onnx_run("DynamicQuantizeLinear", x, outputs=3)
        assert_array_equal(to_array(y), onnx_run("MatMulInteger", q, w, zero, w_zero))


@pytest.mark.parametrize("channels", [(), (8,)])
def test_quantizers_follow_a_convolutions_layout(client, noise, backend, channels):
    """Channels and sides are all 8, so a scale along the wrong axis would not be refused."""
    x, w = noise(np.uint8, 1, 8, 8, 8), weights(noise, np.int8, (8, 8, 1, 1))
    tables = {name: scales(noise, *channels) for name in "tu"}
    nodes = [
        {"op": "conv", "inputs": ["x", "w"], "outputs": ["q"], "params": {"y_scale": 256}},
        {"op": "dequantize", "inputs": ["q", "t"], "outputs": ["real"]},
        {"op": "quantize", "inputs": ["real", "u"], "outputs": ["y"]},
    ]
    plan = client.call(
        "plan.create",
        inputs=[{"name": "x", **spec(x)}],
        constants={"w": inline(w), "t": inline(tables["t"]), "u": inline(tables["u"])},
        nodes=nodes,
        outputs=["y"],
        backend=backend,
    )["plan"]
    (y,) = client.call("plan.run", plan=plan, inputs=[inline(x)])["outputs"]
    one, zero = np.float32(1), np.uint8(0)
    q = onnx_run("QLinearConv", x, one, zero, w, one, np.int8(0), np.float32(256), zero)
    real = onnx_run("DequantizeLinear", q, tables["t"])
    assert_array_equal(to_array(y), onnx_run("QuantizeLinear", real, tables["u"]))
