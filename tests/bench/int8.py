"""Quantized convolutions against our own f32 ones.

It needs only NumPy and msgpack, and also runs alone: python -m tests.bench.int8
"""

import argparse
import os
import re
import statistics

import numpy as np

from tests.bench.layers import NETWORKS
from tests.bench.library import Connection
from tests.bench.timing import medians
from tests.support.wire import Daemon

ZERO_POINT = 120


def compare_layer(daemon, layer, options):
    """u8 by i8 with a scale for each filter, and the same numbers as f32. Both end in a ReLU."""
    side, inputs, outputs, kernel, stride, group = layer
    random = np.random.default_rng(layer)
    x = random.integers(0, 256, (1, side, side, inputs), np.uint8)
    w = random.integers(-128, 128, (outputs, inputs // group, kernel, kernel), np.int8)
    b = random.integers(-5000, 5000, outputs, np.int32)
    scales = (random.uniform(0.005, 0.015, outputs) / np.sqrt(w[0].size)).astype(np.float32)
    conv = f"conv layout=nhwc strides={stride} pads={kernel // 2} group={group}"
    quantized = f"{conv} x_zero_point={ZERO_POINT} w_scale={','.join(map(str, scales))}"
    with Connection(daemon, options.backend) as connection:
        ours, (levels,) = connection.plan([(quantized, "x0 w b", "y")], [x], {"w": w, "b": b})
        peer, (reals,) = connection.plan(
            [(conv, "x0 w b", "sums"), ("activation function=relu", "sums", "y")],
            [x.astype(np.float32) - ZERO_POINT],
            {"w": w.astype(np.float32), "b": b.astype(np.float32)},
        )
        if not np.abs(np.minimum(reals * scales, 255) - levels).max() <= 0.55:
            raise SystemExit(f"{layer}: the results differ, so the times would mean nothing")
        ours, peer = medians([ours, peer], options.seconds)
    rate = 2 * levels.size * w[0].size / ours / 1e3
    print(f"{layer!s:38} {ours:9.0f} {peer:9.0f} {peer / ours:8.2f} {rate:7.0f}", flush=True)
    return peer / ours


def int8(daemon, options):
    for network, layers in NETWORKS.items():
        if chosen := [layer for layer in layers if re.search(options.only, f"{network} {layer}")]:
            print(f"\n{network:38}   int8 us    f32 us speed-up   GOP/s")
            ratios = [compare_layer(daemon, layer, options) for layer in chosen]
            mean = statistics.geometric_mean(ratios)
            print(f"= {network} in int8: geometric mean {mean:.2f}, least {min(ratios):.2f}")


PARTS = {"int8": int8}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for networks and layers")
    parser.add_argument("--seconds", type=float, default=0.15, help="for each side of each layer")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--backend", default="cpu")
    options = parser.parse_args()
    flags = ["--threads", str(options.threads)] + ["--no-opencl"] * (options.backend == "cpu")
    with Daemon(*flags) as daemon:
        with daemon.connect() as client:
            print(f"acld on {client.call('stats')['tier']}, {options.threads} threads")
        int8(daemon, options)


if __name__ == "__main__":
    main()
