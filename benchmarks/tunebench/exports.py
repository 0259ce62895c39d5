"""Measures exported TFLite and ONNX files in their own runtimes, beside other quantizers' files."""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import quantization

from . import models, report, stats
from .cli import create_parser, positive, publish
from .int8.onnxruntime_peer import METHODS, Reader, open_calibrator, preprocess
from .latency import race
from .machine import cpu_name, saturates
from .oracles import open_oracle
from .photographs import SCALINGS, read_photographs
from .samples import read_imagenet, read_index, split, spread, write_images
from .speed.litert_peer import Session
from .speed.onnxruntime_session import create_session
from .support import BenchmarkError, cached, digest, progress, run_json

Array = NDArray[np.float32]
Run = Callable[[Array], list[Array]]

# Below the data folder's models/. The others are timm's.
FILES = {
    "ultraface": "ultraface/version-RFB-320.onnx",
    "fastestdet": "fastestdet/FastestDet.onnx",
    "resnet8": "mlperf-tiny/pretrainedResnet.tflite",
}
MODELS = ["resnet18", "mobilenetv2", *FILES]
RUNTIMES = {".tflite": "LiteRT", ".onnx": "ONNX Runtime"}
ALL_INT8 = "all int8"
ROUNDS, TIMED_SAMPLES = 15, 4


@dataclass(frozen=True)
class Subject:
    name: str
    source: Path
    port: str
    calibration: Path
    evaluation: Path
    folder: Path

    def read(self, path: Path) -> Array:
        """Each sample as a batch of one."""
        with np.load(path) as file:
            return np.expand_dims(file[self.port], 1)

    def open(self, path: Path) -> Run:
        """With the runtime's default options, on one thread."""
        if path.suffix == ".tflite":
            interpreter = Session(path, threads=1)
            return lambda sample: interpreter.run({self.port: sample})
        session = create_session(path, threads=1)
        return lambda sample: session.run(None, {self.port: sample})

    def evaluate(self, path: Path) -> list[Array]:
        outputs = map(self.open(path), self.read(self.evaluation))
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]


@dataclass(frozen=True)
class Measurement:
    model: str
    runtime: str
    plan: str
    sqnr: float
    # These three are for our files. The last is the same plan's on our kernels.
    budget: float | None = None
    byte_share: float | None = None
    own_sqnr: float | None = None
    # For a peer's file: the SQNR of our all-int8 file less this one's.
    lead: stats.Estimate | None = None
    milliseconds: float | None = None
    speed_up: stats.Estimate | None = None


@dataclass(frozen=True)
class Results:
    cpu: str
    calibration: int
    evaluation: int
    measurements: list[Measurement]


def _prepare(name: str, args: argparse.Namespace) -> Subject:
    work = args.work / "exports"
    if name == "resnet8":
        lists = [read_index(args.data / "cifar10" / f"{part}.tsv") for part in ("train", "test")]
        parts = spread(lists[0], args.calibration), spread(lists[1], args.evaluation)
    else:
        parts = split(read_imagenet(args.data), args.calibration, args.evaluation)
    if name not in FILES:
        files = [write_images(args.work, "export", rows) for rows in parts]
        model = models.prepare(name, args.work, files[0])
        name += "" if model.pretrained else " (random weights)"
        source = model.path
    else:
        source = args.data / "models" / FILES[name]
    oracle = open_oracle(source)
    assert oracle
    ((port, (shape, _)),) = oracle.inputs.items()

    def write(names: tuple[str, ...], path: Path) -> None:
        images = read_photographs(args.data, replace(SCALINGS[source.name], files=names), shape)
        np.savez(path, allow_pickle=False, **{port: images[:, 0]})

    if name in FILES:
        names = [tuple(str(file.relative_to(args.data)) for file, _ in rows) for rows in parts]
        files = [cached(work / f"{name}-{digest(*n)}.npz", partial(write, n)) for n in names]
    return Subject(name, source, port, files[0], files[1], work / digest(source, files[0]))


def _export(subject: Subject, tools: Path, suffix: str, budget: float | None) -> dict[str, Any]:
    """The summary of a compile, and under "twin" the same plan as a .tuned file."""
    stem = subject.folder / digest(tools / "tune") / f"{suffix[1:]}-{budget or 0:g}dB"
    recipe, summary = Path(f"{stem}.recipe.json"), Path(f"{stem}.json")
    command = tools / "tune", "compile", subject.source, "--calibration", subject.calibration
    limits = ["--min-sqnr", budget] if budget else ["--routines", "cpu:qint8"]

    def write(path: Path) -> None:
        outputs = "-o", f"{stem}{suffix}", "--save-recipe", recipe
        made = run_json(*command, *outputs, *limits, "--json")
        twin = run_json(*command, "-o", f"{stem}.tuned", "--recipe", recipe, "--json")
        path.write_text(json.dumps({**made, "twin": twin["output"]}))

    return dict(json.loads(cached(summary, write).read_text()))


def _run_twin(subject: Subject, tools: Path, tuned: Path) -> list[Array]:
    outputs = tuned.with_suffix(".npz")
    command = tools / "tune-run", tuned, "--input", subject.evaluation, "--output", outputs
    if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        raise BenchmarkError(done.stderr)
    with np.load(outputs) as file:
        return list(file.values())


def _quantize_with_peer(subject: Subject, method: str, path: Path) -> None:
    """ONNX Runtime's recipe for CPUs: QDQ, u8 activations, and i8 weights by channel."""
    model = cached(subject.folder / "preprocessed.onnx", partial(preprocess, subject.source))
    ranges = subject.folder / f"{method}.json"
    with contextlib.redirect_stdout(None):
        calibrator = open_calibrator(model, None, method, subject.folder)
        # Given several samples, it would hold all their activations.
        for sample in subject.read(subject.calibration):
            calibrator.collect_data(Reader([{subject.port: sample}]))
        quantization.calibrate.save_tensors_data(calibrator.compute_data(), ranges)
        quantization.quantize_static(
            model,
            path,
            per_channel=True,
            reduce_range=saturates(),
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=METHODS[method][0],
            calibration_cache_path=ranges,
        )


def _list_peers(subject: Subject, suffix: str) -> dict[str, Path]:
    if suffix != subject.source.suffix:
        return {}
    if suffix == ".tflite":
        return {"the publisher's": subject.source.with_stem(subject.source.stem + "_quant")}
    return {
        f"its own, {method}": cached(
            subject.folder / f"{method}.onnx", partial(_quantize_with_peer, subject, method)
        )
        for method in ("minmax", "asymmetric percentile")
    }


def _measure(subject: Subject, suffix: str, args: argparse.Namespace) -> list[Measurement]:
    progress(f"{subject.name} in {RUNTIMES[suffix]}")
    row = partial(Measurement, subject.name, RUNTIMES[suffix])
    exact = subject.evaluate(subject.source)
    rows: dict[Path, Measurement] = {}
    for budget in [*args.budgets, None]:
        summary = _export(subject, args.tools, suffix, budget)
        outputs = subject.evaluate(Path(summary["output"]))
        twin = _run_twin(subject, args.tools, Path(summary["twin"]))
        twin = [got.reshape(wanted.shape) for got, wanted in zip(twin, exact, strict=True)]
        rows[Path(summary["output"])] = row(
            f"{budget:g} dB" if budget else ALL_INT8,
            stats.worst_sqnr(exact, outputs),
            budget=budget,
            byte_share=summary["work_in_8_bits"],
            own_sqnr=stats.worst_sqnr(exact, twin),
        )
    for name, path in _list_peers(subject, suffix).items():
        theirs = subject.evaluate(path)
        lead = stats.worst_sqnr_difference(exact, outputs, theirs)
        rows[path] = row(name, stats.worst_sqnr(exact, theirs), lead=lead)

    plain = subject.source
    if plain.suffix != suffix:
        plain = subject.folder / f"float{suffix}"
        run_json(args.tools / "tune", "compile", subject.source, "-o", plain, "--json")
    samples = list(subject.read(subject.evaluation)[:TIMED_SAMPLES])
    floats, *times = race([subject.open(path) for path in [plain, *rows]], samples, ROUNDS)
    return [
        replace(
            found,
            milliseconds=statistics.median(own) / len(samples),
            speed_up=stats.median_ratio(floats, own),
        )
        for found, own in zip(rows.values(), times, strict=True)
    ]


def _measure_all(args: argparse.Namespace) -> Results:
    if unknown := set(args.models) - set(MODELS):
        raise BenchmarkError(f"unknown models {sorted(unknown)}, expected some of {MODELS}")
    subjects = [_prepare(name, args) for name in args.models]
    found = [row for one in subjects for suffix in RUNTIMES for row in _measure(one, suffix, args)]
    return Results(cpu_name(), args.calibration, args.evaluation, found)


def _describe(found: Measurement) -> report.Row:
    def show(value: float | stats.Estimate | None, style: str) -> str:
        if isinstance(value, stats.Estimate):
            return report.interval(value, style)
        return "" if value is None else format(value, style)

    return {
        "Model": found.model,
        "Runtime": found.runtime,
        "Plan": found.plan,
        "Work in 8 bits": show(found.byte_share, ".0%"),
        "SQNR there": show(found.sqnr, ".1f"),
        "On our kernels": show(found.own_sqnr, ".1f"),
        "Our all-int8 file's lead": show(found.lead, "+.1f"),
        "ms": show(found.milliseconds, ".2f"),
        "Speed over float": show(found.speed_up, ".2f"),
    }


def _markdown(results: Results) -> str:
    note = (
        f"One thread of {results.cpu}. SQNR in dB of the worst output, on {results.evaluation} "
        f"unseen samples, after calibration on {results.calibration}; paired 95% intervals."
    )
    return report.section("Exported files", note, map(_describe, results.measurements)) + "\n"


def main() -> None:
    parser = create_parser("exports.sh", __doc__)
    add = parser.add_argument
    add("models", nargs="*", default=MODELS, help=f"some of {', '.join(MODELS)}")
    add("--budgets", type=float, nargs="*", default=[30, 20], help="least SQNRs, in dB")
    add("--calibration", type=positive, default=200, help="samples to calibrate on")
    add("--evaluation", type=positive, default=300, help="samples to measure on")
    results = publish(parser.parse_args(), "exports", _measure_all, _markdown)
    if any(found.budget and found.sqnr < found.budget - 0.5 for found in results.measurements):
        sys.exit("error: a file misses its budget by more than 0.5 dB")


if __name__ == "__main__":
    main()
