"""Fuses attention for ONNX Runtime, whose optimizer knows only the exports of older PyTorch."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..int8.task import MASK
from ..support import BenchmarkError

# Between a projection and the product that reads it.
SPLITTING = ("Mul", "Transpose", "Reshape")


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.writers = {name: node for node in graph.node for name in node.output}
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self.nodes = list(graph.node)

    def reader(self, node: onnx.NodeProto, *ops: str) -> onnx.NodeProto | None:
        readers = (other for other in self.nodes if node.output[0] in other.input)
        return next((other for other in readers if other.op_type in ops), None)

    def projection(self, name: str) -> tuple[str, Any, Any]:
        """The input, weights and bias of the linear layer whose result is split into `name`."""
        while self.writers[name].op_type in SPLITTING:
            name = self.writers[name].input[0]
        product, bias = sorted(self.writers[name].input, key=self.constants.__contains__)
        source, weights = self.writers[product].input
        read = numpy_helper.to_array
        return source, read(self.constants[weights]), read(self.constants[bias])


def fuse(model: onnx.ModelProto, heads: int) -> None:
    """Adds an Attention op for each softmax, and leaves what it replaces unread.

    It assumes the usual scale and mask. The benchmark checks the model's outputs.
    """
    graph = model.graph
    view = _Graph(graph)
    softmaxes = [node for node in graph.node if node.op_type == "Softmax"]
    masks = []
    if softmaxes and any(port.name == MASK for port in graph.input):
        masks = [f"{MASK}.int32"]
        graph.node.append(helper.make_node("Cast", [MASK], masks, to=onnx.TensorProto.INT32))
    for softmax in softmaxes:
        try:
            _fuse_one(graph, view, softmax, masks, heads)
        except (KeyError, ValueError) as error:
            raise BenchmarkError(f"{softmax.name} is no part of a known attention") from error
    if all(item.domain != "com.microsoft" for item in model.opset_import):
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _fuse_one(
    graph: onnx.GraphProto, view: _Graph, softmax: onnx.NodeProto, masks: list[str], heads: int
) -> None:
    scores = view.writers[softmax.input[0]]
    if scores.op_type == "Add":
        scores = view.writers[scores.input[0]]
    # A Where replaces the NaNs of rows that are all masked.
    chain = [view.reader(softmax, "Where") or softmax]
    for op in ("MatMul", "Transpose", "Reshape"):
        if (node := view.reader(chain[-1], op)) is None:
            raise ValueError(f"no {op}")
        chain.append(node)
    operands = [*scores.input, chain[1].input[1]]
    sources, weights, biases = zip(*map(view.projection, operands), strict=True)
    (source,) = set(sources)

    result = chain[-1].output[0]
    chain[-1].output[0] = f"{result}.unfused"
    constants = {f"{result}.weights": weights, f"{result}.bias": biases}
    for name, parts in constants.items():
        graph.initializer.append(numpy_helper.from_array(np.concatenate(parts, axis=-1), name))
    inputs = [source, *constants, *masks]
    graph.node.append(
        helper.make_node(
            "Attention", inputs, [result], result, domain="com.microsoft", num_heads=heads
        )
    )
