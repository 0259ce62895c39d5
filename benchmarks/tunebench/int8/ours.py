"""Our side: compiles a task's model and runs it on the evaluation samples."""

from pathlib import Path

import numpy as np

from ..support import BenchmarkError, cached, digest, run_json
from ..tuned import INT8, Tools
from .task import Outputs, Task


def compile_model(task: Task, tools: Tools, *options: str) -> Path:
    """The recipe is kept beside the file."""
    key = digest(task.source, task.calibration.name, *options)
    path = tools.folder_beside(task.source) / f"{key}.tuned"

    def make(output: Path) -> None:
        files: list[str | Path] = [task.source, "--calibration", task.calibration, "-o", output]
        recipe = ["--save-recipe", str(path.with_suffix(".recipe.json"))]
        run_json(tools.compiler, "compile", *files, *recipe, *options, "--json")

    return cached(path, make)


def compile_int8(task: Task, tools: Tools) -> Path:
    path = compile_model(task, tools, "--routines", INT8)
    for layer in run_json(tools.compiler, "inspect", path, "--json")["layers"]:
        if layer["macs"] and layer["precision"] != INT8:
            raise BenchmarkError(
                f"{path}: {layer['name']} runs at {layer['precision']}, and the peers' in int8"
            )
    return path


def outputs(task: Task, tools: Tools, model: Path) -> Outputs:
    def make(path: Path) -> None:
        run_json(tools.runner, model, "--input", task.evaluation, "--output", path, "--json")

    path = cached(model.with_name(f"{model.stem}-{digest(task.evaluation.name)}.npz"), make)
    with np.load(path) as file:
        (results,) = file.values()
    count = len(task.labels)
    return task.collect(np.split(results, count), range(count))
