"""Each writer: on a full disk, killed in mid-write, and given a file that it may not write.

A limit on file size stands for the first two: its signal kills, and if that is blocked, the write
fails.
"""

import ctypes
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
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
    external = {"save_as_external_data": True, "location": "out.onnx.data", "size_threshold": 0}
    onnx.save(onnx.load(folder / "model.onnx"), folder / "split.onnx", **external)
    for name, suffix in ("arrays", "npy"), ("records", "bin"):
        (folder / name).mkdir()
        for number, sample in enumerate(make_samples(2, size=4)):
            write = np.save if suffix == "npy" else lambda path, array: array.tofile(path)
            write(folder / name / f"{number}.{suffix}", sample)
    (folder / "list.txt").write_text("records/0.bin\nrecords/1.bin\n")
    (folder / "labels.txt").write_text("0\n" * 8)
    run("tune", "compile", "model.onnx", "-o", "model.tuned", "--save-recipe", "r.json", cwd=folder)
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


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("writer", WRITERS)
def test_a_replaced_file_keeps_its_owner_and_mode(writer):
    command = WRITERS[writer].split()
    earlier = write_earlier_files(command)
    for path in earlier:
        try:
            os.chown(path, 1234, 5678)
        except OSError:
            pytest.skip("this container has no other users")
        path.chmod(0o2640)
    assert_writes_anew(command, earlier)
    for status in map(Path.stat, earlier):
        assert (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (1234, 5678, 0o2640)


@pytest.mark.parametrize(
    "command",
    [
        "tune compile split.onnx -o out.onnx.data",
        "tune compile split.onnx -o m.tuned --depfile out.onnx.data",
        "tune compile model.onnx -o link",
        f"{COMPILE} --calibration records -o records/1.bin",
        f"{COMPILE} --validation list.txt -o m.tuned --report records/1.bin",
        f"{COMPILE} --calibration arrays -o m.tuned --save-recipe arrays/0.npy",
        f"{INT8} --labels labels.txt -o m.tuned --save-mpq-config labels.txt",
        f"{COMPILE} --recipe r.json -o m.tuned --report r.json",
        "tune calibrate split.onnx --calibration samples.npz --save-statistics out.onnx.data",
        "tune calibrate model.onnx --calibration records -o records/0.bin",
        "tune-run model.tuned --input arrays -o arrays/1.npy",
        "tune-run model.tuned --input samples.npz -o model.tuned",
        "tune-translate --import-onnx model.onnx -o model.onnx",
        "tune-translate --import-onnx split.onnx -o out.onnx.data",
        "tune-translate --import-tflite model.circle -o model.circle",
        "tune-translate --export-onnx model.mlir -o model.mlir",
        "tune-opt model.mlir --tune-calibrate=data=records -o records/0.bin",
        "tune-opt model.mlir --tune-pipeline=report=model.mlir",
        "tune-opt model.mlir --tune-calibrate=data=list.txt --tune-pipeline=output=list.txt",
        "tune-opt model.mlir --tune-calibrate=data=list.txt --tune-select-mpq=routines=cpu"
        " --tune-assign-routines=save-recipe=records/0.bin",
    ],
)
def test_no_tool_writes_over_what_it_reads(command):
    Path("link").symlink_to("model.onnx")
    earlier = files(".")
    message = run(*command.split(), status=1).stderr
    assert "would overwrite" in message
    assert files(".") == earlier


def test_an_input_is_protected_before_anything_is_timed():
    command = "tune compile split.onnx -o out.onnx.data --cache-dir out"
    assert "would overwrite" in run(*command.split(), status=1).stderr
    passes = "--tune-pipeline=data=list.txt output=records/1.bin cache-dir=out"
    assert "would overwrite" in run("tune-opt", "model.mlir", passes, status=1).stderr
    assert not files()


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (f"{COMPILE} -o out/m.gguf", 2),
        (f"{COMPILE} -o out/m.PT", 2),
        (f"{CALIBRATE} -o out/m.onnx", 2),
        ("tune-run model.tuned --input samples.npz -o out/y.npy", 1),
        ("tune-translate --import-onnx model.onnx -o out/m.tflite", 2),
        ("tune-translate --export-onnx model.mlir -o out/m.tuned", 2),
        ("tune-opt model.mlir -o out/m.onnx", 1),
        ("tune-opt model.mlir --tune-pipeline=output=out/m.onnx", 1),
        ("tune-opt model.mlir --tune-pipeline --tune-serialize=output=out/m.tflite", 1),
    ],
)
def test_the_name_of_another_format_is_refused(command, status):
    assert "is a name for" in run(*command.split(), status=status).stderr
    assert not files()


@pytest.mark.parametrize(
    "command",
    [
        f"{COMPILE} -o /dev/stdout",
        f"{COMPILE} -o /dev/stderr",
        f"{COMPILE} -o out/m.tuned --save-recipe /dev/fd/1",
        f"{COMPILE} -o out/m.tuned --depfile /dev/stdout",
        f"{CALIBRATE} -o /dev/stdout",
        "tune-run model.tuned --input samples.npz -o /dev/stdout",
        "tune-opt model.mlir --tune-pipeline=output=/dev/stdout",
        "tune-opt model.mlir --tune-pipeline=output=/dev/stdout -o /dev/stdout",
        "tune-translate --import-onnx model.onnx -o /dev/stderr",
    ],
)
def test_a_file_does_not_share_a_stream_with_the_tools_text(command):
    done = run(*command.split(), status=1)
    assert "it is standard" in done.stderr
    assert not done.stdout
    assert not files()


def test_a_tool_that_prints_nothing_else_writes_to_standard_output():
    def piped(tool, *arguments):
        command = [Path(os.environ["TUNE_BIN"], tool), *arguments]
        return subprocess.run(command, capture_output=True, check=True).stdout

    export = ["tune-translate", "--export-onnx", "model.mlir", "-o", "/dev/stdout"]
    onnx.checker.check_model(onnx.load_from_string(piped(*export)))
    assert "second file" in run(*export, "--external-data", status=1).stderr
    passes = "--tune-pipeline=recipe=r.json output=/dev/stdout"
    tuned = piped("tune-opt", "model.mlir", passes, "-o", "/dev/null")
    assert tuned == Path("model.tuned").read_bytes()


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
