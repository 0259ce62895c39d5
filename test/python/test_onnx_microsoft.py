"""The ops that ONNX Runtime's tools write, and others that it is the reference for."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto

from onnx_models import Model
from onnx_sessions import open_session, run_session, run_tuned, sqnr
from tune_tools import assert_matches_onnx_runtime, fuse, ops_of, translate

INT32 = TensorProto.INT32


def own(m, op, *inputs, outputs=(0,), **attributes):
    """Gives those of the node's outputs."""
    first = m.op(op, *inputs, domain="com.microsoft", **attributes)
    names = m.nodes[-1].output
    names.extend(f"{first}.{i}" if i in outputs else "" for i in range(1, max(outputs) + 1))
    return [names[i] for i in outputs]


def check(m, path, outputs):
    floats = [m.op("Cast", y, to=TensorProto.FLOAT) for y in outputs]
    assert_matches_onnx_runtime(m.save(path, *floats))


def integers(m, below, *shape, name):
    x = m.op("Abs", m.op("Sin", m.input(*shape, name=name)))
    return m.op("Cast", m.op("Mul", x, below - 0.01), to=INT32)


def test_fused_products_and_activations(path):
    m = Model()
    image, rows = m.input(1, 3, 5, 5), m.input(4, 6, name="rows")
    outputs = []
    for name, arguments in [("Relu", []), ("Clip", [0.0, 2.0]), ("HardSigmoid", [0.1, 0.4])]:
        extra = {"activation_params": arguments} if arguments else {}
        operands = image, m.random(3, 3, 3, 3), m.random(3), image
        outputs += own(m, "FusedConv", *operands, pads=[1] * 4, activation=name, **extra)
    outputs += own(
        m,
        "FusedGemm",
        rows,
        m.random(6, 3),
        m.random(3),
        activation="LeakyRelu",
        activation_alpha=0.3,
    )
    outputs += own(m, "FusedMatMul", rows, rows, transB=1, alpha=0.25)
    outputs += own(m, "Gelu", rows) + own(m, "QuickGelu", rows) + own(m, "FastGelu", rows)
    outputs += own(m, "BiasGelu", rows, m.random(6)) + own(m, "FastGelu", rows, m.random(6))
    check(m, path, outputs)


def test_norms_and_embeddings(path):
    m = Model()
    x, skip = m.input(2, 5, 8), m.input(2, 5, 8, name="skip")
    vectors = [m.random(8) for _ in range(3)]
    outputs = own(m, "SkipLayerNormalization", x, skip, *vectors, outputs=(0, 3), epsilon=0.1)
    outputs += own(m, "SkipSimplifiedLayerNormalization", x, skip, vectors[0], epsilon=1e-5)
    outputs.append(m.op("SimplifiedLayerNormalization", x, vectors[0], axis=-1, epsilon=0.1))
    ids, segments, mask = (integers(m, n, 2, 5, name=f"i{i}") for i, n in enumerate((9, 2, 2)))
    tables = m.random(9, 8), m.random(7, 8), m.random(2, 8)
    outputs += own(
        m, "EmbedLayerNormalization", ids, segments, *tables, *vectors[:2], mask, outputs=(0, 1, 2)
    )
    check(m, path, outputs)


@pytest.mark.parametrize("mask", ["none", "lengths", "flags", "matrix"])
@pytest.mark.parametrize("past", [0, 3])
@pytest.mark.parametrize("op", ["Attention", "MultiHeadAttention"])
def test_attention(path, mask, past, op):
    m = Model()
    x, keys = m.op("Mul", m.input(2, 4, 8), 0.3), past + 4
    flags = np.arange(keys) < np.array([[keys], [keys - 2]])
    masks = {
        "lengths": flags.sum(1),
        "flags": flags,
        "matrix": np.repeat(flags[:, None], 4, 1) & ~np.eye(4, keys, 1, bool),
    }
    given = m.constant(masks[mask].astype(np.int32)) if mask in masks else ""
    bias, options = m.random(1, 2, 4, keys), {"num_heads": 2, "unidirectional": int(past > 0)}
    if op == "Attention":
        earlier = m.input(2, 2, 2, past, 4, name="past") if past else ""
        operands = x, m.random(8, 24), m.random(24), given, earlier, "" if past else bias
    else:
        earlier = [m.input(2, 2, past, 4, name=name) for name in "kv" if past]
        operands = x, m.op("Sin", x), m.op("Cos", x), m.random(24), given, bias, *earlier
    count = 1 if not past else 2 if op == "Attention" else 3
    check(m, path, own(m, op, *operands, outputs=range(count), **options))
    fused = "cached_attention" if past and op == "MultiHeadAttention" else "attention"
    assert ops_of(fuse(translate(path).stdout))[fused] == 1


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding(path, interleaved):
    m = Model()
    x, heads = m.input(2, 3, 16), m.input(2, 2, 3, 8, name="heads")
    places, whole, half = (
        [[4, 1, 0], [2, 2, 5]],
        [m.random(6, 4) for _ in "cs"],
        [m.random(6, 2) for _ in "cs"],
    )
    outputs = own(m, "RotaryEmbedding", x, places, *whole, interleaved=interleaved)
    outputs += own(m, "RotaryEmbedding", heads, [2], *whole, interleaved=interleaved)
    outputs += own(
        m,
        "RotaryEmbedding",
        x,
        places,
        *half,
        interleaved=interleaved,
        num_heads=2,
        rotary_embedding_dim=4,
    )
    check(m, path, outputs)


def test_ops_on_integers(path):
    m = Model()
    mark = 0.05, np.uint8(120)
    x, y = (m.op("QuantizeLinear", m.input(1, 4, 6, 6, name=name), *mark) for name in "xy")
    wide, unit = (0.37, np.uint8(128)), (1 / 256, np.uint8(0))
    outputs = own(m, "QLinearMul", x, *mark, y, *mark, *wide)
    outputs += own(m, "QLinearSigmoid", x, *mark, *unit)
    outputs += own(m, "QLinearLeakyRelu", x, *mark, *wide, alpha=0.3)
    outputs += own(m, "QLinearConcat", *wide, x, *mark, y, *wide, axis=1)
    for last in (0, 1):
        outputs += own(
            m, "QLinearGlobalAveragePool", x, *mark, 0.0123, np.uint8(99), channels_last=last
        )
        outputs += own(
            m,
            "QLinearAveragePool",
            x,
            *mark,
            0.0473,
            np.uint8(99),
            kernel_shape=[3, 3],
            channels_last=last,
        )
    check(m, path, outputs)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample_far_outside_the_image(path, mode):
    m = Model(20)
    image, grid = m.input(2, 3, 4, 5), m.op("Mul", m.input(2, 3, 7, 2, name="grid"), 0.4)
    forms = itertools.product(["zeros", "border", "reflection"], [0, 1])
    outputs = [
        m.op("GridSample", image, grid, mode=mode, padding_mode=padding, align_corners=aligns)
        for padding, aligns in forms
    ]
    check(m, path, outputs)


def test_a_spectrogram_is_one_conv(path):
    m = Model()
    check(m, path, [m.op("STFT", m.input(2, 200, 1), 16, m.op("HannWindow", 50), 50)])
    assert ops_of(fuse(translate(path).stdout))["conv"] == 1


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(("opset", "axis"), [(13, -1), (13, 1), (11, 1)])
def test_quantized_softmax(path, dtype, opset, axis):
    m = Model()
    lowest = np.iinfo(dtype).min
    given, result = (0.05, dtype(lowest + 120)), (1 / 256, dtype(lowest))
    x = m.op("QuantizeLinear", m.input(2, 5, 6), *given)
    (y,) = own(m, "QLinearSoftmax", x, *given, *result, axis=axis, opset=opset)
    m.op("DequantizeLinear", y, *result, out="y")
    samples = {"x": m.rng.normal(0, 2, (2, 2, 5, 6)).astype(np.float32)}
    expected = run_session(open_session(m.save(path)), samples)["y"]
    np.testing.assert_allclose(run_tuned(path, samples)[0]["y"], expected, 0, 1.01 / 256)


@pytest.mark.parametrize("scales", [(), (96,)], ids=["per_tensor", "per_column"])
@pytest.mark.parametrize("unidirectional", [0, 1])
def test_quantized_attention(path, scales, unidirectional):
    m = Model()
    x = m.op("DynamicQuantizeLinear", m.input(2, 6, 32))
    m.nodes[-1].output.extend(["scale", "zero"])
    # With 7 bits, ONNX Runtime's sums do not saturate on AVX2.
    weights = m.rng.integers(-63, 64, (32, 96), np.int8)
    steps, lengths = m.rng.uniform(0.003, 0.006, scales), np.int32([6, 4])
    operands = x, weights, m.random(96), "scale", steps, lengths, "zero", np.zeros(scales, np.int8)
    (y,) = own(m, "QAttention", *operands, num_heads=2, unidirectional=unidirectional)
    samples = {"x": m.rng.normal(0, 1, (2, 2, 6, 32)).astype(np.float32)}
    expected = run_session(open_session(m.save(path)), samples)[y]
    # Each rounds its input in its own way.
    assert sqnr(expected, run_tuned(path, samples)[0][y]) > 35
    assert ops_of(fuse(translate(path).stdout))["attention"] == 1


def test_quantized_attention_of_given_integers_is_refused(path):
    m = Model()
    x = m.input(1, 2, 4, element=TensorProto.UINT8)
    own(m, "QAttention", x, np.ones((4, 12), np.int8), m.random(12), 0.1, 0.1, num_heads=2)
    assert "not that of a DynamicQuantizeLinear" in translate(m.save(path), status=1).stderr
