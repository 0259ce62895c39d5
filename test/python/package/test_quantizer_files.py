"""Files that ONNX Runtime's quantizer makes of recurrent, fused, resizing and branching models."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnxruntime import quantization
from run_time_cases import assert_matches, draw

import tune_mlir
from onnx_flow import Flow


def save(m, path, *outputs):
    proto = m.proto(*outputs)
    for output in proto.graph.output:
        output.type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, None))
    onnx.save(proto, path)


def quantize_dynamic(m, path, op, *outputs, per_channel=False, **options):
    """The result must hold `op`."""
    save(m, path, *outputs)
    options["DefaultTensorType"] = TensorProto.FLOAT
    quantization.quantize_dynamic(path, path, per_channel=per_channel, extra_options=options)
    proto = onnx.load(path)
    assert op in [node.op_type for node in proto.graph.node]
    return proto


def precisions(model, op):
    return {layer["precision"] for layer in model.layers if layer["op"] == op}


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("direction", ["forward", "bidirectional"])
def test_lstm(direction, per_channel, tmp_path):
    m, count = Flow(), 1 + (direction != "forward")
    weights = (m.random(count, *shape, scale=0.3) for shape in ((24, 8), (24, 6), (48,)))
    outputs = m.op(
        "LSTM", m.input("t", 2, 8), *weights, hidden_size=6, direction=direction, results=3
    )
    proto = quantize_dynamic(
        m, tmp_path / "m.onnx", "DynamicQuantizeLSTM", *outputs, per_channel=per_channel
    )
    model = tune_mlir.compile(proto, routines="cpu:qint8dyn")
    assert precisions(model, "matmul") == {"cpu:qint8dyn"}
    assert_matches(model, proto, [{"x": draw(steps, 2, 8)} for steps in (1, 5)], least_sqnr=30)


@pytest.mark.parametrize("segments", [False, True])
def test_fused_embeddings(segments, tmp_path):
    m = Flow()
    names = ["ids", "kinds"][: 1 + segments]
    ids, *kinds = (m.input(2, 5, name=name, element=TensorProto.INT32) for name in names)
    tables = m.random(9, 8), m.random(7, 8), m.random(2, 8) if segments else ""
    operands = ids, *(kinds or [""]), *tables, m.random(8), m.random(8)
    m.op("EmbedLayerNormalization", *operands, domain="com.microsoft", epsilon=1e-5, results=2)
    proto = quantize_dynamic(m, tmp_path / "m.onnx", "QEmbedLayerNormalization")
    feed = {
        name: np.int32(m.rng.integers(0, most, (2, 5)))
        for name, most in zip(names, (9, 2), strict=False)
    }
    assert_matches(tune_mlir.compile(proto, routines="cpu"), proto, [feed])


def test_a_product_in_a_branch_that_an_empty_selection_skips(tmp_path):
    m = Flow()
    kept = m.op("Compress", m.input(4, 8), m.flag("mask", 4), axis=0)
    is_empty = m.op("Equal", m.op("Size", kept), 0)
    m.branch(is_empty, lambda: kept, lambda: m.dense(kept, 8, 8))
    proto = quantize_dynamic(m, tmp_path / "m.onnx", "If", EnableSubgraph=True)
    assert "MatMulInteger" in str(proto)
    feeds = [{"x": draw(4, 8, seed=i), "mask": np.arange(4) < i % 4} for i in range(8)]
    model = tune_mlir.compile(proto, calibration=feeds, routines="cpu:qint8dyn")
    assert precisions(model, "matmul") == {"cpu:qint8dyn"}
    assert_matches(model, proto, feeds[1:4], least_sqnr=30)


def test_a_bilinear_resize_between_integer_ops(tmp_path):
    m, path = Flow(), tmp_path / "m.onnx"
    small = m.conv(m.input(1, 3, 5, 6), 3, 4, 3)
    m.conv(m.op("Resize", small, "", [1.0, 1.0, 2.0, 2.0], mode="linear"), 4, 2)
    save(m, path)
    feeds = [{"x": draw(1, 3, 5, 6, seed=i)} for i in range(4)]

    class Reader(quantization.CalibrationDataReader):
        left = iter(feeds)

        def get_next(self):
            return next(self.left, None)

    kinds = {
        "quant_format": quantization.QuantFormat.QOperator,
        "activation_type": quantization.QuantType.QUInt8,
    }
    quantization.quantize_static(path, path, Reader(), **kinds)
    model = tune_mlir.compile(path)
    assert precisions(model, "conv") == {"cpu:qint8"}
    assert not precisions(model, "cast")
    assert_matches(model, onnx.load(path), feeds, least_sqnr=25)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_a_bilinear_resize_of_plain_bytes_rounds(dtype):
    m = Flow()
    x = m.input(1, 1, 1, 2, element=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    m.op("Resize", x, "", [1.0, 1.0, 1.0, 2.0], mode="linear", out="y")
    found = tune_mlir.compile(m.proto()).run(dtype([[[[120, 127]]]]))["y"]
    assert (found.dtype, found.ravel().tolist()) == (dtype, [120, 122, 125, 127])
