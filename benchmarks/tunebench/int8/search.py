"""Finds the settings with which a peer's outputs are closest to the float model's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Protocol

import numpy as np

from .. import stats
from ..samples import spread
from ..support import cached, digest, progress
from .task import Outputs, Run, Task

MIN_SCREENING = 16

# A value for each of a peer's settings.
Settings = tuple[str, ...]


class Peer(Protocol):
    name: str
    version: str
    suffix: str

    def choices(self, task: Task) -> Sequence[Sequence[str]]:
        """The values of each setting; the search starts from the first of each."""

    def quantize(self, task: Task, settings: Settings, folder: Path, path: Path) -> None:
        """Writes `path`. What several settings share may be kept in `folder`."""

    def load(self, path: Path) -> Run: ...


@dataclass(frozen=True)
class Effort:
    finalists: int
    max_trials: int | None = None


@dataclass(frozen=True)
class Trial:
    settings: str
    screening_sqnr_db: float
    sqnr_db: float | None  # On all cases; finalists only.


@dataclass(frozen=True)
class Best:
    settings: str
    outputs: Outputs
    trials: list[Trial]


class KeptOutputs:
    """A model's outputs, computed once. The model is not loaded unless some are missing."""

    def __init__(self, task: Task, stem: Path, load: Callable[[], Run]) -> None:
        self._task, self._stem, self._load = task, stem, load

    def screening(self) -> Outputs:
        return self._part(self._screened())

    def all(self) -> Outputs:
        first = self._screened()
        rest = sorted(set(range(len(self._task.labels))) - set(first))
        parts = [self._part(cases) for cases in (first, rest) if cases]
        return np.concatenate(parts)[np.argsort(first + rest)]

    def _screened(self) -> list[int]:
        count = len(self._task.labels)
        return spread(range(count), max(MIN_SCREENING, count // 4))

    def _part(self, cases: list[int]) -> Outputs:
        key = digest(self._task.evaluation.name, str(cases))
        path = self._stem.with_name(f"{self._stem.name}-{key}.npy")
        cached(path, lambda file: np.save(file, self._task.run(self._load(), cases)))
        return np.asarray(np.load(path))


def descend(
    choices: Sequence[Sequence[str]], measure: Callable[[Settings], float], limit: int | None = None
) -> dict[Settings, float]:
    """Tries each setting's values in turn, keeping the best. Returns all that it measured."""
    best = tuple(values[0] for values in choices)
    scores: dict[Settings, float] = {}
    for index, values in enumerate(choices):
        for value in values:
            settings = (*best[:index], value, *best[index + 1 :])
            if settings not in scores and len(scores) != limit:
                scores[settings] = measure(settings)
        best = max(scores, key=scores.__getitem__)
    return scores


def find_best(peer: Peer, task: Task, reference: KeptOutputs, effort: Effort) -> Best:
    """Chooses on the evaluation samples themselves, which can only flatter the peer."""
    folder = task.folder / f"{peer.name.replace(' ', '').lower()}-{peer.version}-{task.key}"

    @cache
    def outputs(settings: Settings) -> KeptOutputs:
        stem = folder / "-".join(settings).replace(" ", "_").replace(".", "_")
        write = partial(peer.quantize, task, settings, folder)
        return KeptOutputs(
            task, stem, lambda: peer.load(cached(stem.with_suffix(peer.suffix), write))
        )

    def screen(settings: Settings) -> float:
        sqnr = stats.sqnr(reference.screening(), outputs(settings).screening())
        progress(f"{task.folder.name}: {peer.name}, {', '.join(settings)}: {sqnr:.2f} dB")
        return sqnr

    screened = descend(peer.choices(task), screen, effort.max_trials)
    final = {
        settings: stats.sqnr(reference.all(), outputs(settings).all())
        for settings in sorted(screened, key=screened.__getitem__, reverse=True)[: effort.finalists]
    }
    best = max(final, key=final.__getitem__)
    trials = [Trial(", ".join(key), sqnr, final.get(key)) for key, sqnr in screened.items()]
    return Best(", ".join(best), outputs(best).all(), trials)
