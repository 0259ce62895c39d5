"""Compares text generation with llama.cpp and ONNX Runtime: divergence, speed and size."""

import argparse
import sys
from collections.abc import Iterator

from .. import cli
from ..machine import cpu_name
from ..support import progress
from . import llama_peer, onnxruntime_peer
from .catalog import SMOLLM2, SOURCES, Export
from .formats import CASES, Comparison
from .plans import DefaultPlans, compare_greedy
from .results import Results, Section, markdown
from .texts import Corpus, read_corpus

PARTS = "peers", "matched", "greedy", "default", "encoders"


def measure_model(export: Export, corpus: Corpus, args: argparse.Namespace) -> Iterator[Section]:
    if export.name == SMOLLM2 and {"peers", "matched"} & set(args.parts):
        comparison = Comparison(export, corpus, args)
        if "matched" in args.parts:
            comparison.add_ours()
        yield from comparison.measure()
    if "greedy" in args.parts:
        note = "Against ONNX Runtime's."
        yield Section("Greedy tokens in f32", note, [compare_greedy(export, corpus, args)])
    if "default" in args.parts:
        plans = DefaultPlans(export, corpus, args)
        note = "Generation in tokens/s on one thread, against ONNX Runtime in f32."
        yield Section("Default plans", note, [plans.compare_decoder()])
        note = "The load ends with the first token's logits."
        yield Section("What the default plans cost", note, [plans.describe()])
    if "encoders" in args.parts and export.source.has_encoder:
        note = "Runs/s on one thread, against ONNX Runtime in f32."
        row = DefaultPlans(export, corpus, args).compare_encoder()
        yield Section("Default plans of the encoders", note, [row])


def measure(args: argparse.Namespace) -> Results:
    sections: dict[str, Section] = {}
    for name in args.models:
        if name != SMOLLM2 and set(args.parts) <= {"peers", "matched"}:
            continue
        export = Export(name, args.work)
        for section in measure_model(export, read_corpus(export, args.data), args):
            if section.rows:
                progress(f"{section}\n")
                empty = Section(section.title, section.note, [])
                sections.setdefault(section.title, empty).rows.extend(section.rows)
    versions = {"llama-cpp-python": llama_peer.VERSION, "ONNX Runtime": onnxruntime_peer.VERSION}
    return Results(cpu_name(), versions, list(sections.values()))


def main() -> None:
    parser = cli.create_parser("decoders.sh", __doc__)
    for option, choices, meaning in (
        ("--parts", PARTS, "what to measure"),
        ("--models", SOURCES, "the models"),
        ("--formats", llama_peer.FORMATS, "llama.cpp's formats, with our plans for them"),
        ("--cases", CASES, "what to time in those formats"),
    ):
        parser.add_argument(option, nargs="+", choices=choices, default=list(choices), help=meaning)
    parser.add_argument("--rounds", type=cli.positive, default=9)
    parser.add_argument("--reuse", action="store_true", help="take plans of an earlier build")
    results = cli.publish(parser.parse_args(), "decoders", measure, markdown)
    sys.exit(0 if results.meets_targets else 1)


if __name__ == "__main__":
    main()
