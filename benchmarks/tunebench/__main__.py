"""Compares tune with ONNX Runtime on ImageNet classifiers."""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from . import machine, models, peer, report, samples
from .comparison import Comparison
from .results import Results
from .support import BenchmarkError, progress
from .tuned import Tools

BUILD = Path(__file__).resolve().parents[2] / "build"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, found {text}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh", description=__doc__)
    names = list(models.TIMM_NAMES)
    add = parser.add_argument
    add("data", type=Path, help="folder that holds imagenet-1000/labels.tsv")
    add("--work", type=Path, default=BUILD / "benchmarks", help="folder for results and caches")
    add("--tools", type=Path, default=BUILD / "bin", help="folder with tune and tune-run")
    add("--models", nargs="+", choices=names, default=names, help="default: all")
    add("--threads", type=positive, default=1, help="threads for both runtimes")
    add("--rounds", type=positive, default=30, help="rounds of timing")
    add("--max-calibration", type=positive, default=sys.maxsize, help="limit on images")
    add("--max-evaluation", type=positive, default=sys.maxsize, help="limit on images")
    add("--json", action="store_true", help="print JSON instead of Markdown")
    return parser.parse_args()


def measure(args: argparse.Namespace) -> Results:
    work = args.work.resolve()
    data = samples.prepare(args.data, work, args.max_calibration, args.max_evaluation)
    tools = Tools(args.tools.resolve())
    comparison = Comparison(data, tools, args.threads, args.rounds)
    return Results(
        cpu=machine.cpu_name(),
        isa=tools.isa,
        peak_gmacs=tools.peak_gmacs,
        onnxruntime=peer.VERSION,
        threads=args.threads,
        rounds=args.rounds,
        calibration_images=len(samples.read_labels(data.calibration)),
        evaluation_images=len(samples.read_labels(data.evaluation)),
        models=[
            comparison.run(models.prepare(name, work, data.calibration)) for name in args.models
        ],
    )


def main() -> None:
    args = parse_arguments()
    try:
        results = measure(args)
        as_json = json.dumps(dataclasses.asdict(results), indent=2) + "\n"
        as_markdown = report.markdown(results)
        (args.work / "results.json").write_text(as_json)
        (args.work / "results.md").write_text(as_markdown)
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
    progress(f"wrote results.md and results.json in {args.work}")
    print(as_json if args.json else as_markdown, end="")


if __name__ == "__main__":
    main()
