"""Doubles at ports and between casts are computed as doubles."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_models import Model
from onnx_sessions import open_session, run_session, run_tuned
from tune_tools import run

DOUBLE, FLOAT, INT64 = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64


def doubles(m, values):
    name = f"c{len(m.initializers)}"
    m.initializers.append(numpy_helper.from_array(np.asarray(values, np.float64), name))
    return name


def split(m, value):
    """The nearest floats, and what they leave."""
    high = m.op("Cast", value, to=FLOAT)
    return high, m.op("Cast", m.op("Sub", value, m.op("Cast", high, to=DOUBLE)), to=FLOAT)


def test_a_small_variance_of_large_values(path):
    m = Model()
    x = m.op("Cast", m.input(1, 4), to=DOUBLE)
    mean = m.op("ReduceMean", x)
    variance = m.op("Sub", m.op("ReduceMean", m.op("Mul", x, x)), m.op("Mul", mean, mean))
    m.op("Cast", variance, to=FLOAT, out="y")
    samples = {"x": np.float32([[[10000.1, 10000.2, 10000.3, 10000.4]]])}
    outputs, _ = run_tuned(m.save(path), samples)
    assert outputs["y"].item() == pytest.approx(samples["x"].var(dtype=np.float64), rel=1e-5)


def test_shape_arithmetic(path):
    m = Model()
    x = m.input(90)
    length = m.op("Mul", m.op("Cast", m.op("Shape", x), to=DOUBLE), doubles(m, 0.7))
    m.op("Slice", x, [0], m.op("Cast", m.op("Floor", length), to=INT64), out="y")
    outputs, summary = run_tuned(m.save(path), {"x": np.zeros((1, 90), np.float32)})
    assert outputs["y"].shape == (1, 62)
    assert summary["precisions"]["cpu"] == 1


def test_integers_keep_their_digits(path):
    m = Model()
    m.initializers.append(helper.make_tensor("listed", DOUBLE, [1], [2.0**40 + 1]))
    x = m.op("CastLike", m.input(2, element=INT64), "listed")
    constant = m.op("CastLike", [1700000001], "listed")
    m.op("Cast", m.op("Concat", x, constant, "listed", axis=0), to=INT64, out="y")
    outputs, _ = run_tuned(m.save(path), {"x": np.int64([[1700000001, -(2**53)]])})
    assert outputs["y"].tolist() == [[1700000001, -(2**53), 1700000001, 2**40 + 1]]


def test_ports_of_ir(path):
    source = path.with_suffix(".mlir")
    source.write_text(
        "func.func @main(%x: tensor<2xf64>) -> tensor<2xf64> {\nreturn %x : tensor<2xf64> }"
    )
    values = np.array([[0.1, 1e300]])
    (actual,) = run_tuned(source, {"input0": values})[0].values()
    np.testing.assert_array_equal(actual, values, strict=True)


def test_a_conv_between_ports_of_doubles(path):
    m = Model()
    x, weights = m.rng.normal(size=(1, 1, 1, 9)), m.rng.normal(size=(1, 1, 3))
    y = m.op("Conv", m.input(1, 1, 9, element=DOUBLE), doubles(m, weights), doubles(m, [0.1]))
    model = m.proto()
    model.graph.output[0].type.tensor_type.elem_type = DOUBLE
    onnx.save(model, path)
    expected = np.correlate(x.ravel(), weights.ravel()) + 0.1
    np.testing.assert_allclose(run_tuned(path, {"x": x})[0][y].ravel(), expected, 1e-12)


def many_ops():
    m = Model()
    x = m.op("Div", m.op("Cast", m.input(2, 3, 4), to=DOUBLE), doubles(m, 3))
    size = m.op("Abs", x)
    rows = m.op("Reshape", x, [6, 4])

    def random(*shape):
        return doubles(m, m.rng.uniform(0.5, 2, shape))

    results = [
        *(m.op(op, x) for op in ["Exp", "Sin", "Floor", "Neg", "Relu", "Sigmoid", "Tanh"]),
        *(m.op(op, x) for op in ["Softmax", "LogSoftmax", "Reciprocal", "Transpose"]),
        *(m.op(op, x) for op in ["ReduceMax", "ReduceL2", "ReduceLogSumExp"]),
        *(m.op(op, size, random(4)) for op in ["Add", "Mul", "Min", "Pow"]),
        m.op("Mod", x, random(4), fmod=1),
        m.op("Clip", x, doubles(m, 0.1)),
        m.op("Where", m.op("Less", x, doubles(m, 0.1)), x, doubles(m, 0.3)),
        m.op("CumSum", x, 1, exclusive=1),
        m.op("Pad", x, [0, 1, 0, 0, 0, 2], doubles(m, 0.1)),
        m.op("Pad", x, [0, 1, 0, 0, 0, 2], doubles(m, 2)),
        m.op("Gather", x, m.op("ArgMax", rows, axis=1), axis=2),
        m.op("Trilu", x),
        m.op("MaxPool", x, kernel_shape=[2]),
        m.op("MatMul", x, random(4, 5)),
        m.op("Gemm", rows, random(5, 4), random(5), transB=1, alpha=0.5),
        m.op("Einsum", x, x, equation="bij,bkj->bik"),
        m.op("LayerNormalization", x, random(4), random(4)),
        m.op("BatchNormalization", x, *(random(3) for _ in range(4))),
        m.op("Range", doubles(m, 0), doubles(m, 0.9), doubles(m, 0.3)),
        m.op("Cast", m.op("Cast", m.op("Mul", x, doubles(m, 1e9)), to=INT64), to=DOUBLE),
    ]
    return m, [part for result in results for part in split(m, result)]


@pytest.mark.parametrize("exported", [False, True])
def test_ops_keep_the_digits_of_doubles(path, exported):
    m, outputs = many_ops()
    m.save(path, *outputs)
    samples = {"x": m.rng.normal(0, 3, (2, 2, 3, 4)).astype(np.float32)}
    expected = run_session(open_session(path), samples)
    if exported:
        run("tune", "compile", path, "-o", path.with_name("out.onnx"))
        onnx.checker.check_model(path.with_name("out.onnx"), full_check=True)
        actual = run_session(open_session(path.with_name("out.onnx")), samples)
    else:
        actual, _ = run_tuned(path, samples)
    for high, low in zip(outputs[::2], outputs[1::2], strict=True):
        ours, theirs = (found[high].astype(np.float64) + found[low] for found in (actual, expected))
        np.testing.assert_allclose(ours, theirs, 1e-12, 1e-13, err_msg=high)


def test_layers_around_doubles_are_quantized(path):
    m = Model()
    x = m.op("Cast", m.op("MatMul", m.input(4, 16), m.random(16, 16)), to=DOUBLE)
    x = m.op("Relu", m.op("LayerNormalization", x, doubles(m, np.ones(16))))
    m.op("MatMul", m.op("Cast", x, to=FLOAT), m.random(16, 16), out="y")
    samples = {"x": m.rng.normal(0, 1, (16, 4, 16)).astype(np.float32)}
    data = path.with_suffix(".in.npz")
    _, summary = run_tuned(m.save(path), samples, "--calibration", data, "--routines", "cpu:qint8")
    assert summary["precisions"]["cpu:qint8"] == 2
    run("tune", "eval", path, path.with_suffix(".tuned"), "--validation", data)
