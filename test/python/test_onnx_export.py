"""Exported models against our runtime, ONNX's checker and ONNX Runtime."""

import json
import re
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest

from layer_cases import (
    SHARED_PORTS,
    Function,
    assert_same_outputs,
    axes,
    bitwise,
    cached_attention,
    draw_images,
    elementwise,
    integers,
    movement,
    products,
    recurrent,
    scatters,
)
from onnx_flow import Flow
from onnx_models import Model, mobilenet, resnet
from onnx_sessions import open_session, run_session, run_tuned, sqnr
from tune_tools import run


def check_export(path):
    """The model passes ONNX's checker and imports again."""
    onnx.checker.check_model(str(path), full_check=True)
    run("tune-translate", "--import-onnx", path)


def count_ops(path):
    return Counter(node.op_type for node in onnx.load(str(path)).graph.node)


@pytest.mark.parametrize(
    "add_layers",
    [
        products,
        axes,
        elementwise,
        movement,
        integers,
        scatters,
        bitwise,
        recurrent,
        cached_attention,
    ],
)
def test_float_ops_match_our_runtime(tmp_path, add_layers):
    f = Function()
    add_layers(f)
    source, exported = f.save(tmp_path / "m.mlir"), tmp_path / "m.onnx"
    run("tune-translate", "--export-onnx", source, "-o", exported)
    check_export(exported)
    ours, _ = run_tuned(source, f.samples)
    theirs = run_session(open_session(exported), f.samples)
    assert_same_outputs(theirs, ours)


def compile_both(source, samples, *options):
    """Gives the float outputs, those of the .tuned file, and the exported model."""
    recipe, data = source.with_suffix(".json"), source.with_suffix(".calibration.npz")
    exported = source.with_suffix(".qdq.onnx")
    np.savez(data, **samples)
    exact, _ = run_tuned(source, samples)
    ours, _ = run_tuned(source, samples, "--calibration", data, "--save-recipe", recipe, *options)
    run("tune", "compile", source, "-o", exported, "--calibration", data, "--recipe", recipe)
    check_export(exported)
    return exact, ours, exported


def assert_as_close(exact, ours, theirs):
    for name, expected in exact.items():
        assert theirs[name].shape == expected.shape, name
        assert sqnr(expected, theirs[name]) > min(sqnr(expected, ours[name]) - 1, 80), name


@pytest.mark.parametrize("precision", ["cpu:qint8", "cpu:qint16x8", "cpu:qint16"])
@pytest.mark.parametrize("add_layers", [products, axes, elementwise, movement])
def test_integer_ops_are_as_close_to_float_as_ours(tmp_path, add_layers, precision):
    f = Function()
    add_layers(f)
    f.round_results()
    source = f.save(tmp_path / "m.mlir")
    exact, ours, exported = compile_both(source, f.samples, "--routines", precision)
    assert count_ops(exported)["QuantizeLinear"] > 0
    assert_as_close(exact, ours, run_session(open_session(exported), f.samples))


def count_fused_ops(path):
    """The ops that ONNX Runtime makes of the model."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path.with_suffix(".fused.onnx"))
    options.log_severity_level = 3
    onnxruntime.InferenceSession(str(path), options)
    return count_ops(options.optimized_model_filepath)


def list_byte_weights(path):
    """Those that ONNX Runtime gives to kernels which sum pairs of products in 16 bits."""
    count_fused_ops(path)
    graph = onnx.load(path.with_suffix(".fused.onnx")).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    places = {"QLinearConv": 3, "QGemm": 3, "QLinearMatMul": 3, "MatMulIntegerToFloat": 1}
    for node in graph.node:
        if node.op_type in places:
            weights = constants[node.input[places[node.op_type]]]
            groups = [field.i for field in node.attribute if field.name == "group"]
            if groups != [len(weights)] or weights.shape[1] != 1:
                yield weights


@pytest.mark.parametrize(
    ("network", "fused_convs"), [(resnet, 5), (lambda: mobilenet(2), 8), (lambda: mobilenet(3), 4)]
)
def test_networks(tmp_path, network, fused_convs):
    source, samples = network().save(tmp_path / "m.onnx"), draw_images()
    exact, ours, exported = compile_both(source, samples, "--routines", "cpu:qint8")
    assert_as_close(exact, ours, run_session(open_session(exported), samples))
    assert count_ops(exported)["Transpose"] == 0
    fused = count_fused_ops(exported)
    assert (fused["QLinearConv"], fused["QGemm"]) == (fused_convs, 1)

    # The recipe was made for 8-bit weights, whose values stay.
    assert {weights.dtype.name for weights in list_byte_weights(exported)} == {"uint8"}
    optimized = onnxruntime.InferenceSession(str(exported))
    assert_as_close(exact, ours, run_session(optimized, samples))

    # Imported again, it has the same integers and needs no samples.
    again, summary = run_tuned(exported, samples)
    assert summary["calibration"]["method"] == "source"
    assert sqnr(ours["logits"], again["logits"]) > sqnr(exact["logits"], ours["logits"])


@pytest.mark.parametrize(("network", "convs"), [(resnet, 8), (lambda: mobilenet(3), 16)])
def test_a_plan_for_onnx_runtime_has_its_rounding_points(tmp_path, network, convs):
    source, samples = network().save(tmp_path / "m.onnx"), draw_images(count=128)
    data, exported = tmp_path / "x.npz", tmp_path / "out.onnx"
    np.savez(data, **samples)
    options = ["--calibration", data, "--validation", data, "--routines", "cpu:qint8", "--json"]
    summary = json.loads(run("tune", "compile", source, "-o", exported, *options).stdout)
    assert (summary["target"], summary["median_ms"]) == ("onnxruntime", None)
    fused = count_fused_ops(exported)
    assert fused["QLinearConv"] == convs
    assert fused["Conv"] == fused["FusedConv"] == fused["Add"] == 0
    exact = run_session(open_session(source), samples)["logits"]
    theirs = run_session(onnxruntime.InferenceSession(str(exported)), samples)["logits"]
    assert summary["error"]["outputs"][0]["sqnr_db"] == pytest.approx(sqnr(exact, theirs), abs=0.5)


def test_a_budget_is_met_with_what_onnx_runtime_runs_in_integers(tmp_path):
    source, samples = resnet().save(tmp_path / "m.onnx"), draw_images(count=128)
    data, exported = tmp_path / "x.npz", tmp_path / "out.onnx"
    np.savez(data, **samples)
    options = ["--calibration", data, "--min-sqnr", 36, "--json"]
    summary = json.loads(run("tune", "compile", source, "-o", exported, *options).stdout)
    assert {name for name, count in summary["precisions"].items() if count} == {"cpu", "cpu:qint8"}
    exact = run_session(open_session(source), samples)["logits"]
    theirs = run_session(onnxruntime.InferenceSession(str(exported)), samples)["logits"]
    assert sqnr(exact, theirs) > 36 - 0.5


@pytest.mark.parametrize("effort", ["normal", "high"])
def test_no_pair_of_products_can_saturate(tmp_path, effort):
    source, samples = mobilenet(2).save(tmp_path / "m.onnx"), draw_images()
    data, exported, recipe = (tmp_path / name for name in ("x.npz", "out.onnx", "r.json"))
    np.savez(data, **samples)
    given = ["--calibration", data, "--validation", data]
    options = ["--routines", "cpu:qint8", "--effort", effort, "--save-recipe", recipe, "--json"]
    summary = json.loads(run("tune", "compile", source, "-o", exported, *given, *options).stdout)
    found = list(list_byte_weights(exported))
    assert len(found) > 3
    for weights in found:
        assert weights.dtype == np.int8
        assert 2 * 255 * np.abs(weights.astype(int)).max() < 2**15
    assert ("round-weights" in {step["step"] for step in summary["recovery"]}) == (effort == "high")

    # The summary is about the weights that were written.
    exact = run_session(open_session(source), samples)["logits"]
    theirs = run_session(onnxruntime.InferenceSession(str(exported)), samples)["logits"]
    ours = run_tuned(source, samples, *given, "--recipe", recipe)[0]["logits"]
    assert sqnr(ours, theirs) > sqnr(exact, ours)
    assert summary["error"]["outputs"][0]["sqnr_db"] == pytest.approx(sqnr(exact, theirs), abs=1)


def test_a_quantized_source_keeps_its_values_and_cannot_saturate(tmp_path):
    m = Model()

    def rounded(x):
        return m.op("DequantizeLinear", m.op("QuantizeLinear", x, *step), *step)

    step = [np.float32(1), np.uint8(0)]
    weights = m.op("DequantizeLinear", np.full((16, 4), 127, np.int8), np.float32(2**-11))
    rounded(m.op("MatMul", rounded(m.input(1, 16)), weights))
    exported = tmp_path / "out.onnx"
    run("tune", "compile", m.save(tmp_path / "m.onnx"), "-o", exported)
    assert [weights.dtype for weights in list_byte_weights(exported)] == [np.uint8]
    session = onnxruntime.InferenceSession(str(exported))
    np.testing.assert_allclose(session.run(None, {"x": np.full((1, 16), 255, "f")})[0], 253, 0, 0.1)


def test_a_float_layer_stays_float_in_onnx_runtime(tmp_path):
    m = Model()
    first = m.conv(m.input(1, 3, 20, 20), 3, 3, 3)
    m.conv(m.op("Mul", first, m.conv(first, 3, 3, 3, out="middle")), 3, 3)
    config = tmp_path / "m.mpq.json"
    config.write_text('{"layers": [{"name": "middle", "dtype": "float32"}]}')
    *_, exported = compile_both(m.save(tmp_path / "m.onnx"), draw_images(), "--mpq-config", config)
    assert count_fused_ops(exported)["QLinearConv"] == 1


def test_dynamic_layers_keep_their_integer_weights(tmp_path):
    m = Model()
    m.op("Add", m.op("MatMul", m.input(1, 5, 32), m.random(32, 16)), m.random(16))
    samples = draw_images((1, 5, 32))
    exact, ours, exported = compile_both(
        m.save(tmp_path / "m.onnx"), samples, "--routines", "cpu:qint8dyn", "--rotate", "off"
    )
    assert count_ops(exported) == {"DequantizeLinear": 1, "MatMul": 1, "Add": 1}
    assert_as_close(exact, ours, run_session(open_session(exported), samples))


def test_ports_that_share_a_value_or_are_constant(tmp_path):
    source, exported = tmp_path / "m.mlir", tmp_path / "m.onnx"
    source.write_text(SHARED_PORTS)
    run("tune-translate", "--export-onnx", source, "-o", exported)
    check_export(exported)
    got = run_session(open_session(exported), {"x": np.ones((1, 2), np.float32)})
    assert {k: v[0, 0] for k, v in got.items()} == {
        "x": 1,
        "copy": 1,
        "a": 4,
        "b": 4,
        "constant": 3,
    }


def test_external_data(tmp_path):
    source, samples = resnet().save(tmp_path / "m.onnx"), draw_images(count=2)
    ir, exported = tmp_path / "m.mlir", tmp_path / "out.onnx"
    run("tune-translate", "--import-onnx", source, "-o", ir)
    run("tune-translate", "--export-onnx", ir, "--external-data", "-o", exported)
    assert (tmp_path / "out.onnx.data").stat().st_size > 16 * 16 * 9 * 4
    check_export(exported)
    expected, got = (run_session(open_session(path), samples) for path in (source, exported))
    np.testing.assert_allclose(got["logits"], expected["logits"], 1e-4, 1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("func.func @a() { return }\nfunc.func @b() { return }", "found 2 functions"),
        ("not IR", "error"),
        (
            """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
              %0 = tune.unary "a" %x {tune.precision = "cpu:qint8"}
                  : (tensor<2xf32>) -> tensor<2xf32>
              return %0 : tensor<2xf32> }""",
            "run tune-quantize first",
        ),
    ],
)
def test_a_refusal_leaves_no_file(tmp_path, text, message):
    (tmp_path / "m.mlir").write_text(text)
    arguments = ["--export-onnx", tmp_path / "m.mlir", "-o", tmp_path / "m.onnx"]
    assert re.search(message, run("tune-translate", *arguments, status=1).stderr)
    assert [path.name for path in tmp_path.iterdir()] == ["m.mlir"]


@pytest.mark.parametrize(
    ("op", "build"),
    [
        ("nonzero", lambda m, x: m.op("NonZero", x, out="y")),
        (
            "read_size",
            lambda m, x: m.branch(m.flag("c"), lambda: x, lambda: m.op("Neg", x), out="y"),
        ),
        ("begin", lambda m, x: m.repeat(3, [x], lambda i, y: m.op("Neg", y), out="y")),
    ],
)
def test_what_depends_on_data_is_refused_by_name(tmp_path, op, build):
    m = Flow()
    build(m, m.input(2))
    exported = tmp_path / "out.onnx"
    error = run("tune", "compile", m.save(tmp_path / "m.onnx"), "-o", exported, status=1).stderr
    assert f"layer 'y:{op}' is a {op}, which has no export to ONNX" in error
    assert not exported.exists()
