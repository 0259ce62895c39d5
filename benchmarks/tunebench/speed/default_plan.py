"""Measures tune's default plan against each peer's fastest settings, accurate or not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..support import progress
from ..tuned import Tools
from . import ours, peer
from .comparison import OurSide, PeerSide, Rival, Rivals, checked_sqnr, find_reference, time_sides
from .default_report import ACCURATE_DB
from .mixing import Search
from .peer import Config, Field, Peer
from .results import DEFAULT, F32, INT8, TUNE, Contender
from .workload import Outputs, Workload

# A runner-up is timed too, if screening has it this close.
CLOSE = 1.05


def _settings(runtime: Peer, workload: Workload, reference: Outputs) -> Iterator[Rival]:
    def rival(field: Field, *members: Config) -> Rival:
        return Rival(field, *field.most_accurate(members, reference, workload.samples))

    def is_accurate(one: Rival) -> bool:
        return peer.sqnr(reference, one.outputs) >= ACCURATE_DB

    def in_type(one: Rival, float_type: str) -> Rival:
        if float_type == F32:
            return one
        name = f"{one.config.name}, {float_type}"
        return rival(one.field, replace(one.config, name=name, float_type=float_type))

    floats, int8 = (Field(runtime, workload, precision) for precision in (F32, INT8))
    best = [rival(field, *family) for field in (floats, int8) for family in field.families]
    checked_sqnr(runtime.name, F32, reference, best[0].outputs)
    mixable = [config for family in int8.families for config in family if config.mix]
    for float_type in runtime.float_types:
        found = [in_type(one, float_type) for one in best]
        yield from found
        # If all layers in this type miss the mark, so will any mix of it with int8.
        if mixable and is_accurate(found[0]):
            base = rival(int8, *mixable)
            if base.config.mix and not is_accurate(in_type(base, float_type)):
                search = Search(int8, base.config, base.config.mix, reference)
                if mixed := search.reach(ACCURATE_DB, float_type):
                    yield rival(int8, mixed)


def find_rivals(workload: Workload, peers: Sequence[Peer]) -> Rivals:
    """Every setting of every peer. This times nothing, so a busy machine does no harm."""
    reference = find_reference(workload, peers)
    rivals = [rival for one in peers for rival in _settings(one, workload, reference)]
    for rival in rivals:
        sqnr = peer.sqnr(reference, rival.outputs)
        progress(f"{sqnr:6.1f} dB: {rival.field.peer.name}, {rival.config.name}")
    return Rivals(reference, rivals)


def shortlist(times: Sequence[float], sqnrs: Sequence[float]) -> list[int]:
    """Which of a peer's settings may be its fastest, or its fastest accurate one."""
    order = sorted(range(len(times)), key=times.__getitem__)
    accurate = [index for index in order if sqnrs[index] >= ACCURATE_DB]
    return sorted(
        {i for group in (order, accurate) for i in group[:2] if times[i] <= times[group[0]] * CLOSE}
    )


def _finalists(rivals: Rivals) -> Iterator[Rival]:
    for runtime in dict.fromkeys(rival.field.peer for rival in rivals.chosen):
        own = [rival for rival in rivals.chosen if rival.field.peer is runtime]
        times = own[0].field.screen([rival.config for rival in own])
        sqnrs = [peer.sqnr(rivals.reference, rival.outputs) for rival in own]
        yield from (own[index] for index in shortlist(times, sqnrs))


def compare(
    workload: Workload, rivals: Rivals, tools: Tools, rounds: int, overhead_ms: dict[str, float]
) -> tuple[list[Contender], float]:
    """Returns all contenders, and the multiply-accumulates of an average round."""
    timed = workload.timed(rounds)
    (plan,) = ours.compile_plans(workload, DEFAULT, [1], tools)
    outputs = plan.outputs(ours.write_samples(workload, workload.samples))
    files = [ours.write_samples(workload, [sample]) for sample in timed]
    our_side = OurSide(DEFAULT, 1, plan, outputs, files)
    sides: list[OurSide | PeerSide] = [
        PeerSide(rival, 1, timed, overhead_ms[rival.field.peer.name])
        for rival in _finalists(rivals)
    ]
    # Between the peers, so that each pair is timed close together.
    sides.insert(len(sides) // 2, our_side)

    def contender(side: OurSide | PeerSide, times: list[float]) -> Contender:
        runtime, setting, found = TUNE, "", outputs
        if isinstance(side, PeerSide):
            rival = side.rival
            runtime, setting, found = rival.field.peer.name, rival.config.name, rival.outputs
        sqnr = checked_sqnr(runtime, DEFAULT, rivals.reference, found)
        return Contender(runtime, DEFAULT, 1, setting, times, sqnr)

    times = time_sides(workload, sides, rounds)
    return list(map(contender, sides, times)), our_side.macs()
