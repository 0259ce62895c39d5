"""Writes results as Markdown."""

from collections.abc import Iterable, Iterator, Sequence

from .results import ModelResult, Results, Speed
from .stats import Estimate

Row = dict[str, str]


def markdown(results: Results) -> str:
    models = results.models
    sections = [
        _setting(results),
        section(
            "Latency",
            "Speed-up is the median of paired ratios; above 1, tune is faster. ORT's int8 is its "
            "fastest configuration.",
            _latency(models),
        ),
        section(
            "Int8 accuracy",
            "Against ORT's f32. ORT's int8 is its most accurate configuration.",
            _accuracy(models),
        ),
        section(
            "Float outputs",
            "The largest difference from ORT's output for any image, as a share of its range.",
            ({"Model": _title(m), "Difference": f"{m.f32_max_difference:.1e}"} for m in models),
        ),
        section(
            "Memory",
            "Peak resident memory of a fresh process, and file size. ORT's peak is less what "
            "Python holds after importing it; tune's is the whole process.",
            _memory(models),
        ),
        section(
            "ORT's int8 configurations",
            "The short runs from which the fastest and the most accurate were chosen.",
            _screening(models),
        ),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _setting(results: Results) -> str:
    peaks = ", ".join(f"{value:.0f} ({name})" for name, value in results.peak_gmacs.items())
    return (
        f"{results.cpu}, {results.isa}; ONNX Runtime (ORT) {results.onnxruntime}. "
        f"Batch 1, threads: {results.threads}, rounds: {results.rounds}. "
        f"{results.calibration_images} calibration and {results.evaluation_images} evaluation "
        f"images. Peak GMAC/s of one core: {peaks}. Brackets hold 95% intervals."
    )


def section(title: str, note: str, rows: Iterable[Row]) -> str:
    table = list(rows)
    if not table:
        return ""
    lines = [list(table[0]), ["---"] * len(table[0]), *(list(row.values()) for row in table)]
    return f"### {title}\n\n{note}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _title(model: ModelResult) -> str:
    return model.name if model.pretrained else f"{model.name} (random weights)"


def interval(estimate: Estimate, style: str) -> str:
    return f"{estimate.value:{style}} [{estimate.low:{style}}, {estimate.high:{style}}]"


def _speeds(models: Sequence[ModelResult]) -> Iterator[tuple[Row, Speed]]:
    for model in models:
        for kind, speed in (("f32", model.f32), ("int8", model.int8)):
            yield {"Model": _title(model), "Type": kind}, speed


def _latency(models: Sequence[ModelResult]) -> Iterator[Row]:
    for row, speed in _speeds(models):
        yield row | {
            "ORT ms": f"{speed.peer.median_ms:.2f}",
            "tune ms": f"{speed.tune.median_ms:.2f}",
            "Speed-up": interval(speed.speedup, ".2f"),
            "ORT of peak": f"{speed.peer.share_of_peak:.0%}",
            "tune of peak": f"{speed.tune.share_of_peak:.0%}",
            "ORT configuration": speed.peer.name,
        }


def _accuracy(models: Sequence[ModelResult]) -> Iterator[Row]:
    for model in models:
        if (found := model.accuracy) is None:
            continue
        peer, tune = found.peer, found.tune
        top1 = f"Top-1, % (f32: {found.float_top1:.2f})"
        for measure, theirs, ours, difference in (
            ("SQNR, dB", peer.sqnr_db, tune.sqnr_db, found.sqnr_difference),
            ("Top-1 agreement, %", peer.agreement, tune.agreement, found.agreement_difference),
            (top1, peer.top1, tune.top1, found.top1_difference),
        ):
            yield {
                "Model": model.name,
                "Measure": measure,
                "ORT": f"{theirs:.2f}",
                "tune": f"{ours:.2f}",
                "tune less ORT": interval(difference, "+.2f"),
                "ORT configuration": found.peer_config,
            }


def _memory(models: Sequence[ModelResult]) -> Iterator[Row]:
    for row, speed in _speeds(models):
        yield row | {
            "ORT peak MB": f"{speed.peer.peak_rss_bytes / 1e6:.1f}",
            "tune peak MB": f"{speed.tune.peak_rss_bytes / 1e6:.1f}",
            "ORT file MB": f"{speed.peer.file_bytes / 1e6:.1f}",
            "tune file MB": f"{speed.tune.file_bytes / 1e6:.1f}",
        }


def _screening(models: Sequence[ModelResult]) -> Iterator[Row]:
    for model in models:
        for config in model.screening:
            yield {
                "Model": _title(model),
                "Configuration": config.name,
                "ms": f"{config.median_ms:.2f}",
                "SQNR, dB": "" if config.sqnr_db is None else f"{config.sqnr_db:.2f}",
            }
