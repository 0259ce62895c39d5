"""Input beyond a stated limit is refused by name, under caps on memory and CPU time."""

import json
import re
import resource
import struct
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import tflite_models
from onnx_models import Model
from tune_tools import run

MAX_OPS = 2**17


def cap():
    """A missing check then ends the test, not the machine. A busy machine takes no CPU time."""
    resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def refusal(path, *arguments):
    output = path.parent / "refused.tuned"
    process = run("tune", "compile", path, "-o", output, *arguments, status=1, preexec_fn=cap)
    assert not output.exists()
    return process.stderr


def field(number, content):
    """A protobuf field of bytes. Fields that are joined to a message merge into it."""
    head, size = bytes([number << 3 | 2]), len(content)
    while size >= 128:
        head, size = head + bytes([size & 127 | 128]), size >> 7
    return head + bytes([size]) + content


@pytest.fixture
def relu(path):
    m = Model()
    m.op("Relu", m.input(1))
    return m.save(path)


@pytest.mark.parametrize("shape", [(1,) * 9, (2**16, 2**15)], ids=["rank", "size"])
def test_tensors(path, shape):
    m = Model()
    m.op("Relu", m.input(*shape))
    assert "expected at most 8 axes and 2147483647 elements" in refusal(m.save(path))
    m = tflite_models.Model()
    m.op("RELU", m.input(*shape))
    message = refusal(m.save(path.with_suffix(".tflite")))
    assert "expected at most 8 axes and 2147483647 elements" in message


@pytest.mark.parametrize(
    ("number", "message"), [(1, f"more than {MAX_OPS} nodes"), (13, f"more than {2**22} names")]
)
def test_onnx_counts(relu, number, message):
    """These empty nodes or value infos would take gigabytes once parsed."""
    relu.write_bytes(relu.read_bytes() + field(7, field(number, b"") * 20_000_000))
    assert message in refusal(relu)


def test_onnx_file_size(relu):
    with relu.open("ab") as file:
        file.truncate(2**31)
    assert "more than 2147483647 bytes" in refusal(relu)


def test_inputs(path):
    m = Model()
    m.op("Sum", *(m.input(1, name=f"x{i}") for i in range(4097)))
    assert "4097 inputs, expected at most 4096" in refusal(m.save(path))


def test_layers_that_ops_expand_to(path):
    m = Model()
    m.op("Sum", *[m.input(1)] * (MAX_OPS + 2))
    assert f"more than {MAX_OPS} layers" in refusal(m.save(path))


def test_einsum_inputs(path):
    m = Model()
    m.op("Einsum", *[m.input(2)] * 65, equation=",".join("i" * 65))
    assert "65 inputs, expected at most 64" in refusal(m.save(path))


def test_a_wide_node_takes_linear_time(path):
    m = Model()
    m.input(1)
    m.nodes.append(helper.make_node("Wide", ["x"] * 100_000, ["y"] + [""] * 100_000))
    graph = helper.make_graph(
        m.nodes,
        "wide",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1])],
        [helper.make_empty_tensor_value_info("y")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    assert "Wide" in refusal(path)


def test_external_data_that_is_read_again_and_again(path):
    m = Model()
    m.op("Sum", m.input(2**20), *(f"w{i}" for i in range(200)))
    model = m.proto()
    (path.parent / "weights").write_bytes(bytes(2**22))
    for i in range(200):
        tensor = model.graph.initializer.add(name=f"w{i}", dims=[2**20])
        tensor.data_type, tensor.data_location = TensorProto.FLOAT, TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="weights")
    path.write_bytes(model.SerializeToString())
    assert "more than 4 times over" in refusal(path)


def nest_branches(path, depth):
    m = Model()
    m.input(1)
    condition = m.constant(True)
    node = helper.make_node("Relu", ["x"], ["y0"])
    other = helper.make_graph([], "else", [], [helper.make_empty_tensor_value_info("x")])
    for level in range(depth):
        output = helper.make_empty_tensor_value_info(f"y{level}")
        taken = helper.make_graph([node], "then", [], [output])
        names = [condition], [f"y{level + 1}"]
        node = helper.make_node("If", *names, then_branch=taken, else_branch=other)
    m.nodes.append(node)
    return m.save(path)


def test_subgraph_depth(path):
    run("tune-translate", "--import-onnx", nest_branches(path, 30))
    assert "subgraphs nest more than 30 deep" in refusal(nest_branches(path, 31))


@pytest.mark.parametrize(
    ("leaf", "call_name", "message"),
    [
        ({}, "", f"more than {MAX_OPS} nodes"),
        ({"note": "n" * 2**20}, "", "calls of functions copy more than"),
        ({}, "n" * 2**16, "calls of functions copy more than"),
    ],
    ids=["nodes", "attributes", "names"],
)
def test_functions_that_double(path, leaf, call_name, message):
    m = Model()
    m.op("F40", m.input(1), domain="local")
    model = m.proto()
    body = [helper.make_node("Relu", ["a"], ["c"], **leaf)]
    for level in range(41):
        model.functions.append(helper.make_function("local", f"F{level}", ["a"], ["c"], body, []))
        body = [
            helper.make_node(f"F{level}", [given], [made], call_name, domain="local")
            for given, made in ["ab", "bc"]
        ]
    onnx.save(model, path)
    assert message in refusal(path)


HUGE = 2**30
TABLES = {
    "ConstantOfShape": lambda m: m.op("ConstantOfShape", [2**27 + 1]),
    "Expand": lambda m: m.op("Expand", 1.0, [HUGE]),
    "LpNormalization": lambda m: m.op("LpNormalization", m.input(HUGE)),
    "DequantizeLinear": lambda m: m.op(
        "DequantizeLinear",
        m.input(HUGE, 1, element=TensorProto.INT8),
        [[1.0], [2.0]],
        axis=0,
        block_size=HUGE // 2,
    ),
}


@pytest.mark.parametrize("op", TABLES)
def test_one_constant_or_table(path, op):
    m = Model(23)
    TABLES[op](m)
    assert f"at most {2**27} elements" in refusal(m.save(path))


FOLDS = {
    "MatMul": lambda m, x: m.op("MatMul", x, x),
    "MaxPool": lambda m, x: m.op("MaxPool", x, kernel_shape=[1024] * 2),
}


@pytest.mark.parametrize("op", FOLDS)
def test_work_on_constants(path, op):
    m = Model()
    FOLDS[op](m, m.op("Expand", 1.0, [1, 1, 2100, 2100]))
    assert "evaluating the model's constants takes more than" in refusal(m.save(path))


def test_padding_costs_no_time(path, tmp_path):
    """Each of these windows has 2^28 taps, and at most 64 inside the image."""
    m = Model()
    image = m.rng.normal(size=(1, 1, 8, 8)).astype(np.float32)
    window = {"kernel_shape": [2**14] * 2, "pads": [2**13] * 4}
    m.op("Add", m.op("MaxPool", image, **window), m.input(1), out="y")
    tuned, given, got = (tmp_path / name for name in ["m.tuned", "x.npy", "y.npz"])
    run("tune", "compile", m.save(path), "-o", tuned, preexec_fn=cap)
    np.save(given, np.float32([0]))
    run("tune-run", tuned, "--input", given, "--output", got)
    np.testing.assert_array_equal(np.load(got)["y"], np.full((1, 1, 1, 9, 9), image.max()))


def repeat_in_tflite(path, m, part, count):
    """Saves `m` with `count` references to one table in its list of operators or tensors."""
    tables = getattr(m.graph, part)
    table, offsets = tables[-1], {}
    pack = table.Pack

    def pack_once(builder: flatbuffers.Builder):
        if builder not in offsets:
            offsets[builder] = pack(builder)
        return offsets[builder]

    table.Pack = pack_once
    tables += [table] * (count - 1)
    return m.save(path.with_suffix(".tflite"))


def test_tflite_ops(path):
    m = tflite_models.Model()
    m.op("RELU", m.input(1))
    message = refusal(repeat_in_tflite(path, m, "operators", MAX_OPS + 1))
    assert f"{MAX_OPS + 1} ops, expected at most {MAX_OPS}" in message


@pytest.mark.parametrize("part", ["operators", "tensors"])
def test_tflite_shared_lists(path, part):
    m = tflite_models.Model()
    m.op("ADD_N", *[m.input(1)] * 50_000, name="n" * 100_000)
    assert "counted at each use" in refusal(repeat_in_tflite(path, m, part, 20_000))


def npy_header(shape, padding=0):
    text = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".encode()
    text += b" " * padding
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(text)) + text


@pytest.mark.parametrize(
    ("header", "size", "message"),
    [
        (npy_header((1,), 2**16), 4, "expected at most 65535"),
        (npy_header((1,) * 65), 4, "65 axes, expected at most 64"),
        (npy_header((2**26 + 1, 1)), 2**28 + 4, f"samples, expected at most {2**26}"),
    ],
    ids=["header", "rank", "samples"],
)
def test_arrays(relu, tmp_path, header, size, message):
    data = tmp_path / "x.npy"
    with data.open("wb") as file:
        file.write(header)
        file.truncate(len(header) + size)
    assert message in refusal(relu, "--calibration", data)


def test_long_headers_take_linear_time(relu, tmp_path):
    text = b"{'shape':(1,),'fortran_order':False,'descr':[" + b"a" * 65_000 + b"]}"
    with zipfile.ZipFile(tmp_path / "x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for i in range(100):
            archive.writestr(f"a{i}.npy", b"\x93NUMPY\2\0" + struct.pack("<I", len(text)) + text)
    assert "x.npz" in refusal(relu, "--calibration", tmp_path / "x.npz")


def test_unpacked_size(relu, tmp_path):
    """Each member is within the limit, and the directory alone is read."""
    data = tmp_path / "x.npz"
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "abc":
            archive.writestr(f"{name}.npy", npy_header((2**35,)))
            archive.filelist[-1].file_size = 2**37
    assert f"unpacks to more than {2**38} bytes" in refusal(relu, "--calibration", data)


@pytest.mark.parametrize("option", ["--recipe", "--ranges", "--mpq-config", "--calibration"])
def test_text_size(relu, tmp_path, option):
    text = tmp_path / "large.txt"
    with text.open("wb") as file:
        file.write(b" " * 100)
        file.truncate(2**28 + 1)
    needs = ["--calibration", "random"] if option == "--mpq-config" else []
    assert f"more than {2**28} bytes" in refusal(relu, option, text, *needs)


def test_endless_text(relu):
    assert f"more than {2**28} bytes" in refusal(relu, "--recipe", "/dev/zero")


def test_json_depth(relu, tmp_path):
    (tmp_path / "deep.json").write_text("[" * 50_000_000)
    assert "nested more than 32 deep" in refusal(relu, "--recipe", tmp_path / "deep.json")


def test_many_keys_take_linear_time(relu, tmp_path):
    keys = {f"tensor{number:06}": {} for number in range(300_000)}
    (tmp_path / "wide.json").write_text(json.dumps({"ranges": keys}))
    assert "'tensor000000'" in refusal(relu, "--ranges", tmp_path / "wide.json")


def test_every_limit_is_documented():
    root = Path(__file__).parents[2]
    names = re.findall(r"constexpr \w+ (\w+)", (root / "include/tune/Support/Limits.h").read_text())
    page = (root / "docs/limits.md").read_text()
    assert names
    assert [name for name in names if f"`{name}`" not in page] == []
