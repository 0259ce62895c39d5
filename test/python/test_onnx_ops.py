"""What ONNX's backend cases leave out, against ONNX Runtime: older opsets and odd operands."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_models import Model
from onnx_sessions import open_session, run_tuned
from tune_tools import assert_matches_onnx_runtime, run, translate

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64


@pytest.fixture
def check(path):
    """Outputs of any type are compared as floats."""

    def compare(m, *outputs):
        assert_matches_onnx_runtime(m.save(path, *(m.op("Cast", y, to=FLOAT) for y in outputs)))

    return compare


def several(m, count, op, *inputs, **attributes):
    first = m.op(op, *inputs, **attributes)
    m.nodes[-1].output.extend(f"{first}.{i}" for i in range(1, count))
    return list(m.nodes[-1].output)


def indices(m, size, *shape, name="i"):
    """Computed, from -size to size - 1."""
    x = m.op("Mul", m.op("Sin", m.input(*shape, name=name)), size - 0.01)
    return m.op("Cast", m.op("Floor", x), to=INT64)


@pytest.mark.parametrize("opset", [9, 11, 13])
def test_attributes_that_became_inputs(check, opset):
    m = Model(opset)
    x = m.input(2, 6, 5)

    def moved(op, since, count=1, fixed=None, **values):
        if opset < since:
            return several(m, count, op, x, **values, **fixed or {})
        return several(m, count, op, x, *values.values(), **fixed or {})

    check(
        m,
        *moved("Slice", 10, starts=[1, -4], ends=[99, -1], axes=[2, 1]),
        *moved("Split", 13, 3, {"axis": 1}, split=[1, 3, 2]),
        *several(m, 3, "Split", x, axis=1),
        *moved("Pad", 11, pads=[0, 1, 2, 1, 0, 1], value=1.5),
        *moved("TopK", 10, 2, {"axis": 1}, k=3 if opset < 10 else [3]),
        *moved("ReduceSum", 13, 1, {"keepdims": 0}, axes=[0, 2]),
        *(m.op(f"Reduce{kind}", x, axes=[1]) for kind in ("L1", "L2", "LogSumExp", "Prod", "Min")),
        *(m.op(op, x, axis=axis) for op in ("LogSoftmax", "Hardmax") for axis in (0, 1, 2)),
        m.op("ArgMax", x, axis=1, keepdims=0),
    )


def test_computed_integers(check):
    m = Model(18)
    x, i = m.input(4, 5, 3), indices(m, 4, 2, 3)
    odd = m.op("Add", m.op("Mul", indices(m, 5, 3, name="j"), 2), 1)
    check(
        m,
        *(m.op(op, i, odd) for op in ("Add", "Div", "Mod", "Max", "Less", "GreaterOrEqual")),
        *(m.op(op, i) for op in ("Abs", "Neg", "Sign", "ReduceSum", "ReduceMean", "ArgMin")),
        m.op("Clip", i, -1, 2),
        m.op("CumSum", i, 1, exclusive=1, reverse=1),
        m.op("Where", m.op("Not", m.op("Equal", i, 1)), i, odd),
        m.op("Pad", i, [1, 0, 0, 1], 2**40 + 1),
        m.op("Gather", m.random(4, 7), i),
        m.op("Gather", x, i, axis=1),
        m.op("GatherND", x, indices(m, 3, 2, 2, 3, name="k")),
        m.op("GatherND", x, indices(m, 3, 4, 6, 1, name="l"), batch_dims=1),
        m.op("OneHot", i, 3, [0.5, 2.0], axis=1),
    )


def test_pads_slices_and_tiles(check):
    m = Model(19)
    x = m.input(3, 4, 5)
    modes = ["constant", "edge", "reflect", "wrap"]
    pads = [[0, 1, 2, 2, 0, 1], [0, -1, 1, 1, 0, -2]]
    nothing = m.op("Slice", x, [2], [2], [1])
    check(
        m,
        *(m.op("Pad", x, sizes, mode=mode) for mode, sizes in itertools.product(modes, pads)),
        m.op("Pad", x, pads[1], m.input(name="fill")),
        m.op("Slice", x, [-1, 3], [-99, 0], [0, 2], [-1, -2]),
        m.op("Concat", nothing, x, m.random(3, 1, 5), nothing, x, axis=1),
        m.op("ReduceSum", nothing, [1]),
        m.op("Tile", m.op("Unsqueeze", x, [1]), [2, 3, 1, 2]),
        m.op("Expand", m.op("Gather", x, [-1], axis=1), [2, 1, 3, 1]),
        m.op("ScatterND", x, [[2, -1], [0, 1]], m.input(2, 5, name="updates")),
    )


def test_matmul_of_any_operands(check):
    m = Model()
    pairs = [
        ((4,), (4,)),
        ((4,), (2, 4, 3)),
        ((2, 3, 4), (4,)),
        ((3, 4), (2, 4, 5)),
        ((2, 1, 3, 4), (5, 4, 2)),
        ((3, 4), (1, 1, 4, 2)),
    ]
    outputs = []
    for n, (left, right) in enumerate(pairs):
        a, b = m.input(*left, name=f"a{n}"), m.input(*right, name=f"b{n}")
        operands = itertools.product([a, m.random(*left)], [b, m.random(*right)])
        outputs += [m.op("MatMul", *pair) for pair in operands]
    outputs.append(m.op("Gemm", m.random(4, 2), "a3", m.random(3), transA=1, transB=1, alpha=2.0))
    check(m, *outputs)


def test_einsum(check):
    m = Model()
    sizes = dict(zip("bhijdB", (2, 3, 4, 5, 6, 3), strict=True))
    equations = [
        "bhid,bhjd->bhij",
        "bid,dhj->bhij",
        "ij,hd->jhdi",
        "bij,jd->d",
        "jB,dj->Bd",
        "ibi->b",
        "ij,jd,dh->hi",
        "bi,bi->bi",
    ]
    outputs = []
    for n, equation in enumerate(equations):
        terms = equation.split("->")[0].split(",")
        inputs = [m.input(*map(sizes.get, t), name=f"x{n}.{k}") for k, t in enumerate(terms)]
        outputs.append(m.op("Einsum", *inputs, equation=equation))
    outputs.append(m.op("Einsum", "x0.0", m.random(1, 3, 6, 2), equation="...ij, ...jk -> ...ik"))
    outputs.append(m.op("Einsum", "x2.0", m.random(1, 3), equation="ij,jk->ki"))
    check(m, *outputs)


def branch(*nodes, initializers=()):
    output = helper.make_tensor_value_info(nodes[-1].output[0], FLOAT, None)
    return helper.make_graph(nodes, "branch", [], [output], initializers)


def test_if_on_a_shape(check):
    m = Model()
    x = m.input(2, 3)
    rows = m.op("Gather", m.op("Shape", x), 0)
    outer = m.op("Sigmoid", x)
    two = numpy_helper.from_array(np.float32(2), "two")
    doubled = branch(helper.make_node("Mul", [outer, "two"], ["y"]), initializers=[two])
    negated = branch(helper.make_node("Neg", [x], ["y"]))
    conditions = [m.op("Equal", rows, size) for size in (2, 1)]
    nested = helper.make_node("If", conditions[1:], ["z"], then_branch=negated, else_branch=doubled)
    check(
        m,
        *(m.op("If", c, then_branch=doubled, else_branch=negated) for c in conditions),
        m.op("If", conditions[0], then_branch=branch(nested), else_branch=negated),
    )


def test_unsupported_ops_matter_only_in_a_branch_that_is_taken(path):
    m = Model()
    x = m.input(2, 2)
    branches = {
        "then_branch": branch(helper.make_node("Det", [x], ["y"])),
        "else_branch": branch(helper.make_node("Neg", [x], ["y"])),
    }
    skipped, taken = (m.op("If", condition, **branches) for condition in (False, True))
    assert "neg" in translate(m.save(path, skipped)).stdout
    assert "unsupported ops: Det (1 node)" in translate(m.save(path, taken), status=1).stderr


def test_what_is_out_of_scope_is_named_at_once(path):
    m = Model()
    x = m.input(2, 2)
    body = branch(helper.make_node("Mystery", [x], ["y"], domain="com.example"))
    condition = m.op("Greater", m.op("ReduceSum", x), 0.0)
    outputs = [
        m.op("Loop", 3, "", body=body),
        m.op("If", condition, then_branch=body, else_branch=body),
        m.op("ReduceSum", x, m.op("NonZero", m.op("Det", x))),
        m.op("Reshape", x, m.op("Shape", x)),
    ]
    assert (
        "unsupported ops: Det (1 node), ReduceSum with data-dependent axes (1 node), "
        "com.example.Mystery (3 nodes)"
    ) in translate(m.save(path, *outputs), status=1).stderr


def with_functions(m, *outputs, **bodies):
    """Each function takes `a` and the attribute `slope`, and gives `b`."""
    model = m.proto(*outputs)
    model.ir_version = 10
    model.opset_import.append(helper.make_opsetid("local", 1))
    default = [helper.make_attribute("slope", 0.5)]
    for name, nodes in bodies.items():
        signature = "local", name, ["a"], ["b"], nodes, model.opset_import
        model.functions.append(helper.make_function(*signature, attribute_protos=default))
    return model


def test_local_functions(path):
    m = Model()
    x = m.op("Neg", m.input(3, 4), out="inner")
    leaky = helper.make_node("LeakyRelu", ["a"], ["inner"])
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    leak = [leaky, helper.make_node("Add", ["inner", "a"], ["b"])]
    twice = [
        helper.make_node("Leak", ["a"], ["inner"], domain="local"),
        helper.make_node("Leak", ["inner"], ["b"], domain="local", slope=3.0),
    ]
    outputs = m.op("Leak", x, domain="local", slope=0.1), m.op("Twice", x, domain="local")
    onnx.save(with_functions(m, *outputs, Leak=leak, Twice=twice), path)
    assert_matches_onnx_runtime(path)


def test_a_function_that_calls_itself_is_refused(path):
    m = Model()
    m.op("Again", m.input(1), domain="local")
    again = [helper.make_node("Again", ["a"], ["b"], domain="local")]
    onnx.save(with_functions(m, Again=again), path)
    assert "functions nest more than 64 deep" in translate(path, status=1).stderr


def compile_and_run(path, **inputs):
    tuned, given, got = (path.with_suffix(s) for s in (".tuned", ".in.npz", ".out.npz"))
    np.savez(given, **{name: array[None] for name, array in inputs.items()})
    messages = run("tune", "compile", path, "-o", tuned).stderr
    run("tune-run", tuned, "--input", given, "--output", got)
    with np.load(got) as results:
        return messages, [results[name][0] for name in results.files]


@pytest.mark.parametrize("element", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_every_short_float_widens_exactly(path, element):
    every = np.arange(2**16, dtype=np.uint16).view(helper.tensor_dtype_to_np_dtype(element))
    m = Model()
    listed = TensorProto(name="listed", data_type=element, dims=[2**16], int32_data=range(2**16))
    m.initializers.append(listed)
    x = m.input(1, element=element)
    m.op("Concat", x, m.constant(every), "listed", axis=0)
    messages, [joined] = compile_and_run(m.save(path), x=np.float16([3]))
    assert messages == ""
    with np.errstate(invalid="ignore"):
        wide = every.astype(np.float32)
    np.testing.assert_array_equal(joined, np.concatenate([[np.float32(3)], wide, wide]))


@pytest.mark.parametrize("element", [TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_a_cast_to_a_short_float_rounds_where_that_shows(path, element):
    short = helper.tensor_dtype_to_np_dtype(element)
    x = np.float32([0.1, 1 / 3, 2049.4, -0.99999, 7e4, 1e-9])
    m = Model(opset=19)
    given = m.input(6)
    cast = m.op("Cast", given, to=element)
    like = m.op("CastLike", given, m.op("Neg", m.constant(np.zeros(1, short))))
    folded = m.op("Cast", m.constant(x), to=element)
    ends = [m.op("Transpose", cast), m.op("Floor", cast), like, folded]
    m.op("Concat", *(m.op("Cast", end, to=TensorProto.FLOAT) for end in ends), axis=0)
    _, [joined] = compile_and_run(m.save(path), x=x)
    with np.errstate(over="ignore"):
        rounded = x.astype(short).astype(np.float32)
    expected = np.concatenate([rounded, np.floor(rounded), rounded, rounded])
    np.testing.assert_array_equal(joined, expected)


def test_a_cast_to_a_short_float_before_arithmetic_adds_no_layer(path):
    m = Model()
    m.op("Cast", m.op("Tanh", m.op("Cast", m.input(6), to=TensorProto.FLOAT16)), to=1)
    assert "tune.cast" not in translate(m.save(path)).stdout


@pytest.mark.parametrize("opset", [10, 13])
def test_a_clip_with_no_bound_makes_infinities_finite(path, opset):
    m = Model(opset)
    x = m.input(3)
    if opset < 11:
        outputs = [m.op("Clip", x, **bounds) for bounds in [{}, {"min": 0.0}, {"max": 1.0}]]
    else:
        computed = m.op("Gather", x, 1)
        bounds = [[], [0.0], ["", 1.0], [computed], ["", computed], [-np.inf, np.inf]]
        outputs = [m.op("Clip", x, *each) for each in bounds]
    outputs += [m.op("Relu", x), m.op("Clip", m.op("Add", x, x))]
    values = np.float32([-np.inf, 0.5, np.inf])
    _, actual = compile_and_run(m.save(path, *outputs), x=values)
    np.testing.assert_array_equal(actual, open_session(path).run(None, {"x": values}))


def test_outputs_may_be_empty(path):
    m = Model()
    x = m.input(4, 6)
    m.save(path, m.op("Slice", x, [1], [1]), m.op("Neg", m.op("Slice", x, [3], [2], [1])))
    outputs, _ = run_tuned(path, {"x": np.ones((1, 4, 6), np.float32)})
    assert [y.shape for y in outputs.values()] == [(1, 0, 6), (1, 4, 0)]


def test_shape_arithmetic_and_masks_leave_no_layers(path):
    m = Model()
    x = m.input(2, 5, 5)
    length = m.op("Gather", m.op("Shape", x), 1)
    positions = m.op("Range", 0, length, 1)
    later = m.op("Greater", positions, m.op("Unsqueeze", positions, [1]))
    mask = m.op("Where", m.op("Trilu", later), -1e4, m.op("Sqrt", m.op("Cast", length, to=FLOAT)))
    m.op("Add", x, mask, out="masked")
    ir = translate(m.save(path)).stdout
    assert [line for line in ir.splitlines() if " = tune." in line and "constant" not in line] == [
        line for line in ir.splitlines() if "tune.binary" in line and '"masked"' in line
    ]
    assert_matches_onnx_runtime(path)


REFUSED = {
    "element type UINT16 is not": lambda m, x: m.op("Cast", x, to=TensorProto.UINT16),
    "element type FLOAT8E5M2 is not": lambda m, x: m.op("Cast", x, to=TensorProto.FLOAT8E5M2),
    "input 'y': element type UINT32": lambda m, x: m.op(
        "Abs", m.input(1, name="y", element=TensorProto.UINT32)
    ),
    "has type f64, expected f32": lambda m, x: m.op(
        "Resize", m.op("Cast", x, to=TensorProto.DOUBLE), "", [1.0, 2.0], mode="linear"
    ),
    "an integer is divided by 0": lambda m, x: m.op("Div", 1, 0),
    "expected integers or whole constants": lambda m, x: m.op("Pow", 4, 0.5),
    "has type f32, expected bool": lambda m, x: m.op("And", x, x),
    "'approximate' is 'fast'": lambda m, x: m.op("Gelu", x, approximate="fast"),
    "'mode' is 'mirror'": lambda m, x: m.op("Pad", x, [1] * 4, mode="mirror"),
    "cannot pad 4x6 by [-3, 0] before": lambda m, x: m.op("Pad", x, [-3, 0, -2, 0]),
    "cannot split 4 elements": lambda m, x: several(m, 2, "Split", x, [1, 2]),
    "cannot tile 4x6 by [2]": lambda m, x: m.op("Tile", x, [2]),
    "cannot join shapes 4x6 and 2x5": lambda m, x: m.op("Concat", x, m.random(2, 5), axis=0),
    "cannot take the best 7 of 6": lambda m, x: several(m, 2, "TopK", x, [7]),
    "cannot multiply rows of 6 elements by columns of 4": lambda m, x: m.op("MatMul", x, x),
    "index 6 is outside an axis of size 6": lambda m, x: m.op("GatherND", x, [0, 6]),
    "the range does not end": lambda m, x: m.op("Range", 0, 1, 0),
    "label 'j' has sizes 4 and 6": lambda m, x: m.op("Einsum", x, x, equation="ij,jk"),
    "has rank 2, but the term 'ijk...'": lambda m, x: m.op("Einsum", x, equation="ijk..."),
    "label 'k' is repeated, or no": lambda m, x: m.op("Einsum", x, equation="ij->k"),
}


@pytest.mark.parametrize("expected", REFUSED)
def test_refusal(path, expected):
    m = Model(20)
    REFUSED[expected](m, m.input(4, 6))
    assert expected in translate(m.save(path), status=1).stderr
