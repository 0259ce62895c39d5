"""What a run finds for one model, and the file that keeps it. Needs only NumPy."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

from .. import stats
from ..stats import Estimate
from ..support import BenchmarkError

FORMAT = {"format": "tune-speed-result", "version": 1}

TUNE = "tune"
ORT = "ORT"
OPENVINO = "OpenVINO"
LITERT = "LiteRT"

INT8 = "int8"
F32 = "f32"
BF16 = "bf16"
# In place of a precision, where each runtime is free to choose them.
DEFAULT = "default"


@dataclass(frozen=True)
class Setting:
    cpu: str
    isa: str
    tools: str  # A digest of the build.
    peak_gmacs: dict[str, float]  # Of one core, for each precision.
    versions: dict[str, str]
    overhead_ms: dict[str, float]  # Of a call from Python, for each peer.


@dataclass(frozen=True)
class Footprint:
    load_ms: float
    rss_bytes: int  # While running.
    peak_rss_bytes: int  # Loading included.
    planned_bytes: int | None = None  # Our packed weights and arena.
    first_ms: float | None = None  # A peer's first load in a process, as all of ours are.


@dataclass(frozen=True)
class Contender:
    runtime: str
    precision: str
    threads: int
    configuration: str
    rounds_ms: list[float]
    sqnr_db: float | None  # None if its outputs equal the reference.
    # For a peer in int8, the SQNR of our least accurate plan less its own.
    tune_lead_db: Estimate | None = None
    footprint: Footprint | None = None


@dataclass(frozen=True)
class ModelResult:
    name: str
    title: str
    setting: Setting
    macs: float  # Of an average round, without padding.
    is_transformer: bool
    rounds_differ: bool  # Each round has an input of another length.
    contenders: list[Contender]
    seconds: float  # What measuring it took.

    def find(self, runtime: str, precision: str, threads: int) -> Contender | None:
        key = runtime, precision, threads
        return next(
            (c for c in self.contenders if (c.runtime, c.precision, c.threads) == key), None
        )

    def ms(self, contender: Contender) -> float:
        return (mean if self.rounds_differ else median)(contender.rounds_ms)

    def speedup(self, ours: Contender, other: Contender) -> Estimate:
        ratio = stats.total_ratio if self.rounds_differ else stats.median_ratio
        return ratio(other.rounds_ms, ours.rounds_ms)

    def share_of_peak(self, contender: Contender) -> float:
        peak = self.setting.peak_gmacs[contender.precision] * contender.threads
        return self.macs / (self.ms(contender) * peak * 1e6)


def save(result: ModelResult, path: Path) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(FORMAT | dataclasses.asdict(result), indent=2) + "\n")
    partial.replace(path)


def load(path: Path) -> ModelResult:
    def contender(fields: dict[str, Any]) -> Contender:
        parts = {"tune_lead_db": Estimate, "footprint": Footprint}
        found = {name: kind(**fields[name]) for name, kind in parts.items() if fields[name]}
        return Contender(**fields | found)

    try:
        fields = json.loads(path.read_text())
        if (found := {key: fields.pop(key, None) for key in FORMAT}) != FORMAT:
            raise ValueError(f"expected {FORMAT}, found {found}")
        fields["setting"] = Setting(**fields["setting"])
        fields["contenders"] = [contender(item) for item in fields["contenders"]]
        return ModelResult(**fields)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise BenchmarkError(f"{path} is no result of this benchmark: {error!r}") from error
