"""Writes the files of this release that every later one must read, for test_kept_files.py.

    TUNE_BIN=build/bin .venv/bin/python test/python/make_kept_files.py

It replaces kept/VERSION, so run it before a release and never after. Each `.tuned` file has its
outputs beside it, which are first checked against ONNX Runtime's.
"""

import os
import re
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnxruntime

import kept_models
from tune_tools import run

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def check_against_onnx_runtime(model, outputs, least_sqnr):
    session = onnxruntime.InferenceSession(f"{model}.onnx")
    with np.load(f"{model}.npz") as given, np.load(outputs) as found:
        samples = defaultdict(dict)
        for name, values in given.items():
            port, _, number = name.partition("/")
            for i, sample in [(number, values)] if number else enumerate(values[:, None]):
                samples[i][port] = sample
        runs = [session.run(None, sample) for sample in samples.values()]
        for index, port in enumerate(session.get_outputs()):
            if port.name == kept_models.NOISE:
                continue
            names = [name for name in found if name.split("/")[0] == port.name]
            actual = np.concatenate([found[name] for name in names], None, dtype=float)
            expected = np.concatenate([each[index] for each in runs], None, dtype=float)
            noise = np.sum((actual - expected) ** 2)
            assert noise <= np.sum(expected**2) / 10 ** (least_sqnr / 10), (outputs, port.name)


def keep(name, options, least_sqnr=20):
    """The model is the part of the name before its hyphen."""
    model = name.split("-")[0]
    run("tune", "compile", f"{model}.onnx", "-o", f"{name}.tuned", "--no-cache", *options.split())
    run("tune-run", f"{name}.tuned", "--input", f"{model}.npz", "--output", f"{name}.out.npz")
    check_against_onnx_runtime(model, f"{name}.out.npz", least_sqnr)


def keep_models():
    calibrate = ["tune", "calibrate", "cnn.onnx", "--calibration", "cnn.npz"]
    run(*calibrate, "--method", "mse", "-o", "cnn.ranges.json", "--save-statistics", "cnn.stats")
    ranges = "--ranges cnn.ranges.json"
    keep("cnn-float", "", 100)
    for precision in "qint8", "qint16x8", "qint16":
        keep(f"cnn-{precision}", f"{ranges} --routines cpu:{precision}")
    keep("cnn-ports", f"{ranges} --routines cpu:qint8 --input-type int8 --output-type bfloat16")
    keep(
        "cnn-mixed",
        f"{ranges} --routines cpu:qint8 --pin first=cpu:qint16 --pin y=cpu --granularity tensor"
        " --save-recipe cnn-mixed.recipe.json --save-mpq-config cnn-mixed.mpq.json",
    )
    keep(
        "cnn-searched",
        "--calibration cnn.npz --routines cpu:qint8,cpu:qint16x8 --min-sqnr 25 --equalize on"
        " --correct-bias on --output-type float16 --save-recipe cnn-searched.recipe.json",
    )
    sizes = "--dim length=3,4"
    keep("encoder-float", sizes, 100)
    keep("encoder-dynamic", f"{sizes} --routines cpu:qint8dyn")
    keep("encoder-qint8", f"{sizes} --calibration encoder.npz --routines cpu:qint8 --method minmax")
    keep("encoder-open", "", 100)
    keep("flow-float", "--dim steps=4", 100)
    keep("decoder-float", "", 100)
    wide = "--calibration wide.npz --no-budget --routines"
    keep("wide-factors", f"{wide} cpu:qint8x7 --scale-channels on", 15)
    keep(
        "wide-rotated",
        f"{wide} cpu:qint8dyn --pin dense0=cpu:qint8x7dyn --rotate on --preround on"
        " --save-recipe wide-rotated.recipe.json",
    )
    keep("wide-qint16dyn", "--routines cpu:qint16dyn", 50)
    blocks = "qint4dyn", "qint5dyn", "qint6dyn", "qint8x32dyn"
    pins = " ".join(f"--pin dense{i}=cpu:{name}" for i, name in enumerate(blocks))
    keep("wide-blocks", f"--routines cpu {pins}", 15)


def keep_ir():
    def passes(source, pipeline, output):
        run("tune-opt", source, f"--pass-pipeline=builtin.module({pipeline})", "-o", output)

    run("tune-translate", "--import-onnx", "cnn.onnx", "-o", "cnn-imported.mlir")
    run("tune-translate", "--import-onnx", "encoder.onnx", "--dim=length=3,4", "-o", "encoder.mlir")
    run("tune-translate", "--import-onnx", "flow.onnx", "--dim=steps=4", "-o", "flow.mlir")
    run("tune-translate", "--import-onnx", "decoder.onnx", "-o", "decoder.mlir")
    passes("decoder.mlir", "tune-pipeline", "decoder.mlir")
    passes(
        "cnn-imported.mlir",
        "tune-fuse,tune-calibrate{ranges=cnn.ranges.json},tune-profile{routines=cpu:qint8}",
        "cnn-profiled.mlir",
    )
    passes(
        "cnn-profiled.mlir",
        "tune-select-mpq{routines=cpu:qint8},tune-attach-qparams,tune-quantize,"
        "tune-assign-routines{save-recipe=cnn-profiled.recipe.json}",
        "cnn-quantized.mlir",
    )
    passes("cnn-quantized.mlir", "tune-lower-to-kernels", "cnn-kernels.mlir")


def check_that_every_op_and_precision_is_kept():
    def find(pattern, header):
        return set(re.findall(pattern, (ROOT / "include/tune" / header).read_text()))

    left = find(r'Tune_LayerOp<"(\w+)"', "Dialect/Tune/TuneOps.td")
    left |= find(r'"(cpu:\w+)"', "Runtime/Precision.h")
    for path in Path().glob("*.tuned"):
        layers = run("tune", "inspect", path, "--json").stdout
        left -= set(re.findall(r'"(?:op|precision)": "(.+?)"', layers))
    assert not left, f"no kept model has {left}"


def main():
    os.environ["TUNE_BIN"] = str(Path(os.environ["TUNE_BIN"]).resolve())
    folder = HERE / "kept" / run("tune", "--version").stdout.split()[1]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.chdir(folder)
    kept_models.save_cnn()
    kept_models.save_encoder()
    kept_models.save_wide()
    kept_models.save_flow()
    kept_models.save_decoder()
    keep_models()
    keep_ir()
    check_that_every_op_and_precision_is_kept()
    shutil.copy(ROOT / "lib/Runtime/Format/Tuned.fbs", folder)
    shutil.copytree(HERE / "exports", folder / "exports")


if __name__ == "__main__":
    main()
