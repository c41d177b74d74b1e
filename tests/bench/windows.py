"""Pooling and transposed convolution against ONNX Runtime, each side in its own layout."""

import re

from onnx import helper

from tests.bench.library import Connection
from tests.bench.operators import summarize
from tests.bench.products import noise, require_close, runtime_layer
from tests.bench.timing import medians

# ONNX's operator, the input's side and channels, then the kernel, stride and padding.
POOLS = [
    ("MaxPool", 112, 64, 3, 2, 1),
    ("MaxPool", 224, 64, 2, 2, 0),
    ("MaxPool", 28, 256, 3, 1, 1),
    ("MaxPool", 20, 256, 13, 1, 6),
    ("AveragePool", 35, 288, 3, 1, 1),
    ("AveragePool", 56, 128, 2, 2, 0),
    ("GlobalAveragePool", 7, 2048),
    ("GlobalAveragePool", 112, 32),
]

# The input's side and channels, the output's channels, the kernel, stride, padding and groups.
TRANSPOSED = [
    (32, 256, 128, 2, 2, 0, 1),
    (128, 32, 16, 2, 2, 0, 1),
    (8, 512, 256, 4, 2, 1, 1),
    (64, 128, 64, 3, 2, 1, 1),
    (64, 64, 3, 4, 2, 1, 1),
    (32, 21, 21, 16, 8, 4, 1),
    (64, 64, 64, 4, 2, 1, 64),
]


def compare(daemon, name, call, node, x, constants, options):
    theirs, peer = runtime_layer([node], x, constants, options.threads)
    plan = [(f"{call} layout=nhwc", " ".join(["x0", *constants]), "y")]
    with Connection(daemon, options.backend) as session:
        run, (ours,) = session.plan(plan, [x.transpose(0, 2, 3, 1)], constants)
        require_close(name, ours.transpose(0, 3, 1, 2), theirs)
        own, other = medians([run, peer], options.seconds)
    print(f"{name:38} {own:9.0f} {other:12.0f} {other / own:8.2f}", flush=True)
    return other / own


def pools():
    for op, side, channels, *window in POOLS:
        sizes = dict(zip(["kernel_shape", "strides", "pads"], window, strict=False))
        given = " ".join(f"{key}={size}" for key, size in sizes.items()) or "global=true"
        lists = {key: [size] * (4 if key == "pads" else 2) for key, size in sizes.items()}
        yield (
            f"{op} {side}x{side} {channels} {'/'.join(map(str, window[:2]))}",
            f"pool kind={'max' if op == 'MaxPool' else 'average'} {given}",
            helper.make_node(op, ["x"], ["y"], **lists),
            noise(1, channels, side, side),
            {},
        )


def transposed():
    for side, inputs, outputs, kernel, stride, pad, group in TRANSPOSED:
        lists = {"strides": [stride] * 2, "pads": [pad] * 4, "group": group}
        yield (
            f"{side}x{side} {inputs}>{outputs} {kernel}/{stride}" + " depthwise" * (group > 1),
            f"conv_transpose strides={stride} pads={pad} group={group}",
            helper.make_node("ConvTranspose", ["x", "w", "b"], ["y"], **lists),
            noise(1, inputs, side, side),
            {"w": noise(inputs, outputs // group, kernel, kernel), "b": noise(outputs)},
        )


def windows(daemon, options):
    for title, cases in ("pool", pools()), ("conv_transpose", transposed()):
        print(f"\n{title:40} acld us   Runtime us speed-up")
        chosen = [case for case in cases if re.search(options.only, f"{title} {case[0]}")]
        summarize(title, [compare(daemon, *case, options) for case in chosen])


PARTS = {"windows": windows}
