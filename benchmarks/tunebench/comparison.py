"""Measures one model on both runtimes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

from . import accuracy, latency, peer, stats, tuned
from .latency import ROUND_SECONDS
from .models import Model
from .peer import PeerModel
from .results import Cost, ModelResult, Screening, Speed
from .samples import Samples, read_labels
from .support import progress
from .tuned import FLOAT, INT8, Tools, TunedModel

SCREENING_ROUNDS = 8

Contender = PeerModel | TunedModel


@dataclass(frozen=True)
class Comparison:
    samples: Samples
    tools: Tools
    threads: int
    rounds: int

    def run(self, model: Model) -> ModelResult:
        peer_f32 = PeerModel("f32", model.path, self.samples, self.threads)
        candidates = {config.name: peer.quantize(peer_f32, config) for config in peer.CONFIGS}
        tune_f32, tune_int8 = (
            tuned.compile_model(model.path, precision, self.samples, self.threads, self.tools)
            for precision in (FLOAT, INT8)
        )

        progress(f"{model.name}: ranking ONNX Runtime's configurations")
        screening = self._screen(peer_f32, list(candidates.values()), model.pretrained)
        fastest = candidates[min(screening, key=lambda row: row.median_ms).name]

        images = self.samples.evaluation
        reference = peer_f32.outputs(images)
        int8_accuracy = None
        if model.pretrained:
            _, best = max((row.sqnr_db, row.name) for row in screening)
            outputs = candidates[best].outputs(images), tune_int8.outputs(images)
            int8_accuracy = accuracy.compare(reference, read_labels(images), best, *outputs)

        progress(f"{model.name}: timing {self.rounds} rounds")
        macs = tune_f32.macs()
        times = _time([peer_f32, tune_f32, fastest, tune_int8], self.rounds)
        return ModelResult(
            name=model.name,
            pretrained=model.pretrained,
            macs=macs,
            f32=_speed(peer_f32, tune_f32, times[:2], self._ms_at_peak(macs, FLOAT)),
            int8=_speed(fastest, tune_int8, times[2:], self._ms_at_peak(macs, INT8)),
            f32_max_difference=stats.max_difference(reference, tune_f32.outputs(images)),
            accuracy=int8_accuracy,
            screening=screening,
        )

    def _screen(
        self, source: PeerModel, candidates: list[PeerModel], with_sqnr: bool
    ) -> list[Screening]:
        def sqnr(candidate: PeerModel) -> float:
            images = self.samples.screening
            return stats.sqnr(source.outputs(images), candidate.outputs(images))

        times = _time(candidates, min(SCREENING_ROUNDS, self.rounds))
        return [
            Screening(candidate.name, median(rounds), sqnr(candidate) if with_sqnr else None)
            for candidate, rounds in zip(candidates, times, strict=True)
        ]

    def _ms_at_peak(self, macs: int, precision: str) -> float:
        return macs / (self.tools.peak_gmacs[precision] * self.threads * 1e6)


def _time(contenders: Sequence[Contender], rounds: int) -> list[list[float]]:
    timers = [partial(contender.median_ms, ROUND_SECONDS) for contender in contenders]
    return latency.interleave(timers, rounds)


def _speed(
    theirs: PeerModel, ours: TunedModel, times: list[list[float]], ms_at_peak: float
) -> Speed:
    def cost(contender: Contender, rounds: list[float]) -> Cost:
        return Cost(
            name=contender.name,
            median_ms=median(rounds),
            rounds_ms=rounds,
            share_of_peak=ms_at_peak / median(rounds),
            peak_rss_bytes=contender.peak_rss_bytes(),
            file_bytes=contender.path.stat().st_size,
        )

    return Speed(cost(theirs, times[0]), cost(ours, times[1]), stats.median_ratio(*times))
