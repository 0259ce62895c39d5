"""LiteRT with XNNPACK, on a float model and on its publisher's int8 twin."""

from importlib import metadata
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as tflite
from ai_edge_litert.interpreter import Interpreter

from ..int8.task import Sample
from ..support import BenchmarkError
from .peer import Config, Lap, clocked
from .results import F32, LITERT
from .workload import Outputs, Workload


class Session:
    """Takes and gives floats. Integer ports are converted outside the timed call."""

    def __init__(self, path: Path, threads: int) -> None:
        self._interpreter = Interpreter(str(path), num_threads=threads)
        self._interpreter.allocate_tensors()
        if all(op["op_name"] != "DELEGATE" for op in self._interpreter._get_ops_details()):
            raise BenchmarkError(f"LiteRT runs no part of {path} on XNNPACK")

    def run(self, sample: Sample) -> Outputs:
        self.bind(sample)()
        outputs = []
        for port in self._interpreter.get_output_details():
            values = self._interpreter.get_tensor(port["index"]).astype(np.float32)
            scale, zero_point = port["quantization"]
            outputs.append((values - zero_point) * scale if scale else values)
        return outputs

    def bind(self, sample: Sample) -> Lap:
        # By position, since a twin's ports may have other names.
        for port, array in zip(self._interpreter.get_input_details(), sample.values(), strict=True):
            scale, zero_point = port["quantization"]
            values = array
            if scale:
                limits = np.iinfo(port["dtype"])
                values = np.clip(np.rint(array / scale) + zero_point, limits.min, limits.max)
            self._interpreter.set_tensor(port["index"], values.astype(port["dtype"]))
        return clocked(self._interpreter.invoke)


class LiteRtPeer:
    name = LITERT
    version = metadata.version("ai-edge-litert")
    float_types: tuple[str, ...] = (F32,)

    def families(self, workload: Workload, precision: str, folder: Path) -> list[list[Config]]:
        del folder
        if precision == F32:
            return [[Config("plain", lambda: workload.source)]]
        twin = workload.twin
        return [[Config("the publisher's model", lambda: twin)]] if twin else []

    def open(self, path: Path, threads: int, float_type: str = F32) -> Session:
        del float_type
        return Session(path, threads)

    def write_trivial(self, folder: Path) -> Path:
        model, graph = tflite.ModelT(), tflite.SubGraphT()
        code, op = tflite.OperatorCodeT(), tflite.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = tflite.BuiltinOperator.RELU
        graph.tensors = [tflite.TensorT(), tflite.TensorT()]
        for tensor, name in zip(graph.tensors, "xy", strict=True):
            tensor.name, tensor.shape = name, [1, 1]
        graph.inputs = op.inputs = [0]
        graph.outputs = op.outputs = [1]
        graph.operators = [op]
        model.version, model.operatorCodes, model.subgraphs = 3, [code], [graph]
        model.buffers = [tflite.BufferT()]
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        path = folder / "trivial.tflite"
        path.write_bytes(builder.Output())
        return path

    def footprint(self, path: Path, sample: Path) -> None:
        del path, sample
