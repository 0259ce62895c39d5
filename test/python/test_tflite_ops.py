"""Compares each TFLite op and option with LiteRT. A model holds many cases, as its outputs."""

import itertools

import numpy as np
import pytest

from tflite_models import (
    SAME,
    VALID,
    Activation,
    Model,
    assert_close,
    assert_matches_litert,
    circle,
    run_litert,
    run_tune,
)

FUSED = [Activation.NONE, Activation.RELU, Activation.RELU6, Activation.RELU_N1_TO_1]


@pytest.fixture
def m():
    return Model()


@pytest.fixture
def check(m, tmp_path):
    """Checks every tensor that an op of the model writes."""

    def compare():
        kinds = {v: k for k, v in vars(m.schema.BuiltinOperator).items()}
        for op in m.graph.operators:
            for index in op.outputs:
                kind = kinds[m.root.operatorCodes[op.opcodeIndex].builtinCode]
                m.graph.tensors[index].name = f"{kind}.{index}"
        outputs = [index for op in m.graph.operators for index in op.outputs]
        assert_matches_litert(m.save(tmp_path / "m.tflite", *outputs))

    return compare


def test_conv(m, check):
    x = m.input(2, 9, 8, 4)
    for padding, size in itertools.product([SAME, VALID], [1, 2, 3]):
        m.conv(x, 4, 5, size, padding=padding, strideH=2, strideW=size)
    m.conv(x, 4, 5, dilationHFactor=2, dilationWFactor=3)
    m.conv(x, 2, 6)
    m.op("CONV_2D", x, m.random(3, 1, 4, 4), m.random(3), strideH=1, strideW=2)
    for activation in FUSED:
        m.conv(x, 4, 5, fusedActivationFunction=activation)
    check()


def test_depthwise_conv(m, check):
    x = m.input(2, 9, 8, 4)
    for padding, multiplier in itertools.product([SAME, VALID], [1, 3]):
        weights, bias = m.random(1, 3, 2, 4 * multiplier), m.random(4 * multiplier)
        options = {"padding": padding, "depthMultiplier": multiplier, "strideW": 1}
        m.op("DEPTHWISE_CONV_2D", x, weights, bias, strideH=2, **options)
        options |= {"dilationHFactor": 2, "fusedActivationFunction": Activation.RELU6}
        m.op("DEPTHWISE_CONV_2D", x, weights, bias, strideH=1, **options)
    check()


def test_convs_with_computed_weights(m, check):
    x, weights, bias = m.input(2, 7, 6, 4), m.input(4, 3, 2, 4), m.input(4)
    options = {"strideH": 2, "strideW": 1, "fusedActivationFunction": Activation.RELU}
    m.op("CONV_2D", x, weights, bias, **options)
    m.op("CONV_2D", x, m.random(4, 3, 2, 4), bias, **options)
    m.op("DEPTHWISE_CONV_2D", x, m.input(1, 3, 2, 4), bias, depthMultiplier=1, **options)
    m.op("TRANSPOSE_CONV", [2, 14, 6, 4], weights, x, bias, dtype="float32", **options)
    check()


def test_transposed_conv(m, check):
    x = m.input(2, 4, 5, 3)
    for taps, stride in [(3, 1), (2, 2), (3, 2), (4, 2), (1, 2), (5, 3)]:
        weights = m.random(6, taps, taps, 3)
        same = [2, 4 * stride, 5 * stride, 6]
        odd = [2, 3 * stride + 1, 4 * stride + 1, 6]
        valid = [2, 3 * stride + taps, 4 * stride + taps, 6]
        longer = [2, 4 * stride + taps - 1, 5 * stride + taps - 1, 6]
        for shape, padding in [(same, SAME), (odd, SAME), (valid, VALID), (longer, VALID)]:
            options = {"padding": padding, "strideH": stride, "strideW": stride}
            m.op("TRANSPOSE_CONV", shape, weights, x, dtype="float32", **options)
    options = {"strideH": 2, "strideW": 1, "fusedActivationFunction": Activation.RELU}
    operands = [2, 8, 5, 6], m.random(6, 3, 2, 3), x, m.random(6)
    m.op("TRANSPOSE_CONV", *operands, dtype="float32", **options)
    check()


def test_pools(m, check):
    x = m.input(2, 9, 8, 3)
    kinds = ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"]
    for kind, padding in itertools.product(kinds, [SAME, VALID]):
        m.op(kind, x, padding=padding, filterHeight=3, filterWidth=2, strideH=2, strideW=3)
        window = {"filterHeight": 9, "filterWidth": 8, "strideH": 1, "strideW": 1}
        m.op(kind, x, padding=padding, fusedActivationFunction=Activation.RELU_N1_TO_1, **window)
    check()


@pytest.mark.parametrize("kind", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
def test_resize(m, check, kind):
    x = m.input(2, 5, 6, 3)
    modes = [{}, {"alignCorners": True}, {"halfPixelCenters": True}]
    for size, mode in itertools.product([[10, 12], [3, 4], [1, 17], [5, 6], [9, 11]], modes):
        m.op(kind, x, size, **mode)
    if kind == "RESIZE_NEAREST_NEIGHBOR":
        m.op(kind, x, [9, 4], alignCorners=True, halfPixelCenters=True)
    check()


def test_nearest_picks_the_same_pixel_between_any_sizes(m, tmp_path):
    x = m.input(1, 1, 24, 1)
    modes = [{}, {"alignCorners": True}, {"halfPixelCenters": True}]
    rows = []
    for before in range(2, 25, 2):
        part = m.op("SLICE", x, [0] * 4, [1, 1, before, 1])
        for after, mode in itertools.product(range(1, 42, 2), modes):
            rows.append(m.op("RESIZE_NEAREST_NEIGHBOR", part, [1, after], **mode))
    m.op("CONCATENATION", *rows, axis=2)
    assert_matches_litert(m.save(tmp_path / "m.tflite"))


def test_blocks(m, check):
    x = m.input(2, 4, 6, 8)
    m.op("DEPTH_TO_SPACE", x, blockSize=2)
    m.op("SPACE_TO_DEPTH", x, blockSize=2)
    y = m.op("SPACE_TO_BATCH_ND", x, [2, 3], [[1, 1], [0, 3]])
    m.op("BATCH_TO_SPACE_ND", y, [3, 2], [[0, 2], [1, 0]])
    y = m.op("SPACE_TO_BATCH_ND", m.input(1, 7, 3), [4], [[1, 0]])
    m.op("BATCH_TO_SPACE_ND", y, [2], [[0, 1]])
    check()


def test_fully_connected(m, check):
    x = m.input(2, 3, 8)
    m.op("FULLY_CONNECTED", x, m.random(5, 8), m.random(5))
    m.op("FULLY_CONNECTED", x, m.random(5, 24), None, fusedActivationFunction=Activation.RELU)
    m.op("FULLY_CONNECTED", x, m.random(5, 8), keepNumDims=True)
    m.op("FULLY_CONNECTED", x, m.input(4, 8), m.random(4), fusedActivationFunction=Activation.RELU6)
    m.op("FULLY_CONNECTED", x, m.random(5, 8), m.input(5), keepNumDims=True)
    check()


def test_batch_matmul(m, check):
    x = m.input(2, 3, 4, 4)
    for rhs in [m.input(2, 1, 4, 4), m.input(4, 4), m.random(4, 4), m.random(3, 4, 4)]:
        for left, right in itertools.product([False, True], repeat=2):
            m.op("BATCH_MATMUL", x, rhs, adjX=left, adjY=right)
    m.op("BATCH_MATMUL", m.random(5, 4), x)
    check()


def test_arithmetic(m, check):
    x, y = m.input(2, 3, 4), m.input(3, 1)
    for kind in ["ADD", "SUB", "MUL", "DIV"]:
        for activation in FUSED:
            m.op(kind, x, y, fusedActivationFunction=activation)
        m.op(kind, 1.5, x)
    for kind in ["MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD"]:
        m.op(kind, x, y)
    m.op("POW", m.op("ABS", x), 1.5)
    m.op("PRELU", x, m.random(1, 4))
    m.op("ADD_N", x, m.input(2, 3, 4), x)
    check()


def test_integer_arithmetic(m, check):
    x = m.op("SUB", m.input(3, 4, dtype="int32"), 2)
    for kind in ["ADD", "MUL", "DIV", "MAXIMUM", "FLOOR_DIV", "FLOOR_MOD", "SQUARED_DIFFERENCE"]:
        m.op(kind, x, [2, -2, 3, -1])
    m.op("MUL", x, 5, fusedActivationFunction=Activation.RELU6)
    m.op("NEG", x)
    check()


def test_functions(m, check):
    x = m.input(3, 17)
    for kind in [
        *["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LOGISTIC", "TANH", "HARD_SWISH"],
        *["GELU", "ELU", "ABS", "NEG", "SIGN", "EXP", "SQUARE", "FLOOR", "CEIL", "SIN", "COS"],
    ]:
        m.op(kind, x)
    m.op("GELU", x, approximate=True)
    m.op("LEAKY_RELU", x, alpha=0.3)
    m.op("ROUND", m.op("MUL", m.op("FLOOR", x), 0.5))
    positive = m.op("EXP", x)
    for kind in ["LOG", "SQRT", "RSQRT"]:
        m.op(kind, positive)
    check()


def test_logic(m, check):
    x, y = m.op("FLOOR", m.input(3, 4)), m.op("FLOOR", m.input(4))
    kinds = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
    masks = [m.op(kind, x, y, dtype="bool") for kind in kinds]
    m.op("LOGICAL_AND", masks[1], masks[3])
    m.op("LOGICAL_OR", masks[0], masks[2])
    m.op("LOGICAL_NOT", masks[2])
    m.op("SELECT_V2", masks[2], y, 7.0, dtype="float32")
    m.op("SELECT", masks[2], x, m.random(3, 4), dtype="float32")
    m.op("SELECT", m.input(3, dtype="bool"), x, m.random(3, 4), dtype="float32")
    m.op("REDUCE_ANY", masks[0], [1])
    m.op("REDUCE_ALL", masks[1], [0], keepDims=True)
    for dtype in ["int32", "int64", "bool", "float32"]:
        m.op("CAST", m.op("CAST", m.graph.inputs[0], dtype=dtype), dtype="float32")
    check()


def test_reductions(m, check):
    x = m.input(2, 3, 4, 5)
    for kind in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]:
        m.op(kind, x, [1, 2])
        m.op(kind, x, [-1, 0, 3], keepDims=True)
    m.op("SUM", x, [0, 1, 2, 3])
    m.op("SUM", x, 2)
    m.op("ARG_MAX", x, 1, dtype="int32", outputType=m.schema.TensorType.INT32)
    m.op("ARG_MIN", x, [-1], dtype="int64", outputType=m.schema.TensorType.INT64)
    m.op("TOPK_V2", x, 3, dtype=["float32", "int32"])
    for exclusive, reverse in itertools.product([False, True], repeat=2):
        m.op("CUMSUM", x, -2, exclusive=exclusive, reverse=reverse)
    check()


def test_normalizations(m, check):
    x = m.input(2, 3, 4, 7)
    m.op("SOFTMAX", x, beta=1.0)
    m.op("SOFTMAX", x, beta=0.3)
    m.op("LOG_SOFTMAX", m.op("MUL", x, 50.0))
    m.op("L2_NORMALIZATION", x)
    m.op("L2_NORMALIZATION", m.op("MUL", x, 1e-8))
    m.op("LOCAL_RESPONSE_NORMALIZATION", x, radius=2, bias=1.5, alpha=0.2, beta=0.75)
    check()


def test_rearranging(m, check):
    x = m.input(2, 1, 3, 4)
    m.op("RESHAPE", x, [4, -1])
    m.op("RESHAPE", x, newShape=[-1, 2, 3])
    m.op("SQUEEZE", x)
    m.op("SQUEEZE", m.op("EXPAND_DIMS", x, -1), squeezeDims=[-1])
    m.op("TRANSPOSE", x, [2, 0, -1, 1])
    m.op("TRANSPOSE", x, [0, 1, 2, 3])
    m.op("CONCATENATION", x, m.random(2, 1, 2, 4), x, axis=-2)
    m.op("PACK", x, m.op("NEG", x), valuesCount=2, axis=-2)
    m.op("UNPACK", x, num=3, axis=2, outputs=3)
    m.op("SPLIT", -1, x, numSplits=2, outputs=2, dtype="float32")
    m.op("SPLIT_V", x, [1, -1, 1], 3, numSplits=3, outputs=3)
    m.op("TILE", x, [2, 3, 1, 2])
    m.op("BROADCAST_TO", x, [2, 2, 5, 3, 4])
    m.op("REVERSE_V2", x, [2, 3])
    check()


def test_slices(m, check):
    x = m.input(4, 5, 6)
    m.op("SLICE", x, [1, 0, 2], [2, -1, -1])
    for begin, end, strides, masks in [
        ([1, -4, 0], [3, 99, -1], [1, 2, 3], {}),
        ([3, 4, 99], [0, -99, 1], [-1, -2, -3], {}),
        ([2, 2, 2], [3, 3, 3], [1, -1, 1], {"beginMask": 3, "endMask": 6}),
        ([-1, 0, 2], [0, 4, 3], [1, 1, 1], {"shrinkAxisMask": 5}),
        ([1], [3], [1], {}),
        ([0, 1], [0, 4], [1, 2], {"ellipsisMask": 1}),
        ([1, 0, 0, 2], [2, 0, 0, 3], [1] * 4, {"newAxisMask": 2, "ellipsisMask": 4}),
        ([1, 1, 2], [2, 3, 2], [1, 1, 1], {"offset": True}),
    ]:
        m.op("STRIDED_SLICE", x, begin, end, strides, **masks)
    check()


def test_pads(m, check):
    x = m.input(1, 4, 5, 3)
    pads = [[0, 0], [1, 2], [3, 0], [0, 2]]
    m.op("PAD", x, pads)
    m.op("PAD", x, np.array(pads, np.int64))
    m.op("PADV2", x, pads, -1.5)
    m.op("MIRROR_PAD", x, pads, mode=m.schema.MirrorPadMode.REFLECT)
    m.op("MIRROR_PAD", x, pads, mode=m.schema.MirrorPadMode.SYMMETRIC)
    check()


def test_indexing(m, check):
    x, ids = m.input(2, 4, 5), m.input(2, 3, dtype="int32")
    m.op("GATHER", x, ids, axis=1)
    m.op("GATHER", x, 3, axis=-1)
    m.op("GATHER", m.random(4, 6), ids)
    m.op("GATHER", x, ids, axis=1, batchDims=1)
    m.op("GATHER", x, ids, axis=2, batchDims=-1)
    m.op("GATHER_ND", x, [[1, 3], [0, 2], [1, 0]])
    m.op("GATHER_ND", m.random(4, 4, 4, 2), ids)
    m.op("EMBEDDING_LOOKUP", m.input(5, dtype="int32"), m.random(4, 6), dtype="float32")
    for axis in [-1, 0, 1]:
        m.op("ONE_HOT", ids, 3, 2.0, -1.0, axis=axis, dtype="float32")
    check()


def test_shape_arithmetic(m, tmp_path):
    x = m.input(-1, 6, 4)
    shape = m.op("SHAPE", x, dtype="int32", outType=m.schema.TensorType.INT32)
    batch = m.op("STRIDED_SLICE", shape, [0], [1], [1], shrinkAxisMask=1)
    rows = m.op("MUL", batch, m.op("RANK", x, dtype="int32"))
    flat = m.op("RESHAPE", x, m.op("PACK", rows, -1, valuesCount=2))
    steps = m.op("CAST", m.op("RANGE", 20, -3, -3), dtype="float32")
    size = m.op("BROADCAST_ARGS", shape, [2, 1, 1, 1])
    outputs = [
        m.op("ADD", flat, steps),
        m.op("ADD", x, m.op("FILL", size, 2.5, dtype="float32")),
        m.op("MAXIMUM", x, m.op("ZEROS_LIKE", x)),
        m.op("MUL", x, m.op("RANGE", 0.5, 1.5, 0.3)),
    ]
    path = m.save(tmp_path / "m.tflite", *outputs)
    assert_matches_litert(path)
    assert_matches_litert(path, "--input-shape", "x=3x6x4", shapes={"x": (3, 6, 4)})


def test_circle_norms(tmp_path):
    """LiteRT does not have these, so NumPy stands in."""
    m = Model(circle)
    image = m.rng.normal(1, 2, (2, 2, 3, 4, 5)).astype(np.float32)
    scale, shift = m.rng.normal(0, 1, (2, 5)).astype(np.float32)
    x = m.input(2, 3, 4, 5)
    relu = {"fusedActivationFunction": Activation.RELU}
    outputs = [
        m.op("INSTANCE_NORM", x, scale, shift, epsilon=0.1, name="instance", **relu),
        m.op("RMS_NORM", x, scale, epsilon=0.2, name="rms"),
        m.op("RMS_NORM", x, [2.0], shift, epsilon=0.2, name="one scale"),
    ]
    spread = np.sqrt(image.var((2, 3), keepdims=True) + 0.1)
    standard = (image - image.mean((2, 3), keepdims=True)) / spread
    rms = image / np.sqrt((image**2).mean(-1, keepdims=True) + 0.2)
    expected = {
        "instance": np.maximum(standard * scale + shift, 0),
        "rms": rms * scale,
        "one scale": rms * 2 + shift,
    }
    assert_close(run_tune(m.save(tmp_path / "m.circle", *outputs), {"x": image}), expected)


def test_a_cast_to_float16_rounds(m, tmp_path):
    x = m.input(64)
    rounded = m.op("CAST", m.op("CAST", x, dtype="float16"), dtype="float32")
    lost = m.op("MUL", m.op("SUB", x, rounded), m.constant(np.float32([4096])))
    assert_matches_litert(m.save(tmp_path / "m.tflite", lost))


@pytest.mark.parametrize("padding", [SAME, VALID])
def test_3d_convs(m, check, padding):
    x = m.input(2, 5, 6, 7, 3)
    for fused, strides, dilations in [(0, (1, 1, 1), (2, 1, 3)), (1, (2, 3, 1), (1, 1, 1))]:
        options = {"padding": padding, "fusedActivationFunction": fused}
        for axis, stride, dilation in zip("DHW", strides, dilations, strict=True):
            options |= {f"stride{axis}": stride, f"dilation{axis}Factor": dilation}
        bias = [m.random(4)] * fused
        m.op("CONV_3D", x, m.random(2, 3, 2, 3, 4), *bias, **options)
        sizes = np.array([5, 6, 7]) * strides
        if padding == VALID:
            sizes += np.array([1, 2, 1]) * dilations + 1 - strides
        shape, weights = [2, *sizes.tolist(), 4], m.random(2, 3, 2, 4, 3)
        m.op("CONV_3D_TRANSPOSE", shape, weights, x, *bias, dtype="float32", **options)
    check()


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32"])
def test_bits(m, check, dtype):
    limits = np.iinfo(dtype)
    values = m.rng.integers(limits.min, limits.max, (8, 1), dtype)
    x = m.op("BITWISE_XOR", m.input(8, 5, dtype=dtype), values)
    m.op("RIGHT_SHIFT", x, np.array([0, 1, 3, 5, limits.bits - 1], dtype))
    if limits.bits > 8:
        m.op("RIGHT_SHIFT", x, m.input(5, dtype=dtype))
    check()


def test_scatter(m, check):
    updates = m.input(6, 3)
    for indices in [m.input(6, 2, dtype="int32"), [[0, 1], [3, 3], [0, 1], [2, 0], [1, 1], [0, 1]]]:
        m.op("SCATTER_ND", indices, updates, [4, 4, 3], dtype="float32")
    check()


def test_update_slice(m, check):
    x, computed = m.input(4, 5, 6), m.op("SUB", m.input(3, dtype="int32"), [0, 2, -2])
    for shape in [(1, 5, 6), (2, 5, 3), (3, 2, 1), (4, 5, 6)]:
        update = m.input(*shape)
        for starts in [computed, [1, -1, 9]]:
            m.op("DYNAMIC_UPDATE_SLICE", x, update, starts)
    check()


def test_float64_ports(m, tmp_path):
    x = m.input(2, 3, dtype="float64")
    narrow = m.op("CAST", x, dtype="float32")
    weights = m.op("CAST", m.constant(np.float64([0.1, 2, -3]), "float64"), dtype="float32")
    wide = m.op("CAST", m.op("MUL", narrow, weights), dtype="float64")
    assert_matches_litert(m.save(tmp_path / "m.tflite", wide, m.op("SIGN", x)))


def test_random_numbers(m, tmp_path):
    """They are not LiteRT's, so only their distributions can be compared."""
    logits, shape = m.input(2, 3), [50, 80]
    outputs = [
        m.op("RANDOM_UNIFORM", shape, dtype="float32", name="uniform", seed=1, seed2=2),
        m.op("RANDOM_UNIFORM", shape, dtype="float32", name="same", seed=1, seed2=2),
        m.op("RANDOM_UNIFORM", shape, dtype="float32", name="other", seed=1, seed2=3),
        m.op("RANDOM_STANDARD_NORMAL", shape, dtype="float32", name="normal"),
        m.op("RANDOM_STANDARD_NORMAL", shape, dtype="float32", name="unseeded"),
        m.op("MULTINOMIAL", logits, 4000, dtype="int64", name="classes", seed=4),
    ]
    path = m.save(tmp_path / "m.tflite", *outputs)
    inputs = {"x": np.float32([[[0, 1, 2], [1, -np.inf, 0]]] * 2)}
    actual, expected = run_tune(path, inputs), run_litert(path, inputs)
    for name, values in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (values.dtype, values.shape)
        axes = (0, 2) if name == "classes" else None
        for moment in [np.mean, np.std]:
            np.testing.assert_allclose(moment(actual[name], axes), moment(values, axes), atol=0.07)
        assert not np.array_equal(*actual[name])
    assert 1 not in actual["classes"][:, 1]
    assert np.array_equal(actual["uniform"], actual["same"])
    assert not np.array_equal(actual["uniform"], actual["other"])
    assert not np.array_equal(actual["normal"], actual["unseeded"])
    assert_close(run_tune(path, inputs), actual)
