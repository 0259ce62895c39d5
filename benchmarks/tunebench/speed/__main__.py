"""Compares tune's speed with ONNX Runtime, OpenVINO and LiteRT."""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import cli, machine, tuned
from ..int8.catalog import Request
from ..models import TIMM_PREFIX
from ..support import BenchmarkError, progress
from . import catalog, default_plan, default_report, peer, report, results, targets
from .comparison import Comparison, Rivals, choose_rivals
from .litert_peer import LiteRtPeer
from .onnxruntime_peer import OnnxRuntimePeer
from .openvino_peer import OpenVinoPeer
from .results import DEFAULT, F32, INT8, ModelResult, Setting
from .workload import Workload

ORT, OPENVINO, LITERT = PEERS = OnnxRuntimePeer(), OpenVinoPeer(), LiteRtPeer()


@dataclass(frozen=True)
class Table:
    stem: str  # The name of its files in the work folder.
    result: str  # That of each model's file.
    models: list[str]
    find_rivals: Callable[[Workload, Sequence[peer.Peer]], Rivals]
    judge: Callable[[Sequence[ModelResult]], list[targets.Verdict]]
    markdown: Callable[[report.Report], str]


TABLES = {
    DEFAULT: Table(
        "default-plan",
        "default-plan.json",
        default_report.MODELS,
        default_plan.find_rivals,
        default_report.judge,
        default_report.markdown,
    ),
    "precisions": Table(
        "speed",
        "result.json",
        [name for name in catalog.ENTRIES if name not in ("efficientnet", "yolo26n")],
        choose_rivals,
        targets.judge,
        report.markdown,
    ),
}


def _peers(workload: Workload) -> list[peer.Peer]:
    """The first gives the reference."""
    peers: list[peer.Peer] = [LITERT] if workload.source.suffix == ".tflite" else []
    return [*peers, ORT, OPENVINO] if workload.onnx.suffix == ".onnx" else peers


def _model_name(text: str) -> str:
    try:
        catalog.find(text)
    except BenchmarkError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return text


def parse_arguments() -> argparse.Namespace:
    parser = cli.create_parser("run.sh", __doc__)
    add = parser.add_argument
    add(
        "--table",
        choices=list(TABLES),
        default=DEFAULT,
        help="the default plan against peers as accurate (default), or int8 and f32 apart",
    )
    names = ", ".join(catalog.ENTRIES)
    add("--models", nargs="+", type=_model_name, help=f"{names} or timm/NAME; default: the table's")
    add("--threads", nargs="+", type=cli.positive, help="for --table precisions; default: 1 2")
    add("--rounds", type=cli.positive, help="of timing; the default depends on the model")
    add("--max-calibration", type=cli.positive, help="samples; likewise")
    add("--max-evaluation", type=cli.positive, help="samples; likewise")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--prepare-only", action="store_true", help="make the peers' models, and stop")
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
    if args.threads and args.table == DEFAULT:
        parser.error("--threads needs --table precisions")
    args.models = [] if args.report_only else args.models or TABLES[args.table].models
    args.threads = sorted(set(args.threads or [1, 2]))
    return args


def prepare(name: str, args: argparse.Namespace) -> Workload:
    entry = catalog.find(name)
    counts = args.max_calibration or entry.calibration, args.max_evaluation or entry.evaluation
    return entry.prepare(Request(name, args.data, args.work, args.tools / "tune", *counts))


def _result_path(name: str, args: argparse.Namespace) -> Path:
    return Path(args.work, "speed", name, TABLES[args.table].result)


def _measure_model(name: str, args: argparse.Namespace) -> ModelResult:
    start = time.perf_counter()
    entry, workload = catalog.find(name), prepare(name, args)
    peers = _peers(workload)
    rivals = TABLES[args.table].find_rivals(workload, peers)
    # The peak and the overheads are measured for each model, since a machine's speed drifts.
    tools = tuned.Tools(args.tools)
    setting = Setting(
        cpu=machine.cpu_name(),
        isa=tools.isa,
        tools=tools.digest,
        peak_gmacs={INT8: tools.peak_gmacs[tuned.INT8], F32: tools.peak_gmacs[tuned.FLOAT]},
        versions={one.name: one.version for one in PEERS},
        overhead_ms={one.name: peer.overhead_ms(one) for one in peers},
    )
    rounds = args.rounds or entry.rounds
    overhead_ms = setting.overhead_ms
    if args.table == DEFAULT:
        contenders, macs = default_plan.compare(workload, rivals, tools, rounds, overhead_ms)
    else:
        comparison = Comparison(workload, rivals, tools, args.threads, rounds, overhead_ms)
        contenders, macs = comparison.run()
    title = ", ".join(filter(None, [entry.title, workload.note]))
    seconds = time.perf_counter() - start
    progress(f"{name}: done in {seconds:.0f} s")
    return ModelResult(
        name,
        title,
        setting,
        macs,
        workload.is_transformer,
        workload.varies,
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

    table = TABLES[args.table]
    further = sorted(f"{TIMM_PREFIX}{p.name}" for p in args.work.glob(f"speed/{TIMM_PREFIX}*"))
    names = dict.fromkeys([*table.models, *catalog.ENTRIES, *further])
    saved = [name for name in names if _result_path(name, args).exists()]
    missing = [name for name in table.models if name not in saved + failed]
    models = [results.load(_result_path(name, args)) for name in saved]
    if not models:
        raise BenchmarkError(f"{args.work} has no results")
    return report.Report(models, failed, missing, table.judge(models))


def main() -> None:
    args = parse_arguments()
    table = TABLES[args.table]
    if args.prepare_only:
        try:
            for name in args.models:
                workload = prepare(name, args)
                table.find_rivals(workload, _peers(workload))
        except (BenchmarkError, OSError) as error:
            sys.exit(f"error: {error}")
        return
    found = cli.publish(args, table.stem, measure, table.markdown)
    sys.exit(1 if found.failed or any(verdict.missed for verdict in found.verdicts) else 0)


if __name__ == "__main__":
    main()
