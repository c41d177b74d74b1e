import numpy as np
import pytest

from tests.daemon.plans import create, node, run_plan
from tests.support.runtime import onnx_run


def check(ours, theirs):
    tolerance = 4e-3 if theirs.dtype == np.float16 else 2e-5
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
    ("shape", "axis"), [((12, 197), -1), ((2, 21, 9, 5), 1), ((140001,), 0), ((700, 3), 0)]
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


FOLLOWERS = [
    ("softmax", {"axis": 1}),
    ("softmax", {"axis": -1, "log": True}),
    ("l2_normalize", {"axis": 2}),
    ("lrn", {"size": 3, "alpha": 1, "region": "in_map_2d"}),
    ("reduce", {"kind": "l2", "axes": [1, -1]}),
    ("reduce", {"kind": "mean", "axes": [2, 3], "keepdims": False}),
    ("arg_reduce", {"axis": 1}),
    ("cumulative_sum", {"axis": 2}),
]


def check_plan(client, inputs, nodes):
    """The reference runs each node as it is written."""
    results = [
        run_plan(client, create(client, inputs, nodes, "y", backend=backend), *inputs.values())[0]
        for backend in ("cpu", "reference")
    ]
    check(*results)


@pytest.mark.parametrize(("op", "params"), FOLLOWERS)
def test_following_a_node_that_moves_the_channels(client, noise, op, params):
    nodes = [node("pool", "x", "p", kernel_shape=[2, 2]), node(op, "p", "y", **params)]
    check_plan(client, {"x": noise(np.float32, 2, 11, 6, 9)}, nodes)


@pytest.mark.parametrize(("op", "reads"), [("batch_norm", "p a b b a"), ("instance_norm", "p a b")])
@pytest.mark.parametrize("function", ["relu", "swish"])
@pytest.mark.parametrize("first", ["pool", "copy"])
def test_taking_over_an_add_and_an_activation(client, noise, op, reads, function, first):
    a, b = noise(np.float32, 2, 11)
    nodes = [
        node(first, "x", "p", **({"kernel_shape": [1, 1]} if first == "pool" else {})),
        node(op, reads, "n"),
        node("add", "n p", "s"),
        node("activation", "s", "y", function=function),
    ]
    check_plan(client, {"x": noise(np.float32, 2, 11, 20, 19), "a": a + 2, "b": b}, nodes)
