"""How CPU time and memory grow with the layers and samples, on generated models.

The layers are tiny, so that what is measured is the work around the arithmetic.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .cost import measure
from .support import BenchmarkError

CHANNELS = 8
IMAGE = (1, CHANNELS, 4, 4)
USUAL_LAYERS = 50
USUAL_STEPS = 128
USUAL_SAMPLES = 1000
FEW_SAMPLES = 32

Command = list[str | Path]


def random(*shape: int, seed: int = 0) -> np.typing.NDArray[np.float32]:
    return np.random.default_rng(seed).normal(0, 0.2, shape).astype(np.float32)


class Workshop:
    """Each public method makes its files, and returns the command to measure."""

    def __init__(self, tools: Path, folder: Path) -> None:
        self.tools, self.folder = tools, folder
        self.tuned = folder / "model.tuned"

    def _save(
        self, nodes: list[onnx.NodeProto], weights: list[TensorProto], shape: tuple[int, ...]
    ) -> Path:
        given = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
        result = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
        graph = helper.make_graph(nodes, "growth", [given], [result], weights)
        path = self.folder / "model.onnx"
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
        return path

    def _residual(self, layers: int) -> Path:
        """Blocks of two convs. Their shapes repeat, so timing them is no part of the growth."""
        nodes, weights, x = [], [], "x"
        for i in range(0, layers, 2):
            for index, scale in ((i, 1), (i + 1, layers**-0.5)):
                values = random(CHANNELS, CHANNELS, 1, 1, seed=index) * np.float32(scale)
                weights.append(numpy_helper.from_array(values, f"w{index}"))
            nodes += [
                helper.make_node("Conv", [x, f"w{i}"], [f"a{i}"]),
                helper.make_node("Relu", [f"a{i}"], [f"b{i}"]),
                helper.make_node("Conv", [f"b{i}", f"w{i + 1}"], [f"c{i}"]),
                helper.make_node("Add", [f"c{i}", x], [x := f"d{i}"]),
            ]
        return self._save(nodes, weights, IMAGE)

    def _samples(self, count: int, *, apart: bool = False) -> Path:
        path, values = self.folder / "samples.npz", random(count, *IMAGE)
        arrays = {f"x/{i}": one for i, one in enumerate(values)} if apart else {"x": values}
        np.savez(path, allow_pickle=False, **arrays)
        return path

    def _compile(self, model: Path, *options: str | Path) -> Command:
        return [
            self.tools / "tune",
            "compile",
            model,
            "-o",
            self.tuned,
            "--json",
            "--jobs=1",
            *options,
        ]

    def _run(self, compile_command: Command, samples: str | Path) -> Command:
        measure(*compile_command)
        output = self.folder / "outputs.npz"
        return [
            self.tools / "tune-run",
            self.tuned,
            "--input",
            samples,
            "--output",
            output,
            "--json",
        ]

    def compile_float(self, layers: int) -> Command:
        return self._compile(self._residual(layers))

    def compile_int8(self, layers: int, samples: int = FEW_SAMPLES) -> Command:
        options = ["--routines", "cpu:qint8", "--calibration"]
        return self._compile(self._residual(layers), *options, self._samples(samples))

    def compile_in_budget(self, layers: int, samples: int = FEW_SAMPLES) -> Command:
        return self._compile(self._residual(layers), "--calibration", self._samples(samples))

    def search(self, layers: int) -> Command:
        """Plain int8 misses this budget, so each layer's sensitivity is measured."""
        options = "--routines", "cpu:qint8,cpu:qint16", "--min-sqnr", "50"
        return [*self.compile_in_budget(layers), *options]

    def compile_lstm(self, steps: int) -> Command:
        weights = [numpy_helper.from_array(random(1, 4 * CHANNELS, CHANNELS), n) for n in "wr"]
        node = helper.make_node("LSTM", ["x", "w", "r"], ["y"], hidden_size=CHANNELS)
        return self._compile(self._save([node], weights, (steps, 1, CHANNELS)))

    def load_lstm(self, steps: int) -> Command:
        return self._run(self.compile_lstm(steps), "random")

    def run_samples(self, count: int, *, apart: bool = False) -> Command:
        return self._run(self.compile_float(USUAL_LAYERS), self._samples(count, apart=apart))


CASES: list[tuple[str, str, int, Callable[[Workshop, int], Command]]] = [
    ("Compile in f32", "layers", USUAL_LAYERS, Workshop.compile_float),
    ("Compile in int8", "layers", USUAL_LAYERS, Workshop.compile_int8),
    ("Compile within a budget", "layers", USUAL_LAYERS, Workshop.compile_in_budget),
    ("Search for a tight budget", "layers", USUAL_LAYERS, Workshop.search),
    ("Compile an LSTM", "steps", USUAL_STEPS, Workshop.compile_lstm),
    ("Load and run an LSTM", "steps", USUAL_STEPS, Workshop.load_lstm),
    ("Compile in int8", "samples", USUAL_SAMPLES, lambda w, n: w.compile_int8(USUAL_LAYERS, n)),
    (
        "Compile within a budget",
        "samples",
        USUAL_SAMPLES,
        lambda w, n: w.compile_in_budget(USUAL_LAYERS, n),
    ),
    ("Run one array", "samples", USUAL_SAMPLES, Workshop.run_samples),
    ("Run numbered arrays", "samples", USUAL_SAMPLES, lambda w, n: w.run_samples(n, apart=True)),
]


def compare(small: float, large: float, digits: int) -> str:
    return f"{small:.{digits}f} to {large:.{digits}f} ({large / small:.1f}x)"


def measure_again(command: Command) -> dict[str, Any]:
    """The first run fills the cache of timings."""
    measure(*command)
    return measure(*command)


def report(workshop: Workshop, factor: int, only: str) -> None:
    print("| Work | Size | CPU time, s | Peak memory, MiB |\n|---|---|---|---|")
    for name, unit, usual, make in CASES:
        if only not in f"{name} {unit}":
            continue
        small, large = (measure_again(make(workshop, size)) for size in (usual, usual * factor))
        time = compare(small["cpu_seconds"], large["cpu_seconds"], 2)
        memory = compare(small["peak_rss_bytes"] / 2**20, large["peak_rss_bytes"] / 2**20, 0)
        print(
            f"| {name} | {usual:,} to {usual * factor:,} {unit} | {time} | {memory} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--factor", type=int, default=10)
    parser.add_argument("--only", default="", help="the rows whose name or unit has this text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TUNE_CACHE_DIR"] = folder
        try:
            report(Workshop(options.tools, Path(folder)), options.factor, options.only)
        except BenchmarkError as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
