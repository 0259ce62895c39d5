"""`tune eval`, against figures that NumPy takes from ONNX Runtime's and tune-run's outputs."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import test_dims
import test_recovery
from onnx_models import Model
from tune_tools import run

COUNT = 200


def build(seed=0, activation="Sigmoid", classes=10, name="x"):
    m = Model(seed=seed)
    x = m.op(activation, m.conv(m.input("batch", 3, 4, 4, name=name), 3, 8, 3), out="hidden")
    x = m.op("Flatten", m.op("Tanh", m.conv(x, 8, 8, bias=False), out="features"))
    m.op("Gemm", x, m.random(classes, 128), transB=1, out="logits")
    return m


def compile_model(model, output, *options):
    int8 = ["--routines", "cpu:qint8", "--scale-channels", "off"]
    return run("tune", "compile", model, "-o", output, *int8, "--json", *options)


def evaluate(*options, model="model.onnx", tuned="m.tuned", data="data.npz"):
    done = run("tune", "eval", model, tuned, "--validation", data, "--json", *options)
    return json.loads(done.stdout)


def float_output(name, images):
    session = onnxruntime.InferenceSession(build().proto(name).SerializeToString())
    return session.run(None, {"x": images})[0].astype(float)


def sqnr(expected, actual):
    return 10 * np.log10(np.sum(expected**2) / np.sum((actual - expected) ** 2))


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eval")
    images = np.random.default_rng(1).normal(0, 30, (COUNT, 3, 4, 4)).astype(np.float32)
    labels = float_output("logits", images).argmax(1)
    labels[::4] = 0
    np.savez(folder / "data", x=images, labels=labels)
    # Ranges that are too narrow leave errors large enough to change classes.
    np.savez(folder / "narrow", x=images[:8] / 3)
    build().save(folder / "model.onnx", "logits", "features")
    compile_model(folder / "model.onnx", folder / "m.tuned", "--calibration", folder / "narrow.npz")
    return folder


@pytest.fixture(autouse=True)
def _work_in_a_copy(compiled, tmp_path, monkeypatch):
    shutil.copytree(compiled, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_figures_are_those_of_the_real_outputs():
    data, report = np.load("data.npz"), evaluate()
    run("tune-run", "m.tuned", "--input", "data.npz", "--output", "out.npz")
    assert report["samples"] == COUNT
    for output in report["outputs"]:
        expected = float_output(output["name"], data["x"]).reshape(COUNT, -1)
        actual = np.load("out.npz")[output["name"]].reshape(COUNT, -1)
        lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(actual, axis=1)
        assert output["sqnr_db"] == pytest.approx(sqnr(expected, actual), abs=0.01)
        assert output["cosine"] == pytest.approx(np.mean((expected * actual).sum(1) / lengths))
        assert output["mean_absolute_error"] == pytest.approx(abs(actual - expected).mean(), 1e-4)
        draws = np.random.default_rng(2).integers(COUNT, size=(400, COUNT))
        bootstrap = np.percentile([sqnr(expected[i], actual[i]) for i in draws], [2.5, 97.5])
        assert output["sqnr_db_interval"] == pytest.approx(bootstrap, abs=np.ptp(bootstrap) / 4)

    logits, features = report["outputs"]
    before = float_output("logits", data["x"]).argmax(1)
    after = np.load("out.npz")["logits"].argmax(2).ravel()
    assert logits["top1_agreement"] == np.mean(before == after) < 1
    assert logits["accuracy"]["float"] == np.mean(before == data["labels"])
    assert logits["accuracy"]["tuned"] == np.mean(after == data["labels"])
    low, high = logits["accuracy"]["drop_interval"]
    assert low < logits["accuracy"]["drop"] < high
    assert (features["top1_agreement"], features["accuracy"]) == (None, None)


def test_layers_show_where_the_error_starts():
    report = evaluate()
    layers = {layer["name"]: layer for layer in report["layers"]}
    assert layers["logits"]["sqnr_db"] == report["outputs"][0]["sqnr_db"]
    assert layers["hidden"]["precision"] == "cpu:qint8"

    stored = json.loads(run("tune", "inspect", "m.tuned", "--json").stdout)["layers"]
    rounding = next(layer for layer in stored if layer["op"] == "quantize")
    x, scale, zero = np.load("data.npz")["x"], rounding["scale"], rounding["zero_point"]
    rounded = (np.clip(np.rint(x / scale) + zero, 0, 255) - zero) * scale
    assert layers[rounding["name"]]["sqnr_db"] == pytest.approx(sqnr(x, rounded), abs=0.01)


@pytest.mark.parametrize("save", [test_recovery.save_cnn, test_recovery.save_encoder])
def test_rescaled_tensors_are_compared_at_their_own_scale(save, tmp_path):
    job = test_recovery.Job(tmp_path, save)
    job.compile(*test_recovery.INT8, *test_recovery.ON)
    layers = evaluate(model=job.model, data=job.validation)["layers"]
    rescaled = [layer["sqnr_db"] or np.inf for layer in layers if layer["rescaled"]]
    assert 25 < min(rescaled) < 70


def test_jobs_and_layers_change_no_figure():
    report = evaluate("--jobs", "1")
    assert evaluate("--jobs", "3") == report
    assert evaluate("--no-layers") == report | {"layers": []}


def test_text():
    text = run("tune", "eval", "model.onnx", "m.tuned", "--validation", "data.npz").stdout
    logits = evaluate()["outputs"][0]
    assert f"logits: SQNR {logits['sqnr_db']:.1f} dB (" in text
    assert f"accuracy {100 * logits['accuracy']['tuned']:.2f}%, in float" in text
    assert "  hidden\n" in text


def test_the_summary_of_compile_agrees():
    done = compile_model(
        "model.onnx", "v.tuned", "--calibration", "narrow.npz", "--validation", "data.npz"
    )
    assert json.loads(done.stdout)["error"]["outputs"] == evaluate(tuned="v.tuned")["outputs"]


def test_entry_points_are_found_and_padding_is_left_out():
    model = test_dims.save_encoder(Path("encoder.onnx"))
    samples = test_dims.make_samples(3, 4, 11, 16, 2)
    ragged = test_dims.save_numbered("ragged.npz", samples)
    compile_model(model, "e.tuned", "--calibration", ragged, *test_dims.DIM)
    report = evaluate(model=model, tuned="e.tuned", data=ragged)
    assert [entry["samples"] for entry in report["entries"]] == [3, 0, 2]
    assert report["samples"] == 5
    assert min(layer["sqnr_db"] or np.inf for layer in report["layers"]) > 25


def test_labels_that_fit_no_output_give_a_warning():
    np.savez("odd", x=np.load("data.npz")["x"][:2], labels=[3, 10])
    done = run("tune", "eval", "model.onnx", "m.tuned", "--validation", "odd.npz")
    assert "warning: no accuracy: 'odd.npz': label 1 is 10, expected 0 to 9" in done.stderr
    assert "accuracy" not in done.stdout


@pytest.mark.parametrize(
    ("change", "outputs", "difference"),
    [
        ({"name": "image"}, ["logits", "features"], "its inputs are 'x', expected 'image'"),
        ({}, ["logits"], "its outputs are 'logits' and 'features', expected 'logits'"),
        ({"classes": 9}, ["logits", "features"], "its output 'logits' is 1x10 of f32, expected"),
        ({"activation": "Tanh"}, ["logits", "features"], "its layer 'hidden' is conv sigmoid"),
        ({"seed": 1}, ["logits", "features"], "its layer 'hidden' has other weights"),
    ],
)
def test_another_model_is_refused(change, outputs, difference):
    build(**change).save("other.onnx", *outputs)
    done = run("tune", "eval", "other.onnx", "m.tuned", "--validation", "data.npz", status=1)
    assert f"'m.tuned' was not compiled from 'other.onnx': {difference}" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("model.onnx --validation data.npz", 2, "expected two files"),
        ("model.onnx m.tuned", 2, "add --validation"),
        ("m.tuned model.onnx --validation data.npz", 2, "stands where the source model belongs"),
        ("model.onnx model.onnx --validation data.npz", 1, "model.onnx"),
        ("missing.onnx m.tuned --validation data.npz", 1, "missing.onnx"),
        ("model.onnx m.tuned --validation missing.npz", 1, "missing.npz"),
        ("model.onnx m.tuned --validation nan.npz", 1, "nan.npz: sample 150, output 'logits'"),
    ],
)
def test_bad_input_is_named(arguments, status, message):
    images = np.load("data.npz")["x"]
    images[150, 0, 0, 0] = np.nan
    np.savez("nan", x=images)
    done = run("tune", "eval", *arguments.split(), status=status)
    assert message in done.stderr
    assert not done.stdout
