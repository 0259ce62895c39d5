"""ONNX Runtime's static quantization, of the ops that tune runs in int8."""

import contextlib
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import CalibrationMethod, calibrate

from ..support import BenchmarkError, cached
from .search import Settings
from .task import Run, Sample, Task, read_samples

PRODUCTS = ["Conv", "Gemm", "MatMul"]
CNN_OPS = [*PRODUCTS, "Add", "Mul", "AveragePool", "GlobalAveragePool"]
# The first with a scale for each channel.
MIN_OPSET = 13

PERCENTILES = ("99.999", "99.9999", "99.99")
METHODS: dict[str, tuple[Any, dict[str, Any]]] = {
    "minmax": (CalibrationMethod.MinMax, {}),
    "moving average": (CalibrationMethod.MinMax, {"moving_average": True}),
    # With its default of 128 bins there is one threshold to choose from: the largest value.
    "entropy": (CalibrationMethod.Entropy, {"num_bins": 256}),
    "percentile": (CalibrationMethod.Percentile, {"symmetric": True}),
    "asymmetric percentile": (CalibrationMethod.Percentile, {"symmetric": False}),
}


class Reader:
    def __init__(self, samples: Iterable[Sample]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> Sample | None:
        return next(self._samples, None)


def open_session(path: Path | str, threads: int = 1, optimize: bool = True) -> Any:
    """Runs a QDQ model as it is written, in f32: the int8 kernels saturate without VNNI."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def open_calibrator(
    model: Path, ops: list[str] | None, method: str, scratch: Path, threads: int = 1
) -> Any:
    kind, options = METHODS[method]
    augmented = scratch / "augmented.onnx"
    calibrator = calibrate.create_calibrator(model, ops, augmented, kind, extra_options=options)
    # Like its own session, for which there is no way to set the threads.
    calibrator.infer_session = open_session(augmented, threads, optimize=False)
    return calibrator


def preprocess(source: Path, path: Path) -> None:
    model = onnx.load(source)
    if max(item.version for item in model.opset_import if not item.domain) < MIN_OPSET:
        model = onnx.version_converter.convert_version(model, MIN_OPSET)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(model, file.name)
        # Symbolic inference is for shapes, and the quantizer needs only types.
        quantization.quant_pre_process(file.name, path, skip_symbolic_shape=True)


class OnnxRuntimePeer:
    name = "ONNX Runtime"
    version: str = onnxruntime.__version__
    suffix = ".onnx"

    def choices(self, task: Task) -> Sequence[Sequence[str]]:
        del task
        # The default, symmetric percentile suits activations that have no zero point.
        cuts = [f"asymmetric percentile {cut}" for cut in PERCENTILES]
        return [["minmax", "moving average", "entropy", *cuts]]

    def quantize(self, task: Task, settings: Settings, folder: Path, path: Path) -> None:
        (choice,) = settings
        method = choice.rstrip("0123456789. ")
        ops = PRODUCTS if task.is_transformer else CNN_OPS
        model = cached(folder / "preprocessed.onnx", lambda file: preprocess(task.onnx, file))
        ranges = folder / f"{choice}.json"
        with contextlib.redirect_stdout(sys.stderr):
            if not ranges.exists():
                _calibrate(task, model, ops, method, folder)
            quantization.quantize_static(
                model,
                path,
                op_types_to_quantize=ops,
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                calibrate_method=METHODS[method][0],
                calibration_cache_path=ranges,
                # A result is rounded only if a quantized op reads it, as in tune.
                extra_options={
                    "OpTypesToExcludeOutputQuantization": ops,
                    "ForceQuantizeNoInputCheck": True,
                },
            )
        quantized = onnx.load(path)
        restrict_rounding(quantized.graph, ops)
        onnx.save(quantized, path)

    def load(self, path: Path) -> Run:
        session = open_session(path)
        return lambda sample: session.run(None, sample)[0]


def _calibrate(task: Task, model: Path, ops: list[str], method: str, folder: Path) -> None:
    """Writes the ranges of each choice that uses `method`."""
    with tempfile.TemporaryDirectory() as scratch:
        calibrator = open_calibrator(model, ops, method, Path(scratch))
    samples = read_samples(task.calibration)
    if METHODS[method][0] == CalibrationMethod.MinMax:
        calibrator.collect_data(Reader(samples))
    else:
        nodes = [node for node in calibrator.model.graph.node if node.op_type in ops]
        calibrator.tensors_to_calibrate &= {name for node in nodes for name in node.input}
        # Given several samples, it holds all their activations and wants them of one length.
        with contextlib.redirect_stdout(None):
            for sample in samples:
                calibrator.collect_data(Reader([sample]))

    def save(path: Path) -> None:
        calibrate.save_tensors_data(calibrator.compute_data(), path)

    if "percentile" not in method:
        cached(folder / f"{method}.json", save)
        return
    for cut in PERCENTILES:
        calibrator.collector.percentile = float(cut)
        cached(folder / f"{method} {cut}.json", save)


def restrict_rounding(graph: onnx.GraphProto, ops: list[str]) -> None:
    """Gives the float tensor back where tune does not round to 8 bits, and checks the rest.

    The quantizer hands a rounded tensor to all its readers, so also to a residual stream, and it
    rounds attention's probabilities, of which tune keeps 16 bits.
    """
    writers = {name: node for node in graph.node for name in node.output}

    def written_by(name: str, op: str) -> bool:
        return name in writers and writers[name].op_type == op

    def is_probability(name: str) -> bool:
        if written_by(name, "Where"):
            return is_probability(writers[name].input[2])
        return written_by(name, "Softmax")

    for node in graph.node:
        for index, name in enumerate(node.input):
            if not written_by(name, "DequantizeLinear"):
                if node.op_type in PRODUCTS and index < 2:
                    raise BenchmarkError(f"ONNX Runtime left input {index} of {node.name} float")
            elif written_by(integers := writers[name].input[0], "QuantizeLinear"):
                original = writers[integers].input[0]
                if node.op_type not in ops or is_probability(original):
                    node.input[index] = original
