"""The default plan's targets, and its table as Markdown. Needs only NumPy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from ..report import Row, interval, section
from . import report
from .report import Report, decibels, judged, milliseconds
from .results import DEFAULT, TUNE, Contender, ModelResult
from .targets import PEERS, Ratio, Verdict, verdict

BUDGET_DB = 30
# A peer is accurate if it comes within 3 dB of the budget.
ACCURATE_DB = BUDGET_DB - 3

# The models that the means are over. Any others check that the gains carry over.
MODELS = [
    *("resnet18", "resnet50", "mobilenetv2", "mobilenetv3", "efficientnet"),
    *("vit", "minilm", "distilbert"),
    *("fastestdet", "ultraface", "yunet", "yolo26n"),
]
FURTHER_OVER_ACCURATE = 1.5

OVER_ACCURATE = "Over the fastest accurate"
OVER_ANY = "Over the fastest of any accuracy"


@dataclass(frozen=True)
class Targets:
    cpu: str
    mean_over_accurate: float
    least_over_accurate: float
    mean_over_any: float


WITH_VNNI = Targets("with VNNI", 2.8, 1.3, 1.6)
WITHOUT_VNNI = Targets("without VNNI", 2.0, 1.6, 1.45)


def _targets(model: ModelResult) -> Targets:
    return WITH_VNNI if "vnni" in model.setting.isa else WITHOUT_VNNI


def _reaches(contender: Contender, sqnr_db: float) -> bool:
    return contender.sqnr_db is None or contender.sqnr_db >= sqnr_db


def _ours(model: ModelResult) -> Contender:
    found = model.find(TUNE, DEFAULT, 1)
    assert found
    return found


def _fastest(model: ModelResult, accurate: bool, peers: Sequence[str] = PEERS) -> Contender:
    """Each peer that is timed has an accurate setting, if only f32."""
    theirs = [one for one in model.contenders if one.runtime in peers]
    eligible = [one for one in theirs if not accurate or _reaches(one, ACCURATE_DB)]
    return min(eligible, key=lambda one: model.speedup(_ours(model), one).value)


def _speedup(model: ModelResult, accurate: bool) -> Ratio:
    least = _targets(model).least_over_accurate if model.name in MODELS else FURTHER_OVER_ACCURATE
    estimate = model.speedup(_ours(model), _fastest(model, accurate))
    return Ratio(estimate, least if accurate else None)


def _mean(models: Sequence[ModelResult], accurate: bool) -> tuple[float, float]:
    """The geometric mean, and its target."""
    targets = _targets(models[0])
    mean = geometric_mean(_speedup(model, accurate).estimate.value for model in models)
    return mean, targets.mean_over_accurate if accurate else targets.mean_over_any


def _split(models: Sequence[ModelResult]) -> tuple[list[ModelResult], list[ModelResult]]:
    return [m for m in models if m.name in MODELS], [m for m in models if m.name not in MODELS]


def judge(models: Sequence[ModelResult]) -> list[Verdict]:
    main, further = _split(models)

    def each(group: Sequence[ModelResult]) -> list[tuple[str, bool]]:
        return [(model.name, _speedup(model, accurate=True).met) for model in group]

    def of_mean(accurate: bool, peer: str) -> Verdict:
        mean, target = _mean(main, accurate)
        title = f"{target:g}x the {peer}, in the geometric mean of {len(main)} of {len(MODELS)}"
        return verdict(f"{title} models", [(f"{mean:.2f}x", mean >= target)])

    held = [(model.name, _reaches(_ours(model), BUDGET_DB)) for model in models]
    verdicts = [verdict(f"{BUDGET_DB} dB on unseen samples", held)]
    if main:
        least = _targets(main[0]).least_over_accurate
        verdicts += [
            of_mean(True, "fastest accurate peer"),
            verdict(f"No model under {least:g}x the fastest accurate peer", each(main)),
            of_mean(False, "fastest peer of any accuracy"),
        ]
    title = f"Further models at {FURTHER_OVER_ACCURATE:g}x the fastest accurate peer"
    return [*verdicts, verdict(title, each(further))]


def _timed_peers(model: ModelResult) -> list[str]:
    return [name for name in PEERS if model.find(name, DEFAULT, 1)]


def _speeds(models: Sequence[ModelResult]) -> Iterator[Row]:
    columns = [name for name in PEERS if any(name in _timed_peers(model) for model in models)]

    def row(model: ModelResult) -> Row:
        def speed(one: Contender) -> str:
            return f"{milliseconds(model.ms(one))} ({decibels(one.sqnr_db)})"

        cells = {"Model": model.title, "tune, ms (dB)": speed(_ours(model))}
        for name in columns:
            timed = name in _timed_peers(model)
            cells[f"{name}, ms (dB)"] = speed(_fastest(model, True, [name])) if timed else ""
        ratio, fastest = _speedup(model, accurate=True), _fastest(model, accurate=False)
        text = interval(ratio.estimate, ".2f")
        return cells | {
            OVER_ACCURATE: text if ratio.met else judged(text, ratio.target, met=False),
            "Fastest of any accuracy, ms (dB)": f"{speed(fastest)}, {fastest.runtime}",
            OVER_ANY: interval(_speedup(model, accurate=False).estimate, ".2f"),
        }

    def mean(accurate: bool) -> str:
        value, target = _mean(main, accurate)
        return judged(f"{value:.2f}", target, value >= target)

    main, further = _split(models)
    yield from map(row, main)
    if main:
        yield {"Model": "Geometric mean", OVER_ACCURATE: mean(True), OVER_ANY: mean(False)}
    yield from map(row, further)


def _settings(model: ModelResult) -> Row:
    fastest = _fastest(model, accurate=False)
    return {
        "Model": model.title,
        "Fastest of any accuracy": f"{fastest.runtime}: {fastest.configuration}",
    } | {name: _fastest(model, True, [name]).configuration for name in _timed_peers(model)}


def markdown(found: Report) -> str:
    models = found.models
    sections = [
        *report.preamble(found),
        section(
            "The default plan",
            "On one thread. Beside each time is the SQNR of the worst output against the float "
            "model, on unseen samples. Each peer is at its fastest setting that reaches "
            f"{ACCURATE_DB} dB. Above 1, tune is faster; brackets hold paired 95% intervals.",
            _speeds(models),
        ),
        section(
            "Targets",
            f"For a CPU {_targets(models[0]).cpu}.",
            map(report.verdict_row, found.verdicts),
        ),
        section("The peers' settings", "Those of the times above.", map(_settings, models)),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"
