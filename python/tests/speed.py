"""Times what the package adds to a run. Install an optimised build first."""

import time
import timeit
from collections.abc import Callable

import numpy as np

import meshlang

ECHO = "machine mesh(1000, 1000)\ninput var key: int\noutput key"


def seconds(work: Callable[[], object], calls: int) -> tuple[float, float]:
    """For one call, on the clock and on all threads together, in the best of 100 batches."""
    clock, processor = (
        min(timeit.repeat(work, timer=timer, number=calls, repeat=100)) / calls
        for timer in (time.perf_counter, time.process_time)
    )
    return clock, processor


def main() -> None:
    many = np.random.default_rng(0).permutation(10**6)
    few = many[:16]
    jobs: dict[str, tuple[Callable[[], object], int]] = {
        "a million keys in and out": (lambda: meshlang.run(source=ECHO, inputs={"key": many}), 1),
        "shearsort of 16 keys": (lambda: meshlang.run("shearsort", inputs={"key": few}), 20),
        "greedy on 4×4": (lambda: meshlang.run("greedy", params={"n": 4}), 20),
    }
    for name, (work, calls) in jobs.items():
        clock, processor = seconds(work, calls)
        print(f"{name:26} {clock * 1e3:7.3f} ms, {processor * 1e3:7.3f} ms of processor time")


if __name__ == "__main__":
    main()
