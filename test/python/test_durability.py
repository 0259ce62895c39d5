"""Each writer, on a full disk, in a folder that it may not write, and killed in mid-write.

A limit on file size stands for both: its signal kills, and if that is blocked, the write fails.
"""

import ctypes
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tflite_models
from calibration_tools import make_samples, save_network
from tune_tools import run

COMPILE = "tune compile model.onnx --no-cache"
INT8 = f"{COMPILE} --calibration samples.npz --method minmax"
CALIBRATE = "tune calibrate model.onnx --calibration samples.npz"
WRITERS = {
    "tuned": f"{COMPILE} -o out/m.tuned --depfile out/m.d",
    "side files": f"{INT8} -o out/m.tuned --save-recipe out/r.json --report out/r.html"
    " --save-mpq-config out/m.mpq.json",
    "onnx": f"{INT8} -o out/m.onnx",
    "circle": "tune compile model.circle --calibration random -o out/m.circle",
    "ranges": f"{CALIBRATE} -o out/r.json",
    "statistics": f"{CALIBRATE} --save-statistics out/m.stats",
    "outputs": "tune-run model.tuned --input samples.npz --output out/y.npz",
    "import": "tune-translate --import-onnx model.onnx --output out/m.mlir",
    "external data": "tune-translate --export-onnx model.mlir --external-data -o out/m.onnx",
    "passes": "tune-opt model.mlir --tune-fuse -o out/m.mlir",
    "offload": "tune-opt model.mlir --tune-partition --tune-offload=output=out",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    save_network(folder / "model.onnx", size=4)
    np.savez(folder / "samples.npz", x=make_samples(8, size=4))
    model = tflite_models.Model(tflite_models.circle)
    model.conv(model.input(1, 4, 4, 3), 3, 4)
    model.save(folder / "model.circle")
    run("tune", "compile", "model.onnx", "-o", "model.tuned", cwd=folder)
    run("tune-translate", "--import-onnx", "model.onnx", "-o", "model.mlir", cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def _work_in_a_folder(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LLVM_DISABLE_SYMBOLIZATION", "1")
    Path("out").mkdir()


def files(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write_earlier_files(command):
    """Puts other bytes in each file that the command writes."""
    run(*command)
    for path in files():
        path.write_text(f"the earlier {path}")
    assert files()
    return files()


def assert_writes_anew(command, earlier):
    run(*command)
    assert files().keys() == earlier.keys()
    assert all(content != earlier[path] for path, content in files().items())


def limit_files(size=64, kills=False):
    def apply():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        if not kills:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])

    return apply


def heed_permissions():
    """Takes from a child of root the right to write anywhere."""
    pr_capbset_drop, cap_dac_override = 24, 1
    ctypes.CDLL(None).prctl(pr_capbset_drop, ctypes.c_ulong(cap_dac_override), 0, 0, 0)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk_and_a_kill_leave_earlier_files(writer):
    command = WRITERS[writer].split()
    earlier = write_earlier_files(command)

    message = run(*command, status=1, preexec_fn=limit_files()).stderr
    assert "cannot write 'out/" in message
    assert "file too large" in message
    assert files() == earlier

    killed = run(*command, status=None, preexec_fn=limit_files(kills=True))
    # LLVM's tools catch the signal.
    assert killed.returncode in (
        [-signal.SIGXFSZ] if command[0] == "tune" else [-signal.SIGXFSZ, 1]
    )
    # On some file systems a draft needs a name, which is then a hidden one.
    for draft in files().keys() - earlier.keys():
        assert draft.name.startswith(".tune-")
        draft.unlink()
    assert files() == earlier
    assert_writes_anew(command, earlier)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_folder_that_cannot_be_written_is_named(writer):
    command = WRITERS[writer].split()
    Path("out/earlier").write_text("kept")
    Path("out").chmod(0o555)
    probe = subprocess.run(["touch", "out/probe"], preexec_fn=heed_permissions, check=False)
    if probe.returncode == 0:
        pytest.skip("this user can write anywhere")
    message = run(*command, status=1, preexec_fn=heed_permissions).stderr.lower()
    Path("out").chmod(0o755)
    assert "'out" in message
    assert "permission denied" in message
    assert files() == {Path("out/earlier"): b"kept"}


def test_a_model_that_does_not_fit_leaves_the_earlier_recipe():
    command = [*COMPILE.split(), "-o", "out/m.tuned", "--save-recipe", "out/r.json"]
    earlier = write_earlier_files(command)
    room_for_the_recipe = limit_files(Path("model.tuned").stat().st_size // 2)
    assert "'out/m.tuned'" in run(*command, status=1, preexec_fn=room_for_the_recipe).stderr
    assert files() == earlier


def test_a_recipe_may_be_saved_over_the_one_that_is_replayed():
    command = [*COMPILE.split(), "-o", "out/m.tuned", "--save-recipe", "out/r.json"]
    run(*command)
    first = files()
    run(*command, "--recipe", "out/r.json")
    assert files() == first


def test_a_failed_pass_leaves_the_file_that_it_was_to_replace():
    earlier = Path("model.mlir").read_text()
    run("tune-opt", "model.mlir", "--tune-calibrate=data=none.npz", "-o", "model.mlir", status=1)
    assert Path("model.mlir").read_text() == earlier
    run("tune-opt", "model.mlir", "--tune-fuse", "-o", "model.mlir")
    assert Path("model.mlir").read_text() == run("tune-opt", "--tune-fuse", input=earlier).stdout


def test_the_steps_of_a_search_that_was_killed_are_replaced():
    command = [*INT8.split(), "-o", "m.tuned", "--bisection", "back", "--save-intermediate", "out"]
    run(*command)
    whole = files()
    run(*command, status=-signal.SIGXFSZ, preexec_fn=limit_files(1000, kills=True))
    assert Path("out/FinalConfiguration.mpq.json") not in files()
    run(*command)
    assert {path: files()[path] for path in whole} == whole


@pytest.mark.parametrize("kills", [False, True])
def test_a_cache_that_was_cut_short_is_completed(kills):
    command = ["tune", "compile", "model.onnx", "-o", "m.tuned", "--cache-dir", "out"]
    cut = run(*command, status=None, preexec_fn=limit_files(100, kills))
    assert cut.returncode != 0
    assert "warning: timings are not cached" in cut.stderr
    assert "warning" not in run(*command).stderr
    whole = files()
    run(*command)
    assert files() == whole


@pytest.mark.parametrize(
    "command",
    [
        "tune inspect model.tuned",
        "tune-run model.tuned --benchmark --runs 1",
        "tune-translate --import-onnx model.onnx",
    ],
)
def test_standard_output_that_is_full_is_an_error(command):
    tool, *arguments = command.split()
    with Path("out/printed").open("w") as printed:
        done = subprocess.run(
            [Path(os.environ["TUNE_BIN"], tool), *arguments],
            stdout=printed,
            stderr=subprocess.PIPE,
            preexec_fn=limit_files(),
            check=False,
        )
    assert done.returncode == 1
    assert f"{tool}: error: cannot write to standard output".encode() in done.stderr
