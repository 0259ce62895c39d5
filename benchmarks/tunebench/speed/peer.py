"""What the peers share: choosing the best configuration, its outputs, and timing from Python."""

import json
import math
import statistics
import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

import numpy as np

from .. import latency, machine, stats
from ..int8.task import Sample
from ..latency import ROUND_SECONDS
from ..support import cached, digest
from .results import F32, Footprint
from .workload import Outputs, Workload, read_outputs

WARM_UP_RUNS = 3
SCREENING_ROUNDS = 8
# Float outputs are only checked, which takes few samples.
FLOAT_SAMPLES = 4
# Times closer than this cannot be told apart.
TIE = 1.01

# Runs a model once, and returns the milliseconds that this took.
Lap = Callable[[], float]


class Session(Protocol):
    def run(self, sample: Sample) -> Outputs: ...

    def bind(self, sample: Sample) -> Lap:
        """The lap converts, copies and allocates no input or output."""


@dataclass(frozen=True)
class Mix:
    """How a quantized model is made with some of its layers left in float."""

    layers: Callable[[], list[str]]
    write: Callable[[Collection[str], Path], None]  # Takes the layers to quantize.


@dataclass(frozen=True)
class Config:
    name: str
    file: Callable[[], Path]  # Makes it, unless it is there.
    float_type: str = F32  # Of the layers that are not quantized.
    mix: Mix | None = None


class Peer(Protocol):
    name: str
    version: str
    float_types: tuple[str, ...]  # Those that it has on this CPU, starting with f32.

    def families(self, workload: Workload, precision: str, folder: Path) -> list[list[Config]]:
        """The members of a family run the same kernels, and differ in accuracy alone.

        Of families that are as fast, the earlier wins.
        """

    def open(self, path: Path, threads: int, float_type: str = F32) -> Session: ...

    def write_trivial(self, folder: Path) -> Path:
        """A model that computes one ReLU of its input `x`."""

    def footprint(self, path: Path, sample: Path) -> Footprint | None:
        """None if no target is about it."""


def clocked(call: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> Lap:
    def lap() -> float:
        start = clock()
        call()
        return (clock() - start) * 1000

    return lap


def median_ms(lap: Lap) -> float:
    """One round, as tune-run does it, except that a slow model warms up in fewer runs."""
    deadline = time.perf_counter() + ROUND_SECONDS
    for _ in range(WARM_UP_RUNS):
        lap()
        if time.perf_counter() > deadline:
            break
    deadline = time.perf_counter() + ROUND_SECONDS
    times = [lap()]
    while time.perf_counter() < deadline:
        times.append(lap())
    return statistics.median(times)


def wait_until_idle() -> None:
    """A peer's workers spin after a run, which would slow whatever is timed next."""
    step = 0.005
    for _ in range(400):
        before = time.process_time()
        time.sleep(step)
        if time.process_time() - before < step / 10:
            return


def overhead_ms(peer: Peer) -> float:
    """What a timed call costs if the model does nothing."""
    with tempfile.TemporaryDirectory() as folder:
        session = peer.open(peer.write_trivial(Path(folder)), threads=1)
        lap = session.bind({"x": np.ones((1, 1), np.float32)})
        return min(median_ms(lap) for _ in range(3))


def fastest(times: Sequence[float]) -> int:
    return next(index for index, ms in enumerate(times) if ms <= min(times) * TIE)


def judged_samples(workload: Workload, precision: str) -> list[Sample]:
    return workload.samples[:FLOAT_SAMPLES] if precision == F32 else workload.samples


def sqnr(reference: Outputs, outputs: Outputs) -> float:
    """Against as many samples of the reference as there are."""
    if not all(np.isfinite(array).all() for array in outputs):
        return -math.inf
    return stats.worst_sqnr([array[: len(outputs[0])] for array in reference], outputs)


def run_all(session: Session, samples: Sequence[Sample]) -> Outputs:
    return [np.stack(arrays) for arrays in zip(*map(session.run, samples), strict=True)]


def file_stem(name: str) -> str:
    return name.replace(", ", "-").replace(" ", "_")


@dataclass(frozen=True)
class Field:
    """A peer's configurations for one model and precision. Nothing here depends on our tools."""

    peer: Peer
    workload: Workload
    precision: str

    @cached_property
    def folder(self) -> Path:
        # Choices and outputs depend on which kernels the CPU allows.
        key = digest(
            self.workload.key, self.peer.version, machine.cpu_name(), machine.cpu_features()
        )
        return self.workload.folder / f"{self.peer.name.lower()}-{key}"

    @cached_property
    def families(self) -> list[list[Config]]:
        return self.peer.families(self.workload, self.precision, self.folder)

    def open(self, config: Config, threads: int) -> Session:
        return self.peer.open(config.file(), threads, config.float_type)

    def outputs(self, config: Config, samples: Sequence[Sample]) -> Outputs:
        """`samples` are the first of the workload's."""

        def make(path: Path) -> None:
            np.savez(path, *run_all(self.open(config, threads=1), samples))

        key = digest(config.name, self.workload.evaluation.name, str(len(samples)))
        return read_outputs(cached(self.folder / f"outputs-{self.precision}-{key}.npz", make))

    def screen(self, configs: Sequence[Config]) -> list[float]:
        """The milliseconds that each takes, which are measured once."""

        def make(path: Path) -> None:
            (sample,) = self.workload.timed(rounds=1)
            # The choice is kept, so other work on the machine must not sway it. CPU time leaves
            # most of that out, and the rest only ever adds time.
            laps = (self.open(config, threads=1).bind(sample) for config in configs)
            timers = [partial(median_ms, clocked(lap, time.process_time)) for lap in laps]
            times = map(min, latency.interleave(timers, SCREENING_ROUNDS))
            found = {config.name: ms for config, ms in zip(configs, times, strict=True)}
            path.write_text(json.dumps(found, indent=2) + "\n")

        key = digest(*(config.name for config in configs))
        path = cached(self.folder / f"screening-{key}.json", make)
        return list(json.loads(path.read_text()).values())

    def most_accurate(
        self, configs: Sequence[Config], reference: Outputs, samples: Sequence[Sample]
    ) -> tuple[Config, Outputs]:
        members = ((config, self.outputs(config, samples)) for config in configs)
        return max(members, key=lambda member: sqnr(reference, member[1]))

    def best(self, reference: Outputs) -> tuple[Config, Outputs]:
        """The most accurate member of the fastest family, with its outputs."""
        leaders = [family[0] for family in self.families]
        family = self.families[fastest(self.screen(leaders)) if len(leaders) > 1 else 0]
        return self.most_accurate(family, reference, judged_samples(self.workload, self.precision))
