"""Inputs and outputs that are 16-bit floats or quantized, from the source or on request."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import tflite_models
from onnx_models import Model
from onnx_sessions import open_session, run_session, run_tuned, sqnr
from test_tflite_quantized import classifier
from tune_tools import run, translate

IMAGES = np.random.default_rng(5).uniform(-1, 3, (12, 1, 3, 6, 6)).astype(np.float32)
CONVERSIONS = {"quantize", "dequantize", "requantize", "cast"}


def save_typed(m, path, element):
    model = m.proto()
    for port in model.graph.output:
        port.type.tensor_type.elem_type = element
    onnx.save(model, path)
    return path


def inspect(path):
    return json.loads(run("tune", "inspect", path.with_suffix(".tuned"), "--json").stdout)


def conversions(path):
    return [layer["op"] for layer in inspect(path)["layers"] if layer["op"] in CONVERSIONS]


def rerun(path, status=0, **samples):
    given, got = path.with_suffix(".in.npz"), path.with_suffix(".out.npz")
    np.savez(given, **samples)
    tuned = path.with_suffix(".tuned")
    return run("tune-run", tuned, "--input", given, "--output", got, status=status), got


def encode(values, port):
    dtype = {"u8": np.uint8, "i8": np.int8, "i16": np.int16}[port["type"]]
    steps = np.rint(values / np.float32(port["scale"])) + port["zero_point"]
    return steps.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def decode(stored, port):
    return (stored.astype(np.float32) - port["zero_point"]) * np.float32(port["scale"])


@pytest.mark.parametrize("element", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_short_floats_round_to_even_and_widen_exactly(path, element):
    short = helper.tensor_dtype_to_np_dtype(element)
    with np.errstate(invalid="ignore", over="ignore"):
        every = np.arange(2**16, dtype=np.uint16).view(short).astype(np.float32)
        ties = (every[:-1].astype(np.float64) / 2 + every[1:] / 2).astype(np.float32)
        ends = np.float32([65520, 65519.996, np.finfo(np.float32).max, 1e-45])
        values = np.concatenate(
            [every, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), ends]
        )
        expected = values.astype(short).astype(np.float32)

    m = Model()
    m.op("Cast", m.input(values.size), to=element, out="y")
    outputs, summary = run_tuned(save_typed(m, path, element), {"x": values[None]})
    is_half = element == TensorProto.FLOAT16
    assert summary["outputs"][0]["type"] == ("f16" if is_half else "bf16")
    assert outputs["y"].dtype == (np.float16 if is_half else np.float32)
    np.testing.assert_array_equal(outputs["y"][0], expected)

    m = Model()
    m.op("Cast", m.input(every.size, element=element), to=TensorProto.FLOAT, out="y")
    outputs, summary = run_tuned(m.save(path), {"x": every[None]})
    assert summary["inputs"][0]["type"] == ("f16" if is_half else "bf16")
    np.testing.assert_array_equal(outputs["y"][0], every)


def test_a_float16_model_is_calibrated_exported_and_replayed(path):
    m = Model()
    x = m.input(1, 3, 6, 6, element=TensorProto.FLOAT16)
    m.op("Conv", x, m.rng.normal(0, 0.3, (4, 3, 3, 3)).astype(np.float16), out="y")
    save_typed(m, path, TensorProto.FLOAT16)
    samples = {"x": IMAGES.astype(np.float16)}
    expected = run_session(open_session(path), samples)["y"]
    data, recipe = ["--calibration", path.with_suffix(".in.npz")], path.with_suffix(".json")
    outputs, summary = run_tuned(
        path, samples, *data, "--routines=cpu:qint8", "--save-recipe", recipe
    )
    assert summary["precisions"]["cpu:qint8"] >= 1
    assert summary["error"]["outputs"][0]["sqnr_db"] == pytest.approx(
        sqnr(expected, outputs["y"]), abs=2
    )
    assert sqnr(expected, outputs["y"]) > 35

    again, exported = path.with_name("again.tuned"), path.with_name("exported.onnx")
    run("tune", "compile", path, "-o", again, *data, "--recipe", recipe)
    assert again.read_bytes() == path.with_suffix(".tuned").read_bytes()
    run("tune-translate", "--export-onnx", "-", "-o", exported, input=translate(path).stdout)
    actual = run_session(open_session(exported), samples)["y"]
    assert actual.dtype == np.float16 and sqnr(expected, actual) > 60

    process, _ = rerun(path, status=1, x=IMAGES * 1e6)
    assert "sample 0, input 'x': the value" in process.stderr
    assert "does not fit in f16" in process.stderr


def test_float16_ports_of_a_tflite_model(tmp_path):
    m = tflite_models.Model()
    x = m.op("CAST", m.input(2, 3, dtype="float16"), dtype="float32")
    m.op("CAST", m.op("MUL", x, np.float32([1 / 3])), dtype="float16", name="y")
    x = IMAGES.reshape(-1, 2, 3)[:4].astype(np.float16)
    y = tflite_models.run_tune(m.save(tmp_path / "m.tflite"), {"x": x})["y"]
    assert y.dtype == np.float16
    np.testing.assert_array_equal(y, (x.astype(np.float32) * np.float32(1 / 3)).astype(np.float16))


@pytest.fixture
def convs(path):
    """Both ports are NCHW, so a transpose lies between each and its conv."""
    m = Model()
    x = m.op("Relu", m.conv(m.input(1, 3, 6, 6), 3, 8, 3))
    m.conv(x, 8, 4, out="y")
    np.savez(path.with_name("data.npz"), x=IMAGES)
    return m.save(path), ["--calibration", path.with_name("data.npz"), "--method", "minmax"]


@pytest.mark.parametrize(
    ("kind", "routines", "left", "decibels"),
    [
        ("uint8", "cpu:qint8", [], 33),
        ("int8", "cpu:qint8", ["requantize"] * 2, 33),
        ("int16", "cpu:qint8", ["requantize"] * 2, 33),
        ("int16", "cpu:qint16x8", [], 40),
        ("uint8", "cpu:qint16x8", ["requantize"] * 2, 33),
        ("int8", "cpu", ["dequantize", "quantize"], 33),
        ("int16", "cpu", ["dequantize", "quantize"], 75),
    ],
)
def test_requested_types(convs, kind, routines, left, decibels):
    path, data = convs
    recipe = path.with_suffix(".json")
    options = ["--input_type", kind, "--output-type", f"y={kind}", "--routines", routines]
    outputs, summary = run_tuned(path, {"x": IMAGES}, *data, *options, "--save-recipe", recipe)
    report = inspect(path)
    assert (summary["inputs"], summary["outputs"]) == (report["inputs"], report["outputs"])
    assert conversions(path) == left
    assert outputs["y"].dtype == kind

    expected = run_session(open_session(path), {"x": IMAGES})["y"]
    reached = sqnr(expected, decode(outputs["y"], report["outputs"][0]))
    assert reached > decibels
    assert summary["error"]["outputs"][0]["sqnr_db"] == pytest.approx(reached, abs=3)

    process, got = rerun(path, x=encode(IMAGES, report["inputs"][0]))
    assert "input 'x' are taken as its own" in process.stderr
    np.testing.assert_array_equal(np.load(got)["y"], outputs["y"])

    # The float model gets the values that the integers stand for.
    given = ["--validation", path.with_suffix(".in.npz"), "--json"]
    measured = json.loads(run("tune", "eval", path, path.with_suffix(".tuned"), *given).stdout)
    assert measured["outputs"][0]["sqnr_db"] > reached - 0.5

    again = path.with_name("again.tuned")
    run("tune", "compile", path, "-o", again, *data, "--recipe", recipe)
    assert again.read_bytes() == path.with_suffix(".tuned").read_bytes()


def test_samples_for_a_quantized_input(convs):
    path, data = convs
    tuned = path.with_suffix(".tuned")
    text = run("tune", "compile", path, "-o", tuned, *data, "--input-type", "uint8").stdout
    [port] = inspect(path)["inputs"]
    line = f"x: 1x3x6x6 u8, scale {port['scale']:.9g}, zero point {port['zero_point']}"
    assert line in text and line in run("tune", "inspect", tuned).stdout

    process, got = rerun(path, x=IMAGES)
    assert process.stderr == ""
    expected = np.load(got)["y"]
    for name, values in {"real": IMAGES, "stored": encode(IMAGES, port)}.items():
        folder = path.with_name(name)
        folder.mkdir()
        for index, sample in enumerate(values):
            sample.tofile(folder / f"{index:02}.bin")
        process = run("tune-run", tuned, "--input", folder, "--output", got)
        assert ("taken as its own u8 values" in process.stderr) == (name == "stored")
        np.testing.assert_array_equal(np.load(got)["y"], expected)

    process, _ = rerun(path, status=1, x=encode(IMAGES, port).astype(np.int64))
    assert "have type int64, expected floats for real values, or uint8" in process.stderr
    process, _ = rerun(path, status=1, x=IMAGES * np.nan)
    assert "sample 0, input 'x': a NaN cannot be quantized" in process.stderr


@pytest.mark.parametrize("kind", ["uint8", "int8"])
@pytest.mark.parametrize("routines", ["cpu", "cpu:qint8"])
def test_export_keeps_quantized_ports(convs, kind, routines):
    path, data = convs
    options = [*data, "--input-type", kind, "--output-type", kind, "--routines", routines]
    outputs, summary = run_tuned(path, {"x": IMAGES}, *options, "--weight-bits", 7)
    exported = path.with_name("exported.onnx")
    run("tune", "compile", path, "-o", exported, *options)
    onnx.checker.check_model(exported, full_check=True)
    stored = encode(IMAGES, summary["inputs"][0])
    actual = run_session(open_session(exported), {"x": stored})["y"]
    assert actual.dtype == kind
    np.testing.assert_allclose(actual.astype(int), outputs["y"], 0, 1)


def test_refusals(convs):
    path, data = convs
    tuned, recipe = path.with_suffix(".tuned"), path.with_suffix(".json")

    def refusal(status, *options):
        return run("tune", "compile", path, "-o", tuned, *options, status=status).stderr

    assert "did you mean 'uint8'" in refusal(2, "--input-type", "unit8")
    assert "are mixed" in refusal(2, "--input-type", "int8,x=int8")
    assert "no output 'z'" in refusal(1, "--output-type", "z=int8")
    assert "no range: give calibration data" in refusal(1, "--input-type", "int8")
    assert not tuned.exists()
    run("tune", "compile", path, "-o", tuned, *data, "--save-recipe", recipe)
    assert "other input types" in refusal(1, *data, "--recipe", recipe, "--input-type", "int8")


def test_a_quantized_source_keeps_its_ports_or_takes_others(tmp_path):
    m, tensors = classifier("int8")
    path = m.save(tmp_path / "m.tflite", tensors[1])
    stored = tflite_models.random_inputs(path, samples=16)
    expected = run_tuned(path, stored)[0]["logits"]
    [x], [y] = inspect(path)["inputs"], inspect(path)["outputs"]
    assert (x["type"], x["scale"], x["zero_point"]) == ("i8", pytest.approx(0.02), -28)
    assert conversions(path) == ["requantize"] * 2
    reals = decode(stored["x"], x)
    np.testing.assert_array_equal(np.load(rerun(path, x=reals)[1])["logits"], expected)
    np.savez(tmp_path / "labelled.npz", x=reals, labels=expected.argmax(-1))
    scored = run(
        "tune-run", path.with_suffix(".tuned"), "--input", tmp_path / "labelled.npz", "--json"
    )
    assert json.loads(scored.stdout)["accuracy"] == 1

    np.savez(tmp_path / "stored.npz", **stored)
    types = ["--input-type=uint8", "--output-type=uint8", "--calibration", tmp_path / "stored.npz"]
    outputs, summary = run_tuned(path, {"x": reals}, *types)
    assert conversions(path) == []
    assert summary["error"]["outputs"][0]["sqnr_db"] > 25
    np.testing.assert_array_equal(outputs["logits"], expected.astype(int) + 128)

    types = ["--input-type=float32", "--output-type=float32"]
    outputs, summary = run_tuned(
        path, {"x": reals}, *types, "--validation", tmp_path / "stored.npz"
    )
    assert summary["error"]["data"] == "validation"
    assert 25 < summary["error"]["outputs"][0]["sqnr_db"] < 60
    np.testing.assert_allclose(outputs["logits"], decode(expected, y), 0, 0.501 * y["scale"])
