"""--state and TFLite's variables, from the source to a session."""

import json

import numpy as np
import onnx
import pytest
from run_time_cases import assert_same, draw, expect

import tflite_models
import tune_mlir
from onnx_flow import Flow
from test_tflite_recurrent import TANH
from test_tflite_recurrent import cell as lstm
from tune_tools import run, translate

STATE = {"h": "next"}


def cell():
    m = Flow()
    x, h = m.input("batch", 3), m.input("batch", 4, name="h")
    m.op("Tanh", m.op("Add", m.dense(x, 3, 4), m.dense(h, 4, 4)), out="next")
    m.op("Cast", "next", to=onnx.TensorProto.INT32, out="whole")
    return m.proto(m.dense("next", 4, 2, out="y"), "next", "whole")


@pytest.fixture
def path(tmp_path):
    onnx.save(cell(), tmp_path / "cell.onnx")
    return tmp_path / "cell.onnx"


@pytest.mark.parametrize("options", [{}, {"dim": {"batch": [1, 4]}}])
def test_a_session_matches_onnx_runtime(options):
    model = tune_mlir.compile(cell(), state=STATE, **options)
    session = model.session()
    for batch in 1, 3:
        h = np.zeros((batch, 4), np.float32)
        for step in range(4):
            x = draw(batch, 3, seed=step)
            [(y, h, whole)] = expect(cell(), [{"x": x, "h": h}])
            assert_same([*session.run(x).values(), session.state["h"]], [y, whole, h])
        session.reset()


def test_state_that_grows_starts_empty():
    m = Flow()
    m.op("Concat", m.input("seen", 2, name="h"), m.input("new", 2), axis=0, out="next")
    session = tune_mlir.compile(m.proto(m.total("next"), "next"), state=STATE).session()
    chunks = [draw(count, 2) for count in (3, 1, 40, 2)]
    for chunk in chunks:
        session.run(chunk)
    np.testing.assert_array_equal(session.state["h"], np.concatenate(chunks))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.run(draw(2, 3)), "axis 0 of input 'h' is 1"),
        (lambda s: s.run(draw(1, 4)), r"has shape \(1, 4\), expected \(batch, 3\)"),
        (lambda s: s.run(np.zeros((1, 3))), "has type float64"),
        (lambda s: s.run({"z": draw(1, 3)}), "no input 'z'"),
        (lambda s: s.run({"x": draw(1, 3), "h": draw(1, 4)}), "'h' is state"),
        (lambda s: s.set({"h": draw(1, 4), "x": draw(3)}), "input 'x' has shape"),
        (lambda s: s.feed([1]), "no decoder"),
    ],
)
def test_a_mistake_leaves_the_state(call, message):
    session = tune_mlir.compile(cell(), state=STATE).session()
    session.run(draw(1, 3))
    before = session.state["h"]
    with pytest.raises(tune_mlir.UsageError, match=message):
        call(session)
    np.testing.assert_array_equal(session.state["h"], before)


def test_the_tools_carry_state(path):
    ir, tuned = path.with_suffix(".mlir"), path.with_suffix(".tuned")
    translate(path, "--state", "h=next", "-o", ir)
    assert "state       h = next" in run("tune", "compile", ir, "-o", tuned).stdout
    assert "state  h = next" in run("tune", "inspect", tuned).stdout
    found = json.loads(run("tune", "inspect", tuned, "--json").stdout)
    assert found["states"] == [{"input": "h", "output": "next"}]
    assert tune_mlir.load(tuned).states == STATE

    ir.write_text(ir.read_text().replace('h = "next"', 'h = "y"'))
    assert "cannot be the next input" in run("tune", "compile", ir, "-o", tuned, status=1).stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--state h", 2, "expected an input and an output"),
        ("--state h=next --state x=next", 2, "names 'next' twice"),
        ("--state g=next", 1, "'g', which is not an input"),
        ("--state h=nest", 1, "'nest', which is not an output; did you mean 'next'"),
        ("--state h=y", 1, "has shape batch x 2, so it cannot be the next input 'h'"),
        ("--state h=whole", 1, "is i32, so it cannot be the next input 'h', which is f32"),
        ("--state h=next --input-type h=float16", 1, "give both the same type"),
        ("--state h=next --input-type h=int8 --output-type next=int8", 1, "cannot become int8"),
    ],
)
def test_bad_options_are_named(path, options, status, message):
    tuned = path.with_suffix(".tuned")
    assert (
        message in run("tune", "compile", path, "-o", tuned, *options.split(), status=status).stderr
    )


def test_state_takes_another_type_only_by_name():
    model = tune_mlir.compile(cell(), state=STATE, input_type="float16", output_type="float16")
    assert [port.type for port in model.inputs + model.outputs] == [
        "f16",
        "f32",
        "f16",
        "f32",
        "i32",
    ]
    types = {"input_type": {"h": "float16"}, "output_type": {"next": "float16"}}
    session = tune_mlir.compile(cell(), state=STATE, **types).session()
    exact = model.session()
    for step in range(3):
        x = draw(1, 3, seed=step)
        np.testing.assert_allclose(session.run(x)["y"], exact.run(x.astype("f2"))["y"], atol=0.01)
    assert session.state["h"].dtype == np.float16


def handle(m, name):
    return m.op("VAR_HANDLE", dtype="resource", name=name, container="", sharedName=name)


def assign(m, name, value):
    m.op("ASSIGN_VARIABLE", handle(m, name), value, dtype=[])


def read(m, name, shape, dtype="float32", **details):
    index = m.op("READ_VARIABLE", handle(m, name), dtype=dtype, **details)
    m.graph.tensors[index].shape = list(shape)
    return index


def call_once(m, initialize):
    def build(inner):
        initialize(inner)
        return []

    m.op("CALL_ONCE", dtype=[], initSubgraphIndex=m.subgraph([], build))


def assert_streams_as_litert(path, states, steps=0):
    model = tune_mlir.compile(path)
    assert model.states == {name: name + ".next" for name in states}
    model.save(path.with_suffix(".tuned"))
    session = tune_mlir.load(path.with_suffix(".tuned")).session()
    (chunks,) = tflite_models.random_inputs(path, samples=6).values()
    expected = tflite_models.run_litert(path, {"x": chunks})
    for _ in range(2):
        runs = [session.run(chunk) for chunk in chunks]
        actual = {name: np.stack([outputs[name] for outputs in runs]) for name in runs[0]}
        tflite_models.assert_close(actual, expected, steps)
        session.reset()


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("RNN", (2, 2)), ("LSTM", (2, 2)), ("UNIDIRECTIONAL_SEQUENCE_LSTM", (-1, 1, 2))],
)
def test_a_recurrent_op_of_one_step_streams(tmp_path, kind, shape):
    m = tflite_models.Model()
    names = ["h"] if kind == "RNN" else ["h", "c"]
    weights = [m.random(3, 2), m.random(3, 3), m.random(3)] if kind == "RNN" else lstm(m)
    held = [m.variable(abs(shape[0]), 3, name=name) for name in names]
    m.op(kind, m.input(*shape), *weights, *held, **TANH)
    assert_streams_as_litert(m.save(tmp_path / "m.tflite"), names)


def test_variables_match_litert(tmp_path):
    def initialize(g):
        assign(g, "sum", g.random(2, 3))
        assign(g, "count", g.op("FILL", [1], g.constant(7), dtype="int32"))
        assign(g, "frozen", g.random(3))

    m = tflite_models.Model()
    x = m.input(2, 3)
    call_once(m, initialize)
    before = read(m, "sum", (2, 3))
    assign(m, "scratch", m.op("MUL", x, read(m, "frozen", (3,))))
    assign(m, "sum", m.op("ADD", before, read(m, "scratch", (2, 3))))
    count = read(m, "count", (1,), "int32")
    assign(m, "count", m.op("ADD", count, [1]))
    y = m.op("SUB", read(m, "sum", (2, 3)), m.op("TANH", before))
    path = m.save(tmp_path / "m.tflite", y, count)
    assert_streams_as_litert(path, ["sum", "count"])
    compared = run("tune", "eval", path, path.with_suffix(".tuned"), "--validation", "random")
    assert "identical" in compared.stdout


def test_a_quantized_ring_buffer_matches_litert(tmp_path):
    grid = {"dtype": "int8", "quantization": (0.1, -20)}
    m = tflite_models.Model()
    x = m.input(1, 4, **grid)
    call_once(m, lambda g: assign(g, "ring", g.constant(np.full((3, 4), 5, np.int8), **grid)))
    window = m.op("CONCATENATION", read(m, "ring", (3, 4), **grid), x, **grid)
    assign(m, "ring", m.op("SLICE", window, [1, 0], [3, 4], **grid))
    y = m.op("REDUCE_MAX", window, [0], **grid)
    assert_streams_as_litert(m.save(tmp_path / "m.tflite", y, window), ["ring"])


def assign_in_a_branch(m, x):
    def assigns(g, x):
        assign(g, "v", x)
        return g.op("ABS", x)

    m.branch(m.input(1, dtype="bool"), [x], assigns, assigns)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda m, x: None, "nothing assigns variable 'v'"),
        (lambda m, x: assign(m, "v", m.op("CONCATENATION", x, x)), "cannot be the next input 'v'"),
        (lambda m, x: m.op("ASSIGN_VARIABLE", handle(m, "v"), dtype=[]), "expected 2 inputs"),
        (lambda m, x: m.op("CALL_ONCE", dtype=[], initSubgraphIndex=0), "calls itself"),
        (lambda m, x: m.op("CALL_ONCE", dtype=[], initSubgraphIndex=9), "calls subgraph 9"),
        (assign_in_a_branch, "variables that are assigned within IF or WHILE"),
    ],
)
def test_variables_that_are_refused(tmp_path, write, message):
    m = tflite_models.Model()
    x = m.input(2)
    y = m.op("ADD", x, read(m, "v", (2,)))
    write(m, x)
    assert message in tflite_models.refusal(m.save(tmp_path / "m.tflite", y))
