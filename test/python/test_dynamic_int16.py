"""cpu:qint16dyn, through the runtime, the lowering to linalg and the ONNX export."""

import numpy as np
import pytest

from mlir_programs import run_in_llvm, run_in_runtime
from onnx_models import Model
from onnx_sessions import open_session, run_session, run_tuned, sqnr
from tune_tools import run, translate

PRECISION = "cpu:qint16dyn"
# The op, the shapes of its input and weights, its attributes, and the least SQNR.
CASES = {
    "pointwise": ("Conv", (2, 7, 5, 9), (24, 7, 1, 1), {}, 70),
    "first": ("Conv", (1, 3, 12, 9), (8, 3, 3, 3), {"pads": [1, 2, 0, 1], "strides": [2, 2]}, 70),
    "grouped": ("Conv", (1, 8, 9, 9), (6, 4, 3, 2), {"group": 2, "dilations": [2, 1]}, 70),
    "matmul": ("MatMul", (2, 5, 33), (33, 17), {}, 70),
    "long matmul": ("MatMul", (3, 4096), (4096, 8), {}, 45),
}


def save_layer(path, case):
    op, shape, weights, attributes, _ = CASES[case]
    m = Model()
    m.op("Relu", m.op(op, m.input(*shape), m.rng.normal(0, 0.1, weights), **attributes), out="y")
    return m.save(path), m.rng.normal(0, 1, (1, *shape)).astype(np.float32)


def quantize(model):
    passes = ["--tune-fuse", f"--tune-select-mpq=routines={PRECISION}"]
    passes += ["--tune-attach-qparams", "--tune-quantize"]
    return run("tune-opt", *passes, input=translate(model).stdout).stdout


@pytest.mark.parametrize("case", CASES)
def test_it_needs_no_samples_at_any_magnitude(path, case):
    model, x = save_layer(path, case)
    x = np.concatenate([x * 1e-12, x, x * 1e12])
    exact = run_session(open_session(model), {"x": x})["y"]
    outputs, summary = run_tuned(model, {"x": x}, "--routines", PRECISION)
    assert summary["precisions"][PRECISION] == 1
    for ours, theirs in zip(outputs["y"], exact, strict=True):
        assert CASES[case][-1] < sqnr(theirs, ours) < 100


@pytest.mark.parametrize("case", CASES)
def test_linalg_gives_the_same_bits_and_onnx_the_same_weights(path, case):
    model, (x,) = save_layer(path, case)
    ir = quantize(model)
    assert "!quant.uniform<i16" in ir
    (ours,) = run_in_runtime(ir, [x], path.parent, ["x"])
    lowered = run("tune-opt", "--tune-lower-to-linalg", input=ir).stdout
    np.testing.assert_array_equal(run_in_llvm(lowered, [x], [ours])[0], ours)
    exported = path.with_name("q.onnx")
    run("tune-translate", "--export-onnx", "-", "-o", exported, input=ir)
    assert sqnr(ours, run_session(open_session(exported), {"x": x[None]})["y"][0]) > 70


@pytest.mark.parametrize("case", ["first", "grouped", "matmul"])
def test_an_infinity_spoils_only_the_windows_that_hold_it(path, case):
    model, (x,) = save_layer(path, case)
    x.flat[x.size // 2] = np.inf
    ir = quantize(model)
    (ours,) = run_in_runtime(ir, [x], path.parent, ["x"])
    lowered = run("tune-opt", "--tune-lower-to-linalg", input=ir).stdout
    np.testing.assert_array_equal(run_in_llvm(lowered, [x], [ours])[0], ours)
    session = open_session(model)
    up, down = (
        run_session(session, {"x": np.nan_to_num(x, posinf=big)[None]})["y"][0]
        for big in (1e9, -1e9)
    )
    reached = (up != down).any(axis=-1 if case == "matmul" else 1, keepdims=True)
    np.testing.assert_array_equal(np.isnan(ours), np.broadcast_to(reached, ours.shape))
    assert sqnr(np.where(reached, 0, up), np.nan_to_num(ours)) > 70


def test_sums_too_long_for_its_weights_stay_float(path):
    m = Model()
    m.op("MatMul", m.input(1, 8193), m.random(8193, 2), out="y")
    samples = {"x": np.ones((1, 1, 8193), np.float32)}
    _, summary = run_tuned(m.save(path), samples, "--routines", PRECISION)
    assert not summary["precisions"].get(PRECISION)


def test_it_meets_a_budget_that_8_bits_miss_and_replays(path):
    model, x = save_layer(path, "pointwise")
    samples = {"x": np.random.default_rng(1).normal(0, 1, (40, *x.shape[1:])).astype(np.float32)}
    np.savez(data := path.with_name("fit.npz"), **samples)
    recipe, tuned = path.with_name("recipe.json"), model.with_suffix(".tuned")
    options = ["--calibration", data, "--min-sqnr", "65", "--save-recipe", recipe]
    _, summary = run_tuned(model, samples, *options, "--routines", f"cpu:qint8dyn,{PRECISION}")
    assert summary["precisions"][PRECISION] == 1
    made = tuned.read_bytes()
    run_tuned(model, samples, "--calibration", data, "--recipe", recipe)
    assert tuned.read_bytes() == made


@pytest.mark.parametrize("is_masked", [False, True])
def test_padding_has_no_say_in_a_scale(path, is_masked):
    m = Model()
    x = m.op("Conv", m.input(1, 8, "length"), m.random(8, 8, 1))
    m.op("Mul", x, m.input(1, 1, "length", name="kept") if is_masked else x, out="y")
    samples = {"x": np.ones((1, 1, 8, 5), np.float32)}
    samples |= {"kept": np.ones((1, 1, 1, 5), np.float32)} if is_masked else {}
    _, summary = run_tuned(m.save(path), samples, "--routines", PRECISION)
    assert summary["precisions"].get(PRECISION, 0) == (not is_masked)
