"""tune-lower-to-linalg, compiled by LLVM, against the runtime's kernels."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from mlir_programs import (
    Function,
    assert_close,
    dense,
    element_of,
    run_in_llvm,
    run_in_runtime,
    start_in_llvm,
    tensor_type,
)
from onnx_flow import Flow
from onnx_models import Model
from onnx_sessions import open_session
from tune_tools import run, translate

PIECEWISE = ["clamp(-0.3, 1.1)", "hard_swish", "hard_sigmoid(0.2, 0.4)", "leaky_relu(0.1)"]
SMOOTH = ["sigmoid", "tanh", "silu", "gelu", "gelu_tanh"]
SPECIAL = np.float32([0, -0.0, 0.5, -1.5, 2.5, 300, -4e9, 1e19, np.inf, -np.inf, np.nan, 1])


def quantized(storage, scale, zero_point=0):
    return f"!quant.uniform<{storage}:f32, {float(np.float32(scale)):.17e}:{zero_point}>"


class Layers(Function):
    """Layers of one precision, each of which is an output."""

    def __init__(self, precision="cpu"):
        super().__init__()
        self.is_float, self.is_wide = precision == "cpu", "16" in precision
        self.weight_type = np.int16 if precision == "cpu:qint16" else np.int8

    def steps(self, extent=4.0):
        """The type of an activation that reaches about that far."""
        extent *= self.rng.uniform(0.8, 1.2)
        if self.is_float:
            return "f32"
        if self.is_wide:
            return quantized("i16", extent / 32768)
        return quantized("u8", extent / 128, self.rng.integers(90, 170))

    def activation(self, *shape):
        if self.is_float:
            return self.input(self.normal(*shape, scale=2))
        return self.input(
            self.integers(np.int16 if self.is_wide else np.uint8, *shape), self.steps()
        )

    def constant(self, array, element=None):
        text = f"tune.constant {dense(array)} : {tensor_type(array.shape, element_of(array))}"
        suffix = f" -> {tensor_type(array.shape, element)}" if element else ""
        return self.define(text + suffix, array.shape, element or element_of(array))

    def weights(self, *shape, zero_point=0):
        size = np.prod(shape[1:]) ** -0.5
        if self.is_float:
            return self.constant(self.normal(*shape, scale=size))
        values = self.integers(self.weight_type, *shape)
        scales = self.rng.uniform(0.5, 1.5, shape[0]) * size / np.iinfo(self.weight_type).max
        zero_point = 0 if self.is_wide else zero_point
        listed = ", ".join(f"{float(np.float32(scale)):.17e}:{zero_point}" for scale in scales)
        return self.constant(values, f"!quant.uniform<{element_of(values)}:f32:0, {{{listed}}}>")

    def bias(self, count):
        if self.is_float:
            return self.constant(self.normal(count))
        values = self.rng.integers(-3000, 3000, count) * (256 if self.is_wide else 1)
        return self.constant(values.astype(np.int64 if self.is_wide else np.int32))

    def layer(self, op, text, *operands, shape=None, element=None):
        head = f'tune.{op} "l{len(self.lines)}" {text.format(*operands)}'
        label = f"{op} {text} on {operands[-1].element}"
        return self.apply(head, operands, shape, element, label)


def add_products(f):
    x, y = f.activation(2, 7, 6, 4), f.activation(2, 4, 3, 6)
    f.layer(
        "conv",
        "{}, {} bias {} residual {} strides [2, 2] pads [1, 0, 2, 1] activation hard_swish",
        *[x, f.weights(6, 3, 2, 4, zero_point=5), f.bias(6), y],
        shape=y.shape,
        element=f.steps(),
    )
    for outputs, groups, element in [(4, 4, "f32"), (8, 4, None), (6, 2, None), (2, 2, None)]:
        text = f"{{}}, {{}} dilations [2, 1] pads [2, 1, 2, 1] groups {groups}"
        weights = f.weights(outputs, 3, 3, 4 // groups)
        f.layer("conv", text, x, weights, shape=(2, 7, 6, outputs), element=element)
    pixel = f.activation(1, 1, 1, 1)
    f.layer("conv", "{}, {} pads [1, 1, 1, 1]", pixel, f.weights(2, 3, 3, 1), shape=(1, 1, 1, 2))
    f.layer("matmul", "{}, {} bias {}", x, f.weights(5, 4), f.bias(5), shape=(2, 7, 6, 5))
    f.layer("matmul", "{}, {}", f.activation(700), f.weights(9, 700), shape=(9,), element="f32")
    if f.is_wide:
        return
    lhs, rhs = f.activation(2, 1, 3, 5), f.activation(1, 3, 4, 5)
    f.layer("batch_matmul", "{}, {}", lhs, rhs, shape=(2, 3, 3, 4), element=f.steps(20))
    mask = f.normal(2, 1, 3, 5)
    mask[0, 0, 1] = mask[1, 0, :, 3:] = -np.inf
    operands = [f.activation(2, 3, 8), f.activation(2, 5, 8), f.activation(2, 5, 6)]
    f.layer("attention", "{}, {}, {} heads 2 scale 0.2", *operands, shape=(2, 3, 6))
    text = "{}, {}, {} mask {} heads 2 scale 0.2"
    f.layer("attention", text, *operands, f.input(mask), shape=(2, 3, 6))


def add_common(f):
    """The ops, other than products, that every precision has."""
    x, row = f.activation(1, 7, 6, 8), f.activation(1, 1, 6, 1)
    window = "{} window [3, 2] strides [2, 2] pads [1, 0, 1, 1]"
    f.layer("pool", f"max {window}", x, shape=(1, 4, 3, 8))
    text = f"average {window} counted_pads [1, 0, 0, 0]"
    f.layer("pool", text, x, shape=(1, 4, 3, 8), element=f.steps())
    f.layer("reduce", "mean {} axes [1, 2]", x, shape=(1, 1, 1, 8), element=f.steps(1))
    for activation in PIECEWISE + SMOOTH:
        f.layer("unary", f"{{}} activation {activation}", x, element=f.steps(2))
    for kind in ["add", "sub", "mul", "min", "max", "prelu"]:
        f.layer("binary", f"{kind} {{}}, {{}}", x, row, element=f.steps())
    parts = [x, f.activation(1, 2, 6, 8)]
    f.layer("concat", "{}, {} axis 1", *parts, shape=(1, 9, 6, 8))
    f.layer("pad", "constant {} before [0, 1, 0, 2] after [0, 0, 1, 0]", x, shape=(1, 8, 7, 10))
    f.layer("transpose", "{} permutation [2, 0, 3, 1]", x, shape=(6, 1, 8, 7))
    f.layer("gather", "{}, {} axis 2", x, f.input(np.int64([[-6], [5]])), shape=(1, 7, 2, 1, 8))


def add_conversions(f):
    numbers = SPECIAL[~np.isnan(SPECIAL)]
    values = f.input(np.concatenate([numbers, np.arange(-40, 40, dtype=np.float32) / 8]))
    for storage, zero_point in [("u8", 7), ("i8", -3), ("i16", 0)]:
        stored = f.layer("quantize", "{}", values, element=quantized(storage, 0.25, zero_point))
        f.layer("requantize", "{}", stored, element=quantized("u8", 0.5, 100))
        f.layer("dequantize", "{}", stored, element="f32")
    rows = f.normal(4, 9)
    rows[0], rows[1] = 0, abs(rows[1])
    operands = [f.input(rows), f.weights(5, 9, zero_point=2), f.constant(f.normal(5))]
    text = "{}, {} bias {} residual {} activation clamp(-1.0, inf)"
    f.layer("matmul", text, *operands, f.input(f.normal(4, 5)), shape=(4, 5))


def add_float_only(f):
    x, special = f.activation(3, 4, 5), f.input(SPECIAL)
    unit = f.input(f.rng.uniform(0.1, 0.9, 6).astype(np.float32))
    for kind in ["abs", "neg", "sign", "floor", "ceil", "round", "softplus", "exp", "erf", "sqrt"]:
        f.layer("math", f"{kind} {{}}", special)
    for kind in ["log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh"]:
        f.layer("math", f"{kind} {{}}", unit)
    f.layer("math", "atanh {}", unit)
    f.layer("math", "acosh {}", f.input(np.float32([1, 2.5])))
    for kind in ["div", "pow", "mod", "fmod"]:
        f.layer("binary", f"{kind} {{}}, {{}}", x, f.input(np.float32([[[2, -3, 1, -1, 4]]])))
    for kind in ["equal", "not_equal", "less", "less_equal"]:
        other = f.input(np.float32([0.5]))
        flags = f.layer("compare", f"{kind} {{}}, {{}}", special, other, element="i1")
    f.layer("select", "{}, {}, {}", flags, special, other, element="f32")
    for to, element in [("u8", "ui8"), ("i32", "i32"), ("i64", "i64"), ("bool", "i1")]:
        f.layer("cast", f"{{}} to {to}", special, element=element)
    half = f.apply(f'tune.cast "half" {x} to f16', [x], element="f16")
    f.layer("cast", "{} to f32", half, element="f32")
    for kind in ["sum", "max", "min", "product"]:
        f.layer("reduce", f"{kind} {{}} axes [0, 2]", x, shape=(1, 4, 1))
    f.layer("cumsum", "{} axis 2", x)
    f.layer("softmax", "{}", x)
    f.layer("norm", "rms {} epsilon 0.1", x)
    text = "layer {} scale {} shift {} epsilon 0.01"
    f.layer("norm", text, x, f.constant(f.normal(5)), f.constant(f.normal(5)))
    for k, largest in [(1, 1), (1, 0), (12, 1), (12, 0)]:
        f.layer("top_k", f"{{}} k {k} largest {largest}", special, shape=(k,), element="i64")
    taps = [f.constant(np.int32([[0, 1], [3, -2]])), f.constant(f.normal(2, 2))]
    f.layer("interpolate", "{}, {}, {} axis 1", x, *taps, shape=(3, 2, 5))
    for shape in [(12, 5), (5, 2, 6), (1, 3, 4, 1, 5)]:
        f.layer("reshape", f"{{}} shape {list(shape)}", x, shape=shape)
    scalar = f.layer("reshape", "{} shape []", f.activation(1, 1), shape=())
    f.layer("reshape", "{} shape [1]", f.layer("math", "neg {}", scalar), shape=(1,))
    for steps in [[1, 2, 3], [0, -1, 2]]:
        f.layer("slice", f"{{}} starts [1, 1, 0] sizes [2, 2, 2] steps {steps}", x, shape=(2, 2, 2))
    for kind in ["edge", "reflect", "wrap"]:
        f.layer("pad", f"{kind} {{}} before [0, 9, 1] after [1, 2, 0]", x, shape=(4, 15, 6))
    indices = f.input(f.rng.integers(-4, 4, (2, 6, 5), np.int32))
    f.layer("gather_elements", "{}, {} axis 1", x, indices, shape=(2, 6, 5))
    f.layer("gather", "{}, {} axis 0", x, f.constant(np.array(2, np.int32)), shape=(4, 5))


def add_scatters(f):
    indices = f.input(np.int64([[[0], [-1], [2], [0], [3]]]))
    for x, updates in [
        (f.activation(3, 4, 2), f.activation(3, 5, 2)),
        (f.input(f.integers(np.uint8, 1, 4, 2)), f.input(f.integers(np.uint8, 1, 5, 2))),
    ]:
        for kind in ["replace", "add", "mul", "min", "max"]:
            f.layer("scatter", f"{kind} {{}}, {{}}, {{}} axis 1", x, indices, updates)


def add_recurrent(f):
    hidden, lengths = f.activation(2, 3), f.input(np.int32([1, 3]))
    for kind, gates, text, others in [
        ("rnn", 1, "", []),
        ("rnn_relu", 1, "reverse 1", []),
        ("gru", 3, "bias {} lengths {}", [f.bias(9), lengths]),
        ("gru_reset_first", 3, "", []),
        ("lstm", 4, "cell {}", [f.activation(2, 3)]),
        ("lstm", 4, "cell {} lengths {} reverse 1 cell_clip 0.5", [hidden, lengths]),
    ]:
        operands = [f.activation(3, 2, 3 * gates), f.weights(3 * gates, 3), hidden, *others]
        shape = (3 + (kind == "lstm"), 2, 3)
        f.layer("recurrent", f"{kind} {{}}, {{}}, {{}} {text}", *operands, shape=shape)


def add_cached_attention(f):
    query, mask = f.activation(2, 3, 16), f.activation(2, 1, 3, 5)
    for groups, angles in [(1, 1), (2, 2), (4, 1)]:
        new = [query, f.activation(2, 3, 4 * groups), f.activation(2, 3, 3 * groups)]
        past = [mask, f.activation(2, groups, 2, 4), f.activation(2, groups, 2, 3)]
        rotary = [f.activation(angles, 3, 4) for _ in range(2)]
        for text, others in [
            ("", []),
            ("mask {} past_key {} past_value {} cos {} sin {}", past + rotary),
        ]:
            whole = f"{{}}, {{}}, {{}} {text} heads 4 scale 0.25"
            f.layer("cached_attention", whole, *new, *others, shape=(2, 3, 12))


def add_integers(f):
    for dtype in [np.uint8, np.int64]:
        limits = np.iinfo(dtype)
        x = f.input(np.array([[limits.min, limits.max, 0, 1, -1, 7, -7]]).astype(dtype))
        y = f.input(np.array([[1], [-1], [3], [-2]]).astype(dtype))
        for kind in ["add", "sub", "mul", "div", "min", "max", "pow", "mod", "fmod", "prelu"]:
            f.layer("binary", f"{kind} {{}}, {{}}", x, y, shape=(4, 7))
        for kind in ["and", "or", "xor"]:
            f.layer("binary", f"{kind} {{}}, {{}}", x, y, shape=(4, 7))
        f.layer("compare", "less {}, {}", x, y, shape=(4, 7), element="i1")
        for kind in ["abs", "neg", "sign"]:
            f.layer("math", f"{kind} {{}}", x)
        for kind in ["sum", "max", "min", "product"]:
            f.layer("reduce", f"{kind} {{}} axes [0]", y, shape=(1, 1))
        f.layer("cumsum", "{} axis 1", x)
        f.layer("top_k", "{} k 3", x, shape=(1, 3), element="i64")
        f.layer("pad", "constant {} before [0, 1] after [0, 0] value 200.0", x, shape=(1, 8))
        f.layer("cast", "{} to f32", x, element="f32")
        f.layer("cast", "{} to i16", x, element="i16")
    flags = f.input(np.array([[False, True, True, False]]))
    for kind in ["min", "max", "add", "and", "or", "xor"]:
        column = f.constant(np.array([[False], [True]]))
        f.layer("binary", f"{kind} {{}}, {{}}", flags, column, shape=(2, 4))
    f.layer("cumsum", "{} axis 1", flags)
    f.layer("reduce", "min {} axes [1]", flags, shape=(1, 1))
    f.layer("cast", "{} to f32", flags, element="f32")


CASES = {
    "f32": ("cpu", [add_products, add_common, add_float_only]),
    "integers": ("cpu", [add_integers]),
    "steps": ("cpu", [add_scatters, add_recurrent, add_cached_attention]),
    "int8": ("cpu:qint8", [add_products, add_common, add_conversions]),
    "int16x8": ("cpu:qint16x8", [add_products, add_common]),
    "int16": ("cpu:qint16", [add_products]),
}


def build(case):
    precision, parts = CASES[case]
    f = Layers(precision)
    for add in parts:
        add(f)
    return f


def lower(ir):
    lowered = run("tune-opt", "--tune-lower-to-linalg", input=ir).stdout
    dialects = set(re.findall(r"= ([a-z]+)\.\w+", lowered))
    assert dialects <= {"arith", "linalg", "math", "tensor"}
    return lowered


@pytest.mark.parametrize("case", CASES)
def test_each_op_matches_the_runtime(case, tmp_path):
    f = build(case)
    expected = run_in_runtime(f.text(), f.arrays(), tmp_path)
    actual = run_in_llvm(lower(f.text()), f.arrays(), expected)
    for label, got, wanted in zip(f.outputs, actual, expected, strict=True):
        if f.is_float:
            assert_close(got, wanted, label)
        elif "attention" in label or any(f" {curve} " in label for curve in SMOOTH):
            np.testing.assert_allclose(got.astype(int), wanted.astype(int), 0, 1, err_msg=label)
        else:
            np.testing.assert_array_equal(got, wanted, err_msg=label)


def test_long_float_sums_do_not_drift(tmp_path):
    f = Layers()
    image = f.input(np.full((1, 300, 1100, 1), 0.9, np.float32))
    row = f.input(np.float32([[0.9] * 300_000 + [1]]))
    f.layer("reduce", "mean {} axes [1, 2]", image, shape=(1, 1, 1, 1))
    f.layer("pool", "average {} window [299, 1098] strides [1, 2]", image, shape=(1, 2, 2, 1))
    f.layer("softmax", "{}", row)
    f.layer("norm", "rms {} epsilon 0.0", row)
    expected = run_in_runtime(f.text(), f.arrays(), tmp_path)
    actual = run_in_llvm(lower(f.text()), f.arrays(), expected)
    for label, got, wanted in zip(f.outputs, actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, 5e-5, err_msg=label)


def test_the_cases_have_every_op():
    definitions = Path(__file__).parents[2] / "include/tune/Dialect/Tune/TuneOps.td"
    ops = set(re.findall(r'Tune_LayerOp<"(\w+)", "(?!Dynamic)', definitions.read_text()))
    assert ops == set(re.findall(r'tune\.(\w+) "', "".join(build(case).text() for case in CASES)))


@pytest.mark.parametrize(("count", "limit"), [(5, 2), (3, 9), (0, 1)])
def test_branches_and_loops_lower_before_they_are_fused(path, count, limit):
    m = Flow()
    x = m.input(2, 3)

    def body(i, y):
        is_even = m.op("Equal", m.op("Mod", i, 2), 0)
        y = m.branch(is_even, lambda: m.dense(y, 3, 3), lambda: m.op("Add", x, m.op("Tanh", y)))
        return m.op("Less", i, "limit"), y

    m.loop(m.integer("count"), True, [x], body)
    m.integer("limit")
    inputs = {
        "x": np.float32(m.rng.normal(size=(2, 3))),
        "count": np.array(count),
        "limit": np.array(limit),
    }
    expected = open_session(m.save(path)).run(None, inputs)
    lowered = run("tune-opt", "--tune-lower-to-linalg", input=translate(path).stdout).stdout
    assert "scf.if" in lowered
    assert "scf.while" in lowered
    assert_close(*run_in_llvm(lowered, list(inputs.values()), expected), *expected, "y")


UNLOWERED = {
    "nonzero": lambda m, x: m.op("NonZero", x),
    "nms": lambda m, x: m.op(
        "NonMaxSuppression", x, m.op("Transpose", m.op("ReduceMax", x, [2]), perm=[0, 2, 1]), [1]
    ),
    "read_size": lambda m, x: m.op("Range", 0, m.integer("n"), 1),
    "branches_of_other_shapes": lambda m, x: m.branch(m.flag("c"), lambda: x, lambda: m.join(x, x)),
    "a_value_that_grows": lambda m, x: m.repeat(m.integer("n"), [x], lambda i, y: m.join(y, x)),
}


@pytest.mark.parametrize("name", UNLOWERED)
def test_sizes_from_data_are_refused_by_name(path, name):
    m = Flow()
    UNLOWERED[name](m, m.input(1, 2, 4))
    ir = translate(m.save(path)).stdout
    error = run("tune-opt", "--tune-lower-to-linalg", input=ir, status=1).stderr
    culprit = (
        "a branch or loop gives sizes" if m.nodes[-1].op_type in {"If", "Loop"} else f"is a {name}"
    )
    assert re.search(f"{culprit}.*, which has no lowering to linalg", error)


def test_every_tensor_of_a_quantized_cnn_has_the_kernels_bits(path):
    model = Model()
    stem = model.op("Relu", model.conv(model.input(1, 3, 24, 24), 3, 16, 3, strides=[2, 2]))
    x = model.op("MaxPool", stem, kernel_shape=[2, 2], strides=[2, 2])
    y = model.conv(model.op("Relu", model.conv(x, 16, 16, 3)), 16, 16, 3)
    x = model.op("Relu", model.op("Add", x, y))
    y = model.op("HardSwish", model.conv(x, 16, 16, 3, group=16))
    gate = model.op("HardSigmoid", model.conv(model.op("GlobalAveragePool", y), 16, 16))
    x = model.op("Concat", x, model.op("Mul", y, gate), axis=1)
    x = model.op("Flatten", model.op("AveragePool", x, kernel_shape=[3, 3], strides=[3, 3]))
    model.op("Gemm", x, model.random(128, 10), model.random(10))
    onnx.save(model.proto(), path)
    images = model.rng.normal(0, 1, (9, 1, 3, 24, 24)).astype(np.float32)
    np.savez(path.with_suffix(".npz"), x=images[1:])
    ir = run(
        "tune-opt",
        *["--tune-fuse", f"--tune-calibrate=data={path.with_suffix('.npz')}"],
        *["--tune-select-mpq=routines=cpu:qint8", "--tune-attach-qparams", "--tune-quantize"],
        input=translate(path).stdout,
    ).stdout
    assert not re.search(r"tune\.(conv|matmul|pool|reduce|binary|concat).* : \(tensor<\w+>", ir)

    # Each layer's result becomes an output, so that no later rounding hides a difference.
    layers = re.findall(r'(%\d+) = tune\.\w+ ".* -> (.*)', ir)
    names, types = (", ".join(column) for column in zip(*layers, strict=True))
    ir = re.sub(r"(func\.func .*?\)) -> .*", rf"\1 -> ({types}) {{", ir)
    ir = re.sub(r"return .*", f"return {names} : {types}", ir)
    expected = run_in_runtime(ir, [images[0]], path.parent, names=["x"])
    actual = run_in_llvm(lower(ir), [images[0]], expected, level=2)
    assert sum(array.dtype == np.uint8 for array in expected) >= 10
    for got, wanted in zip(actual, expected, strict=True):
        assert len(np.unique(wanted)) >= 5
        assert got.tobytes() == wanted.tobytes()


@pytest.mark.parametrize(
    ("op", "text", "second"), [("gather", "{}, {} axis 0", 2), ("binary", "div {}, {}", 0)]
)
def test_what_fails_a_run_ends_the_program(op, text, second):
    f = Layers()
    f.layer(op, text, f.input(np.int32([1, 2])), f.input(np.int32([1, second])))
    process = start_in_llvm(lower(f.text()), f.arrays(), f.arrays()[:1])
    assert process.returncode == -6
