"""Rewrites a quantized model into ones on which rounding errors cannot add up.

Two right implementations of a quantized model round some values differently, and later layers
magnify that without a bound. So neither rewrite lets one rounding reach another.
"""

import copy
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as tflite
from numpy.typing import NDArray
from onnx import helper, numpy_helper

INTEGERS: dict[int, Any] = {
    tflite.TensorType.UINT8: np.uint8,
    tflite.TensorType.INT8: np.int8,
    tflite.TensorType.INT16: np.int16,
    tflite.TensorType.INT32: np.int32,
    tflite.TensorType.INT64: np.int64,
}


def _is_quantized(tensor: Any) -> bool:
    scales = tensor.quantization.scale if tensor.quantization else None
    return tensor.type in INTEGERS and scales is not None and bool(np.any(scales))


def _real_values(tensor: Any, stored: NDArray[Any]) -> NDArray[np.float32]:
    parameters = tensor.quantization
    shape = [1] * stored.ndim
    if len(parameters.scale) > 1:
        shape[parameters.quantizedDimension if stored.ndim > 1 else 0] = -1
    steps = stored - np.asarray(parameters.zeroPoint, np.int64).reshape(shape)
    return np.asarray(steps * np.reshape(parameters.scale, shape), np.float32)


class TfliteModel:
    """The first graph of a file, to be rewritten once."""

    def __init__(self, path: Path) -> None:
        self.root = tflite.ModelT.InitFromPackedBuf(path.read_bytes())
        self.graph = self.root.subgraphs[0]

    def has_quantized_tensors(self) -> bool:
        return any(map(_is_quantized, self.graph.tensors))

    def has_quantized_activations(self) -> bool:
        written = (index for op in self.graph.operators for index in op.outputs)
        return any(_is_quantized(self.graph.tensors[index]) for index in written)

    def write_unrounded(self, path: Path) -> None:
        """The same model in float, with each tensor clamped to its range. Ports stay."""
        graph, ops = self.graph, self.graph.operators
        graph.operators = []
        real = {}
        for index, tensor in enumerate(list(graph.tensors)):
            if _is_quantized(tensor):
                real[index] = self._add_float(tensor.shape, self._constant_values(index))
                if index in graph.inputs:
                    self._add_op("DEQUANTIZE", [index], real[index])
        for op in ops:
            written = list(op.outputs)
            converts = self._opcode(op) in (
                tflite.BuiltinOperator.QUANTIZE,
                tflite.BuiltinOperator.DEQUANTIZE,
            )
            op.inputs = [real.get(index, index) for index in op.inputs]
            op.outputs = [
                self._add_float(graph.tensors[index].shape) if index in real else index
                for index in written
            ]
            if converts and graph.tensors[op.inputs[0]].type == tflite.TensorType.FLOAT32:
                self._add_op("MAXIMUM", [op.inputs[0]] * 2, op.outputs[0])
            else:
                graph.operators.append(op)
            for index, unclamped in zip(written, op.outputs, strict=True):
                if index in real:
                    self._add_clamp(unclamped, graph.tensors[index], real[index])
        for index in graph.outputs:
            if index in real and index not in graph.inputs:
                self._add_op("QUANTIZE", [real[index]], index)
        self.write(path)

    def write_exposed(self, path: Path) -> None:
        """The same model with every op's results as outputs, named by their index."""
        self._expose()
        self.write(path)

    def write_cut(self, path: Path, shapes: dict[str, tuple[int, ...]]) -> None:
        """As write_exposed(), but ops read inputs `NAME.in` in place of others' results."""
        self._expose()
        graph = self.graph
        given = {}
        for op in graph.operators:
            for index in op.inputs:
                # Shapes and float16 weights are computed too, but from constants.
                is_cut = index in graph.outputs and _is_quantized(graph.tensors[index])
                if is_cut and index not in given:
                    given[index] = len(graph.tensors)
                    graph.tensors.append(copy.copy(graph.tensors[index]))
                    graph.tensors[-1].shape = shapes[graph.tensors[index].name]
                    graph.tensors[-1].name += ".in"
            op.inputs = [given.get(index, index) for index in op.inputs]
        graph.inputs = [*graph.inputs, *given.values()]
        self.write(path)

    def write_unranked(self, path: Path) -> None:
        """The ops before the first top-k, with what the later ones read as outputs."""
        ops = self.graph.operators
        end = list(map(self._opcode, ops)).index(tflite.BuiltinOperator.TOPK_V2)
        read = {index for op in ops[end:] for index in op.inputs}
        self.graph.operators = ops[:end]
        self._set_outputs([index for op in ops[:end] for index in op.outputs if index in read])
        self.write(path)

    def _expose(self) -> None:
        graph = self.graph
        written = [index for op in graph.operators for index in op.outputs]
        self._set_outputs([index for index in written if _is_quantized(graph.tensors[index])])

    def _set_outputs(self, outputs: list[int]) -> None:
        graph = self.graph
        graph.outputs = outputs
        for index in graph.outputs:
            graph.tensors[index].name = f"tensor{index}"
        for tensor in graph.tensors:
            tensor.shapeSignature = None
        self.root.signatureDefs = None

    def _opcode(self, op: Any) -> int:
        code = self.root.operatorCodes[op.opcodeIndex]
        return int(max(code.builtinCode, code.deprecatedBuiltinCode))

    def _constant_values(self, index: int) -> NDArray[np.float32] | None:
        tensor = self.graph.tensors[index]
        data = self.root.buffers[tensor.buffer].data
        if data is None:
            return None
        stored = np.frombuffer(bytes(data), INTEGERS[tensor.type])
        return _real_values(tensor, stored.reshape(tensor.shape if len(tensor.shape) else 1))

    def _add_float(self, shape: Any, values: NDArray[np.float32] | None = None) -> int:
        tensor = tflite.TensorT()
        tensor.name, tensor.shape = f"real{len(self.graph.tensors)}", shape
        if values is not None:
            tensor.buffer = len(self.root.buffers)
            self.root.buffers.append(tflite.BufferT())
            self.root.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def _add_op(self, kind: str, inputs: list[int], output: int) -> None:
        code, op = tflite.OperatorCodeT(), tflite.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(tflite.BuiltinOperator, kind)
        op.opcodeIndex, op.inputs, op.outputs = len(self.root.operatorCodes), inputs, [output]
        self.root.operatorCodes.append(code)
        self.graph.operators.append(op)

    def _add_clamp(self, source: int, tensor: Any, result: int) -> None:
        limits = np.iinfo(INTEGERS[tensor.type])
        low, high = _real_values(tensor, np.array([limits.min, limits.max])).reshape(2, 1)
        raised = self._add_float(tensor.shape)
        self._add_op("MAXIMUM", [source, self._add_float([], low)], raised)
        self._add_op("MINIMUM", [raised, self._add_float([], high)], result)

    def write(self, path: Path) -> None:
        builder = flatbuffers.Builder()
        builder.Finish(self.root.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())


def write_unrounded_onnx(model: onnx.ModelProto, path: Path) -> None:
    """Turns each pair of QuantizeLinear and DequantizeLinear on an activation into a Clip."""
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant"}
    rounded = {
        node.output[0]: node.input
        for node in graph.node
        if node.op_type == "QuantizeLinear" and node.input[0] not in constants
    }
    for node in graph.node:
        if node.op_type != "DequantizeLinear" or node.input[0] not in rounded:
            continue
        source, *names = rounded[node.input[0]]
        if not all(name in constants for name in names):
            continue
        scale, zero_point, *_ = [numpy_helper.to_array(constants[n]) for n in names] + [np.uint8(0)]
        if scale.size != 1 or zero_point.itemsize != 1:
            continue
        limits = np.iinfo(zero_point.dtype)
        ends = [f"{node.output[0]}.{end}" for end in ("low", "high")]
        for name, end in zip(ends, (limits.min, limits.max), strict=True):
            value = (end - zero_point.item()) * scale.item()
            graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), name))
        node.CopyFrom(helper.make_node("Clip", [source, *ends], node.output))
    onnx.save(model, path)


def unrounded(model: Path, folder: Path) -> Path:
    """What `model` computes if no activation is rounded. That is `model` if it is float."""
    path = folder / f"unrounded{model.suffix}"
    if model.suffix == ".tflite" and (source := TfliteModel(model)).has_quantized_tensors():
        source.write_unrounded(path)
        return path
    if model.suffix == ".onnx":
        nodes = onnx.load(model, load_external_data=False).graph.node
        if any(node.op_type == "QuantizeLinear" for node in nodes):
            write_unrounded_onnx(onnx.load(model), path)
            return path
    return model
