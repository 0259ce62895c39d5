"""--device, with a local tune-run at the far end. scripts/test.sh also has an emulated one."""

import json
import os
import pty
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from decoder_models import decoder_only
from device_relay import HEADER, KINDS
from onnx_flow import Flow
from onnx_models import Model
from tune_tools import run, translate

TUNE_RUN = Path(os.environ["TUNE_BIN"], "tune-run").absolute()
LOCAL = shlex.quote(str(TUNE_RUN))
PORTABLE = f"TUNE_MAX_ISA=portable {LOCAL}"
RELAY = shlex.join(
    map(str, [sys.executable, Path(__file__).with_name("device_relay.py"), TUNE_RUN])
)
HASH_OF_NOTHING = b"2d06800538d394c2"
SAMPLES = ["--calibration", "samples.npz", "--method", "minmax"]
# The pin gives the search a plan to race against float, however the times fall.
RACING = [*SAMPLES, "--min-sqnr", "10", "--pin", "inner=cpu:qint8"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TUNE_CACHE_DIR", "cache")
    m = Model()
    m.conv(m.op("Relu", m.conv(m.input(1, 8, 8, 8), 8, 16, 3), out="inner"), 16, 8)
    m.save("model.onnx")
    np.savez("samples.npz", x=m.rng.normal(size=(40, 8, 8, 8)).astype(np.float32))


def compile_on(device, *options, model="model.onnx", **settings):
    return run("tune", "compile", model, "-o", "m.tuned", "--device", device, *options, **settings)


def refusal(device, *options, status=1):
    message = compile_on(device, *options, status=status).stderr
    assert not Path("m.tuned").exists()
    return message


def requests(kind):
    lines = Path("requests.txt").read_text().splitlines()
    return [line for line in lines if line.startswith(f"{kind} ")]


def timed_routines(ir):
    return set(re.findall(r'routine = "([^"]+)"', ir))


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_the_plan_is_for_the_device_and_replays_without_it():
    options = [*RACING, "--threads", "2", "--save-recipe", "recipe.json", "--report", "r.html"]
    summary = json.loads(compile_on(PORTABLE, *options, "--json").stdout)
    assert (summary["tuned_for"], summary["threads"]) == ("portable", 2)
    assert summary["device"] == socket.gethostname()
    assert summary["median_ms"] > 0
    assert summary["error"]["outputs"][0]["sqnr_db"] > 10
    assert f"device: {socket.gethostname()}" in Path("r.html").read_text()
    [entry] = json.loads(Path("recipe.json").read_text())["entries"]
    assert (entry["isa"], entry["threads"]) == ("portable", 2)

    replay = ["-o", "again.tuned", *SAMPLES, "--recipe", "recipe.json", "--json"]
    again = json.loads(run("tune", "compile", "model.onnx", *replay).stdout)
    assert Path("again.tuned").read_bytes() == Path("m.tuned").read_bytes()
    assert (again["device"], again["error"]) == (None, summary["error"])
    text = compile_on(PORTABLE, *RACING).stdout
    assert "x as fast as" in text
    assert f"portable, on the device {socket.gethostname()}\n" in text


@pytest.mark.parametrize(("host", "device"), [("portable", "avx2"), ("avx2", "portable")])
def test_candidates_and_routines_are_the_devices(host, device, monkeypatch):
    """On x86, only one of the two has the 7-bit precisions and the variant `pairs`."""
    calibrate = ["--tune-fuse", "--tune-calibrate=data=samples.npz method=minmax"]
    ir = run("tune-opt", *calibrate, input=translate("model.onnx").stdout).stdout

    def profile(isa, option=""):
        monkeypatch.setenv("TUNE_MAX_ISA", isa)
        timed = run("tune-opt", f"--tune-profile={option}", input=ir).stdout
        precisions = {name.split("/")[0] for name in timed_routines(timed)}
        return re.search(r'isa = "(\w+)"', timed)[1], precisions

    assert profile(host, f'device="TUNE_MAX_ISA={device} {LOCAL}"') == profile(device)

    def list_routines(isa, *options):
        monkeypatch.setenv("TUNE_MAX_ISA", isa)
        pin = [*SAMPLES, "--pin", "inner=cpu:qint8/rows", "-o", "m.tuned"]
        message = run("tune", "compile", "model.onnx", *pin, *options, status=1).stderr
        return re.search("; it has .*", message)[0]

    assert list_routines(host, "--device", f"TUNE_MAX_ISA={device} {LOCAL}") == list_routines(
        device
    )


def save_branches(path):
    m = Flow()
    x = m.input("batch", 8)
    m.branch(m.flag("flag"), lambda: m.dense(x, 8, 16), lambda: m.op("Relu", m.dense(x, 8, 16)))
    return m.save(path)


@pytest.mark.parametrize(
    "save", [save_branches, lambda path: Path(path).write_bytes(decoder_only().SerializeToString())]
)
def test_open_axes_branches_and_state_reach_the_device(save):
    save("other.onnx")
    summary = json.loads(compile_on(LOCAL, "--json", model="other.onnx").stdout)
    assert summary["median_ms"] > 0
    run("tune-run", "m.tuned", "--benchmark", "--runs", "1")


def test_one_process_serves_a_compile_and_gets_each_weight_once_for_the_profile():
    compile_on(f"echo >>starts.txt; {RELAY}", *RACING)
    assert Path("starts.txt").read_text() == "\n"
    assert len(requests("load")) == len(requests("unload")) >= 3
    profiling = Path("requests.txt").read_text().split("\nload ")[0].splitlines()
    constants = [line for line in profiling if line.startswith("constant ")]
    assert len(set(constants)) == len(constants) > 0


def test_the_device_lets_go_of_a_large_models_weights():
    m = Flow()
    x = m.input(1, 2048)
    for _ in range(5):
        x = m.op("Softmax", m.dense(x, 2048, 2048))
    compile_on(RELAY, model=m.save("large.onnx"))
    assert requests("forget")


def test_the_cache_keeps_devices_apart():
    compile_on(RELAY)
    assert requests("time")
    compile_on(RELAY)
    assert not requests("time")
    compile_on(RELAY, "--threads", "2")
    assert requests("time")
    compile_on(f"nice {RELAY}")
    assert requests("time")
    run("tune", "compile", "model.onnx", "-o", "m.tuned")
    assert len(list(Path("cache").iterdir())) == 4


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("die", "ended with status 3. It printed:\n  the battery is flat"),
        ("stall", "stalled for 5 seconds (TUNE_DEVICE_TIMEOUT)"),
        ("babble", "sent a damaged answer"),
    ],
)
def test_a_lost_device_loses_no_timings(action, message, monkeypatch):
    compile_on(RELAY, "--cache-dir", "whole")
    whole = requests("time")
    Path("m.tuned").unlink()
    Path("fault.txt").write_text(f"{action} time 2")
    with monkeypatch.context() as patch:
        if action == "stall":
            patch.setenv("TUNE_DEVICE_TIMEOUT", "5")
        assert f"device '{RELAY}' {message}" in refusal(RELAY)
    if action != "die":
        assert not is_running(Path("stalled.txt").read_text())
    Path("fault.txt").unlink()
    compile_on(RELAY)
    assert requests("time") == whole[1:] != []


@pytest.mark.parametrize(
    ("moment", "options"),
    [
        ("list 1", [*SAMPLES, "--pin", "*=cpu:qint8/direct"]),
        ("constant 1", []),
        ("yardstick 1", []),
        ("run 1", RACING),
        ("load 1", []),
        ("run 1", []),
    ],
)
def test_death_is_an_error_at_every_step(moment, options):
    Path("fault.txt").write_text(f"die {moment}")
    message = refusal(RELAY, *options)
    assert f"error: device '{RELAY}' ended with status 3" in message
    assert "warning" not in message


@pytest.mark.parametrize(
    ("device", "messages"),
    [
        ("./absent", ["ended with status 127 before it answered", "not found"]),
        ("kill -9 $$; :", ["was ended by signal 9 before it answered"]),
        ("echo hello; :", ["expected it to start tune-run ", "It printed:\n  hello"]),
        ("yes; :", ["printed 65536 other bytes before it answered"]),
        ("echo 'tune-run serves 9.9.9 (protocol 7)'; :", ["has tune-run 9.9.9", "same release"]),
        (f"TUNE_MAX_ISA=sse {LOCAL}", ["failed: TUNE_MAX_ISA is 'sse'"]),
        (f"{LOCAL} --peak", ["ended with status 2", "--serve takes no --peak"]),
    ],
)
def test_a_wrong_command_is_found_before_the_samples_run(device, messages):
    np.savez("samples.npz", x=np.full((2, 8, 8, 8), np.nan, np.float32))
    found = refusal(device, *SAMPLES)
    assert all(text in found for text in [f"device '{device}' ", *messages]), found


def test_a_login_may_print_first():
    compile_on(f"printf 'Welcome\\nto the board: '; echo Warning >&2; {LOCAL}\n")


def test_wrong_usage(monkeypatch):
    assert "--device has no effect with --recipe" in refusal(LOCAL, "--recipe", "r.json", status=2)
    monkeypatch.setenv("TUNE_DEVICE_TIMEOUT", "soon")
    assert "TUNE_DEVICE_TIMEOUT is 'soon', expected 2 to" in refusal(LOCAL)


def test_the_far_end_beats_while_it_reads_and_ends_with_its_input():
    pipe = subprocess.PIPE
    with subprocess.Popen([TUNE_RUN, "--serve"], stdin=pipe, stdout=pipe) as server:
        assert server.stdout.readline().startswith(b"tune-run serves ")
        server.stdin.write(HEADER.pack(KINDS.index("forget"), 0, HASH_OF_NOTHING))
        server.stdin.flush()
        assert HEADER.unpack(server.stdout.read(HEADER.size))[1:] == (0, HASH_OF_NOTHING)
        server.stdin.close()
        assert server.wait(60) == 0


def test_the_far_end_refuses_other_input():
    assert "has no request" in run("tune-run", "--serve", input="hello\n" * 9, status=1).stderr
    assert "ends within a request" in run("tune-run", "--serve", input="hello", status=1).stderr
    with open((ends := pty.openpty())[0]), open(ends[1]) as terminal:
        assert "terminal" in run("tune-run", "--serve", stdin=terminal, status=1).stderr


def test_a_plan_for_another_runtime_takes_no_device(tmp_path):
    arguments = tmp_path / "m.onnx", "-o", tmp_path / "m.tflite", "--device", "false"
    assert "--device does not apply" in run("tune", "compile", *arguments, status=2).stderr
