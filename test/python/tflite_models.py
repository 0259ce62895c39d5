"""Builds small TFLite and circle models, and runs them on LiteRT and on our tools."""

import copy
import types

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as tflite
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from circle_schema.v0_10 import circle as circle_modules
from flatbuffers import flexbuffers

from tune_tools import run

# circle has a module for each class; this gives it the flat shape of TFLite's package.
circle = types.SimpleNamespace(
    **{
        name: getattr(module, name)
        for stem, module in vars(circle_modules).items()
        for name in (stem, stem + "T")
        if isinstance(module, types.ModuleType) and hasattr(module, name)
    }
)

SAME, VALID = tflite.Padding.SAME, tflite.Padding.VALID
Activation = tflite.ActivationFunctionType

# The ops whose options are not named after them.
OPTIONS = {
    "AVERAGE_POOL_2D": "Pool2D",
    "MAX_POOL_2D": "Pool2D",
    "L2_POOL_2D": "Pool2D",
    "L2_NORMALIZATION": "L2Norm",
    "CONV_3D_TRANSPOSE": "Conv3D",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
    **dict.fromkeys(["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"], "Random"),
    **dict.fromkeys(["MEAN", "SUM"], "Reducer"),
    **{f"REDUCE_{kind}": "Reducer" for kind in ["MAX", "MIN", "PROD", "ANY", "ALL"]},
}


class Model:
    """A graph under construction. Methods that add a tensor return its index."""

    def __init__(self, schema=tflite, seed=0):
        self.schema = schema
        self.rng = np.random.default_rng(seed)
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs = [], [], []
        self.root = schema.ModelT()
        self.root.version = 3 if schema is tflite else 0
        self.root.subgraphs = [self.graph]
        self.root.buffers, self.root.operatorCodes = [schema.BufferT()], []
        self.last = None

    def tensor(self, shape=(), dtype="float32", name=None, quantization=None):
        """`quantization` is scales, zero points and perhaps their axis."""
        tensor = self.schema.TensorT()
        tensor.name = f"t{len(self.graph.tensors)}" if name is None else name
        tensor.shape = [1 if size == -1 else size for size in shape]
        tensor.shapeSignature = list(shape) if -1 in shape else None
        tensor.type = getattr(self.schema.TensorType, str(dtype).upper())
        if quantization:
            scales, zero_points, *axis = quantization
            parameters = tensor.quantization = self.schema.QuantizationParametersT()
            parameters.scale = np.atleast_1d(scales).tolist()
            parameters.zeroPoint = np.broadcast_to(zero_points, len(parameters.scale)).tolist()
            parameters.quantizedDimension = axis[0] if axis else 0
        self.graph.tensors.append(tensor)
        return Tensor(len(self.graph.tensors) - 1)

    def input(self, *shape, **details):
        details.setdefault("name", f"x{len(self.graph.inputs) or ''}")
        self.graph.inputs.append(self.tensor(shape, **details))
        return self.graph.inputs[-1]

    def constant(self, values, dtype=None, **details):
        """Python's floats become float32, and its integers int32."""
        array = np.asarray(values)
        if not isinstance(values, np.ndarray) and array.dtype == np.int64:
            array = array.astype(np.int32)
        if array.dtype == np.float64 and not dtype:
            array = array.astype(np.float32)
        index = self.tensor(array.shape, dtype or array.dtype, **details)
        self.set_data(index, array.tobytes())
        return index

    def set_data(self, index, data):
        self.graph.tensors[index].buffer = len(self.root.buffers)
        self.root.buffers.append(self.schema.BufferT())
        self.root.buffers[-1].data = np.frombuffer(data, np.uint8)

    def random(self, *shape, scale=1.0):
        return self.constant(self.rng.normal(0, scale, shape))

    def op(self, kind, *inputs, outputs=1, dtype=None, name=None, quantization=None, **options):
        """None is an absent input, and what is not a tensor becomes a constant.

        The outputs have the given type or types, or else that of the first input.
        """
        op = self.schema.OperatorT()
        op.inputs = [
            -1 if x is None else x if isinstance(x, Tensor) else self.constant(x) for x in inputs
        ]
        dtypes = dtype if isinstance(dtype, list) else [dtype] * outputs
        op.outputs = [self.tensor((), d or "float32", name, quantization) for d in dtypes]
        if dtype is None:
            for index in op.outputs:
                self.graph.tensors[index].type = self.graph.tensors[op.inputs[0]].type

        code = self.schema.OperatorCodeT()
        code.builtinCode = getattr(self.schema.BuiltinOperator, kind)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 2 if kind == "BROADCAST_TO" else 1
        op.opcodeIndex = len(self.root.operatorCodes)
        self.root.operatorCodes.append(code)

        wanted = OPTIONS.get(kind, kind).replace("_", "").lower() + "options"
        for table, number in vars(self.schema.BuiltinOptions).items():
            if table.lower() == wanted:
                op.builtinOptionsType = number
                op.builtinOptions = getattr(self.schema, table + "T")()
        for key, value in options.items():
            assert hasattr(op.builtinOptions, key), key
            setattr(op.builtinOptions, key, value)
        self.graph.operators.append(op)
        self.last = op.outputs
        return op.outputs[0] if len(op.outputs) == 1 else op.outputs

    def custom(self, name, options, *inputs, outputs=1):
        """`options` are a dictionary, or the bytes of its FlexBuffer."""
        results = self.op("CUSTOM", *inputs, dtype=["float32"] * outputs)
        self.root.operatorCodes[-1].customCode = name
        stored = options if isinstance(options, bytes) else flexbuffers.Dumps(options)
        self.graph.operators[-1].customOptions = list(stored)
        return results

    def variable(self, *shape, **details):
        index = self.tensor(shape, **details)
        self.graph.tensors[index].isVariable = True
        return index

    def subgraph(self, like, build):
        """Gives the index of a graph with inputs `like` these, and the outputs of `build`."""
        inner = copy.copy(self)
        graph = inner.graph = self.schema.SubGraphT()
        graph.tensors = [copy.copy(self.graph.tensors[index]) for index in like]
        for tensor in graph.tensors:
            tensor.buffer = 0
        graph.operators, graph.inputs = [], [Tensor(i) for i in range(len(like))]
        self.root.subgraphs.append(graph)
        index = len(self.root.subgraphs) - 1
        graph.outputs = np.atleast_1d(build(inner, *graph.inputs)).tolist()
        return index

    def branch(self, condition, inputs, when_true, when_false, **details):
        """Each branch is a subgraph's index, or a function that builds one."""
        first, second = (
            self.subgraph(inputs, graph) if callable(graph) else graph
            for graph in (when_true, when_false)
        )
        details = {"dtype": "float32", "thenSubgraphIndex": first, **details}
        return self.op("IF", condition, *inputs, elseSubgraphIndex=second, **details)

    def loop(self, carried, condition, body):
        carried = [x if isinstance(x, Tensor) else self.constant(x) for x in carried]
        test, step = self.subgraph(carried, condition), self.subgraph(carried, body)
        self.op(
            "WHILE", *carried, outputs=len(carried), condSubgraphIndex=test, bodySubgraphIndex=step
        )
        for given, result in zip(carried, self.last, strict=True):
            source, tensor = self.graph.tensors[given], self.graph.tensors[result]
            tensor.type, tensor.quantization = source.type, source.quantization
        return self.last

    def conv(self, x, inputs, outputs, size=3, **options):
        weights = self.random(outputs, size, size, inputs, scale=(size * size * inputs) ** -0.5)
        options = {"strideH": 1, "strideW": 1, **options}
        return self.op("CONV_2D", x, weights, self.random(outputs), **options)

    def sign(self, inputs, outputs):
        """Adds a signature, given dictionaries from names to tensors."""

        def entry(name, index):
            result = self.schema.TensorMapT()
            result.name, result.tensorIndex = name, index
            return result

        signature = self.schema.SignatureDefT()
        signature.signatureKey = "serving_default"
        signature.inputs = [entry(*item) for item in inputs.items()]
        signature.outputs = [entry(*item) for item in outputs.items()]
        self.root.signatureDefs = [signature]

    def pack(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.root.Pack(builder), b"TFL3" if self.schema is tflite else b"CIR0")
        return bytes(builder.Output())

    def save(self, path, *outputs, outside=False):
        """The outputs are by default those of the last op."""
        self.graph.outputs = list(outputs or self.last)
        moved = [(b, b.data.tobytes()) for b in self.root.buffers[1:]] if outside else []
        for buffer, data in moved:
            buffer.data, buffer.offset, buffer.size = None, 1, len(data)
        size, tail = len(self.pack()), b""
        for buffer, data in moved:
            tail += bytes(-(size + len(tail)) % 16)
            buffer.offset = size + len(tail)
            tail += data
        path.write_bytes(self.pack() + tail)
        return path


class Tensor(int):
    """A tensor's index, as opposed to an integer constant."""


def open_litert(path):
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return Interpreter(str(path), experimental_op_resolver_type=kernels, num_threads=1)


def random_inputs(path, samples=2, shapes=None):
    """Floats around 0, any bytes, and wider integers from 0 to 3."""
    rng = np.random.default_rng(1)
    inputs = {}
    for port in open_litert(path).get_input_details():
        dtype = np.dtype(port["dtype"])
        shape = (samples, *(shapes or {}).get(port["name"], port["shape"]))
        if dtype.kind == "f":
            values = rng.normal(0, 2, shape)
        else:
            values = rng.integers(
                0, {"int8": 256, "uint8": 256, "bool": 2}.get(dtype.name, 4), shape
            )
        inputs[port["name"]] = values.astype(dtype)
    return inputs


def run_litert(path, inputs):
    interpreter = open_litert(path)
    ports = interpreter.get_input_details()
    for port in ports:
        interpreter.resize_tensor_input(port["index"], inputs[port["name"]].shape[1:])
    interpreter.allocate_tensors()
    outputs = {port["name"]: [] for port in interpreter.get_output_details()}
    for sample in zip(*(inputs[port["name"]] for port in ports), strict=True):
        for port, value in zip(ports, sample, strict=True):
            interpreter.set_tensor(port["index"], np.asarray(value))
        interpreter.invoke()
        for port in interpreter.get_output_details():
            # LiteRT cannot hand out a tensor with no elements.
            if 0 in port["shape"]:
                outputs[port["name"]].append(np.zeros(port["shape"], port["dtype"]))
            else:
                outputs[port["name"]].append(interpreter.get_tensor(port["index"]))
    return {name: np.stack(values) for name, values in outputs.items()}


def run_tune(path, inputs, *arguments):
    tuned, given, got = (path.with_suffix(s) for s in (".tuned", ".in.npz", ".out.npz"))
    np.savez(given, **inputs)
    run("tune", "compile", path, "-o", tuned, *arguments)
    run("tune-run", tuned, "--input", given, "--output", got)
    with np.load(got) as outputs:
        return dict(outputs)


def assert_close(actual, expected, steps=0):
    """Floats must agree to 1e-4 of their range, and integers to `steps`."""
    assert list(actual) == list(expected)
    for name, values in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (values.dtype, values.shape), name
        tolerance = steps
        if values.dtype.kind == "f" and values.size:
            tolerance = max(1e-4 * np.ptp(values), 1e-6 * np.abs(values).max())
        np.testing.assert_allclose(
            actual[name].astype(float), values.astype(float), 0, tolerance, err_msg=name
        )


def assert_matches_litert(path, *arguments, steps=0, shapes=None):
    inputs = random_inputs(path, shapes=shapes)
    assert_close(run_tune(path, inputs, *arguments), run_litert(path, inputs), steps)


def assert_each_matches_litert(path, samples, *arguments):
    """For samples, each a list of inputs, whose results may differ in shape."""
    ports = open_litert(path).get_input_details()
    samples = [
        {port["name"]: np.asarray(x, port["dtype"]) for port, x in zip(ports, sample, strict=True)}
        for sample in samples
    ]
    numbered = {f"{name}/{i}": x for i, sample in enumerate(samples) for name, x in sample.items()}
    actual = run_tune(path, numbered, *arguments)
    for i, sample in enumerate(samples):
        expected = run_litert(path, {name: x[None] for name, x in sample.items()})
        ours = {
            name: actual[name][i] if name in actual else actual[f"{name}/{i}"] for name in expected
        }
        assert_close({name: x[None] for name, x in ours.items()}, expected)


def translate(path, *arguments, **options):
    return run("tune-translate", "--import-tflite", path, *arguments, **options)


def refusal(path, *arguments):
    """The message with which a model is refused."""
    output = path.with_suffix(".mlir")
    message = translate(path, "-o", output, *arguments, status=1).stderr
    assert str(path) in message
    assert not output.exists()
    return message
