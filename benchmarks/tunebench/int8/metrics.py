"""Task accuracy, in points out of 100. Needs only NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import stats
from .task import Outputs

TOP1 = "top-1"
ACCURACY = "accuracy"
SPEARMAN = "Spearman"

Column = NDArray[np.float64]


def score(metric: str, labels: NDArray[Any], outputs: Outputs) -> float:
    return _score(metric, labels, _answers(metric, outputs))


def difference(
    metric: str, labels: NDArray[Any], first: Outputs, second: Outputs
) -> stats.Estimate:
    def statistic(truth: Column, a: Column, b: Column) -> float:
        return _score(metric, truth, a) - _score(metric, truth, b)

    return stats.bootstrap(statistic, labels, _answers(metric, first), _answers(metric, second))


def _answers(metric: str, outputs: Outputs) -> Column:
    """Each case's class, or the cosine of its two sentences' mean tokens."""
    if metric != SPEARMAN:
        return np.asarray(outputs.reshape(len(outputs), -1).argmax(axis=1), np.float64)
    # Padding is zero, and a cosine does not tell a sum from a mean.
    vectors = outputs.sum(axis=2, dtype=np.float64)
    vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray((vectors[:, 0] * vectors[:, 1]).sum(axis=-1))


def _score(metric: str, labels: Column, answers: Column) -> float:
    if metric != SPEARMAN:
        return 100 * float(np.mean(answers == labels))
    first, second = _centered_ranks(labels), _centered_ranks(answers)
    # A resample of a few cases may hold one value only.
    return 100 * float(first @ second / (np.sqrt((first @ first) * (second @ second)) or 1))


def _centered_ranks(values: Column) -> Column:
    """Equal values share the mean of their ranks."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - (counts - 1) / 2)[groups]
    return np.asarray(ranks - ranks.mean())
