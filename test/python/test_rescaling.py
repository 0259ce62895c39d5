"""Channel scales, input transforms, early rounding and int8 tables, through every output."""

import json
import os

import numpy as np
import pytest
from onnx import TensorProto

from mlir_programs import run_in_llvm, run_in_runtime
from onnx_models import Model
from onnx_sessions import open_session, run_session, run_tuned, sqnr
from tune_tools import run, translate

C = 64
STATIC = ["--routines", "cpu:qint8", "--method", "minmax"]
DYNAMIC = ["--routines", "cpu:qint8dyn"]


def save_block(path):
    """An inverted residual block, whose channels differ by up to 30 times after a hard swish."""
    m = Model()
    sizes = 30 ** m.rng.uniform(0, 1, C)
    wide = m.rng.normal(0, 0.25, (C, 16, 1, 1)) * sizes.reshape(-1, 1, 1, 1)
    x = m.op("HardSwish", m.op("Conv", m.input(1, 16, 8, 8), wide))
    taps = m.rng.normal(0, 0.3, (C, 1, 3, 3))
    x = m.op("HardSwish", m.op("Conv", x, taps, group=C, pads=[1] * 4))
    m.op("Conv", x, m.rng.normal(0, 0.1, (16, C, 1, 1)) / sizes.reshape(1, -1, 1, 1), out="y")
    return m.save(path)


class Block:
    def __init__(self, folder):
        self.folder, self.model = folder, save_block(folder / "m.onnx")
        samples = np.random.default_rng(1).normal(0, 1, (80, 1, 16, 8, 8)).astype(np.float32)
        self.data, self.unseen = folder / "fit.npz", {"x": samples[64:]}
        np.savez(self.data, x=samples[:64])
        self.exact = run_session(open_session(self.model), self.unseen)["y"]

    def compile(self, *options):
        outputs, summary = run_tuned(self.model, self.unseen, "--calibration", self.data, *options)
        return sqnr(self.exact, outputs["y"]), summary


@pytest.fixture
def block(tmp_path):
    return Block(tmp_path)


def kept_by(summary):
    return [note["step"] for note in summary["recovery"] if note["kept"]]


@pytest.mark.parametrize(("options", "step"), [(STATIC, "scale-channels"), (DYNAMIC, "rotate")])
def test_uneven_channels_are_rescued_and_the_recipe_replays(block, options, step):
    recipe, tuned = block.folder / "recipe.json", block.model.with_suffix(".tuned")
    without, _ = block.compile(*options, f"--{step}", "off")
    reached, summary = block.compile(*options, "--save-recipe", recipe)
    assert step in kept_by(summary)
    assert reached > max(without + 8, 30)
    made = tuned.read_bytes()
    block.compile("--recipe", recipe, "--jobs", 3)
    assert tuned.read_bytes() == made


def test_rounding_at_high_effort_keeps_the_transforms(block):
    before, _ = block.compile(*DYNAMIC, "--preround", "off")
    after, summary = block.compile(*DYNAMIC, "--round-weights", "on")
    assert {"rotate", "round-weights"} <= set(kept_by(summary))
    assert after > before - 0.2


def test_a_chain_with_a_float_layer_replays(block):
    recipe = block.folder / "recipe.json"
    apart, _ = block.compile(*DYNAMIC, "--save-recipe", recipe)
    content = json.loads(recipe.read_text())
    calls = content["entries"][0]["calls"]
    names = [name for call in calls for name in call["layers"]]
    calls[:] = [
        {"layers": names[:-1], "routine": "cpu:qint8dyn/banded", "parameters": {"rows": 3}},
        {"layers": names[-1:], "routine": "cpu"},
    ]
    recipe.write_text(json.dumps(content))
    chained, summary = block.compile("--recipe", recipe)
    assert summary["precisions"]["cpu:qint8dyn"] == 2
    assert chained == pytest.approx(apart, abs=0.1)
    assert "banded" in run("tune", "inspect", block.model.with_suffix(".tuned")).stdout


def quantize(model, data, routines, *steps):
    passes = [f"--tune-{step}=data={data} mode=on routines={routines}" for step in steps]
    return run(
        "tune-opt",
        *["--tune-fuse", f"--tune-calibrate=data={data} method=minmax", *passes],
        *[f"--tune-select-mpq=routines={routines}", "--tune-attach-qparams", "--tune-quantize"],
        input=translate(model).stdout,
    ).stdout


def assert_all_routes_agree(ir, name, array, folder, least):
    (ours,) = run_in_runtime(ir, [array], folder, [name])
    lowered = run("tune-opt", "--tune-lower-to-linalg", input=ir).stdout
    assert sqnr(ours, run_in_llvm(lowered, [array], [ours])[0]) > 55
    (folder / "q.mlir").write_text(ir)
    run("tune-translate", "--export-onnx", folder / "q.mlir", "-o", folder / "q.onnx")
    theirs = run_session(open_session(folder / "q.onnx"), {name: array[None]})["y"][0]
    assert sqnr(ours, theirs) > least


@pytest.mark.parametrize(
    ("routines", "step", "mark"),
    [("cpu:qint8", "scale-channels", "output_factors ["), ("cpu:qint8dyn", "rotate", "rotation ")],
)
def test_linalg_and_onnx_compute_the_same(block, routines, step, mark):
    # Heavy tails make a rotation worth its time.
    np.savez(block.data, x=np.load(block.data)["x"] ** 3)
    ir = quantize(block.model, block.data, routines, step, "preround")
    assert mark in ir
    assert_all_routes_agree(ir, "x", block.unseen["x"][0] ** 3, block.folder, 30)


def test_a_dense_conv_scales_each_window(path):
    """Half of the image is 1,000 times quieter, which no static scale would serve."""
    m = Model()
    weights = m.rng.normal(0, 0.1, (C, 16, 3, 3))
    m.op("Conv", m.input(1, 16, 12, 9), weights, pads=[1, 2, 0, 1], strides=[1, 2], out="y")
    x = m.rng.normal(0, 1, (4, 1, 16, 12, 9)).astype(np.float32)
    x[:, :, :, 6:] /= 1000
    np.savez(data := path.with_name("fit.npz"), x=x)
    exact = run_session(open_session(m.save(path)), {"x": x})["y"]
    outputs, summary = run_tuned(path, {"x": x}, *DYNAMIC)
    assert summary["precisions"]["cpu:qint8dyn"] == 1
    assert sqnr(exact[..., 7:, :], outputs["y"][..., 7:, :]) > 38
    assert_all_routes_agree(quantize(path, data, "cpu:qint8dyn"), "x", x[0], path.parent, 38)


@pytest.mark.parametrize("precision", ["cpu:qint8", "cpu:qint8dyn"])
def test_seven_bit_weights_cost_a_few_decibels_and_replay(block, precision):
    narrow, recipe = precision.replace("8", "8x7"), block.folder / "recipe.json"
    options = ["--routines", precision, "--preround", "off"]
    full, _ = block.compile(*options)
    reached, summary = block.compile(*options, "--pin", f"y={narrow}", "--save-recipe", recipe)
    assert summary["precisions"][narrow] == 1
    assert full - 6 < reached < full - 0.1
    made = (tuned := block.model.with_suffix(".tuned")).read_bytes()
    block.compile("--recipe", recipe)
    assert tuned.read_bytes() == made


def test_seven_bit_weights_are_timed_only_where_bytes_saturate(block):
    ranged = ["--tune-fuse", f"--tune-calibrate=data={block.data}", "--tune-profile"]
    for cap in "portable", "avx2", "avx512vnni":
        env = os.environ | {"TUNE_MAX_ISA": cap}
        ir = run("tune-opt", *ranged, input=translate(block.model).stdout, env=env).stdout
        saturates = '"avx2"' in ir or '"avx512"' in ir
        assert ("cpu:qint8x7/pairs" in ir) == ("cpu:qint8x7dyn/" in ir) == saturates


def test_early_rounding_uses_the_correlation_of_pixels(path):
    m = Model()
    m.conv(m.input(1, 3, 16, 16), 3, 16, 3, out="y", pads=[0] * 4)
    rng = np.random.default_rng(2)
    smooth = rng.normal(0, 1, (80, 1, 1, 1, 1)) + rng.normal(0, 0.05, (80, 1, 3, 16, 16))
    np.savez(path.with_name("fit.npz"), x=smooth[:64].astype(np.float32))
    unseen = {"x": smooth[64:].astype(np.float32) / 2}
    exact = run_session(open_session(m.save(path)), unseen)["y"]
    options = ["--calibration", path.with_name("fit.npz"), "--routines", "cpu:qint16x8"]
    plain, _ = run_tuned(path, unseen, *options, "--preround", "off")
    rounded, summary = run_tuned(path, unseen, *options)
    assert "preround" in kept_by(summary)
    assert sqnr(exact, rounded["y"]) > sqnr(exact, plain["y"]) + 6


def save_embedder(path, special=1.0):
    m = Model()
    table = m.rng.normal(0, 1, (4200, C)) * m.rng.uniform(0.1, 10, (4200, 1))
    table[-1, 0] = special
    x = m.op("Gather", table, m.input(1, 32, element=TensorProto.INT64))
    x = m.op("MatMul", x, m.random(C, 2048, scale=0.1), out="first")
    m.op("MatMul", x, m.random(2048, C, scale=0.1), out="y")
    samples = {"x": np.random.default_rng(3).integers(0, 4199, (100, 1, 32))}
    np.savez(path.with_name("fit.npz"), **samples)
    return m.save(path), samples


@pytest.mark.parametrize(
    ("budget", "special", "is_narrow"),
    [("20", 1.0, True), ("70", 1.0, False), ("20", np.inf, False)],
)
def test_a_large_table_is_int8_where_the_budget_allows(path, budget, special, is_narrow):
    model, samples = save_embedder(path, special)
    options = ["--calibration", path.with_name("fit.npz"), "--min-sqnr", budget]
    # The matmuls take so long that the price on size outweighs any noise in the lookup's times.
    pins = [f"--pin={name}=cpu" for name in ["first", "y"]]
    outputs, summary = run_tuned(model, samples, *options, *pins)
    assert (summary["file_bytes"] < 1_600_000) == is_narrow
    assert sqnr(run_session(open_session(model), samples)["y"], outputs["y"]) > float(budget)


def test_a_table_in_linalg_and_onnx(path):
    model, samples = save_embedder(path)
    ir = quantize(model, path.with_name("fit.npz"), "cpu:qint8dyn")
    assert "tensor<4200x64x!quant" in ir
    assert_all_routes_agree(ir, "x", samples["x"][0], path.parent, 33)


def test_eval_knows_a_rotated_model(block):
    np.savez(block.data, x=np.load(block.data)["x"] ** 3)
    block.compile(*DYNAMIC, "--rotate", "on")
    tuned = block.model.with_suffix(".tuned")
    assert "y: SQNR" in run("tune", "eval", block.model, tuned, "--validation", block.data).stdout


def test_channels_that_the_samples_leave_still_may_move(path):
    m = Model()
    m.op("MatMul", m.input(1, 8, C), m.random(C, C), out="y")
    samples = np.random.default_rng(0).normal(0, 1, (36, 1, 8, C)).astype(np.float32)
    np.savez(path.with_name("fit.npz"), x=samples[:32] * (np.arange(C) < 24))
    unseen, options = {"x": samples[32:]}, ["--calibration", path.with_name("fit.npz")]
    outputs, _ = run_tuned(m.save(path), unseen, *options, *DYNAMIC, "--rotate", "on")
    assert sqnr(run_session(open_session(path), unseen)["y"], outputs["y"]) > 30


def test_shared_weights_are_stored_once(path):
    m = Model()
    x, weights = m.input(1, 8, 128), m.random(128, 128, scale=0.1)
    for _ in range(12):
        x = m.op("Tanh", m.op("MatMul", x, weights))
    samples = {"x": np.random.default_rng(0).normal(0, 1, (32, 1, 8, 128)).astype(np.float32)}
    steps = ["--rotate=on", "--preround=on", "--calibration", path.with_suffix(".in.npz")]
    _, summary = run_tuned(m.save(path), samples, *DYNAMIC, *steps)
    assert summary["file_bytes"] < 128 * 128 * 3


@pytest.mark.parametrize(("head", "most"), [("cpu:qint8dyn", 0.3), ("cpu", 1.05), (None, 0.3)])
def test_a_tied_table_is_stored_once(path, head, most):
    m = Model()
    table = m.random(4200, C)
    x = m.op("Gather", table, m.input(1, 4, element=TensorProto.INT64))
    m.op("MatMul", x, m.op("Transpose", table), out="y")
    samples = {"x": np.random.default_rng(0).integers(0, 4200, (40, 1, 4))}
    choice = f"--pin=y={head}" if head else "--routines=cpu:qint8dyn,cpu:qint8x7dyn"
    options = ["--calibration", path.with_suffix(".in.npz"), choice]
    _, summary = run_tuned(m.save(path), samples, *options, "--correct-bias=off")
    assert summary["file_bytes"] < most * 4200 * C * 4


def test_a_table_of_attention_biases_stays_exact(path):
    m = Model()
    table = m.rng.normal(0, 2, (17000, 16)).astype(np.float32)
    table[:, 8:] = -900
    x, rows = m.input(1, 16, 32), m.input(1, 16, element=TensorProto.INT64, name="rows")
    q, k, v = (m.op("MatMul", x, m.random(32, 32, scale=0.1)) for _ in range(3))
    scores = m.op("MatMul", q, m.op("Transpose", k, perm=[0, 2, 1]))
    weights = m.op("Softmax", m.op("Add", scores, m.op("Gather", table, rows)), axis=-1)
    m.op("MatMul", weights, v, out="y")
    samples = {
        "x": m.rng.normal(0, 1, (4, 1, 16, 32)).astype(np.float32),
        "rows": m.rng.integers(0, 17000, (4, 1, 16)),
    }
    outputs, _ = run_tuned(m.save(path), samples, *DYNAMIC)
    assert sqnr(run_session(open_session(path), samples)["y"], outputs["y"]) > 35


def test_a_table_of_indices_stays_exact(path):
    m = Model()
    table = m.rng.integers(0, 1000, (70000, 4)).astype(np.float32)
    x = m.op("Gather", table, m.input(1, 4, element=TensorProto.INT64))
    x = m.op("Gather", m.random(1000, 16), m.op("Cast", x, to=TensorProto.INT64))
    m.op("MatMul", x, m.random(16, 16), out="y")
    samples = {"x": np.random.default_rng(0).integers(0, 70000, (4, 1, 4))}
    outputs, _ = run_tuned(m.save(path), samples, *DYNAMIC)
    assert sqnr(run_session(open_session(path), samples)["y"], outputs["y"]) > 40
