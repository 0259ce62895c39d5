"""`tune compile` and `tune inspect`, from an ONNX file to outputs."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import tune_tools

DATA = ["--calibration", "calibration.npz"]
INT8 = [*DATA, "--routines", "cpu:qint8"]


def call(*command, status=0, isa=None, stdin=None):
    env = os.environ | ({"TUNE_MAX_ISA": isa} if isa else {})
    return tune_tools.run(*command, status=status, env=env, input=stdin)


def compile_model(output, *options, model="model.onnx", isa=None):
    done = call("tune", "compile", model, "-o", output, "--json", *options, isa=isa)
    return json.loads(done.stdout)


def inspect(path, isa=None):
    return json.loads(call("tune", "inspect", path, "--json", isa=isa).stdout)


def run(path, *options, isa=None):
    call("tune-run", path, "--input", "validation.npz", "--output", "out.npz", *options, isa=isa)
    with np.load("out.npz") as outputs:
        return dict(outputs)


def read(path):
    return Path(path).read_bytes()


def edit_calls(recipe, edit):
    content = json.loads(read(recipe))
    for routine_call in content["entries"][0]["calls"]:
        edit(routine_call)
    Path("edited.json").write_text(json.dumps(content))
    return "edited.json"


def save_model(path, seed=0, size=12):
    """An inverted residual block and a gate, with two outputs."""
    random = np.random.default_rng(seed)
    weights = []

    def weighted(op, source, name, shape, **attributes):
        scale = np.prod(shape[1:]) ** -0.5
        for suffix, values in ("w", random.normal(0, scale, shape)), ("b", random.random(shape[0])):
            weights.append(numpy_helper.from_array(values.astype(np.float32), name + suffix))
        return helper.make_node(op, [source, name + "w", name + "b"], [name], **attributes)

    nodes = [
        weighted("Conv", "image", "stem", (16, 3, 3, 3), pads=[1] * 4),
        helper.make_node("Relu", ["stem"], ["stem_relu"]),
        helper.make_node("MaxPool", ["stem_relu"], ["pool"], kernel_shape=[2, 2], strides=[2, 2]),
        weighted("Conv", "pool", "expand", (40, 16, 1, 1)),
        helper.make_node("HardSwish", ["expand"], ["swish"]),
        weighted("Conv", "swish", "depthwise", (40, 1, 3, 3), pads=[1] * 4, group=40),
        weighted("Conv", "depthwise", "project", (16, 40, 1, 1)),
        helper.make_node("Add", ["project", "pool"], ["block"]),
        helper.make_node("GlobalAveragePool", ["block"], ["mean"]),
        helper.make_node("Sigmoid", ["mean"], ["gate"]),
        helper.make_node("Mul", ["block", "gate"], ["features"]),
        helper.make_node("Flatten", ["mean"], ["flat"]),
        weighted("Gemm", "flat", "logits", (10, 16), transB=1),
    ]

    def port(name, shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    inputs = [port("image", ["batch", 3, size, size])]
    outputs = [port("logits", None), port("features", None)]
    graph = helper.make_graph(nodes, "block", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def save_inputs():
    save_model("model.onnx")
    random = np.random.default_rng(1)
    for name, count in ("calibration", 70), ("validation", 9):
        np.savez(name, image=random.uniform(-1, 1, (count, 3, 12, 12)).astype(np.float32))


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A folder with the inputs, and an int8 and a mixed tuning with their recipes."""
    folder = tmp_path_factory.mktemp("tuned")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        save_inputs()
        compile_model("int8.tuned", *INT8, "--save-recipe", "int8.json")
        layers = [{"names": ["expand", "mean"], "dtype": "float32"}]
        Path("mixed.mpq.json").write_text(json.dumps({"layers": layers}))
        options = ["--mpq-config", "mixed.mpq.json", "--save-recipe", "mixed.json"]
        compile_model("mixed.tuned", *DATA, *options, "--threads", "2")
    return folder


@pytest.fixture(autouse=True)
def _work_in_a_copy(tuned, tmp_path, monkeypatch):
    shutil.copytree(tuned, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def float_outputs():
    session = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
    names = ["logits", "features"]
    values = session.run(names, dict(np.load("validation.npz")))
    return {name: value[:, None] for name, value in zip(names, values, strict=True)}


def test_without_calibration_the_result_is_float():
    done = call("tune", "compile", "model.onnx", "-o", "m.tuned", "--routines", "cpu:qint8")
    assert "the result is float" in done.stdout
    assert {layer["precision"] for layer in inspect("m.tuned")["layers"]} == {"cpu"}
    actual = run("m.tuned")
    for name, expected in float_outputs().items():
        np.testing.assert_allclose(actual[name], expected, atol=1e-4 * np.ptp(expected))


@pytest.mark.parametrize("routines", ["cpu:qint8", "cpu,cpu:qint8"])
def test_the_summary_reports_the_real_error(routines):
    options = ["--routines", routines, "--validation", "validation.npz", "--no-budget"]
    summary = compile_model("m.tuned", *DATA, *options)
    assert summary["file_bytes"] == len(read("m.tuned"))
    assert (summary["calibration"]["method"], summary["calibration"]["samples"]) == ("auto", 70)
    assert (summary["error"]["data"], summary["error"]["samples"]) == ("validation", 9)
    actual, expected = run("m.tuned"), float_outputs()
    for output in summary["error"]["outputs"]:
        signal = expected[output["name"]]
        sqnr = 10 * np.log10(np.sum(signal**2) / np.sum((actual[output["name"]] - signal) ** 2))
        assert sqnr > 30
        # Past this, what differs is the order of float sums.
        assert min(output["sqnr_db"] or np.inf, 70) == pytest.approx(min(sqnr, 70), abs=0.1)


def test_the_summary_says_why_layers_are_float():
    done = call("tune", "compile", "model.onnx", "-o", "m", *DATA, "--mpq_config", "mixed.mpq.json")
    assert "as requested: 'swish' and 'mean'" in done.stdout
    assert "on 64 calibration samples" in done.stdout


@pytest.mark.parametrize("name", ["int8", "mixed"])
def test_every_route_gives_the_same_bytes(name):
    for jobs in "1", "3":
        summary = compile_model("m.tuned", *DATA, "--recipe", f"{name}.json", "--jobs", jobs)
        assert summary["median_ms"] is None
        assert read("m.tuned") == read(f"{name}.tuned")

    ir = call("tune-translate", "--import-onnx", "model.onnx").stdout
    Path("model.mlir").write_text(ir)
    compile_model("ir.tuned", *DATA, "--recipe", f"{name}.json", model="model.mlir")
    assert read("ir.tuned") == read(f"{name}.tuned")

    whole = f"tune-pipeline{{data=calibration.npz recipe={name}.json output=whole.tuned}}"
    call("tune-opt", f"--pass-pipeline=builtin.module({whole})", stdin=ir)
    assert read("whole.tuned") == read(f"{name}.tuned")

    for step in (
        "tune-fuse",
        "tune-calibrate{data=calibration.npz}",
        f"tune-equalize{{data=calibration.npz recipe={name}.json}}",
        f"tune-scale-channels{{data=calibration.npz recipe={name}.json}}",
        f"tune-smooth{{data=calibration.npz recipe={name}.json}}",
        f"tune-rotate{{data=calibration.npz recipe={name}.json}}",
        f"tune-preround{{data=calibration.npz recipe={name}.json}}",
        "tune-profile{routines=cpu,cpu:qint8}",
        f"tune-select-mpq{{recipe={name}.json}}",
        "tune-prune-smoothing",
        f"tune-correct-bias{{data=calibration.npz recipe={name}.json}}",
        "tune-attach-qparams",
        "tune-quantize",
        f"tune-assign-routines{{recipe={name}.json}}",
        "tune-verify{data=calibration.npz}",
        "tune-lower-to-kernels",
        "canonicalize",
        "tune-serialize{output=steps.tuned}",
    ):
        ir = call("tune-opt", f"--pass-pipeline=builtin.module({step})", stdin=ir).stdout
    assert read("steps.tuned") == read(f"{name}.tuned")


def test_int8_outputs_do_not_depend_on_routines_isa_or_threads():
    def use_reference(routine_call):
        routine_call["routine"] = routine_call["routine"].split("/")[0] + "/reference"
        routine_call.pop("parameters", None)

    compile_model("reference.tuned", *DATA, "--recipe", edit_calls("int8.json", use_reference))
    expected = run("reference.tuned")
    for isa in "portable", "avx2", "avx512", "avx512vnni":
        for threads in "1", "2", "3":
            actual = run("int8.tuned", "--threads", threads, isa=isa)
            for name, values in expected.items():
                np.testing.assert_array_equal(actual[name], values, f"{isa}, {threads} threads")


def test_a_recipe_may_name_routines_that_this_build_lacks():
    def rename(routine_call):
        routine_call["routine"] = routine_call["routine"].split("/")[0] + "/future"

    compile_model("m.tuned", *DATA, "--recipe", edit_calls("int8.json", rename))
    for layer in inspect("m.tuned")["layers"]:
        assert layer["stored_routine"] == layer["precision"] != layer["routine"]
    np.testing.assert_array_equal(run("m.tuned")["logits"], run("int8.tuned")["logits"])


def test_a_recipe_fits_other_weights_and_takes_edited_precisions():
    def make_float(routine_call):
        if "depthwise" in routine_call["layers"]:
            routine_call["routine"] = "cpu"

    save_model("retrained.onnx", seed=5)
    recipe = edit_calls("int8.json", make_float)
    summary = compile_model("m.tuned", *DATA, "--recipe", recipe, model="retrained.onnx")
    assert {"name": "depthwise", "reason": "as requested"} in summary["float_layers"]


def test_symbolic_dimensions_come_from_the_samples_or_the_option():
    save_model("symbolic.onnx", size="side")
    compile_model("a.tuned", *DATA, "--recipe", "int8.json", model="symbolic.onnx")
    assert inspect("a.tuned")["inputs"][0]["shape"] == [1, 3, 12, 12]
    assert inspect("a.tuned")["inputs"][0]["symbols"][1:] == [None, "side", "side"]
    compile_model("b.tuned", "--input-shape", "image=2x3x6x6", model="symbolic.onnx")
    assert inspect("b.tuned")["inputs"] == [{"name": "image", "type": "f32", "shape": [2, 3, 6, 6]}]


def test_inspect():
    report = inspect("mixed.tuned")
    layers = {layer["name"]: layer for layer in report["layers"]}
    assert report["threads"] == 2
    assert [port["name"] for port in report["outputs"]] == ["logits", "features"]
    assert report["macs"] == 144 * 16 * 27 + 36 * 40 * (16 + 9 + 16) + 160
    assert report["macs"] == sum(layer["macs"] for layer in layers.values())
    assert (layers["swish"]["op"], layers["swish"]["precision"]) == ("conv", "cpu")
    assert layers["depthwise"]["routine"].startswith("cpu:qint8/")
    assert layers["depthwise"]["weight_bytes"] == 40 * 9 + 40 * 4
    assert "model.onnx" in call("tune", "inspect", "model.onnx", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("missing.onnx", 1, "missing.onnx"),
        ("missing.mlir", 1, "missing.mlir"),
        ("broken.mlir", 1, "broken.mlir:1:"),
        ("calibration.npz", 1, "calibration.npz"),
        ("model.onnx --calibration missing.npz", 1, "missing.npz"),
        ("model.onnx --calibration nan.npz", 1, "sample 2, tensor 'image'"),
        ("model.onnx --calibration small.npz", 1, "3x8x8"),
        ("model.onnx --calibration calibration.npz --validation small.npz", 1, "small.npz"),
        ("model.onnx --calibration calibration.npz --validation nan.npz", 1, "nan.npz: sample 2"),
        ("model.onnx --recipe int8.json", 1, "give calibration data"),
        ("model.onnx --recipe model.onnx", 1, "model.onnx: not valid JSON"),
        ("model.onnx --calibration calibration.npz --recipe int8.json --threads 2", 1, "1, not 2"),
        ("other.onnx --recipe int8.json", 1, "made for another model"),
        ("model.onnx --mpq-config int8.json", 1, 'expected "tune-mpq"'),
        ("model.onnx --save-recipe missing/r.json", 1, "missing/r.json"),
        ("model.onnx --save-recipe ./model.onnx", 1, "would overwrite"),
        ("model.onnx --calibraton x.npz", 2, "did you mean '--calibration'?"),
        ("model.onnx --routines cpu,int8", 2, "did you mean 'cpu:qint8'?"),
        ("model.onnx --method maxmin", 2, "minmax"),
        ("model.onnx --threads 0", 2, "--threads is '0'"),
        ("model.onnx --jobs 1 --jobs 2", 2, "--jobs is given twice"),
        ("model.onnx --calibration --json", 2, "--calibration"),
        ("model.onnx --input-shape image", 2, "image"),
        ("model.onnx other.onnx", 2, "unexpected argument 'other.onnx'"),
        ("", 2, "expected a file"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(arguments, status, message):
    images = np.zeros((4, 3, 12, 12), np.float32)
    np.savez("small", image=images[..., :8, :8])
    images[2, 1, 5, 5] = np.nan
    np.savez("nan", image=images)
    save_model("other.onnx", size=14)
    Path("broken.mlir").write_text("func.func @main(")
    before = set(os.listdir())
    done = call("tune", "compile", "-o", "m.tuned", *arguments.split(), status=status)
    assert message in done.stderr
    assert not done.stdout
    assert set(os.listdir()) == before


def test_ir_is_no_output():
    done = call("tune", "compile", "model.onnx", "-o", "plan.mlir", status=2)
    assert "'plan.mlir' is a name for IR" in done.stderr
    assert not Path("plan.mlir").exists()


def test_help_lists_only_our_options():
    text = call("tune", "compile", "--help").stdout
    assert "--save-recipe" in text
    assert "mlir-" not in text
    assert "did you mean 'compile'?" in call("tune", "complie", status=2).stderr


@pytest.mark.parametrize("tool", ["tune-run", "tune-opt", "tune-translate"])
def test_every_tool_gives_the_version(tool):
    version = tune_tools.run("tune", "--version").stdout.split()[1]
    assert f"{tool} {version}\n" in tune_tools.run(tool, "--version").stdout
