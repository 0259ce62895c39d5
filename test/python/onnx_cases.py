"""ONNX's backend node cases, as models that can be compiled."""

import warnings
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

# Inputs that must be constant, though the cases give them at run time.
CONSTANT_INPUTS = {
    "AffineGrid": [1],
    "Attention": [6],
    "BatchNormalization": [1, 2, 3, 4],
    "BlackmanWindow": [0],
    "CenterCropPad": [1],
    "Col2Im": [1, 2],
    "CumProd": [1],
    "CumSum": [1],
    "DFT": [1, 2],
    "DequantizeLinear": [1, 2],
    "Dropout": [2],
    "GRU": [1, 2, 3],
    "HammingWindow": [0],
    "HannWindow": [0],
    "LSTM": [1, 2, 3, 7],
    "Pad": [3],
    "QLinearConv": [1, 2, 3, 4, 5, 6, 7, 8],
    "QLinearMatMul": [1, 2, 4, 5, 6, 7],
    "QuantizeLinear": [1, 2],
    "RNN": [1, 2, 3],
    "Reduce": [1],
    "Resize": [1],
    "STFT": [1, 2, 3],
    "Slice": [3, 4],
    "Squeeze": [1],
    "Trilu": [1],
    "Unsqueeze": [1],
}
# Inputs that give other layers if they are constant, so their cases run both ways.
FOLDED_INPUTS = {
    "CausalConvWithState": [1, 2],
    "ConstantOfShape": [0],
    "Conv": [1, 2],
    "ConvInteger": [1, 3],
    "ConvTranspose": [1, 2],
    "Expand": [1],
    "GRU": [4],
    "If": [0],
    "LSTM": [4],
    "MaxUnpool": [2],
    "OneHot": [1],
    "Pad": [1],
    "RNN": [4],
    "Range": [0, 1, 2],
    "Reshape": [1],
    "Resize": [2, 3],
    "ScatterND": [1],
    "Slice": [1, 2],
    "Split": [1],
    "Tile": [1],
    "TopK": [1],
    "Upsample": [1],
}
# Of the inputs after so many, only the shape or type matters.
INPUTS_READ = {"CastLike": 1, "Shape": 0, "Size": 0}
SHORT_FLOATS = {TensorProto.FLOAT16: 2.0**-10, TensorProto.BFLOAT16: 2.0**-7}
PORT_TYPES = {
    *SHORT_FLOATS,
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
    TensorProto.UINT8,
    TensorProto.INT8,
    TensorProto.INT16,
    TensorProto.INT32,
    TensorProto.INT64,
    TensorProto.BOOL,
}


def _all_nodes(nodes):
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _all_nodes(attribute.g.node)


def _needed_as_constants(graph, folds):
    """The tensors that constant inputs are computed from."""
    nodes, needed, count = list(_all_nodes(graph.node)), set(), None
    while count != len(needed):
        count = len(needed)
        for node in reversed(nodes):
            op, inputs = node.op_type, dict(enumerate(node.input))
            positions = CONSTANT_INPUTS.get("Reduce" if op.startswith("Reduce") else op, [])
            positions = positions + FOLDED_INPUTS.get(op, []) if folds else positions
            needed.update(filter(None, map(inputs.get, positions)))
            if needed.intersection(node.output):
                needed.update(filter(None, node.input[: INPUTS_READ.get(op)]))
                needed.update(port.name for a in node.attribute for port in a.g.output)
    return needed


def _add_prefix(graph, prefix):
    """Unlike onnx.compose, this also renames what subgraphs read from outside."""
    for tensor in [*graph.input, *graph.output, *graph.initializer, *graph.value_info]:
        tensor.name = prefix + tensor.name
    for node in graph.node:
        for names in node.input, node.output:
            names[:] = [name and prefix + name for name in names]
        for attribute in node.attribute:
            _add_prefix(attribute.g, prefix)


def _to_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list
    outputs: list
    rtol: float
    atol: float
    folds: bool = True

    @property
    def opset(self):
        """A case takes the opset that last changed its op, so an older one means the same in 7."""
        return max([7, *(entry.version for entry in self.model.opset_import if not entry.domain)])

    @property
    def ops(self):
        nodes = _all_nodes(self.model.graph.node)
        return {f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes}

    @property
    def types(self):
        """Of the ports, with 0 for one that is no tensor."""
        graph = self.model.graph
        return {port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]}

    @property
    def has_folded_inputs(self):
        graph = self.model.graph
        folded = _needed_as_constants(graph, True) - _needed_as_constants(graph, False)
        return any(port.name in folded for port in graph.input)

    @property
    def is_random(self):
        """Its expected values are those of NumPy's generator."""
        return bool(self.ops & {"Bernoulli", "RandomUniformLike"})

    def bind(self):
        """The graph, with the case's name before each of its own, and the arrays to run it on."""
        graph = onnx.GraphProto()
        graph.CopyFrom(self.model.graph)
        needed, feeds = _needed_as_constants(graph, self.folds), {}
        for port, value in zip(list(graph.input), self.inputs, strict=True):
            if port.type.tensor_type.elem_type not in PORT_TYPES:
                continue
            array = _to_array(value)
            if port.name in needed or array.size == 0:
                graph.input.remove(port)
                graph.initializer.append(numpy_helper.from_array(array, port.name))
                continue
            is_short = port.type.tensor_type.elem_type in SHORT_FLOATS
            feeds[f"{self.name}/{port.name}"] = array.astype(np.float32) if is_short else array
            typed = helper.make_tensor_type_proto(port.type.tensor_type.elem_type, array.shape)
            graph.input[list(graph.input).index(port)].type.CopyFrom(typed)
        _add_prefix(graph, f"{self.name}/")
        return graph, feeds

    def check(self, results):
        """Compares the outputs of one run, which are keyed as bind() names them."""
        # The expected values of a 16-bit case were rounded on the way, and ours are not.
        step = max(SHORT_FLOATS.get(element, 0) for element in self.types)
        for port, value in zip(self.model.graph.output, self.outputs, strict=True):
            actual, expected = results[f"{self.name}/{port.name}"][0], _to_array(value)
            if port.type.tensor_type.elem_type == TensorProto.BFLOAT16:
                expected = expected.astype(np.float32)
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), self.name
            if expected.dtype == np.float16:
                actual, expected = actual.astype(np.float32), expected.astype(np.float32)
            if self.is_random:
                assert set(actual.flat) <= {0, 1}, self.name
            elif expected.dtype in (np.float32, np.float64):
                size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
                atol = max(self.atol, max(step, 1e-6) * min(size, 1))
                rtol = max(self.rtol, 2 * step)
                np.testing.assert_allclose(actual, expected, rtol, atol, err_msg=self.name)
            else:
                np.testing.assert_array_equal(actual, expected, err_msg=self.name)


def collect():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = collect_testcases(None)
    return [Case(c.name, c.model, *c.data_sets[0], c.rtol, c.atol) for c in found]


def merge(cases):
    """One model with all of these cases, which share an opset, and the arrays to run it on."""
    # With all of its own inputs bound, a model still needs one to count its samples by.
    feeds = {"unused": np.float32([0])}
    unused = helper.make_tensor_value_info("unused", TensorProto.FLOAT, [1])
    merged = helper.make_graph([], "cases", [unused], [])
    for case in cases:
        graph, arrays = case.bind()
        merged.MergeFrom(graph)
        feeds.update(arrays)
    model = helper.make_model(merged, opset_imports=[helper.make_opsetid("", cases[0].opset)])
    return model, {name: array[None] for name, array in feeds.items()}
