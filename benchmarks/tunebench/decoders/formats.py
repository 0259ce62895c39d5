"""SmolLM2 in the peers' formats, and in our plans for the same divergences."""

import argparse
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..report import Row, interval
from ..stats import Estimate, median_ratio, total_ratio
from ..support import progress
from . import llama_peer, onnxruntime_fused, timing
from .catalog import Export
from .divergence import Divergence, Reference
from .engine import Engine
from .ours import Compiler, Plan
from .plans import describe_plan
from .results import Section, list_misses, show_ratio
from .texts import Corpus

MEMORY = "memory"
LEAST_SPEED_UP, LEAST_SHARE = 2.0, 0.85


@dataclass(frozen=True)
class Case:
    title: str
    threads: int
    timer: Callable[..., timing.Timer]


CASES = {
    "prompt": Case("Prompt", 1, timing.prompt_timer),
    "generation": Case("Generation", 1, timing.generation_timer),
    "long": Case(f"Generation at {timing.LONG_CONTEXT:,}", 1, timing.long_context_timer),
    "prompt-2": Case("Prompt, 2 threads", 2, timing.prompt_timer),
    "generation-2": Case("Generation, 2 threads", 2, timing.generation_timer),
}


@dataclass(frozen=True)
class Contender:
    name: str
    bytes: int
    divergence: Divergence
    settings: Sequence[Callable[[int], Engine]]  # Each opens it on that many threads.


def _enter_peer(
    name: str, path: Path, reference: Reference, settings: Sequence[Callable[[int], Engine]]
) -> Contender:
    record = reference.folder / path.parent.name / f"{path.stem}.json"
    divergence = reference.compare_once(record, lambda: settings[0](1).score)
    return Contender(name, path.stat().st_size, divergence, settings)


class Comparison:
    def __init__(self, export: Export, corpus: Corpus, args: argparse.Namespace) -> None:
        self.export, self.corpus, self.args = export, corpus, args
        self.reference = Reference(export, corpus)
        self.capacity = timing.count_capacity(args.rounds)
        self.llama = {name: self._enter_llama(name) for name in args.formats}
        self.onnxruntime = list(map(self._enter_onnxruntime, onnxruntime_fused.FORMATS))
        self.plans: dict[str, Plan] = {}
        self.ours: dict[str, Contender] = {}
        self.rates: dict[str, dict[str, timing.Rates]] = {}

    def add_ours(self) -> None:
        compiler = Compiler(self.export, self.corpus, self.args.reuse)
        for name, peer in self.llama.items():
            plan = compiler.decoder(max_kl=float(f"{peer.divergence.mean.value:.3g}"))
            size, divergence = plan.path.stat().st_size, plan.compare(self.reference)
            self.plans[name] = plan
            self.ours[name] = Contender(f"tune at {name}'s KL", size, divergence, [plan.open])

    def measure(self) -> Iterator[Section]:
        everyone = [*self.llama.values(), *self.onnxruntime, *self.ours.values()]
        self.rates = {name: self._race(CASES[name], everyone) for name in self.args.cases}
        bandwidths = {
            CASES[name].threads: statistics.median(rates[MEMORY]) / 1e9
            for name, rates in self.rates.items()
        }
        reads = ", ".join(f"{rate:.1f} GB/s on {count}" for count, rate in bandwidths.items())
        yield Section(
            "SmolLM2 in each format",
            f"Speeds are in tokens/s. Read bandwidth by threads: {reads}.",
            list(map(self._describe, everyone)),
        )
        yield Section(
            "At equal divergence",
            "Ours over the peer's. ONNX Runtime's is its faster 4-bit format.",
            list(map(self._judge, self.ours)),
        )
        yield Section(
            "The plans at equal divergence",
            "The load ends with the first token's logits.",
            [
                {"Plan": self.ours[name].name, **describe_plan(plan, self.reference)}
                for name, plan in self.plans.items()
            ],
        )

    def _enter_llama(self, name: str) -> Contender:
        path = llama_peer.quantize(self.export, self.corpus, name)
        settings = [
            partial(llama_peer.LlamaDecoder, path, most_tokens=self.capacity, flash_attention=flash)
            for flash in (False, True)
        ]
        return _enter_peer(f"llama.cpp {name}", path, self.reference, settings)

    def _enter_onnxruntime(self, name: str) -> Contender:
        path = onnxruntime_fused.write(self.export, name)
        setting = partial(onnxruntime_fused.FusedDecoder, path, most_tokens=self.capacity)
        return _enter_peer(f"ONNX Runtime {name}", path, self.reference, [setting])

    def _race(self, case: Case, everyone: Sequence[Contender]) -> dict[str, timing.Rates]:
        progress(f"timing: {case.title}")
        timers = {
            one.name: [case.timer(each(case.threads), self.corpus.test) for each in one.settings]
            for one in everyone
        }
        return timing.race(
            {**timers, MEMORY: [timing.bandwidth_timer(case.threads)]}, self.args.rounds
        )

    def _share(self, one: Contender, case: str) -> Estimate:
        """A token reads the whole file: the embedding table is the output matrix too."""
        rates = self.rates[case]
        return median_ratio([rate * one.bytes for rate in rates[one.name]], rates[MEMORY])

    def _describe(self, one: Contender) -> Row:
        row = {
            "Format": one.name,
            "MB": f"{one.bytes / 1e6:.1f}",
            "KL": interval(one.divergence.mean, ".3g"),
            "KL at position 0": f"{one.divergence.first:.3g}",
        }
        for name, rates in self.rates.items():
            row[CASES[name].title] = f"{statistics.median(rates[one.name]):.0f}"
            if CASES[name].timer is timing.generation_timer:
                row[CASES[name].title] += f" ({self._share(one, name).value:.0%} of bandwidth)"
        return row

    def _judge(self, name: str) -> Row:
        ours, peer = self.ours[name], self.llama[name]
        divergence = total_ratio(ours.divergence.sums, peer.divergence.sums)
        row = {
            "Against": peer.name,
            "KL": show_ratio(divergence),
            "Size": f"{ours.bytes / peer.bytes:.2f}x",
        }
        holds = {"KL": divergence.value <= 1, "size": ours.bytes <= peer.bytes}
        for key, rates in self.rates.items():
            title, own = CASES[key].title, rates[ours.name]
            ratio = median_ratio(own, rates[peer.name])
            other = max((rates[one.name] for one in self.onnxruntime), key=statistics.median)
            over_other = median_ratio(own, other)
            row[title] = f"{show_ratio(ratio)}; {over_other.value:.2f}x ONNX Runtime"
            holds[key] = ratio.value >= (LEAST_SPEED_UP if key in {"prompt", "generation"} else 1)
            if key == "generation":
                holds[key] |= self._share(ours, key).value >= LEAST_SHARE
            holds[f"{key} against ONNX Runtime"] = over_other.value >= 1
        return {**row, "Targets": list_misses(holds)}
