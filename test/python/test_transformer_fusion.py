"""Spelled-out attention, norms and activations match ONNX Runtime, as fused layers."""

import json
import math
from collections import Counter

import numpy as np
import onnxruntime
import pytest

from mlir_programs import run_in_runtime
from onnx_models import Model
from onnx_sessions import open_session, run_session, run_tuned, sqnr
from tune_tools import run, translate

B, S, H, D = 2, 5, 3, 4
C = H * D
LOWEST = float(np.finfo(np.float32).min)
SCALE = D**-0.5


def check(m, tmp_path, padding=(0, 2)):
    """Compares with ONNX Runtime, and counts the ops that are not reshapes.

    The input `keep` is 0 at the last `padding` positions of each row, and else 1.
    """
    path = m.save(tmp_path / "m.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options)
    inputs = {p.name: m.rng.normal(0.5, 2, p.shape).astype("f") for p in session.get_inputs()}
    if "keep" in inputs:
        inputs["keep"] = np.array([np.arange(S) < S - count for count in padding], "f")
    (expected,) = session.run(None, inputs)
    assert np.isfinite(expected).all()

    tuned, given, got = (tmp_path / name for name in ("m.tuned", "in.npz", "out.npz"))
    np.savez(given, **{name: array[None] for name, array in inputs.items()})
    run("tune", "compile", path, "-o", tuned)
    run("tune-run", tuned, "--input", given, "--output", got)
    with np.load(got) as actual:
        np.testing.assert_allclose(actual[actual.files[0]][0], expected, 0, 1e-4 * np.ptp(expected))
    layers = json.loads(run("tune", "inspect", tuned, "--json").stdout)["layers"]
    return Counter(layer["op"] for layer in layers if layer["op"] != "reshape")


def dense(m, x, outputs=C, inputs=C):
    return m.op("Add", m.op("MatMul", x, m.random(inputs, outputs, scale=0.2)), m.random(outputs))


def move(m, x, *steps):
    """A list is a shape, and a tuple a permutation."""
    for step in steps:
        is_shape = isinstance(step, list)
        x = m.op("Reshape", x, step) if is_shape else m.op("Transpose", x, perm=step)
    return x


SPLIT = ([B, S, H, D], (0, 2, 1, 3))
MERGE = ((0, 2, 1, 3), [B, S, C])
SWAP = (0, 1, 3, 2)


def attend(m, q, k, v, mask=lambda m, scores: scores, guard=False):
    p = m.op("Softmax", mask(m, m.op("MatMul", q, k)), axis=-1)
    return m.op("MatMul", m.op("Where", m.op("IsNaN", p), 0.0, p) if guard else p, v)


def scaled(m, scores):
    return m.op("Div", scores, 1 / SCALE)


def eager(m, x, mask=scaled, guard=False):
    q, k, v = (move(m, dense(m, x), *SPLIT) for _ in range(3))
    return move(m, attend(m, q, move(m, k, SWAP), v, mask, guard), *MERGE)


def sdpa(m, x):
    q, k, v = (move(m, dense(m, x), *SPLIT) for _ in range(3))
    k = move(m, k, [B * H, S, D], (0, 2, 1), [B, H, D, S])
    q, k = (m.op("Mul", t, SCALE**0.5) for t in (q, k))
    return move(m, attend(m, q, k, v, guard=True), *MERGE)


def heads_in_batch(m, x):
    q, k, v = m.op("Mul", dense(m, x), SCALE), dense(m, x), dense(m, x)
    q, k, v = (move(m, t, *SPLIT, [B * H, S, D]) for t in (q, k, v))
    return move(m, attend(m, q, move(m, k, (0, 2, 1)), v), [B, H, S, D], *MERGE)


def sequence_first(m, x):
    q, k, v = (move(m, dense(m, x), [B, S * H, D], (1, 0, 2)) for _ in range(3))
    return move(m, attend(m, q, move(m, k, (0, 2, 1)), v, scaled), (1, 0, 2), [B, S, C])


def one_head(m, x):
    return attend(m, dense(m, x), move(m, dense(m, x), (0, 2, 1)), dense(m, x), scaled)


def stacked_projection(m, x):
    qkv = move(m, dense(m, x, 3 * C), [B, S, 3, H, D], (2, 0, 3, 1, 4))
    q, k, v = (m.op("Gather", qkv, i, axis=0) for i in range(3))
    return move(m, attend(m, q, move(m, m.op("Mul", k, SCALE), SWAP), v), *MERGE)


def sliced_projection(m, x):
    qkv = dense(m, x, 3 * C)
    q, k, v = (move(m, m.op("Slice", qkv, [i * C], [i * C + C], [2]), *SPLIT) for i in range(3))
    return move(m, attend(m, q, move(m, k, SWAP), v, scaled), *MERGE)


def keras_einsum(m, x):
    q, k, v = (move(m, dense(m, x), [B, S, H, D]) for _ in range(3))
    scores = m.op("Einsum", k, m.op("Mul", q, SCALE), equation="aecd,abcd->acbe")
    mixed = m.op("Einsum", m.op("Softmax", scores, axis=-1), v, equation="acbe,aecd->abcd")
    return move(m, mixed, [B, S, C])


@pytest.mark.parametrize(
    "spelling",
    [
        eager,
        sdpa,
        heads_in_batch,
        sequence_first,
        one_head,
        stacked_projection,
        sliced_projection,
        keras_einsum,
    ],
)
def test_attention_reads_its_projections_in_place(spelling, tmp_path):
    m = Model()
    dense(m, spelling(m, m.input(B, S, C)))
    assert check(m, tmp_path) == {"matmul": 4, "attention": 1}


def test_interleaved_projection(tmp_path):
    m = Model()
    qkv = move(m, dense(m, m.input(B, S, C), 3 * C), [B, S, H, 3 * D], (0, 2, 1, 3))
    q, k, v = (m.op("Slice", qkv, [i * D], [i * D + D], [3]) for i in range(3))
    move(m, attend(m, q, move(m, k, SWAP), v, scaled), *MERGE)
    assert check(m, tmp_path) == {"matmul": 1, "slice": 3, "attention": 1}


def test_cross_attention_with_one_key_head(tmp_path):
    m = Model()
    q = move(m, m.input(B, S, C), *SPLIT)
    k, v = m.input(B, 1, D, 7, name="k"), m.input(B, 1, 7, 6, name="v")
    attend(m, q, k, v, scaled)
    assert check(m, tmp_path)["attention"] == 1


def scrambled(m, name, shape):
    """An input, then random slices, repeats, reshapes and transposes that end in `shape`."""
    steps = []
    for _ in range(m.rng.integers(1, 5)):
        after, axis = list(shape), int(m.rng.integers(len(shape)))
        kind = m.rng.choice(["Transpose", "Reshape", "Slice", "Expand"], p=[0.3, 0.3, 0.3, 0.1])
        shape, operands, attributes = list(after), [after], {}
        if kind == "Transpose":
            order = m.rng.permutation(len(after))
            shape, operands = [after[i] for i in np.argsort(order)], []
            attributes = {"perm": order.tolist()}
        elif kind == "Reshape":
            shape = m.rng.permutation(after).tolist()
        elif kind == "Slice":
            start, step = int(m.rng.integers(3)), int(m.rng.integers(1, 3))
            shape[axis] = start + step * after[axis]
            operands = [[start], [shape[axis]], [axis], [step]]
        else:
            shape[axis] = 1
        steps.append((str(kind), operands, attributes))
    x = m.input(*shape, name=name)
    for kind, operands, attributes in reversed(steps):
        x = m.op(kind, x, *operands, **attributes)
    return x


@pytest.mark.parametrize("seed", range(8))
def test_operands_and_masks_behind_random_movement(seed, tmp_path):
    m = Model(seed=seed)
    groups = [[6], [2, 3], [2, 2, 2]][seed % 3]
    sizes = {"q": [4, 2], "k": [2, 6], "v": [6, 4], "bias": [4, 6]}
    q, k, v, bias = (
        scrambled(m, name, [n if name == "q" or m.rng.random() < 0.7 else 1 for n in groups] + size)
        for name, size in sizes.items()
    )
    attend(m, q, k, v, lambda m, scores: m.op("Add", scores, bias))
    assert check(m, tmp_path)["attention"] == 1


def keep(m):
    return move(m, m.input(B, S, name="keep"), [B, 1, 1, S])


def padded(m):
    return m.op("Equal", keep(m), 0.0)


def additive(m, s, fill=LOWEST):
    return m.op("Add", scaled(m, s), m.op("Mul", m.op("Sub", 1.0, keep(m)), fill))


def filled(m, s, fill):
    return m.op("Where", m.op("Expand", padded(m), [B, H, S, S]), fill, scaled(m, s))


def causal(m, s):
    return m.op("Where", np.tri(S, dtype=bool), s, LOWEST)


MASKS = {
    "additive": additive,
    "additive_10000": lambda m, s: additive(m, s, -1e4),
    "subtracted": lambda m, s: m.op("Sub", s, m.op("Mul", m.op("Sub", 1.0, keep(m)), 1e30)),
    "fill_lowest": lambda m, s: filled(m, s, LOWEST),
    "fill_1e9": lambda m, s: filled(m, s, -1e9),
    "causal_then_padding": lambda m, s: m.op("Max", additive(m, causal(m, s)), LOWEST),
    "bias_then_scale": lambda m, s: scaled(m, m.op("Add", m.random(H, S, S), s)),
    "regrouped": lambda m, s: move(
        m, m.op("Add", move(m, s, [B * H, S, S]), m.random(B * H, 1, S)), [B, H, S, S]
    ),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks(name, tmp_path):
    m = Model()
    eager(m, m.input(B, S, C), MASKS[name])
    # -10000 leaves scores three digits, so two right results differ in a row that is all padding.
    ops = check(m, tmp_path, padding=(2, 1 if name == "additive_10000" else S))
    assert (ops["attention"], ops["batch_matmul"], ops["transpose"]) == (1, 0, 0)


@pytest.mark.parametrize(
    "mask",
    [
        lambda m, s: filled(m, s, -math.inf),
        lambda m, s: m.op("Add", s, m.op("Where", padded(m), -math.inf, 0.0)),
    ],
)
def test_guard_gives_zeros_for_a_row_that_is_all_padding(mask, tmp_path):
    m = Model()
    eager(m, m.input(B, S, C), mask, guard=True)
    assert check(m, tmp_path, padding=(2, S)) == {
        "matmul": 3,
        "attention": 1,
        "compare": 1,
        "select": 1,
    }


def test_a_mild_fill_is_no_mask(tmp_path):
    m = Model()
    eager(m, m.input(B, S, C), lambda m, s: filled(m, s, -3.0))
    assert check(m, tmp_path)["attention"] == 0


def mean(m, x, axes=(-1,)):
    return m.op("ReduceMean", x, axes=axes)


def deviation(m, variance):
    return m.op("Sqrt", m.op("Add", variance, 0.01))


def torch_norm(m, x, axes=(-1,), shape=(C,)):
    d = m.op("Sub", x, mean(m, x, axes))
    y = m.op("Div", d, deviation(m, mean(m, m.op("Pow", d, 2.0), axes)))
    return m.op("Add", m.op("Mul", y, m.random(*shape)), m.random(*shape))


def keras_norm(m, x):
    mu = mean(m, x)
    d = m.op("Sub", x, mu)
    a = m.op("Mul", m.op("Reciprocal", deviation(m, mean(m, m.op("Mul", d, d)))), m.random(C))
    return m.op("Add", m.op("Mul", x, a), m.op("Sub", m.random(C), m.op("Mul", mu, a)))


def flax_norm(m, x):
    mu, square = (
        m.op("Mul", m.op("ReduceSum", t, [2], keepdims=0), 1 / C) for t in (x, m.op("Mul", x, x))
    )
    variance = m.op("Max", 0.0, m.op("Sub", square, m.op("Mul", mu, mu)))
    inverse = m.op("Reciprocal", deviation(m, move(m, variance, [B, S, 1])))
    return m.op("Mul", m.op("Sub", x, move(m, mu, [B, S, 1])), m.op("Mul", inverse, m.random(C)))


def llama_norm(m, x):
    inverse = m.op("Div", 1.0, deviation(m, mean(m, m.op("Pow", x, 2.0))))
    return m.op("Mul", m.random(C), m.op("Mul", x, inverse))


def power_norm(m, x):
    return m.op("Mul", m.op("Pow", m.op("Add", 0.01, mean(m, m.op("Mul", x, x))), -0.5), x)


def two_axes_norm(m, x):
    return torch_norm(m, x, (1, 2), (1,))


@pytest.mark.parametrize(
    "spelling", [torch_norm, keras_norm, flax_norm, llama_norm, power_norm, two_axes_norm]
)
def test_norms(spelling, tmp_path):
    m = Model()
    spelling(m, m.input(B, S, C))
    ops = check(m, tmp_path)
    if spelling is two_axes_norm:
        del ops["binary"]
    assert ops == {"norm": 1}


def test_norm_over_channels_between_convs(tmp_path):
    m = Model()
    m.conv(torch_norm(m, m.conv(m.input(1, 3, 4, 5), 3, C), (1,), (C, 1, 1)), C, 3)
    assert check(m, tmp_path) == {"transpose": 2, "conv": 2, "norm": 1}


def product(m, x, *factors):
    for factor in factors:
        x = m.op("Mul", x, factor)
    return x


def erf_gate(m, x):
    return m.op("Add", m.op("Erf", m.op("Div", x, 2**0.5)), 1.0)


def tanh_gate(m, inner):
    return m.op("Add", 1.0, m.op("Tanh", m.op("Mul", inner, (2 / math.pi) ** 0.5)))


ACTIVATIONS = {
    "gelu": lambda m, x: product(m, x, erf_gate(m, x), 0.5),
    "gelu_half_first": lambda m, x: product(m, x, 0.5, erf_gate(m, x)),
    "gelu_half_gate": lambda m, x: product(m, erf_gate(m, x), 0.5, x),
    "gelu_erfc": lambda m, x: product(
        m, x, 0.5, m.op("Sub", 1.0, m.op("Erf", m.op("Mul", m.op("Neg", x), 0.5**0.5)))
    ),
    "gelu_pow": lambda m, x: product(
        m, x, 0.5, tanh_gate(m, m.op("Add", x, m.op("Mul", m.op("Pow", x, 3.0), 0.044715)))
    ),
    "gelu_horner": lambda m, x: product(
        m, x, 0.5, tanh_gate(m, m.op("Mul", x, m.op("Add", 1.0, product(m, x, 0.044715, x))))
    ),
    "silu": lambda m, x: m.op("Mul", m.op("Sigmoid", x), x),
    "silu_exp": lambda m, x: m.op("Div", x, m.op("Add", 1.0, m.op("Exp", m.op("Neg", x)))),
    "hard_swish": lambda m, x: product(
        m, x, m.op("Min", m.op("Max", m.op("Add", x, 3.0), 0.0), 6.0), 1 / 6
    ),
    "prelu": lambda m, x: m.op("PRelu", x, [0.2] * C),
    "leaky_max": lambda m, x: m.op("Max", m.op("Mul", 0.2, x), x),
    "leaky_select": lambda m, x: m.op("Where", m.op("Greater", x, 0.0), x, m.op("Mul", x, 0.2)),
    "leaky_sum": lambda m, x: m.op(
        "Sub", m.op("Relu", x), m.op("Mul", 0.2, m.op("Relu", m.op("Neg", x)))
    ),
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_fuse_into_the_matmul(name, tmp_path):
    m = Model()
    ACTIVATIONS[name](m, dense(m, m.input(B, S, C)))
    assert check(m, tmp_path) == {"matmul": 1}


@pytest.mark.parametrize("norm_first", [False, True])
def test_block_keeps_its_residual_sums(norm_first, tmp_path):
    m = Model()
    x = m.input(B, S, C)
    for branch in (sdpa, lambda m, x: ACTIVATIONS["gelu"](m, dense(m, x))):
        x = m.op("Add", x, dense(m, branch(m, torch_norm(m, x) if norm_first else x)))
        x = x if norm_first else torch_norm(m, x)
    assert check(m, tmp_path) == {"matmul": 6, "attention": 1, "norm": 2, "binary": 2}


@pytest.mark.parametrize("position", [0, -1])
def test_only_the_position_that_is_read_is_computed(position, tmp_path):
    m = Model()
    x = m.input("batch", "length", C)
    split, merge = ([0, 0, H, D], SPLIT[1]), (MERGE[0], [0, 0, C])
    q, k, v = (move(m, dense(m, x), *split) for _ in range(3))
    x = m.op("Add", x, dense(m, move(m, attend(m, q, move(m, k, SWAP), v, scaled), *merge)))
    x = m.op("LayerNormalization", x, m.random(C), m.random(C))
    x = m.op("Add", x, dense(m, m.op("Relu", dense(m, x, 4 * C)), C, 4 * C))
    m.op("Gather", x, position, axis=1, out="y")
    path = m.save(tmp_path / "m.onnx")
    for shape in [(1, 1), (3, 7)]:
        samples = {"x": m.rng.normal(0, 1, (1, *shape, C)).astype("f")}
        outputs, _ = run_tuned(path, samples, "--dim", "length=100")
        assert sqnr(run_session(open_session(path), samples)["y"], outputs["y"]) > 100
    timed = run("tune-run", path.with_suffix(".tuned"), "--benchmark", "--runs", "1", "--json")
    # The projections for all; scores, mixing and the other 9 squares of weights for one.
    assert json.loads(timed.stdout)["macs"] == 100 * (3 * C * C + 2 * C) + 9 * C * C


def test_files_made_for_all_positions_serve_for_one(tmp_path):
    m = Model()
    x = m.op("MatMul", m.input(1, S, C), m.random(C, C), out="first")
    m.op("Slice", m.op("MatMul", x, m.random(C, C), out="second"), [2], [3], [1], out="y")
    path, samples = m.save(tmp_path / "m.onnx"), {"x": m.rng.normal(0, 1, (8, 1, S, C)).astype("f")}
    np.savez(data := tmp_path / "data.npz", **samples)
    run_in_runtime(translate(path).stdout, [samples["x"][0]], tmp_path, ["x"])
    run("tune", "eval", path, tmp_path / "model.tuned", "--validation", data)

    limits = {"x": 5, "first": 16, "second": 60, "y": 60}
    ranges = {name: {"min": -limit, "max": limit} for name, limit in limits.items()}
    given = tmp_path / "ranges.json"
    given.write_text(json.dumps({"format": "tune-ranges", "version": 1, "ranges": ranges}))
    outputs, _ = run_tuned(path, samples, "--ranges", given, "--routines", "cpu:qint8")
    layers = json.loads(run("tune", "inspect", path.with_suffix(".tuned"), "--json").stdout)[
        "layers"
    ]
    assert [layer["precision"] for layer in layers if layer["op"] == "matmul"] == ["cpu:qint8"] * 2
    assert sqnr(run_session(open_session(path), samples)["y"], outputs["y"]) > 30

    config = tmp_path / "old.mpq.json"
    listed = [{"name": "second", "dtype": "uint8"}, {"name": "y", "dtype": "float32"}]
    listed = [layer | {"granularity": "channel"} for layer in listed]
    defaults = {"default_quantization_dtype": "float32", "default_granularity": "channel"}
    config.write_text(json.dumps(defaults | {"layers": listed}))
    _, summary = run_tuned(path, samples, "--ranges", given, "--mpq-config", config)
    assert summary["precisions"]["cpu:qint8"] == 1

    recipe = tmp_path / "old.recipe.json"
    routines = {"first": "cpu/direct", "second": "cpu:qint8dyn/scaled", "y": "cpu/copy"}
    calls = [{"layers": [name], "routine": routine} for name, routine in routines.items()]
    entry = {"name": "main", "structure": "0", "isa": "portable", "threads": 1, "method": "auto"}
    entry["calls"] = calls
    recipe.write_text(json.dumps({"format": "tune-recipe", "version": 1, "entries": [entry]}))
    _, summary = run_tuned(path, samples, "--recipe", recipe)
    assert summary["precisions"]["cpu:qint8dyn"] == 1
