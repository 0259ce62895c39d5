"""`--dim`, samples that differ in length, and padding."""

import json
import re

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto

from onnx_models import Model
from tune_tools import fuse, run, translate

WIDTH = 8
DIM = ["--dim", "sequence=4,8,16"]


def save_encoder(path, hidden=-10000.0, inverted=False, length="sequence", fixes=False):
    """Token 0, which pads, has a huge embedding. 8 is both a length and the width."""
    m = Model()
    ids = m.input("batch", length, name="ids", element=TensorProto.INT64)
    mask = m.input("batch", length, name="keep", element=TensorProto.INT64)
    table = m.rng.uniform(-1, 1, (10, WIDTH))
    table[0] = 20
    x = m.op("Gather", table, ids, out="embedded")
    q, k, v = (m.op("MatMul", x, m.random(WIDTH, WIDTH, scale=0.3), out=n) for n in "qkv")
    flags = m.op("Unsqueeze", m.op("Cast", mask, to=TensorProto.BOOL), [1])
    bias = m.op("Where", flags, *([hidden, 0.0] if inverted else [0.0, hidden]))
    scores = m.op("Add", m.op("MatMul", q, m.op("Transpose", k, perm=[0, 2, 1])), bias)
    mixed = m.op("MatMul", m.op("Softmax", scores), v)
    y = m.op("MatMul", m.op("Add", mixed, x), m.random(WIDTH, 64), out="y")
    if fixes:
        # The size of a window cannot be open, so this fixes the sequence.
        order = m.op("OneHot", ids, m.op("Shape", ids, start=1), [0.0, 1.0])
        window = m.op("HammingWindow", m.op("Gather", m.op("Shape", ids), 1))
        y = m.op("MatMul", m.op("Mul", order, window), y, out="picked")
    return m.save(path, y, m.op("Gather", y, 0, axis=1, out="first"))


def make_samples(*lengths):
    rng = np.random.default_rng(2)
    return [{"ids": rng.integers(1, 10, (1, n)), "keep": np.ones((1, n), int)} for n in lengths]


def save_numbered(path, samples):
    np.savez(path, **{f"{k}/{i}": v for i, s in enumerate(samples) for k, v in s.items()})
    return path


def save_folder(path, samples):
    path = path.with_suffix("")
    path.mkdir()
    for i, sample in enumerate(samples):
        np.savez(path / f"{5 * i}.npz", **{k: v[0] for k, v in sample.items()})
    return path


def save_padded(path, samples):
    def pad(array):
        return np.pad(array[0], (0, 16 - array.size))

    np.savez(path, **{k: np.stack([pad(s[k]) for s in samples]) for k in samples[0]})
    return path


def calibrate(path, data, *options):
    """The range of each layer, for each function."""
    ir = fuse(translate(path, *options).stdout)
    ir = run("tune-opt", f"--tune-calibrate=data={data}", input=ir).stdout
    pattern = r'= tune\.\w+ "([^"]+)".*\.range = #tune.range<min = (\S+) : f32, max = (\S+) : f32>'
    return [
        {name: (float(low), float(high)) for name, low, high in re.findall(pattern, function)}
        for function in ir.split("func.func")[1:]
    ]


def compile_model(path, *options):
    output = path.with_suffix(".tuned")
    summary = json.loads(run("tune", "compile", path, "-o", output, "--json", *options).stdout)
    return output, [summary, *summary["other_entries"]]


@pytest.mark.parametrize("save", [save_numbered, save_folder, save_padded])
def test_padding_stays_out_of_ranges(path, save):
    save_encoder(path, -np.inf)
    samples = make_samples(3, 7, 2, 5)
    data = save(path.with_name("data.npz"), samples)
    session = onnxruntime.InferenceSession(path)
    y = np.concatenate([session.run(["y"], sample)[0] for sample in samples], axis=1)

    entries = calibrate(path, data, *DIM)
    assert len(entries) == 3
    for ranges in entries:
        assert ranges == entries[0]
        assert ranges["y"] == pytest.approx((y.min(), y.max()), rel=1e-4)
        assert max(map(abs, ranges["embedded"])) <= 1


def test_a_mask_on_a_fixed_axis_ends_only_the_inputs_that_it_hides(path):
    model = onnx.load(save_encoder(path, length=16))
    other = Model()
    other.op("Neg", other.input(1, 16, name="targets"), out="negated")
    model.graph.MergeFrom(other.proto().graph)
    onnx.save(model, path)
    data = save_padded(path.with_name("data.npz"), make_samples(3, 7))
    np.savez(data, **np.load(data), targets=np.arange(32.0).reshape(2, 16))
    [ranges] = calibrate(path, data)
    assert max(map(abs, ranges["embedded"])) <= 1
    assert ranges["negated"][0] == -31


def test_a_mask_whose_ones_hide_does_not_end_a_sample(path):
    save_encoder(path, inverted=True)
    data = path.with_name("data.npz")
    np.savez(data, ids=[[1, 2, 0, 3]], keep=[[1, 0, 0, 0]])
    assert calibrate(path, data, "--dim", "sequence=4")[0]["embedded"][1] == 20


@pytest.mark.parametrize("hidden", [-10000.0, float(np.finfo(np.float32).min), -np.inf])
def test_padding_and_masks_stay_out_of_errors(path, hidden):
    save_encoder(path, hidden)
    data = save_numbered(path.with_name("data.npz"), make_samples(3, 7, 2, 5, 6))
    # Without --dim the one entry point holds the longest sample.
    _, (summary,) = compile_model(path, "--calibration", data, "--routines", "cpu:qint8")
    # Attention over the open axis stays float, with what follows it.
    assert summary["precisions"]["cpu:qint8"] >= 3
    assert all(25 < output["sqnr_db"] < 60 for output in summary["error"]["outputs"])


def test_entries_share_decisions_and_weights(path):
    save_encoder(path)
    data = save_numbered(path.with_name("data.npz"), make_samples(3, 7, 2, 5))
    recipe = path.with_name("recipe.json")
    tuned, entries = compile_model(path, *DIM, "--calibration", data, "--save-recipe", recipe)
    assert [entry["name"] for entry in entries] == [f"main_sequence_{n}" for n in (4, 8, 16)]
    assert [entry["error"] and entry["error"]["samples"] for entry in entries] == [2, 2, None]

    def decisions(entry):
        return {
            layer["name"]: (layer["precision"], layer.get("scale"))
            + (layer["op"] == "matmul") * (layer["routine"], layer["parameters"].get("vectors"))
            for layer in entry["layers"]
        }

    report = json.loads(run("tune", "inspect", tuned, "--json").stdout)
    assert all(decisions(other) == decisions(report) for other in report["other_entries"])

    first = tuned.read_bytes()
    compile_model(path, *DIM, "--calibration", data, "--recipe", recipe)
    assert tuned.read_bytes() == first


@pytest.mark.parametrize("routines", ["cpu", "cpu:qint8dyn"])
def test_further_entries_add_no_weights(path, routines):
    m = Model()
    m.op("MatMul", m.input(1, "sequence", 256), m.random(256, 256))
    m.save(path)

    def sizes(dim):
        tuned, _ = compile_model(path, "--dim", dim, "--routines", routines)
        timed = json.loads(run("tune-run", tuned, "--benchmark", "--runs=1", "--json").stdout)
        return np.array([tuned.stat().st_size, timed["packed_weight_bytes"]])

    assert (sizes("sequence=4,8,16") < 1.2 * sizes("sequence=4")).all()


def test_tune_run_picks_the_nearest_entry(path):
    save_encoder(path)
    tuned, _ = compile_model(path, *DIM)
    samples = make_samples(9, 4, 21)
    data, out = save_folder(path.with_name("data"), samples), path.with_name("out.npz")
    run("tune-run", tuned, "--input", data, "--output", out)
    session = onnxruntime.InferenceSession(path)
    with np.load(out) as actual:
        assert actual.files == ["y/0", "y/1", "y/2", "first"]
        for i, sample in enumerate(samples):
            y, first = session.run(None, sample)
            np.testing.assert_allclose(actual[f"y/{i}"], y, atol=1e-4)
            np.testing.assert_allclose(actual["first"][i], first, atol=1e-4)

    benchmark = ["tune-run", tuned, "--benchmark", "--runs=1"]
    assert "main_sequence_8" in run(*benchmark, "--input", data).stdout
    assert json.loads(run(*benchmark, "--json").stdout)["entry"] == "main_sequence_16"
    assert "main_sequence_4" in run(*benchmark, "--dim", "sequence=3", "--dim=batch=2").stdout
    assert "are 'batch' and 'sequence'" in run(*benchmark, "--dim", "seq=3", status=1).stderr


def test_samples_are_padded_along_an_axis_that_is_fixed(path):
    save_encoder(path, fixes=True)
    data = save_numbered(path.with_name("data.npz"), make_samples(3, 7, 2, 5))
    tuned, entries = compile_model(path, *DIM, "--calibration", data)
    assert [entry["error"] and entry["error"]["samples"] for entry in entries] == [2, 2, None]
    assert entries[0]["fixed_axes"]["sequence"].startswith("4 by HammingWindow")

    out = path.with_name("out.npz")
    odd = save_numbered(path.with_name("odd.npz"), make_samples(4, 5))
    error = run("tune-run", tuned, "--input", odd, "--output", out, status=1).stderr
    assert "sample 1: axis 1 of input 'ids' is 5, but it is fixed at 4" in error
    assert not out.exists()


def test_a_sample_beyond_the_named_sizes_adds_its_own(path):
    data = save_numbered(path.with_name("data.npz"), make_samples(3, 17))
    _, entries = compile_model(save_encoder(path), *DIM, "--calibration", data)
    assert [entry["name"] for entry in entries] == [f"main_sequence_{n}" for n in (4, 8, 16, 17)]


def test_bad_samples_are_named(path):
    save_encoder(path, fixes=True)

    def refuse(samples, edit=lambda arrays: None):
        data = save_numbered(path.with_name("data.npz"), samples)
        arrays = dict(np.load(data))
        edit(arrays)
        np.savez(data, **arrays)
        command = ["tune", "compile", path, "-o", path.with_suffix(".tuned"), *DIM]
        return run(*command, "--calibration", data, status=1).stderr

    three = make_samples(3, 4, 5)
    assert "sample 1 is too large" in refuse(make_samples(3, 17))
    assert "sample 1 has no array for input 'keep'" in refuse(three, lambda a: a.pop("keep/1"))
    assert "none for sample 1" in refuse(three, lambda a: (a.pop("keep/1"), a.pop("ids/1")))
    assert re.search("sample 2, .*'embedded'", refuse(three, lambda a: a["ids/2"].fill(99)))
    assert not path.with_suffix(".tuned").exists()


def test_a_float_mask_may_hold_minus_infinity_but_no_nan(path):
    m = Model()
    scores = m.op("Relu", m.op("MatMul", m.input(1, 4), m.random(4, 4)))
    m.op("Softmax", m.op("Add", scores, m.input(1, 4, name="mask")), out="y")
    m.save(path)
    data = path.with_name("data.npz")
    x = np.random.default_rng(0).uniform(-1, 1, (3, 4))
    mask = np.tile([0, 0, -np.inf, 0], (3, 1))
    np.savez(data, x=x, mask=mask)
    options = ["--calibration", data, "--routines", "cpu:qint8"]
    _, (summary,) = compile_model(path, *options)
    assert summary["precisions"]["cpu:qint8"] == 1
    assert summary["error"]["outputs"][0]["sqnr_db"] > 30

    mask[2, 1] = np.nan
    np.savez(data, x=x, mask=mask)
    error = run("tune", "compile", path, "-o", path.with_suffix(".tuned"), *options, status=1)
    assert "sample 2, tensor 'mask': element 1 is NaN" in error.stderr


def test_samples_stored_apart_may_have_labels(path):
    m = Model()
    m.op("ReduceMean", m.input(1, "sequence", 2), axes=[1], keepdims=0)
    tuned, _ = compile_model(m.save(path), "--dim", "sequence=1,2")
    arrays = {"x/0": [[1.0, 0.0]], "x/1": [[0.0, 1.0], [0.0, 1.0]], "x/2": [[0.0, 1.0]]}
    data = path.with_name("data.npz")
    for labels in [{"labels": [0, 1, 0]}, {"labels/0": 0, "labels/1": 1, "labels/2": 0}]:
        np.savez(data, **arrays, **labels)
        assert json.loads(run("tune-run", tuned, "--input", data, "--json").stdout)["correct"] == 2


@pytest.mark.parametrize(("symbol", "name"), [("?", "?"), ("None", "None"), (None, "axis2")])
def test_a_placeholder_is_no_shared_symbol(path, symbol, name):
    m = Model()
    m.op("Relu", m.input(symbol, 3, symbol))
    data = path.with_suffix(".npz")
    np.savez(data, x=np.ones((4, 3, 16), np.float32))
    options = ["--dim", f"{name}=16,32"]
    sizes = re.findall(r"tune.symbols = {(.*?)}", translate(m.save(path), *options).stdout)
    assert sizes == [f"axis0 = 1 : i64, axis2 = {n} : i64" for n in (16, 32)]
    tuned, _ = compile_model(path, *options, "--calibration", data, "--routines", "cpu")
    run("tune", "eval", path, tuned, "--validation", data)
