"""Copies that a plan leaves out, by letting one value lie within another."""

import random

import numpy as np
import pytest

from tests.daemon.plans import create, node, run_plan
from tests.support.wire import Buffer, inline


def working_ops(client, plan):
    steps = client.call("plan.explain", plan=plan["plan"])["steps"]
    return [entry["op"] for step in steps for entry in step["nodes"]]


def check(client, inputs, nodes, outputs, expected, **more):
    """Returns the operators that still have work to do."""
    plan = create(client, inputs, nodes, outputs, **{"backend": "cpu", **more})
    for ours, theirs in zip(run_plan(client, plan, *inputs.values()), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    return working_ops(client, plan)


@pytest.fixture
def x(noise):
    return noise(np.float32, 1, 6, 5, 7)


def test_contiguous_views_are_free(client, x):
    nodes = [
        node("permute", "x", "a", perm=[1, 0, 2, 3]),
        node("reshape", "a", "b", shape=[6, -1]),
        node("slice", "b", "c", starts=[1], ends=[6]),
        node("split", "c", "d e", split=[3, 2]),
        node("gather", "d last", "f"),
        node("add", "e f", "g"),
        node("expand", "g", "h", shape=[1, 1, 1]),
        node("copy", "h", "y"),
    ]
    rows, constants = x.reshape(1, 6, 35), {"last": inline(np.array(-1))}
    expected = [rows[:, 4:] + rows[:, 3]]
    assert check(client, {"x": x}, nodes, "y", expected, constants=constants) == ["add"]


def test_producers_write_into_nested_concats(client, x):
    nodes = [
        node("add", "x x", "a"),
        node("multiply", "x x", "b"),
        node("concat", "a b", "c", axis=1),
        node("subtract", "a b", "d"),
        node("reshape", "c", "e", shape=[-1]),
        node("reshape", "d", "f", shape=[-1]),
        node("concat", "f e", "y"),
    ]
    expected = [np.concatenate([x + x - x * x, x + x, x * x]).ravel()]
    assert check(client, {"x": x}, nodes, "y", expected) == ["add", "multiply", "subtract"]


def test_parts_that_cannot_move_are_copied(client, backend, x):
    nodes = [
        node("add", "x x", "a"),
        node("multiply", "x x", "b"),
        node("concat", "a x b a", "y", axis=0),
        node("concat", "b a", "z", axis=0),
    ]
    expected = [np.concatenate([x + x, x, x * x, x + x]), x * x, np.concatenate([x * x, x + x])]
    check(client, {"x": x}, nodes, "y b z", expected, backend=backend)


def test_strided_tensors_around_shared_values(client, x):
    nodes = [
        node("split", "x", "a b", axis=1, num_outputs=2),
        node("add", "a b", "c"),
        node("concat", "c b", "y", axis=1),
    ]
    buffer = Buffer(client, 4 * x.nbytes)
    memory = buffer.array(np.float32, (1, 6, 5, 28))
    memory[..., :7] = x
    expected = memory.copy()
    expected[..., 14::2] = np.concatenate([x[:, :3] + x[:, 3:], x[:, 3:]], 1)
    plan = create(client, {"x": x}, nodes, "y", backend="cpu")["plan"]
    source, target = buffer.tensor(memory[..., :7]), buffer.tensor(memory[..., 14::2])
    client.call("plan.run", plan=plan, inputs=[source], outputs=[target])
    np.testing.assert_array_equal(memory, expected)


def test_shape_operators_follow_the_channels_to_the_end(client, noise):
    """Between two convolutions, the layout changes only on the way in and out."""
    x = noise(np.float32, 1, 8, 6, 4)
    weights = {"w": inline(np.eye(8, dtype=np.float32).reshape(8, 8, 1, 1))}
    middle = [
        node("split", "a", "b c", axis=1, split=[3, 5]),
        node("concat", "c b", "d", axis=-3),
        node("channel_shuffle", "d", "e", group=2),
        node("pad", "e", "f", pads=[2, 1, 0, 0], axes=[1, 3], border="wrap"),
        node("slice", "f", "g", starts=[1, -1], ends=[9, 0], axes=[1, 3], steps=[1, -1]),
        node("interpolate", "g", "h", scales=[1, 1, 2, 3]),
        node("space_to_depth", "h", "i", blocksize=2),
        node("depth_to_space", "i", "j", blocksize=2, mode="crd"),
    ]
    expected = run_plan(client, create(client, {"a": x}, middle, "j", backend="reference"), x)
    nodes = [node("conv", "x w", "a"), *middle, node("conv", "j w", "y")]
    assert check(client, {"x": x}, nodes, "y", expected, constants=weights).count("permute") == 2


def draw_node(draw, values):
    """An operator on rows of four, with its inputs, its parameters and NumPy's results."""
    a, b, c = (
        draw.choice(list(values)[-4:] if draw.random() < 0.7 else list(values)) for _ in "abc"
    )
    x, cut = values[a], draw.randint(0, len(values[a]))
    return draw.choice(
        [
            ("add", [a, a], {}, [x + x]),
            ("add", [a, a], {}, [x + x]),
            ("copy", [a], {}, [x]),
            ("reshape", [a], {"shape": [-1, 4]}, [x]),
            ("slice", [a], {"starts": [cut], "ends": [99]}, [x[cut:99]]),
            ("split", [a], {"split": [cut, len(x) - cut]}, [x[:cut], x[cut:]]),
            ("concat", [a], {"axis": 0}, [x]),
            ("concat", [a, b, c], {"axis": 0}, [np.concatenate([x, values[b], values[c]])]),
        ]
    )


@pytest.mark.parametrize("backends", [["cpu"], ["opencl"], ["cpu", "opencl", "reference"]], ids=str)
def test_random_graphs_of_views(request, client, noise, backends):
    if "opencl" in backends:
        request.getfixturevalue("opencl")
    for seed in range(150):
        draw = random.Random(seed)
        values = {"x": noise(np.float32, 5, 4), "k": noise(np.float32, 3, 4)}
        nodes = []
        for _ in range(draw.randint(2, 10)):
            op, inputs, params, results = draw_node(draw, values)
            names = [f"v{len(values) + i}" for i in range(len(results))]
            nodes.append(
                node(op, " ".join(inputs), " ".join(names), draw.choice(backends), **params)
            )
            values.update(zip(names, results, strict=True))
        outputs = [names[-1], *draw.choices(list(values), k=draw.randint(0, 3))]
        expected, constants = [values[name] for name in outputs], {"k": inline(values["k"])}
        check(client, {"x": values["x"]}, nodes, " ".join(outputs), expected, constants=constants)


def test_upload_waits_for_the_download_that_it_renames(client, opencl):
    x = np.float32([[1, -2], [3, -4]])
    nodes = [
        node("negate", "x", "a", "opencl"),
        node("reshape", "a", "b", "cpu", shape=[4]),
        node("abs", "b", "y", "opencl"),
    ]
    plan = create(client, {"x": x}, nodes, "y")
    steps = client.call("plan.explain", plan=plan["plan"])["steps"]
    assert [step["kind"] for step in steps] == ["device", "device"]
    assert run_plan(client, plan, x)[0].tolist() == [1, 2, 3, 4]
