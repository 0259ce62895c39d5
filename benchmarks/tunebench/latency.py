"""Times several contenders in short interleaved rounds."""

from collections.abc import Callable, Sequence

MIN_RUNS = 5  # In each round, however slow the model.
ROUND_SECONDS = 0.05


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
