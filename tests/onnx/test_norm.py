import numpy as np
import pytest

from tests.support.runtime import onnx_run


def check(ours, theirs):
    tolerance = 2e-5 if theirs.dtype == np.float32 else 4e-3
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)


def check_both_layouts(run, theirs, op, x, *vectors, **params):
    check(run(op, x, *vectors, **params), theirs)
    last = run(op, np.moveaxis(x, 1, -1).copy(), *vectors, layout="nhwc", **params)
    check(np.moveaxis(last, -1, 1), theirs)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("shape", [(5, 19), (2, 19, 7, 9), (1, 19, 3, 4, 5)])
def test_batch_norm(run, noise, dtype, shape):
    x, (scale, bias, mean, variance) = noise(dtype, *shape), noise(dtype, 4, 19)
    inputs = x, scale, bias, mean, variance + 1.5
    theirs = onnx_run("BatchNormalization", *inputs, epsilon=0.01)
    check_both_layouts(run, theirs, "batch_norm", *inputs, epsilon=0.01)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(
    ("shape", "axis"), [((12, 197), -1), ((2, 21, 9, 5), 1), ((50257,), 0), ((700, 3), 0)]
)
def test_softmax(run, noise, log, shape, axis):
    """Small probabilities have as many digits as large ones."""
    x = noise(np.float32, *shape) * 20
    theirs = onnx_run("LogSoftmax" if log else "Softmax", x, axis=axis)
    ours = run("softmax", x, axis=axis, log=log)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5 * log, strict=True)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_lp_normalization(run, noise, p, axis):
    x = noise(np.float32, 3, 20, 41)
    x[1] = 0
    theirs = onnx_run("LpNormalization", x, p=p, axis=axis)
    check(run("l2_normalize", x, p=p, axis=axis, epsilon=0), theirs)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("axis", [-1, 1, 0])
@pytest.mark.parametrize("weights", [1, 2])
def test_layer_norm(run, noise, dtype, axis, weights):
    x = noise(dtype, 3, 19, 389)
    inputs = x, *noise(dtype, weights, *x.shape[axis:])
    theirs = onnx_run("LayerNormalization", *inputs, axis=axis, outputs=3)
    check(run("layer_norm", *inputs, axis=axis), theirs[0])
    for a, b in zip(run("layer_norm", *inputs, axis=axis, statistics=True), theirs, strict=True):
        check(a, b)


@pytest.mark.parametrize("shape", [(2, 12, 7), (2, 12, 70, 61)])
def test_instance_and_group_norm(run, noise, shape):
    inputs = noise(np.float32, *shape), *noise(np.float32, 2, 12)
    check_both_layouts(run, onnx_run("InstanceNormalization", *inputs), "instance_norm", *inputs)
    for groups in 1, 4:
        theirs = onnx_run("GroupNormalization", *inputs, num_groups=groups)
        check_both_layouts(run, theirs, "group_norm", *inputs, num_groups=groups)


@pytest.mark.parametrize(
    "attributes", [{"size": 5}, {"size": 3, "alpha": 0.02, "beta": 0.6, "bias": 2.0}]
)
def test_lrn(run, noise, attributes):
    x = noise(np.float32, 2, 19, 6, 7) * 100
    check_both_layouts(run, onnx_run("LRN", x, **attributes), "lrn", x, **attributes)
