"""What a run finds. The JSON report is these records, field for field."""

from dataclasses import dataclass

from .stats import Estimate


@dataclass(frozen=True)
class Cost:
    """The time and memory of one model on one runtime."""

    name: str
    median_ms: float
    rounds_ms: list[float]
    share_of_peak: float
    peak_rss_bytes: int
    file_bytes: int


@dataclass(frozen=True)
class Speed:
    peer: Cost
    tune: Cost
    speedup: Estimate  # The peer's time over ours.


@dataclass(frozen=True)
class Quality:
    """One int8 model against float. Agreement and top-1 are in percent."""

    sqnr_db: float
    agreement: float
    top1: float


@dataclass(frozen=True)
class Accuracy:
    """Each difference is ours less the peer's."""

    float_top1: float
    peer_config: str
    peer: Quality
    tune: Quality
    sqnr_difference: Estimate
    agreement_difference: Estimate
    top1_difference: Estimate


@dataclass(frozen=True)
class Screening:
    """A first look at one of the peer's configurations."""

    name: str
    median_ms: float
    sqnr_db: float | None


@dataclass(frozen=True)
class ModelResult:
    """With random weights there is no `accuracy`."""

    name: str
    pretrained: bool
    macs: int
    f32: Speed
    int8: Speed
    f32_max_difference: float
    accuracy: Accuracy | None
    screening: list[Screening]


@dataclass(frozen=True)
class Results:
    cpu: str
    isa: str
    peak_gmacs: dict[str, float]
    onnxruntime: str
    threads: int
    rounds: int
    calibration_images: int
    evaluation_images: int
    models: list[ModelResult]
