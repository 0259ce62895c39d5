"""Budgets, pins and ONE's solver in `tune compile`."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from tune_tools import run

DATA = ["--calibration", "calibration.npz"]
# Without `cpu`, the outcome does not depend on whether integers win on this machine.
INTEGERS = ["--routines", "cpu:qint8,cpu:qint16"]
# So that only the fragile layer decides where a cut falls.
PLAIN = ["--method", "minmax", "--equalize", "off", "--smooth", "off", "--correct-bias", "off"]
WIDTH = 32
LAYERS = [f"dense{i}" for i in range(6)]


def save_model(path, fragile=1, head=None, shape=(1, WIDTH)):
    """Six matmuls. The input of one rides on a huge level, which that layer cancels."""
    random = np.random.default_rng(0)
    nodes, weights, last = [], [], "x"

    def constant(name, values):
        weights.append(numpy_helper.from_array(np.float32(values), name))
        return name

    for index, name in enumerate(LAYERS):
        matrix = np.linalg.qr(random.normal(size=(WIDTH, WIDTH)))[0]
        if index == fragile:
            nodes.append(helper.make_node("ReduceMax", [last], ["peak"], axes=[-1]))
            nodes.append(helper.make_node("Sin", ["peak"], ["swing"]))
            nodes.append(helper.make_node("Mul", ["swing", constant("far", 100)], ["level"]))
            nodes.append(helper.make_node("Add", [last, "level"], ["lifted"]))
            last, matrix = "lifted", matrix - matrix.mean(axis=0)
        nodes.append(helper.make_node("MatMul", [last, constant(name + "w", matrix)], [name + "p"]))
        nodes.append(helper.make_node("LeakyRelu", [name + "p"], [name], alpha=0.5))
        last = name
    nodes += head(last, constant) if head else [helper.make_node("Identity", [last], ["y"])]
    graph = helper.make_graph(
        nodes,
        "chain",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        weights,
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def float_outputs(samples, model="model.onnx"):
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return np.stack([session.run(None, {"x": sample})[0] for sample in samples])


def draw(count, seed):
    return np.random.default_rng(seed).uniform(-1, 1, (count, 1, WIDTH)).astype(np.float32)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("budget")
    save_model(folder / "model.onnx")
    np.savez(folder / "calibration.npz", x=draw(200, 1))
    np.savez(folder / "untouched.npz", x=draw(1000, 2))
    x = draw(1200, 3)
    labels = float_outputs(x, str(folder / "model.onnx")).argmax(-1).ravel()
    np.savez(folder / "labelled.npz", x=x, labels=labels)
    return folder


@pytest.fixture(autouse=True)
def _work_in_a_copy(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def compile_model(*options, model="model.onnx", output="m.tuned"):
    return json.loads(run("tune", "compile", model, "-o", output, "--json", *options).stdout)


def refuse(*options, status):
    done = run("tune", "compile", "model.onnx", "-o", "m.tuned", *options, status=status)
    assert not Path("m.tuned").exists()
    return done.stderr


def layers_of(path="m.tuned"):
    listed = json.loads(run("tune", "inspect", path, "--json").stdout)["layers"]
    return {layer["name"]: layer for layer in listed}


def precisions(path="m.tuned"):
    return {name: layer["precision"] for name, layer in layers_of(path).items()}


def matmuls(path="m.tuned"):
    return [layer["precision"] for layer in layers_of(path).values() if layer["op"] == "matmul"]


def outputs(model="model.onnx", tuned="m.tuned"):
    """The float and the tuned outputs on samples that the compiler has not seen."""
    run("tune-run", tuned, "--input", "untouched.npz", "--output", "out.npz")
    return float_outputs(np.load("untouched.npz")["x"], model), np.load("out.npz")["y"]


def sqnr(expected, actual):
    noise = np.sum((expected - actual) ** 2, dtype=float)
    return 10 * np.log10(np.sum(expected**2, dtype=float) / max(noise, 1e-30))


def agreement(expected, actual):
    return 100 * np.mean(expected.argmax(-1) == actual.argmax(-1))


def test_the_default_budget_saves_a_model_that_int8_ruins():
    plain = compile_model(*DATA, "--routines", "cpu:qint8")
    assert (plain["budget"], plain["held_out"]) == (None, None)
    assert sqnr(*outputs()) < 15

    summary = compile_model(*DATA)
    assert summary["budget"]["default"]
    assert sqnr(*outputs()) > summary["budget"]["min_sqnr"] - 0.5
    assert summary["held_out"]["set_aside"] == 80
    assert (summary["calibration"]["samples"], summary["error"]["samples"]) == (120, 40)

    assert compile_model(*DATA, "--no-budget")["budget"] is None


@pytest.mark.parametrize("limit", [25, 45])
def test_an_sqnr_budget_holds_on_other_samples_and_replays(limit):
    summary = compile_model(*DATA, *INTEGERS, "--min-sqnr", limit, "--save-recipe", "r.json")
    assert summary["error"]["outputs"][0]["sqnr_db"] >= limit
    assert sqnr(*outputs()) > limit - 0.5
    assert matmuls()[1] == "cpu:qint16"

    replayed = compile_model(*DATA, "--recipe", "r.json", "--jobs", 3, output="again.tuned")
    assert Path("again.tuned").read_bytes() == Path("m.tuned").read_bytes()
    assert replayed["error"] == summary["error"]


@pytest.mark.parametrize("budget", [["--min-agreement", 97], ["--max-accuracy-drop", 3]])
def test_a_budget_on_answers(budget):
    summary = compile_model(*DATA, *INTEGERS, "--validation", "labelled.npz", *budget)
    assert summary["held_out"]["set_aside"] == 0
    assert summary["error"]["samples"] == 600
    assert summary["error"]["outputs"][0]["top1_agreement"] >= 0.97
    assert agreement(*outputs()) > 95.5


def test_a_small_quantity_beside_a_large_one_meets_the_budget():
    def head(last, constant):
        return [
            helper.make_node("Mul", ["x", constant("size", 640)], ["boxes"]),
            helper.make_node("Sigmoid", [last], ["scores"]),
            helper.make_node("Concat", ["boxes", "scores"], ["y"], axis=1),
        ]

    save_model("detector.onnx", head=head)
    compile_model(*DATA, *INTEGERS, "--min-sqnr", 45, model="detector.onnx")
    expected, actual = outputs("detector.onnx")
    assert sqnr(expected[..., WIDTH:], actual[..., WIDTH:]) > 44.5
    assert sqnr(expected[..., :WIDTH], actual[..., :WIDTH]) > 44.5


def test_entry_points_share_one_decision():
    save_model("rows.onnx", shape=(1, "rows", WIDTH))
    Path("ragged").mkdir()
    for index in range(40):
        np.savez(f"ragged/{index:02}", x=draw(1 + index % 8, index).reshape(1, -1, WIDTH))
    options = ["--calibration", "ragged", "--dim", "rows=4,8", *INTEGERS, "--min-sqnr", 25]
    first = compile_model(*options, model="rows.onnx")
    assert first["precisions"] == first["other_entries"][0]["precisions"]
    assert first["precisions"]["cpu:qint16"] > 0
    assert first["budget"]["verdict"] != "missed"


def test_an_mpq_file_may_name_a_layer_of_one_entry_point():
    def head(last, _):
        # The size of a window fixes the axis, and with one row there is nothing to slice.
        bounds = [
            helper.make_node("Constant", [], [name], value_ints=[value])
            for name, value in [("zero", 0), ("one", 1)]
        ]
        return [
            *bounds,
            helper.make_node("Shape", [last], ["count"], start=1, end=2),
            helper.make_node("Squeeze", ["count"], ["size"]),
            helper.make_node("HammingWindow", ["size"], ["window"]),
            helper.make_node("Unsqueeze", ["window", "one"], ["column"]),
            helper.make_node("Add", [last, "column"], ["shifted"]),
            helper.make_node("Abs", ["shifted"], ["sizes"]),
            helper.make_node("Slice", ["sizes", "zero", "one", "one"], ["row"]),
            helper.make_node("MatMul", ["row", "dense0w"], ["y"]),
        ]

    def compile_with(*options, output):
        options = "--calibration", "ragged", "--dim", "rows=1,4", *options
        summary = compile_model(*options, model="rows.onnx", output=output)
        return [entry["precisions"] for entry in (summary, *summary["other_entries"])]

    save_model("rows.onnx", fragile=None, head=head, shape=(1, "rows", WIDTH))
    Path("ragged").mkdir()
    for index in range(4):
        np.savez(f"ragged/{index}", x=draw(1 + index, index).reshape(1, -1, WIDTH))
    pinning = ["--routines", "cpu:qint8", "--pin", "row=cpu", "--save-mpq-config", "m.mpq.json"]
    short, long = compile_with(*pinning, output="m.tuned")
    assert long["cpu"] == short["cpu"] + 1
    assert compile_with("--mpq-config", "m.mpq.json", output="read.tuned") == [short, long]


@pytest.mark.parametrize("count", [1, 3, 8])
def test_very_few_samples(count):
    np.savez("few.npz", x=draw(count, 4))
    options = ["--calibration", "few.npz", *INTEGERS, "--min-sqnr", 15, "--json"]
    done = run("tune", "compile", "model.onnx", "-o", "m.tuned", *options)
    assert "too few to be sure that the budget (SQNR at least 15 dB) holds" in done.stderr
    summary = json.loads(done.stdout)
    assert summary["budget"]["verdict"] == "unresolved"
    assert not summary["held_out"]["independent"]
    assert matmuls()[1] == "cpu:qint16"


@pytest.mark.parametrize("routines", ["cpu:qint8", "cpu:qint8,cpu:qint16x8"])
def test_a_budget_that_cannot_be_met(routines):
    message = refuse(*DATA, "--routines", routines, "--min-sqnr", 90, status=1)
    assert re.search(r"'y' reaches an SQNR of [\d.]+ dB, below the minimum of 90.00 dB", message)


def test_dynamic_int8_needs_only_validation_samples():
    options = ["--routines", "cpu,cpu:qint8dyn", "--validation", "calibration.npz"]
    assert compile_model(*options, "--min-sqnr", 40)["error"]["samples"] == 100
    assert sqnr(*outputs()) > 39.5


def test_accuracy_needs_labels():
    assert "calibration.npz has no labels" in refuse(*DATA, "--max-accuracy-drop", 1, status=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--min-sqnr", "30"], "--min-sqnr needs samples"),
        ([*DATA, "--min-sqnr", "30dB"], "expected a number"),
        ([*DATA, "--min-sqnr", "nan"], "expected a number"),
        ([*DATA, "--min-agreement", "0.99"], "expected a percentage such as 99"),
        ([*DATA, "--qerror-ratio", "2"], "--qerror-ratio is 2, expected 0 to 1"),
        ([*DATA, "--min-sqnr", "30", "--no-budget"], "--no-budget contradicts --min-sqnr"),
        ([*DATA, "--bisection", "frond"], "did you mean 'front'?"),
        ([*DATA, "--bisection", "auto", "--routines", "cpu,cpu:qint16"], "needs cpu:qint8"),
        ([*DATA, "--save-intermediate", "d", "--no-budget"], "has no search to follow"),
        ([*DATA, "--pin", "a=cpu", "--recipe", "r.json"], "--pin would have no effect"),
        ([*DATA, "--pin", "a=int8"], "did you mean 'cpu:qint8'?"),
    ],
)
def test_wrong_usage(options, message):
    assert message in refuse(*options, status=2)


def test_pins_outrank_the_routines():
    pins = ["op:matmul=cpu:qint16x8", "dense1=cpu", "dense?p=cpu:qint8", "dense5=cpu/reference"]
    options = [word for pin in pins for word in ("--pin", pin)]
    compile_model(*DATA, "--routines", "cpu:qint8", *options[:4], *options[6:])
    assert matmuls() == ["cpu:qint16x8", "cpu", *["cpu:qint16x8"] * 3, "cpu"]
    assert [*layers_of().values()][-1]["routine"] == "cpu/reference"
    compile_model(*DATA, "--routines", "cpu", *options[4:6])
    assert matmuls() == ["cpu:qint8"] * 6


def read_dump(folder):
    lines = Path(folder, "errors.mpq.txt").read_text().splitlines()
    errors = {label: float(value) for label, value in map(str.split, lines)}
    steps = [str(step) for step in range(1, len(errors) - 2)]
    assert [*errors] == ["Q8", "Q16", *steps, "FINAL"]
    assert {path.name for path in Path(folder).iterdir()} == {
        "errors.mpq.txt",
        "FinalConfiguration.mpq.json",
        *(f"Configuration_{step}.mpq.json" for step in steps),
        *(f"quantized_{step}.mpq.tuned" for step in steps),
    }
    return errors


@pytest.mark.parametrize(
    ("fragile", "options", "expected"),
    [
        (0, ["--bisection", "auto"], "W88888"),
        (4, ["--bisection", "auto"], "8888WW"),
        (1, ["--bisection", "false"], "8WWWWW"),
        (4, ["--bisection", "true"], "WWWWW8"),
        (1, ["--bisection", "front", "--routines", "cpu,cpu:qint8"], "ff8888"),
        (1, ["--bisection", "back", "--qerror_ratio", "0"], "WWWWWW"),
        (1, ["--bisection", "back", "--qerror_ratio", "1"], "888888"),
    ],
)
def test_bisection(fragile, options, expected):
    save_model("model.onnx", fragile)
    summary = compile_model(*DATA, *PLAIN, *options, "--save_intermediate", "steps")
    letters = {"cpu": "f", "cpu:qint8": "8", "cpu:qint16": "W"}
    assert "".join(letters[precision] for precision in matmuls()) == expected
    errors = read_dump("steps")
    ratio = summary["budget"]["qerror_ratio"]
    target = errors["Q16"] + ratio * (errors["Q8"] - errors["Q16"])
    assert summary["search"]["qerror_target"] == pytest.approx(target)
    assert summary["search"]["qerror"] == pytest.approx(errors["FINAL"])
    assert errors["FINAL"] <= target * (1 + 1e-6)


def test_the_budget_search_writes_the_same_files():
    compile_model(*DATA, "--bisection", "back", "--save-intermediate", "steps")
    saving = ["--save-intermediate", "steps", "--save-mpq-config", "m.mpq.json"]
    summary = compile_model(*DATA, *INTEGERS, "--qerror-ratio", 0.3, *saving)
    errors = read_dump("steps")
    assert summary["search"]["method"] == "budget"
    assert errors["FINAL"] <= errors["Q16"] + 0.3 * (errors["Q8"] - errors["Q16"])
    final = Path("steps/FinalConfiguration.mpq.json").read_text()
    assert final == Path("m.mpq.json").read_text()
    assert json.loads(final)["model_path"] == "model.onnx"

    step = "steps/quantized_1.mpq.tuned"
    expected, actual = outputs(tuned=step)
    assert np.mean(np.abs(expected - actual)) == pytest.approx(errors["1"], rel=0.2)
    for config, tuned in ("m.mpq.json", "m.tuned"), ("steps/Configuration_1.mpq.json", step):
        compile_model(*DATA, "--mpq-config", config, output="read.tuned")
        assert precisions("read.tuned") == precisions(tuned)
