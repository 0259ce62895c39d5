"""Our side, through the Python package."""

import json
import pickle
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import tune_mlir

from .. import cost
from ..support import cached, digest
from .catalog import Export
from .divergence import Divergence, Reference
from .engine import Arrays, Logits, Text, Tokens, score_by_steps
from .onnxruntime_peer import for_decoder
from .texts import Corpus

LOADS = 3
STEPPED = 2  # The test sequences that are also fed token by token.


@cache
def _digest_build() -> str:
    """Of the libraries that this process has loaded."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    files = {Path(line.split(maxsplit=5)[-1].removesuffix(" (deleted)")) for line in lines}
    package = Path(tune_mlir.__file__).parent.resolve()
    own = (file for file in files if file.name.startswith("libtune") or file.parent == package)
    return digest(*sorted(own))


class TunedDecoder:
    def __init__(self, path: Path, threads: int) -> None:
        self.model = tune_mlir.load(path, threads=threads)
        self.session = self.model.session()

    def start(self, encoded: Arrays) -> None:
        self.session.reset()
        self.session.set(encoded)

    def feed(self, tokens: Tokens) -> Logits:
        return self.session.feed(tokens)

    def score(self, text: Text) -> Logits:
        self.start(text.encoded)
        return np.asarray(self.session.run({"input_ids": text.tokens[np.newaxis]})["logits"][0])


def encode(encoder: tune_mlir.Model, source: Arrays) -> Arrays:
    return for_decoder(source, encoder.run(source)["last_hidden_state"])


@dataclass(frozen=True)
class Plan:
    """A .tuned file, in a folder of its own."""

    path: Path

    @property
    def cost(self) -> dict[str, Any]:
        """That of its compile, with the summary as `output`."""
        return dict(json.loads(self.path.with_name("cost.json").read_text()))

    def open(self, threads: int) -> TunedDecoder:
        return TunedDecoder(self.path, threads)

    def compare(self, reference: Reference) -> Divergence:
        return reference.compare_once(self._record("whole"), lambda: self.open(1).score)

    def compare_by_steps(self, reference: Reference) -> Divergence:
        decoder = cache(lambda: self.open(1))
        return reference.compare_once(
            self._record("steps"), lambda: lambda text: score_by_steps(decoder(), text), STEPPED
        )

    def time_load(self, text: Text) -> float:
        """Seconds from the file to the logits of one token, so that lazy work counts too."""
        times = []
        for _ in range(LOADS):
            start = time.perf_counter()
            decoder = self.open(1)
            decoder.start(text.encoded)
            decoder.feed(text.tokens[:1])
            times.append(time.perf_counter() - start)
            del decoder
        return statistics.median(times)

    def _record(self, kind: str) -> Path:
        return self.path.with_name(f"kl-{kind}-{_digest_build()}.json")


class Compiler:
    """Keeps a model's plans until the build changes, or with `reuse`, beyond that."""

    def __init__(self, export: Export, corpus: Corpus, reuse: bool) -> None:
        self.export, self.corpus, self.reuse = export, corpus, reuse

    def decoder(self, **options: Any) -> Plan:
        texts = self.corpus.calibration
        samples: list[Arrays] = [
            {"input_ids": text.tokens[np.newaxis], **text.encoded} for text in texts
        ]
        return self._compile(self.export.decoder, samples, options)

    def encoder(self, **options: Any) -> Plan:
        samples = [text.source for text in self.corpus.calibration]
        return self._compile(self.export.encoder, samples, options)

    def _compile(self, source: Path, samples: list[Arrays], options: dict[str, Any]) -> Plan:
        name = "-".join(f"{key}={value}" for key, value in options.items()) or "default"
        folder = self.corpus.folder / "tune" / source.stem / name
        earlier = sorted(folder.glob("*/model.tuned"))
        if self.reuse and earlier:
            return Plan(earlier[0])

        def make(path: Path) -> None:
            with tempfile.NamedTemporaryFile() as file:
                pickle.dump({"calibration": samples, **options}, file)
                file.flush()
                program = sys.executable, "-m", f"{__package__}.compiler"
                spent = cost.measure(*program, source, path, file.name)
            path.with_name("cost.json").write_text(json.dumps(spent))
            for other in earlier:
                shutil.rmtree(other.parent)

        return Plan(cached(folder / _digest_build() / "model.tuned", make))
