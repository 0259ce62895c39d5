"""A model with the samples that it is quantized, judged and timed on. Needs only NumPy."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..int8.task import MASK, Sample, read_samples
from ..support import digest

# An array for each output of a model, in its order, with the samples along the first axis.
Outputs = list[NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Workload:
    source: Path
    folder: Path  # For what is made from it.
    calibration: Path
    evaluation: Path
    is_transformer: bool = False  # Or another network of layer norms and matrix products.
    heads: int = 0  # Of an attention that can be fused for ONNX Runtime.
    varies: bool = False  # Whether inputs differ in length.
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
        if self.varies:
            return {}
        return {name: list(array.shape) for name, array in self.samples[0].items()}

    def timed(self, rounds: int) -> list[Sample]:
        """A sample for each round. Lengths that vary are at evenly spaced quantiles."""
        if not self.varies:
            return self.samples[:1] * rounds
        ordered = sorted(self.samples, key=lambda sample: sample[MASK].size)
        return [ordered[(2 * index + 1) * len(ordered) // (2 * rounds)] for index in range(rounds)]


def read_outputs(path: Path) -> Outputs:
    with np.load(path) as file:
        return list(file.values())
