"""Timing, and printing rows of a Markdown table."""

import gc
import os
import sys
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

REPEATS = 5
# On a busy machine, processor time is steadier. It counts each thread of a peer that has several.
CLOCK = time.process_time if os.environ.get("BENCH_CPU_TIME") else time.perf_counter


@contextmanager
def silenced():
    """Discard what Blender's own code prints. Cycles would bury the table in thousands of lines."""
    sys.stdout.flush()
    console = os.dup(1)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        sys.stdout.flush()
        os.dup2(console, 1)
        os.close(console)


def seconds(work):
    gc.collect()
    start = CLOCK()
    result = work()
    elapsed = CLOCK() - start
    del result  # Freeing is not part of the work, on either side.
    return elapsed


def best(*works, before=lambda: None, repeats=REPEATS):
    """The least time of each. They take turns, so that a busy spell affects them alike."""
    times = []
    for _ in range(repeats):
        times.append([(before(), seconds(work))[1] for work in works])
    return [min(column) for column in zip(*times, strict=True)]


def peak_bytes(work):
    """The most that Python and numpy held at once, and the result."""
    tracemalloc.start()
    result = work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, result


def duration(time_taken):
    if time_taken < 1e-3:
        return f"{time_taken * 1e6:.3g} µs"
    return f"{time_taken * 1e3:.3g} ms" if time_taken < 0.9995 else f"{time_taken:.3g} s"


def heading(title):
    print(f"\n### {title}\n\n| Work | RayPick | Peer | Ratio | Target |\n|---|---|---|---|---|")


def verdict(value, at_most=None, at_least=None):
    if at_most is None and at_least is None:
        return ""
    is_met = value <= at_most if at_least is None else value >= at_least
    target = f"≤ {at_most}" if at_least is None else f"≥ {at_least}"
    return f"{target}, {'met' if is_met else 'MISSED'}"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def share(work, ours, peer, at_most=None):
    """Our time as a multiple of the peer's."""
    ratio = ours / peer
    row(work, duration(ours), duration(peer), f"{ratio:.3g}x", verdict(ratio, at_most))


def speedup(work, ours, peer, at_least=None):
    ratio = peer / ours
    target = verdict(ratio, at_least=at_least)
    row(work, duration(ours), duration(peer), f"{ratio:.3g}x faster", target)
