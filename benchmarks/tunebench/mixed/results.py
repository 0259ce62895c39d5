"""What the mixed-precision benchmark finds, its verdicts and its tables. Needs only NumPy."""

from dataclasses import dataclass, field
from statistics import geometric_mean

from ..report import Row, interval, section
from ..stats import Estimate

TO_INT16 = "ONE's bisection, falling back to int16"
TO_FLOAT = "ONE's bisection, falling back to f32"
NNCF = "NNCF's accuracy-aware quantization, on OpenVINO"

MIN_SPEED_UP = 0.97
MIN_MEAN_SPEED_UP = 1.2
MAX_SQNR_MISS = 0.5
MAX_ACCURACY_DROP = 1
MAX_PREDICTION_ERROR = 0.1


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
    ceiling: float  # The speed-up of our fastest plan, which has no budget.


@dataclass(frozen=True)
class Promise:
    """An SQNR budget, and the worst output or part on samples that the compiler never saw."""

    model: str
    budget_db: float
    samples: int
    reached_db: float | None  # None if the outputs are those of float.
    trials: int


@dataclass(frozen=True)
class Loss:
    """A classifier's accuracy under the default budget, in points."""

    model: str
    samples: int
    float_score: float
    drop: Estimate


@dataclass(frozen=True)
class Prediction:
    model: str
    plan: str
    predicted_ms: float
    measured_ms: float

    @property
    def error(self) -> float:
        return self.predicted_ms / self.measured_ms - 1


@dataclass(frozen=True)
class Verdict:
    target: str
    found: str
    met: bool


@dataclass
class Results:
    setting: str
    contests: list[Contest] = field(default_factory=list)
    promises: list[Promise] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)


def _unless(target: str, misses: list[str]) -> Verdict:
    return Verdict(target, f"missed by {'; '.join(misses)}" if misses else "all", not misses)


def judge(results: Results) -> list[Verdict]:
    """Targets that nothing was measured for are left out."""
    verdicts = []
    for rival in (TO_INT16, TO_FLOAT):
        if contests := [contest for contest in results.contests if contest.rival == rival]:
            slower = [one.model for one in contests if one.speed_up.value < MIN_SPEED_UP]
            mean = geometric_mean(one.speed_up.value for one in contests)
            target = f"{MIN_MEAN_SPEED_UP} times as fast in the geometric mean as {rival}"
            verdicts.append(_unless(f"Not slower than {rival}", slower))
            verdicts.append(Verdict(target, f"{mean:.2f}", mean >= MIN_MEAN_SPEED_UP))
    if contests := [contest for contest in results.contests if contest.rival == NNCF]:
        behind = [one.model for one in contests if one.speed_up.value <= 1]
        verdicts.append(_unless(f"Faster than {NNCF}", behind))
    if results.promises:
        broken = [
            f"{one.model} at {one.budget_db:g} dB"
            for one in results.promises
            if one.reached_db is not None and one.reached_db < one.budget_db - MAX_SQNR_MISS
        ]
        verdicts.append(_unless(f"An SQNR budget holds to {MAX_SQNR_MISS} dB", broken))
    if results.losses:
        hurt = [one.model for one in results.losses if one.drop.low > MAX_ACCURACY_DROP]
        verdicts.append(_unless("The default loses at most a point beyond the interval", hurt))
    if results.predictions:
        wrong = [
            f"{one.model}, {one.plan}"
            for one in results.predictions
            if abs(one.error) > MAX_PREDICTION_ERROR
        ]
        verdicts.append(_unless(f"Latency is predicted within {MAX_PREDICTION_ERROR:.0%}", wrong))
    return verdicts


def markdown(results: Results) -> str:
    parts = [results.setting]
    for rival in (TO_INT16, TO_FLOAT, NNCF):
        rows = (_contest(contest) for contest in results.contests if contest.rival == rival)
        parts.append(
            section(rival, "Pairs are theirs, then ours. No budget can beat the last column.", rows)
        )
    parts += [
        section(
            "SQNR budgets",
            "The worst output or part, on samples that the compiler never saw.",
            map(_promise, results.promises),
        ),
        section("Accuracy under the default budget", "In points.", map(_loss, results.losses)),
        section(
            "Predicted latency",
            "How far each plan's prediction is above its measured median.",
            _predictions(results.predictions),
        ),
        section(
            "Targets",
            "The exit status is 1 if any is not met.",
            (
                {"Target": one.target, "Met": "yes" if one.met else "**no**", "Found": one.found}
                for one in results.verdicts
            ),
        ),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _contest(contest: Contest) -> Row:
    both = contest.theirs, contest.ours
    return {
        "Model": contest.model,
        "Mean absolute error": ", ".join(f"{point.mean_absolute_error:.3g}" for point in both),
        "SQNR, dB": ", ".join(f"{point.sqnr_db:.1f}" for point in both),
        "Time, ms": ", ".join(f"{point.median_ms:.3g}" for point in both),
        "Speed-up": interval(contest.speed_up, ".2f"),
        "With no budget": f"{contest.ceiling:.2f}",
    }


def _promise(promise: Promise) -> Row:
    return {
        "Model": promise.model,
        "Budget, dB": f"{promise.budget_db:g}",
        "Trials": str(promise.trials),
        "Samples": str(promise.samples),
        "Reached, dB": "exact" if promise.reached_db is None else f"{promise.reached_db:.1f}",
    }


def _loss(loss: Loss) -> Row:
    return {
        "Model": loss.model,
        "Samples": str(loss.samples),
        "f32": f"{loss.float_score:.2f}",
        "Drop": interval(loss.drop, ".2f"),
    }


def _predictions(predictions: list[Prediction]) -> list[Row]:
    plans = dict.fromkeys((one.plan for one in predictions), "")
    rows: dict[str, Row] = {}
    for one in predictions:
        rows.setdefault(one.model, {"Model": one.model} | plans)[one.plan] = f"{one.error:+.1%}"
    return list(rows.values())
