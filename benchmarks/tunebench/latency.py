"""Times several contenders in short interleaved rounds."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

MIN_RUNS = 5  # In each round, however slow the model.
ROUND_SECONDS = 0.05

Feed = TypeVar("Feed")


def interleave(timers: Sequence[Callable[[], float]], rounds: int) -> list[list[float]]:
    """Returns each timer's result in each round.

    Every other round goes backwards, so a drift in the machine's speed favours nobody.
    """
    times: list[list[float]] = [[] for _ in timers]
    order = list(zip(timers, times, strict=True))
    for _ in range(rounds):
        for timer, results in order:
            results.append(timer())
        order.reverse()
    return times


def lap(run: Callable[[Feed], object], feeds: Sequence[Feed]) -> float:
    """Milliseconds for all of `feeds`."""
    start = time.perf_counter()
    for feed in feeds:
        run(feed)
    return 1000 * (time.perf_counter() - start)


def race(
    runs: Sequence[Callable[[Feed], object]], feeds: Sequence[Feed], rounds: int
) -> list[list[float]]:
    timers = [partial(lap, run, feeds) for run in runs]
    interleave(timers, 1)
    return interleave(timers, rounds)
