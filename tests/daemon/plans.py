"""Shorthand for the tests' plans."""

import numpy as np

from tests.support.wire import Buffer, inline, spec, to_array


def node(op, inputs, outputs, backend=None, **params):
    names = {"inputs": inputs.split(), "outputs": outputs.split()}
    return {"op": op, **names, "params": params, "backend": backend}


def create(client, inputs, nodes, outputs, **more):
    declared = [{"name": name, **spec(array)} for name, array in inputs.items()]
    return client.call("plan.create", inputs=declared, nodes=nodes, outputs=outputs.split(), **more)


def run_plan(client, plan, *arrays):
    result = client.call("plan.run", plan=plan["plan"], inputs=[inline(array) for array in arrays])
    return [to_array(tensor) for tensor in result["outputs"]]


def long_job(client, length=4000, side=4000):
    """The arguments of a plan.run that takes many seconds, unless it is made smaller."""
    buffer = Buffer(client, 2 * side * side)
    source, target = buffer.array(np.uint8, (2, side, side))
    nodes = [node("transpose", f"{i}", f"{i + 1}") for i in range(length)]
    plan = create(client, {"0": source}, nodes, f"{length}", backend="cpu")["plan"]
    return {"plan": plan, "inputs": [buffer.tensor(source)], "outputs": [buffer.tensor(target)]}
