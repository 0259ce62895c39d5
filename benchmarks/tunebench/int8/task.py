"""A model with its samples, and how its answers are scored. Needs only NumPy."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..support import digest

MASK = "attention_mask"

Sample = dict[str, NDArray[Any]]
Outputs = NDArray[np.float32]
Run = Callable[[Sample], Outputs]


def read_samples(path: Path) -> list[Sample]:
    """Each sample as a batch of one. Text loses its padding, so that no peer calibrates on it."""
    with np.load(path) as file:
        arrays = {name: file[name] for name in file if name != "labels"}
    samples = []
    for index in range(len(next(iter(arrays.values())))):
        length = int(arrays[MASK][index].sum()) if MASK in arrays else None
        samples.append({name: array[index : index + 1, :length] for name, array in arrays.items()})
    return samples


@dataclass(frozen=True, eq=False)
class Task:
    """Its evaluation samples form cases, which have a label each: an image, or two sentences."""

    source: Path  # What tune compiles.
    onnx: Path  # The same model for the peers.
    calibration: Path
    evaluation: Path
    labels: NDArray[Any]
    metric: str
    is_transformer: bool = False
    twin: Path | None = None  # The publisher's own int8 model.

    @property
    def folder(self) -> Path:
        return self.onnx.parent

    @cached_property
    def key(self) -> str:
        """Names what a quantizer is given. A sample file's name holds its digest."""
        return digest(self.onnx, self.calibration.name)

    @cached_property
    def cases(self) -> list[list[Sample]]:
        samples = read_samples(self.evaluation)
        size = len(samples) // len(self.labels)
        return [samples[start : start + size] for start in range(0, len(samples), size)]

    def run(self, run: Run, cases: Iterable[int]) -> Outputs:
        return self.collect([[run(sample) for sample in self.cases[case]] for case in cases], cases)

    def collect(self, results: Iterable[Iterable[Outputs]], cases: Iterable[int]) -> Outputs:
        """Stacks results as [case, sample, ...], with zeros where a token is padding."""
        return np.array(
            [
                [self._pad(result[0], sample) for result, sample in zip(row, inputs, strict=True)]
                for row, inputs in zip(results, (self.cases[case] for case in cases), strict=True)
            ]
        )

    @cached_property
    def _longest(self) -> int:
        return max(int(sample[MASK].size) for case in self.cases for sample in case)

    def _pad(self, result: Outputs, sample: Sample) -> Outputs:
        if MASK not in sample or result.ndim == 1:
            return result
        length = sample[MASK].size
        return np.pad(result[:length], [(0, self._longest - length), (0, 0)])
