"""KL divergence from the float model, over all logits at all positions."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..stats import Estimate, total_ratio
from ..support import BenchmarkError, cached
from .catalog import Export
from .engine import Logits, Text
from .onnxruntime_peer import ExportedDecoder
from .texts import Corpus

Scorer = Callable[[Text], Logits]


@dataclass(frozen=True)
class Divergence:
    """In nats, with an entry for each sequence."""

    sums: list[float]
    lengths: list[int]
    firsts: list[float]  # At the first position, where activations are largest.

    @property
    def mean(self) -> Estimate:
        return total_ratio(self.sums, self.lengths)

    @property
    def first(self) -> float:
        return float(np.mean(self.firsts))


def _log_softmax(logits: Logits) -> NDArray[np.float64]:
    shifted = logits.astype(np.float64) - logits.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))


def kl_by_position(reference: Logits, logits: Logits) -> list[float]:
    if logits.shape != reference.shape:
        raise BenchmarkError(f"found logits of shape {logits.shape}, expected {reference.shape}")
    rows = zip(map(_log_softmax, reference), map(_log_softmax, logits), strict=True)
    return [float(np.exp(expected) @ (expected - found)) for expected, found in rows]


class Reference:
    """ONNX Runtime's logits for the float export, on the test sequences."""

    def __init__(self, export: Export, corpus: Corpus) -> None:
        self.export, self.folder, self.texts = export, corpus.folder / "logits", corpus.test
        self.open_decoder = cache(lambda: ExportedDecoder(export, 1))

    def logits(self, index: int) -> Logits:
        def make(path: Path) -> None:
            np.save(path, self.open_decoder().score(self.texts[index]))

        return np.asarray(np.load(cached(self.folder / f"{index}.npy", make)))

    def compare(self, score: Scorer, count: int | None = None) -> Divergence:
        """On the first `count` sequences, or all."""
        rows: Sequence[list[float]] = [
            kl_by_position(self.logits(index), score(text))
            for index, text in enumerate(self.texts[:count])
        ]
        return Divergence(list(map(sum, rows)), list(map(len, rows)), [row[0] for row in rows])

    def compare_once(
        self, record: Path, open_scorer: Callable[[], Scorer], count: int | None = None
    ) -> Divergence:
        def make(path: Path) -> None:
            path.write_text(json.dumps(asdict(self.compare(open_scorer(), count))))

        return Divergence(**json.loads(cached(record, make).read_text()))
