import numpy as np
import pytest

PLAIN = ["relu", "sigmoid", "softplus", "hard_swish", "identity", "square", "abs", "sqrt"]
ACTIVATIONS = [
    *((function, {}) for function in PLAIN),
    ("bounded_relu", {"alpha": 3, "beta": -2}),
    ("leaky_relu", {"alpha": 0.25}),
    ("tanh", {"alpha": 1.5, "beta": 0.75}),
    ("elu", {"alpha": 2}),
    ("linear", {"alpha": -3, "beta": 0.5}),
]


@pytest.mark.parametrize(("function", "parameters"), ACTIVATIONS)
def test_activation(acl, run, noise, function, parameters):
    x = noise(np.float32, 31, 57) * 8
    x = abs(x) if function == "sqrt" else x
    (theirs,) = acl("activation", x, function=function, **parameters)
    ours = run("activation", x, function=function, **parameters)
    np.testing.assert_allclose(ours, theirs, rtol=2e-5, atol=2e-5)
