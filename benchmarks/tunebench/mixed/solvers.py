"""Runs tune's two solvers so that they end at the same error. Needs only NumPy."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..int8 import ours
from ..int8.task import Task
from ..support import BenchmarkError, cached, digest
from ..tuned import Tools


def halves(task: Task) -> tuple[Task, Task]:
    """Splits the evaluation samples into those that steer the solvers and those that judge them."""
    count = len(task.labels)
    if count < 2:
        raise BenchmarkError(f"{task.evaluation}: expected at least 2 samples, found {count}")

    def part(name: str, cases: slice) -> Task:
        def make(path: Path) -> None:
            with np.load(task.evaluation) as file:
                arrays = {
                    key: np.concatenate(np.split(array, count)[cases])
                    for key, array in file.items()
                }
            np.savez(path, allow_pickle=False, **arrays)

        path = cached(task.folder / f"{name}-{digest(task.evaluation.name)}.npz", make)
        return replace(task, evaluation=path, labels=task.labels[cases])

    return part("validation", slice(count // 2)), part("untouched", slice(count // 2, None))


@dataclass(frozen=True)
class Bisection:
    """Its model, and ONE's errors: of all int8, of all fallback precision and of the model."""

    path: Path
    coarse: float
    fine: float
    final: float

    def ratio(self, error: float) -> float:
        """The --qerror-ratio whose target is `error`, or the nearest that there is."""
        if self.coarse <= self.fine:
            return 1.0
        return min(max((error - self.fine) / (self.coarse - self.fine), 0.0), 1.0)


def compile_model(task: Task, tools: Tools, *options: str) -> Path:
    """All plans of a model come from one profile. The user's own cache has no say in it."""
    profiles = tools.folder_beside(task.source) / "profiles"
    return ours.compile_model(task, tools, "--cache-dir", str(profiles), *options)


def bisect(task: Task, tools: Tools, *options: str) -> Bisection:
    options = "--validation", str(task.evaluation), "--bisection", "auto", *options
    steps = tools.folder_beside(task.source) / f"steps-{digest(task.key, *options)}"
    path = compile_model(task, tools, *options, "--save-intermediate", str(steps))
    for model in steps.glob("*.tuned"):
        model.unlink()
    errors = dict(line.split() for line in (steps / "errors.mpq.txt").read_text().splitlines())
    return Bisection(path, *(float(errors[name]) for name in ("Q8", "Q16", "FINAL")))


def search(task: Task, tools: Tools, ratio: float) -> Path:
    options = "--validation", str(task.evaluation), "--qerror-ratio", repr(ratio)
    return compile_model(task, tools, *options)
