"""Compares the cost of histogram calibration in tune and ONNX Runtime, on ResNet-18."""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from . import cli, cost, machine, models, report, samples
from .int8.onnxruntime_peer import OnnxRuntimePeer, preprocess
from .support import BenchmarkError, progress, run_json

REPEATS = 10
CHUNK = 8
MIN_SPEED_UP = 4
MAX_BYTES = 500e6
MAX_GROWTH = 0.1


@dataclass(frozen=True)
class Cost:
    name: str
    samples: int
    seconds: float  # The median of the rounds.
    peak_rss_bytes: int  # The largest.


@dataclass(frozen=True)
class Results:
    cpu: str
    onnxruntime: str
    threads: int
    rounds: int
    peers: list[Cost]
    tune: Cost
    tune_repeated: Cost

    def checks(self) -> list[tuple[str, str, bool]]:
        """Each target, what was found, and whether that meets it."""
        speed_up = min(cost.seconds for cost in self.peers) / self.tune.seconds
        peak = self.tune.peak_rss_bytes
        growth = self.tune_repeated.peak_rss_bytes / peak - 1
        return [
            (
                f"At least {MIN_SPEED_UP} times as fast as ORT's faster way",
                f"{speed_up:.1f}",
                speed_up >= MIN_SPEED_UP,
            ),
            (f"Under {MAX_BYTES / 1e6:.0f} MB", f"{peak / 1e6:.0f}", peak < MAX_BYTES),
            (
                f"{REPEATS} times the samples add under {MAX_GROWTH:.0%} to memory",
                f"{growth:+.1%}",
                growth < MAX_GROWTH,
            ),
        ]


def _summarize(name: str, count: int, rounds: list[dict[str, Any]]) -> Cost:
    seconds = median(run["seconds"] for run in rounds)
    return Cost(name, count, seconds, max(run["peak_rss_bytes"] for run in rounds))


def measure(args: argparse.Namespace) -> Results:
    rows = samples.spread(samples.read_imagenet(args.data), args.samples)
    images = samples.write_images(args.work, "calibration", rows)
    model = models.prepare("resnet18", args.work, images).path
    count = len(rows)

    def run_tune(scratch: Path, copies: int) -> dict[str, Any]:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for index in range(copies * count):
            (folder / f"{index:06}.npy").symlink_to(scratch / f"{index % count}.npy")
        options = ["--method", "histogram_percentile", "--jobs", args.threads, "--json"]
        files: list[str | Path] = [model, "--calibration", folder, "-o", scratch / "ranges.json"]
        run = cost.measure(args.tools / "tune", "calibrate", *files, *options)
        if (used := run["output"]["calibration"]["samples"]) != copies * count:
            raise BenchmarkError(f"tune calibrated on {used} samples of {copies * count}")
        return run

    chunks = {"ORT, all samples at once": count, f"ORT, {CHUNK} at a time": CHUNK}
    theirs: dict[str, list[dict[str, Any]]] = {name: [] for name in chunks}
    ours = []
    with tempfile.TemporaryDirectory() as scratch:
        for index, image in enumerate(samples.read_images(images)):
            np.save(Path(scratch, f"{index}.npy"), image)
        prepared = Path(scratch, "model.onnx")
        preprocess(model, prepared)
        program = [sys.executable, "-m", f"{__package__}.peer_calibration"]
        for index in range(args.rounds):
            progress(f"round {index + 1} of {args.rounds}")
            ours.append(run_tune(Path(scratch), 1))
            for name, chunk in chunks.items():
                options = [f"--threads={args.threads}", f"--chunk={chunk}"]
                theirs[name].append(run_json(*program, prepared, images, *options))
        progress(f"{REPEATS * count} samples")
        repeated = run_tune(Path(scratch), REPEATS)
    return Results(
        cpu=machine.cpu_name(),
        onnxruntime=OnnxRuntimePeer.version,
        threads=args.threads,
        rounds=args.rounds,
        peers=[_summarize(name, count, rounds) for name, rounds in theirs.items()],
        tune=_summarize("tune", count, ours),
        tune_repeated=_summarize("tune", REPEATS * count, [repeated]),
    )


def markdown(results: Results) -> str:
    costs = report.section(
        "Histogram calibration of ResNet-18",
        f"{results.cpu}; ONNX Runtime (ORT) {results.onnxruntime}. "
        f"Threads: {results.threads}, rounds: {results.rounds}.",
        (
            {
                "Calibrator": row.name,
                "Samples": f"{row.samples:,}",
                "Time, s": f"{row.seconds:.1f}",
                "Peak memory, MB": f"{row.peak_rss_bytes / 1e6:,.0f}",
            }
            for row in (*results.peers, results.tune, results.tune_repeated)
        ),
    )
    checks = report.section(
        "Targets",
        "tune's figures are of its whole process; ORT's leave out loading the model and samples.",
        (
            {"Target": target, "Found": found, "Met": "Yes" if met else "No"}
            for target, found, met in results.checks()
        ),
    )
    return f"{costs}\n\n{checks}\n"


def main() -> None:
    parser = cli.create_parser("calibration.sh", __doc__)
    add = parser.add_argument
    add("--samples", type=cli.positive, default=320, help="images to calibrate on")
    add("--threads", type=cli.positive, default=2, help="threads for both calibrators")
    add("--rounds", type=cli.positive, default=3, help="rounds of timing")
    results = cli.publish(parser.parse_args(), "calibration", measure, markdown)
    sys.exit(0 if all(met for _, _, met in results.checks()) else 1)


if __name__ == "__main__":
    main()
