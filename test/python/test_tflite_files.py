"""TFLite and circle files: names, shapes, stored weights, refusals and damage."""

import numpy as np
import pytest

from tflite_models import (
    Activation,
    Model,
    assert_close,
    assert_matches_litert,
    circle,
    open_litert,
    random_inputs,
    refusal,
    run_litert,
    run_tune,
    tflite,
    translate,
)
from tune_tools import run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


def network(schema=tflite, shape=(1, 6, 6, 3)):
    m = Model(schema)
    x = m.conv(m.input(*shape), 3, 4, fusedActivationFunction=Activation.RELU)
    x = m.op("MAX_POOL_2D", x, filterHeight=2, filterWidth=2, strideH=2, strideW=2)
    x = m.op("STRIDED_SLICE", x, [0, 1], [1, 3], [1, 1])
    x = m.op("MEAN", m.op("PAD", x, [[0, 0], [1, 0], [0, 1], [0, 0]]), [1, 2])
    m.op("SOFTMAX", m.op("FULLY_CONNECTED", x, m.random(5, 4), None), beta=1.0, name="y")
    return m


@pytest.mark.parametrize("schema", [tflite, circle], ids=["tflite", "circle"])
@pytest.mark.parametrize("outside", [False, True])
def test_format_is_found_by_content(path, schema, outside):
    inputs = random_inputs(network().save(path))
    model = network(schema).save(path.with_name("other.onnx"), outside=outside)
    assert_close(run_tune(model, inputs), run_litert(path, inputs))


def test_ports_take_the_names_of_the_signature(path):
    m = Model()
    a, b = m.input(2, name="serving_default_b:0"), m.input(2, name="serving_default_a:0")
    difference = m.op("SUB", a, b, name="a")
    m.sign({"a": b, "b": a}, {"one": difference, "same": difference, "input": a})
    inputs = {"a": np.float32([[1, 2]]), "b": np.float32([[5, 9]])}
    actual = run_tune(m.save(path, difference, a), inputs)
    expected = open_litert(path).get_signature_runner()(**{k: v[0] for k, v in inputs.items()})
    assert_close(actual, {name: expected[name][None] for name in ["one", "same", "input"]})


def test_other_signatures_get_a_warning(path):
    m = network()
    m.sign({"x": m.graph.inputs[0]}, {"y": m.last[0]})
    m.root.subgraphs.append(m.graph)
    m.root.signatureDefs.append(tflite.SignatureDefT())
    m.root.signatureDefs[1].signatureKey, m.root.signatureDefs[1].subgraphIndex = "train", 1
    assert "warning" in (message := translate(m.save(path)).stderr)
    assert "signature 'train' is left out" in message


def test_repeated_and_missing_names(path):
    m = Model()
    x = m.op("TANH", m.input(3))
    for name in ["", "", "x", "a", "a", "a_5", "a:binary"]:
        x = m.op("SQUARED_DIFFERENCE", x, 0.5, name=name)
    m.op("NEG", x, name="a")
    assert_matches_litert(m.save(path))


def test_open_dimensions(path):
    network(shape=(-1, -1, -1, 3)).save(path)
    assert "but the model declares" in refusal(path, "--input-shape", "x=1x8x8x4")
    assert_matches_litert(path, "--input-shape", "x=1x8x9x3", shapes={"x": (1, 8, 9, 3)})
    inputs = random_inputs(path, shapes={"x": (1, 7, 6, 3)})
    arguments = "--calibration", path.with_suffix(".in.npz"), "--routines", "cpu"
    assert_close(run_tune(path, inputs, *arguments), run_litert(path, inputs))


def test_float16_weights_give_a_float_model(path):
    m = Model()
    values = m.rng.normal(0, 1, (4, 6)).astype(np.float16)
    values[0, :3] = [6e-8, -3e-6, -0.0]
    weights = m.op("DEQUANTIZE", values, dtype="float32")
    m.op("FULLY_CONNECTED", m.input(2, 6), weights)
    assert_matches_litert(m.save(path))
    assert "tune.matmul" in translate(path).stdout


@pytest.mark.parametrize("dtype", ["int8", "int4"])
def test_hybrid_weights_are_dequantized(path, dtype):
    m = Model()
    stored, scales = m.rng.integers(-7, 8, (3, 5), np.int8), np.float32([0.5, 0.01, 2])
    weights = m.constant(stored, dtype, quantization=(scales, 0))
    if dtype == "int4":
        nibbles = np.append(stored.ravel(), np.int8(0)).view(np.uint8) & 15
        m.set_data(weights, (nibbles[::2] | nibbles[1::2] << 4).tobytes())
    m.op("FULLY_CONNECTED", m.input(2, 5), weights, np.float32([1, 2, 3]), name="y")
    inputs = random_inputs(m.save(path))
    expected = inputs["x"] @ (stored * scales[:, None]).T + np.float32([1, 2, 3])
    assert_close(run_tune(path, inputs), {"y": expected})
    # LiteRT also rounds the input to 8 bits.
    assert np.abs(run_litert(path, inputs)["y"] - expected).max() < 0.02 * np.ptp(expected)


def test_hybrid_weights_of_type_uint8_are_signed(path):
    m = Model()

    def weights(*shape, zero_point=0):
        stored = m.rng.integers(-127, 128, shape, np.int8).view(np.uint8)
        return m.constant(stored, quantization=(0.01, zero_point))

    x, shared, bias = m.input(1, 4, 4, 8), weights(5, 8), m.random(5)
    outputs = [
        m.op("FULLY_CONNECTED", x, shared, bias),
        m.op("CONV_2D", x, weights(5, 3, 3, 8), bias, strideH=1, strideW=1),
        m.op("CONV_2D", x, weights(5, 1, 1, 8, zero_point=128), bias, strideH=1, strideW=1),
        m.op("EMBEDDING_LOOKUP", m.input(3, dtype="int32"), shared, dtype="float32"),
        # This op takes the same bytes as unsigned.
        m.op("DEQUANTIZE", shared, dtype="float32"),
    ]
    inputs = random_inputs(m.save(path, *outputs))
    actual = run_tune(path, inputs)
    for name, expected in run_litert(path, inputs).items():
        np.testing.assert_allclose(actual[name], expected, 0, 0.02 * np.ptp(expected), err_msg=name)


def test_all_that_is_unsupported_is_named_at_once(path):
    m = Model(circle)
    x = m.input(2, 2)
    state = m.tensor((2, 2), name="state")
    m.graph.tensors[state].isVariable = True
    sparse = m.random(2, 2)
    m.graph.tensors[sparse].sparsity = circle.SparsityParametersT()
    for kind in ["SVDF", "CUSTOM", "GRU", "ROPE", "SVDF", "ABS"]:
        x = m.op(kind, x)
    m.root.operatorCodes[1].customCode = "Mine"
    m.root.operatorCodes[5].builtinCode, m.root.operatorCodes[5].deprecatedBuiltinCode = 999, 127
    m.root.operatorCodes[2].builtinCode = 0
    m.op("UNIQUE", x)
    m.op("CAST", m.op("ADD", m.op("ADD", x, state), sparse), dtype="complex64")
    message = refusal(m.save(path))
    for part in [
        *["SVDF (2 nodes)", "custom op 'Mine'", "GRU", "ROPE", "op 999"],
        *["variable", "sparse", "COMPLEX64"],
    ]:
        assert part in message
    assert "UNIQUE" not in message


def test_negative_codes_belong_to_circle(path):
    m = Model()
    m.op("ADD", m.input(1, 2, 2, 1), [1.0], [0.0])
    m.root.operatorCodes[0].deprecatedBuiltinCode = -2
    assert "op -2" in refusal(m.save(path))


def image(m):
    return m.input(1, 4, 4, 2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda m: m.conv(image(m), 2, 2, fusedActivationFunction=5), "SIGN_BIT"),
        (lambda m: m.conv(image(m), 2, 2, fusedActivationFunction=4), "TANH"),
        (lambda m: m.conv(image(m), 2, 2, padding=2), "padding"),
        (lambda m: m.conv(image(m), 2, 2, strideH=0), "stride"),
        (lambda m: m.conv(image(m), 3, 2), "channels"),
        (lambda m: m.op("FULLY_CONNECTED", image(m), m.random(2, 2), weightsFormat=1), "format"),
        (lambda m: m.op("FULLY_CONNECTED", image(m), m.random(2, 3)), "1x4x4x2"),
        (lambda m: m.op("MIRROR_PAD", m.input(3), [[1, 1]], mode=2), "mode"),
        (lambda m: m.op("TRANSPOSE", image(m), m.input(4, dtype="int32")), "expected a constant"),
        (lambda m: m.op("RESHAPE", image(m), [5, -1]), "[5, -1]"),
        (lambda m: m.op("TRANSPOSE", image(m), [0, 0, 1, 2]), "twice"),
        (lambda m: m.op("ADD", image(m)), "inputs"),
        (lambda m: m.op("ABS", image(m), 1.0), "inputs"),
        (lambda m: m.op("ADD", image(m), None), "input 1 is missing"),
        (lambda m: m.op("ABS", image(m), dtype="int32"), "INT32"),
        (lambda m: m.op("ABS", m.tensor((2,), name="void")), "'void'"),
        (lambda m: m.op("ABS", m.input(2, dtype="int8", quantization=(-1, 0))), "scale"),
        (lambda m: m.op("ABS", m.input(2, dtype="int8", quantization=(1, 200))), "zero point"),
        (
            lambda m: m.op(
                "RESIZE_BILINEAR", image(m), [8, 8], alignCorners=True, halfPixelCenters=True
            ),
            "align_corners",
        ),
    ],
)
def test_refusals(path, build, message):
    m = Model()
    build(m)
    assert message in refusal(m.save(path))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: setattr(m.graph.operators[0], "opcodeIndex", 99), "operator code 99"),
        (lambda m: setattr(m.graph.operators[0], "inputs", [0, 99]), "tensor 99"),
        (lambda m: setattr(m.graph.tensors[1], "buffer", 99), "buffer 99"),
        (lambda m: setattr(m.graph.tensors[1], "shape", [4, 3, 3, 4]), "bytes"),
        (lambda m: setattr(m.root.buffers[1], "offset", 2**64 - 1), "offset"),
        (lambda m: setattr(m.root, "subgraphs", []), "no graph"),
        (lambda m: setattr(m.root, "version", 4), "version"),
        (lambda m: m.graph.operators.reverse(), "before"),
    ],
)
def test_inconsistent_files(path, damage, message):
    m = network()
    damage(m)
    assert message in refusal(m.save(path))


def test_other_files(path):
    assert "cannot" in refusal(path)
    for content in [b"", b"not a model at all"]:
        path.write_bytes(content)
        assert "not a TFLite or circle model" in refusal(path)
    run("tune-translate", "--import-tflite", "--import-onnx", path, status=2)


def test_damaged_bytes_never_crash(path):
    good = np.frombuffer(network().save(path).read_bytes(), np.uint8)
    rng = np.random.default_rng(0)
    for size in [8, 20, len(good) // 2, len(good) - 8]:
        path.write_bytes(good[:size])
        assert "cut short" in refusal(path)
    for _ in range(100):
        bad = good.copy()
        bad[rng.integers(8, len(bad), 3)] = rng.choice([0, 1, 4, 127, 128, 255], 3)
        path.write_bytes(bad)
        assert translate(path, status=None).returncode in (0, 1)


def test_open_dimensions_go_by_their_axis(path):
    network(shape=(-1, -1, 6, 3)).save(path)
    ir = translate(path, "--dim", "axis1=6,8").stdout
    assert "tune.symbols = {axis0 = 1 : i64, axis1 = 6 : i64}" in ir
    assert "tune.symbols = {axis0 = 1 : i64, axis1 = 8 : i64}" in ir


def test_open_dimensions_take_any_size(path, tmp_path):
    m = Model()
    x = m.conv(m.input(-1, -1, -1, 3), 3, 4, strideH=2, strideW=2, padding=tflite.Padding.SAME)
    x = m.op("MAX_POOL_2D", x, filterHeight=3, filterWidth=3, strideH=2, strideW=1)
    batch = m.op(
        "SLICE", m.op("SHAPE", x, dtype="int32", outType=tflite.TensorType.INT32), [0], [1]
    )
    m.op("RESHAPE", x, m.op("CONCATENATION", batch, [-1, 4]))
    m.save(path)
    rng = np.random.default_rng(0)
    shapes = [(1, 1, 1, 3), (2, 7, 10, 3), (1, 16, 5, 3), (3, 6, 6, 3)]
    samples = [rng.normal(size=shape).astype(np.float32) for shape in shapes]
    np.savez(tmp_path / "in.npz", **{f"x/{i}": sample for i, sample in enumerate(samples)})
    run("tune", "compile", path, "-o", tmp_path / "m.tuned")
    run(
        "tune-run", tmp_path / "m.tuned", "--input", tmp_path / "in.npz", "-o", tmp_path / "out.npz"
    )
    for sample, actual in zip(samples, np.load(tmp_path / "out.npz").values(), strict=True):
        litert = open_litert(path)
        index = litert.get_input_details()[0]["index"]
        litert.resize_tensor_input(index, sample.shape)
        litert.allocate_tensors()
        litert.set_tensor(index, sample)
        litert.invoke()
        np.testing.assert_allclose(
            actual, litert.get_tensor(litert.get_output_details()[0]["index"]), atol=1e-5
        )
