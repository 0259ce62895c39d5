"""The cache of timings. A compile that adds nothing to it has timed nothing."""

import itertools
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from onnx_models import Model
from tune_tools import run, translate


def save_model(path, channels=(4, 8, 6), seed=0):
    m = Model(seed=seed)
    x = m.input(1, channels[0], 4, 4)
    for inputs, outputs in itertools.pairwise(channels):
        x = m.conv(x, inputs, outputs)
    return m.save(path)


@pytest.fixture(autouse=True)
def _work_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TUNE_CACHE_DIR", "cache")
    save_model("model.onnx")


def compile_model(*options, model="model.onnx", output="m.tuned", **settings):
    return run("tune", "compile", model, "-o", output, *options, **settings)


def profile():
    ir = translate("model.onnx").stdout
    return run("tune-opt", "--tune-fuse", "--tune-profile=cache-dir=cache", input=ir).stdout


def cached(folder="cache"):
    return {path: path.read_bytes() for path in Path(folder).glob("*")}


def keys(content):
    return sorted(line.split()[0] for line in content.splitlines() if line)


def test_a_second_run_gets_the_same_times():
    first, before = profile(), cached()
    assert "ns = " in first
    assert profile() == first
    compile_model(model=save_model("retrained.onnx", seed=1))
    assert cached() == before
    compile_model(model=save_model("wider.onnx", (4, 8, 7)))
    assert cached() != before


def test_threads_and_instruction_sets_are_kept_apart(monkeypatch):
    compile_model()
    compile_model("--threads", "2")
    assert len(cached()) == 2
    isa = json.loads(compile_model("--json").stdout)["tuned_for"]
    monkeypatch.setenv("TUNE_MAX_ISA", "portable")
    compile_model()
    assert len(cached()) == (2 if isa == "portable" else 3)


def test_only_what_is_cut_off_or_damaged_is_timed_again():
    profile()
    [(path, whole)] = cached().items()
    lines = [line for line in whole.splitlines() if line]
    key, time, checksum = lines[0].split()
    wrong = b" ".join([key, time + b"0", checksum])
    damaged = b"\n".join([b"\xff\0junk", wrong, *lines[1:-1], lines[-1][:20]])
    path.write_bytes(damaged)
    repaired = profile()
    assert keys(path.read_bytes()[len(damaged) :]) == keys(lines[0] + b"\n" + lines[-1])
    assert profile() == repaired


def test_compiles_may_share_it():
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: compile_model(output=name), "abc"))
    before = cached()
    compile_model()
    assert len(before) == 1
    assert cached() == before


def test_files_that_have_lain_unused_for_a_month_are_deleted():
    profile()
    [(own, whole)] = cached().items()
    days = {
        own.name: 40,
        "tune-profile-v1-0.txt": 31,
        "tune-profile-v1-1.txt": 29,
        "tune-profile-v2-2.txt": 1,
        "notes.txt": 400,
    }
    for name, age in days.items():
        Path("cache", name).write_bytes(whole)
        then = own.stat().st_ctime - age * 86400
        os.utime(Path("cache", name), (then, then))
    profile()
    assert cached() == {Path("cache", name): whole for name in days if days[name] != 31}


def test_a_file_that_has_grown_too_large_starts_anew():
    profile()
    [(path, whole)] = cached().items()
    os.truncate(path, 17 << 20)
    profile()
    assert keys(path.read_bytes()) == keys(whole)


def test_a_file_of_another_version_is_not_read():
    profile()
    [(path, whole)] = cached().items()
    newer = path.rename(path.with_name(path.name.replace("-v1-", "-v2-")))
    profile()
    assert keys(path.read_bytes()) == keys(whole)
    assert newer.read_bytes() == whole


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_something_else_in_the_place_of_its_file_is_a_warning(make):
    profile()
    [path] = cached()
    path.unlink()
    make(path)
    assert "warning: timings are not cached" in compile_model().stderr


def test_a_folder_that_cannot_be_written_is_a_warning():
    done = compile_model("--cache-dir", "model.onnx/cache")
    assert done.stderr.count("warning: timings are not cached, since 'model.onnx/cache'") == 1


def test_its_place(tmp_path, monkeypatch):
    compile_model("--no-cache")
    compile_model("--cache-dir", "a/b")
    assert sorted(os.listdir()) == ["a", "m.tuned", "model.onnx"]
    monkeypatch.delenv("TUNE_CACHE_DIR")
    monkeypatch.setenv("HOME", str(tmp_path))
    for base, folder in (tmp_path / "xdg", "xdg/tune"), ("relative", ".cache/tune"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(base))
        compile_model()
        assert cached(folder)


@pytest.mark.parametrize("options", ["--no-cache --cache-dir a", "--recipe r --cache-dir a"])
def test_a_folder_that_would_not_be_used_is_wrong_usage(options):
    assert "--cache-dir" in compile_model(*options.split(), status=2).stderr
