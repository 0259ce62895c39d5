"""TFLite's fused LSTM and RNN ops, against LiteRT."""

import numpy as np
import pytest

from tflite_models import (
    Activation,
    Model,
    assert_close,
    random_inputs,
    refusal,
    run_litert,
    run_tune,
    translate,
)

UNITS, WIDTH = 3, 2
TANH = {"fusedActivationFunction": Activation.TANH}
LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


def check(path, tolerance=None):
    """LiteRT starts afresh for each sample, where we make two runs in a row."""
    inputs = random_inputs(path)
    runs = [run_litert(path, {name: x[[i]] for name, x in inputs.items()}) for i in range(2)]
    expected = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
    actual = run_tune(path, inputs)
    if tolerance is None:
        return assert_close(actual, expected)
    for name, values in expected.items():
        assert np.ptp(values.astype(float)) > 20 * tolerance
        np.testing.assert_allclose(actual[name].astype(float), values, 0, tolerance)


def gates(make, *shape, coupled=False, count=4):
    return [None if coupled and gate == 0 else make(*shape) for gate in range(count)]


def cell(m, coupled=False, peepholes=False, weights=None, bias=None):
    """The 17 operands of one direction."""
    weights = weights or (lambda *shape: m.random(*shape, scale=0.4))
    return [
        *gates(weights, UNITS, WIDTH, coupled=coupled),
        *gates(weights, UNITS, UNITS, coupled=coupled),
        *(gates(weights, UNITS, coupled=coupled, count=3) if peepholes else [None] * 3),
        *gates(bias or m.random, UNITS, coupled=coupled),
        None,
        None,
    ]


def states(m, batch, count=2):
    return [m.variable(batch, UNITS) for _ in range(count)]


def small_integers(m, dtype="int8"):
    def make(*shape):
        stored = m.rng.integers(-127, 128, shape, np.int8).view(dtype)
        return m.constant(stored, quantization=(m.rng.uniform(0.003, 0.005), 0))

    return make


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ({}, {}),
        ({}, {"timeMajor": True, "cellClip": 0.5}),
        ({"coupled": True}, {}),
        ({"peepholes": True}, {"cellClip": 0.7}),
        ({"coupled": True, "peepholes": True}, {"timeMajor": True}),
        ({}, {"fusedActivationFunction": Activation.RELU6}),
    ],
)
def test_lstm(path, form, options):
    m = Model()
    batch = 5 if options.get("timeMajor") else 2
    m.op(LSTM, m.input(2, 5, WIDTH), *cell(m, **form), *states(m, batch), **TANH | options)
    check(m.save(path))


def test_an_lstm_is_one_layer_at_any_length(path):
    m = Model()
    m.op(LSTM, m.input(1, -1, WIDTH), *cell(m), *states(m, 1), *[None] * 4, **TANH)
    assert translate(m.save(path), "--dim", "axis1=9").stdout.count("tune.recurrent") == 1
    inputs = random_inputs(path, samples=1, shapes={"x": (1, 300, WIDTH)})
    assert_close(run_tune(path, inputs), run_litert(path, inputs))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_hybrid_lstm(path, dtype):
    m = Model()
    operands = cell(m, weights=small_integers(m, dtype))
    m.op(LSTM, m.input(2, 5, WIDTH), *operands, *states(m, 2), **TANH)
    # LiteRT also rounds the input and the state to 8 bits.
    check(m.save(path), tolerance=0.02)


def test_int8_lstm(path):
    m = Model()
    hidden = {"dtype": "int8", "quantization": (1 / 128, 0)}
    operands = cell(
        m, weights=small_integers(m), bias=lambda size: m.rng.integers(-9000, 9000, size, np.int32)
    )
    memory = m.variable(2, UNITS, dtype="int16", quantization=(2**-12, 0))
    x = m.input(2, 5, WIDTH, dtype="int8", quantization=(0.02, -5))
    m.op(LSTM, x, *operands, m.variable(2, UNITS, **hidden), memory, *[None] * 4, **TANH, **hidden)
    between = [m.tensor(dtype="int16", quantization=(2**-12, 0)) for _ in range(4)]
    m.graph.operators[0].intermediates = [*between, m.tensor(**hidden)]
    check(m.save(path), tolerance=3)


@pytest.mark.parametrize("second", [None, "backward", "weighted"])
@pytest.mark.parametrize("merges", [False, True])
def test_bidirectional_lstm(path, second, merges):
    m = Model()
    x, other = m.input(3, 5, WIDTH), m.input(3, 5, WIDTH) if second else None
    weights = gates(m.random, UNITS, WIDTH, count=8) if second == "weighted" else [None] * 8
    operands = *cell(m), *cell(m), *states(m, 5 if merges else 3, 4), other, *weights
    options = {"mergeOutputs": merges, "timeMajor": merges, "cellClip": 0.9, **TANH}
    m.op("BIDIRECTIONAL_SEQUENCE_LSTM", x, *operands, outputs=2 - merges, **options)
    check(m.save(path))


def rnn(m, batch):
    weights = m.random(UNITS, WIDTH, scale=0.3), m.random(UNITS, UNITS, scale=0.3)
    return *weights, m.random(UNITS), m.variable(batch, UNITS)


@pytest.mark.parametrize("activation", ["NONE", "RELU", "RELU6", "TANH"])
def test_rnn(path, activation):
    m = Model()
    x, options = m.input(3, 5, WIDTH), {"fusedActivationFunction": getattr(Activation, activation)}
    outputs = [
        m.op("UNIDIRECTIONAL_SEQUENCE_RNN", x, *rnn(m, 3), **options),
        m.op("UNIDIRECTIONAL_SEQUENCE_RNN", x, *rnn(m, 5), timeMajor=True, **options),
    ]
    check(m.save(path, *outputs))


@pytest.mark.parametrize("second", [None, "backward", "weighted"])
@pytest.mark.parametrize("merges", [False, True])
def test_bidirectional_rnn(path, second, merges):
    m = Model()
    x, other = m.input(3, 5, WIDTH), m.input(3, 5, WIDTH) if second else None
    weights = gates(m.random, UNITS, WIDTH, count=2) if second == "weighted" else [None] * 2
    batch = 5 if merges else 3
    operands = *rnn(m, batch), *rnn(m, batch), other, *weights
    options = {"mergeOutputs": merges, "timeMajor": merges, **TANH}
    m.op("BIDIRECTIONAL_SEQUENCE_RNN", x, *operands, outputs=2 - merges, **options)
    if second == "backward" and not options["timeMajor"]:
        assert "batch-major input for the backward direction" in refusal(m.save(path))
    else:
        check(m.save(path))


def test_unsupported_forms_are_named_at_once(path):
    m = Model()
    x = m.input(2, 5, WIDTH)
    outputs = [
        m.op(LSTM, x, *cell(m)[:-2], m.random(UNITS, UNITS), None, *states(m, 2)),
        m.op(LSTM, x, *cell(m), *states(m, 2), *gates(m.random, UNITS)),
        m.op(LSTM, x, *cell(m), *states(m, 2), diagonalRecurrentTensors=True),
        m.op("LSTM", x, x, x, x, x, kernelType=1),
    ]
    message = refusal(m.save(path, *outputs))
    for form in ["a projection", "layer normalization", "diagonal recurrent", "the basic kernel"]:
        assert f"LSTM with {form}" in message


def test_a_state_that_others_see_is_refused(path):
    m = Model()
    x, shared = m.input(2, 5, WIDTH), states(m, 2)
    outputs = [m.op(LSTM, x, *cell(m), *shared, **TANH) for _ in range(2)]
    assert "variable tensors" in refusal(m.save(path, *outputs))


@pytest.mark.parametrize("place", [0, 2, 4, 7, 8, 9, 11, 14])
def test_bad_operands(path, place):
    for bad in [None, [1], 1.0, np.ones((3, 3, 3)), "input"]:
        m = Model()
        operands = cell(m, peepholes=True)
        operands[place] = m.input(UNITS) if isinstance(bad, str) else bad
        m.op(LSTM, m.input(2, 5, WIDTH), *operands, *states(m, 2), **TANH)
        assert LSTM in refusal(m.save(path))
