"""Options, results, diagnostics and progress of tune_mlir.compile, and passes."""

import html
import inspect
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import onnx
import pytest
from package_models import INT8, convnet, images, parse, sequence_model

import tflite_models
import tune_mlir
from tune_tools import run

ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    onnx.save(convnet(), "model.onnx")
    np.savez("samples.npz", x=images(40))
    yield
    assert not list((tmp_path / "temporary").iterdir())


@pytest.mark.parametrize(
    ("command", "function", "options", "replaced"),
    [
        ("compile", tune_mlir.compile, tune_mlir.CompileOptions, set()),
        ("eval", tune_mlir.evaluate, tune_mlir.EvaluateOptions, {"json"}),
        (
            "calibrate",
            tune_mlir.calibrate,
            tune_mlir.CalibrateOptions,
            {"json", "shard", "statistics", "save_statistics"},
        ),
    ],
)
def test_every_option_of_the_command_line_is_a_keyword(command, function, options, replaced):
    rows = re.findall(r"^  (-\S+)", run("tune", command, "--help").stdout, re.MULTILINE)
    table = {name.replace("-", "_") for name in re.findall(r"--([\w-]+)", " ".join(rows))}
    named = set(inspect.signature(function).parameters) & table
    assert named | set(options.__annotations__) == table - {"help"} - replaced


def test_a_device_times_the_plan_and_ends_with_the_call():
    server = Path(os.environ["TUNE_BIN"], "tune-run").absolute()
    device = f"echo $$ >>started.txt; TUNE_MAX_ISA=portable '{server}'"
    model = tune_mlir.compile("model.onnx", device=device, output="m.tuned")
    assert model.summary["tuned_for"] == "portable"
    assert model.summary["device"]
    [process] = Path("started.txt").read_text().split()
    assert not Path("/proc", process).exists()
    with pytest.raises(tune_mlir.BadInputError, match="device 'false' ended with status 1"):
        tune_mlir.compile("model.onnx", device="false")


def test_keywords_give_the_file_and_summary_of_the_tool(capsys):
    arguments = """--calibration samples.npz --routines cpu:qint8,cpu:qint16 --no-budget
        --pin inner=cpu:qint16 --method percentile --max-percentile 98.5 --equalize off
        --correct-bias on --input-shape x=1x4x8x8 --input-type x=int8 --skip-non-finite"""
    options = {
        "calibration": Path("samples.npz"),
        "method": "percentile",
        "max_percentile": np.float32(98.5),
        "input_shape": {"x": (1, 4, 8, 8)},
        "skip_non_finite": True,
        "no_cache": False,
        "validation": None,
    }
    model = tune_mlir.compile(
        "model.onnx",
        routines=["cpu:qint8", "cpu:qint16"],
        no_budget=True,
        pin={"inner": "cpu:qint16"},
        equalize=False,
        correct_bias=True,
        input_type=["x=int8"],
        output="ours.tuned",
        json=True,
        **options,
    )
    # Both take their timings from one cache.
    tool = run("tune", "compile", "model.onnx", "-o", "tool.tuned", "--json", *arguments.split())
    assert Path("ours.tuned").read_bytes() == Path("tool.tuned").read_bytes()
    assert json.loads(capsys.readouterr().out) == model.summary
    varying = {"output": None, "median_ms": None}
    assert model.summary | varying == json.loads(tool.stdout) | varying
    assert "percentile" in str(model)
    rows = json.loads(run("tune", "inspect", "tool.tuned", "--json").stdout)["layers"]
    assert model.layers == [{"entry": "main", **row} for row in rows]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_snqr": 20}, "unknown option 'min_snqr'; did you mean 'min-sqnr'"),
        ({"min_sqnr": "high"}, "--min-sqnr is 'high', expected a number"),
        ({"min_sqnr": True}, "option 'min_sqnr' needs DB"),
        ({"min_sqnr": 20}, "--min-sqnr needs samples"),
        ({"no_budget": "yes"}, "is a flag"),
        ({"threads": {"a": 1}}, "option 'threads' has a dict"),
        ({"shard": "1/2"}, "unknown option '--shard'"),
        ({"depfile": "m.d"}, "depfile needs output"),
        ({"output": "m.pt"}, "is a name for PyTorch"),
        ({"output": "/dev/stdout", "json": True}, "is standard output"),
        ({"report": "/dev/null"}, "report is read back"),
        ({"depfile": "m.d", "output": "m.tuned", "calibration": images(1)}, "must be paths"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(tune_mlir.UsageError, match=re.escape(message)):
        tune_mlir.compile("model.onnx", **options)


def test_errors_carry_the_diagnostic():
    with pytest.raises(tune_mlir.BadInputError, match=r"missing\.onnx"):
        tune_mlir.compile("missing.onnx")
    with pytest.raises(tune_mlir.BadInputError, match=r"^<model>.*StringNormalizer"):
        tune_mlir.compile(parse("m (float[4] x) => (float[4] y) { y = StringNormalizer(x) }"))
    with pytest.raises(tune_mlir.BadInputError, match=r"below the minimum of 90\.00 dB"):
        tune_mlir.compile("model.onnx", calibration="samples.npz", min_sqnr=90, **INT8)
    with pytest.raises(tune_mlir.UsageError, match="is a bytes, expected a path, an onnx"):
        tune_mlir.compile(b"model")


def test_warnings_point_at_the_caller(capfd):
    with pytest.warns(tune_mlir.TuneWarning, match="random") as caught:
        tune_mlir.compile("model.onnx", calibration="random", **INT8)
    assert caught[0].filename == __file__
    assert capfd.readouterr() == ("", "")


def test_other_outputs():
    options = {"calibration": "samples.npz", **INT8}
    model = tune_mlir.compile("model.onnx", output="qdq.onnx", depfile="ours.d", **options)
    assert "QuantizeLinear" in {node.op_type for node in onnx.load("qdq.onnx").graph.node}
    assert "tune.weight_bits = 7" in model.ir
    arguments = ["--calibration", "samples.npz", "--method", "minmax", "--depfile", "tool.d"]
    run("tune", "compile", "model.onnx", "-o", "qdq.onnx", *arguments)
    assert Path("ours.d").read_text() == Path("tool.d").read_text()
    model.save("plan.mlir")
    assert Path("plan.mlir").read_text() == model.ir


@pytest.mark.parametrize(("suffix", "target"), [(".tflite", None), (".circle", "one")])
def test_an_export_is_the_tools(suffix, target):
    options = {"calibration": "samples.npz", "method": "minmax", "target": target}
    model = tune_mlir.compile("model.onnx", output="ours" + suffix, **options)
    arguments = ["--calibration", "samples.npz", "--method", "minmax"]
    arguments += ["--target", target or "litert"]
    run("tune", "compile", "model.onnx", "-o", "tool" + suffix, *arguments)
    assert Path("ours" + suffix).read_bytes() == Path("tool" + suffix).read_bytes()
    assert model.summary["work_in_8_bits"] > 0
    with pytest.raises(tune_mlir.BadInputError, match="was quantized for our runtime"):
        tune_mlir.compile("model.onnx", calibration="samples.npz", **INT8).save("other.tflite")


def test_a_circle_output():
    m = tflite_models.Model(tflite_models.circle)
    m.op("RELU", m.conv(m.input(1, 4, 8, 8), 8, 4))
    m.save(Path("in.circle"))
    samples = images(6)
    model = tune_mlir.compile("in.circle", calibration=samples, output="out.circle")
    np.savez("circle.npz", x=samples)
    run("tune", "compile", "in.circle", "--calibration", "circle.npz", "-o", "tool.circle")
    assert Path("out.circle").read_bytes() == Path("tool.circle").read_bytes()
    assert model.summary["calibration"] is not None


@pytest.mark.parametrize("report", [None, True, "report.html"])
def test_a_notebook_shows_the_report(report):
    model = tune_mlir.compile("model.onnx", calibration="samples.npz", report=report)
    (page,) = re.findall(r'^<iframe [^>]*srcdoc="([^"<]*)"', model._repr_html_())
    assert html.unescape(page) == model.report.html
    assert "inner" in model.report.html
    assert "<svg" in model.report.html or not report
    model.report.save("copy.html")
    assert Path(report if isinstance(report, str) else "copy.html").read_text() == model.report.html


def test_evaluate_gives_the_tools_figures():
    model = tune_mlir.compile("model.onnx", calibration="samples.npz", output="m.tuned", **INT8)
    tool = run("tune", "eval", "model.onnx", "m.tuned", "--validation", "samples.npz", "--json")
    expected = json.loads(tool.stdout)
    assert tune_mlir.evaluate("model.onnx", "m.tuned", validation="samples.npz") == expected
    found = tune_mlir.evaluate(convnet(), model, validation=images(40))
    assert (found["outputs"], found["layers"]) == (expected["outputs"], expected["layers"])


def test_passes_give_what_tune_opt_gives():
    ir = tune_mlir.import_model("model.onnx")
    for pipeline in ("tune-fuse,tune-calibrate{data=samples.npz}", "tune-lower-to-linalg", "cse"):
        tool = run("tune-opt", f"--pass-pipeline=builtin.module({pipeline})", input=ir)
        before, ir = ir, tune_mlir.run_passes(ir, pipeline)
        assert ir.strip() == tool.stdout.strip()
    assert "linalg.generic" in before
    assert "1x5x2" in tune_mlir.import_model(sequence_model(), input_shape={"x": [1, 5, 2]})
    with pytest.raises(tune_mlir.UsageError, match="tune-nothing"):
        tune_mlir.run_passes(ir, ["cse", "tune-nothing"])
    with pytest.raises(tune_mlir.BadInputError, match="<ir>:1:1"):
        tune_mlir.run_passes("nonsense", "cse")


def test_progress_reaches_a_function_or_bars(monkeypatch, capsys):
    events = []
    options = {"calibration": [images(3), images(4)], **INT8}
    tune_mlir.compile("model.onnx", progress=lambda *event: events.append(event), **options)
    assert {("reading calibration", 2, 0), ("calibrating", 7, 7)} <= set(events)
    assert not capsys.readouterr().err

    monkeypatch.setattr("tune_mlir._progress._QUIET_SECONDS", 0)
    tune_mlir.compile("model.onnx", progress=True, **options)
    assert "calibrating:   0%" in capsys.readouterr().err


def test_an_exception_in_a_progress_function_stops_the_compiler():
    def fail(task, done, total):
        if (task, done) == ("calibrating", 5):
            raise ZeroDivisionError(task)

    with pytest.raises(ZeroDivisionError, match="calibrating"):
        tune_mlir.compile("model.onnx", calibration="samples.npz", progress=fail, jobs=2)


def test_ctrl_c_stops_a_compile_that_would_take_hours():
    # The last progress event takes Python out of the loop, so only the bindings see the signal.
    script = """
import tune_mlir
from tune_mlir import _native
compiler = _native.Compiler()
options = {"calibration": "random", "random_count": "1000000", "jobs": "1", "method": "minmax"}
compiler.load("slow.onnx", list(options.items()), None)
def tell(task, done, total):
    if done == 3:
        compiler.progress = None
        print("running", flush=True)
compiler.progress = tell
compiler.tune()
"""
    text = "m (float[512, 512] x) => (float[512, 512] y) { y = MatMul(x, x) }"
    onnx.save(parse(text), "slow.onnx")
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=300)[1]
        finally:
            child.kill()


def test_the_version_is_the_compilers():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert tune_mlir.__version__ == project["version"]
    assert run("tune", "--version").stdout == f"tune {tune_mlir.__version__}\n"


def test_the_stub_lists_the_native_module():
    from tune_mlir import _native  # noqa: PLC0415

    stub = (ROOT / "python/tune_mlir/_native.pyi").read_text()
    classes = [found for found in vars(_native).values() if isinstance(found, type)]
    owners = (_native, *(found for found in classes if not issubclass(found, Exception)))
    bound = {name for owner in owners for name in vars(owner) if not name.startswith("_")}
    pattern = r"^(?:class |(?:    )?def |    (?=\w+: Callable))([A-Za-z]\w*)"
    assert set(re.findall(pattern, stub, re.MULTILINE)) == bound


def test_a_build_from_source_names_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.delenv("TUNE_ONNX_PROTO", raising=False)
    # No file is found outside this empty folder.
    modes = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("PROGRAM", "INCLUDE")]
    command = ["cmake", f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", *modes]
    done = subprocess.run(
        [*command, "-P", ROOT / "cmake/TuneWheel.cmake"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode != 0
    named = set(done.stderr.partition("apt-get install")[2].split())
    assert {"clang-22", "libmlir-22-dev", "libhdf5-dev"} <= named
    libraries = re.findall(r"\blib[\w-]+-dev\b", (ROOT / "scripts/setup.sh").read_text())
    assert set(libraries) - named == {"libclang-rt-22-dev", "libgmock-dev", "libgtest-dev"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "missing/m.tuned"}, "missing/m.tuned"),
        ({"output": "model.onnx"}, "would overwrite 'model.onnx'"),
        ({"output": "m.tuned", "save_recipe": "m.tuned"}, "would overwrite 'm.tuned'"),
        ({"output": "weights"}, "would overwrite '.*weights'"),
        ({"report": "weights"}, "would overwrite '.*weights'"),
    ],
)
def test_outputs_are_checked_before_tuning(options, message):
    def progress(task, *_):
        pytest.fail(task)

    external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(convnet(), "model.onnx", **external)
    with pytest.raises(tune_mlir.BadInputError, match=message):
        tune_mlir.compile("model.onnx", calibration="samples.npz", progress=progress, **options)


def test_only_the_same_work_is_kept_from_its_inputs(monkeypatch):
    onnx.save(convnet(), "other.onnx")
    first = tune_mlir.compile("other.onnx")
    monkeypatch.chdir("temporary")
    with pytest.raises(tune_mlir.BadInputError, match=r"would overwrite 'other\.onnx'"):
        first.save("../other.onnx")
    tune_mlir.compile("../model.onnx", output="../other.onnx")


def test_a_failed_compile_keeps_the_earlier_recipe():
    Path("recipe.json").write_text("earlier")

    def stop_after_the_recipe(task, *_):
        if task.startswith(("measuring", "verifying")):
            raise InterruptedError

    options = {"save_recipe": "recipe.json", "progress": stop_after_the_recipe, **INT8}
    with pytest.raises(InterruptedError):
        tune_mlir.compile("model.onnx", calibration="samples.npz", **options)
    assert Path("recipe.json").read_text() == "earlier"


def test_edited_ranges_may_hold_numpy_numbers():
    ranges = tune_mlir.calibrate("model.onnx", calibration="samples.npz")
    ranges["ranges"]["x"] = {"min": np.float32(0), "max": np.float32(255)}
    options = {"routines": "cpu:qint8", "input_type": "uint8", "output": False}
    assert tune_mlir.compile("model.onnx", ranges=ranges, **options).inputs[0].scale == 1
