"""Normalizations and Attention against ONNX Runtime. Variants share a model, as its outputs."""

import numpy as np
import pytest

from onnx_models import Model
from tune_tools import assert_matches_onnx_runtime, translate


@pytest.fixture
def check(path):
    return lambda m, *outputs: assert_matches_onnx_runtime(m.save(path, *outputs))


@pytest.mark.parametrize("shape", [(2, 6, 7), (2, 6, 4, 5)])
def test_instance_and_group_norm(check, shape):
    m = Model(21)
    x = m.input(*shape)
    scale, shift = m.random(6), m.random(6)
    check(
        m,
        m.op("InstanceNormalization", x, scale, shift),
        m.op("InstanceNormalization", x, m.input(6, name="scale"), shift, epsilon=0.5),
        *(m.op("GroupNormalization", x, scale, shift, num_groups=n) for n in (1, 2, 6)),
    )


def test_first_group_norm_has_parameters_for_each_group(check):
    m = Model(18)
    m.op("GroupNormalization", m.input(2, 6, 4, 5), m.random(2), m.random(2), num_groups=2)
    check(m)


@pytest.mark.parametrize("op", ["LayerNormalization", "RMSNormalization"])
def test_norm_of_the_last_axes(check, op):
    m = Model(23)
    x = m.input(2, 3, 4, 5)
    outputs = [m.op(op, x, m.input(5, name="scale"))]
    for axis, shape in [(-1, [5]), (2, [4, 5]), (0, [2, 3, 4, 5]), (1, [4, 1]), (3, [3, 1, 5])]:
        shift = [m.random(*shape)] if op == "LayerNormalization" else []
        outputs.append(m.op(op, x, m.random(*shape), *shift, axis=axis, epsilon=0.1))
    check(m, *outputs)


@pytest.mark.parametrize("names", [["mean", "inverse"], ["mean"], ["", "inverse"]])
def test_layer_norm_statistics(check, names):
    m = Model()
    y = m.op("LayerNormalization", m.input(2, 3, 4), m.random(3, 4), axis=1)
    m.nodes[-1].output.extend(names)
    check(m, y, *filter(None, names))


def test_other_norms(check):
    m = Model(13)
    x = m.input(2, 6, 4, 5)
    # Some vectors are all zeros.
    sparse = m.op("Relu", m.op("Sub", x, 2.0))
    check(
        m,
        *(m.op("LpNormalization", sparse, p=p, axis=axis) for p in (1, 2) for axis in (0, 1, -1)),
        m.op("MeanVarianceNormalization", x),
        m.op("MeanVarianceNormalization", x, axes=[1, 3]),
        m.op("LRN", x, size=3),
        m.op("LRN", x, size=5, alpha=0.3, beta=0.6, bias=2.0),
    )


@pytest.mark.parametrize("shared_heads", [4, 2, 1])
@pytest.mark.parametrize("rank", [3, 4])
def test_attention(check, rank, shared_heads):
    m = Model(23)

    def heads(name, count, length, size):
        shape = (2, length, count * size) if rank == 3 else (2, count, length, size)
        return m.input(*shape, name=name)

    operands = heads("q", 4, 3, 2), heads("k", shared_heads, 5, 2), heads("v", shared_heads, 5, 3)
    counts = {"q_num_heads": 4, "kv_num_heads": shared_heads} if rank == 3 else {}
    scores = m.input(2, 1, 3, 5, name="scores")
    seen = np.tri(3, 5, 1, bool)
    outputs = [
        m.op("Attention", *operands, scale=0.3, **counts),
        m.op("Attention", *operands, is_causal=1, **counts),
        m.op("Attention", *operands, scores, is_causal=1, **counts),
        m.op("Attention", *operands, seen, **counts),
        m.op("Attention", *operands, m.random(2, 4, 3, 5), **counts),
    ]
    past = m.input(2, shared_heads, 2, 2, name="pk"), m.input(2, shared_heads, 2, 3, name="pv")
    outputs.append(m.op("Attention", *operands, m.random(3, 7), *past, **counts))
    m.nodes[-1].output.extend(["keys", "values"])
    check(m, *outputs, "keys", "values")


def test_query_that_sees_no_key_gives_zeros(check):
    m = Model(23)
    x = m.input(1, 2, 3, 4)
    sparse = m.op("Greater", m.input(1, 2, 3, 3, name="mask"), 2.0)
    check(m, *(m.op("Attention", x, x, x, mask) for mask in (np.tri(3, 3, -1, bool), sparse)))


REFUSALS = {
    "6 channels do not divide into 4 groups": lambda m, x: m.op(
        "GroupNormalization", x, m.random(6), m.random(6), num_groups=4
    ),
    "has shape 5, expected 6": lambda m, x: m.op(
        "InstanceNormalization", x, m.random(5), m.random(6)
    ),
    "does not broadcast to 1x6x4": lambda m, x: m.op("LayerNormalization", x, m.random(2, 1, 4)),
    "'p' is 3, expected 1 or 2": lambda m, x: m.op("LpNormalization", x, p=3),
    "'size' is 0": lambda m, x: m.op("LRN", x),
    "'q_num_heads' is 0": lambda m, x: m.op("Attention", x, x, x),
    "'softcap' is 2": lambda m, x: m.op("Attention", x, x, x, softcap=2.0),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(path, message):
    m = Model(23)
    REFUSALS[message](m, m.input(1, 6, 4))
    assert message in translate(m.save(path), status=1).stderr
