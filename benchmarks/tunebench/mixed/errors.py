"""The error of a model with any number of outputs. Needs only NumPy."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import stats

# One sample's outputs, in the model's order, each as a batch of one.
Answer = list[NDArray[Any]]


def read_answers(path: Path, count: int) -> list[Answer]:
    """From a file that tune-run wrote."""
    with np.load(path) as file:
        outputs = [np.split(array, count) for array in file.values()]
    return [list(answer) for answer in zip(*outputs, strict=True)]


def _by_output(
    expected: Sequence[Answer], found: Sequence[Answer]
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """All samples of each output, flat. The padding after a sentence's tokens is dropped."""
    for wanted, got in zip(zip(*expected, strict=True), zip(*found, strict=True), strict=True):
        cut = [b.ravel()[: a.size] for a, b in zip(wanted, got, strict=True)]
        yield np.concatenate([a.ravel() for a in wanted]), np.concatenate(cut)


def mean_absolute(expected: Sequence[Answer], found: Sequence[Answer]) -> float:
    """ONE's error, in which each output counts the same."""
    return fmean(np.abs(a - b).mean(dtype=np.float64) for a, b in _by_output(expected, found))


def worst_sqnr(expected: Sequence[Answer], found: Sequence[Answer]) -> float:
    return min(stats.sqnr(a[None], b[None]) for a, b in _by_output(expected, found))
