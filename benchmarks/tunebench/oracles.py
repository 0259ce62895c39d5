"""Runs a model file on the runtime that its format belongs to."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
# The shape and element type of each input.
Ports = dict[str, tuple[list[int], np.dtype[Any]]]

# For symbolic dimensions after the batch. Image networks want a multiple of 32.
OPEN_SIZE = 160


class Oracle(Protocol):
    inputs: Ports
    # The scale and zero point of each quantized input.
    input_parameters: dict[str, tuple[float, int]]

    def run(self, sample: Arrays) -> Arrays: ...


class OnnxRuntime:
    def __init__(self, path: Path) -> None:
        graph = onnx.load(path, load_external_data=False).graph
        self.input_parameters: dict[str, tuple[float, int]] = {}
        types = {port.name: port.type.tensor_type.elem_type for port in graph.input}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # Else it may round the activations in front of dequantized weights.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        self.session = onnxruntime.InferenceSession(str(path), options)
        self.inputs: Ports = {}
        for port in self.session.get_inputs():
            shape = [
                size if isinstance(size, int) else OPEN_SIZE if axis else 1
                for axis, size in enumerate(port.shape)
            ]
            self.inputs[port.name] = shape, onnx.helper.tensor_dtype_to_np_dtype(types[port.name])

    def run(self, sample: Arrays) -> Arrays:
        names = [port.name for port in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, sample), strict=True))


class LiteRt:
    def __init__(self, path: Path) -> None:
        self.interpreter = Interpreter(
            str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        )
        self.interpreter.allocate_tensors()
        self.input_parameters: dict[str, tuple[float, int]] = {
            port["name"]: port["quantization"]
            for port in self.interpreter.get_input_details()
            if port["quantization"][0]
        }
        self.inputs: Ports = {
            port["name"]: (port["shape"].tolist(), np.dtype(port["dtype"]))
            for port in self.interpreter.get_input_details()
        }

    def run(self, sample: Arrays) -> Arrays:
        self.interpreter.reset_all_variables()
        for port in self.interpreter.get_input_details():
            self.interpreter.set_tensor(port["index"], sample[port["name"]])
        self.interpreter.invoke()
        ports = self.interpreter.get_output_details()
        return {port["name"]: self.interpreter.get_tensor(port["index"]) for port in ports}


def open_oracle(path: Path) -> Oracle | None:
    """None for circle, which no packaged runtime reads."""
    if path.suffix == ".onnx":
        return OnnxRuntime(path)
    return LiteRt(path) if path.suffix == ".tflite" else None


def run_samples(oracle: Oracle, samples: Arrays) -> Arrays:
    """Samples lie along a new first axis, or along a batch axis of size 1."""
    results = []
    for index in range(len(next(iter(samples.values())))):
        sample = {}
        for name, (shape, _) in oracle.inputs.items():
            one = samples[name][index : index + 1]
            sample[name] = one if one.ndim == len(shape) else one.reshape(one.shape[1:])
        results.append(oracle.run(sample))
    return {name: np.stack([result[name] for result in results]) for name in results[0]}
