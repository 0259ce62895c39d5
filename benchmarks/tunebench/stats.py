"""Paired statistics, with seeded bootstrap intervals. Needs only NumPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 4000


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def bootstrap(statistic: Callable[..., float], *columns: ArrayLike) -> Estimate:
    """Resamples the same rows of every column, so that pairs stay together."""
    arrays = [np.asarray(column, np.float64) for column in columns]
    count = len(arrays[0])
    if count == 0 or any(array.shape != (count,) for array in arrays):
        shapes = [array.shape for array in arrays]
        raise ValueError(f"expected paired, non-empty columns, found shapes {shapes}")
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    values = [statistic(*(array[rows] for array in arrays)) for rows in draws]
    low, high = np.percentile(values, [2.5, 97.5], method="nearest")
    return Estimate(float(statistic(*arrays)), float(low), float(high))


def median_ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    """The median of the pairs' ratios, from which noise that a pair shares cancels."""
    return bootstrap(lambda a, b: float(np.median(a / b)), numerators, denominators)


def mean_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    return bootstrap(lambda a, b: float(np.mean(a - b)), first, second)


def sqnr(reference: ArrayLike, outputs: ArrayLike) -> float:
    """Signal to noise in dB, over all samples together."""
    return _decibels(_energy(reference), _energy(_error(reference, outputs)))


def sqnr_difference(reference: ArrayLike, first: ArrayLike, second: ArrayLike) -> Estimate:
    """The SQNR of `first` less that of `second`. Samples are along the first axis."""
    noises = (_energy(_error(reference, outputs)) for outputs in (second, first))
    return bootstrap(_decibels, *noises)


def max_difference(reference: ArrayLike, outputs: ArrayLike) -> float:
    """The largest error in any sample, as a share of that sample's range."""
    errors = np.abs(_rows(_error(reference, outputs))).max(axis=1)
    return float(np.max(errors / np.ptp(_rows(reference), axis=1)))


def _rows(values: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(values, np.float64)
    return array.reshape(len(array), -1)


def _error(reference: ArrayLike, outputs: ArrayLike) -> NDArray[np.float64]:
    if np.shape(reference) != np.shape(outputs):
        raise ValueError(f"expected shape {np.shape(reference)}, found {np.shape(outputs)}")
    return _rows(outputs) - _rows(reference)


def _energy(values: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(np.square(_rows(values)).sum(axis=1))


def _decibels(signal: NDArray[np.float64], noise: NDArray[np.float64]) -> float:
    if signal.sum() == noise.sum():  # Both may be 0.
        return 0.0
    with np.errstate(divide="ignore"):
        return float(10 * np.log10(signal.sum() / noise.sum()))
