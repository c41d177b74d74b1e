"""Times calls side by side, so that a change in the machine's speed falls on all of them alike."""

import statistics
import time

ROUNDS = 5


def samples(call, seconds, least=3):
    times, end = [], time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times


def medians(calls, seconds):
    """The median microseconds of each, from back-to-back calls in alternating rounds."""
    times = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, own in zip(calls, times, strict=True):
            # The threads of the call before may still be polling, and the caches are cold.
            time.sleep(0.002)
            call()
            own += samples(call, seconds / ROUNDS, least=1)
    return [statistics.median(own) * 1e6 for own in times]
