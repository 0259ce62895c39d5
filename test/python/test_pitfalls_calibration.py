"""Faults that calibrators are known for."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from calibration_tools import (
    METHODS,
    calibrate,
    compile_int8,
    make_samples,
    run_model,
    save_network,
)
from onnx_models import Model
from tune_tools import run

DATA = ["--calibration", "samples.npz"]

# A child starts with its parent's peak, so a small process stands between.
MEASURE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_network()


def peak_memory(*arguments):
    tool = Path(os.environ["TUNE_BIN"], "tune")
    # A sanitizer would otherwise hold on to all that is freed.
    options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    command = [sys.executable, "-S", "-c", MEASURE, tool, *arguments]
    return int(subprocess.check_output(command, env=os.environ | {"ASAN_OPTIONS": options}))


def test_memory_does_not_grow_with_the_samples():
    """The inputs of 1,000 samples take 12 MB, and all their tensors 220 MB."""
    save_network(size=32)
    for count in 10, 1000:
        np.savez(f"{count}.npz", x=make_samples(count, size=32))
    for method in [*METHODS, "auto"]:
        command = ["calibrate", "model.onnx", "-o", "r.json", "--method", method, "--jobs", "2"]
        few, many = (peak_memory(*command, "--calibration", f"{n}.npz") for n in (10, 1000))
        assert many < 1.1 * few, method


@pytest.mark.parametrize(("value", "tensor"), [(np.nan, "x"), (-np.inf, "x"), (3e38, "relu1")])
def test_one_bad_sample_stops_or_is_skipped(value, tensor):
    samples = make_samples(20)
    np.savez("clean.npz", x=np.delete(samples, 7, axis=0))
    samples[7, :, 4:8] = value
    np.savez("samples.npz", x=samples)
    assert f"sample 7, tensor '{tensor}'" in compile_int8(*DATA, status=1).stderr
    assert not Path("model.tuned").exists()

    done = compile_int8(*DATA, "--skip-non-finite")
    assert "skipped 1 of 20 samples for a NaN or infinity: sample 7" in done.stderr
    summary = json.loads(done.stdout)
    assert summary["calibration"]["skipped"] == [7]
    assert summary["error"]["outputs"][0]["sqnr_db"] > 20
    for method in "moving_average", "mse":
        expected = calibrate("--method", method, data="clean.npz")
        assert calibrate("--method", method, "--skip-non-finite") == expected


def test_skipping_every_sample_is_an_error():
    np.savez("samples.npz", x=make_samples(3) * np.nan)
    assert "no sample is left" in compile_int8(*DATA, "--skip-non-finite", status=1).stderr


@pytest.mark.parametrize("position", [0, 1, 2, 13])
def test_one_image_that_was_not_normalised(position):
    samples = make_samples(20)
    np.savez("clean.npz", x=samples)
    samples[position] = np.random.default_rng(0).integers(0, 256, samples[0].shape)
    np.savez("samples.npz", x=samples)
    clean = calibrate("--method", "minmax", data="clean.npz")
    for name, found in calibrate().items():
        assert found["max"] <= 1.05 * clean[name]["max"], name

    assert f"input 'x' reaches 255 in sample {position}," in compile_int8(*DATA).stderr
    unseen = make_samples(10, seed=1)
    run("tune", "compile", "model.onnx", "-o", "float.tuned")
    expected = run_model(unseen, "float.tuned")
    assert np.linalg.norm(run_model(unseen) - expected) < 0.05 * np.linalg.norm(expected)


def test_a_method_that_was_named_keeps_such_an_image():
    samples = make_samples(20)
    samples[3] = 255
    np.savez("samples.npz", x=samples)
    done = run("tune", "calibrate", "model.onnx", *DATA, "--method", "minmax", "-o", "r.json")
    assert "sample 3" in done.stderr and "still counts" in done.stderr
    assert json.loads(Path("r.json").read_text())["ranges"]["x"]["max"] == 255


@pytest.mark.parametrize("with_peaks", [slice(None), [61, 187]])
def test_the_peaks_of_a_heat_map_survive(with_peaks):
    model = Model()
    same = np.eye(4).reshape(4, 4, 1, 1)
    heat = model.op("Relu", model.op("Conv", model.input(1, 4, 64, 64), same), out="heat")
    model.op("Conv", heat, same, out="y")
    onnx.save(model.proto(), "model.onnx")
    samples = model.rng.uniform(0, 0.02, (200, 4, 64, 64)).astype(np.float32)
    samples[with_peaks, 2, 30, 9] = 0.98
    np.savez("samples.npz", x=samples)

    ranges = calibrate()
    assert min(ranges[name]["max"] for name in ("x", "heat", "y")) > 0.9
    assert "warning" not in compile_int8(*DATA).stderr
    assert run_model(samples[61:62]).max() > 0.9
