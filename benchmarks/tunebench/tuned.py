"""Our side: compiles and runs models with the command-line tools."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .latency import MIN_RUNS
from .models import OUTPUT_NAME
from .samples import Samples
from .support import cached, digest, run_json

FLOAT = "cpu"
INT8 = "cpu:qint8"


class Tools:
    """A folder with tune and tune-run, and what they measure of this CPU."""

    def __init__(self, folder: Path) -> None:
        self.compiler = folder / "tune"
        self.runner = folder / "tune-run"
        peak = run_json(self.runner, "--peak", "--json")
        self.isa: str = peak["isa"]
        self.peak_gmacs: dict[str, float] = peak["peak_gmacs"]
        self.digest = digest(self.compiler, self.runner, self.isa)

    def folder_beside(self, source: Path) -> Path:
        """Where these tools' files for a model go. Those of other builds are deleted."""
        folder = source.parent / f"tune-{self.digest}"
        for other in source.parent.glob("tune-*"):
            if other != folder:
                shutil.rmtree(other)
        return folder


@dataclass(frozen=True)
class TunedModel:
    """A .tuned file and the way to run it."""

    name: str
    path: Path
    samples: Samples
    threads: int
    tools: Tools

    def _run(self, *options: str | Path | float) -> dict[str, Any]:
        return run_json(self.tools.runner, self.path, *options, "--threads", self.threads, "--json")

    def _benchmark(self, seconds: float) -> dict[str, Any]:
        length = ["--runs", str(MIN_RUNS), "--seconds", str(seconds)]
        return self._run("--benchmark", "--input", self.samples.timing, *length)

    def median_ms(self, seconds: float) -> float:
        return float(self._benchmark(seconds)["median_ms"])

    def peak_rss_bytes(self) -> int:
        return int(self._benchmark(seconds=0)["peak_rss_bytes"])

    def outputs(self, images: Path) -> NDArray[np.float32]:
        path = self.path.parent / "outputs" / f"{digest(self.path, images.name)}.npz"
        cached(path, lambda output: self._run("--input", images, "--output", output))
        with np.load(path) as file:
            return np.asarray(file[OUTPUT_NAME])

    def macs(self) -> int:
        return int(run_json(self.tools.compiler, "inspect", self.path, "--json")["macs"])


def compile_model(
    source: Path, precision: str, samples: Samples, threads: int, tools: Tools
) -> TunedModel:
    folder = tools.folder_beside(source)
    calibration = [] if precision == FLOAT else ["--calibration", str(samples.calibration)]
    name = "f32" if precision == FLOAT else "int8"
    path = folder / f"{name}-{digest(source, str(threads), *calibration)}.tuned"

    def make(output: Path) -> None:
        options = ["--routines", precision, "--threads", str(threads), *calibration]
        recipe = ["--no-cache", "--save-recipe", str(path.with_suffix(".recipe.json"))]
        run_json(tools.compiler, "compile", source, "-o", output, *options, *recipe, "--json")

    return TunedModel(name, cached(path, make), samples, threads, tools)
