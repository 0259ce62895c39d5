"""Compares tune with ONNX Runtime on ImageNet classifiers."""

import argparse
import sys

from . import cli, machine, models, peer, report, samples
from .cli import positive
from .comparison import Comparison
from .results import Results
from .tuned import Tools


def parse_arguments() -> argparse.Namespace:
    parser = cli.create_parser("run.sh", __doc__)
    names = list(models.TIMM_NAMES)
    add = parser.add_argument
    add("--models", nargs="+", choices=names, default=names, help="default: all")
    add("--threads", type=positive, default=1, help="threads for both runtimes")
    add("--rounds", type=positive, default=30, help="rounds of timing")
    add("--max-calibration", type=positive, default=sys.maxsize, help="limit on images")
    add("--max-evaluation", type=positive, default=sys.maxsize, help="limit on images")
    return parser.parse_args()


def measure(args: argparse.Namespace) -> Results:
    work = args.work
    data = samples.prepare(args.data, work, args.max_calibration, args.max_evaluation)
    tools = Tools(args.tools)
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


if __name__ == "__main__":
    cli.publish(parse_arguments(), "results", measure, report.markdown)
