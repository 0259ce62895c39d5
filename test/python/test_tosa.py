"""tune-import-tosa and offloading, against upstream's lowering of the same TOSA."""

import os
import re
from pathlib import Path

import numpy as np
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
from tune_tools import ops_of, run


class Tosa(Function):
    def constant(self, array):
        kind = tensor_type(array.shape, element_of(array))
        text = f'"tosa.const"() {{values = {dense(array)} : {kind}}} : () -> {kind}'
        return self.define(text, array.shape, element_of(array))

    def sizes(self, *values):
        count = len(values)
        text = f"{{values = dense<{list(values) or ''}> : tensor<{count}xindex>}}"
        return self.define(
            f"tosa.const_shape {text} : () -> !tosa.shape<{count}>", [count], "shape"
        )

    def zero(self, dtype=np.float32):
        return self.constant(np.zeros(1, dtype))

    def op(self, name, *operands, shape=None, element=None, output=True, **attributes):
        """A list becomes an array of i64, and a number an i32."""

        def spell(value):
            if isinstance(value, list):
                return f"array<i64: {str(value)[1:-1]}>"
            return f"{value} : i32" if isinstance(value, int) else value

        fields = ", ".join(f"{key} = {spell(value)}" for key, value in attributes.items())
        text = f'"tosa.{name}"({", ".join(map(str, operands))}) {{{fields}}}'
        return self.apply(text, operands, shape, element, output and f"{name} {fields}")

    def conv(self, name, x, weights, bias, shape, **attributes):
        operands = [x, weights, bias, self.zero(), self.zero()]
        return self.op(name, *operands, shape=shape, acc_type="f32", **attributes)

    def mul(self, a, b, **options):
        return self.op("mul", a, b, self.zero(np.int8), **options)

    def module(self):
        return f"module {{\n{self.text()}\n}}"


def add_windows(f):
    x, bias = f.input(f.normal(2, 7, 6, 3)), f.constant(f.normal(6))
    window = {"pad": [1, 3, 0, 2], "stride": [2, 1], "dilation": [1, 2]}
    weights = f.constant(f.normal(6, 3, 2, 3))
    for added in [bias, f.constant(f.normal(1)), f.input(f.normal(6))]:
        f.conv("conv2d", x, weights, added, (2, 5, 6, 6), **window)
    f.conv("depthwise_conv2d", x, f.constant(f.normal(3, 2, 3, 2)), bias, (2, 5, 6, 6), **window)
    operands = [f.input(f.normal(1, 4, 5, 3, 2)), f.constant(f.normal(6, 2, 3, 2, 2)), bias]
    window = {"pad": [1, 0, 0, 2, 1, 1], "stride": [1, 2, 1], "dilation": [2, 1, 1]}
    f.conv("conv3d", *operands, (1, 3, 3, 4, 6), **window)
    window = {"kernel": [3, 2], "pad": [2, 0, 1, 1], "stride": [2, 1]}
    f.op("max_pool2d", x, shape=(2, 4, 7, 3), **window)
    f.op("avg_pool2d", x, f.zero(), f.zero(), shape=(2, 4, 7, 3), acc_type="f32", **window)
    for mode in ["NEAREST_NEIGHBOR", "BILINEAR"]:
        operands = [x, f.sizes(4, 2, 2, 3), f.sizes(-1, 0), f.sizes(1, -1)]
        f.op("resize", *operands, shape=(2, 14, 4, 3), mode=f"#tosa.resize_mode<{mode}>")
    lhs = f.input(f.normal(1, 3, 4))
    for rhs in [f.input(f.normal(1, 4, 5)), f.constant(f.normal(1, 4, 5))]:
        f.op("matmul", lhs, rhs, f.zero(), f.zero(), shape=(1, 3, 5))


def add_elementwise(f):
    x, row = f.input(f.normal(3, 4, scale=2)), f.input(np.float32([[0.5, 1.5, 2.5, 7]]))
    for name in ["abs", "ceil", "floor", "cos", "sin", "erf", "exp", "sigmoid", "tanh", "identity"]:
        f.op(name, x)
    for name in ["log", "reciprocal", "rsqrt"]:
        f.op(name, row)
    f.op("pow", row, x, shape=x.shape)
    f.op("clamp", x, min_val="-0.5 : f32", max_val="1.0 : f32")
    whole = f.op("cast", f.input(np.float32([[0.5, -1.5, 2.5, -2.6]])), element="i32")
    small = f.op("cast", f.input(np.float32([[-300, 300, 3.5, 7]])), element="i8")
    f.op("clamp", small, min_val="-5 : i8", max_val="5 : i8")
    f.mul(small, small, element="i32")
    many = f.input(f.rng.integers(1, 50, (3, 4), np.int32))
    f.op("intdiv", whole, many, shape=many.shape)
    for a, b, dtype in [(x, row, np.float32), (many, whole, np.int32)]:
        for name in ["add", "sub", "maximum", "minimum"]:
            f.op(name, a, b)
        f.mul(a, b)
        f.op("negate", a, f.zero(dtype), f.zero(dtype))
        for name in ["reduce_sum", "reduce_product", "reduce_max", "reduce_min"]:
            f.op(name, a, shape=(1, 4), axis=0)
        f.op("argmax", a, shape=(4,), element="i32", axis=0)
    tied = f.op("maximum", x, row)
    equal, above, _ = (
        f.op(name, tied, row, element="i1") for name in ["equal", "greater", "greater_equal"]
    )
    flags = f.input(f.normal(3, 4) > 0)
    for name in ["logical_and", "logical_or", "logical_xor"]:
        f.op(name, equal, flags)
    f.op("logical_not", flags)
    f.op("cast", flags, element="f32")
    for name in ["reduce_all", "reduce_any"]:
        f.op(name, above, shape=(3, 1), axis=1)
    f.op("select", flags, x, row, element="f32")


def add_movement(f):
    x = f.input(f.normal(2, 3, 4))
    f.op("concat", x, f.constant(f.normal(2, 1, 4)), x, shape=(2, 7, 4), axis=1)
    for filler in [f.constant(np.float32([1.5])), f.input(np.float32([-2]))]:
        f.op("pad", x, f.sizes(0, 1, 2, 0, 1, 3), filler, shape=(3, 5, 8))
    f.op("reshape", x, f.sizes(4, -1), shape=(4, 6))
    f.op("reshape", f.input(f.normal(1, 1)), f.sizes(), shape=())
    f.op("reverse", x, axis=1)
    f.op("slice", x, f.sizes(1, 0, 1), f.sizes(1, 2, 3), shape=(1, 2, 3))
    f.op("tile", x, f.sizes(2, 1, 3), shape=(4, 3, 12))
    f.op("transpose", x, shape=(4, 2, 3), perms="array<i32: 2, 0, 1>")
    f.op("gather", x, f.input(np.int32([[2, 0], [1, 1]])), shape=(2, 2, 4))
    f.op("gather", f.input(f.normal(1, 3, 4)), f.input(np.int32([[2, 0]])), shape=(1, 2, 4))
    f.op("exp", f.op("cast", f.constant(np.float16([1.5, -2])), element="f32", output=False))


def add_transposed_conv(f):
    x, weights = f.input(f.normal(1, 4, 3, 2)), f.constant(f.normal(5, 3, 4, 2))
    for pads, shape in [([0, 0, 0, 0], (1, 9, 10, 5)), ([-1, 2, 1, -2], (1, 10, 9, 5))]:
        bias = f.constant(f.normal(5))
        f.conv("transpose_conv2d", x, weights, bias, shape, out_pad=pads, stride=[2, 3])


PARTS = [add_windows, add_elementwise, add_movement, add_transposed_conv]


def import_tosa(ir, *passes):
    return run("tune-opt", "--tune-import-tosa", *passes, input=ir).stdout


@pytest.mark.parametrize("add", PARTS)
def test_each_op_matches_upstreams_lowering(add, tmp_path):
    f = Tosa()
    add(f)
    actual = run_in_runtime(import_tosa(f.text(), "--tune-fuse"), f.arrays(), tmp_path)
    expected = run_in_llvm(f.module(), f.arrays(), actual)
    for label, got, wanted in zip(f.outputs, actual, expected, strict=True):
        assert_close(got, wanted, label)


def test_the_cases_have_every_documented_op():
    page = (Path(__file__).parents[2] / "docs/mlir.md").read_text()
    table = page[page.index("| TOSA ops |") :].split("\n\n")[0]
    listed = set(re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|[^|]*", table))))
    f = Tosa()
    for add in PARTS:
        add(f)
    assert listed == set(re.findall(r"tosa\.(\w+)\"\(%", f.text()))


def add_softmax(f, x):
    def op(name, *operands, **options):
        return f.op(name, *operands, output=False, **options)

    last = {"shape": (*x.shape[:-1], 1), "axis": len(x.shape) - 1}
    powers = op("exp", op("sub", x, op("reduce_max", x, **last)))
    return f.mul(powers, op("reciprocal", op("reduce_sum", powers, **last)))


def test_tune_compile_takes_tosa(tmp_path):
    f = Tosa()
    x = f.input(f.normal(1, 3, 4))
    operands = [x, f.constant(f.normal(1, 4, 5)), f.zero(), f.zero()]
    add_softmax(f, f.op("matmul", *operands, shape=(1, 3, 5), output=False))
    assert ops_of(import_tosa(f.text(), "--tune-fuse")) == {"matmul": 1, "softmax": 1}
    source, tuned, samples = (tmp_path / name for name in ("a.mlir", "a.tuned", "a.npy"))
    source.write_text(f.text())
    np.save(samples, f.normal(16, 1, 3, 4))
    run("tune", "compile", source, "-o", tuned, "--calibration", samples, "--routines=cpu:qint8")
    assert "cpu:qint8" in run("tune", "inspect", tuned).stdout
    assert "dB" in run("tune", "eval", source, tuned, "--validation", samples).stdout


def offload(f, folder):
    passes = ["--tune-partition", f"--tune-offload=output={folder}"]
    return run("tune-opt", *passes, input=f.text()).stdout


def test_subgraphs_take_strided_inputs_and_refuse_other_files(tmp_path):
    f = Tosa()
    x, y = f.input(f.normal(6, 8)), f.input(f.normal(3, 4))
    wide = f.op("tanh", x)
    text = f"tensor.extract_slice {wide}[1, 1] [3, 4] [2, 2] : {wide.type} to {y.type}"
    strided = f.define(text, y.shape, "f32")
    flags = f.op("greater", y, f.op("sin", y), element="i1", output=False)
    f.op("select", flags, strided, y, element="f32")
    like = [np.zeros(tensor.shape, np.float32) for tensor in f.outputs.values()]
    ir = offload(f, tmp_path)
    assert "tosa." not in ir
    environment = os.environ | {"TUNE_SUBGRAPH_DIR": str(tmp_path)}
    actual = run_in_llvm(ir, f.arrays(), like, env=environment)
    for got, wanted in zip(actual, run_in_llvm(f.module(), f.arrays(), like), strict=True):
        assert_close(got, wanted, "")

    (tmp_path / "subgraph1.tuned").replace(tmp_path / "subgraph0.tuned")
    process = start_in_llvm(ir, f.arrays(), like, env=environment)
    assert process.returncode == -6
    assert b"subgraph0.tuned" in process.stderr
