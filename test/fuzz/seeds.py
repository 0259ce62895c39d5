"""Usage: seeds.py FOLDER. Writes small, sound files for each fuzzer to start from.

The tools in $TUNE_BIN make the `.tuned` files, recipes and ranges.
"""

import copy
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

TESTS = Path(__file__).resolve().parents[1] / "python"
sys.path.insert(0, str(TESTS))

import onnx_cases  # noqa: E402
import onnx_flow  # noqa: E402
import onnx_models  # noqa: E402
import tflite_models  # noqa: E402
from tune_tools import run  # noqa: E402

MAX_BYTES = 4096
PRECISIONS = ["cpu", "cpu:qint8", "cpu:qint16x8", "cpu:qint16"]


def write_onnx(folder):
    """ONNX's own node tests."""
    for case in onnx_cases.collect():
        graph, _ = case.bind()
        if graph.ByteSize() < MAX_BYTES:
            model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", case.opset)])
            (folder / case.name).write_bytes(model.SerializeToString())

    m = onnx_models.Model()
    m.op("Twice", m.input(2), domain="local")
    body = [helper.make_node("Add", ["a", "a"], ["b"]), helper.make_node("Relu", ["b"], ["c"])]
    model = m.proto()
    model.functions.append(helper.make_function("local", "Twice", ["a"], ["c"], body, []))
    (folder / "function").write_bytes(model.SerializeToString())


def choose(m, x):
    is_large = m.op("Greater", m.total(x), 0.0)
    return m.branch(is_large, lambda: m.join(x, x), lambda: m.dense(x, 4, 4))


def grow(m, x):
    def body(i, y):
        return m.op("Less", i, 2), m.join(choose(m, y), x), x

    return m.loop(5, m.flag("c"), [x], body)


def append(m, x):
    def body(i, items):
        return m.op("SequenceInsert", items, m.op("Slice", x, m.op("Unsqueeze", i, [0]), [3]))

    return m.op("ConcatFromSequence", m.repeat(3, [m.op("SequenceEmpty")], body), axis=0)


def suppress(m, x):
    boxes = m.op("Unsqueeze", x, [0])
    return m.op("NonMaxSuppression", boxes, m.op("Transpose", boxes, perm=[0, 2, 1]), [2], [0.5])


def recur(m, x, **attributes):
    lengths = m.op("Cast", given(m, 2), to=TensorProto.INT32)
    weights = m.random(1, 8, 4), m.random(1, 8, 2)
    return m.op(
        "LSTM", m.op("Unsqueeze", x, [1]), *weights, "", lengths, hidden_size=2, **attributes
    )


def given(m, *values):
    """These as computed values, since the fuzzers' integer inputs are 0."""
    return m.op("Add", m.integer("zeros", len(values)), values)


# Each takes x of 3x4.
DYNAMIC = {
    "if": choose,
    "loop": grow,
    "scan": lambda m, x: m.scan([np.ones(4)], [x], lambda a, b: [m.op("Add", a, b), a]),
    "sequence": append,
    "split": lambda m, x: m.op("SequenceAt", m.op("SplitToSequence", x, given(m, 1, 2)), 1),
    "non-zero": lambda m, x: m.op("NonZero", x),
    "compress": lambda m, x: m.dense(m.op("Compress", x, m.flag("c", 3), axis=0), 4, 2),
    "suppression": suppress,
    "range": lambda m, x: m.op("Gather", x, m.op("Range", 0, m.op("Squeeze", given(m, 3)), 2)),
    "reshape": lambda m, x: m.op("Reshape", x, given(m, 0, 2, -1)),
    "resize": lambda m, x: m.op("Resize", x, "", "", given(m, 5, 3), mode="linear"),
    "pad": lambda m, x: m.op("Pad", x, given(m, 1, -1, 0, 2), mode="reflect"),
    "top-k": lambda m, x: m.op("TopK", x, given(m, 2), results=2),
    "slice": lambda m, x: m.op("Slice", x, given(m, -1), [0], [1], [-2]),
    "tile": lambda m, x: m.op("Tile", x, given(m, 2, 1)),
    "scatter": lambda m, x: m.op("ScatterND", x, given(m, 1, -1), 0.5, reduction="add"),
    "recurrent": recur,
    "recurrent-loop": lambda m, x: recur(m, x, clip=1.0),
}


def write_dynamic(folder):
    """ONNX models that branch, loop or read sizes from data. Returns their files."""
    paths = []
    for name, add in DYNAMIC.items():
        m = onnx_flow.Flow()
        outputs = add(m, m.input(3, 4))
        outputs = [outputs] if isinstance(outputs, str) else outputs
        paths.append(m.save(folder / f"dynamic-{name}.onnx", *outputs))
    return paths


def isolate(root, op, schema):
    """A model of one op of another. Its inputs take the shapes that they had there."""
    m = tflite_models.Model(schema)
    op = copy.copy(op)
    m.root.operatorCodes = [root.operatorCodes[op.opcodeIndex]]
    op.opcodeIndex = 0

    def take(index, is_input):
        tensor = copy.copy(root.subgraphs[0].tensors[index])
        data, tensor.buffer = root.buffers[tensor.buffer].data, 0
        m.graph.tensors.append(tensor)
        taken = len(m.graph.tensors) - 1
        if data is not None:
            m.set_data(taken, bytes(data))
        elif is_input and not tensor.isVariable:
            m.graph.inputs.append(taken)
        return taken

    op.inputs = [-1 if index < 0 else take(index, True) for index in op.inputs]
    op.outputs = m.graph.outputs = [take(index, False) for index in op.outputs]
    m.graph.operators = [op]
    return m.pack()


def write_tflite(folder, scratch):
    """Each op of the models that the tests write, or the whole of one with subgraphs.

    Returns a file for each kind of op, and each of those models.
    """
    topics = ["ops", "quantized", "control_flow", "data_sizes", "detection", "recurrent"]
    tests = [TESTS / f"test_tflite_{topic}.py" for topic in topics]
    pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    subprocess.run([*pytest, f"--basetemp={scratch}", *tests], check=True)
    kinds = {}
    for number, path in enumerate(sorted(scratch.glob("*[0-9]/*"))):
        content = path.read_bytes() if path.is_file() else b""
        schema = {b"TFL3": tflite_models.tflite, b"CIR0": tflite_models.circle}.get(content[4:8])
        if not schema:
            continue
        root = schema.ModelT.InitFromObj(schema.Model.GetRootAs(content))
        if len(root.subgraphs) > 1:
            if len(content) < MAX_BYTES:
                (folder / str(number)).write_bytes(content)
                kinds.setdefault(path.parent.name, folder / str(number))
            continue
        for index, op in enumerate(root.subgraphs[0].operators):
            seed = isolate(root, op, schema)
            if len(seed) < MAX_BYTES:
                (folder / f"{number}-{index}").write_bytes(seed)
                kind = root.operatorCodes[op.opcodeIndex].builtinCode
                kinds.setdefault(kind, folder / f"{number}-{index}")
    return kinds.values()


def attend(m, x):
    x = m.op("Reshape", x, [1, 4, 36])
    m.op("Attention", x, x, x, q_num_heads=2, kv_num_heads=2)


WINDOW = {"kernel_shape": [3, 3], "pads": [1] * 4}
LAYERS = {
    "conv": lambda m, x: m.op("Relu", m.conv(x, 4, 8, 3)),
    "pointwise": lambda m, x: m.op("Add", m.conv(x, 4, 4), x),
    "depthwise": lambda m, x: m.conv(x, 4, 4, 3, group=4),
    "chain": lambda m, x: m.op("MaxPool", m.conv(x, 4, 4, 3), **WINDOW),
    "max": lambda m, x: m.op("MaxPool", x, **WINDOW),
    "average": lambda m, x: m.op("AveragePool", m.conv(x, 4, 4), **WINDOW),
    "mean": lambda m, x: m.op("Mul", x, m.op("Sigmoid", m.op("GlobalAveragePool", x))),
    "matmul": lambda m, x: m.op("MatMul", x, m.random(6, 5)),
    "product": lambda m, x: m.op("MatMul", x, m.op("Concat", x, x, axis=3)),
    "attention": attend,
}


def write_tuned(folder, json_folder, scratch, float_models):
    for path in float_models:
        run("tune", "compile", path, "-o", folder / f"{path.name}.tuned", status=None)
    data = scratch / "samples.npz"
    np.savez(data, x=np.random.default_rng(0).normal(size=(4, 4, 6, 6)).astype(np.float32))
    for name, add in LAYERS.items():
        m = onnx_models.Model(23)
        add(m, m.input(1, 4, 6, 6))
        model = m.save(scratch / f"{name}.onnx")
        for precision in PRECISIONS + ["cpu:qint8dyn"] * (name == "matmul"):
            options = ["--routines", precision, "--save-recipe", json_folder / f"{name}.json"]
            if precision not in {"cpu", "cpu:qint8dyn"}:
                options += ["--calibration", data]
            run("tune", "compile", model, "-o", folder / f"{name}-{precision}.tuned", *options)
    run("tune", "calibrate", model, "--calibration", data, "-o", json_folder / "ranges.json")


def write_json(folder):
    layers = [
        {"name": "a", "dtype": "int16", "granularity": "layer"},
        {"names": ["c"], "dtype": "float32", "alternate": {"other": ["d"]}},
    ]
    mpq = {"default_quantization_dtype": "uint8", "default_granularity": "channel"}
    (folder / "mpq.json").write_text(json.dumps({**mpq, "layers": layers}))
    recipe = json.loads((folder / "conv.json").read_text())
    recipe["entries"][0].update(
        method="auto",
        chosen_method="minmax",
        tensor_methods={"x": "percentile"},
        per_tensor=["t0"],
        set_aside=2,
        recovery=["equalize"],
        input_types={"x": "uint8"},
    )
    (folder / "full.json").write_text(json.dumps(recipe))


def write_numpy(folder):
    def npy(array):
        file = io.BytesIO()
        np.save(file, array)
        return file.getvalue()

    def unzipped(arrays):
        """As NumpyFuzzer.cpp reads it."""
        parts = [part for name, a in arrays.items() for part in (f"{name}.npy".encode(), npy(a))]
        return b"\n--\n".join(parts)

    values = np.arange(24).reshape(4, 2, 3)
    types = ["?", "i1", "<i2", ">i4", "i8", "u1", "u2", "u4", ">u8", "f2", "f4", ">f8", "U1"]
    for index, kind in enumerate([*types, [("a", "f4", 2)]]):
        array = np.asarray(values, order="CF"[index % 2]).astype(kind)
        (folder / f"{index}.npy").write_bytes(npy(array))
    stacked = {"x": np.float32(values), "labels": np.arange(4)}
    numbered = {"x/0": values[0], "x/1": values[1, :1], "labels": np.arange(2)}
    for name, arrays in {"stacked": stacked, "numbered": numbered}.items():
        (folder / name).write_bytes(unzipped(arrays))
        np.savez(folder / f"{name}.npz", **arrays)
        np.savez_compressed(folder / f"{name}-compressed.npz", **arrays)


def main():
    names = ["tuned", "onnx", "tflite", "numpy", "json"]
    folders = {name: Path(sys.argv[1], name) for name in names}
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        float_models = [
            *write_tflite(folders["tflite"], scratch / "tests"),
            *write_dynamic(folders["onnx"]),
        ]
        write_tuned(folders["tuned"], folders["json"], scratch, float_models)
    write_json(folders["json"])
    write_numpy(folders["numpy"])
    write_onnx(folders["onnx"])


if __name__ == "__main__":
    main()
