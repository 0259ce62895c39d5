"""What the mixed-precision benchmark finds, its verdicts and its tables. Needs only NumPy."""

from dataclasses import dataclass
from statistics import geometric_mean

from ..report import Row, interval, section
from ..stats import Estimate

MIN_MEAN_SPEED_UP = 1.2


@dataclass(frozen=True)
class Point:
    """A model's time, and its error on samples that no solver saw."""

    median_ms: float
    mean_absolute_error: float
    sqnr_db: float


@dataclass(frozen=True)
class Contest:
    """Another solver's model, and ours for the same error."""

    model: str
    rival: str
    theirs: Point
    ours: Point
    speed_up: Estimate


@dataclass(frozen=True)
class Verdict:
    mean_speed_up: float
    slower_on: list[str]
    met: bool


@dataclass(frozen=True)
class Results:
    setting: str
    contests: list[Contest]
    verdicts: dict[str, Verdict]  # For each rival that there is a target for.


def judge(contests: list[Contest]) -> Verdict:
    """Slower means that the whole interval is below 1: equal plans differ by noise."""
    mean = geometric_mean(contest.speed_up.value for contest in contests)
    slower = [contest.model for contest in contests if contest.speed_up.high < 1]
    return Verdict(mean, slower, mean >= MIN_MEAN_SPEED_UP and not slower)


def markdown(results: Results) -> str:
    parts = [results.setting]
    for rival in dict.fromkeys(contest.rival for contest in results.contests):
        note = "Each cell has theirs, then ours."
        if verdict := results.verdicts.get(rival):
            note += (
                f" Target: never slower, and {MIN_MEAN_SPEED_UP} times as fast in the geometric "
                f"mean. **{'Met' if verdict.met else 'Not met'}**: the mean is "
                f"{verdict.mean_speed_up:.2f}; slower on {', '.join(verdict.slower_on) or 'none'}."
            )
        rows = (_row(contest) for contest in results.contests if contest.rival == rival)
        parts.append(section(rival, note, rows))
    return "\n\n".join(parts) + "\n"


def _row(contest: Contest) -> Row:
    both = contest.theirs, contest.ours
    return {
        "Model": contest.model,
        "Mean absolute error": ", ".join(f"{point.mean_absolute_error:.3g}" for point in both),
        "SQNR, dB": ", ".join(f"{point.sqnr_db:.1f}" for point in both),
        "Time, ms": ", ".join(f"{point.median_ms:.3g}" for point in both),
        "Speed-up": interval(contest.speed_up, ".2f"),
    }
