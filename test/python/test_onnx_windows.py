"""Convs and pools against ONNX Runtime. Variants share a model, as its outputs."""

import itertools

import numpy as np
import pytest

from onnx_models import Model
from tune_tools import assert_matches_onnx_runtime, fuse, ops_of, translate

SIZES = {1: (11,), 2: (7, 8), 3: (5, 6, 7)}


@pytest.fixture
def check(path):
    return lambda m, *outputs: assert_matches_onnx_runtime(m.save(path, *outputs))


def draw(m, low, high, count):
    return m.rng.integers(low, high + 1, count).tolist()


@pytest.mark.parametrize("rank", SIZES)
def test_conv_of_any_rank(check, rank):
    m = Model()
    x = m.input(2, 6, *SIZES[rank])
    outputs = []
    for group, channels in [(1, 5), (2, 4), (3, 9), (6, 6), (6, 12)] * 2:
        weights = m.random(channels, 6 // group, *draw(m, 1, 3, rank))
        window = {"group": group, "strides": draw(m, 1, 3, rank)}
        spread = {"dilations": draw(m, 1, 2, rank), "pads": draw(m, 0, 2, 2 * rank)}
        outputs.append(m.op("Conv", x, weights, m.random(channels), **window, **spread))
        mode = str(m.rng.choice(["VALID", "SAME_UPPER", "SAME_LOWER"]))
        outputs.append(m.op("Conv", x, weights, auto_pad=mode, **window))
    check(m, *outputs)


@pytest.mark.parametrize("rank", SIZES)
def test_transposed_conv(check, rank):
    m = Model()
    x = m.input(2, 6, *SIZES[rank])
    outputs = []
    for group, channels in [(1, 2), (2, 4), (3, 3), (6, 6)] * (8 // rank):
        strides = draw(m, 1, 3, rank)
        y = m.op(
            "ConvTranspose",
            x,
            m.random(6, channels // group, *draw(m, 1, 4, rank)),
            m.random(channels),
            group=group,
            strides=strides,
            dilations=draw(m, 1, 4, rank),
            pads=draw(m, 0, 2, 2 * rank),
            output_padding=m.rng.integers(strides).tolist(),
        )
        outputs.append(m.op("Relu", y) if len(outputs) % 3 == 0 else y)
    check(m, *outputs)


@pytest.mark.parametrize("opset", [7, 11, 22])
def test_transposed_conv_with_derived_pads(check, opset):
    m = Model(opset)
    x, weights = m.input(1, 2, 3, 4), m.random(2, 3, 3, 4)
    options = [{"auto_pad": mode} for mode in ("VALID", "SAME_UPPER", "SAME_LOWER")]
    options += [{"output_shape": shape} for shape in ([6, 7], [7, 10], [8, 11])]
    options.append({"output_shape": [6, 7], "auto_pad": "SAME_UPPER"})
    options.append({"output_shape": [7, 8], "output_padding": [1, 1]})
    check(m, *(m.op("ConvTranspose", x, weights, strides=[2, 2], **o) for o in options))


def test_decoder_stays_channels_last(path):
    m = Model()
    skip = m.conv(m.input(1, 3, 8, 8), 3, 4, 3)
    x = m.conv(skip, 4, 6, 3, strides=[2, 2])
    x = m.op("ConvTranspose", x, m.random(6, 4, 4, 4), strides=[2, 2], pads=[1] * 4)
    x = m.op("Concat", m.op("Relu", x), skip, axis=1)
    x = m.op("Resize", x, "", [1.0, 1.0, 2.0, 2.0], mode="linear")
    m.conv(m.op("Pad", x, [0, 0, 1, 1] * 2), 8, 2, 3, pads=[0] * 4)
    assert_matches_onnx_runtime(m.save(path))
    ops = ops_of(fuse(translate(path).stdout))
    # One transpose at each end, and the one that interleaves the phases.
    assert (ops["transpose"], ops["conv"], ops["unary"], ops["pad"]) == (3, 4, 0, 0)


def test_1d_network_is_fused(path):
    m = Model()
    x = m.op("Conv", m.input(1, 3, 16), m.random(4, 3, 3))
    y = m.op("Conv", m.op("Pad", x, [0, 0, 4, 0, 0, 0]), m.random(4, 4, 3), dilations=[2])
    y = m.op("Relu", m.op("Add", x, m.batch_norm(y, 4)))
    m.op("MaxPool", y, kernel_shape=[2], strides=[2])
    assert_matches_onnx_runtime(m.save(path))
    ops = ops_of(fuse(translate(path).stdout))
    del ops["reshape"]
    assert ops == {"transpose": 2, "conv": 2, "pool": 1}


@pytest.mark.parametrize("rank", SIZES)
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_pool_of_any_rank(check, op, rank):
    m = Model(22)
    x = m.input(2, 3, *SIZES[rank])
    options = {
        "MaxPool": [{}, {"storage_order": 1}],
        "AveragePool": [{}, {"count_include_pad": 1}],
        "LpPool": [{}, {"p": 3}],
    }[op]
    outputs = []
    for option, ceil, dilation, _ in itertools.product(options, [0, 1], [1, 2], range(3)):
        if ceil and dilation > 1 and "count_include_pad" in option:
            continue
        window = {
            "kernel_shape": draw(m, 2, 3, rank),
            "strides": draw(m, 1, 3, rank),
            "dilations": draw(m, 1, dilation, rank),
            "pads": draw(m, 0, 1, 2 * rank),
        }
        outputs.append(m.op(op, x, ceil_mode=ceil, **window, **option))
    for mode in "SAME_UPPER", "SAME_LOWER":
        outputs.append(m.op(op, x, kernel_shape=[2] * rank, auto_pad=mode))
    check(m, *outputs)


@pytest.mark.parametrize("rank", SIZES)
def test_global_pools(check, rank):
    m = Model()
    x = m.input(2, 3, *SIZES[rank])
    outputs = [m.op(op, x) for op in ("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")]
    check(m, *outputs, m.op("GlobalLpPool", x, p=1))


ONE_TAP = np.ones((1, 1, 1, 1))
REFUSALS = {
    "the window spans 7 positions": lambda m, x: m.op("Conv", x, x, dilations=[2, 1]),
    "has rank 3, expected 4": lambda m, x: m.op("Conv", x, np.ones((1, 1, 1))),
    "the output would have -1 positions": lambda m, x: m.op(
        "ConvTranspose", x, ONE_TAP, pads=[3, 0, 2, 0]
    ),
    "stride longer than the window": lambda m, x: m.op(
        "ConvTranspose", x, ONE_TAP, strides=[2, 2], auto_pad="SAME_UPPER"
    ),
    "1 input channels do not divide into 2 groups": lambda m, x: m.op(
        "ConvTranspose", x, ONE_TAP, group=2
    ),
    "a window lies wholly in the padding": lambda m, x: m.op(
        "MaxPool", x, kernel_shape=[2, 1], dilations=[5, 1], pads=[1, 0, 1, 0]
    ),
    "'kernel_shape' is missing": lambda m, x: m.op("MaxPool", x),
    "'p' is 0": lambda m, x: m.op("GlobalLpPool", x, p=0),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(path, message):
    m = Model()
    REFUSALS[message](m, m.input(1, 1, 4, 4))
    assert message in translate(m.save(path), status=1).stderr
