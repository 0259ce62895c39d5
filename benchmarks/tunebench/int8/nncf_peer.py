"""NNCF's post-training quantization on OpenVINO, of the ops that tune runs in int8."""

import contextlib
import logging
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import nncf
import openvino
import openvino.passes
from nncf.quantization import advanced_parameters as advanced
from nncf.quantization.range_estimator import RangeEstimatorParametersSet

from ..support import BenchmarkError
from .search import Settings
from .task import Run, Task, read_samples

# Quantized graphs run as they are written, in f32: the int8 kernels saturate without VNNI.
EXACT = {
    "INFERENCE_PRECISION_HINT": "f32",
    "LP_TRANSFORMS_MODE": False,
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    "INFERENCE_NUM_THREADS": 1,
    "ENABLE_CPU_PINNING": False,
}

PRODUCTS = {"Convolution", "GroupConvolution", "MatMul"}
CNN_OPS = {*PRODUCTS, "Add", "Multiply", "AvgPool", "ReduceMean"}
# Rounding before one of these is the same as rounding after it.
MOVES = {"Reshape", "Transpose", "Squeeze", "Unsqueeze", "Gather", "MaxPool"}

# The default, the mean, clips so much that it would hide which alpha is best.
ESTIMATORS = {
    "minmax": RangeEstimatorParametersSet.MINMAX,
    "mean minmax": RangeEstimatorParametersSet.MEAN_MINMAX,
    "histogram": RangeEstimatorParametersSet.HISTOGRAM,
}
# The other preset has symmetric activations, which trade accuracy for speed.
PRESETS = {"mixed": nncf.QuantizationPreset.MIXED}
NO_SMOOTHING = "no SmoothQuant"
ALPHAS = {f"SmoothQuant {alpha}": alpha for alpha in (0.75, 0.95, 0.5)}
NO_CORRECTION = "no bias correction"
FAST_CORRECTION = "fast bias correction"
FULL_CORRECTION = "full bias correction"


class NncfPeer:
    name = "NNCF"
    version: str = nncf.__version__
    suffix = ".xml"

    def choices(self, task: Task) -> Sequence[Sequence[str]]:
        if task.is_transformer:
            alphas, corrections = [*ALPHAS, NO_SMOOTHING], [FAST_CORRECTION, NO_CORRECTION]
        else:
            # The fast correction, which is the default, can cost a CNN 10 dB.
            alphas, corrections = [NO_SMOOTHING], [NO_CORRECTION, FAST_CORRECTION]
        return [alphas, list(ESTIMATORS), list(PRESETS), [*corrections, FULL_CORRECTION]]

    def quantize(self, task: Task, settings: Settings, folder: Path, path: Path) -> None:
        del folder
        alpha, estimator, preset, correction = settings
        model = _read_model(task)
        samples = read_samples(task.calibration)
        nncf.set_log_level(logging.ERROR)
        with _exact_inference(), contextlib.redirect_stdout(sys.stderr):
            quantized = nncf.quantize(
                model,
                nncf.Dataset(samples),
                preset=PRESETS[preset],
                subset_size=len(samples),
                fast_bias_correction=correction == FAST_CORRECTION,
                model_type=nncf.ModelType.TRANSFORMER if task.is_transformer else None,
                # Embeddings.
                ignored_scope=nncf.IgnoredScope(types=["Gather"], validate=False),
                advanced_parameters=advanced.AdvancedQuantizationParameters(
                    overflow_fix=advanced.OverflowFix.DISABLE,
                    disable_bias_correction=correction == NO_CORRECTION,
                    activations_range_estimator_params=ESTIMATORS[estimator],
                    smooth_quant_alphas=advanced.AdvancedSmoothQuantParameters(
                        matmul=ALPHAS.get(alpha, -1)
                    ),
                ),
            )
        _keep_probabilities(quantized)
        _check_rounding(quantized, PRODUCTS if task.is_transformer else CNN_OPS)
        serialize(quantized, path)

    def load(self, path: Path) -> Run:
        model = openvino.Core().compile_model(path, "CPU", EXACT)
        return lambda sample: model(sample)[0]


def _read_model(task: Task) -> Any:
    """NNCF corrects a convolution's bias only once that is folded into a constant."""
    if not task.is_transformer:
        return openvino.convert_model(task.onnx)
    # Conversion would also fuse attention, into an op whose values NNCF leaves float.
    model = openvino.Core().read_model(task.onnx)
    passes = openvino.passes.Manager()
    passes.register_pass(openvino.passes.ConstantFolding())
    passes.run_passes(model)
    _expose_value_products(model)
    return model


def serialize(model: Any, path: Path) -> None:
    """`path` may be a temporary name. The weights take the name that the final one implies."""
    openvino.serialize(model, path, path.with_name(path.name.partition(".")[0] + ".bin"))


@contextlib.contextmanager
def _exact_inference() -> Iterator[None]:
    """Bias correction runs quantized layers, and has no option for how."""
    original = openvino.Core.compile_model

    def compile_model(core: Any, model: Any, **_: Any) -> Any:
        # It should correct for the rounding that will remain, and no other.
        copy = model.clone()
        _keep_probabilities(copy)
        return original(core, copy, "CPU", EXACT)

    with mock.patch.object(openvino.Core, "compile_model", compile_model):
        yield


def _kind(output: Any) -> str:
    return str(output.get_node().get_type_name())


def _expose_value_products(model: Any) -> None:
    """NNCF leaves a product float if it reads a softmax. A ReLU between them changes no value."""
    for node in model.get_ops():
        if node.get_type_name() == "Softmax":
            readers = node.output(0).get_target_inputs()
            relu = openvino.opset13.relu(node)
            for reader in readers:
                reader.replace_source_output(relu.output(0))


def _is_probability(output: Any) -> bool:
    passed = {"FakeQuantize": 0, "Relu": 0, "Convert": 0, "Select": 2}
    while _kind(output) in passed:
        output = output.get_node().input_value(passed[_kind(output)])
    return _kind(output) == "Softmax"


def _is_rounded(output: Any) -> bool:
    while _kind(output) in MOVES:
        output = output.get_node().input_value(0)
    if _kind(output) == "FakeQuantize":
        return True
    # Weights are integers that are converted, shifted and scaled.
    while _kind(output) in ("Multiply", "Subtract", "Convert"):
        output = output.get_node().input_value(0)
    return _kind(output) == "Constant" and output.get_element_type().is_integral()


def _readers(output: Any) -> Iterator[Any]:
    for port in output.get_target_inputs():
        node = port.get_node()
        if node.get_type_name() in MOVES:
            yield from _readers(node.output(0))
        elif node.get_type_name() != "ShapeOf":
            yield node


def _keep_probabilities(model: Any) -> None:
    """Leaves attention's probabilities float, since tune keeps 16 bits of them."""
    for node in model.get_ordered_ops():
        if node.get_type_name() == "FakeQuantize" and _is_probability(node.output(0)):
            for reader in node.output(0).get_target_inputs():
                reader.replace_source_output(node.input_value(0))


def _check_rounding(model: Any, ops: set[str]) -> None:
    """Every product reads rounded inputs, and nothing but `ops` does."""
    for node in model.get_ordered_ops():
        kind = node.get_type_name()
        if kind == "FakeQuantize":
            for reader in _readers(node.output(0)):
                if reader.get_type_name() not in {*ops, "FakeQuantize"}:
                    raise BenchmarkError(f"NNCF rounded an input of {reader.get_friendly_name()}")
        elif kind in PRODUCTS:
            for index, source in enumerate(node.input_values()):
                if not _is_rounded(source) and not _is_probability(source):
                    raise BenchmarkError(
                        f"NNCF left input {index} of {node.get_friendly_name()} float"
                    )
