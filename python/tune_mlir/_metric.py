"""A Python function as a limit of the budget."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ._arrays import DTYPES, Array
from ._errors import UsageError

# Takes the outputs of some samples, by name, and those samples' numbers.
Metric: TypeAlias = Callable[[list[dict[str, Array]], list[int]], float]


def read_limit(
    metric: Metric | None, max_drop: float | None, max_rise: float | None
) -> tuple[str, float, bool] | None:
    """Gives the metric's name, its limit, and whether lower is better."""
    limits = [limit for limit in (max_drop, max_rise) if limit is not None]
    if metric is None:
        if limits:
            raise UsageError("max_metric_drop and max_metric_rise have no effect without metric")
        return None
    if not callable(metric):
        raise UsageError(f"metric is a {type(metric).__name__}, expected a function")
    if len(limits) != 1:
        raise UsageError(
            "metric needs either max_metric_drop, if it should be high, or max_metric_rise"
        )
    name = getattr(metric, "__name__", "")
    return name if name.isidentifier() else "metric", float(limits[0]), max_rise is not None


def adapt(metric: Metric) -> Callable[[list[list[Any]], list[int]], float]:
    def score(samples: list[list[Any]], numbers: list[int]) -> float:
        outputs = [
            {
                name: np.frombuffer(content, DTYPES[kind]).reshape(shape)
                for name, kind, shape, content in sample
            }
            for sample in samples
        ]
        value = metric(outputs, numbers)
        try:
            return float(value)
        except (TypeError, ValueError):
            raise UsageError(
                f"the metric returned a {type(value).__name__}, expected a number"
            ) from None

    return score
