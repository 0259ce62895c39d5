"""What the accuracy benchmark finds, and its verdict. Needs only NumPy."""

from dataclasses import dataclass, field
from statistics import mean

from ..stats import Estimate
from .search import Trial

MAX_DEFICIT_DB = 0.5


@dataclass(frozen=True)
class Quality:
    sqnr_db: float
    score: float


@dataclass(frozen=True)
class PeerResult:
    settings: str
    quality: Quality
    trials: list[Trial]


@dataclass(frozen=True)
class ModelResult:
    title: str
    calibration_samples: int
    evaluation_cases: int
    metric: str
    float_score: float
    peers: dict[str, PeerResult]
    twin: Quality | None
    tune: Quality
    # Ours less that of the peer with the higher SQNR.
    sqnr_difference: Estimate
    score_difference: Estimate


@dataclass(frozen=True)
class Verdict:
    mean_db: float
    worst_db: float
    worst_model: str
    met: bool


@dataclass(frozen=True)
class Results:
    versions: dict[str, str]
    max_trials: int | None
    models: list[ModelResult] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)  # Why, for each title.
    verdict: Verdict | None = None


def judge(differences: dict[str, float]) -> Verdict | None:
    """tune is to be ahead on average, and on no model more than MAX_DEFICIT_DB behind."""
    if not differences:
        return None
    average = mean(differences.values())
    worst, model = min((value, title) for title, value in differences.items())
    return Verdict(average, worst, model, average > 0 and worst >= -MAX_DEFICIT_DB)
