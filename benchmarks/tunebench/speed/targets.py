"""What tune is to reach, and whether it does. Needs only NumPy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from ..stats import Estimate
from .results import F32, INT8, LITERT, OPENVINO, ORT, TUNE, Contender, ModelResult

PEERS = (ORT, OPENVINO, LITERT)

NOT_SLOWER = 0.97
AHEAD = 1.0
OVER_ORT = {
    INT8: {"resnet18": 1.25, "resnet50": 1.15, "mobilenetv2": 1.7, "mobilenetv3": 2.5}
    | dict.fromkeys(["minilm", "distilbert", "vit", "fastestdet", "ultraface", "yunet"], 1.5),
    F32: {"resnet18": 1.4},
}
MEAN_OVER_OPENVINO = 1.15
SCALING = {"resnet18": 1.7, "resnet50": 1.7}
MAX_LOAD_SHARE = 0.5
MEMORY_ALLOWANCE_BYTES = 10_000_000


@dataclass(frozen=True)
class Ratio:
    estimate: Estimate
    target: float | None

    @property
    def met(self) -> bool:
        return self.target is None or self.estimate.value >= self.target


def speedup(model: ModelResult, ours: Contender, peer: str) -> Ratio | None:
    if (theirs := model.find(peer, ours.precision, ours.threads)) is None:
        return None
    target = NOT_SLOWER if ours.threads == 1 else AHEAD
    if peer == ORT and ours.threads == 1:
        target = OVER_ORT[ours.precision].get(model.name, target)
    return Ratio(model.speedup(ours, theirs), target)


def scaling(model: ModelResult, ours: Contender) -> Ratio | None:
    """The speed-up over our own plan for one thread."""
    if ours.threads == 1 or (single := model.find(TUNE, ours.precision, 1)) is None:
        return None
    return Ratio(
        model.speedup(ours, single), SCALING.get(model.name) if ours.threads == 2 else None
    )


def our_plans(
    models: Sequence[ModelResult], precision: str, threads: int
) -> Iterator[tuple[ModelResult, Contender]]:
    for model in models:
        if ours := model.find(TUNE, precision, threads):
            yield model, ours


def mean_speedup(
    models: Sequence[ModelResult], precision: str, threads: int, peer: str
) -> float | None:
    ratios = (speedup(*plan, peer) for plan in our_plans(models, precision, threads))
    values = [ratio.estimate.value for ratio in ratios if ratio]
    return geometric_mean(values) if values else None


def mean_target(precision: str, threads: int, peer: str) -> float | None:
    return MEAN_OVER_OPENVINO if (precision, threads, peer) == (INT8, 1, OPENVINO) else None


def load_share(model: ModelResult, ours: Contender) -> float | None:
    theirs = model.find(ORT, ours.precision, ours.threads)
    if not (theirs and theirs.footprint and ours.footprint):
        return None
    return ours.footprint.load_ms / theirs.footprint.load_ms


def memory(ours: Contender) -> tuple[int, int]:
    """What is resident while running, and its limit."""
    assert ours.footprint and ours.footprint.planned_bytes is not None
    return ours.footprint.rss_bytes, ours.footprint.planned_bytes + MEMORY_ALLOWANCE_BYTES


@dataclass(frozen=True)
class Verdict:
    target: str
    cases: int
    missed: list[str]


def verdict(target: str, cases: Sequence[tuple[str, bool]]) -> Verdict:
    return Verdict(target, len(cases), [name for name, met in cases if not met])


def judge(models: Sequence[ModelResult]) -> list[Verdict]:
    """A verdict on each target, with no cases if nothing that it is about was measured."""
    plans = [(model, one) for model in models for one in model.contenders if one.runtime == TUNE]

    def over(peer: str, precision: str, threads: int) -> list[tuple[str, bool]]:
        found = ((m, speedup(m, ours, peer)) for m, ours in our_plans(models, precision, threads))
        return [(model.name, ratio.met) for model, ratio in found if ratio]

    def in_both(peer: str, threads: int) -> list[tuple[str, bool]]:
        return [
            (f"{name} {precision}", met)
            for precision in (INT8, F32)
            for name, met in over(peer, precision, threads)
        ]

    mean = mean_speedup(models, INT8, 1, OPENVINO)
    named = [(f"{model.name} {ours.precision}", model, ours) for model, ours in plans]
    single = [case for case in named if case[2].threads == 1]
    scalings = [(name, scaling(model, ours)) for name, model, ours in named]
    loads = [(name, load_share(model, ours)) for name, model, ours in single]
    memories = [(name, *memory(ours)) for name, _, ours in single]
    return [
        verdict("int8: each model's speed-up over ORT", over(ORT, INT8, 1)),
        verdict(
            f"f32: not slower than ORT, and ResNet-18 {OVER_ORT[F32]['resnet18']}x",
            over(ORT, F32, 1),
        ),
        *(verdict(f"Not slower than {peer}", in_both(peer, 1)) for peer in (OPENVINO, LITERT)),
        verdict(
            f"int8: {MEAN_OVER_OPENVINO}x OpenVINO in the geometric mean",
            [] if mean is None else [(f"{mean:.2f}x", mean >= MEAN_OVER_OPENVINO)],
        ),
        *(verdict(f"Two threads: ahead of {peer}", in_both(peer, 2)) for peer in PEERS),
        verdict(
            f"Two threads: the ResNets at {SCALING['resnet18']}x their speed on one",
            [(name, ratio.met) for name, ratio in scalings if ratio and ratio.target],
        ),
        verdict(
            "Load time at most half of ORT's",
            [(name, share <= MAX_LOAD_SHARE) for name, share in loads if share is not None],
        ),
        verdict(
            "Memory while running at most packed weights, arena and 10 MB",
            [(name, used <= limit) for name, used, limit in memories],
        ),
    ]
