"""Checks tune's budgets, and times its search against ONE's bisection and NNCF at equal error."""

import argparse
import sys

from .. import cli, machine
from ..int8 import catalog
from ..tuned import Tools
from . import accuracy_aware
from .results import Results, judge, markdown
from .subject import STRICT_SQNR, Subject

CONTESTED = ["resnet8", "vww", "blazeface", "facemesh", "fastestdet", "resnet18", "minilm"]
# A compile of these takes minutes, so they get the default budget alone.
LARGE = ["mobilenetv2", "mobilenetv3", "resnet50", "distilbert", "vit"]
# Far surer of the calibration samples than of others, since it was trained on them.
OVERFITTED = ["distilbert"]


def measure(args: argparse.Namespace) -> Results:
    tools = Tools(args.tools)
    results = Results(
        f"{machine.cpu_name()}, {tools.isa}; {accuracy_aware.VERSIONS}. Batch 1, one thread, "
        f"rounds: {args.rounds}. Brackets hold 95% intervals."
    )
    for name in args.models:
        title = catalog.ENTRIES[name].title
        try:
            subject = Subject(title, catalog.prepare(name, args), tools, results)
        except catalog.NoWeightsError as error:
            results.setting += f" {title} was not measured: {error}."
            continue
        subject.check_budget(None)
        if name in OVERFITTED:
            subject.check_budget_with_validation()
        if name in CONTESTED:
            subject.check_budget(STRICT_SQNR)
            subject.add_rivals(with_nncf=not args.no_nncf)
        # At once, since a machine's speed drifts away from what its profile saw.
        if not args.no_timing:
            subject.time(args.rounds)
    results.verdicts = judge(results)
    return results


def main() -> None:
    parser = cli.create_parser("mixed-precision.sh", __doc__)
    catalog.add_options(parser, CONTESTED + LARGE)
    parser.add_argument("--rounds", type=cli.positive, default=15, help="rounds of timing")
    parser.add_argument("--no-nncf", action="store_true", help="leave NNCF out, which is slow")
    parser.add_argument("--no-timing", action="store_true", help="only make and score the models")
    results = cli.publish(parser.parse_args(), "mixed-precision", measure, markdown)
    sys.exit(0 if all(verdict.met for verdict in results.verdicts) else 1)


if __name__ == "__main__":
    main()
