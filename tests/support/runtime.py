"""ONNX Runtime, as an outside judge of the network operators and as a peer in benchmarks."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

OPSET = 21


def open_session(nodes, inputs, outputs, constants=None, threads=1, optimized_path=""):
    """`inputs` and `constants` map names to arrays; `outputs` are names."""
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    graph = helper.make_graph(
        nodes,
        "test",
        declared,
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(x, name) for name, x in (constants or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.optimized_model_filepath = optimized_path
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def onnx_run(op_type, *arrays, outputs=1, **attributes):
    """One operator; None leaves an input out. Gives one array, or a list of several."""
    names = ["" if x is None else f"x{index}" for index, x in enumerate(arrays)]
    feeds = {name: np.asarray(x) for name, x in zip(names, arrays, strict=True) if name}
    wanted = [f"y{index}" for index in range(outputs)]
    if "auto_pad" in attributes:
        attributes["auto_pad"] = attributes["auto_pad"].upper()
    node = helper.make_node(op_type, names, wanted, **attributes)
    results = open_session([node], feeds, wanted).run(None, feeds)
    return results[0] if outputs == 1 else results
