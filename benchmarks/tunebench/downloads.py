"""Compares published model files with their own runtime: outputs, speed and compile time."""

import argparse
import math
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import tune_mlir

from . import cli
from .latency import ROUND_SECONDS, lap, race
from .machine import cpu_name
from .oracles import Arrays
from .published import MODELS, Array, Draw, Published
from .quantized import unrounded
from .report import Row, interval, table
from .stats import median_ratio, worst_sqnr
from .support import BenchmarkError, progress
from .tuned import reference_share

Run = Callable[[Arrays], list[Array]]


@dataclass(frozen=True)
class Results:
    cpu: str
    rows: list[Row]


def open_runtime(path: Path, *, optimized: bool = True) -> Run:
    """On one thread. Unoptimized, ONNX Runtime keeps the graph and LiteRT uses plain loops."""
    if path.suffix == ".onnx":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        if not optimized:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(path, options)
        return lambda feed: session.run(None, feed)

    kernels = OpResolverType.AUTO if optimized else OpResolverType.BUILTIN_REF
    lite = Interpreter(str(path), num_threads=1, experimental_op_resolver_type=kernels)
    lite.allocate_tensors()
    inputs, outputs = lite.get_input_details(), lite.get_output_details()

    def run(feed: Arrays) -> list[Array]:
        lite.reset_all_variables()
        for port, array in zip(inputs, feed.values(), strict=True):
            lite.set_tensor(port["index"], array)
        lite.invoke()
        return [lite.get_tensor(port["index"]) for port in outputs]

    return run


def pin(source: Path, tensor: str, feeds: list[Arrays], path: Path) -> Path:
    """Makes a tensor of three axes an input, and adds its values to `feeds`."""
    model = onnx.load(source)
    port = onnx.helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, None)
    model.graph.output.append(port)
    onnx.save(model, path)
    run = open_runtime(path)
    for feed in feeds:
        feed["pinned"] = run(feed)[-1]
    model.graph.output.pop()
    for node in model.graph.node:
        node.input[:] = ["pinned" if name == tensor else name for name in node.input]
    shape = [*feeds[0]["pinned"].shape[:2], "frames"]
    model.graph.input.append(
        onnx.helper.make_tensor_value_info("pinned", onnx.TensorProto.FLOAT, shape)
    )
    onnx.save(model, path)
    return path


def decibels(expected: list[list[Array]], actual: list[list[Array]]) -> str:
    """The SQNR of the worst output, over all samples."""
    reference, outputs = (
        [np.concatenate(parts, axis=None) for parts in zip(*side, strict=True)]
        for side in (expected, actual)
    )
    pairs = [pair for pair in zip(reference, outputs, strict=True) if not np.array_equal(*pair)]
    return f"{worst_sqnr(*zip(*pairs, strict=True)):.1f}" if pairs else "exact"


def agreement(case: Published, expected: list[list[Array]], actual: list[list[Array]]) -> str:
    shapes = ([[part.shape for part in one] for one in side] for side in (expected, actual))
    if wrong := sum(first != second for first, second in zip(*shapes, strict=True)):
        return f"other shapes on {wrong} of {len(expected)} samples"
    whole = decibels(expected, actual)
    if not case.stable:
        return whole
    stable = ([[case.stable(one)] for one in side] for side in (expected, actual))
    return f"{whole} ({decibels(*stable)})"


def profile(model: Any, feed: Arrays, tools: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        tuned, sample = Path(folder, "model.tuned"), Path(folder, "sample.npz")
        model.save(tuned)
        np.savez(sample, allow_pickle=False, **{f"{name}/0": one for name, one in feed.items()})
        return reference_share(tools, tuned, sample)


def compare(name: str, args: argparse.Namespace) -> Iterator[Row]:
    case, draw = MODELS[name], Draw(args.data)
    source = case.locate(args.data, case.file)
    feeds = [case.sample(draw) for _ in range(case.held_out)]
    if case.pinned:
        source = pin(source, case.pinned, feeds, args.work / "pinned.onnx")
    peer = open_runtime(source)
    if case.original:
        reference, control = open_runtime(case.locate(args.data, case.original)), peer
    elif case.dequantized:
        reference, control = open_runtime(unrounded(source, args.work)), peer
    else:
        reference, control = peer, open_runtime(source, optimized=False)
    expected = list(map(reference, feeds))
    floor = agreement(case, expected, list(map(control, feeds)))
    timed = feeds * math.ceil(1000 * ROUND_SECONDS / lap(peer, feeds))

    plans: dict[str, dict[str, Any]] = {"no samples": {}}
    if case.pinned:  # Its length follows from the other inputs' values, so none can be guessed.
        plans["no samples"]["input_shape"] = {port: one.shape for port, one in feeds[0].items()}
    if case.calibration:
        samples = (case.sample(draw) for _ in range(case.calibration))
        batches = [{port: array[None] for port, array in one.items()} for one in samples]
        plans["default"] = {"calibration": batches}
    for plan, options in plans.items():
        start = time.perf_counter()
        model = tune_mlir.compile(source, no_cache=True, jobs=1, **options)
        seconds = time.perf_counter() - start
        ours, theirs = race([model.run, peer], timed, args.rounds)
        yield {
            "Model": name,
            "Plan": plan,
            "Compile, s": f"{seconds:.1f}",
            "tune, ms": f"{statistics.median(ours) / len(timed):.4g}",
            "Runtime, ms": f"{statistics.median(theirs) / len(timed):.4g}",
            "Speed-up": interval(median_ratio(theirs, ours), ".2f"),
            "tune, dB": agreement(case, expected, [[*model.run(one).values()] for one in feeds]),
            "Runtime, dB": floor,
            "In reference routines": f"{profile(model, feeds[0], args.tools):.1%}",
        }


def measure(args: argparse.Namespace) -> Results:
    args.work.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in args.models:
        try:
            for row in compare(name, args):
                progress(" | ".join(row.values()))
                rows.append(row)
        except tune_mlir.Error as error:
            raise BenchmarkError(f"{name}: {error}") from error
    return Results(cpu_name(), rows)


def markdown(results: Results) -> str:
    return f"One thread of {results.cpu}.\n\n{table(results.rows)}\n"


def main() -> None:
    parser = cli.create_parser("downloads.sh", __doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--rounds", type=cli.positive, default=9)
    cli.publish(parser.parse_args(), "downloads", measure, markdown)


if __name__ == "__main__":
    main()
