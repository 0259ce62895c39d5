"""Writes the speed benchmark's results as Markdown. Needs only NumPy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from ..report import Row, interval, section
from . import targets
from .results import F32, INT8, LITERT, ORT, TUNE, ModelResult
from .targets import PEERS, Ratio, Verdict


@dataclass(frozen=True)
class Report:
    """The JSON report is this record, field for field."""

    models: list[ModelResult]
    failed: list[str]
    missing: list[str]
    verdicts: list[Verdict]


def markdown(report: Report) -> str:
    models = report.models
    thread_counts = sorted({one.threads for model in models for one in model.contenders})
    sections = [
        *preamble(report),
        section(
            "Targets", "On one thread, unless said otherwise.", map(verdict_row, report.verdicts)
        ),
        *(_speed(models, precision, count) for count in thread_counts for precision in (INT8, F32)),
        section(
            "Accuracy of the timed int8 models",
            "SQNR against f32 of the worst output, in dB. tune's is that of its least accurate "
            "plan, and a positive lead means that it is more accurate than the peer.",
            *(_accuracy(group) for group in _groups(models)),
        ),
        section(
            "Load time and memory",
            "On one thread. Memory is what a process holds while running, and its limit is the "
            "packed weights, the arena and 10 MB. The peak includes loading.",
            _footprints(models),
        ),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def preamble(report: Report) -> list[str]:
    absent = ("Failed", report.failed), ("Not measured", report.missing)
    notes = [f"**{label}:** {', '.join(names)}." for label, names in absent if names]
    return [_setting(report.models), *notes]


def _setting(models: Sequence[ModelResult]) -> str:
    """A paragraph for each machine, build and set of versions that results come from."""
    groups: dict[str, list[ModelResult]] = {}
    for model in models:
        setting = model.setting
        versions = ", ".join(f"{name} {version}" for name, version in setting.versions.items())
        key = f"{setting.cpu}, {setting.isa}; tune build {setting.tools}, {versions}"
        groups.setdefault(key, []).append(model)

    def paragraph(key: str, group: list[ModelResult]) -> str:
        settings = [model.setting for model in group]
        peaks = " and ".join(
            f"{median(one.peak_gmacs[name] for one in settings):.0f} GMAC/s in {name}"
            for name in settings[0].peak_gmacs
        )
        overheads = ", ".join(
            f"{median(found) * 1000:.1f} µs for {name}"
            for name in PEERS
            if (found := [one.overhead_ms[name] for one in settings if name in one.overhead_ms])
        )
        text = f"{key}. One core peaks at {peaks}. Taken off each of the peers' times: {overheads}."
        names = ", ".join(model.name for model in group)
        return text if len(groups) == 1 else f"**Only {names}:** {text}"

    return "\n\n".join(paragraph(key, group) for key, group in groups.items())


def verdict_row(verdict: Verdict) -> Row:
    count = f"{verdict.cases - len(verdict.missed)} of {verdict.cases}"
    return {
        "Target": verdict.target,
        "Result": _outcome(not verdict.missed) if verdict.cases else "not measured",
        "Cases met": count if verdict.cases else "",
        "Missed": ", ".join(verdict.missed),
    }


def _outcome(met: bool) -> str:
    return "met" if met else "**missed**"


def _groups(models: Sequence[ModelResult]) -> list[list[ModelResult]]:
    """TFLite models have another peer, and so a table of their own."""

    def is_tflite(model: ModelResult) -> bool:
        return any(one.runtime == LITERT for one in model.contenders)

    return [[model for model in models if is_tflite(model) == wanted] for wanted in (False, True)]


def milliseconds(value: float) -> str:
    """Three digits, with no exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def judged(text: str, target: float | None, met: bool) -> str:
    return text if target is None else f"{text}, {_outcome(met)} {target:g}"


def _ratio(ratio: Ratio) -> str:
    return judged(interval(ratio.estimate, ".2f"), ratio.target, ratio.met)


def _speed(models: Sequence[ModelResult], precision: str, threads: int) -> str:
    note = "Above 1, tune is faster. Each speed-up has its 95% interval, and then its target."
    if precision == INT8 and (faster := list(_faster_in_float(models, threads))):
        note += " Where a peer's f32 beats its own int8, our int8's speed-up over that f32 is: "
        note += f"{', '.join(faster)}."
    title = f"{precision}, {threads} thread{'s' * (threads > 1)}"
    return section(title, note, *(_speeds(group, precision, threads) for group in _groups(models)))


def _faster_in_float(models: Sequence[ModelResult], threads: int) -> Iterator[str]:
    for model, ours in targets.our_plans(models, INT8, threads):
        for peer in PEERS:
            int8, f32 = (model.find(peer, precision, threads) for precision in (INT8, F32))
            if int8 and f32 and model.speedup(f32, int8).value > 1:
                yield f"{model.name} {model.speedup(ours, f32).value:.2f} ({peer})"


def _speeds(models: Sequence[ModelResult], precision: str, threads: int) -> Iterator[Row]:
    for model, ours in targets.our_plans(models, precision, threads):
        row = {
            "Model": model.title,
            "tune, ms": milliseconds(model.ms(ours)),
            "Share of peak": f"{model.share_of_peak(ours):.0%}",
        }
        if scaling := targets.scaling(model, ours):
            row["Over 1 thread"] = _ratio(scaling)
        for peer in PEERS:
            theirs, ratio = model.find(peer, precision, threads), targets.speedup(model, ours, peer)
            if theirs and ratio:
                row |= {
                    f"{peer}, ms": milliseconds(model.ms(theirs)),
                    f"Over {peer}": _ratio(ratio),
                }
        yield row

    if means := _means(models, precision, threads, with_target=True):
        yield {"Model": "Geometric mean"} | means
    # A peer that is weak on one kind of model would hide how the other kind fares.
    others = [model for model in models if not model.is_transformer]
    if others != models and (means := _means(others, precision, threads, with_target=False)):
        yield {"Model": "The same, without transformers"} | means


def _means(models: Sequence[ModelResult], precision: str, threads: int, with_target: bool) -> Row:
    row = {}
    for peer in PEERS:
        if mean := targets.mean_speedup(models, precision, threads, peer):
            target = targets.mean_target(precision, threads, peer) if with_target else None
            row[f"Over {peer}"] = judged(f"{mean:.2f}", target, mean >= (target or 0))
    return row


def decibels(sqnr_db: float | None) -> str:
    return "exact" if sqnr_db is None else f"{sqnr_db:.1f}"


def _accuracy(models: Sequence[ModelResult]) -> Iterator[Row]:
    for model in models:
        int8 = [one for one in model.contenders if one.precision == INT8]
        if not int8:
            continue
        ours = [one.sqnr_db for one in int8 if one.runtime == TUNE and one.sqnr_db is not None]
        row = {"Model": model.title, "tune": decibels(min(ours, default=None))}
        for one in int8:
            if one.tune_lead_db:
                row[one.runtime] = decibels(one.sqnr_db)
                row[f"Lead over {one.runtime}"] = interval(one.tune_lead_db, "+.1f")
                row[f"{one.runtime}'s configuration"] = one.configuration
        yield row


def _footprints(models: Sequence[ModelResult]) -> Iterator[Row]:
    for precision in (INT8, F32):
        for model, ours in targets.our_plans(models, precision, 1):
            assert ours.footprint
            used, limit = targets.memory(ours)
            row = {
                "Model": model.title,
                "Type": precision,
                "tune, MB": f"{used / 1e6:.1f}",
                "Limit, MB": f"{limit / 1e6:.1f}, {_outcome(used <= limit)}",
                "tune's peak, MB": f"{ours.footprint.peak_rss_bytes / 1e6:.1f}",
                "tune loads in, ms": milliseconds(ours.footprint.load_ms),
            }
            theirs, share = model.find(ORT, precision, 1), targets.load_share(model, ours)
            if theirs and theirs.footprint and share:
                most = targets.MAX_LOAD_SHARE
                row["ORT loads in, ms"] = milliseconds(theirs.footprint.load_ms)
                row["Share of ORT's"] = judged(f"{share:.2f}", most, share <= most)
                if first := theirs.footprint.first_ms:
                    row["Share of its first load"] = f"{ours.footprint.load_ms / first:.2f}"
                row["ORT, MB"] = f"{theirs.footprint.rss_bytes / 1e6:.1f}"
            yield row
