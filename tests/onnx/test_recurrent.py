import numpy as np
import pytest

from tests.support.runtime import onnx_run

GATES = {"rnn": 1, "gru": 3, "lstm": 4}
CELLS = [
    ("rnn", {}),
    ("gru", {}),
    ("gru", {"linear_before_reset": True}),
    ("lstm", {}),
    ("lstm", {"input_forget": True}),
]


@pytest.fixture
def layer(noise):
    """Every input of a layer, with sequences of several lengths."""

    def make(op, steps=6, batch=5, hidden=37, directions=1):
        sums = GATES[op] * hidden
        inputs = [
            noise(np.float32, steps, batch, 19),
            noise(np.float32, directions, sums, 19) / 2,
            noise(np.float32, directions, sums, hidden) / hidden**0.5,
            noise(np.float32, directions, 2 * sums),
            (steps - 2 * np.arange(batch) % steps).astype(np.int32),
            noise(np.float32, directions, batch, hidden),
            noise(np.float32, directions, batch, hidden),
            noise(np.float32, directions, 3 * hidden),
        ]
        return inputs if op == "lstm" else inputs[:6]

    return make


def judge(op, inputs, **attributes):
    outputs = 3 if op == "lstm" else 2
    hidden = inputs[2].shape[2]
    return onnx_run(op.upper(), *inputs, outputs=outputs, hidden_size=hidden, **attributes)


def check(ours, theirs, tolerance=1e-5):
    for our, their in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(our, their, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("op", "options"), CELLS)
def test_directions(run, layer, op, options, direction):
    inputs = layer(op, directions=2 if direction == "bidirectional" else 1)
    options = {**options, "direction": direction}
    check(run(op, *inputs, **options), judge(op, inputs, **options))


@pytest.mark.parametrize("op", GATES)
def test_inputs_left_out(run, layer, op):
    inputs = layer(op)
    for count in range(3, len(inputs)):
        check(run(op, *inputs[:count]), judge(op, inputs[:count]))


@pytest.mark.parametrize(("steps", "batch", "hidden"), [(900, 1, 24), (4, 1, 300), (3, 26, 270)])
@pytest.mark.parametrize(("op", "options"), CELLS[:4])
def test_long_and_wide(run, layer, op, options, steps, batch, hidden):
    inputs = layer(op, steps, batch, hidden)
    check(run(op, *inputs, **options), judge(op, inputs, **options))


@pytest.mark.parametrize("op", GATES)
def test_clip(run, layer, op):
    inputs = layer(op)
    check(run(op, *inputs, clip=0.4), judge(op, inputs, clip=0.4))


def test_activations(run, layer):
    inputs = layer("lstm")
    coefficients = {"activation_alpha": [0.3, 0.1, 0.8], "activation_beta": [0.4, 0.0, 0.7]}
    names = {"gate_activation": "hard_sigmoid", "activation": "linear", "output_activation": "tanh"}
    theirs = judge(
        "lstm", inputs, activations=["HardSigmoid", "Affine", "ScaledTanh"], **coefficients
    )
    check(run("lstm", *inputs, **names, **coefficients), theirs)


def test_batch_first(run, layer):
    """ONNX Runtime lacks this layout, so it gets the other."""
    inputs = layer("lstm", directions=2)
    y, *states = judge("lstm", inputs, direction="bidirectional")
    turned = [x.swapaxes(0, 1) if i in (0, 5, 6) else x for i, x in enumerate(inputs)]
    ours = run("lstm", *turned, direction="bidirectional", batch_first=True)
    check(ours, [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)])


def test_f16(run, layer):
    inputs = [x.astype(np.float16) if x.dtype == np.float32 else x for x in layer("lstm")]
    check(run("lstm", *inputs), judge("lstm", inputs), 1e-3)
