"""The models of make_kept_files.py. Each is saved in the current folder, with its samples."""

import numpy as np
import onnx
from onnx import TensorProto

from decoder_models import HEADS, PARTS, SIZE, VOCABULARY, decoder_only
from onnx_flow import Flow
from onnx_models import Model

# An output that ONNX Runtime draws otherwise.
NOISE = "noise"


def save_samples(name, samples):
    arrays = {f"{port}/{i}": x for i, sample in enumerate(samples) for port, x in sample.items()}
    np.savez(f"{name}.npz", **arrays)


def save_cnn():
    m = Model()
    x = m.input(1, 3, 6, 6)
    first = m.op("Relu", m.conv(x, 3, 8, 3), out="first")
    second = m.op("Clip", m.conv(first, 8, 8, 3, group=8), 0.0, 6.0, out="second")
    third = m.op("Relu", m.op("Add", m.conv(second, 8, 8), first), out="third")
    pooled = m.op("MaxPool", third, kernel_shape=[2, 2], strides=[2, 2], out="pooled")
    mean = m.op("Flatten", m.op("GlobalAveragePool", pooled, out="mean"), out="flat")
    m.op("Gemm", mean, m.random(5, 8), m.random(5), transB=1, out="y")
    m.save("cnn.onnx")
    np.savez("cnn.npz", x=m.rng.standard_normal((16, 3, 6, 6), np.float32))


def save_encoder():
    """Has the ops and element types that the CNN lacks, and an axis of two sizes."""
    m = Model()
    x = m.op("LayerNormalization", m.input(1, "length", 8), m.positive(8), m.random(8))

    def project(order):
        heads = m.op("Reshape", m.op("MatMul", x, m.random(8, 8, scale=0.3)), [1, -1, 2, 4])
        return m.op("Transpose", heads, perm=order)

    scores = m.op("MatMul", project([0, 2, 1, 3]), project([0, 2, 3, 1]))
    heads = m.op("MatMul", m.op("Softmax", m.op("Mul", scores, 0.5)), project([0, 2, 1, 3]))
    h = m.op("Reshape", m.op("Transpose", heads, perm=[0, 2, 1, 3]), [1, -1, 8], out="attended")
    gram = m.op("MatMul", h, m.op("Transpose", x, perm=[0, 2, 1]))
    positive = m.op("Greater", x, 0.0, out="positive")
    best = "best"
    m.nodes.append(onnx.helper.make_node("TopK", ["x", m.constant([2])], ["values", best]))
    joined = m.op("Concat", m.op("Slice", x, [1], [7], [2], [2]), m.op("Sigmoid", x), axis=2)
    floats = [
        h,
        m.op("Softmax", gram, out="softmax"),
        m.op("Where", positive, m.op("CumSum", x, 2), m.op("Mul", h, m.op("Exp", x)), out="chosen"),
        m.op("GatherElements", x, best, axis=2, out="picked"),
        m.op("Gather", m.op("Pad", joined, [0, 0, 2, 0, 0, 1]), [13, 4, 0, 9], axis=2, out="moved"),
        m.op("Resize", x, "", [1.0, 1.0, 1.5], mode="linear", out="resized"),
    ]
    others = {
        positive: TensorProto.BOOL,
        best: TensorProto.INT64,
        m.op("Cast", best, to=TensorProto.INT32, out="narrow"): TensorProto.INT32,
    }
    proto = m.proto(*floats, *others)
    for output in proto.graph.output[len(floats) :]:
        output.type.tensor_type.elem_type = others[output.name]
    onnx.save(proto, "encoder.onnx")
    samples = [m.rng.standard_normal((1, 3 + i % 2, 8), np.float32) for i in range(4)]
    save_samples("encoder", [{"x": x} for x in samples])


def save_wide():
    """Is wide enough for run-time scales and blocks, and has uneven channels for recovery."""
    m = Model()
    x = m.input(1, 32, 3, 3)
    uneven = m.rng.normal(0, 0.2, (32, 32, 1, 1)) * np.geomspace(0.1, 4, 32)[:, None, None, None]
    expanded = m.op("HardSwish", m.op("Conv", x, uneven), out="expanded")
    mixed = m.op("HardSwish", m.conv(expanded, 32, 32, 3, group=32), out="mixed")
    y = m.op("Flatten", m.op("GlobalAveragePool", m.conv(mixed, 32, 32)))
    for i in range(4):
        y = m.op("MatMul", y, m.random(32, 32, scale=0.2), out=f"dense{i}")
        y = m.op("Tanh", y, out="y" if i == 3 else None)
    m.save("wide.onnx")
    np.savez("wide.npz", x=m.rng.standard_normal((16, 32, 3, 3), np.float32))


def save_flow():
    """Has control flow, sizes that are read from data, doubles and an open axis."""
    m = Flow()
    x = m.input("steps", 1, 4)
    weights = m.random(1, 12, 4), m.random(1, 12, 3)
    rows = m.op("Reshape", x, [-1, 4])
    sums = m.op("ReduceSum", rows, [1], keepdims=0)
    corners = m.op("Slice", rows, [0], [2], [1])
    boxes = m.op("Unsqueeze", m.join(corners, m.op("Add", corners, 2.0), axis=1), [0])
    scores = m.op("Unsqueeze", m.op("Sigmoid", sums), [0, 1])
    is_positive = m.op("Greater", m.total(x), 0.0)
    doubles = m.op("Cast", sums, to=TensorProto.DOUBLE)
    outputs = {
        "cell": m.op("LSTM", x, *weights, hidden_size=3),
        "found": m.op("NonZero", m.op("Greater", sums, 0.0)),
        "kept": m.op("NonMaxSuppression", boxes, scores, [3], [0.2]),
        "scattered": m.op("ScatterND", rows, [[1]], np.ones((1, 4))),
        "chosen": m.branch(is_positive, lambda: m.dense(rows, 4, 2), lambda: m.dense(rows, 4, 2)),
        "repeated": m.repeat(
            m.op("Size", sums), [rows], lambda _, y: m.op("Tanh", m.dense(y, 4, 4))
        ),
        "squares": m.op("Mul", doubles, doubles),
        NOISE: m.op("RandomUniformLike", rows, seed=1.0),
    }
    names = [m.op("Identity", value, out=name) for name, value in outputs.items()]
    onnx.save(m.proto(*names), "flow.onnx")
    samples = [m.rng.normal((-1) ** i, 2, (3 + i, 1, 4)).astype(np.float32) for i in range(4)]
    save_samples("flow", [{"x": x} for x in samples])


def save_decoder():
    """Has state, and attention over it."""
    onnx.save(decoder_only(length=160), "decoder.onnx")
    rng = np.random.default_rng(0)

    def draw(past, new):
        caches = rng.standard_normal((2, 1, HEADS, past, SIZE), np.float32)
        return {
            "input_ids": rng.integers(0, VOCABULARY, (1, new)),
            "attention_mask": np.ones((1, past + new), np.int64),
            "position_ids": np.arange(past, past + new)[None],
            **{f"past_key_values.0.{part}": x for part, x in zip(PARTS, caches, strict=True)},
        }

    save_samples("decoder", [draw(3, 1), draw(1, 4)])
