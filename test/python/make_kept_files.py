"""Writes the files of this release that every later one must read, for test_kept_files.py.

    TUNE_BIN=build/bin .venv/bin/python test/python/make_kept_files.py

It replaces kept/VERSION, so run it before a release and never after. Each `.tuned` file has its
outputs beside it, which are first checked against ONNX Runtime's.
"""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto

from onnx_models import Model
from tune_tools import run

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def save_cnn():
    m = Model()
    x = m.input(1, 3, 6, 6)
    first = m.op("Relu", m.conv(x, 3, 8, 3), out="first")
    second = m.op("Clip", m.conv(first, 8, 8, 3, group=8), 0.0, 6.0, out="second")
    third = m.op("Relu", m.op("Add", m.conv(second, 8, 8), first), out="third")
    pooled = m.op("MaxPool", third, kernel_shape=[2, 2], strides=[2, 2], out="pooled")
    mean = m.op("Flatten", m.op("GlobalAveragePool", pooled, out="mean"), out="flat")
    m.op("Gemm", mean, m.random(5, 8), m.random(5), transB=1, out="y")
    m.save("cnn.onnx")
    np.savez("cnn.npz", x=m.rng.standard_normal((16, 3, 6, 6), np.float32))


def save_encoder():
    """Has the ops and element types that the CNN lacks, and an axis of two sizes."""
    m = Model()
    x = m.op("LayerNormalization", m.input(1, "length", 8), m.positive(8), m.random(8))

    def project(order):
        heads = m.op("Reshape", m.op("MatMul", x, m.random(8, 8, scale=0.3)), [1, -1, 2, 4])
        return m.op("Transpose", heads, perm=order)

    scores = m.op("MatMul", project([0, 2, 1, 3]), project([0, 2, 3, 1]))
    heads = m.op("MatMul", m.op("Softmax", m.op("Mul", scores, 0.5)), project([0, 2, 1, 3]))
    h = m.op("Reshape", m.op("Transpose", heads, perm=[0, 2, 1, 3]), [1, -1, 8], out="attended")
    gram = m.op("MatMul", h, m.op("Transpose", x, perm=[0, 2, 1]))
    positive = m.op("Greater", x, 0.0, out="positive")
    best = "best"
    m.nodes.append(onnx.helper.make_node("TopK", ["x", m.constant([2])], ["values", best]))
    joined = m.op("Concat", m.op("Slice", x, [1], [7], [2], [2]), m.op("Sigmoid", x), axis=2)
    floats = [
        h,
        m.op("Softmax", gram, out="softmax"),
        m.op("Where", positive, m.op("CumSum", x, 2), m.op("Mul", h, m.op("Exp", x)), out="chosen"),
        m.op("GatherElements", x, best, axis=2, out="picked"),
        m.op("Gather", m.op("Pad", joined, [0, 0, 2, 0, 0, 1]), [13, 4, 0, 9], axis=2, out="moved"),
        m.op("Resize", x, "", [1.0, 1.0, 1.5], mode="linear", out="resized"),
    ]
    others = {
        positive: TensorProto.BOOL,
        best: TensorProto.INT64,
        m.op("Cast", best, to=TensorProto.INT32, out="narrow"): TensorProto.INT32,
    }
    proto = m.proto(*floats, *others)
    for output in proto.graph.output[len(floats) :]:
        output.type.tensor_type.elem_type = others[output.name]
    onnx.save(proto, "encoder.onnx")
    samples = [m.rng.standard_normal((1, 3 + i % 2, 8), np.float32) for i in range(4)]
    np.savez("encoder.npz", **{f"x/{i}": sample for i, sample in enumerate(samples)})


def check_against_onnx_runtime(model, outputs, least_sqnr):
    session = onnxruntime.InferenceSession(f"{model}.onnx")
    with np.load(f"{model}.npz") as given, np.load(outputs) as found:
        samples = given["x"][:, None] if "x" in given else [given[name] for name in given]
        runs = [session.run(None, {"x": x}) for x in samples]
        for index, port in enumerate(session.get_outputs()):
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


def keep_ir():
    def passes(source, pipeline, output):
        run("tune-opt", source, f"--pass-pipeline=builtin.module({pipeline})", "-o", output)

    run("tune-translate", "--import-onnx", "cnn.onnx", "-o", "cnn-imported.mlir")
    run("tune-translate", "--import-onnx", "encoder.onnx", "--dim=length=3,4", "-o", "encoder.mlir")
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


def check_that_every_op_is_kept():
    definitions = (ROOT / "include/tune/Dialect/Tune/TuneOps.td").read_text()
    ops = set(re.findall(r'Tune_LayerOp<"(\w+)"', definitions))
    for path in Path().glob("*.tuned"):
        ops -= set(re.findall(r'"op": "(\w+)"', run("tune", "inspect", path, "--json").stdout))
    assert not ops, f"no kept model has {ops}"


def main():
    os.environ["TUNE_BIN"] = str(Path(os.environ["TUNE_BIN"]).resolve())
    folder = HERE / "kept" / run("tune", "--version").stdout.split()[1]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.chdir(folder)
    save_cnn()
    save_encoder()
    keep_models()
    keep_ir()
    check_that_every_op_is_kept()
    shutil.copy(ROOT / "lib/Runtime/Format/Tuned.fbs", folder)
    shutil.copytree(HERE / "exports", folder / "exports")


if __name__ == "__main__":
    main()
