"""Resize and Upsample against ONNX Runtime. Variants share a model, as its outputs."""

import itertools

import numpy as np
import pytest

from onnx_models import Model
from tune_tools import assert_matches_onnx_runtime, translate

COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
SCALES = [[2.0, 3.0], [0.5, 1.7], [1.0, 0.6]]
SIZES = [[9, 5], [1, 16]]
NOTHING = np.zeros(0, np.float32)


@pytest.fixture
def check(path):
    return lambda m, *outputs: assert_matches_onnx_runtime(m.save(path, *outputs))


def resizes(m, x, **attributes):
    by_scales = [m.op("Resize", x, "", [1.0, 1.0, *s], **attributes) for s in SCALES]
    return by_scales + [m.op("Resize", x, "", "", [2, 3, *s], **attributes) for s in SIZES]


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_modes(check, coordinates):
    m = Model(19)
    x = m.input(2, 3, 6, 8)
    options = [
        {"nearest_mode": mode}
        for mode in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    ]
    options += [{"mode": "linear"}, {"mode": "cubic"}]
    options.append({"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1})
    where = {"coordinate_transformation_mode": coordinates}
    check(m, *(y for option in options for y in resizes(m, x, **where, **option)))


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_nearest_breaks_ties_alike(check, coordinates):
    """At these sizes some position is a tie or whole, which f32 may miss by a little."""
    m = Model(19)
    x, rows = m.input(1, 28), []
    for before in (6, 14, 22, 28):
        part = m.op("Slice", x, [0], [before], [1])
        for after, mode in itertools.product(
            range(3, 44, 4), ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
        ):
            options = {"coordinate_transformation_mode": coordinates, "nearest_mode": mode}
            rows.append(m.op("Resize", part, "", "", [1, after], **options))
    check(m, m.op("Concat", *rows, axis=1))


def test_antialias(check):
    m = Model(18)
    x = m.input(2, 3, 6, 8)
    options = itertools.product(["linear", "cubic"], [0, 1])
    check(
        m, *(y for a, b in options for y in resizes(m, x, mode=a, exclude_outside=b, antialias=1))
    )


def test_axes_and_aspect_ratio(check):
    m = Model(18)
    x = m.input(2, 3, 6, 8)
    outputs = [
        m.op("Resize", x, "", "", [11, 4], axes=[3, 2], mode=mode, keep_aspect_ratio_policy=policy)
        for mode in ("nearest", "linear")
        for policy in ("stretch", "not_larger", "not_smaller")
    ]
    outputs.append(m.op("Resize", x, "", [2.0, 1.5], axes=[0, -3]))
    outputs.append(m.op("Resize", x, "", [1.0, 2.0, 1.5, 1.0], mode="linear"))
    outputs.append(m.op("Resize", x, "", [1.0] * 4, mode="linear"))
    check(m, *outputs)


def test_crop(check):
    m = Model(13)
    x = m.input(2, 3, 6, 8)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    regions = [[0, 0, 0.2, 0.3, 1, 1, 0.7, 0.9], [0, 0, -0.3, 0.4, 1, 1, 0.7, 1.6]]
    options = itertools.product(regions, SIZES, ["nearest", "linear"])
    check(m, *(m.op("Resize", x, r, "", [2, 3, *s], mode=mode, **crop) for r, s, mode in options))


def test_opset_11_has_empty_inputs(check):
    m = Model(11)
    x = m.input(2, 3, 6, 8)
    shifted = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    check(
        m,
        m.op("Resize", x, NOTHING, [1.0, 1.0, 2.0, 2.0]),
        m.op("Resize", x, NOTHING, NOTHING, [2, 3, 4, 13], **shifted),
    )


@pytest.mark.parametrize(("op", "opset"), [("Upsample", 7), ("Upsample", 9), ("Resize", 10)])
def test_early_versions(check, op, opset):
    m = Model(opset)
    x = m.input(2, 3, 6, 8)
    outputs = []
    last = [0.6, 0.8] if op == "Resize" else [1.0, 1.7]
    for mode, pair in itertools.product(["nearest", "linear"], [[2.0, 3.0], last]):
        scales = [1.0, 1.0, *pair]
        if opset < 9:
            outputs.append(m.op(op, x, scales=scales, mode=mode))
        else:
            outputs.append(m.op(op, x, scales, mode=mode))
    check(m, *outputs)


@pytest.mark.parametrize(
    ("inputs", "attributes", "message"),
    [
        ([], {}, "expected either scales or sizes"),
        ([[1.0, 2.0], [2, 8]], {}, "expected either scales or sizes"),
        ([[2.0]], {}, "found 1 scales, expected 2"),
        ([[1.0, 0.1]], {}, "gives axis 1 the size 0.4"),
        (["", [2, 0]], {}, "the sizes are [2, 0]"),
        ([[1.0, 2.0]], {"mode": "area"}, "'mode' is 'area', expected one of nearest, linear"),
        ([[1.0, 2.0]], {"antialias": 1}, "'antialias' is not supported at opset 17"),
        (
            [[1.0, 2.0]],
            {"coordinate_transformation_mode": "tf_crop_and_resize"},
            "the region has 0 values, expected 4",
        ),
    ],
)
def test_refusal(path, inputs, attributes, message):
    m = Model()
    m.op("Resize", m.input(2, 4), "", *inputs, **attributes)
    assert message in translate(m.save(path), status=1).stderr
