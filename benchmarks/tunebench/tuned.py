"""The command-line tools under test."""

import shutil
from pathlib import Path

from .support import digest, run_json

FLOAT = "cpu"
INT8 = "cpu:qint8"


def reference_share(tools: Path, model: Path, samples: Path) -> float:
    """The share of a run on the first sample that reference routines take."""
    options = "--benchmark", "--layers", "--json", "--runs", 3, "--seconds", 0.3
    calls = run_json(tools / "tune-run", model, "--input", samples, *options)["calls"]
    slow = sum(call["median_ms"] for call in calls if call["routine"].endswith("/reference"))
    return float(slow and slow / sum(call["median_ms"] for call in calls))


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
