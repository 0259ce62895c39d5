"""A small network, and the commands that calibrate it in the working directory."""

import json
from pathlib import Path

import numpy as np

import tune_tools
from onnx_models import Model

METHODS = ["minmax", "percentile", "moving_average", "mse", "entropy", "histogram_percentile"]


def save_network(path="model.onnx", size=12, seed=0):
    """Fusion absorbs `conv1`, `norm1`, `conv2` and `sum`."""
    model = Model(seed=seed)
    x = model.input(1, 3, size, size)

    def conv(source, inputs, name):
        return model.op(
            "Conv", source, model.random(8, inputs, 3, 3, scale=0.2), out=name, pads=[1] * 4
        )

    first = model.op("Relu", model.batch_norm(conv(x, 3, "conv1"), 8, out="norm1"), out="relu1")
    second = model.op(
        "Relu", model.op("Add", conv(first, 8, "conv2"), first, out="sum"), out="relu2"
    )
    conv(model.op("MaxPool", second, kernel_shape=[2, 2], strides=[2, 2], out="pool"), 8, "y")
    Path(path).write_bytes(model.proto().SerializeToString())


def make_samples(count, size=12, seed=0):
    return np.random.default_rng(seed).standard_normal((count, 3, size, size), np.float32)


def calibrate(*options, data="samples.npz", output="ranges.json", model="model.onnx"):
    """The ranges, by tensor."""
    samples = ["--calibration", data] if data else []
    tune_tools.run("tune", "calibrate", model, *samples, "-o", output, *options)
    return json.loads(Path(output).read_text())["ranges"]


def compile_int8(*options, output="model.tuned", status=0):
    arguments = ["model.onnx", "-o", output, "--routines", "cpu:qint8", "--json"]
    return tune_tools.run("tune", "compile", *arguments, *options, status=status)


def scales_of(path="model.tuned"):
    layers = json.loads(tune_tools.run("tune", "inspect", path, "--json").stdout)["layers"]
    return {layer["name"]: layer["scale"] for layer in layers if layer.get("scale")}


def run_model(samples, path="model.tuned"):
    np.savez("in.npz", x=samples)
    tune_tools.run("tune-run", path, "--input", "in.npz", "--output", "out.npz")
    with np.load("out.npz") as outputs:
        return outputs["y"]
