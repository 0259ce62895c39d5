"""TFLite ops whose sizes or bounds are computed, against LiteRT."""

import numpy as np
import pytest

from tflite_models import Model, assert_each_matches_litert

X = np.random.default_rng(0).normal(size=(4, 6))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


def image(m, x):
    return m.op("RESHAPE", x, [1, 4, 3, 2])


def item(m, values, index=0):
    return m.op("STRIDED_SLICE", values, [index], [index + 1], [1], shrinkAxisMask=1)


def pair(m, first, second):
    return m.op("PACK", first, second, valuesCount=2, dtype="int32")


def pads(m, v):
    return m.op("RESHAPE", v, [2, 2])


PADS = [[0, 0, 0, 0], [1, 2, 0, 3], [3, 0, 5, 1]]
SIZES = [[1, 1], [4, 3], [7, 2], [3, 9]]
BOUNDS = [[0, 6], [1, 4], [-2, 9], [5, 1], [-9, -1], [3, -9], [-9, -9]]

# Each builds on a 4 x 6 input and a list of integers, and has values for the list.
CASES = {
    "reshape": (lambda m, x, v: m.op("RESHAPE", x, v), [[2, 3, 4], [1, -1, 8], [24, 1, 1]]),
    "reshape by one": (
        lambda m, x, v: m.op("RESHAPE", x, m.op("CONCATENATION", v, [-1])),
        [[1], [3], [24]],
    ),
    "fill": (lambda m, x, v: m.op("FILL", v, 2.5, dtype="float32"), [*SIZES, [0, 2]]),
    "tile": (lambda m, x, v: m.op("TILE", x, v), SIZES),
    "broadcast": (lambda m, x, v: m.op("BROADCAST_TO", x, v), [[1, 4, 6], [3, 4, 6]]),
    "range": (
        lambda m, x, v: m.op("RANGE", *(item(m, v, i) for i in range(3))),
        [[0, 5, 1], [7, -3, -4], [2, 2, 1], [1, 100, 7]],
    ),
    "range of floats": (
        lambda m, x, v: m.op(
            "RANGE", 0.0, m.op("DIV", m.op("CAST", item(m, v), dtype="float32"), 10.0), 0.1
        ),
        [[3], [6], [10]],
    ),
    "top k": (
        lambda m, x, v: m.op("TOPK_V2", x, item(m, v), dtype=["float32", "int32"]),
        [[1], [4], [6]],
    ),
    "one hot": (
        lambda m, x, v: m.op("ONE_HOT", [0, 2, 5], item(m, v), 1.0, 0.0, axis=-1, dtype="float32"),
        [[1], [6]],
    ),
    "scatter": (
        lambda m, x, v: m.op("SCATTER_ND", [[0], [2], [2], [1]], x, v, dtype="float32"),
        [[3, 6], [9, 6]],
    ),
    "pad": (lambda m, x, v: m.op("PADV2", x, pads(m, v), 7.0), PADS),
    "reflect": (lambda m, x, v: m.op("MIRROR_PAD", x, pads(m, v), mode=0), PADS),
    "mirror": (lambda m, x, v: m.op("MIRROR_PAD", x, pads(m, v), mode=1), [*PADS, [4, 4, 6, 6]]),
    "slice from": (lambda m, x, v: m.op("SLICE", x, v, [2, -1]), [[0, 0], [2, 5], [1, 6]]),
    "slice of size": (lambda m, x, v: m.op("SLICE", x, [1, 0], v), [[3, 6], [-1, 2], [0, -1]]),
    "element": (
        lambda m, x, v: m.op("STRIDED_SLICE", x, v, [0, 0], [1, 1], shrinkAxisMask=1, endMask=2),
        [[0, 0], [3, 2], [-1, -2]],
    ),
    "slice by offset": (
        lambda m, x, v: m.op("STRIDED_SLICE", x, v, [2, 3], [1, 1], offset=True),
        [[0, 0], [2, 1]],
    ),
    **{
        f"step {step}": (
            lambda m, x, v, step=step: m.op(
                "STRIDED_SLICE", x, pair(m, 1, item(m, v)), pair(m, 3, item(m, v, 1)), [1, step]
            ),
            BOUNDS,
        )
        for step in [1, 2, -1, -3]
    },
    **{
        f"{kind} {option}": (
            lambda m, x, v, kind=kind, option=option: m.op(kind, image(m, x), v, **{option: True}),
            SIZES,
        )
        for kind in ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"]
        for option in ["alignCorners", "halfPixelCenters"]
    },
}


@pytest.mark.parametrize("name", CASES)
def test_computed_values(path, name):
    build, lists = CASES[name]
    m = Model()
    build(m, m.input(4, 6), m.input(len(lists[0]), dtype="int32"))
    assert_each_matches_litert(m.save(path), [[X, values] for values in lists])


def test_where(path):
    m = Model()
    x = m.input(4, 6)
    places = m.op("WHERE", m.op("GREATER", x, 0.0, dtype="bool"), dtype="int64")
    found = m.op("GATHER_ND", x, places)
    m.save(path, places, m.op("WHERE", x, dtype="int64"), m.op("SUM", found, [0]))
    assert_each_matches_litert(path, [[X], [np.abs(X)], [np.minimum(X, 0)], [X.max() == X]])
