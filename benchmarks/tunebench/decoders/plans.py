"""Each model's float and default plans, against ONNX Runtime in f32."""

import argparse
import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import tune_mlir

from ..latency import lap
from ..report import Row, interval
from ..speed.onnxruntime_session import create_session
from ..stats import median_ratio
from ..tuned import FLOAT
from . import onnxruntime_fused, onnxruntime_peer, ours, timing
from .catalog import SMOLLM2, Export
from .divergence import Reference
from .engine import Arrays, Engine, generate
from .onnxruntime_peer import ExportedDecoder
from .ours import STEPPED, Compiler, Plan
from .results import list_misses, show_ratio
from .texts import TEST_TOKENS, Corpus

GREEDY_TEXTS, GREEDY_TOKENS = 8, 48
LEAST_SPEED_UP = 2.0
# For SmolLM2.
MOST_COMPILE_SECONDS, MOST_COMPILE_BYTES, MOST_LOAD_SECONDS = 300, 4e9, 0.5


def compare_greedy(export: Export, corpus: Corpus, args: argparse.Namespace) -> Row:
    """Each side runs its own encoder, and goes on from its own tokens."""
    compiler = Compiler(export, corpus, args.reuse)
    session = tune_mlir.load(compiler.decoder(routines=FLOAT).path, threads=1).session()
    has_encoder = export.source.has_encoder
    encoder = tune_mlir.load(compiler.encoder(routines=FLOAT).path) if has_encoder else None
    peer, end = ExportedDecoder(export, 1), export.config["eos_token_id"]
    equal = tokens = 0
    for text in corpus.test[:GREEDY_TEXTS]:
        expected = [token for token in generate(peer, text, GREEDY_TOKENS, end) if token != end]
        session.reset()
        if encoder:
            session.set(ours.encode(encoder, text.source))
        found = session.generate(text.tokens[: text.prompt], GREEDY_TOKENS, stop=end)
        equal += list(found) == expected
        tokens += len(expected)
    return {
        "Model": export.name,
        "Tokens": str(tokens),
        "Equal sequences": f"{equal} of {GREEDY_TEXTS}",
        "Targets": list_misses({"tokens": equal == GREEDY_TEXTS}),
    }


def describe_plan(plan: Plan, reference: Reference) -> Row:
    """What a plan costs, and whether generation has the divergence of whole sequences."""
    spent, load = plan.cost, plan.time_load(reference.texts[0])
    steps, whole = plan.compare_by_steps(reference), plan.compare(reference)
    row = {
        "Compile, s": f"{spent['seconds']:.0f}",
        "Peak memory, GB": f"{spent['peak_rss_bytes'] / 1e9:.2f}",
        "Load, s": f"{load:.2f}",
        f"KL of {STEPPED} sequences, whole and by steps": (
            f"{sum(whole.sums[:STEPPED]) / sum(steps.lengths):.3g} and {steps.mean.value:.3g}"
        ),
    }
    if reference.export.name == SMOLLM2:
        holds = {
            "compile time": spent["seconds"] < MOST_COMPILE_SECONDS,
            "memory": spent["peak_rss_bytes"] < MOST_COMPILE_BYTES,
            "load": load < MOST_LOAD_SECONDS,
        }
        row["Targets"] = list_misses(holds)
    return row


def _show_race(rates: dict[str, timing.Rates], style: str) -> Row:
    row = {name: f"{statistics.median(own):{style}}" for name, own in rates.items()}
    return {**row, "Speed-up": show_ratio(median_ratio(*rates.values()))}


class DefaultPlans:
    """A model that is compiled with its samples and no option."""

    def __init__(self, export: Export, corpus: Corpus, args: argparse.Namespace) -> None:
        self.export, self.corpus, self.rounds = export, corpus, args.rounds
        self.compiler = Compiler(export, corpus, args.reuse)
        self.reference = Reference(export, corpus)
        self.plan = self.compiler.decoder()

    def compare_decoder(self) -> Row:
        peers: list[Engine] = [ExportedDecoder(self.export, 1)]
        if self.export.name == SMOLLM2:
            path = onnxruntime_fused.write(self.export, onnxruntime_fused.FLOAT)
            peers.append(onnxruntime_fused.FusedDecoder(path, 1, TEST_TOKENS))
        timer = partial(timing.generation_timer, texts=self.corpus.test)
        rates = timing.race(
            {"tune": [timer(self.plan.open(1))], "ONNX Runtime": list(map(timer, peers))},
            self.rounds,
        )
        divergence = self.plan.compare(self.reference)
        budget = (self.plan.cost["output"].get("budget") or {}).get("max_kl")
        holds = {
            "budget": budget is not None and divergence.mean.value <= budget,
            "speed": median_ratio(*rates.values()).value >= LEAST_SPEED_UP,
        }
        return {
            "Model": self.export.name,
            "MB": f"{self.plan.path.stat().st_size / 1e6:.1f}",
            "Budget": "none" if budget is None else f"{budget:.3g}",
            "KL": interval(divergence.mean, ".3g"),
            "KL at position 0": f"{divergence.first:.3g}",
            **_show_race(rates, ".0f"),
            "Targets": list_misses(holds),
        }

    def describe(self) -> Row:
        return {"Model": self.export.name, **describe_plan(self.plan, self.reference)}

    def compare_encoder(self) -> Row:
        encoder = tune_mlir.load(self.compiler.encoder().path, threads=1)
        own = partial(ours.encode, encoder)
        other = partial(onnxruntime_peer.encode, create_session(self.export.encoder, 1))

        def timer(encode: Callable[[Arrays], Arrays]) -> timing.Timer:
            return lambda: 1000 / lap(encode, [self.corpus.test[0].source])

        rates = timing.race({"tune": [timer(own)], "ONNX Runtime": [timer(other)]}, self.rounds)
        decoder = self.plan.open(1)
        both = self.reference.compare(
            lambda text: decoder.score(replace(text, encoded=own(text.source)))
        )
        return {
            "Model": self.export.name,
            "KL with both plans": interval(both.mean, ".3g"),
            **_show_race(rates, ".1f"),
        }
