"""Inputs that quantizers are known to get wrong, from a model file to its outputs."""

import json
import os
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import numpy_helper

from onnx_models import Model
from tune_tools import run, translate

ISAS = ["portable", "avx2", "avx512", "avx512vnni"]
STATIC = ["cpu:qint8", "cpu:qint16x8", "cpu:qint16"]


@pytest.fixture(autouse=True)
def _work_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def uniform(low, high, *shape, seed=1):
    return np.random.default_rng(seed).uniform(low, high, (16, *shape)).astype(np.float32)


def compile_model(*options, model="m.onnx"):
    return json.loads(run("tune", "compile", model, "-o", "m.tuned", "--json", *options).stdout)


def inspect():
    report = json.loads(run("tune", "inspect", "m.tuned", "--json").stdout)
    return {layer["name"]: layer for layer in report["layers"]}


def quantize(m, samples, *options, outputs=(), routines="cpu:qint8"):
    """Gives the layers, of which all that have weights must have been quantized."""
    m.save("m.onnx", *outputs)
    np.savez("data", **samples)
    compile_model("--calibration", "data.npz", "--routines", routines, *options)
    layers = inspect()
    for layer in layers.values():
        assert layer["op"] not in ("conv", "matmul") or layer["precision"] == routines
    return layers


def run_tuned(data="data.npz"):
    """The outputs on each instruction set, up to the best that this CPU has."""
    for isa in ISAS:
        env = os.environ | {"TUNE_MAX_ISA": isa}
        run("tune-run", "m.tuned", "--input", data, "--output", "out.npz", env=env)
        with np.load("out.npz") as outputs:
            yield dict(outputs)


def run_float():
    session, data = onnxruntime.InferenceSession("m.onnx"), dict(np.load("data.npz"))
    runs = [
        session.run(None, dict(zip(data, sample, strict=True)))
        for sample in zip(*data.values(), strict=True)
    ]
    return {
        port.name: np.stack([outputs[i] for outputs in runs])
        for i, port in enumerate(session.get_outputs())
    }


def assert_close_to_float(share=0.02):
    """Each output is within that share of its largest value."""
    expected = run_float()
    for actual in run_tuned():
        for name, values in expected.items():
            np.testing.assert_allclose(actual[name], values, 0, share * abs(values).max(), name)


def give_ranges(**ranges):
    content = {name: {"min": low, "max": high} for name, (low, high) in ranges.items()}
    Path("ranges.json").write_text(json.dumps({"ranges": content}))
    return "--ranges", "ranges.json"


@pytest.mark.parametrize("routines", STATIC)
def test_zero_and_denormal_channels_give_their_bias(routines):
    m = Model()
    weights = m.rng.normal(0, 0.3, (4, 3, 3, 3))
    weights[1], weights[2] = 0, 1e-42
    m.op("Conv", m.input(1, 3, 5, 5), weights, [0.1, 0.7, -1.3, 0.2], out="y")
    quantize(m, {"x": uniform(-1, 1, 1, 3, 5, 5)}, routines=routines)
    assert_close_to_float()
    for actual in run_tuned():
        np.testing.assert_allclose(actual["y"][:, 0, 1], 0.7, 1e-3)
        np.testing.assert_allclose(actual["y"][:, 0, 2], -1.3, 1e-3)


@pytest.mark.parametrize("routines", STATIC)
def test_a_bias_far_above_its_weights_does_not_wrap(routines):
    m = Model()
    weights = m.rng.uniform(0.5e-8, 1e-8, (2, 64, 3, 3)) * [[[[1]]], [[[-1]]]]
    m.op("Conv", m.input(1, 64, 3, 3), weights, [3.0, -3.0])
    quantize(m, {"x": uniform(0, 1, 1, 64, 3, 3)}, routines=routines)
    assert_close_to_float(1e-5)


@pytest.mark.parametrize(("channels", "size"), [(512, 1), (56, 3)])
def test_the_largest_products_sum_exactly(channels, size):
    m = Model()
    weights = np.full((16, channels, size, size), 127.0)
    weights[8:] = -127
    m.op("Conv", m.input(1, channels, 6, 6), weights, out="y")
    x = np.full((2, 1, channels, 6, 6), 255, np.float32)
    quantize(m, {"x": x}, "--method", "minmax")
    for actual in run_tuned():
        assert np.all(actual["y"][:, 0, :8] == 255 * 127 * channels * size**2)
        assert np.all(actual["y"][:, 0, 8:] == -255 * 127 * channels * size**2)


@pytest.mark.parametrize("hidden", [-np.inf, np.finfo(np.float32).min, -10000])
@pytest.mark.parametrize("source", ["constant", "input"])
def test_a_mask_stays_out_of_the_range_of_scores(hidden, source):
    m = Model()
    samples = {"x": uniform(-1, 1, 8, 8)}
    scores = m.op("Clip", m.op("MatMul", m.input(8, 8), m.random(8, 8)), -5.0, 5.0)
    mask = np.triu(np.full((8, 8), hidden, np.float32), 1)
    if source == "input":
        samples["mask"] = np.stack([mask] * 16)
    masked = m.op("Add", scores, m.input(8, 8, name="mask") if source == "input" else mask)
    m.op("Softmax", masked, out="y")
    quantize(m, samples)
    assert_close_to_float()
    for actual in run_tuned():
        assert not actual["y"][:, mask != 0].any()


@pytest.mark.parametrize("routines", STATIC)
def test_convs_that_share_a_bias_each_get_their_own(routines):
    m = Model()
    weights, bias = m.random(8, 4, 1, 1, scale=0.2), m.random(8, scale=3)
    outputs = [m.op("Conv", m.input(1, 4, 3, 3, name=name), weights, bias) for name in "ab"]
    samples = {"a": uniform(-1, 1, 1, 4, 3, 3), "b": uniform(-10, 10, 1, 4, 3, 3, seed=2)}
    quantize(m, samples, outputs=outputs, routines=routines)
    assert_close_to_float(0.01)


def test_awkward_names_stay_unique_and_stable():
    m = Model()
    x = m.op("Clip", m.conv(m.input(1, 4, 3, 3), 4, 4), "", 1.0, out="x.quantize")
    x = m.op("Conv", x, m.random(4, 4, 1, 1), "", out="y:transpose")
    m.conv(x, 4, 4, out="y")
    samples = {"x": uniform(-1, 1, 1, 4, 3, 3)}
    names = list(quantize(m, samples))
    assert len(names) == len(
        json.loads(run("tune", "inspect", "m.tuned", "--json").stdout)["layers"]
    )
    assert {"x.quantize", "y:transpose"} < set(names)
    assert_close_to_float(0.03)
    for node in m.nodes:
        node.name = "same"
    assert list(quantize(m, samples)) == names


def detector(joined):
    """Four box coordinates in 0..640 and two probabilities for each of 16 places."""
    m = Model()
    x = m.input(1, 8, 4, 4)
    if joined == "by one layer":
        sizes = np.reshape([640.0] * 4 + [1] * 2, (6, 1, 1))
        y = m.op("Mul", m.op("Sigmoid", m.conv(x, 8, 6)), sizes, out="joined")
    else:
        boxes = m.op("Mul", m.op("Sigmoid", m.conv(x, 8, 4)), 640.0)
        y = m.op("Concat", boxes, m.op("Sigmoid", m.conv(x, 8, 2)), axis=1, out="joined")
    if joined == "and clipped":
        y = m.op("Clip", y, 0.0, 600.0)
    m.op("Transpose", m.op("Reshape", y, [1, 6, 16]), perm=[0, 2, 1], out="y")
    return m


@pytest.mark.parametrize("joined", ["by a concat", "and clipped", "by one layer"])
def test_probabilities_beside_boxes_survive_and_their_loss_shows(joined):
    def evaluate():
        done = run("tune", "eval", "m.onnx", "m.tuned", "--validation", "data.npz", "--json")
        [output] = json.loads(done.stdout)["outputs"]
        assert [part["name"] for part in output["parts"]] == ["[:, :, 0:4]", "[:, :, 4:6]"]
        return output["sqnr_db"], output["parts"][1]["sqnr_db"]

    layers = quantize(detector(joined), {"x": uniform(-1, 1, 1, 8, 4, 4)})
    expected = run_float()["y"][..., 4:]
    for actual in run_tuned():
        np.testing.assert_allclose(actual["y"][..., 4:], expected, 0, 0.01)
    assert evaluate()[1] > 40

    names = [name for name, layer in layers.items() if "quantize" not in layer["op"]]
    Path("all.json").write_text(json.dumps({"layers": [{"names": names, "dtype": "uint8"}]}))
    compile_model("--calibration", "data.npz", "--mpq-config", "all.json")
    whole, probabilities = evaluate()
    assert whole > 40
    assert probabilities < 3


@pytest.mark.parametrize("routines", STATIC)
def test_relu_holds_where_the_range_has_negative_values(routines):
    m = Model()
    x = m.op("Relu", m.conv(m.input(1, 4, 4, 4), 4, 8, bias=False), out="clamped")
    m.op("Conv", x, np.eye(8).reshape(8, 8, 1, 1), out="y")
    ranges = give_ranges(clamped=(-3, 3))
    layers = quantize(m, {"x": uniform(-1, 1, 1, 4, 4, 4)}, *ranges, routines=routines)
    assert layers["clamped"]["type"] == "i16" or layers["clamped"]["zero_point"] > 100
    assert_close_to_float()
    assert all(actual["y"].min() > -1e-3 for actual in run_tuned())


@pytest.mark.parametrize("kind", ["conv", "depthwise", "pad"])
def test_borders_stand_for_zero(kind):
    m = Model()
    x = m.input(1, 8, 3, 3)
    if kind == "pad":
        # Padding the channels as well keeps it out of the conv.
        x = m.op("Pad", m.conv(x, 8, 8), [0, 0, 2, 2, 0, 8, 2, 2], out="padded")
        m.conv(x, 16, 8, 3, pads=[0] * 4)
    else:
        m.conv(x, 8, 8, 3, group=8 if kind == "depthwise" else 1)
    layers = quantize(m, {"x": uniform(-3, 1, 1, 8, 3, 3)})
    [stored] = [v for v in layers.values() if v["op"] == ("pad" if kind == "pad" else "quantize")]
    assert stored["zero_point"] > 50
    assert_close_to_float()


def test_ties_go_to_even_in_every_lane():
    m = Model()
    length = 64 + 37
    m.op("Add", m.input(length), m.input(length, name="zeros"), out="y")
    ties = np.resize(np.float32([0.5, 1.5, 2.5, -0.5, -1.5, -2.5]), length + 6)
    x = np.stack([ties[start : start + length] for start in range(6)])
    ranges = give_ranges(x=(-127, 128), zeros=(-127, 128))
    layers = quantize(m, {"x": x, "zeros": 0 * x}, *ranges)
    assert (layers["x.quantize"]["scale"], layers["x.quantize"]["zero_point"]) == (1, 127)
    for actual in run_tuned():
        np.testing.assert_array_equal(actual["y"], np.rint(x))


@pytest.mark.parametrize("by", ["scales", "sizes"])
def test_empty_and_shape_like_inputs_are_not_quantized(by):
    m = Model()
    empty = np.zeros(0, np.float32)
    target = [[1.0, 1.0, 2.0, 2.0]] if by == "scales" else [empty, [1, 4, 6, 6]]
    m.conv(m.op("Resize", m.conv(m.input(1, 4, 3, 3), 4, 4), empty, *target), 4, 4, out="y")
    quantize(m, {"x": uniform(-1, 1, 1, 4, 3, 3)})
    assert run_float()["y"].shape == (16, 1, 4, 6, 6)
    assert_close_to_float()


def test_weights_that_arrive_through_other_nodes_are_quantized():
    m = Model()
    flat = m.op("Constant", value=numpy_helper.from_array(m.rng.random(54, np.float32)))
    weights = m.op("Transpose", m.op("Reshape", flat, [3, 3, 3, 2]), perm=[3, 2, 0, 1])
    m.op("Conv", m.input(1, 3, 5, 5), weights, out="y")
    layers = quantize(m, {"x": uniform(-1, 1, 1, 3, 5, 5)})
    assert 54 <= layers["y"]["weight_bytes"] <= 54 + 2 * 4
    assert_close_to_float()


def test_narrow_convs_between_float_ops_stay_float_and_the_summary_says_so():
    m = Model()
    x = m.input(1, 2, 4, 4)
    for name in "narrow1", "narrow2", "wide":
        x = m.op("Sin", m.conv(x, 2, 2, out=name))
    np.savez("data", x=uniform(-1, 1, 1, 2, 4, 4))
    steps = [
        "--tune-fuse",
        "--tune-calibrate=data=data.npz",
        "--tune-profile=routines=cpu,cpu:qint8",
    ]
    ir = run("tune-opt", *steps, input=translate(m.save("m.onnx")).stdout).stdout

    def write_times(line):
        """Each conversion takes 40. In int8 a narrow conv saves 30, and the other 300."""
        in_float = 320 if '"wide"' in line else 50 if "tune.conv" in line else 10
        line = re.sub(r'("cpu/[^>]*ns = )\d+', rf"\g<1>{in_float}", line)
        line = re.sub(r'("cpu:[^"]*/[^>]*ns = )\d+', r"\g<1>20", line)
        return re.sub(r"quantize_timings = \[[^]]*", lambda t: t[0].replace("= 20", "= 40"), line)

    ir = "\n".join(map(write_times, ir.splitlines()))
    steps = ["--tune-select-mpq=routines=cpu,cpu:qint8", "--tune-attach-qparams", "--tune-quantize"]
    Path("m.mlir").write_text(run("tune-opt", *steps, input=ir).stdout)
    summary = run("tune", "compile", "m.mlir", "-o", "m.tuned").stdout
    assert re.search("faster in float: .*'narrow1'.*'narrow2'", summary)
    precisions = [v["precision"] for v in inspect().values() if v["op"] == "conv"]
    assert precisions == ["cpu", "cpu", "cpu:qint8"]
