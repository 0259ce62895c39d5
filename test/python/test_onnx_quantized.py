"""Quantized ONNX models against ONNX Runtime, most of them from its own quantizer."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantType

from onnx_models import Model, mobilenet, resnet
from onnx_sessions import open_session, run_session, run_tuned, sqnr
from tune_tools import run, translate


def draw(shape=(1, 3, 20, 20), count=8, spread=1):
    return {"x": np.random.default_rng(3).normal(0, spread, (count, *shape)).astype(np.float32)}


def quantize(m, folder, samples, **options):
    class Reader(quantization.CalibrationDataReader):
        remaining = iter(samples["x"])

        def get_next(self):
            return next(({"x": x} for x in self.remaining), None)

    # The session folds batch norm into the weights, as the quantizer expects.
    source, folded, quantized = m.save(folder / "float.onnx"), folder / "f.onnx", folder / "q.onnx"
    quantization.quant_pre_process(source, folded, skip_symbolic_shape=True)
    options.setdefault("activation_type", QuantType.QUInt8)
    quantization.quantize_static(folded, quantized, Reader(), **options)
    return source, quantized


def final_ir(path):
    passes = ["--tune-fuse", "--tune-select-mpq", "--tune-attach-qparams", "--tune-quantize"]
    return run("tune-opt", *passes, input=translate(path).stdout).stdout


def float_products(path):
    return re.findall(r"tune\.(?:conv|matmul) .*float_reason.*", final_ir(path))


@pytest.mark.parametrize(
    ("network", "options"),
    [
        (resnet, {"per_channel": True}),
        (resnet, {"activation_type": QuantType.QInt8}),
        (resnet, {"weight_type": QuantType.QUInt8}),
        (resnet, {"extra_options": {"DedicatedQDQPair": True, "AddQDQPairToWeight": True}}),
        (lambda: mobilenet(2), {"per_channel": True}),
        (lambda: mobilenet(3, opset=13), {"per_channel": True}),
        (
            lambda: mobilenet(3),
            {"activation_type": QuantType.QInt8, "extra_options": {"ActivationSymmetric": True}},
        ),
    ],
)
def test_networks_keep_their_quantization(tmp_path, network, options):
    source, quantized = quantize(network(), tmp_path, draw(), **options)
    # These saturate more than the calibration samples did.
    samples = draw(spread=1.5)
    exact = run_session(open_session(source), samples)["logits"]
    expected = run_session(open_session(quantized), samples)["logits"]
    assert not float_products(quantized)

    outputs, summary = run_tuned(quantized, samples)
    assert summary["calibration"] == {"method": "source", "samples": 0}
    # A tie may fall the other way.
    step = np.diff(np.unique(expected)).min()
    np.testing.assert_allclose(outputs["logits"], expected, 0, 1.6 * step)

    outputs, summary = run_tuned(quantized, samples, "--routines", "cpu")
    assert summary["precisions"]["cpu:qint8"] == 0
    assert sqnr(expected, outputs["logits"]) > sqnr(exact, expected) - 1


def pair(m, x, scale, zero_point, **attributes):
    scale, zero_point = m.constant(np.float32(scale)), m.constant(zero_point)
    stored = m.op("QuantizeLinear", x, scale, zero_point, **attributes)
    return m.op("DequantizeLinear", stored, scale, zero_point, **attributes)


@pytest.mark.parametrize(
    "between",
    [
        lambda m, q: m.op("Cast", q, to=TensorProto.UINT8),
        lambda m, q: m.op("Clip", q, np.uint8(0), np.uint8(127)),
        lambda m, q: m.op("Clip", m.op("Identity", q), np.uint8(70), np.uint8(90)),
        lambda m, q: m.op("Reshape", m.op("Transpose", q, perm=[0, 1, 3, 2]), [1, 4, 3, 12]),
    ],
    ids=["cast", "seven bits", "clip", "moves"],
)
def test_ops_on_the_integers_of_a_pair_leave_no_float_layer(tmp_path, between):
    """PyTorch writes a Cast there, and after training with 7 bits a Clip."""
    m = Model()
    x, grid = m.input(1, 4, 6, 6), (np.float32(0.03), np.uint8(64))
    for _ in range(2):
        x = m.op("DequantizeLinear", between(m, m.op("QuantizeLinear", x, *grid)), *grid)
        x = m.op("Conv", x, pair(m, m.random(4, 4, 1, 1, scale=0.5), 0.02, np.int8(0)))
    pair(m, x, 0.03, np.uint8(128))
    path, samples = m.save(tmp_path / "m.onnx"), draw((1, 4, 6, 6), spread=2)
    (expected,) = run_session(open_session(path), samples).values()
    outputs, summary = run_tuned(path, samples)
    assert summary["float_layers"] == []
    np.testing.assert_allclose(*outputs.values(), expected, 0, 0.05)


@pytest.mark.parametrize("weights", [QuantType.QUInt8, QuantType.QInt8])
def test_operator_format_networks_stay_in_int8(tmp_path, weights):
    samples = draw()
    options = {"quant_format": quantization.QuantFormat.QOperator, "weight_type": weights}
    _, path = quantize(resnet(), tmp_path, samples, reduce_range=True, **options)
    assert {"QLinearAdd", "QGemm"} <= {node.op_type for node in onnx.load(path).graph.node}
    (expected,) = run_session(open_session(path), samples).values()
    assert sqnr(expected, *run_tuned(path, samples)[0].values()) > 35
    assert float_products(path) == []


@pytest.mark.parametrize("activations", [QuantType.QUInt16, QuantType.QInt16])
def test_pairs_of_16_bits_in_microsofts_domain(tmp_path, activations):
    samples = draw()
    options = {"activation_type": activations, "extra_options": {"UseQDQContribOps": True}}
    _, path = quantize(resnet(), tmp_path, samples, **options)
    (expected,) = run_session(open_session(path), samples).values()
    assert sqnr(expected, *run_tuned(path, samples)[0].values()) > 70


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("fused", [False, True])
def test_a_dynamically_quantized_model_keeps_its_weights(tmp_path, per_channel, fused):
    m = Model()
    x = m.input(1, 64, 8, 8)
    ids = m.op("ArgMax", x, axis=1, keepdims=0)
    y = m.op("Transpose", m.op("Relu", m.conv(x, 64, 128)), perm=[0, 2, 3, 1])
    y = m.op("Add", y, m.op("Gather", m.random(64, 128), ids))
    y = m.op("Add", m.op("MatMul", y, m.random(128, 256, scale=0.1)), m.random(256))
    m.op("Gemm", m.op("Reshape", y, [64, 256]), m.random(256, 64, scale=0.1), alpha=0.5, out="kept")
    source, path = m.save(tmp_path / "f.onnx"), tmp_path / "q.onnx"
    quantization.quantize_dynamic(
        source,
        path,
        per_channel=per_channel,
        weight_type=QuantType.QUInt8 if not per_channel else QuantType.QInt8,
        op_types_to_quantize=["MatMul", "Gather"] + ["Conv"] * (not per_channel),
        reduce_range=True,
    )
    if fused:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(tmp_path / "fused.onnx")
        onnxruntime.InferenceSession(path, options)
        path = tmp_path / "fused.onnx"
    samples = draw((1, 64, 8, 8))
    (exact,), (theirs,) = (run_session(open_session(p), samples).values() for p in (source, path))
    outputs, summary = run_tuned(path, samples)
    assert summary["precisions"]["cpu:qint8dyn"] >= 1
    assert {"name": "kept", "reason": "not int8 in the source"} in summary["float_layers"]
    assert sqnr(exact, outputs["kept"]) > sqnr(exact, theirs)
    assert "dynamic = true" in translate(path).stdout


def dense(weights, scales, zero_points, axis, opset=17, **attributes):
    """A Gemm with quantized input and result, whose weights are N x K."""
    m = Model(opset)
    x = pair(m, m.input(3, weights.shape[1]), 0.03125, np.uint8(120))
    w = m.op("DequantizeLinear", weights, scales, zero_points, axis=axis, **attributes)
    pair(m, m.op("Gemm", x, w, transB=1), 0.0625, np.int8(-3))
    return m


def test_integers_survive_a_round_trip_and_calibration_data(tmp_path):
    m = Model()
    weights = m.rng.integers(-128, 128, (4, 2, 3, 3)).astype(np.int8)
    scales = np.array([0.01, 0.003, 1e-9, 0.02], np.float32)
    bias = np.array([-7, 12345, 1_234_567_891, 0], np.int32)
    x = pair(m, m.input(1, 2, 5, 5), 0.02, np.int8(3))
    w = m.op("DequantizeLinear", weights, scales, np.zeros(4, np.int8), axis=0)
    b = m.op("DequantizeLinear", bias, scales * np.float32(0.02), axis=0)
    pair(m, m.op("Conv", x, w, b), 0.1, np.uint8(9))
    np.savez(tmp_path / "c.npz", **draw((1, 2, 5, 5)))
    arguments = ["-o", tmp_path / "out.onnx", "--calibration", tmp_path / "c.npz"]
    summary = run("tune", "compile", m.save(tmp_path / "m.onnx"), *arguments).stdout
    assert "the source's own scales" in summary

    stored = [numpy_helper.to_array(t) for t in onnx.load(tmp_path / "out.onnx").graph.initializer]
    for expected in [weights, scales, bias, np.float32(0.02), np.uint8(131)]:
        assert any(x.dtype == expected.dtype and np.array_equal(x, expected) for x in stored)


@pytest.mark.parametrize("routines", ["cpu", "cpu:qint8"])
def test_a_range_that_stands_for_relu_holds_before_a_residual(tmp_path, routines):
    m = Model()
    x = pair(m, m.input(1, 4, 6, 6), 0.03, np.uint8(128))
    w = pair(m, m.random(4, 4, 1, 1), 0.02, np.int8(0))
    y = pair(m, m.op("Conv", x, w), 0.01, np.uint8(0))
    pair(m, m.op("Add", y, x), 0.04, np.uint8(100))
    path, samples = m.save(tmp_path / "m.onnx"), draw((1, 4, 6, 6))
    (expected,) = run_session(open_session(path), samples).values()
    (actual,) = run_tuned(path, samples, "--routines", routines)[0].values()
    np.testing.assert_allclose(actual, expected, 0, 0.1)


WEIGHTS = np.random.default_rng(4).integers(-100, 100, (4, 4)).astype(np.int8)
SCALES = np.array([0.011, 0.007, 0.005, 0.013], np.float32)


@pytest.mark.parametrize(
    "m",
    [
        dense(WEIGHTS, SCALES, np.array([1, -2, 3, 0], np.int8), 0),
        dense(WEIGHTS, SCALES, np.zeros(4, np.int8), 1),
        dense(WEIGHTS.astype(np.int16) * 100, SCALES / 100, np.zeros(4, np.int16), 0, 21),
        dense(WEIGHTS, np.outer(SCALES, SCALES[:2] * 90), WEIGHTS[:, :2] // 9, 1, 21, block_size=3),
    ],
    ids=["zero points by channel", "scales by input", "16 bits", "blocks"],
)
def test_other_weights_run_in_float(tmp_path, m):
    path, samples = m.save(tmp_path / "m.onnx"), draw((3, 4))
    (reason,) = float_products(path)
    assert "constants are not int8 with one zero point" in reason
    (expected,) = run_session(open_session(path), samples).values()
    (actual,) = run_tuned(path, samples)[0].values()
    np.testing.assert_allclose(actual, expected, 0, 0.1)


@pytest.mark.parametrize(
    ("scale", "zero_point", "attributes"),
    [
        (2**-14, np.int16(-300), {}),
        ([0.5, 0.25, 0.01], np.array([3, 200, 0], np.uint8), {"axis": -2}),
        ([[0.5, 0.25]] * 3, np.ones((3, 2), np.int8), {"axis": 1, "block_size": 2}),
    ],
)
def test_other_activations_are_rounded_in_float(tmp_path, scale, zero_point, attributes):
    m = Model(21)
    pair(m, m.input(3, 4), scale, zero_point, **attributes)
    path, samples = m.save(tmp_path / "m.onnx"), draw((3, 4), spread=3)
    (expected,) = run_session(open_session(path), samples).values()
    (actual,) = run_tuned(path, samples)[0].values()
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("routines", ["cpu", "cpu:qint8", "cpu,cpu:qint8", "cpu:qint8dyn"])
def test_tensors_that_are_held_as_floats_are_rounded(tmp_path, routines):
    """Scales are powers of two, so that sums are exact and ties fall alike."""
    m = Model()
    x = pair(m, m.input(3, 4), 0.25, np.uint8(100))
    w = m.op("DequantizeLinear", WEIGHTS, np.float32(2**-7), np.int8(0))
    y = pair(m, m.op("MatMul", x, w), 0.5, np.int8(3))
    moved = pair(m, m.op("Transpose", m.op("Abs", y)), 1.0, np.uint8(0))
    outputs = [
        x,
        m.op("MatMul", x, np.eye(4)),
        y,
        pair(m, m.op("Add", x, y), 2.0, np.uint8(128)),
        pair(m, m.op("Softmax", y), 2**-8, np.uint8(0)),
        pair(m, m.op("Relu", y), 2.0, np.uint8(0)),
        pair(m, pair(m, y, 0.75, np.uint8(128)), 1.0, np.uint8(128)),
        pair(m, m.op("Concat", x, y, axis=0), 0.5, np.int8(3)),
        m.op("Neg", m.op("Reshape", moved, [-1])),
    ]
    path, samples = m.save(tmp_path / "m.onnx", *outputs), draw((3, 4), spread=3)
    expected = run_session(open_session(path), samples)
    actual, _ = run_tuned(path, samples, "--routines", routines)
    for name in outputs[:2] if routines == "cpu:qint8dyn" else outputs:
        np.testing.assert_array_equal(actual[name], expected[name], name)


def save_with_output(m, path, element):
    model = m.proto()
    model.graph.output[0].type.tensor_type.elem_type = element
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_ties_go_to_even_and_ends_saturate(tmp_path, dtype):
    m = Model()
    m.op("QuantizeLinear", m.input(8), 2.0, dtype(5))
    path = save_with_output(
        m, tmp_path / "m.onnx", helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    )
    samples = {"x": np.array([[1, 3, 5, -1, -3, -5, 1e9, -np.inf]], np.float32)}
    (actual,) = run_tuned(path, samples)[0].values()
    assert actual.dtype == dtype
    assert actual.tolist() == [[5, 7, 7, 5, 3, 3, np.iinfo(dtype).max, np.iinfo(dtype).min]]


def test_qlinear_ops_with_integer_ports(tmp_path):
    m = Model()
    x = m.input(1, 4, 3, 4, element=TensorProto.UINT8)
    first, middle, last = [
        (np.float32(s), np.uint8(z)) for s, z in [(0.1, 9), (0.3, 99), (0.2, 128)]
    ]
    kernel = WEIGHTS.reshape(4, 4, 1, 1), SCALES, np.zeros(4, np.int8)
    y = m.op("QLinearConv", x, *first, *kernel, *middle, np.arange(4, dtype=np.int32) * 999)
    m.op(
        "QLinearMatMul", y, *middle, WEIGHTS.view(np.uint8), np.float32(0.002), np.uint8(90), *last
    )
    path = save_with_output(m, tmp_path / "m.onnx", TensorProto.UINT8)
    samples = {"x": m.rng.integers(0, 128, (4, 1, 4, 3, 4)).astype(np.uint8)}
    assert not float_products(path)
    (expected,) = run_session(open_session(path), samples).values()
    (actual,) = run_tuned(path, samples)[0].values()
    assert actual.dtype == np.uint8 and np.ptp(expected) > 20
    np.testing.assert_allclose(actual.astype(int), expected, 0, 1)


@pytest.mark.parametrize(
    ("scale", "zero_point", "message"),
    [
        (0.0, np.uint8(0), "has the scale 0"),
        (np.nan, np.uint8(0), "has the scale nan"),
        ([1.0, 2.0], np.zeros(2, np.uint8), "has 2 scales, expected 1 or the 4 of axis 1"),
        ([1.0] * 4, np.zeros(3, np.uint8), "found 4 scales and 3 zero points"),
        (1.0, np.uint32(0), "UINT32"),
        (1.0, np.int32(0), "quantized to i32"),
    ],
)
def test_refusals(tmp_path, scale, zero_point, message):
    m = Model(21)
    pair(m, m.input(3, 4), scale, zero_point)
    assert message in translate(m.save(tmp_path / "m.onnx"), status=1).stderr
