"""Measures one model on all its runtimes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median
from typing import Any

from .. import latency, stats
from ..int8.task import Sample
from ..support import BenchmarkError, progress
from ..tuned import Tools
from . import ours, peer
from .peer import Config, Field, Peer
from .results import F32, INT8, TUNE, Contender, Footprint
from .workload import Outputs, Workload

# A float model below this does not compute the source's function in f32.
MIN_FLOAT_SQNR_DB = 60


@dataclass(frozen=True)
class Rival:
    """A peer in one configuration."""

    field: Field
    config: Config
    outputs: Outputs


@dataclass(frozen=True)
class Rivals:
    reference: Outputs
    chosen: list[Rival]


def find_reference(workload: Workload, peers: Sequence[Peer]) -> Outputs:
    """What the first peer computes from the source."""
    first = Field(peers[0], workload, F32)
    return first.outputs(first.families[0][0], workload.samples)


def choose_rivals(workload: Workload, peers: Sequence[Peer]) -> Rivals:
    reference = find_reference(workload, peers)
    fields = [Field(one, workload, precision) for precision in (INT8, F32) for one in peers]
    rivals = [Rival(one, *one.best(reference)) for one in fields if one.families]
    for rival in rivals:
        checked_sqnr(rival.field.peer.name, rival.field.precision, reference, rival.outputs)
    return Rivals(reference, rivals)


def checked_sqnr(
    runtime: str, precision: str, reference: Outputs, outputs: Outputs
) -> float | None:
    found = peer.sqnr(reference, outputs)
    if found == -math.inf:
        raise BenchmarkError(f"the {precision} outputs of {runtime} are not finite")
    if precision == F32 and found < MIN_FLOAT_SQNR_DB:
        raise BenchmarkError(
            f"the f32 outputs of {runtime} have an SQNR of {found:.1f} dB; "
            f"expected {MIN_FLOAT_SQNR_DB} or more"
        )
    return None if found == math.inf else found


class PeerSide:
    def __init__(
        self, rival: Rival, threads: int, samples: list[Sample], overhead_ms: float
    ) -> None:
        self.rival, self.threads = rival, threads
        self._session = rival.field.open(rival.config, threads)
        self._samples, self._overhead_ms = iter(samples), overhead_ms
        self._bound: tuple[Sample, peer.Lap] | None = None

    def time_round(self) -> float:
        sample = next(self._samples)
        if self._bound is None or self._bound[0] is not sample:
            self._bound = sample, self._session.bind(sample)
        ms = peer.median_ms(self._bound[1]) - self._overhead_ms
        if self.threads > 1:
            peer.wait_until_idle()
        return ms


@dataclass
class OurSide:
    precision: str
    threads: int
    plan: ours.Plan
    outputs: Outputs
    samples: list[Path]
    reports: list[dict[str, Any]] = field(default_factory=list)

    def time_round(self) -> float:
        self.reports.append(self.plan.benchmark(self.samples[len(self.reports)]))
        return float(self.reports[-1]["median_ms"])

    def macs(self) -> float:
        """The multiply-accumulates of an average round."""
        return mean(float(one["macs"]) for one in self.reports)

    def footprint(self) -> Footprint:
        def planned(report: dict[str, Any]) -> int:
            return int(report["packed_weight_bytes"] + report["arena_bytes"])

        worst = max(self.reports, key=lambda report: report["rss_bytes"] - planned(report))
        load_ms = median(report["load_ms"] for report in self.reports)
        return Footprint(load_ms, worst["rss_bytes"], worst["peak_rss_bytes"], planned(worst))


def time_sides(
    workload: Workload, sides: Sequence[OurSide | PeerSide], rounds: int
) -> list[list[float]]:
    peer.wait_until_idle()
    progress(f"{workload.folder.name}: timing {rounds} rounds")
    return latency.interleave([side.time_round for side in sides], rounds)


@dataclass(frozen=True)
class Comparison:
    workload: Workload
    rivals: Rivals
    tools: Tools
    thread_counts: Sequence[int]
    rounds: int
    overhead_ms: dict[str, float]

    def run(self) -> tuple[list[Contender], float]:
        """Returns all contenders, and the multiply-accumulates of an average round."""
        timed = self.workload.timed(self.rounds)
        our_sides = self._compile(timed)
        sides: list[OurSide | PeerSide] = []
        for side in our_sides:
            first, *others = (
                PeerSide(rival, side.threads, timed, self.overhead_ms[rival.field.peer.name])
                for rival in self.rivals.chosen
                if rival.field.precision == side.precision
            )
            # Between the peers, so that each pair is timed close together.
            sides += [first, side, *others]
        rounds = time_sides(self.workload, sides, self.rounds)
        contenders = [
            self._ours(side, times)
            if isinstance(side, OurSide)
            else self._theirs(side, times, our_sides)
            for side, times in zip(sides, rounds, strict=True)
        ]
        return contenders, our_sides[0].macs()

    def _compile(self, timed: list[Sample]) -> list[OurSide]:
        workload = self.workload
        files = [ours.write_samples(workload, [sample]) for sample in timed]
        sides = []
        for precision in dict.fromkeys(rival.field.precision for rival in self.rivals.chosen):
            judged = ours.write_samples(workload, peer.judged_samples(workload, precision))
            plans = ours.compile_plans(workload, precision, self.thread_counts, self.tools)
            for threads, plan in zip(self.thread_counts, plans, strict=True):
                sides.append(OurSide(precision, threads, plan, plan.outputs(judged), files))
        return sides

    def _ours(self, side: OurSide, times: list[float]) -> Contender:
        options = " ".join(ours.routines(self.workload, side.precision))
        sqnr = checked_sqnr(TUNE, side.precision, self.rivals.reference, side.outputs)
        return Contender(
            TUNE, side.precision, side.threads, options, times, sqnr, footprint=side.footprint()
        )

    def _theirs(self, side: PeerSide, times: list[float], our_sides: list[OurSide]) -> Contender:
        rival, reference = side.rival, self.rivals.reference
        runtime, precision = rival.field.peer, rival.field.precision
        lead = footprint = None
        if precision == INT8:
            plans = (one.outputs for one in our_sides if one.precision == INT8)
            worst = min(plans, key=lambda outputs: peer.sqnr(reference, outputs))
            lead = stats.worst_sqnr_difference(reference, worst, rival.outputs)
        if side.threads == 1:
            footprint = runtime.footprint(rival.config.file(), our_sides[0].samples[-1])
        sqnr = checked_sqnr(runtime.name, precision, reference, rival.outputs)
        return Contender(
            runtime.name, precision, side.threads, rival.config.name, times, sqnr, lead, footprint
        )
