"""Times calls side by side, so that a change in the machine's speed falls on all of them alike."""

import statistics
import time

ROUNDS = 5
PAUSE = 0.011  # a running thread's time is counted at each tick of the clock


def samples(call, seconds, least=3):
    times, end = [], time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times


def settle():
    """Waits until no thread of this process polls, as a peer's do for a while after a call."""
    for _ in range(200):
        before = time.process_time()
        time.sleep(PAUSE)
        if time.process_time() - before < PAUSE / 10:
            return
    raise SystemExit("a peer's threads keep spinning, so the times would mean nothing")


def medians(calls, seconds):
    """The median microseconds of each, from back-to-back calls in alternating rounds."""
    times = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, own in zip(calls, times, strict=True):
            settle()
            call()  # the caches are cold
            own += samples(call, seconds / ROUNDS, least=1)
    return [statistics.median(own) * 1e6 for own in times]
