"""Exported TFLite and circle files against LiteRT, onert, the formats' rules and our runtime."""

import json
from collections import Counter

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import layer_cases as cases
from layer_cases import IMAGE, Function, assert_same_outputs, draw_images
from onnx_flow import Flow
from onnx_models import Model, mobilenet, resnet
from onnx_sessions import open_session, run_session, run_tuned, sqnr
from tflite_models import circle, tflite
from tune_tools import run

REFUSED = r"math (erf|a?(sin|cos)h|a(sin|cos|tan)h?) |(div|pow) .*i64$|(and|or|xor) .*i(8|16|64)$"
NETWORKS = [resnet, lambda: mobilenet(2), lambda: mobilenet(3)]
ONE = ["--target", "one"]
U8, I8, I16 = (getattr(tflite.TensorType, name) for name in ("UINT8", "INT8", "INT16"))
KEEP_PARAMETERS = {
    *("AVERAGE_POOL_2D", "MAX_POOL_2D", "CONCATENATION", "RESHAPE", "TRANSPOSE", "SLICE"),
    *("STRIDED_SLICE", "GATHER", "PAD", "PADV2", "MAXIMUM", "MINIMUM"),
}
WEIGHT_AXES = {"CONV_2D": 0, "FULLY_CONNECTED": 0, "DEPTHWISE_CONV_2D": 3}
FIXED_PARAMETERS = {
    I8: {"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0), "SOFTMAX": (1 / 256, -128)},
    U8: {"LOGISTIC": (1 / 256, 0), "TANH": (2 / 256, 128), "SOFTMAX": (1 / 255, 0)},
    I16: {"LOGISTIC": (2**-15, 0), "TANH": (2**-15, 0), "SOFTMAX": (1 / 32767, 0)},
}


def windows(f):
    """What these formats have several ways to say."""
    f.layer("conv {}, {} strides [2, 2] pads [1, 0, 1, 1]", [IMAGE, "=4x3x3x3xf32"], "2x3x2x4xf32")
    f.layer(
        "conv {}, {} bias {} pads [0, 1, 0, 0] groups 2 activation clamp(0.0, 6.0)",
        ["2x5x4x6xf32", "=4x2x2x3xf32", "=4xf32"],
        "2x4x4x4xf32",
    )
    for kind in ["max", "average"]:
        f.layer(f"pool {kind} {{}} window [3, 3] pads [1, 1, 1, 1]", [IMAGE], IMAGE)
        f.layer(f"pool {kind} {{}} window [5, 4]", [IMAGE], "2x1x1x3xf32")
    f.layer("unary {} activation clamp(0.0, inf)", [IMAGE], IMAGE)
    f.layer("binary mul {}, {}", ["2x3x2x2x2x3xf32", "1x1x2x2x1x1xf32"], "2x3x2x2x2x3xf32")


def run_litert(path, samples, kernels=OpResolverType.AUTO):
    """By the names of the signature; with default options unless `kernels` is given."""
    interpreter = Interpreter(str(path), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    runner = interpreter.get_signature_runner()
    count = len(next(iter(samples.values())))
    runs = [runner(**{name: x[i, ...] for name, x in samples.items()}) for i in range(count)]
    names = [port["name"] for port in interpreter.get_output_details()]
    return {name: np.stack([outputs[name] for outputs in runs]) for name in names}


def read_ops(path):
    """The name, inputs and first output of each op, as the format's own package reads them."""
    schema = circle if path.suffix == ".circle" else tflite
    content = path.read_bytes()
    assert content[4:8] == (b"CIR0" if schema is circle else b"TFL3")
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    (graph,) = model.subgraphs
    assert len({tensor.name for tensor in graph.tensors}) == len(graph.tensors)
    for tensor in graph.tensors:
        tensor.data = model.buffers[tensor.buffer].data
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    return [
        (
            names[model.operatorCodes[op.opcodeIndex].builtinCode],
            [graph.tensors[index] for index in op.inputs],
            graph.tensors[op.outputs[0]],
        )
        for op in graph.operators
    ]


def parameters_of(tensor):
    own = tensor.quantization
    return own and (tensor.type, list(own.scale), list(own.zeroPoint))


def check_weights(name, inputs):
    x, weights, bias = inputs
    _, scales, zero_points = parameters_of(weights)
    assert weights.type == x.type
    assert weights.quantization.quantizedDimension == WEIGHT_AXES[name]
    assert len(scales) == len(zero_points) == weights.shape[WEIGHT_AXES[name]]
    assert set(zero_points) == {128 if x.type == U8 else 0}
    assert x.type != I8 or weights.data.view(np.int8).min() >= -127
    assert bias.type == (tflite.TensorType.INT64 if x.type == I16 else tflite.TensorType.INT32)
    np.testing.assert_allclose(bias.quantization.scale, x.quantization.scale * scales, 1e-6)
    assert not bias.quantization.zeroPoint.any()


def check_rules(path):
    """Counts the ops by their name and, if it is quantized, their result's type."""
    least = {U8: 1e-5, I16: 1e-8} if path.suffix == ".circle" else {I8: 0}
    counts = Counter()
    for name, inputs, result in read_ops(path):
        counts[name, result.quantization and result.type] += 1
        if not result.quantization or name == "QUANTIZE":
            continue
        quantized = [x for x in inputs if x.quantization and x.type in FIXED_PARAMETERS]
        for tensor in [*quantized, result]:
            assert tensor.type == result.type, name
            assert tensor.quantization.min is None
            assert tensor.quantization.max is None
            assert tensor.quantization.scale.min() >= np.float32(least[tensor.type]), name
            assert tensor.type != I16 or not tensor.quantization.zeroPoint.any()
            if name in KEEP_PARAMETERS:
                assert parameters_of(tensor) == parameters_of(result), name
        assert inputs[0].quantization, name
        assert len(result.quantization.scale) == 1
        if name in WEIGHT_AXES:
            check_weights(name, inputs)
        if name in FIXED_PARAMETERS[result.type]:
            scale, zero_point = FIXED_PARAMETERS[result.type][name]
            assert parameters_of(result)[1:] == ([np.float32(scale)], [zero_point]), name
    return counts


def export(source, suffix, samples, *options):
    """Gives the file, its summary, and the outputs of the same plan in our runtime."""
    data, recipe, exported = map(source.with_suffix, (".data.npz", ".json", f".out{suffix}"))
    np.savez(data, **samples)
    options = ["--calibration", data, "--save-recipe", recipe, "--json", *options]
    summary = json.loads(run("tune", "compile", source, "-o", exported, *options).stdout)
    ours, _ = run_tuned(source, samples, "--calibration", data, "--recipe", recipe)
    return exported, summary, ours


@pytest.mark.parametrize(
    "add_layers",
    [
        cases.products,
        cases.axes,
        cases.elementwise,
        cases.movement,
        cases.integers,
        cases.bitwise,
        cases.recurrent,
        cases.cached_attention,
        windows,
    ],
)
def test_float_ops_match_our_runtime(tmp_path, add_layers):
    f = Function(skipped=REFUSED)
    add_layers(f)
    source, exported = f.save(tmp_path / "m.mlir"), tmp_path / "m.tflite"
    run("tune", "compile", source, "-o", exported)
    ours, _ = run_tuned(source, f.samples)
    for kernels in (OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
        assert_same_outputs(run_litert(exported, f.samples, kernels), ours)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".tflite", ["--routines", "cpu:qint8"]),
        (".circle", [*ONE, "--routines", "cpu:qint8"]),
        (".circle", [*ONE, "--routines", "cpu:qint16"]),
    ],
)
@pytest.mark.parametrize(
    "add_layers", [cases.products, cases.axes, cases.elementwise, cases.movement, windows]
)
def test_integer_ops_are_as_close_to_float_as_ours(tmp_path, add_layers, suffix, options):
    f = Function(skipped=REFUSED)
    add_layers(f)
    f.round_results()
    source = f.save(tmp_path / "m.mlir")
    exact, _ = run_tuned(source, f.samples)
    exported, _, ours = export(source, suffix, f.samples, *options)
    assert any(kind for name, kind in check_rules(exported) if name not in ("ADD", "QUANTIZE"))
    if suffix == ".tflite":
        theirs = run_litert(exported, f.samples)
    else:
        theirs, _ = run_tuned(exported, f.samples)
    for name, expected in exact.items():
        assert sqnr(expected, theirs[name]) > min(sqnr(expected, ours[name]) - 1, 80), name


@pytest.mark.parametrize("network", NETWORKS)
def test_int8_networks_have_the_measured_error_in_litert(tmp_path, network):
    source, samples = network().save(tmp_path / "m.onnx"), draw_images(count=128)
    exported, summary, ours = export(source, ".tflite", samples, "--routines", "cpu:qint8")
    assert (summary["target"], summary["work_in_8_bits"]) == ("litert", 1)
    assert summary["median_ms"] is summary["search"]["predicted_ms"] is None
    assert [name for name, kind in check_rules(exported) if not kind] == ["DEQUANTIZE"]
    exact = run_session(open_session(source), samples)["logits"]
    theirs = run_litert(exported, samples)["logits"]
    assert sqnr(exact, theirs) == pytest.approx(sqnr(exact, ours["logits"]), abs=0.5)


def test_a_budget_holds_in_litert_with_the_most_work_in_8_bits(tmp_path):
    source, samples = resnet().save(tmp_path / "m.onnx"), draw_images(count=128)
    exact = run_session(open_session(source), samples)["logits"]
    shares = []
    for budget in (20, 36):
        exported, summary, _ = export(source, ".tflite", samples, "--min-sqnr", budget)
        check_rules(exported)
        assert sqnr(exact, run_litert(exported, samples)["logits"]) > budget - 0.5
        shares.append(summary["work_in_8_bits"])
    assert shares[0] > 0.95 > shares[1] > 0

    # Nothing is timed, so another run gives the same file.
    again = tmp_path / "again.tflite"
    options = ["--calibration", source.with_suffix(".data.npz"), "--min-sqnr", 36]
    printed = run("tune", "compile", source, "-o", again, *options).stdout
    assert "% of the work in 8 bits" in printed
    assert "LiteRT, where our times do not hold" in printed
    assert again.read_bytes() == exported.read_bytes()


def test_dead_channels_reports_and_evaluation(tmp_path):
    m = Model()
    weights = m.rng.normal(0, 1, (4, 3, 1, 1)) * np.reshape([1, 0, 1e-12, 1], (4, 1, 1, 1))
    x = m.op("Conv", m.input(1, 3, 20, 20), weights)
    x = m.op("HardSigmoid", m.conv(m.op("Mul", x, m.op("Sigmoid", x)), 4, 4))
    m.conv(x, 4, 4, out="y")
    source, samples = m.save(tmp_path / "m.onnx"), draw_images()
    data, exported = tmp_path / "x.npz", tmp_path / "m.tflite"
    np.savez(data, **samples)
    options = ["--calibration", data, "--routines", "cpu:qint8"]
    run("tune", "compile", source, "-o", exported, *options, "--report", tmp_path / "m.html")
    assert check_rules(exported)["LOGISTIC", I8] == 1
    assert all(kind or name in ("DEQUANTIZE", "TRANSPOSE") for name, kind in check_rules(exported))
    assert " ms" not in (tmp_path / "m.html").read_text()
    exact = run_session(open_session(source), samples)["y"]
    theirs = sqnr(exact, run_litert(exported, samples)["y"])

    twin = tmp_path / "m.tuned"
    run("tune", "compile", source, "-o", twin, *options, "--target", "litert")
    found = json.loads(run("tune", "eval", source, twin, "--validation", data, "--json").stdout)
    assert found["outputs"][0]["sqnr_db"] == pytest.approx(theirs, abs=0.5)


def test_dynamic_matmuls_and_tables(tmp_path):
    m = Flow()
    rows = m.op("Gather", m.random(8192, 32), m.integer("x", 1, 6))
    m.dense(m.op("Tanh", m.op("Add", m.dense(rows, 32, 24), m.random(24))), 24, 8, out="y")
    source = m.save(tmp_path / "m.onnx")
    samples = {"x": np.random.default_rng(0).integers(-8192, 8192, (32, 1, 6))}
    exported, summary, ours = export(source, ".tflite", samples, "--routines", "cpu:qint8dyn")
    assert summary["precisions"]["cpu:qint8dyn"] == 3
    assert exported.stat().st_size < 8192 * 40
    exact = run_session(open_session(source), samples)["y"]
    theirs = run_litert(exported, samples)["y"]
    assert sqnr(exact, theirs) == pytest.approx(sqnr(exact, ours["y"]), abs=0.5)


@pytest.mark.parametrize("mode", ["half_pixel", "align_corners", "asymmetric"])
def test_a_linear_resize_is_the_formats_own_op(tmp_path, mode):
    m = Model()
    options = {"mode": "linear", "coordinate_transformation_mode": mode, "out": "y"}
    m.op("Resize", m.conv(m.input(1, 3, 20, 20), 3, 4), "", "", [1, 4, 50, 31], **options)
    source, samples = m.save(tmp_path / "m.onnx"), draw_images(count=2)
    run("tune", "compile", source, "-o", tmp_path / "m.tflite")
    assert check_rules(tmp_path / "m.tflite")["RESIZE_BILINEAR", None] == 2
    expected = run_session(open_session(source), samples)
    assert_same_outputs(run_litert(tmp_path / "m.tflite", samples), expected)


def gated_classifier():
    """It has each op whose result has fixed parameters, and scales below ONE's least."""
    m = Model()
    x = m.op("Tanh", m.conv(m.input(1, 3, 20, 20), 3, 8, 3))
    x = m.conv(x, 8, 8, 3, group=8)
    x = m.op("Mul", x, m.op("Sigmoid", x))
    faint = m.op("Conv", x, m.random(8, 8, 1, 1, scale=1e-6))
    x = m.op("Concat", m.op("Add", x, faint), m.op("Sigmoid", m.conv(x, 8, 4)), axis=1)
    x = m.op("AveragePool", x, kernel_shape=[5, 5], strides=[5, 5])
    x = m.op("Flatten", m.op("Relu", m.conv(x, 12, 8, 3, group=2)))
    m.op("Softmax", m.op("Gemm", x, m.random(10, 128, scale=0.2), m.random(10), transB=1), out="y")
    return m


@pytest.mark.parametrize("port", ["int8", "uint8"])
def test_integer_ports_give_an_integer_file_that_exports_again(tmp_path, port):
    source, samples = gated_classifier().save(tmp_path / "m.onnx"), draw_images(count=64)
    options = ["--routines", "cpu:qint8", "--input-type", port, "--output-type", port]
    exported, _, ours = export(source, ".tflite", samples, *options)
    counts = check_rules(exported)
    assert all(kind for _, kind in counts)
    assert counts["SOFTMAX", I8] == counts["TANH", I8] == counts["AVERAGE_POOL_2D", I8] == 1
    scale, zero_point = Interpreter(str(exported)).get_input_details()[0]["quantization"]
    limits = np.iinfo(port)
    stored = np.clip(np.rint(samples["x"] / scale) + zero_point, limits.min, limits.max)
    theirs = run_litert(exported, {"x": stored.astype(port)})["y"]
    assert theirs.dtype == port
    assert np.abs(theirs.astype(int) - ours["y"]).mean() < 0.5

    again = tmp_path / "again.tflite"
    run("tune", "compile", exported, "-o", again)
    assert all(kind for _, kind in check_rules(again))
    repeated = run_litert(again, {"x": stored.astype(port)})["y"]
    assert np.abs(theirs.astype(int) - repeated).mean() < 0.1


def test_a_sources_weights_keep_their_zero_points(tmp_path):
    m = Model()

    def rounded(x, **name):
        step = [np.float32(0.1), np.uint8(128)]
        return m.op("DequantizeLinear", m.op("QuantizeLinear", x, *step), *step, **name)

    x = rounded(m.input(1, 3, 20, 20))
    for count, zero_point in [((), 100), (20, 128), (20, 120)]:
        scales = m.rng.uniform(0.002, 0.004, count).astype(np.float32)
        stored = m.rng.integers(1, 256, (20, 20), np.uint8)
        weights = m.op("DequantizeLinear", stored, scales, np.full(count, zero_point, np.uint8))
        x = rounded(m.op("MatMul", x, weights), out=f"y{zero_point}")
    source, exported = m.save(tmp_path / "m.onnx"), tmp_path / "m.tflite"
    printed = run("tune", "compile", source, "-o", exported).stdout
    assert "LiteRT has no int8 for its weights' zero point" in printed
    types = [result.type for name, _, result in read_ops(exported) if name == "FULLY_CONNECTED"]
    assert types == [U8, I8, tflite.TensorType.FLOAT32]
    samples = draw_images(count=2)
    expected = run_session(open_session(source), samples)["y120"]
    assert sqnr(expected, run_litert(exported, samples)["y120"]) > 40


def test_ports_that_share_a_value_or_are_constant(tmp_path):
    source = tmp_path / "m.mlir"
    source.write_text(cases.SHARED_PORTS)
    run("tune", "compile", source, "-o", tmp_path / "m.tflite")
    runner = Interpreter(str(tmp_path / "m.tflite")).get_signature_runner()
    got = {name: value[0] for name, value in runner(x=np.ones(2, np.float32)).items()}
    assert got == {"x": 1, "copy": 1, "a": 4, "b": 4, "constant": 3}


def test_a_mixed_circle_file_keeps_ones_rules_and_its_error(tmp_path):
    source, samples = gated_classifier().save(tmp_path / "m.onnx"), draw_images(count=64)
    steps = tmp_path / "steps"
    options = [*ONE, "--bisection", "front", "--qerror-ratio", 0.7, "--save-intermediate", steps]
    exported, _, ours = export(source, ".circle", samples, *options)
    counts = check_rules(exported)
    assert counts["CONV_2D", I16] > 0
    assert counts["CONV_2D", U8] > 0
    assert counts["QUANTIZE", U8] > 0
    exact = run_session(open_session(source), samples)["y"]
    again, _ = run_tuned(exported, samples)
    assert sqnr(exact, again["y"]) == pytest.approx(sqnr(exact, ours["y"]), abs=0.1)

    count = len(list(steps.glob("Configuration_*.mpq.json")))
    files = sorted(steps.glob("quantized_*"))
    assert [file.name for file in files] == [f"quantized_{n + 1}.mpq.circle" for n in range(count)]
    assert len({frozenset(check_rules(file).items()) for file in files}) == count > 1


@pytest.mark.parametrize(("port", "kind"), [("uint8", U8), ("int16", I16)])
def test_a_circle_file_can_be_all_integers(tmp_path, port, kind):
    source = gated_classifier().save(tmp_path / "m.onnx")
    routines = "cpu:qint8" if kind == U8 else "cpu:qint16"
    options = [*ONE, "--routines", routines, "--input-type", port, "--output-type", port]
    counts = check_rules(export(source, ".circle", draw_images(), *options)[0])
    assert {own for _, own in counts} == {kind}
    assert counts["SOFTMAX", kind] == counts["TANH", kind] == 1


@pytest.mark.parametrize("network", NETWORKS[:2])
def test_uint8_circle_files_run_in_onert(tmp_path, network):
    onert = pytest.importorskip("onert", reason="it has wheels for few platforms")
    source, samples = network().save(tmp_path / "m.onnx"), draw_images(count=128)
    exported, _, ours = export(source, ".circle", samples, *ONE, "--routines", "cpu:qint8")
    session = onert.infer.session(str(exported))
    theirs = np.stack([session.infer([x])[0].copy() for x in samples["x"]])
    exact = run_session(open_session(source), samples)["logits"]
    assert sqnr(exact, theirs) == pytest.approx(sqnr(exact, ours["logits"]), abs=0.5)


@pytest.mark.parametrize(("name", "options"), [("TFLite", []), ("circle", ONE)])
def test_ops_that_the_target_lacks_are_refused_by_name(tmp_path, name, options):
    m = Flow()
    x = m.op("Erf", m.op("Erf", m.input(2, 2), out="first"))
    m.op("Asin", x, out="y")
    exported = tmp_path / f"m.{name.lower()}"
    arguments = ["compile", m.save(tmp_path / "m.onnx"), "-o", exported, *options]
    assert (
        f"ops with no export to {name}: math asin (layer 'y'), math erf (layer 'first' and 1 more)"
        in run("tune", *arguments, status=1).stderr
    )
    m.op("NonZero", x, out="z")
    m.save(tmp_path / "m.onnx")
    assert (
        f"is a nonzero, which has no export to {name}" in run("tune", *arguments, status=1).stderr
    )
    assert not exported.exists()


@pytest.mark.parametrize(
    ("output", "options", "status", "message"),
    [
        ("o.tflite", ONE, 2, "--target is one, but 'o.tflite' is a file for LiteRT"),
        ("o.tflite", ["--target", "tflite"], 2, "expected litert, onnxruntime or one"),
        ("o.tflite", ["--rotate", "on"], 2, "--rotate does not apply to LiteRT"),
        ("o.tflite", ["--routines", "cpu:qint16"], 1, "LiteRT has no cpu:qint16"),
        ("o.tflite", ["--pin", "logits=cpu:qint16x8"], 1, "LiteRT has no int16x8"),
        ("o.circle", [*ONE, "--routines", "cpu,cpu:qint8dyn"], 1, "ONE has no cpu:qint8dyn"),
        ("o.circle", ["--min-sqnr", 20], 2, "to quantize it, add --target one"),
        ("o.tflite", ["--recipe", "r.json"], 1, "made for our runtime, not LiteRT"),
    ],
)
def test_what_a_target_cannot_do_is_refused(tmp_path, output, options, status, message):
    resnet().save(tmp_path / "m.onnx")
    np.savez(tmp_path / "x.npz", **draw_images())
    if "--recipe" in options:
        run("tune", "compile", "m.onnx", "-o", "m.tuned", "--save-recipe", "r.json", cwd=tmp_path)
    arguments = ["compile", "m.onnx", "-o", output, "--calibration", "x.npz", *options]
    assert message in run("tune", *arguments, status=status, cwd=tmp_path).stderr
    assert not (tmp_path / output).exists()


def test_softplus_keeps_its_small_values(tmp_path):
    m = Model()
    m.op("Softplus", m.input(1, 60), out="y")
    run("tune", "compile", m.save(tmp_path / "m.onnx"), "-o", tmp_path / "m.tflite")
    x = np.linspace(-25, 5, 60, dtype=np.float32).reshape(1, 1, 60)
    found = run_litert(tmp_path / "m.tflite", {"x": x})["y"]
    np.testing.assert_allclose(found, np.log1p(np.exp(np.float64(x))), rtol=1e-4)


def test_a_single_scale_has_no_axis(tmp_path):
    m = Model()
    m.op("Conv", m.input(1, 4, 6, 6), m.random(4, 1, 3, 3), group=4)
    options = "--calibration", "random", "--routines", "cpu:qint8", "--granularity", "tensor"
    run("tune", "compile", m.save(tmp_path / "m.onnx"), "-o", tmp_path / "m.tflite", *options)
    ops = {name: inputs for name, inputs, _ in read_ops(tmp_path / "m.tflite")}
    assert ops["DEPTHWISE_CONV_2D"][1].quantization.quantizedDimension == 0
