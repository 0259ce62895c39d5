"""An installed copy: its libraries, the examples, pkg-config and tune_add_model."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from decoder_models import Reference, decoder_only
from onnx_models import Model, resnet
from tune_tools import run

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
FASHION = EXAMPLES / "fashion-mnist" / "model.onnx"
BUILD = Path(os.environ["TUNE_BIN"]).absolute().parent


def call(*command, status=0, env=(), **options):
    """What a program prints, on both streams."""
    done = subprocess.run(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {name: str(value) for name, value in dict(env).items()},
        timeout=300,
        check=False,
        **options,
    )
    text = done.stdout.decode(errors="replace")
    assert done.returncode == status, text
    return text


def cached(name):
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def configure(source, build, prefix, *options, **keywords):
    compilers = {"CC": cached("CMAKE_C_COMPILER"), "CXX": cached("CMAKE_CXX_COMPILER")}
    command = ["cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", *options]
    return call(*command, env=compilers, **keywords)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It has been moved since it was installed."""
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", BUILD, "--strip", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "second")


@pytest.fixture(scope="module")
def lib(prefix):
    return prefix / cached("CMAKE_INSTALL_LIBDIR")


@pytest.fixture(scope="module")
def examples(prefix):
    build = prefix.parent / "examples"
    flags = "-DCMAKE_C_FLAGS=-std=c99 -Wall -Wextra -pedantic -Werror"
    configure(EXAMPLES, build, prefix, "-GNinja", flags)
    call("cmake", "--build", build)
    return build


@pytest.mark.parametrize(
    ("library", "listed"),
    [
        ("libtune_runtime.so", "libtune_runtime.txt"),
        ("libtune_compiler.so", "libtune_compiler.txt"),
        ("libtune_tidl.so", "libtune_tidl.txt"),
        ("tune/tidl/libtidl_api.so", "libtune_tidl.txt"),
    ],
)
def test_exports_are_those_listed(lib, library, listed):
    exported = ["--dynamic", "--defined-only", "--extern-only"]
    found = call("nm", *exported, "--format=just-symbols", lib / library)
    # See cmake/SharedTypeIDs.map.
    names = [name for name in found.split() if "4mlir6detail14TypeIDResolver" not in name]
    assert sorted(names) == (HERE / "exports" / listed).read_text().split()


def test_the_runtime_is_small_and_needs_only_system_libraries(lib):
    runtime = lib / "libtune_runtime.so"
    needed = set(re.findall(r"NEEDED\s+(\S+?)\.so", call("objdump", "-p", runtime)))
    assert "libc" in needed
    system = {"libc", "libm", "libpthread", "libstdc++", "libgcc_s"}
    assert {name for name in needed if not name.startswith("ld-")} <= system
    assert runtime.stat().st_size < 3_000_000


def test_run_model_and_its_static_build_by_pkg_config(prefix, lib, examples, tmp_path):
    flags = call(
        *["pkg-config", "--static", "--cflags", "--libs", "tune-runtime"],
        env={"PKG_CONFIG_PATH": lib / "pkgconfig"},
    )
    source, static = EXAMPLES / "run-model" / "run_model.c", tmp_path / "static"
    call(cached("CMAKE_C_COMPILER"), "-static", source, "-o", static, *shlex.split(flags))
    np.arange(8, dtype=np.float32).tofile(tmp_path / "in")
    model = examples / "subgraphs" / "subgraph0.tuned"
    for program in examples / "run-model" / "run_model", static:
        assert "output sum: 1x4xf32" in call(program, model, "in", "out", cwd=tmp_path)
        results = np.fromfile(tmp_path / "out", np.float32).tolist()
        assert results == [4, 6, 8, 10, -4, -4, -4, -4, 0, 5, 12, 21]
        (tmp_path / "out").unlink()


def test_generate_gives_the_greedy_tokens(examples, tmp_path):
    onnx.save(decoder_only(), tmp_path / "decoder.onnx")
    run("tune", "compile", "decoder.onnx", "-o", "decoder.tuned", cwd=tmp_path)
    printed = call(
        examples / "generate" / "generate", "decoder.tuned", 8, 0, 3, 14, 15, cwd=tmp_path
    )
    assert list(map(int, printed.split())) == Reference(decoder_only()).generate([3, 14, 15], 8)


def test_the_embedded_model_classifies(examples):
    image = np.random.default_rng(0).random((1, 1, 28, 28), np.float32)
    scores = onnxruntime.InferenceSession(FASHION).run(None, {"image": image})[0][0]
    program = examples / "embed-model" / "classify"
    printed = re.fullmatch(r"class (\d), score (.*)\n", call(program, input=image.tobytes()))
    assert int(printed[1]) == scores.argmax()
    assert float(printed[2]) == pytest.approx(scores.max(), abs=1e-3)
    assert "tune" not in " ".join(re.findall("NEEDED.*", call("objdump", "-p", program)))


def test_recorded_inputs_calibrate_a_subgraph(prefix, examples, tmp_path):
    folder = examples / "subgraphs"
    printed = call(folder / "run_batch", cwd=folder, env={"TUNE_RECORD_DIR": tmp_path})
    assert "3 and 2: sum 5, difference 1, product 6" in printed
    call(
        *[prefix / "bin" / "tune", "calibrate", EXAMPLES / "subgraphs" / "subgraph0.mlir"],
        *["--calibration", "subgraph0", "--method", "minmax", "-o", "ranges.json"],
        cwd=tmp_path,
    )
    ranges = json.loads((tmp_path / "ranges.json").read_text())["ranges"]
    assert (ranges["a"]["max"], ranges["b"]["max"], ranges["product"]["max"]) == (6, 2, 12)


def test_the_shim_is_found_under_tis_name(lib, examples):
    host = examples / "subgraphs" / "tidl_host"
    env = {"LD_LIBRARY_PATH": lib / "tune" / "tidl"}
    assert call(host, env=env | {"TIDL_SUBGRAPH_DIR": host.parent}) == "0 wrong results\n"
    assert "cannot load 'subgraph0.tuned'" in call(host, env=env, cwd=lib, status=1)


@pytest.mark.parametrize("script", ["offload.sh", "linalg.sh"])
def test_the_mlir_examples(prefix, tmp_path, script):
    """Each compares its results, and fails if they differ."""
    call(EXAMPLES / "mlir" / script, prefix, cwd=tmp_path)


@pytest.mark.parametrize("calibrated", [False, True])
def test_profile_and_tune(examples, tmp_path, monkeypatch, calibrated):
    monkeypatch.chdir(tmp_path)
    model = "model.onnx"
    resnet().save(Path(model))
    if calibrated:
        ir = run("tune-translate", "--import-onnx", model).stdout
        model = "calibrated.mlir"
        run("tune-opt", "--tune-fuse", "--tune-calibrate=data=random", "-o", model, input=ir)
    program = examples / "profile-and-tune" / "profile_and_tune"
    printed = call(program, model, "recipe.json", "a.tuned")
    assert re.search(r"profiling: (\d+)/\1\n", printed)
    recipe = Path("recipe.json").read_text()
    assert "nanoseconds" not in recipe
    assert calibrated or "qint8" not in recipe
    run("tune", "compile", model, "--recipe", "recipe.json", "-o", "b.tuned")
    assert Path("a.tuned").read_bytes() == Path("b.tuned").read_bytes()
    assert "missing.onnx" in call(program, "missing.onnx", "other.json", status=1)


PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(User LANGUAGES CXX)
find_package(Tune REQUIRED)
tune_add_model(net MODEL "the model.onnx" CALIBRATION "my data" VALIDATION list.txt
               OPTIONS --routines cpu:qint8 --method minmax EMBED)
add_executable(dump dump.cpp)
target_link_libraries(dump PRIVATE net)
"""
DUMP = """
#include "net.h"
#include <stdio.h>
int main() { return fwrite(net_data, net_size, 1, fopen("dumped", "wb")) != 1; }
"""


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_tune_add_model_rebuilds_exactly(prefix, tmp_path, generator):
    source, build = tmp_path / "the source", tmp_path / "the build"
    (source / "my data").mkdir(parents=True)
    (source / "CMakeLists.txt").write_text(PROJECT)
    (source / "dump.cpp").write_text(DUMP)
    m = Model()
    m.op("MatMul", m.input(1, 8), m.random(8, 8))
    external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(m.proto(), source / "the model.onnx", **external)
    weights = source / "weights"
    (source / "list.txt").write_text("listed.bin\n")

    def write(name, top):
        np.linspace(-1, top, 8, dtype=np.float32).tofile(source / name)

    def tunes():
        tuned = "Wrote " in call("cmake", "--build", build)
        call(build / "dump", cwd=build)
        assert (build / "dumped").read_bytes() == (build / "net.tuned").read_bytes()
        return tuned

    write("my data/0.bin", 1)
    write("listed.bin", 1)
    configure(source, build, prefix, "-G", generator)
    assert tunes()
    write("unrelated.bin", 1)
    assert not tunes()
    for change in (
        lambda: write("my data/0.bin", 2),
        lambda: write("my data/new one.bin", 3),
        (source / "my data" / "0.bin").unlink,
        lambda: write("listed.bin", 2),
        lambda: (np.fromfile(weights, np.float32) * 2).tofile(weights),
    ):
        change()
        assert tunes()
        assert not tunes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("MODEL m.onnx CALIBRATON data", "unexpected arguments: CALIBRATON;data"),
        ('MODEL m.onnx CALIBRATION "${unset}"', "CALIBRATION needs a path"),
        ("EMBED", "MODEL needs a path"),
    ],
)
def test_tune_add_model_refuses(lib, tmp_path, arguments, message):
    script = tmp_path / "script.cmake"
    script.write_text(
        f'include("{lib}/cmake/Tune/TuneAddModel.cmake")\ntune_add_model(net {arguments})\n'
    )
    assert message in call("cmake", "-P", script, status=1)
