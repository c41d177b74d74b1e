"""Benchmarks acld through its socket. See README.md in this folder."""

import argparse
import os

import cv2

from tests.bench import operators
from tests.support.wire import Daemon


def size(text):
    width, height = text.split("x")
    return int(width), int(height)


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("families", nargs="*", metavar="PART", help=", ".join(operators.FAMILIES))
    parser.add_argument("--only", default="", help="a pattern that the names of cases must match")
    parser.add_argument("--sizes", type=size, nargs="+", default=[(1920, 1080)], metavar="WxH")
    parser.add_argument("--seconds", type=float, default=0.15, help="for each side of each case")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--backend", default="cpu")
    options = parser.parse_args()
    options.families = options.families or operators.FAMILIES

    cv2.setNumThreads(options.threads)
    flags = ["--threads", str(options.threads)] + ["--no-opencl"] * (options.backend == "cpu")
    print(f"OpenCV {cv2.__version__}; {options.threads} threads on each side")
    with Daemon(*flags) as daemon:
        operators.report(daemon, options)


main()
