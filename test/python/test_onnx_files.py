"""Input shapes, external data, and models that are refused."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from onnx_models import Model, mobilenet
from tune_tools import assert_matches_onnx_runtime, run, translate


def refusal(path, *arguments):
    """The message with which a model is refused. It names the file, and nothing is written."""
    output = path.with_suffix(".mlir")
    message = translate(path, *arguments, "-o", output, status=1).stderr
    assert str(path) in message
    assert not output.exists()
    return message


def second_output(m, x):
    m.op("Relu", x)
    m.nodes[-1].output.append("mask")
    m.op("Identity", "mask")


def cycle(m, x):
    m.op("Relu", m.op("Add", x, "loop"), out="loop")


def short_initializer(m, x):
    m.op("Add", x, m.random(5))
    m.initializers[0].raw_data = b"abc"


POOL = {"kernel_shape": [2, 2]}
REFUSED = {
    "Relu node 'r' (output 't0'): attribute 'slope' is not": lambda m, x: m.op(
        "Relu", x, name="r", slope=1
    ),
    "attribute 'min' is not supported at opset 17": lambda m, x: m.op("Clip", x, min=0.0),
    "attribute 'axis' has the wrong type": lambda m, x: m.op("Softmax", x, axis=1.0),
    "input 1 is not supported": lambda m, x: m.op("Relu", x, x),
    "input 1 is missing": lambda m, x: m.op("Conv", x, ""),
    "nothing defines tensor 'w'": lambda m, x: m.op("Conv", x, "w"),
    "tensor 'x' is defined twice": lambda m, x: m.op("Relu", x, out="x"),
    "depends on a cycle": cycle,
    "'mask' is output 1 of Relu": second_output,
    "initializer 'c0': found 3 bytes of data, expected 20": short_initializer,
    "types f32 and i64": lambda m, x: m.op("Add", x, 1),
    "1x4x5x5 and 4 do not broadcast": lambda m, x: m.op("Add", x, m.random(4)),
    "the input has 4 channels": lambda m, x: m.conv(x, 3, 3),
    "'strides' is [0, 1]": lambda m, x: m.conv(x, 4, 4, strides=[0, 1]),
    "'kernel_shape' is [2, 2], but": lambda m, x: m.conv(x, 4, 4, **POOL),
    "'auto_pad' is 'SAME'": lambda m, x: m.conv(x, 4, 4, auto_pad="SAME"),
    "Squeeze with data-dependent axes": lambda m, x: m.op(
        "Squeeze", x, m.input(1, name="axes", element=onnx.TensorProto.INT64)
    ),
    "'ceil_mode' with 'auto_pad'": lambda m, x: m.op(
        "MaxPool", x, auto_pad="VALID", ceil_mode=1, strides=[2, 2], **POOL
    ),
    "BatchNormalization node (output 't0'): the node is in training": lambda m, x: m.batch_norm(
        x, 4, training_mode=1
    ),
    "Dropout node (output 't0'): the node is in training": lambda m, x: m.op(
        "Dropout", x, 0.5, True
    ),
    "cannot reshape 1x4x5x5 to [-1, 7]": lambda m, x: m.op("Reshape", x, [-1, 7]),
    "cannot reshape 1x4x5x5 to [0, 100]": lambda m, x: m.op("Reshape", x, [0, 100], allowzero=1),
    "axis 4 is outside": lambda m, x: m.op("Softmax", x, axis=4),
    "axis 1 has size 4": lambda m, x: m.op("Squeeze", x, [1]),
    "'perm' is [0, 0, 1, 2]": lambda m, x: m.op("Transpose", x, perm=[0, 0, 1, 2]),
    "index 4 is outside": lambda m, x: m.op("Gather", m.op("Shape", x), 4),
    "found shape [1099511627776, 4]": lambda m, x: m.op("ConstantOfShape", [2**40, 4]),
}


@pytest.mark.parametrize("expected", REFUSED)
def test_refusal(path, expected):
    m = Model()
    REFUSED[expected](m, m.input(1, 4, 5, 5))
    assert expected in refusal(m.save(path))


@pytest.mark.parametrize(
    ("opset", "expected"),
    [(6, "found opset 6"), (99, "found opset 99"), (13, "the op needs opset 14")],
)
def test_opset(path, opset, expected):
    m = Model(opset)
    m.op("HardSwish", m.input(1))
    assert expected in refusal(m.save(path))


def test_gemm_takes_any_rank_from_opset_29(path):
    for opset in 28, 29:
        m = Model(opset)
        m.op("Gemm", m.input(2, 3, 4), m.random(3, 5), transA=1)
        if opset < 29:
            assert "has rank 3, expected 2" in refusal(m.save(path))
        else:
            assert "-> (tensor<2x4x5xf32>" in translate(m.save(path)).stdout


def test_node_names_do_not_matter(path):
    m = mobilenet(2)
    unnamed = translate(m.save(path)).stdout
    for node in m.nodes:
        node.name = "same"
    assert translate(m.save(path)).stdout == unnamed


def test_unreadable_files(path):
    assert "no such file" in refusal(path)
    path.write_bytes(b"")
    assert "is empty" in refusal(path)
    path.write_text("not a model\n")
    assert "not an ONNX model" in refusal(path)
    whole = mobilenet(2).proto().SerializeToString()
    for size in 2, len(whole) // 2, len(whole) - 6, len(whole) - 1:
        path.write_bytes(whole[:size])
        assert "cut short" in refusal(path)


def test_damaged_models_import_or_are_refused(path):
    rng = np.random.default_rng(0)
    numbers = [0, 1, -1, 2, 7, -9, 2**31, 2**63 - 1, -(2**63)]

    def pick(options):
        return options[rng.integers(len(options))]

    for _ in range(100):
        m = Model(pick([9, 13, 18]))
        x = m.conv(m.op("Pad", m.input(1, 2, 5, 5), [0, 0, 1, 1] * 2), 2, 2, 3, dilations=[1, 1])
        x = m.op("AveragePool", m.batch_norm(x, 2), kernel_shape=[2, 2], strides=[2, 2])
        first = m.op("Slice", m.op("Shape", x), [0], [1], [0], [1])
        x = m.op("Reshape", x, m.op("Concat", first, m.op("Gather", [-1], [0], axis=0), axis=0))
        m.op("Softmax", m.op("Gemm", x, m.random(18, 3), m.random(3)), axis=1)
        node, tensor = pick(m.nodes), pick(m.initializers)
        damage = rng.integers(4)
        if damage == 0:
            node.op_type = pick(m.nodes).op_type
        elif damage == 1:
            node.input[rng.integers(len(node.input))] = tensor.name
        elif damage == 2 and node.attribute:
            attribute = pick(node.attribute)
            attribute.i = pick(numbers)
            attribute.ints[:] = [pick(numbers) for _ in attribute.ints]
        elif tensor.data_type == TensorProto.INT64:
            tensor.raw_data = np.int64(pick(numbers)).tobytes() + tensor.raw_data[8:]
        else:
            tensor.dims[0] = pick(numbers)
        process = translate(m.save(path), status=None)
        assert process.returncode == (0 if process.stdout else 1), process.stderr


@pytest.fixture
def symbolic(path):
    m = Model()
    m.conv(m.input("batch", 3, "height", "width"), 3, 2)
    return m.save(path)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--input-shape", "X=1x3x4x5"], "did you mean 'x'?"),
        (["--input-shape", "x=1x4x4x5"], "the model declares [batch, 3, height, width]"),
        (["--input-shape", "x=3x4x5"], "the model declares [batch, 3, height, width]"),
    ],
)
def test_open_or_wrong_input_shape(symbolic, arguments, expected):
    assert expected in refusal(symbolic, *arguments)


@pytest.mark.parametrize("argument", ["x", "x=", "=1", "x=1x", "x=1x0", "x=1,3", "x=-1"])
def test_malformed_input_shape_is_wrong_usage(symbolic, argument):
    assert argument in translate(symbolic, "--input-shape", argument, status=2).stderr


def test_symbols_carry_over_to_other_inputs(path):
    m = Model()
    m.op("Add", m.input("n", "k"), m.input("n", "k", name="y"))
    ir = translate(m.save(path), "--input-shape", "y=2x5").stdout
    assert "%arg0: tensor<2x5xf32>" in ir


@pytest.mark.parametrize("stored", [(4, 3, 6, 5), (4, 1, 3, 6, 5)])
def test_input_shape_from_samples(symbolic, tmp_path, stored):
    data, tuned = tmp_path / "data.npz", tmp_path / "model.tuned"
    np.savez(data, x=np.random.default_rng(0).random(stored, np.float32))
    run("tune", "compile", symbolic, "--calibration", data, "-o", tuned)
    assert "tuned at batch = 1, height = 6, width = 5" in run("tune", "inspect", tuned).stdout


def test_samples_that_contradict_the_model(symbolic, tmp_path):
    np.savez(tmp_path / "data.npz", x=np.zeros((4, 6, 5, 3), np.float32))
    arguments = "--calibration", tmp_path / "data.npz", "-o", tmp_path / "model.tuned"
    message = run("tune", "compile", symbolic, *arguments, status=1).stderr
    assert "have shape 4x6x5x3, but the model declares [batch, 3, height, width]" in message


def test_external_data_is_found_beside_the_model(path):
    inline = translate(mobilenet(2).save(path)).stdout
    onnx.save(mobilenet(2).proto(), path, save_as_external_data=True, location="weights")
    assert translate(path, cwd="/").stdout == inline
    assert translate(path.name, cwd=path.parent).stdout == inline
    assert_matches_onnx_runtime(path)


def save_external(path, **entries):
    """A model that adds two floats from another file."""
    m = Model()
    m.op("Add", m.input(2), m.random(2))
    tensor = m.initializers[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(m.proto().SerializeToString())
    return path


TWO_FLOATS = np.float32([1, 2]).tobytes()
TWO_FLOATS_IR = "dense<[1.000000e+00, 2.000000e+00]>"


def test_external_offset_past_4_gib(path):
    with open(path.with_name("sparse"), "wb") as file:
        file.seek(2**32 + 1)
        file.write(TWO_FLOATS)
    save_external(path, location="sparse", offset=2**32 + 1, length=8)
    assert TWO_FLOATS_IR in translate(path).stdout
    path.with_name("sparse").unlink()


def test_bad_external_data(tmp_path):
    path = save_external(tmp_path / "model" / "m.onnx", location="absent")
    assert str(path.with_name("absent")) in refusal(path)
    outside = tmp_path / "outside"
    for file in outside, path.with_name("inside"):
        file.write_bytes(TWO_FLOATS)
    os.symlink(outside, path.with_name("link"))
    for location in "../outside", "a/../../outside", outside, "link":
        assert "outside the model's folder" in refusal(save_external(path, location=location))
    for entries, expected in [
        ({"offset": 4}, "has 8 bytes, expected 8 at offset 4"),
        ({"offset": 2**64 - 1}, "has 8 bytes"),
        ({"offset": -1}, "offset '-1'"),
        ({"length": 4}, "length 4, expected 8"),
    ]:
        assert expected in refusal(save_external(path, location="inside", **entries))


def test_model_and_data_linked_into_one_folder(tmp_path):
    blob = save_external(tmp_path / "blobs" / "1", location="weights")
    blob.with_name("2").write_bytes(TWO_FLOATS)
    (tmp_path / "snapshot").mkdir()
    os.symlink(blob, tmp_path / "snapshot" / "m.onnx")
    os.symlink(blob.with_name("2"), tmp_path / "snapshot" / "weights")
    assert TWO_FLOATS_IR in translate(tmp_path / "snapshot" / "m.onnx").stdout


def test_a_recipe_does_not_fit_a_wider_model_with_the_same_names(path):
    recipe, output = path.with_suffix(".json"), ["-o", path.with_suffix(".tuned")]
    for width, option, status in [(8, "--save-recipe", 0), (8, "--recipe", 0), (16, "--recipe", 1)]:
        model = Model()
        model.conv(model.conv(model.input(1, 3, 8, 8), 3, width, 1), width, 4, 1)
        done = run("tune", "compile", model.save(path), *output, option, recipe, status=status)
    assert "made for another model" in done.stderr
