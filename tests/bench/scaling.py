"""The same work on more and more threads, each count in a daemon of its own."""

import statistics

from tests.bench.case import Frame
from tests.bench.cases.pipelines import EDGES
from tests.bench.library import Connection
from tests.bench.timing import samples
from tests.support.wire import Daemon


def report(options):
    frame = Frame(3840, 2160)
    plans = {
        "edges": (EDGES, frame.rgb),
        "histogram": ([("histogram", "x0", "y")], frame.grey),
        "median_blur 5": ([("median_blur size=5", "x0", "y")], frame.grey),
        "canny": ([("canny low=50 high=150", "x0", "y")], frame.grey),
        "hog_descriptor": ([("hog_descriptor", "x0", "y")], frame.grey),
    }
    counts = sorted({2**power for power in range(options.threads.bit_length())} | {options.threads})
    print("\nThreads" + "".join(f"{name:>19}" for name in plans))
    first = {}
    for threads in counts:
        print(f"{threads:7}", end="")
        with (
            Daemon("--no-opencl", "--threads", str(threads)) as daemon,
            Connection(daemon) as connection,
        ):
            for name, (nodes, image) in plans.items():
                call, _ = connection.plan(nodes, [image])
                seconds = statistics.median(samples(call, 3 * options.seconds))
                speed_up = first.setdefault(name, seconds) / seconds
                print(f"{seconds * 1e6:9.0f} us {speed_up:5.1f}x", end="")
        print(flush=True)
