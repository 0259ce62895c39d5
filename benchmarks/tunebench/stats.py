"""Paired statistics, with seeded bootstrap intervals. Needs only NumPy."""

from collections.abc import Callable, Sequence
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
    return _bootstrap(lambda *draws: list(map(statistic, *draws)), *columns)


def _bootstrap(statistics: Callable[..., ArrayLike], *columns: ArrayLike) -> Estimate:
    """`statistics` takes all resamples at once, along a new first axis."""
    arrays = [np.asarray(column, np.float64) for column in columns]
    count = len(arrays[0])
    if count == 0 or any(array.shape != (count,) for array in arrays):
        shapes = [array.shape for array in arrays]
        raise ValueError(f"expected paired, non-empty columns, found shapes {shapes}")
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    values = np.asarray(statistics(*(array[draws] for array in arrays)))
    (value,) = np.asarray(statistics(*(array[np.newaxis] for array in arrays)))
    low, high = np.percentile(values, [2.5, 97.5], method="nearest")
    return Estimate(float(value), float(low), float(high))


def median_ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    """The median of the pairs' ratios, from which noise that a pair shares cancels."""
    return _bootstrap(lambda a, b: np.median(a / b, axis=1), numerators, denominators)


def total_ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    """For pairs that differ in their amount of work, so that the larger count for more."""
    return _bootstrap(lambda a, b: a.sum(axis=1) / b.sum(axis=1), numerators, denominators)


def mean_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    return bootstrap(lambda a, b: float(np.mean(a - b)), first, second)


def sqnr(reference: ArrayLike, outputs: ArrayLike) -> float:
    """Signal to noise in dB, over all samples together."""
    return _decibels(_energy(reference), _energy(_error(reference, outputs)))


def sqnr_difference(reference: ArrayLike, first: ArrayLike, second: ArrayLike) -> Estimate:
    """The SQNR of `first` less that of `second`. Samples are along the first axis."""
    noises = (_energy(_error(reference, outputs)) for outputs in (second, first))
    return bootstrap(_decibels, *noises)


def worst_sqnr(reference: Sequence[ArrayLike], outputs: Sequence[ArrayLike]) -> float:
    """That of a model's worst output. Pooled, large values would hide the loss of small ones."""
    return min(sqnr(*pair) for pair in zip(reference, outputs, strict=True))


def worst_sqnr_difference(
    reference: Sequence[ArrayLike], first: Sequence[ArrayLike], second: Sequence[ArrayLike]
) -> Estimate:
    """The worst_sqnr() of `first` less that of `second`."""
    signals = [_energy(output) for output in reference]
    noises = [
        _energy(_error(*pair))
        for side in (first, second)
        for pair in zip(reference, side, strict=True)
    ]

    def differences(*columns: NDArray[np.float64]) -> ArrayLike:
        signal, *sides = np.split(np.array([column.sum(axis=1) for column in columns]), 3)
        one, other = ((noise / signal).max(axis=0) for noise in sides)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(one == other, 0, 10 * np.log10(other / one))

    return _bootstrap(differences, *signals, *noises)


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
