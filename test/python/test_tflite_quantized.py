"""Quantized TFLite models keep their parameters and run on int8 routines."""

import json

import numpy as np
import pytest

from tflite_models import (
    SAME,
    Activation,
    Model,
    assert_close,
    assert_matches_litert,
    random_inputs,
    run_litert,
    run_tune,
)
from tune_tools import run

ROUTINES = ["cpu", "cpu:qint8"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


class QuantizedModel(Model):
    """int8 has symmetric weights for each channel, and uint8 asymmetric ones for each tensor."""

    def __init__(self, dtype):
        super().__init__()
        self.dtype = dtype

    def grid(self, scale, zero_point):
        """The keywords for a tensor, given its zero point as for uint8."""
        shift = 128 if self.dtype == "int8" else 0
        return {"dtype": self.dtype, "quantization": (scale, zero_point - shift)}

    def weighted(self, x, shape, axis=0):
        """Weights that keep the size of `x`, and a bias."""
        channels = shape[axis]
        scale = (np.prod(shape) / channels) ** -0.5 / 70
        if self.dtype == "int8":
            scale *= self.rng.uniform(0.5, 1, channels)
            stored = self.rng.integers(-127, 128, shape, np.int8)
            weights = self.constant(stored, quantization=(scale, 0, axis))
        else:
            stored = self.rng.integers(0, 256, shape, np.uint8)
            weights = self.constant(stored, quantization=(scale, 121))
        unit = self.graph.tensors[x].quantization.scale[0] * np.atleast_1d(scale)
        bias = (self.rng.normal(0, 0.3, channels) / unit).astype(np.int32)
        return weights, self.constant(bias, quantization=(unit, 0))


def classifier(dtype):
    m = QuantizedModel(dtype)
    strides = {"strideH": 1, "strideW": 1, "padding": SAME}
    x = m.input(1, 8, 8, 3, **m.grid(0.02, 100))
    # A zero point at the bottom of the range stands in for a fused ReLU.
    x = m.op("CONV_2D", x, *m.weighted(x, (8, 3, 3, 3)), **strides, **m.grid(0.015, 0))
    options = {"fusedActivationFunction": Activation.RELU, "depthMultiplier": 1, **strides}
    y = m.op("DEPTHWISE_CONV_2D", x, *m.weighted(x, (1, 3, 3, 8), 3), **options, **m.grid(0.02, 40))
    y = m.op("CONV_2D", y, *m.weighted(y, (8, 1, 1, 8)), **strides, **m.grid(0.02, 131))
    x = m.op("ADD", x, y, name="features", **m.grid(0.03, 90))
    window = {"filterHeight": 2, "filterWidth": 2, "strideH": 2, "strideW": 2}
    y = m.op("AVERAGE_POOL_2D", x, **window, **m.grid(0.03, 90))
    y = m.op("RESHAPE", y, [1, -1], **m.grid(0.03, 90))
    y = m.op("FULLY_CONNECTED", y, *m.weighted(y, (10, 128)), name="logits", **m.grid(0.03, 128))
    return m, [x, y, m.op("SOFTMAX", y, beta=1.0, name="scores", **m.grid(1 / 256, 0))]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("routines", ROUTINES)
def test_classifier(path, dtype, routines):
    m, outputs = classifier(dtype)
    assert_matches_litert(m.save(path, *outputs), "--routines", routines, steps=2)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_weighted_layers_are_int8_without_samples(path, dtype):
    m, outputs = classifier(dtype)
    tuned = path.with_suffix(".tuned")
    run("tune", "compile", m.save(path, outputs[-1]), "-o", tuned, "--routines", "cpu:qint8")
    layers = json.loads(run("tune", "inspect", tuned, "--json").stdout)["layers"]
    routines = [layer["routine"] for layer in layers if layer["op"] in ("conv", "matmul")]
    assert len(routines) == 4
    assert all(routine.startswith("cpu:qint8") for routine in routines)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("routines", ROUTINES)
def test_other_ops(path, dtype, routines):
    m = QuantizedModel(dtype)
    same = m.grid(0.05, 100)
    x = m.input(1, 4, 4, 3, **same)
    factors = m.constant(m.rng.integers(0, 127, 3).astype(dtype), **m.grid(0.01, 150))
    weights, bias = m.weighted(x, (2, 3, 3, 3))
    strides = {"strideH": 2, "strideW": 2}
    outputs = [
        m.op("MUL", x, factors, **m.grid(0.02, 120)),
        m.op("SUB", x, factors, fusedActivationFunction=Activation.RELU6, **m.grid(0.04, 30)),
        m.op("PRELU", x, factors, **m.grid(0.06, 100)),
        m.op("LOGISTIC", x, **m.grid(1 / 256, 0)),
        m.op("TANH", x, **m.grid(1 / 128, 128)),
        m.op("HARD_SWISH", x, **m.grid(0.03, 20)),
        m.op("MEAN", x, [1, 2], **m.grid(0.02, 100)),
        m.op("PAD", x, [[0, 0], [1, 0], [0, 2], [0, 1]], **same),
        m.op("CONCATENATION", x, x, axis=3, **same),
        m.op("MAX_POOL_2D", x, filterHeight=3, filterWidth=3, **strides, **same),
        m.op("RESIZE_BILINEAR", x, [7, 8], halfPixelCenters=True, **same),
        m.op("TRANSPOSE_CONV", [1, 8, 8, 2], weights, x, bias, **strides, **m.grid(0.04, 128)),
        m.op("QUANTIZE", x, dtype="uint8", quantization=(0.03, 7)),
    ]
    assert_matches_litert(m.save(path, *outputs), "--routines", routines, steps=1)


@pytest.mark.parametrize("routines", ROUTINES)
def test_float_ports_are_rounded_and_saturated(path, routines):
    m = QuantizedModel("int8")
    x = m.op("QUANTIZE", m.input(3, 16), **m.grid(0.01, 128))
    x = m.op("FULLY_CONNECTED", x, *m.weighted(x, (8, 16)), **m.grid(0.004, 0))
    m.op("DEQUANTIZE", x, dtype="float32", name="y")
    inputs = random_inputs(m.save(path))
    actual, expected = run_tune(path, inputs, "--routines", routines), run_litert(path, inputs)
    assert (expected["y"].min(), expected["y"].max()) == (0, pytest.approx(1.02))
    np.testing.assert_allclose(actual["y"], expected["y"], 0, 0.0041)
    np.testing.assert_allclose(actual["y"], np.round(actual["y"] / 0.004) * 0.004, 0, 1e-6)


@pytest.mark.parametrize("routines", ROUTINES)
def test_peaks_of_a_softmax_equal_their_maximum(path, routines):
    m = QuantizedModel("int8")
    grid = m.grid(1 / 256, 0)
    heat = m.op("SOFTMAX", m.input(1, 8, 8, 3, **m.grid(0.03, 128)), beta=1.0, name="heat", **grid)
    window = {"filterHeight": 3, "filterWidth": 3, "strideH": 1, "strideW": 1, "padding": SAME}
    most = m.op("MAX_POOL_2D", heat, **window, name="most", **grid)
    peaks = m.op("EQUAL", heat, most, dtype="bool", name="peaks")
    inputs = random_inputs(m.save(path, heat, most, peaks))
    actual = run_tune(path, inputs, "--routines", routines)
    assert_close({"heat": actual["heat"]}, {"heat": run_litert(path, inputs)["heat"]}, steps=1)
    np.testing.assert_array_equal(actual["peaks"], actual["heat"] == actual["most"])
    alone = run_tune(m.save(path, peaks), inputs, "--routines", routines)
    np.testing.assert_array_equal(alone["peaks"], actual["peaks"])


def test_integer_ports_round_once(path):
    m = QuantizedModel("int8")
    m.op("SOFTMAX", m.input(2, 6, **m.grid(0.03, 128)), beta=1.0, **m.grid(1 / 256, 0))
    assert_matches_litert(m.save(path), steps=1)
    report = json.loads(run("tune", "inspect", path.with_suffix(".tuned"), "--json").stdout)
    assert [x["op"] for x in report["layers"]] == ["dequantize", "softmax", "quantize"]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_stored_integers_are_exact(path, dtype):
    m = QuantizedModel(dtype)
    x = m.input(3, 67, **m.grid(0.037, 19))
    outputs = [x, m.op("CAST", x, dtype="float32"), m.op("RESHAPE", x, [-1], **m.grid(0.037, 19))]
    assert_matches_litert(m.save(path, *outputs))
    report = json.loads(run("tune", "inspect", path.with_suffix(".tuned"), "--json").stdout)
    assert (report["layers"][0]["op"], report["layers"][0]["routine"]) == ("cast", "cpu/vector")


def test_bias_needs_no_scale_of_its_own(path):
    m, outputs = classifier("int8")
    inputs = random_inputs(m.save(path, *outputs))
    expected = run_tune(path, inputs, "--routines", "cpu")
    m.graph.tensors[m.graph.operators[0].inputs[2]].quantization = None
    assert_close(run_tune(m.save(path, *outputs), inputs, "--routines", "cpu"), expected)


def test_int16_activations(path):
    m = QuantizedModel("int8")
    x = m.op("QUANTIZE", m.input(3, 16), dtype="int16", quantization=(2e-4, 0))
    weights = m.constant(m.rng.integers(-127, 128, (8, 16), np.int8), quantization=(0.002, 0))
    bias = m.constant(m.rng.integers(-(2**20), 2**20, 8), quantization=(4e-7, 0))
    m.op("FULLY_CONNECTED", x, weights, bias, dtype="int16", quantization=(1e-4, 0))
    assert_matches_litert(m.save(path), steps=1)
