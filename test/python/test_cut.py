"""--output-tensor and --input-value, and the refusals that suggest them."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper

import tflite_models
from onnx_models import Model
from onnx_sessions import run_tuned
from tune_tools import run, translate

X = np.random.default_rng(0).normal(size=(3, 2, 2)).astype(np.float32)


def with_a_tail(path):
    m = Model()
    m.op("Mul", m.op("Neg", m.input(2, 2), out="negated"), 2.0, out="doubled")
    m.op("Add", m.op("Det", "doubled"), m.input(1, name="threshold"))
    return m.save(path)


def with_a_setting(path):
    def branch(op):
        output = helper.make_tensor_value_info(op, TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(op, ["x"], [op])], op, [], [output])

    m = Model()
    m.input(2, 2)
    is_high = m.op("Equal", m.input(name="rate", element=TensorProto.INT32), np.int32(16000))
    y = m.op("If", is_high, then_branch=branch("Neg"), else_branch=branch("Abs"))
    m.op("Mul", y, m.input("n", name="gains"), out="y")
    return m.save(path)


def test_a_model_ends_where_its_refusal_suggests(path):
    assert translate(with_a_tail(path), status=1).stderr.endswith("give --output-tensor doubled\n")
    ends = "--output-tensor", "doubled", "--output-tensor", "negated"
    outputs, summary = run_tuned(path, {"x": X}, *ends)
    assert [port["name"] for port in summary["inputs"]] == ["x"]
    assert list(outputs) == ["doubled", "negated"]
    np.testing.assert_array_equal(outputs["doubled"], -2 * X)
    files = path, path.with_suffix(".tuned"), "--validation", path.with_suffix(".in.npz")
    assert json.loads(run("tune", "eval", *files, *ends, "--json").stdout)["samples"] == 3


def test_a_refusal_suggests_a_value_for_an_input(path):
    m = Model()
    m.op("CumSum", m.input(2, 2), m.input(name="axis", element=TensorProto.INT32), out="y")
    assert "give --input-value axis=VALUE" in translate(m.save(path), status=1).stderr
    outputs, _ = run_tuned(path, {"x": X}, "--input-value", "axis=1")
    np.testing.assert_array_equal(outputs["y"], X.cumsum(axis=2))


@pytest.mark.parametrize(("rate", "expected"), [(16000, -X), (8000, np.abs(X))])
def test_an_input_becomes_a_constant(path, rate, expected):
    assert "scf.if" in translate(with_a_setting(path)).stdout
    values = "--input-value", f"rate={rate}", "--input-value", "gains=0.5,-2"
    np.testing.assert_array_equal(run_tuned(path, {"x": X}, *values)[0]["y"], expected * [0.5, -2])
    assert "scf.if" not in translate(path, *values).stdout
    np.savez(path.with_name("more.npz"), x=X, rate=np.int32([1, 2, 3]))
    files = path.with_suffix(".tuned"), "--input", path.with_name("more.npz")
    refused = run("tune-run", *files, "-o", path.with_name("o.npz"), status=1)
    assert "has an array for input 'rate'" in refused.stderr


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("--output-tensor=gainz", 1, "no tensor of the model; did you mean 'gains'?"),
        ("--input-value=y=1", 1, "'y', which is not an input"),
        ("--input-value=rate=1.5", 1, "input 'rate': --input-value has '1.5', expected"),
        ("--input-value=rate=5000000000", 1, "expected a value of type i32"),
        ("--input-value=rate=1,2", 1, "has 2 values, expected 1"),
        ("--input-value=rate", 2, "expected a name and values"),
    ],
)
def test_mistakes_are_named(path, option, status, message):
    assert message in translate(with_a_setting(path), option, status=status).stderr


def test_both_apply_to_tflite(tmp_path):
    m = tflite_models.Model()
    y = m.op("MUL", m.input(2, 2), m.input(1, name="gain"), name="scaled")
    m.op("MATRIX_DIAG", y)
    path = m.save(tmp_path / "m.tflite")
    assert "give --output-tensor scaled" in tflite_models.refusal(path)
    outputs, _ = run_tuned(path, {"x": X}, "--output-tensor=scaled", "--input-value=gain=3")
    np.testing.assert_array_equal(outputs["scaled"], 3 * X)
