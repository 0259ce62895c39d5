"""What a budget says of a model that branches, loops or selects must hold when it runs freely."""

import numpy as np
import onnx
import pytest
from package_models import INT8
from run_time_cases import assert_matches, assert_same, draw, expect

import tune_mlir
from onnx_flow import Flow
from onnx_sessions import sqnr
from tune_tools import run

SIZE = 32
STEERS = "decides a size or a branch"


def dense(m, x, **attributes):
    return m.dense(x, SIZE, SIZE, **attributes)


def samples(count=24):
    return [{"x": draw(8, SIZE, seed=i)} for i in range(count)]


def start():
    m = Flow()
    return m, dense(m, m.input(8, SIZE), out="gate")


def rectify(m, x):
    return m.op("Where", m.op("Greater", x, 0.0), x, 0.0)


def first_is_positive(m, x):
    return m.op("Greater", m.op("Gather", x, 0, axis=1), 0.0)


def precision_of(model, name):
    return next(layer["precision"] for layer in model.layers if layer["name"] == name)


def flag_of_a_branch(m, h):
    flag = m.op("Greater", m.total(h), 0.0)
    return [m.branch(flag, lambda: dense(m, "x"), lambda: m.op("Neg", "x")), flag]


def mask_of_a_selection(m, h):
    mask = first_is_positive(m, h)
    return [dense(m, m.op("Compress", "x", mask, axis=0)), mask]


def selection_and_a_layer_after_it(m, h):
    kept = m.op("Compress", h, first_is_positive(m, h), axis=0)
    return [kept, m.op("ArgMax", dense(m, kept), axis=1)]


def pooled(op):
    return lambda m, h: [m.op(op, m.op("Compress", h, first_is_positive(m, h), axis=0), [0])]


@pytest.mark.parametrize(
    "build",
    [flag_of_a_branch, mask_of_a_selection, selection_and_a_layer_after_it, pooled("ReduceSum")],
)
def test_a_gate_stays_float_if_more_than_its_decision_follows(build):
    m, h = start()
    model = tune_mlir.compile(m.proto(*build(m, h)), calibration=samples(), **INT8)
    assert precision_of(model, "gate") == "cpu"
    assert STEERS in str(model)


@pytest.mark.parametrize("options", [{"output_type": "float16"}, {"target": "onnxruntime"}])
def test_a_threshold_on_a_converted_output_that_pools_a_selection(options):
    m = Flow()
    x = m.op("Relu", m.dense(m.input(1, 32), 32, 32))
    scores, gate = (m.op("Reshape", m.dense(y, 32, 32), [-1]) for y in (x, "x"))
    chosen = m.op("Compress", scores, m.op("Greater", gate, 0.0), axis=0)
    best = m.op("Sigmoid", m.op("ReduceMax", chosen, keepdims=1))
    y = m.op("Mul", best, m.dense(x, 32, 16), out="y")
    proto = m.proto(y, m.op("Greater", y, 0.6, out="flag"), m.dense(y, 16, 4))
    calibration = draw(100, 1, 32)
    model = tune_mlir.compile(proto, calibration=calibration, **options)
    found = tune_mlir.evaluate(proto, model, validation=calibration)["outputs"]
    assert all(output["identical"] or output["sqnr_db"] > 25 for output in found)


def test_scores_that_are_only_selected_are_quantized():
    m, h = start()
    kept = m.op("Compress", h, first_is_positive(m, h), axis=0)
    proto = m.proto(kept, m.op("Shape", kept))
    assert precision_of(tune_mlir.compile(proto, calibration=samples(), **INT8), "gate") != "cpu"


def suppress(m, h):
    """The scores of the boxes that are kept, for one item of h."""
    boxes = m.op("Reshape", m.op("Slice", h, [0], [24]), [1, 6, 4])
    scores = m.op("Slice", h, [24], [30])
    kept = m.op("NonMaxSuppression", boxes, m.op("Reshape", scores, [1, 1, 6]), [4], [0.5], [0.0])
    return m.op("Gather", scores, m.op("Gather", kept, 2, axis=1))


def test_a_loop_that_only_collects_detections_leaves_the_scores_quantized():
    m, h = start()
    kept = m.repeat(
        8,
        [m.op("SequenceEmpty")],
        lambda i, done: m.op("SequenceInsert", done, suppress(m, m.op("Gather", h, i))),
    )
    m.op("ConcatFromSequence", kept, axis=0)
    model = tune_mlir.compile(m.proto(), calibration=samples(), **INT8)
    assert precision_of(model, "gate") == "cpu:qint8"


def test_the_batch_of_a_suppression_is_a_batch():
    m = Flow()
    m.op("NonMaxSuppression", m.input("n", 6, 4), m.input("n", 1, 6, name="scores"), [4], [0.5])
    assert tune_mlir.compile(m.proto()).inputs[0].shape == (1, 6, 4)


def chaos(m, y):
    return m.op("Tanh", m.op("Mul", dense(m, y), 4.0))


@pytest.mark.parametrize(
    "build",
    [
        lambda m, h: m.repeat(12, [rectify(m, h)], lambda i, y: chaos(m, y)),
        lambda m, h: m.repeat(12, [h], lambda i, y: rectify(m, chaos(m, y))),
        lambda m, h: m.repeat(
            6, [rectify(m, h)], lambda i, y: m.op("Mul", m.op("Sub", y, m.op("Floor", y)), 2.0)
        ),
    ],
    ids=["starts_decided", "ends_decided", "only_elementwise"],
)
def test_the_result_of_a_loop_is_judged_as_it_is(build, tmp_path):
    m, h = start()
    proto, feeds, tuned = m.proto(build(m, h)), samples(), tmp_path / "m.tuned"
    model = tune_mlir.compile(proto, calibration=feeds, **INT8)
    model.save(tuned)
    found = [next(iter(model.run(feed).values())) for feed in feeds]
    true = sqnr(np.array(expect(proto, feeds))[:, 0], np.array(found))
    report = tune_mlir.evaluate(proto, tuned, validation=feeds)
    assert report["outputs"][0]["sqnr_db"] == pytest.approx(true, abs=0.5)


@pytest.mark.parametrize("routines", ["cpu:qint8", "cpu:qint8dyn"])
def test_layers_after_a_selection_that_is_always_empty_stay_float(routines):
    m = Flow()
    x = m.input(8, SIZE)
    mask = m.op("Greater", m.op("Gather", x, 0, axis=1), 9.0)
    dense(m, dense(m, m.op("Compress", x, mask, axis=0)))
    model = tune_mlir.compile(m.proto(), calibration=samples(), routines=routines)
    assert "too few samples select" in str(model)
    assert_matches(model, m.proto(), [{"x": 20 * draw(8, SIZE)}])


@pytest.mark.parametrize("pin", [[], ["gate=cpu:qint8"]], ids=["float", "pinned"])
def test_eval_counts_the_samples_whose_sizes_a_plan_changes(pin, tmp_path):
    m, h = start()
    proto = m.proto(
        m.op("Tanh", m.op("Compress", h, m.op("Reshape", m.op("Greater", h, 0.0), [-1])))
    )
    feeds, tuned = samples(), tmp_path / "m.tuned"
    model = tune_mlir.compile(proto, calibration=feeds, routines="cpu", pin=pin)
    model.save(tuned)
    changed = sum(
        next(iter(model.run(feed).values())).shape != expected.shape
        for feed, (expected,) in zip(feeds, expect(proto, feeds), strict=True)
    )
    assert bool(changed) == bool(pin)
    assert tune_mlir.evaluate(proto, tuned, validation=feeds)["samples_with_other_sizes"] == changed


def test_branches_share_the_smoothing_of_their_input():
    m = Flow()
    x = m.input(8, SIZE)
    spread = np.where(np.arange(SIZE) % 8 == 0, 100, 1).astype(np.float32)

    def branch():
        return m.op("MatMul", x, m.rng.normal(size=(SIZE, SIZE)) / spread[:, None])

    m.branch(m.flag("c"), branch, branch)
    feeds = [
        {"x": feed["x"] * spread, "c": np.array(i % 3 == 0)} for i, feed in enumerate(samples())
    ]
    model = tune_mlir.compile(m.proto(), calibration=feeds, smooth="on", **INT8)
    assert "evens out channels" in str(model)
    assert_matches(model, m.proto(), feeds[:2], least_sqnr=25)


def halve_until_small(m, x):
    def is_large(y):
        return m.op("Greater", m.op("ReduceMax", m.op("Abs", y), keepdims=0), 0.5)

    return m.loop("", is_large(x), [x], lambda i, y: [is_large(z := m.op("Mul", y, 0.5)), z])


ACROSS_ROWS = {
    "loop": halve_until_small,
    "mean": lambda m, x: m.op(
        "ReduceMean", m.op("Compress", x, first_is_positive(m, x), axis=0), [0]
    ),
    "first_row": lambda m, x: m.branch(
        m.op("Greater", m.total(m.op("Gather", x, 0)), 0.0), lambda: x, lambda: m.op("Neg", x)
    ),
    "carried": lambda m, x: m.repeat(
        3,
        [m.op("ConstantOfShape", m.op("Shape", x))],
        lambda i, y: m.op("Add", m.op("Softmax", y, axis=0), x),
    ),
}


@pytest.mark.parametrize("name", ACROSS_ROWS)
def test_rows_that_share_their_way_are_no_batch(name, tmp_path):
    m = Flow()
    ACROSS_ROWS[name](m, m.input("n", 4))
    tuned, given, got = (tmp_path / file for file in ("m.tuned", "x.npz", "y.npz"))
    tune_mlir.compile(m.proto()).save(tuned)
    x = draw(6, 4) * np.float32([1, 2, 4, 8, 16, 32])[:, None]
    np.savez(given, x=x)
    run("tune-run", tuned, "--input", given, "--output", got)
    ((expected,),) = expect(m.proto(), [{"x": x}])
    (found,) = np.load(got).values()
    assert_same([found.reshape(expected.shape)], [expected])


@pytest.mark.parametrize("selects", [False, True])
def test_tune_run_takes_the_folder_that_calibrated(selects, tmp_path):
    m = Flow()
    x = m.input("n", SIZE)
    dense(m, m.op("Compress", x, first_is_positive(m, x), axis=0) if selects else x, out="y")
    folder, tuned, got = (tmp_path / file for file in ("samples", "m.tuned", "y.npz"))
    folder.mkdir()
    feeds = [{"x": draw(rows, SIZE)} for rows in (4, 7, 5)]
    for i, feed in enumerate(feeds):
        np.savez(folder / f"{i}.npz", **feed)
    tune_mlir.compile(m.proto(), calibration=folder, routines="cpu").save(tuned)
    run("tune-run", tuned, "--input", folder, "--output", got)
    assert_same(np.load(got).values(), [y for (y,) in expect(m.proto(), feeds)])


def test_short_samples_are_padded_alike_for_their_sizes_and_their_run(tmp_path):
    m = Flow()
    ends = m.op("CumSum", m.integer("counts", "n"), 0)
    places = m.op("Range", 0, m.op("Gather", ends, -1), 1)
    passed = m.op("GreaterOrEqual", m.op("Unsqueeze", places, [1]), ends)
    owners = m.op("ReduceSum", m.op("Cast", passed, to=onnx.TensorProto.INT64), [1], keepdims=0)
    dense(m, m.op("Gather", m.input("n", SIZE), owners))
    feeds = [{"x": draw(rows, SIZE), "counts": np.full(rows, 2)} for rows in (3, 5)]
    for i, feed in enumerate(feeds):
        np.savez(tmp_path / f"{i}.npz", **feed)
    shapes = {"x": [5, SIZE], "counts": [5]}
    model = tune_mlir.compile(m.proto(), calibration=tmp_path, input_shape=shapes, **INT8)
    assert_matches(model, m.proto(), feeds[1:], least_sqnr=25)


def test_export_is_refused_before_any_sample_runs(tmp_path):
    m = Flow()
    m.op("NonZero", m.input(1, 4))
    onnx.save(m.proto(), tmp_path / "m.onnx")
    np.savez(tmp_path / "x.npz", x=np.full((2, 4), np.nan, np.float32))
    options = ["--calibration", tmp_path / "x.npz", "-o", tmp_path / "out.onnx"]
    assert (
        "has no export to ONNX"
        in run("tune", "compile", tmp_path / "m.onnx", *options, status=1).stderr
    )
