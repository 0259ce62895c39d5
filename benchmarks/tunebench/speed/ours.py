"""Our side: compiles, runs and times a workload with the command-line tools."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..int8.task import Sample
from ..latency import ROUND_SECONDS
from ..support import cached, digest, run_json
from ..tuned import Tools
from .results import DEFAULT, F32, INT8
from .workload import Outputs, Workload, read_outputs

# Where the default method starts from. Its trials take half of a compile, and change no speed.
METHOD = "mse:clip-weight=4"
RECOVERY_STEPS = ("equalize", "smooth", "correct-bias")


def write_samples(workload: Workload, samples: Sequence[Sample]) -> Path:
    arrays = {
        f"{name}/{index}": array
        for index, sample in enumerate(samples)
        for name, array in sample.items()
    }
    key = digest(*(part for name, array in arrays.items() for part in (name, array.tobytes())))
    path = workload.folder / "samples" / f"{key}.npz"
    return cached(path, lambda file: np.savez(file, allow_pickle=False, **arrays))


def routines(workload: Workload, precision: str) -> list[str]:
    """The counterpart of what the peers do: for transformers, their best mixes in float."""
    if precision == DEFAULT:
        return []
    if precision == F32:
        return ["--routines", "cpu"]
    if workload.is_transformer:
        return ["--routines", "cpu,cpu:qint8,cpu:qint8dyn", "--no-budget"]
    return ["--routines", "cpu:qint8"]


@dataclass(frozen=True)
class Plan:
    """A .tuned file, with its recipe beside it."""

    path: Path
    tools: Tools

    def benchmark(self, sample: Path) -> dict[str, Any]:
        length = ["--runs", "1", "--seconds", str(ROUND_SECONDS)]
        return run_json(
            self.tools.runner, self.path, "--benchmark", "--input", sample, *length, "--json"
        )

    def outputs(self, samples: Path) -> Outputs:
        def make(path: Path) -> None:
            run_json(self.tools.runner, self.path, "--input", samples, "--output", path, "--json")

        return read_outputs(cached(self.path.with_name(f"{self.path.stem}-{samples.name}"), make))

    def recovery_options(self) -> list[str]:
        """Has another compile take the same steps, with no trial."""
        entry = json.loads(self.path.with_suffix(".recipe.json").read_text())["entries"][0]
        kept = entry.get("recovery", [])
        return [f"--{step}={'on' if step in kept else 'off'}" for step in RECOVERY_STEPS]


def compile_plans(
    workload: Workload, precision: str, thread_counts: Sequence[int], tools: Tools
) -> list[Plan]:
    """A plan for each thread count, each tuned on its own."""
    folder = tools.folder_beside(workload.folder / workload.source.name)
    # Timings are kept with the plans, so that none comes from a run on a busier machine.
    options = [*routines(workload, precision), "--cache-dir", str(folder / "timings")]
    for name, shape in workload.shapes.items():
        options += ["--input-shape", f"{name}={'x'.join(map(str, shape))}"]
    if precision != F32:
        options += ["--calibration", str(workload.calibration)]
    if precision == INT8:
        # The benchmark measures the error itself, so the compiler's own check gets one sample.
        validation = write_samples(workload, workload.samples[:1])
        options += ["--method", METHOD, "--validation", str(validation)]

    def compile_plan(threads: int, *more: str) -> Plan:
        path = folder / f"{precision}-{threads}-{digest(workload.key, *options, *more)}.tuned"

        def make(output: Path) -> None:
            files = [
                workload.source,
                "-o",
                output,
                "--save-recipe",
                path.with_suffix(".recipe.json"),
            ]
            run_json(
                tools.compiler,
                "compile",
                *map(str, files),
                *options,
                *more,
                "--threads",
                threads,
                "--json",
            )

        return Plan(cached(path, make), tools)

    first = compile_plan(thread_counts[0])
    recovery = [] if precision == F32 else first.recovery_options()
    return [first, *(compile_plan(threads, *recovery) for threads in thread_counts[1:])]
