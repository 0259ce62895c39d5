"""TFLite's detection post-processing and non-maximum suppression, against LiteRT."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from tflite_models import (
    Model,
    assert_close,
    assert_each_matches_litert,
    random_inputs,
    refusal,
    run_litert,
    run_tune,
    translate,
)

SSD = {
    "max_detections": 8,
    "max_classes_per_detection": 1,
    "num_classes": 3,
    "nms_score_threshold": 0.5,
    "nms_iou_threshold": 0.3,
    "y_scale": 10.0,
    "x_scale": 8.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


def ssd(options, boxes=20, columns=4, **details):
    m = Model()
    anchors = m.rng.uniform(0.2, 0.6, (boxes, 4))
    if details:
        anchors = m.constant(np.uint8(anchors * 256), quantization=(1 / 256, 0))
    inputs = m.input(1, boxes, 4, **details), m.input(1, boxes, columns, **details)
    m.custom("TFLite_Detection_PostProcess", options, *inputs, anchors, outputs=4)
    return m


@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({}, {}),
        ({"nms_score_threshold": 3.5}, {"columns": 3}),
        ({"nms_score_threshold": 99.0}, {}),
        ({"max_detections": 30, "detections_per_class": 2}, {"boxes": 5}),
        ({"max_classes_per_detection": 2}, {}),
        # Scores tie with each other, and with the threshold.
        ({"nms_score_threshold": 3.0}, {"dtype": "uint8", "quantization": (1 / 32, 128)}),
    ],
)
def test_post_process(path, regular, options, shape):
    options = SSD | options | {"use_regular_nms": regular}
    inputs = random_inputs(ssd(options, **shape).save(path), samples=4)
    if "dtype" in shape:
        inputs["x1"] &= 0xE0
    expected = run_litert(path, inputs)
    # LiteRT does not write to all of the places that are left over.
    *lists, counts = expected.values()
    for values in lists:
        for rows, count in zip(values, counts.ravel(), strict=True):
            rows[0, int(count) * (1 if regular else options["max_classes_per_detection"]) :] = 0
    assert_close(run_tune(path, inputs), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({**SSD, "num_classes": 9}, "1xNx9"),
        ({**SSD, "max_detections": -1}, "'max_detections' is -1"),
        ({**SSD, "max_detections": 2**30}, "elements"),
        ({**SSD, "x_scale": "ten"}, "'x_scale' is not a number"),
        ({**SSD, "nms_iou_threshold": float("nan")}, "'nms_iou_threshold' is nan"),
        ({}, "'max_detections' is missing"),
        ([1, 2], "expected a FlexBuffer map"),
        (b"", "expected a FlexBuffer map"),
    ],
)
def test_bad_options(path, options, message):
    assert message in refusal(ssd(options).save(path))


def test_damaged_options_never_crash(path):
    good = np.frombuffer(flexbuffers.Dumps(SSD), np.uint8)
    rng = np.random.default_rng(0)
    for _ in range(40):
        bad = good.copy()
        bad[rng.integers(-80, 0, 2)] = rng.choice([0, 1, 3, 8, 39, 128, 255], 2)
        assert translate(ssd(bad.tobytes()).save(path), status=None).returncode in (0, 1)


def boxes(seed, count=12):
    rng = np.random.default_rng(seed)
    return rng.uniform(0, 1, (count, 4)), rng.uniform(0, 1, count)


def suppress(m, *operands):
    is_soft = len(operands) == 6
    types = ["int32", "float32", "int32"] if is_soft else ["int32", "int32"]
    return m.op(f"NON_MAX_SUPPRESSION_V{4 + is_soft}", *operands, dtype=types)


@pytest.mark.parametrize("sigma", [[], [0.0], [0.3]])
@pytest.mark.parametrize("limit", [5, 20])
def test_suppression(path, sigma, limit):
    m = Model()
    suppress(m, m.input(12, 4), m.input(12), limit, 0.25, 0.2, *sigma)
    assert_each_matches_litert(m.save(path), [boxes(0), boxes(1), (boxes(2)[0], np.zeros(12))])


@pytest.mark.parametrize("sigma", [[], [0.0], [0.3]])
def test_suppression_by_computed_values(path, sigma):
    m = Model()
    suppress(
        m,
        m.input(12, 4),
        m.input(12),
        m.input(dtype="int32"),
        *(m.input() for _ in range(2 + len(sigma))),
    )
    settings = [(3, 0.5, 0.0), (20, 0.1, 0.4), (1, 1.0, 0.1), (4, 0.0, 0.0), (0, 0.5, 0.0)]
    assert_each_matches_litert(m.save(path), [(*boxes(0), *each, *sigma) for each in settings])


def test_an_overlap_that_equals_the_threshold_suppresses(path):
    m = Model()
    suppress(m, m.input(2, 4), m.input(2), 2, 0.5, 0.0)
    assert_each_matches_litert(m.save(path), [([[0, 0, 2, 2], [0, 0, 2, 1]], [0.9, 0.8])])
