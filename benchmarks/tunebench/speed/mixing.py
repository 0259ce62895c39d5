"""Mixed precision for a peer: leaves its most sensitive layers in float. Needs only NumPy."""

import json
import tempfile
from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..support import cached, digest
from . import peer
from .peer import Config, Field, Mix
from .results import F32
from .workload import Outputs

# Layers are ranked on one in so many of the samples.
RANKING_STRIDE = 8


@dataclass(frozen=True)
class Search:
    """It sees the evaluation samples, which can only favour the peer."""

    field: Field
    base: Config
    mix: Mix
    reference: Outputs

    def _path(self, kind: str, suffix: str, *more: str) -> Path:
        key = digest(self.base.name, self.field.workload.evaluation.name, *more)
        return self.field.folder / f"{kind}-{key}{suffix}"

    def _sqnr(self, layers: Collection[str], float_type: str, stride: int = 1) -> float:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"trial{self.base.file().suffix}")
            self.mix.write(layers, path)
            session = self.field.peer.open(path, 1, float_type)
            outputs = peer.run_all(session, self.field.workload.samples[::stride])
        return peer.sqnr([array[::stride] for array in self.reference], outputs)

    def _ranking(self) -> list[str]:
        """The layers, from the one that does the most harm if it alone is quantized."""

        def make(path: Path) -> None:
            found = {name: self._sqnr([name], F32, RANKING_STRIDE) for name in self.mix.layers()}
            path.write_text(json.dumps(found, indent=2) + "\n")

        alone = json.loads(cached(self._path("sensitivity", ".json"), make).read_text())
        return sorted(alone, key=alone.get)

    def reach(self, min_sqnr_db: float, float_type: str) -> Config | None:
        """Bisects for the fewest float layers that do. None if it takes all."""
        ranking = self._ranking()

        def reaches(count: int) -> bool:
            return self._sqnr(ranking[count:], float_type) >= min_sqnr_db

        def make(path: Path) -> None:
            path.write_text(f"{bisect_left(range(len(ranking)), True, lo=1, key=reaches)}\n")

        goal = str(min_sqnr_db), float_type
        count = int(cached(self._path("float-layers", ".txt", *goal), make).read_text())
        if count >= len(ranking):
            return None
        path = self._path("mixed", self.base.file().suffix, *goal)
        return Config(
            f"{self.base.name}, {count} of {len(ranking)} layers in {float_type}",
            partial(cached, path, partial(self.mix.write, ranking[count:])),
            float_type,
        )
