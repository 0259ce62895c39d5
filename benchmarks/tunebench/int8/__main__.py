"""Compares the accuracy of tune's default int8 with the best of ONNX Runtime and NNCF."""

import argparse
import sys

from .. import cli
from ..tuned import Tools
from . import catalog, report
from .comparison import compare
from .nncf_peer import NncfPeer
from .onnxruntime_peer import OnnxRuntimePeer
from .results import Results, judge
from .search import Effort, Peer


def measure(args: argparse.Namespace) -> Results:
    tools = Tools(args.tools)
    peers: list[Peer] = [OnnxRuntimePeer(), NncfPeer()]
    effort = Effort(args.finalists, args.max_trials)
    models, missing = [], {}
    for name in args.models:
        title = catalog.ENTRIES[name].title
        try:
            task = catalog.prepare(name, args)
        except catalog.NoWeightsError as error:
            missing[title] = str(error)
        else:
            models.append(compare(title, task, tools, peers, effort))
    verdict = judge({model.title: model.sqnr_difference.value for model in models})
    versions = {peer.name: peer.version for peer in peers}
    return Results(versions, args.max_trials, models, missing, verdict)


def main() -> None:
    parser = cli.create_parser("accuracy.sh", __doc__)
    catalog.add_options(parser, list(catalog.LABELLED))
    parser.add_argument(
        "--finalists", type=cli.positive, default=2, help="settings of a peer to run on all samples"
    )
    parser.add_argument("--max-trials", type=cli.positive, help="settings of a peer to try")
    verdict = cli.publish(parser.parse_args(), "accuracy", measure, report.markdown).verdict
    sys.exit(0 if verdict and verdict.met else 1)


if __name__ == "__main__":
    main()
