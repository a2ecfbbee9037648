"""Timing, by the method of bench/harness/measure.lua, and the lines that bench/run.lua reads."""

import statistics
import time

BATCH_SECONDS = 0.015


def seconds(call, wait):
    """Seconds a call: the median over batches that each end by waiting for the device."""

    def batch(calls):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return time.perf_counter() - start

    batch(1)
    calls = 1
    while (first := batch(calls)) < BATCH_SECONDS:
        calls *= 2
    more = 2 if first > 3 * BATCH_SECONDS else 4
    return statistics.median([first] + [batch(calls) for _ in range(more)]) / calls


def emit(*cells):
    """With one write, since several processes share the output."""
    print("\t".join(map(str, cells)) + "\n", end="", flush=True)


def record(work, peer, value):
    emit("time", work, peer, value)


def answer(work, peer, value):
    emit("answer", work, peer, value)


def note(text):
    emit("note", " ".join(text.split()))


def describe(error):
    return f"{type(error).__name__}: {error}"[:120]
