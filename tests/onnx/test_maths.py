import numpy as np
import pytest

from tests.support.runtime import onnx_run

SELU = {"function": "elu", "alpha": 1.6732632, "beta": 1.050701}
ACTIVATIONS = [
    ("Relu", {}, {"function": "relu"}),
    ("LeakyRelu", {}, {"function": "leaky_relu"}),
    ("LeakyRelu", {"alpha": 0.3}, {"function": "leaky_relu", "alpha": 0.3}),
    ("ThresholdedRelu", {}, {"function": "thresholded_relu"}),
    ("Sigmoid", {}, {"function": "sigmoid"}),
    ("HardSigmoid", {}, {"function": "hard_sigmoid"}),
    ("HardSigmoid", {"beta": 0.6}, {"function": "hard_sigmoid", "beta": 0.6}),
    ("Tanh", {}, {"function": "tanh"}),
    ("Softplus", {}, {"function": "softplus"}),
    ("Softsign", {}, {"function": "softsign"}),
    ("Elu", {"alpha": 2.0}, {"function": "elu", "alpha": 2}),
    ("Selu", {}, SELU),
    ("Gelu", {}, {"function": "gelu"}),
    ("Gelu", {"approximate": "tanh"}, {"function": "gelu_tanh"}),
    ("HardSwish", {}, {"function": "hard_swish"}),
    ("Mish", {}, {"function": "mish"}),
]
MATHS = ["abs", "sign", "floor", "ceil", "round", "exp", "log", "sqrt", "reciprocal", "erf"]


@pytest.fixture
def sweep():
    """Both signs of every magnitude from 1e-6 to 1e6, and closely around zero."""
    sizes = np.geomspace(1e-6, 1e6, 3001)
    return np.concatenate([-sizes, np.arange(-20, 20, 1 / 64), sizes]).astype(np.float32)


@pytest.mark.parametrize(("op_type", "attributes", "parameters"), ACTIVATIONS)
def test_activation(run, sweep, op_type, attributes, parameters):
    ours, theirs = run("activation", sweep, **parameters), onnx_run(op_type, sweep, **attributes)
    np.testing.assert_allclose(ours, theirs, rtol=2e-6, atol=2e-6)


@pytest.mark.parametrize("op", [*MATHS, "sin", "cos", "negate"])
def test_maths(run, sweep, op):
    theirs = onnx_run("Neg" if op == "negate" else op.title(), sweep)
    np.testing.assert_allclose(run(op, sweep), theirs, rtol=1e-6, atol=2e-7)


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
@pytest.mark.parametrize(("op", "op_type"), [("abs", "Abs"), ("negate", "Neg"), ("sign", "Sign")])
def test_integers(run, noise, op, op_type, dtype):
    x = noise(dtype, 7, 131)
    assert np.array_equal(run(op, x), onnx_run(op_type, x))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.uint8, np.int8, np.int64])
@pytest.mark.parametrize(("low", "high"), [(3, 40), (40, 3), (None, 9), (9, None)])
def test_clip(run, dtype, low, high):
    x = np.arange(-100, 100).astype(dtype)
    bounds = {"min": low, "max": high}
    ours = run("clip", x, **{name: bound for name, bound in bounds.items() if bound})
    assert np.array_equal(ours, onnx_run("Clip", x, *(b and dtype(b) for b in bounds.values())))
