"""Compares tune's speed with ONNX Runtime, OpenVINO and LiteRT."""

import argparse
import sys
import time
from pathlib import Path

from .. import cli, machine, tuned
from ..int8.catalog import Request
from ..support import BenchmarkError, progress
from . import catalog, peer, report, results, targets
from .comparison import Comparison, choose_rivals
from .litert_peer import LiteRtPeer
from .onnxruntime_peer import OnnxRuntimePeer
from .openvino_peer import OpenVinoPeer
from .results import F32, INT8, ModelResult, Setting
from .workload import Workload

# By the suffix of a model's file. The first gives the reference.
PEERS: dict[str, list[peer.Peer]] = {
    ".onnx": [OnnxRuntimePeer(), OpenVinoPeer()],
    ".tflite": [LiteRtPeer()],
}


def parse_arguments() -> argparse.Namespace:
    parser = cli.create_parser("run.sh", __doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=list(catalog.ENTRIES), help="default: all")
    add("--threads", nargs="+", type=cli.positive, help="thread counts; default: 1 2")
    add("--rounds", type=cli.positive, help="of timing; the default depends on the model")
    add("--max-calibration", type=cli.positive, help="samples; likewise")
    add("--max-evaluation", type=cli.positive, help="samples; likewise")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--prepare-only", action="store_true", help="make and choose the peers' models, and stop")
    only("--report-only", action="store_true", help="print the saved results, and measure nothing")
    args = parser.parse_args()

    idle = {
        "prepare_only": ["threads", "rounds", "json"],
        "report_only": ["models", "threads", "rounds", "max_calibration", "max_evaluation"],
    }
    for mode, options in idle.items():
        for option in options:
            if vars(args)[mode] and vars(args)[option]:
                parser.error(f"--{option} has no effect with --{mode}".replace("_", "-"))
    args.models = [] if args.report_only else args.models or list(catalog.ENTRIES)
    args.threads = sorted(set(args.threads or [1, 2]))
    return args


def prepare(name: str, args: argparse.Namespace) -> Workload:
    entry = catalog.ENTRIES[name]
    counts = args.max_calibration or entry.calibration, args.max_evaluation or entry.evaluation
    return entry.prepare(Request(name, args.data, args.work, args.tools / "tune", *counts))


def _result_path(name: str, args: argparse.Namespace) -> Path:
    return Path(args.work, "speed", name, "result.json")


def _measure_model(name: str, args: argparse.Namespace) -> ModelResult:
    start = time.perf_counter()
    entry, workload = catalog.ENTRIES[name], prepare(name, args)
    peers = PEERS[workload.source.suffix]
    rivals = choose_rivals(workload, peers)
    # The peak and the overheads are measured for each model, since a machine's speed drifts.
    tools = tuned.Tools(args.tools)
    setting = Setting(
        cpu=machine.cpu_name(),
        isa=tools.isa,
        tools=tools.digest,
        peak_gmacs={INT8: tools.peak_gmacs[tuned.INT8], F32: tools.peak_gmacs[tuned.FLOAT]},
        versions={one.name: one.version for group in PEERS.values() for one in group},
        overhead_ms={one.name: peer.overhead_ms(one) for one in peers},
    )
    rounds = args.rounds or entry.rounds
    comparison = Comparison(workload, rivals, tools, args.threads, rounds, setting.overhead_ms)
    contenders, macs = comparison.run()
    title = ", ".join(filter(None, [entry.title, workload.note]))
    seconds = time.perf_counter() - start
    progress(f"{name}: done in {seconds:.0f} s")
    return ModelResult(
        name,
        title,
        setting,
        macs,
        bool(workload.heads),
        bool(workload.lengths),
        contenders,
        seconds,
    )


def measure(args: argparse.Namespace) -> report.Report:
    """Adds to the saved results. A model that fails loses its own, and stops no other."""
    failed = []
    for name in args.models:
        try:
            results.save(_measure_model(name, args), _result_path(name, args))
        except (BenchmarkError, OSError) as error:
            progress(f"error: {name}: {error}")
            _result_path(name, args).unlink(missing_ok=True)
            failed.append(name)
        except KeyboardInterrupt:
            progress(f"interrupted at {name}")
            break

    saved = [name for name in catalog.ENTRIES if _result_path(name, args).exists()]
    missing = [name for name in catalog.ENTRIES if name not in saved + failed]
    models = [results.load(_result_path(name, args)) for name in saved]
    if not models:
        raise BenchmarkError(f"{args.work} has no results")
    return report.Report(models, failed, missing, targets.judge(models))


def main() -> None:
    args = parse_arguments()
    if args.prepare_only:
        try:
            for name in args.models:
                workload = prepare(name, args)
                choose_rivals(workload, PEERS[workload.source.suffix])
        except (BenchmarkError, OSError) as error:
            sys.exit(f"error: {error}")
        return
    found = cli.publish(args, "speed", measure, report.markdown)
    sys.exit(1 if found.failed or any(verdict.missed for verdict in found.verdicts) else 0)


if __name__ == "__main__":
    main()
