"""RNN, GRU and LSTM against ONNX Runtime. Variants share a model, as its outputs."""

import numpy as np
import onnx
import pytest

from onnx_models import Model
from onnx_sessions import open_session, run_session, run_tuned
from tune_tools import assert_matches_onnx_runtime, fuse, ops_of, run, translate

STEPS, BATCH, INPUTS, UNITS = 4, 2, 5, 3
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recur(m, op, x, *, bias=True, lengths="", state=(), peepholes=False, **attributes):
    """Adds a node and returns the names of all its outputs."""
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[op] * UNITS
    inputs = [m.random(directions, rows, size, scale=0.3) for size in (INPUTS, UNITS)]
    inputs += [m.random(directions, 2 * rows) if bias else "", lengths, *state]
    if peepholes:
        inputs += [""] * (2 - len(state)) + [m.random(directions, 3 * UNITS)]
    y = m.op(op, x, *inputs, hidden_size=UNITS, **attributes)
    m.nodes[-1].output.extend([f"{y}_h", f"{y}_c"][: 1 + (op == "LSTM")])
    return list(m.nodes[-1].output)


def states(m, op, *shape):
    return [m.input(*shape, name=name) for name in "hc"[: 1 + (op == "LSTM")]]


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("op", GATES)
def test_options(path, op, direction):
    m = Model(14)
    x = m.input(STEPS, BATCH, INPUTS)
    state = states(m, op, 2 if direction == "bidirectional" else 1, BATCH, UNITS)
    options = [{"bias": False}, {"state": state}, {"clip": 0.5}]
    options.append({"lengths": np.array([3, 1], np.int32), "state": state})
    if op == "GRU":
        options += [{"linear_before_reset": 1}, {"linear_before_reset": 1, "state": state}]
    if op == "LSTM":
        options += [{"peepholes": True}, {"peepholes": True, "state": state}, {"input_forget": 1}]
    outputs = [y for o in options for y in recur(m, op, x, direction=direction, **o)]
    assert_matches_onnx_runtime(m.save(path, *outputs))


def test_activations(path):
    m = Model(14)
    x = m.input(STEPS, BATCH, INPUTS)
    outputs = recur(m, "RNN", x, activations=["Relu", "Tanh"], direction="bidirectional")
    outputs += recur(m, "GRU", x, activations=["HardSigmoid", "Softsign"])
    for names, alphas, betas in [
        (["HardSigmoid", "LeakyRelu", "Affine"], [0.3, 0.2, 0.5], [0.4, 0.1]),
        (["Sigmoid", "ScaledTanh", "Elu"], [0.7, 0.6], [1.5]),
        (["HardSigmoid", "ThresholdedRelu", "Softplus"], [0.2, 0.1], [0.5]),
    ]:
        arguments = {"activation_alpha": alphas, "activation_beta": betas}
        outputs += recur(m, "LSTM", x, activations=names, **arguments)
    assert_matches_onnx_runtime(m.save(path, *outputs))


@pytest.mark.parametrize("op", GATES)
def test_batch_first(path, op):
    """ONNX Runtime lacks this layout, so it is compared with the other one."""
    rng = np.random.default_rng(0)
    results = []
    given = {name: rng.normal(size=(2, BATCH, UNITS)) for name in "hc"[: 1 + (op == "LSTM")]}
    given["x"] = rng.normal(size=(STEPS, BATCH, INPUTS))
    for layout in 0, 1:
        arrays = {name: array.swapaxes(0, layout) for name, array in given.items()}
        m = Model(14)
        x, state = m.input(*arrays["x"].shape), states(m, op, *arrays["h"].shape)
        outputs = recur(m, op, x, state=state, direction="bidirectional", layout=layout)
        tuned, inputs, got = (path.with_suffix(s) for s in (".tuned", ".in.npz", ".out.npz"))
        np.savez(inputs, **{k: np.ascontiguousarray([v], np.float32) for k, v in arrays.items()})
        run("tune", "compile", m.save(path, *outputs), "-o", tuned)
        run("tune-run", tuned, "--input", inputs, "--output", got)
        with np.load(got) as file:
            results.append([file[name][0] for name in outputs])
    (sequence, *last), (moved_sequence, *moved_last) = results
    np.testing.assert_allclose(moved_sequence, sequence.transpose(2, 0, 1, 3), atol=1e-6)
    np.testing.assert_allclose(moved_last, np.swapaxes(last, 1, 2), atol=1e-6)


def test_last_state_alone(path):
    m = Model(7)
    _, hidden, _ = recur(m, "LSTM", m.input(STEPS, BATCH, INPUTS))
    m.nodes[-1].output[0] = ""
    assert_matches_onnx_runtime(m.save(path, hidden))
    ops = ops_of(fuse(translate(path).stdout))
    assert (ops["matmul"], ops["recurrent"]) == (1, 1)


@pytest.mark.parametrize("options", [{}, {"clip": 0.5}], ids=["layer", "loop"])
@pytest.mark.parametrize("op", GATES)
def test_the_layers_do_not_grow_with_the_steps(path, op, options):
    def count_layers(steps):
        m = Model()
        outputs = recur(m, op, m.input(steps, BATCH, INPUTS), **options)
        return ops_of(fuse(translate(m.save(path, *outputs)).stdout))

    few = count_layers(STEPS)
    assert (few["recurrent"], few["begin"]) == ((0, 1) if options else (1, 0))
    assert count_layers(100_000) == few


def assert_each_matches(source, samples, *options):
    """For samples that differ in size."""
    tuned, given, got = (source.with_suffix(s) for s in (".tuned", ".in.npz", ".out.npz"))
    np.savez(
        given, **{f"{k}/{i}": v for i, sample in enumerate(samples) for k, v in sample.items()}
    )
    run("tune", "compile", source, "-o", tuned, *options)
    run("tune-run", tuned, "--input", given, "--output", got)
    session = open_session(source)
    with np.load(got) as file:
        for i, sample in enumerate(samples):
            for port, expected in zip(
                session.get_outputs(), session.run(None, sample), strict=True
            ):
                found = file[f"{port.name}/{i}"]
                np.testing.assert_allclose(found, expected, 0, 1e-4, err_msg=port.name, strict=True)


@pytest.mark.parametrize("options", [{}, {"clip": 0.5}], ids=["layer", "loop"])
@pytest.mark.parametrize("op", GATES)
def test_open_steps_and_lengths_as_an_input(path, op, options):
    m = Model()
    x, state = m.input("steps", "batch", INPUTS), states(m, op, 2, "batch", UNITS)
    lengths = m.input("batch", name="lengths", element=onnx.TensorProto.INT32)
    variants = [{}, {"lengths": lengths, "state": state}]
    if op == "GRU":
        variants.append({"lengths": lengths, "linear_before_reset": 1})
    outputs = [
        y for v in variants for y in recur(m, op, x, direction="bidirectional", **v, **options)
    ]
    samples = []
    for steps, given in [(5, [5, 1, 3]), (1, [1]), (70, [69, 2])]:
        shapes = {"x": (steps, len(given), INPUTS)} | dict.fromkeys(state, (2, len(given), UNITS))
        sample = {k: m.rng.normal(size=shape).astype(np.float32) for k, shape in shapes.items()}
        samples.append(sample | {"lengths": np.int32(given)})
    assert_each_matches(m.save(path, *outputs), samples)


@pytest.mark.parametrize("op", GATES)
def test_a_length_of_zero_gives_zeros(path, op):
    m = Model()
    x, state = m.input(STEPS, BATCH, INPUTS), states(m, op, 1, BATCH, UNITS)
    lengths = m.input(BATCH, name="lengths", element=onnx.TensorProto.INT32)
    shapes = {"x": (STEPS, BATCH, INPUTS)} | dict.fromkeys(state, (1, BATCH, UNITS))
    samples = {k: np.float32(m.rng.normal(size=(1, *shape))) for k, shape in shapes.items()}
    samples["lengths"] = np.int32([[0, 2]])
    found, _ = run_tuned(m.save(path, *recur(m, op, x, state=state, lengths=lengths)), samples)
    for name, expected in run_session(open_session(path), samples).items():
        np.testing.assert_allclose(found[name].reshape(expected.shape), expected, 0, 1e-5)


@pytest.mark.parametrize("op", GATES)
def test_a_single_step_is_plain_layers(path, op):
    m = Model()
    x, state = m.input(1, BATCH, INPUTS), states(m, op, 1, BATCH, UNITS)
    assert_matches_onnx_runtime(m.save(path, *recur(m, op, x, state=state)))
    assert not {"recurrent", "begin"} & set(ops_of(fuse(translate(path).stdout)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lengths": "lengths"}, "the lengths are 3 i32, expected 2 integers"),
        ({"lengths": np.array([5, 1], np.int32)}, "expected 2 from 1 to 4"),
        ({"activations": ["Tanh"]}, "found 1 activations, expected 2"),
        ({"activations": ["Tanh", "Mish"]}, "'Mish' is not supported"),
        ({"direction": "up"}, "'direction' is 'up'"),
        ({"state": [np.ones((1, 3, UNITS))]}, "hidden states of shape 3x3"),
    ],
)
def test_refusal(path, options, message):
    m = Model()
    m.input(BATCH + 1, name="lengths", element=onnx.TensorProto.INT32)
    recur(m, "GRU", m.input(STEPS, BATCH, INPUTS), **options)
    assert message in translate(m.save(path), status=1).stderr


@pytest.mark.parametrize("op", GATES)
def test_an_open_first_axis_of_steps_is_no_batch(op, tmp_path):
    m = Model()
    source = m.save(tmp_path / "m.onnx", recur(m, op, m.input("sequence", 1, INPUTS))[0])
    tuned, data, out = (tmp_path / name for name in ("m.tuned", "x.npz", "y.npz"))
    x = m.rng.normal(size=(12, 1, INPUTS)).astype(np.float32)
    np.savez(data, x=x[:6])
    run("tune", "compile", source, "-o", tuned, "--validation", data)
    for steps in 6, 12:
        np.savez(data, x=x[:steps])
        run("tune-run", tuned, "--input", data, "--output", out)
        expected = open_session(source).run(None, {"x": x[:steps]})
        np.testing.assert_allclose(*np.load(out).values(), expected, 0, 1e-5)


def test_an_open_first_axis_before_the_steps_is_a_batch(tmp_path):
    m = Model()
    steps = m.op("Transpose", m.input("batch", STEPS, INPUTS), perm=[1, 0, 2])
    outputs = recur(m, "LSTM", steps, direction="bidirectional")
    assert_matches_onnx_runtime(m.save(tmp_path / "m.onnx", *outputs))
