"""Accuracy recovery through `tune compile`."""

import json
import re

import numpy as np
import onnxruntime
import pytest

from onnx_models import Model
from tune_tools import run, translate

C = 16
INT8 = ["--routines", "cpu:qint8", "--method", "minmax"]
OFF = ["--equalize=off", "--smooth=off", "--round-weights=off", "--correct-bias=off"]
ON = ["--equalize=on", "--smooth=on", "--round-weights=on", "--correct-bias=on"]


def save_cnn(path):
    """A depthwise block, in which channels differ in size by up to 100 times."""
    m = Model()
    x = m.input(1, 3, 8, 8)
    sizes = np.ones(3)
    for outputs, taps, group in [(C, 3, 1), (C, 3, C), (C, 1, 1), (C, 1, 1)]:
        weights = m.rng.normal(0, 1, (outputs, len(sizes) // group, taps, taps))
        weights /= sizes.reshape((1, -1, 1, 1) if group == 1 else (-1, 1, 1, 1))
        sizes = 100 ** m.rng.uniform(0, 1, outputs) if len(m.nodes) < 6 else np.ones(outputs)
        weights *= sizes.reshape(-1, 1, 1, 1)
        x = m.op("Conv", x, weights, group=group, pads=[taps // 2] * 4)
        x = m.op("Relu", x, out=f"relu{len(m.nodes) // 2}")
    return m.save(path), (3, 8, 8)


def save_encoder(path):
    """A post-norm block, in which one channel of each norm is 50 times the others."""
    m = Model()
    sizes = np.array([50.0] + [1.0] * (C - 1))

    def norm(x, out):
        return m.op("LayerNormalization", x, sizes, m.random(C), out=out)

    def dense(x, outputs, inputs):
        weights = m.rng.normal(0, len(inputs) ** -0.5, (len(inputs), outputs))
        return m.op("MatMul", x, weights / inputs[:, None])

    x = norm(m.input(1, "sequence", C), "first")
    q, k, v = (m.op("Add", dense(x, C, sizes), m.random(C, scale=s)) for s in (0.1, 20, 5))
    scores = m.op("Mul", m.op("MatMul", q, m.op("Transpose", k, perm=[0, 2, 1])), 0.25)
    mixed = m.op("MatMul", m.op("Softmax", scores), v)
    x = norm(m.op("Add", dense(mixed, C, np.ones(C)), x), "second")
    m.op("Tanh", dense(x, C, sizes), out="y")
    return m.save(path), (8, C)


class Job:
    def __init__(self, folder, save):
        self.folder = folder
        self.model, shape = save(folder / "m.onnx")
        self.samples = np.random.default_rng(3).normal(1, 1, (96, *shape)).astype(np.float32)
        self.data, self.validation = folder / "fit.npz", folder / "other.npz"
        np.savez(self.data, x=self.samples[:64])
        np.savez(self.validation, x=self.samples[64:])

    def run(self, *options, output="m.tuned", **how):
        data = ["--calibration", self.data, "--validation", self.validation]
        return run(
            "tune", "compile", self.model, "-o", self.folder / output, *data, *options, **how
        )

    def compile(self, *options, **how):
        return json.loads(self.run(*options, "--json", **how).stdout)


def sqnr_of(summary):
    return summary["error"]["outputs"][0]["sqnr_db"]


def kept_by(summary):
    return [note["step"] for note in summary["recovery"] if note["kept"]]


@pytest.fixture(params=[save_cnn, save_encoder])
def job(request, tmp_path):
    return Job(tmp_path, request.param)


@pytest.mark.parametrize(("save", "step"), [(save_cnn, "equalize"), (save_encoder, "smooth")])
def test_defaults_rescue_uneven_channels(save, step, tmp_path):
    job = Job(tmp_path, save)
    plain, recovered = job.compile(*INT8, *OFF), job.compile(*INT8)
    assert plain["recovery"] == []
    assert step in kept_by(recovered)
    assert "round-weights" not in [note["step"] for note in recovered["recovery"]]
    assert sqnr_of(recovered) > sqnr_of(plain) + 10
    assert f"{step} (+" in job.run(*INT8).stdout


def test_high_effort_tries_rounding(job):
    summary = job.compile(*INT8, "--effort", "high")
    assert "round-weights" in [note["step"] for note in summary["recovery"]]


def test_rescaling_keeps_the_float_function(job):
    data = f"data={job.data}"
    ir = run(
        "tune-opt",
        "--tune-fuse",
        f"--tune-calibrate={data}",
        f"--tune-equalize={data} mode=on",
        f"--tune-smooth={data} mode=on",
        "--tune-assign-routines",
        f"--tune-verify={data} min-sqnr=90 time=false",
        input=translate(
            job.model, "--input-shape", "x=1x" + "x".join(map(str, job.samples.shape[1:]))
        ).stdout,
    ).stdout
    assert "tune.rescaled" in ir


def test_recipe_replays_to_the_same_bytes_at_any_jobs(job):
    recipe = job.folder / "recipe.json"
    made = job.compile(*INT8, *ON, "--save-recipe", recipe, "--jobs", 1)
    replayed = job.compile(
        "--method", "minmax", "--recipe", recipe, "--jobs", 3, output="again.tuned"
    )
    assert len(set(kept_by(made)) - {"preround"}) == 3
    assert kept_by(replayed) == kept_by(made)
    assert (job.folder / "again.tuned").read_bytes() == (job.folder / "m.tuned").read_bytes()

    recipe.write_text(recipe.read_text().replace("correct-bias", "correct-bais"))
    assert "did you mean 'correct-bias'" in job.run("--recipe", recipe, status=1).stderr


def test_onnx_export_is_as_accurate(job):
    summary = job.compile(*INT8, *ON, output="q.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL

    def outputs(path):
        session = onnxruntime.InferenceSession(str(path), options)
        return np.stack([session.run(None, {"x": x[None]})[0] for x in job.samples[64:]])

    expected = outputs(job.model)
    noise = np.sum((outputs(job.folder / "q.onnx") - expected) ** 2)
    assert 10 * np.log10(np.sum(expected**2) / noise) == pytest.approx(sqnr_of(summary), abs=1)


def test_rescaled_layers_keep_their_names(tmp_path):
    job, config = Job(tmp_path, save_cnn), tmp_path / "m.mpq.json"
    config.write_text(json.dumps({"layers": [{"name": "relu1", "dtype": "float32"}]}))
    summary = job.compile("--mpq-config", config, "--equalize=on")
    assert {"name": "relu1", "reason": "as requested"} in summary["float_layers"]


def test_entry_points_still_share_their_weights(tmp_path):
    job = Job(tmp_path, save_encoder)
    ragged = {f"x/{i}": x[None, : 2 + i % 7] for i, x in enumerate(job.samples[:64])}
    np.savez(job.data, **ragged)
    steps = "smooth=on round-weights=on correct-bias=on"
    passes = f"tune-pipeline{{data={job.data} routines=cpu:qint8 {steps}}}"
    ir = translate(job.model, "--dim", "sequence=4,8,16").stdout
    ir = run("tune-opt", f"--pass-pipeline=builtin.module({passes})", input=ir).stdout
    constants = [
        [line.split(" = ", 1)[1] for line in entry.splitlines() if "kernel.constant" in line]
        for entry in ir.split("kernel.entry")[1:]
    ]
    assert len(constants) == 3
    assert constants[0] == constants[1] == constants[2]
    assert any("first.smooth" in line for line in constants[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--effort", "huge"], "--effort is 'huge', expected normal or high"),
        (["--smooth", "yes"], "--smooth is 'yes', expected auto, on or off"),
        (["--equalize", "on"], "--equalize needs samples"),
        (["--effort", "high", "--recipe", "r.json"], "--effort does not apply with --recipe"),
    ],
)
def test_wrong_usage(options, message, tmp_path):
    process = run("tune", "compile", "m.onnx", "-o", tmp_path / "m.tuned", *options, status=2)
    assert message in process.stderr


def test_smoothed_tensors_are_not_clipped_as_hard_as_auto_chose_before(tmp_path):
    job = Job(tmp_path, save_encoder)
    ir = translate(job.model, "--input-shape", f"x=1x8x{C}").stdout
    calibrate = f"--tune-calibrate=data={job.data} method=minmax"
    ir = run("tune-opt", "--tune-fuse", calibrate, input=ir).stdout

    def smoothed_range(notes):
        edited = ir.replace('method = "minmax"', notes)
        result = run("tune-opt", f"--tune-smooth=data={job.data} mode=on", input=edited).stdout
        return re.search(r'"first.smooth".*?tune.range = (#tune.range<.*?>)', result)[1]

    hard = smoothed_range('method = "mse:clip-weight=0.001"')
    mild = smoothed_range('method = "mse:clip-weight=4"')
    assert smoothed_range('method = "auto", chosen = "mse:clip-weight=0.001"') == mild != hard
