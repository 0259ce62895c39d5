"""A model with the samples that it is quantized, judged and timed on. Needs only NumPy."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..int8.task import MASK, Sample, read_samples
from ..support import BenchmarkError, digest

# An array for each output of a model, in its order, with the samples along the first axis.
Outputs = list[NDArray[Any]]

# The symbolic dimension of a model whose inputs vary in length.
SEQUENCE = "sequence"


@dataclass(frozen=True, eq=False)
class Workload:
    source: Path
    folder: Path  # For what is made from it.
    calibration: Path
    evaluation: Path
    is_transformer: bool = False  # Or another network of layer norms and matrix products.
    heads: int = 0  # Of an attention that can be fused for ONNX Runtime.
    lengths: tuple[int, ...] = ()  # Our entry points, if inputs vary in length.
    twin: Path | None = None  # The publisher's own int8 model.
    translation: Path | None = None  # A TFLite source as ONNX, for the other peers.
    note: str = ""

    @property
    def onnx(self) -> Path:
        return self.translation or self.source

    @cached_property
    def key(self) -> str:
        """Names what a quantizer is given. A sample file's name holds its digest."""
        return digest(self.source, self.calibration.name)

    @cached_property
    def samples(self) -> list[Sample]:
        return read_samples(self.evaluation)

    @property
    def shapes(self) -> dict[str, list[int]]:
        """Of each input, or of none if they vary."""
        if self.lengths:
            return {}
        return {name: list(array.shape) for name, array in self.samples[0].items()}

    def timed(self, rounds: int) -> list[Sample]:
        """A sample for each round. Lengths that vary are at evenly spaced quantiles."""
        if not self.lengths:
            return self.samples[:1] * rounds
        ordered = sorted(self.samples, key=lambda sample: sample[MASK].size)
        return [ordered[(2 * index + 1) * len(ordered) // (2 * rounds)] for index in range(rounds)]

    def pad(self, sample: Sample) -> Sample:
        """Adds masked tokens up to our next entry point."""
        if not self.lengths:
            return sample
        length = sample[MASK].size
        if length > max(self.lengths):
            raise BenchmarkError(
                f"{self.evaluation}: expected at most {max(self.lengths)} tokens, found {length}"
            )
        extra = min(size for size in self.lengths if size >= length) - length
        return {name: np.pad(array, [(0, 0), (0, extra)]) for name, array in sample.items()}

    def useful_share(self, sample: Sample) -> float:
        """The share of our work on `sample` that is not for padding."""
        return sample[MASK].size / self.pad(sample)[MASK].size if self.lengths else 1


def read_outputs(path: Path) -> Outputs:
    with np.load(path) as file:
        return list(file.values())
