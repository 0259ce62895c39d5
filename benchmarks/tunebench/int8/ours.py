"""Our side: compiles a task's model and runs it on the evaluation samples."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..support import BenchmarkError, cached, digest, run_json
from ..tuned import INT8, Tools
from .task import Outputs, Task


def compile_model(task: Task, tools: Tools, *options: str) -> Path:
    """The recipe and the summary are kept beside the file."""
    key = digest(task.source, task.calibration.name, *options)
    path = tools.folder_beside(task.source) / f"{key}.tuned"

    def make(output: Path) -> None:
        files: list[str | Path] = [task.source, "--calibration", task.calibration, "-o", output]
        recipe = ["--save-recipe", str(path.with_suffix(".recipe.json"))]
        summary = run_json(tools.compiler, "compile", *files, *recipe, *options, "--json")
        path.with_suffix(".summary.json").write_text(json.dumps(summary))

    return cached(path, make)


def read_summary(model: Path) -> dict[str, Any]:
    summary: dict[str, Any] = json.loads(model.with_suffix(".summary.json").read_text())
    return summary


def compile_int8(task: Task, tools: Tools) -> Path:
    path = compile_model(task, tools, "--routines", INT8)
    for layer in run_json(tools.compiler, "inspect", path, "--json")["layers"]:
        if layer["macs"] and layer["precision"] != INT8:
            raise BenchmarkError(
                f"{path}: {layer['name']} runs at {layer['precision']}, and the peers' in int8"
            )
    return path


def write_outputs(task: Task, tools: Tools, model: Path) -> Path:
    def make(path: Path) -> None:
        run_json(tools.runner, model, "--input", task.evaluation, "--output", path, "--json")

    return cached(model.with_name(f"{model.stem}-{digest(task.evaluation.name)}.npz"), make)


def outputs(task: Task, tools: Tools, model: Path) -> Outputs:
    with np.load(write_outputs(task, tools, model)) as file:
        (results,) = file.values()
    count = len(task.labels)
    return task.collect(np.split(results, count), range(count))
