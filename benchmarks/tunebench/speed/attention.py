"""Fuses attention for ONNX Runtime, whose optimizer knows only the exports of older PyTorch."""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..int8.task import MASK
from ..support import BenchmarkError

DOMAIN = "com.microsoft"
# Its two ops for attention. The first takes in the projections of query, key and value.
WHOLE = "Attention"
MULTI_HEAD = "MultiHeadAttention"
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

    def projection(self, name: str) -> tuple[onnx.NodeProto, str]:
        """The product and the bias of the linear layer whose result is split into `name`."""
        while self.writers[name].op_type in SPLITTING:
            name = self.writers[name].input[0]
        product, bias = sorted(self.writers[name].input, key=self.constants.__contains__)
        return self.writers[product], bias

    def join(self, names: Iterable[str], name: str) -> onnx.TensorProto:
        parts = [numpy_helper.to_array(self.constants[part]) for part in names]
        return numpy_helper.from_array(np.concatenate(parts, axis=-1), name)


def fuse(model: onnx.ModelProto, heads: int, op: str) -> None:
    """Adds an `op` for each softmax, and leaves what it replaces unread.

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
            _fuse_one(graph, view, softmax, masks, heads, op)
        except (KeyError, ValueError) as error:
            raise BenchmarkError(f"{softmax.name} is no part of a known attention") from error
    if all(item.domain != DOMAIN for item in model.opset_import):
        model.opset_import.append(helper.make_opsetid(DOMAIN, 1))


def _fuse_one(
    graph: onnx.GraphProto,
    view: _Graph,
    softmax: onnx.NodeProto,
    masks: list[str],
    heads: int,
    op: str,
) -> None:
    scores = view.writers[softmax.input[0]]
    while scores.op_type in ("Add", "Mul", "Div"):
        scores = view.writers[scores.input[0]]
    # A Where replaces the NaNs of rows that are all masked.
    chain = [view.reader(softmax, "Where") or softmax]
    for kind in ("MatMul", "Transpose", "Reshape"):
        if (node := view.reader(chain[-1], kind)) is None:
            raise ValueError(f"no {kind}")
        chain.append(node)
    operands = [*scores.input, chain[1].input[1]]
    products, biases = zip(*map(view.projection, operands), strict=True)

    result = chain[-1].output[0]
    chain[-1].output[0] = f"{result}.unfused"
    if op == MULTI_HEAD:
        inputs = [product.output[0] for product in products]
    else:
        (source,) = {product.input[0] for product in products}
        inputs = [source, f"{result}.weights"]
        graph.initializer.append(view.join((product.input[1] for product in products), inputs[1]))
    graph.initializer.append(view.join(biases, f"{result}.bias"))
    inputs += [f"{result}.bias", *masks]
    graph.node.append(
        helper.make_node(op, inputs, [result], result, domain=DOMAIN, num_heads=heads)
    )
