"""The compiler's C API, through ctypes."""

import ctypes
import json
import os
import re
import shutil
import subprocess
from ctypes import CFUNCTYPE, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import onnx
import pytest

import tflite_models
from onnx_models import Model
from tune_tools import run

BAD_INPUT, WRONG_USAGE, CANCELLED = 1, 2, 3
TEXT, JSON = 0, 1
Text = CFUNCTYPE(None, c_void_p, c_char_p)
Progress = CFUNCTYPE(c_int, c_void_p, c_char_p, c_int64, c_int64)
DATA = {"calibration": "samples.npz", "method": "minmax"}

api = ctypes.CDLL(str(Path(os.environ["TUNE_BIN"]).absolute().parent / "lib/libtune_compiler.so"))
api.tune_error_get_message.restype = c_char_p
api.tune_buffer_get_data.restype = c_void_p
api.tune_buffer_get_size.restype = c_size_t


class Failure(Exception):
    """Its arguments are the kind and the message."""


def call(name, *arguments):
    function = getattr(api, f"tune_{name}")
    function.restype = c_void_p
    if error := c_void_p(function(*(x.encode() if isinstance(x, str) else x for x in arguments))):
        failure = Failure(
            api.tune_error_get_kind(error), api.tune_error_get_message(error).decode()
        )
        api.tune_error_free(error)
        raise failure


def make(name, *arguments):
    result = c_void_p()
    call(name, *arguments, byref(result))
    return result


def read(name, *arguments):
    buffer = make(name, *arguments)
    content = ctypes.string_at(api.tune_buffer_get_data(buffer), api.tune_buffer_get_size(buffer))
    api.tune_buffer_free(buffer)
    return content


def refusal(kind, function, *arguments, **keywords):
    with pytest.raises(Failure) as caught:
        function(*arguments, **keywords)
    assert caught.value.args[0] == kind, caught.value
    return caught.value.args[1]


def options(**values):
    made = make("options_create")
    for name, given in values.items():
        for value in given if isinstance(given, list) else [given]:
            call("options_add", made, name, value)
    return made


def load(path="model.onnx", env=None, **values):
    return make("model_load", env or make("env_create"), path, options(**values))


def plan_for(model, *routines):
    profiler = make("profiler_create", model)
    for routine in routines:
        call("profiler_add_routine", profiler, routine)
    call("profiler_run", profiler)
    optimizer = make("optimizer_create", profiler)
    api.tune_profiler_free(profiler)
    return make("optimizer_run", optimizer)


def summary(model):
    return json.loads(read("model_get_summary", model, JSON))


def command(name, *files, **values):
    names = (c_char_p * len(files))(*map(str.encode, files))
    env = make("env_create")
    return read("run_command", env, name, names, c_size_t(len(files)), options(**values))


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    m = Model()
    m.conv(m.op("Relu", m.conv(m.input(1, 4, 8, 8), 4, 8, 3), out="inner"), 8, 4)
    onnx.save(m.proto(), "model.onnx")
    np.savez("samples.npz", x=m.rng.normal(size=(40, 4, 8, 8)).astype(np.float32))
    yield
    assert capfd.readouterr() == ("", ""), "the library printed"


def test_a_plan_its_recipe_and_the_tool_give_the_same_file():
    model = load(**DATA, min_sqnr="20", correct_bias="on", pin="inner=cpu:qint8")
    plan = plan_for(model, "cpu", "cpu:qint8")
    facts = json.loads(read("plan_get_summary", plan, JSON))
    assert facts["precisions"]["cpu:qint8"] > 0
    assert facts["error"]["data"] == "set-aside"
    assert facts["error"]["outputs"][0]["sqnr_db"] > 20
    call("model_apply_plan", model, plan)
    planned = read("model_serialize", model)
    assert facts["file_bytes"] == len(planned)

    recipe = make("recipe_create", plan)
    call("recipe_save", recipe, "full.json")
    api.tune_recipe_strip(recipe)
    call("recipe_save", recipe, "stripped.json")
    full = json.loads(Path("full.json").read_text())
    times = [each.pop("nanoseconds", 0) for each in full["entries"][0]["calls"]]
    assert sum(time > 0 for time in times) >= 2
    assert full == json.loads(Path("stripped.json").read_text())

    for each in recipe, make("recipe_load", "full.json"):
        call("model_apply_recipe", model, each)
        assert read("model_serialize", model) == planned
    replay = ["--calibration", "samples.npz", "--recipe", "full.json"]
    run("tune", "compile", "model.onnx", "-o", "tool.tuned", *replay)
    assert Path("tool.tuned").read_bytes() == planned


def test_tune_takes_the_tools_options_and_saves_each_format():
    model = load(**DATA, routines="cpu:qint8", input_type="uint8", report="report.html")
    assert "not tuned" in refusal(WRONG_USAGE, call, "model_save", model, "a.tuned")
    call("model_tune", model)
    assert summary(model)["inputs"][0]["type"] == "u8"
    assert b" int8, " in read("model_get_summary", model, TEXT)
    assert "<html" in Path("report.html").read_text()
    for name in "a.tuned", "a.onnx", "a.mlir":
        call("model_save", model, name)
    assert "QuantizeLinear" in {node.op_type for node in onnx.load("a.onnx").graph.node}
    run("tune-opt", "a.mlir", "--tune-lower-to-kernels", "--tune-serialize=output=b.tuned")
    assert Path("a.tuned").read_bytes() == Path("b.tuned").read_bytes()
    assert "would overwrite" in refusal(BAD_INPUT, call, "model_save", model, "model.onnx")


def test_a_device_is_started_for_each_step_so_a_lost_one_can_be_tried_again():
    server = Path(os.environ["TUNE_BIN"], "tune-run").absolute()
    model = load(**DATA, device=f"test ! -e off && TUNE_MAX_ISA=portable '{server}'")
    profiler = make("profiler_create", model)
    call("profiler_run", profiler)
    optimizer = make("optimizer_create", profiler)
    Path("off").touch()
    assert "ended with status 1" in refusal(BAD_INPUT, make, "optimizer_run", optimizer)
    Path("off").unlink()
    plan = make("optimizer_run", optimizer)
    assert json.loads(read("plan_get_summary", plan, JSON))["device"]
    Path("off").touch()
    call("model_apply_recipe", model, make("recipe_create", plan))
    assert summary(model)["tuned_for"] == "portable"
    buffer = make("buffer_create", b"true", c_size_t(4))
    arguments = "options_add_buffer", options(), "device", "label", buffer
    assert "takes no buffer" in refusal(WRONG_USAGE, call, *arguments)


def test_every_option_of_the_tool_is_known():
    usage = run("tune", "compile", "-h").stdout
    names = re.findall(r"^  (?:-o,|--[\w-]+,)?--([\w-]+)( \S+)?", usage, re.M)
    assert len(names) > 40
    for name, value in names:
        options(**{name: "1" if value else None})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"min_snqr": "20"}, "unknown option 'min_snqr'; did you mean 'min-sqnr'?"),
        ({"no_budget": "yes"}, "is a flag"),
        ({"calibration": None}, "needs DATA"),
        ({"threads": ["1", "2"]}, "--threads is given twice"),
        ({"min_sqnr": "20"}, "--min-sqnr needs samples"),
        ({"shard": "1/2"}, "unknown option '--shard'"),
        ({"output": "a.tuned"}, "--output does not apply"),
    ],
)
def test_wrong_options_are_refused(values, message):
    assert message in refusal(WRONG_USAGE, load, **values)


def test_wrong_steps_are_refused_and_change_nothing():
    assert "'no.onnx'" in refusal(BAD_INPUT, load, "no.onnx")
    assert refusal(WRONG_USAGE, call, "model_tune", None) == "'model' is null"
    model = load()
    profiler = make("profiler_create", model)
    assert "cpu:qint8" in refusal(WRONG_USAGE, call, "profiler_add_routine", profiler, "cpu:qint")
    assert "has not run" in refusal(WRONG_USAGE, make, "optimizer_create", profiler)
    other = load(**DATA)
    plan = plan_for(other, "cpu:qint8")
    api.tune_model_free(other)
    assert "another model" in refusal(WRONG_USAGE, call, "model_apply_plan", model, plan)
    before = read("model_get_ir", model)
    recipe = make("recipe_create", plan)
    assert "needs ranges" in refusal(BAD_INPUT, call, "model_apply_recipe", model, recipe)
    assert read("model_get_ir", model) == before
    strict = load(**DATA, routines="cpu:qint8", min_sqnr="90")
    assert "90" in refusal(BAD_INPUT, call, "model_tune", strict)


def test_a_cancelled_profiler_stops_and_can_run_again():
    events = []

    @Progress
    def stop(_, task, done, total):
        events.append((task, done))
        return done == 1

    profiler = make("profiler_create", load(no_cache=None))
    api.tune_profiler_set_progress_callback(profiler, stop, None)
    assert refusal(CANCELLED, call, "profiler_run", profiler) == "cancelled while profiling"
    assert events == [(b"profiling", 0), (b"profiling", 1)]
    api.tune_profiler_set_progress_callback(profiler, None, None)
    call("profiler_run", profiler)
    assert make("optimizer_create", profiler)


def test_the_environment_gets_logs_warnings_and_progress():
    logs, warnings, tasks = [], [], set()
    log = Text(lambda _, text: logs.append(text))
    warn = Text(lambda _, text: warnings.append(text))
    progress = Progress(lambda _, task, done, total: tasks.add(task) or 0)
    env = make("env_create")
    api.tune_env_set_log_callback(env, log, None)
    api.tune_env_set_message_callback(env, warn, None)
    api.tune_env_set_progress_callback(env, progress, None)
    model = load(env=env, calibration="random", routines="cpu:qint8")
    api.tune_env_free(env)
    call("model_tune", model)
    assert b"running tune-quantize" in logs
    assert any(b"random" in warning for warning in warnings)
    assert {b"calibrating", b"profiling"} <= tasks


def test_models_load_from_memory():
    lite = tflite_models.Model()
    lite.op("TANH", lite.input(1, 4))
    lite.save(Path("model.tflite"))
    Path("model.mlir").write_bytes(read("model_get_ir", load()))

    def load_bytes(name, content):
        return make("model_load_memory", make("env_create"), name, content, len(content), None)

    for name in "model.onnx", "model.tflite", "model.mlir":
        model = load_bytes(f"held {name}", Path(name).read_bytes())
        assert read("model_get_ir", model) == read("model_get_ir", load(name))
    assert refusal(BAD_INPUT, load_bytes, "held", b"junk").startswith("held: ")


def test_passes_run_on_the_model(capfd):
    model = load()
    assert "tune-fues" in refusal(WRONG_USAGE, call, "model_run_passes", model, "tune-fues")
    for passes, reason in [
        ("tune-profile{threads=many}", "--threads option: 'many' value invalid for integer"),
        ("tune-pipeline{effort=most}", "--effort option: Cannot find option named 'most'"),
        ("tune-profile{thread=1}", "no such option thread"),
    ]:
        assert reason in refusal(WRONG_USAGE, call, "model_run_passes", model, passes)
    # LLVM cannot be kept from printing a bad value too.
    capfd.readouterr()
    assert "'no'" in refusal(BAD_INPUT, call, "model_run_passes", model, "tune-calibrate{data=no}")
    call("model_run_passes", model, "tune-fuse,tune-calibrate{data=samples.npz}")
    assert b"tune.range" in read("model_get_ir", model)
    call("model_run_passes", model, "builtin.module(tune-pipeline{routines=cpu:qint8})")
    assert summary(model)["precisions"]["cpu:qint8"] >= 2


def test_a_depfile_escapes_names_and_follows_only_success():
    Path("samples.npz").rename("$a #1.npz")
    values = {"calibration": "$a #1.npz", "output": "a.tuned", "depfile": "a.d"}
    refusal(BAD_INPUT, command, "compile", "model.onnx", **values, pin="missing=cpu")
    assert not Path("a.d").exists()
    command("compile", "model.onnx", **values, routines="cpu:qint8")
    rule = Path("a.d").read_text().replace(f"{Path.cwd()}/", "")
    assert rule == "a.tuned: \\\n  $$a\\ \\#1.npz \\\n  model.onnx\n"


@pytest.mark.parametrize("tool", ["make", "ninja"])
@pytest.mark.parametrize("folder", ["12:30 #$1", "rate=0.1"])
def test_build_tools_read_a_depfile(tool, folder):
    if not shutil.which(tool):
        pytest.skip(f"there is no {tool}")
    Path(folder).mkdir()
    source = Path("model.onnx").rename(f"{folder}/model.onnx")
    target = str(Path("a:b.tuned").absolute())
    command("compile", str(source), output=target, depfile="a.d")
    Path("Makefile").write_text("include a.d\n%.tuned:\n\ttouch $@ built\n")
    rule = "rule touch\n  command = touch $out built\n  depfile = a.d\n"
    Path("build.ninja").write_text(f"{rule}build {target.replace(':', '$:')}: touch\n")

    def builds(source_time):
        os.utime(source, (source_time, source_time))
        Path("built").unlink(missing_ok=True)
        subprocess.run([tool, target], check=True, capture_output=True)
        return Path("built").exists()

    builds(1)
    assert not builds(1)
    assert builds(Path(target).stat().st_mtime + 100)


def test_names_may_hold_commas_and_braces():
    m = Model()
    x = m.op("MatMul", m.input(1, 8, name="x,}1"), m.random(8, 8), out="f(a=1,b)")
    m.op("MatMul", m.op("Add", x, m.input(1, 8, name="y, {")), m.random(8, 8), out="last,}")
    m.save("odd.onnx")
    values = np.random.default_rng(0).standard_normal((8, 8), np.float32)
    np.savez("samples.npz", **{"x,}1": values, "y, {": values})
    data = {**DATA, "routines": "cpu:qint8"}
    direct = load("odd.onnx", **data, input_type="x,}1=uint8, y, {=int8", pin="last,}=cpu")
    call("model_tune", direct)
    passes = (
        "builtin.module(tune-pipeline{data=samples.npz method=minmax routines=cpu:qint8 "
        """input-type={"x,}1=uint8",'y, {=int8'} pin="last,}=cpu"})"""
    )
    by_text = load("odd.onnx")
    call("model_save", by_text, "odd.mlir")
    call("model_run_passes", by_text, passes)
    for result in map(summary, (direct, by_text)):
        assert [port["type"] for port in result["inputs"]] == ["u8", "i8"]
        assert [layer["name"] for layer in result["float_layers"]] == ["last,}"]
    assert "!quant.uniform<i8" in run("tune-opt", "odd.mlir", f"--pass-pipeline={passes}").stdout
    pinned = run("tune-opt", "odd.mlir", "--tune-pin=pin=f(a=1,b)=cpu,last,}=cpu").stdout
    assert pinned.count("tune.pin") == 2


def test_a_model_is_saved_over_nothing_that_it_was_made_from():
    Path("samples.npz").rename("samples")
    model = load(routines="cpu")
    call("model_run_passes", model, "tune-calibrate{data=samples method=minmax}")
    plan = plan_for(model)
    call("model_apply_plan", model, plan)
    for arguments in (
        ("model_save", model, "samples"),
        ("model_save_depfile", model, "samples", "a.tuned"),
        ("model_run_passes", model, "tune-report{output=samples}"),
        ("recipe_save", make("recipe_create", plan), "samples"),
    ):
        assert "would overwrite 'samples'" in refusal(BAD_INPUT, call, *arguments)
    assert "a name for PyTorch" in refusal(WRONG_USAGE, call, "model_save", model, "a.pt")
    # Another model has never read it.
    other = load()
    call("model_tune", other)
    call("model_save", other, "samples")


def test_commands_give_shards_and_tables():
    data = {"calibration": "samples.npz"}
    for shard in "1", "2":
        command("calibrate", "model.onnx", **data, shard=f"{shard}/2", save_statistics=shard)
    command("calibrate", "model.onnx", statistics=["1", "2"], method="mse", output="merged.json")
    command("calibrate", "model.onnx", **data, method="mse", output="whole.json")
    assert Path("merged.json").read_text() == Path("whole.json").read_text()

    command("compile", "model.onnx", ranges="merged.json", routines="cpu:qint8", output="a.tuned")
    tool = run("tune", "eval", "model.onnx", "a.tuned", "--validation", "samples.npz", "--json")
    table = command("eval", "model.onnx", "a.tuned", validation="samples.npz", json=None)
    assert table.decode() == tool.stdout
    assert "'no.tuned'" in refusal(BAD_INPUT, command, "inspect", "no.tuned")
    assert "'inspect'" in refusal(WRONG_USAGE, command, "inspcet", "a.tuned")


class Array(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("sizes", c_void_p),
        ("rank", c_size_t),
        ("data", c_void_p),
    )


def test_samples_and_buffers_stand_in_for_files():
    x = np.load("samples.npz")["x"]
    sizes = np.int64([20, 4, 8, 8])
    samples = make("samples_create", "mine")
    for storage, half in enumerate(np.split(x, 2)):
        array = Array(b"x", 1, sizes.ctypes.data, 4, half.ctypes.data)
        call("samples_add", samples, f"half {storage}", byref(array), c_size_t(1), storage)
    back = np.empty_like(x[:20])
    target = (c_void_p(back.ctypes.data), c_size_t(back.nbytes))
    call("samples_read", samples, c_size_t(0), c_size_t(0), *target)
    assert (back == x[:20]).all()
    missing = refusal(WRONG_USAGE, call, "samples_read", samples, c_size_t(2), c_size_t(0), *target)
    assert missing == "there is no array 0 in batch 2"

    content = Path("model.onnx").read_bytes()
    source = make("buffer_create", content, c_size_t(len(content)))
    ranges = make("buffer_create", None, c_size_t(0))
    given = options()
    call("options_add_samples", given, "calibration", samples)
    call("options_add_buffer", given, "MODEL", "<source>", source)
    call("options_add_buffer", given, "output", "<ranges>", ranges)
    for name, message in (("validation", "takes no buffer"), ("image-std", "takes only text")):
        assert message in refusal(WRONG_USAGE, call, "options_add_buffer", given, name, "a", ranges)
    files = (c_char_p * 1)(b"<source>")
    call("run_command", make("env_create"), "calibrate", files, c_size_t(1), given, None)
    assert sorted(os.listdir()) == ["model.onnx", "samples.npz"]
    run("tune", "calibrate", "model.onnx", "--calibration", "samples.npz", "-o", "ranges.json")
    assert ctypes.string_at(api.tune_buffer_get_data(ranges)) == Path("ranges.json").read_bytes()


def test_batches_from_a_callback_are_data_for_the_tools():
    samples = np.load("samples.npz")["x"]
    sizes = np.int64([20, 4, 8, 8])

    def save(folder, *types, status=0):
        halves = zip(types, np.split(samples, 2), strict=False)
        batches = [Array(b"x", kind, sizes.ctypes.data, 4, x.ctypes.data) for kind, x in halves]
        rest = iter(batches)

        @CFUNCTYPE(c_int, c_void_p, ctypes.POINTER(c_void_p), ctypes.POINTER(c_size_t))
        def give(_user, arrays, count):
            if (batch := next(rest, None)) is None:
                return status
            arrays[0], count[0] = ctypes.addressof(batch), 1
            return 0

        call("samples_save", folder, give, None)

    f32, bf16 = 1, 9
    save("batches", f32, f32)
    for name, data in (("a", "batches"), ("b", "samples.npz")):
        run("tune", "calibrate", "model.onnx", "--calibration", data, "-o", name)
    assert Path("a").read_text() == Path("b").read_text()

    assert "it exists" in refusal(BAD_INPUT, save, "batches", f32)
    assert len(os.listdir("batches")) == 2
    assert "batch 1: array 'x' has a type" in refusal(WRONG_USAGE, save, "new", f32, bf16)
    refusal(CANCELLED, save, "new", f32, status=1)
    assert not Path("new").exists()

    np.savez("batches/2.npz", x=samples[0])
    mixed = refusal(BAD_INPUT, load, calibration="batches")
    assert "expected files of one kind" in mixed
