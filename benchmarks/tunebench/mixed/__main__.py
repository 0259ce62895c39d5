"""Compares the speed of tune's budget search with ONE's bisection and NNCF, at equal error."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from .. import cli, latency, machine, stats
from ..comparison import ROUND_SECONDS
from ..int8 import catalog, ours
from ..int8.comparison import float_outputs
from ..int8.task import Outputs, Task
from ..support import progress, run_json
from ..tuned import FLOAT, INT8, Tools
from . import accuracy_aware, solvers
from .results import Contest, Point, Results, judge, markdown

MODELS = ["resnet18", "resnet50", "resnet8", "fastestdet", "distilbert", "minilm"]
TO_INT16 = "ONE's bisection, falling back to int16"
TO_FLOAT = "ONE's bisection, falling back to f32"
NNCF = "NNCF's accuracy-aware quantization, on OpenVINO"


@dataclass(frozen=True)
class Contender:
    outputs: Outputs
    timer: Callable[[], float]


def _error(task: Task, outputs: Outputs) -> float:
    """The mean absolute error. Padding, which is zero in the reference, does not count."""
    reference = float_outputs(task).all()
    rows = np.any(reference != 0, axis=-1)
    return float(np.abs(outputs - reference)[rows].mean(dtype=np.float64))


def _compare(name: str, args: argparse.Namespace, tools: Tools) -> list[Contest]:
    validation, untouched = solvers.halves(catalog.prepare(name, args))
    reference = float_outputs(untouched).all()

    def tuned(path: Path) -> Contender:
        length = ["--runs", str(latency.MIN_RUNS), "--seconds", str(ROUND_SECONDS)]
        options = ["--benchmark", "--input", str(untouched.evaluation), *length, "--json"]
        return Contender(
            ours.outputs(untouched, tools, path),
            lambda: float(run_json(tools.runner, path, *options)["median_ms"]),
        )

    def openvino(path: Path) -> Contender:
        with np.load(untouched.evaluation) as file:
            first = {key: file[key][:1] for key in file if key != "labels"}
        model = accuracy_aware.OpenVinoModel(path, first)
        outputs = untouched.run(model.run, range(len(untouched.labels)))
        return Contender(outputs, partial(model.median_ms, ROUND_SECONDS))

    def contest(rival: str, *both: Contender) -> Contest:
        progress(f"{name}: timing against {rival}")
        times = latency.interleave([contender.timer for contender in both], args.rounds)
        theirs, mine = (
            Point(median(ms), _error(untouched, one.outputs), stats.sqnr(reference, one.outputs))
            for one, ms in zip(both, times, strict=True)
        )
        title = catalog.ENTRIES[name].title
        return Contest(title, rival, theirs, mine, stats.median_ratio(*times))

    to_int16 = solvers.bisect(validation, tools)
    to_float = solvers.bisect(validation, tools, "--routines", f"{FLOAT},{INT8}")
    # The search has every precision, so its ratio runs from int16's error to int8's.
    first, second = (
        solvers.search(validation, tools, to_int16.ratio(bisection.final))
        for bisection in (to_int16, to_float)
    )
    contests = [
        contest(TO_INT16, tuned(to_int16.path), tuned(first)),
        contest(TO_FLOAT, tuned(to_float.path), tuned(second)),
    ]
    if not args.no_nncf:
        error = _error(validation, ours.outputs(validation, tools, first))
        restored = accuracy_aware.quantize(validation, error)
        contests.append(contest(NNCF, openvino(restored), tuned(first)))
    return contests


def measure(args: argparse.Namespace) -> Results:
    tools = Tools(args.tools)
    contests = [contest for name in args.models for contest in _compare(name, args, tools)]
    setting = (
        f"{machine.cpu_name()}, {tools.isa}; {accuracy_aware.VERSIONS}. Batch 1, one thread, "
        f"rounds: {args.rounds}. Brackets hold 95% intervals."
    )
    verdicts = {
        rival: judge([contest for contest in contests if contest.rival == rival])
        for rival in (TO_INT16, TO_FLOAT)
    }
    return Results(setting, contests, verdicts)


def main() -> None:
    parser = cli.create_parser("mixed-precision.sh", __doc__)
    catalog.add_options(parser, MODELS)
    parser.add_argument("--rounds", type=cli.positive, default=20, help="rounds of timing")
    parser.add_argument("--no-nncf", action="store_true", help="leave NNCF out, which is slow")
    results = cli.publish(parser.parse_args(), "mixed-precision", measure, markdown)
    sys.exit(0 if all(verdict.met for verdict in results.verdicts.values()) else 1)


if __name__ == "__main__":
    main()
