"""Transposed and depthwise convolution, and the operators that copy windows."""

import numpy as np
import pytest

from tests.daemon.plans import create, node, run_plan
from tests.support.runtime import onnx_run
from tests.support.wire import inline

TRANSPOSED = [
    ((1, 16, 9, 10), (16, 20, 2, 2), {"strides": [2, 2]}),
    ((2, 8, 7, 5), (8, 3, 4, 4), {"strides": [2, 2], "pads": [1, 1, 1, 1]}),
    ((1, 8, 7, 5), (8, 9, 3, 3), {"strides": [2, 2], "pads": [1] * 4, "output_padding": [1, 1]}),
    ((1, 6, 7, 5), (6, 5, 3, 2), {"pads": [1, 0, 2, 1], "dilations": [2, 3], "group": 2}),
    ((1, 6, 4, 5), (6, 2, 3, 5), {"strides": [4, 3], "pads": [5, 0, 0, 1], "group": 3}),
    ((1, 4, 4, 5), (4, 3, 3, 4), {"strides": [2, 4], "dilations": [3, 2]}),
    ((1, 300, 3, 4), (300, 1, 4, 4), {"strides": [2, 2], "pads": [1] * 4, "group": 300}),
    ((1, 2, 3, 3), (2, 3, 3, 3), {"strides": [3, 2], "output_shape": [10, 8]}),
    ((1, 2, 4, 4), (2, 3, 3, 3), {"strides": [2, 2], "output_shape": [8, 7]}),
    ((1, 2, 4, 5), (2, 3, 3, 3), {"strides": [2, 2], "auto_pad": "same_upper"}),
    ((1, 2, 4, 5), (2, 3, 3, 3), {"strides": [2, 2], "auto_pad": "same_lower"}),
    ((2, 5, 19), (5, 4, 16), {"strides": [8], "pads": [4, 4]}),
    ((1, 3, 3, 4, 5), (3, 2, 3, 3, 3), {"strides": [2, 2, 2], "pads": [1, 0, 1, 0, 1, 1]}),
]

DEPTHWISE = [
    ((1, channels, 9, 31), (channels * multiplier, 1, size, size), {"group": channels, **more})
    for channels, multiplier, size, more in [
        (32, 1, 3, {"pads": [1] * 4}),
        (58, 1, 3, {"pads": [1] * 4, "strides": [2, 2]}),
        (20, 1, 5, {"pads": [2] * 4}),
        (17, 1, 5, {"pads": [1, 1, 2, 2], "strides": [2, 2]}),
        (24, 1, 7, {"pads": [3] * 4}),
        (19, 1, 3, {"pads": [2] * 4, "dilations": [2, 2]}),
        (3, 1, 3, {}),
        (7, 3, 3, {"pads": [1] * 4}),
        (500, 1, 21, {"pads": [10] * 4}),
    ]
]


@pytest.mark.parametrize(("shape", "kernel", "given"), TRANSPOSED)
def test_conv_transpose(run, noise, shape, kernel, given):
    sizes = shape, kernel, [kernel[1] * given.get("group", 1)]
    inputs = [noise(np.float32, *size) for size in sizes]
    expected = onnx_run("ConvTranspose", *inputs, **given)
    result = run("conv_transpose", *inputs, **given)
    np.testing.assert_allclose(result, expected, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("op", "shape", "kernel", "given"),
    [("conv_transpose", *case) for case in TRANSPOSED] + [("conv", *case) for case in DEPTHWISE],
)
@pytest.mark.parametrize(
    ("function", "judge"), [("relu", lambda x: np.maximum(x, 0)), ("tanh", np.tanh)]
)
def test_constant_weights_with_a_residual_and_an_activation(
    client, noise, op, shape, kernel, given, function, judge
):
    x, weights = noise(np.float32, *shape), noise(np.float32, *kernel)
    name = op.title().replace("_", "")
    plain = onnx_run(name, x, weights, **given)
    bias, residual = noise(np.float32, plain.shape[1]), noise(np.float32, *plain.shape)
    x, plain, residual = (np.moveaxis(y, 1, -1).copy() for y in (x, plain, residual))
    nodes = [
        node(op, "x w b", "y", layout="nhwc", **given),
        node("add", "y r", "sum"),
        node("activation", "sum", "z", function=function),
    ]
    constants = {"w": inline(weights), "b": inline(bias)}
    plan = create(client, {"x": x, "r": residual}, nodes, "z", constants=constants)
    (result,) = run_plan(client, plan, x, residual)
    np.testing.assert_allclose(result, judge(plain + bias + residual), atol=5e-5, strict=True)


@pytest.mark.parametrize(
    ("image", "kernel", "given"),
    [
        ([7, 9], [3, 2], {}),
        ([7, 9], [3, 3], {"strides": [2, 3], "pads": [1, 0, 2, 1], "dilations": [2, 1]}),
        ([20], [4], {"strides": [2]}),  # with a dilation, ONNX Runtime 1.32 is wrong in 1-D
        ([3, 4, 5], [2, 2, 3], {"pads": [1] * 6}),
    ],
)
def test_col2im_and_its_adjoint_im2col(run, noise, image, kernel, given):
    x = noise(np.float32, 2, 3, *image)
    windows = run("im2col", x, kernel_shape=kernel, **given)
    columns = noise(np.float32, *windows.shape)
    expected = onnx_run("Col2Im", columns, np.array(image), np.array(kernel), **given)
    result = run("col2im", columns, image_shape=image, kernel_shape=kernel, **given)
    np.testing.assert_allclose(result, expected, atol=1e-5, strict=True)
    np.testing.assert_allclose(np.vdot(windows, columns), np.vdot(x, expected), atol=1e-4)
