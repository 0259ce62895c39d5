"""Branches, loops and sequences that depend on data."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from package_models import INT8
from run_time_cases import WIDTH, assert_matches, assert_same, case, draw, expect, to_arrays

import tune_mlir
from onnx_flow import Flow
from tune_tools import run

CASES = {}
BOTH = [True, False]
COUNTS = [3, 1, 0, 5]


def layer(m, x):
    return m.op("Tanh", m.dense(x, WIDTH, WIDTH))


@case(CASES, c=BOTH)
def branch(m, x):
    return layer(m, m.branch("c", lambda: layer(m, x), lambda: m.op("Neg", x)))


@case(CASES)
def branch_on_a_layer(m, x):
    is_up = m.op("Greater", m.total(x), 0.0)
    return m.branch(is_up, lambda: layer(m, x), lambda: m.op("Abs", x))


@case(CASES, c=[[True], [False]])
def branch_that_computes_nothing(m, x):
    return m.branch("c", lambda: [x, [1, 2], x], lambda: [x, [3, 4], draw(2, 3)])


@case(CASES, c=[True, True, False, False], d=BOTH * 2)
def nested_branches(m, x):
    def inner(y):
        return m.branch("d", lambda: layer(m, y), lambda: m.op("Add", x, y))

    return m.branch("c", lambda: inner(layer(m, x)), lambda: m.op("Neg", inner(x)))


@case(CASES, c=BOTH)
def branches_of_other_shapes(m, x):
    y = m.branch("c", lambda: m.join(x, x), lambda: m.op("Slice", x, [1], [3], [0]))
    z = m.branch("c", lambda: m.dense(x, WIDTH, 7), lambda: m.op("Transpose", x))
    return layer(m, y), m.op("Shape", y), m.op("Softmax", z)


@case(CASES, c=BOTH)
def branch_with_an_empty_result(m, x):
    y = m.branch("c", lambda: x, lambda: [np.zeros((0, WIDTH))])
    return y, m.join(layer(m, y), x)


@case(CASES, c=[True, False, True], n=[2, -1, 5])
def size_read_in_a_branch(m, x):
    def best():
        return m.op("TopK", x, m.op("Unsqueeze", "n", [0]), axis=0, results=2)[0]

    return layer(m, m.branch("c", best, lambda: x))


@case(CASES, c=BOTH, n=[0, 2])
def the_same_layer_inside_and_outside(m, x):
    weights = m.random(WIDTH, WIDTH)

    def same():
        return m.op("Transpose", m.op("MatMul", m.op("Abs", x), weights))

    return (
        m.branch("c", same, lambda: x),
        m.branch("c", lambda: x, same),
        m.repeat("n", [x], lambda i, y: same()),
        same(),
    )


@case(CASES, c=BOTH, n=[2, 0])
def layers_that_could_fuse_across_an_edge(m, x):
    first, second, third = (m.dense(x, WIDTH, WIDTH) for _ in range(3))
    y = m.branch("c", lambda: m.op("Relu", first), lambda: m.dense(x, WIDTH, WIDTH))
    y = m.repeat("n", [m.op("Relu", y)], lambda i, z: m.op("Add", second, z))
    return m.op("Add", third, y)


@case(CASES, c=BOTH, n=[0, 2])
def images(m, x):
    def conv(y):
        return m.op("Relu", m.conv(y, 3, 3, 3))

    y = m.conv(m.op("Unsqueeze", x, [0, 1]), 1, 3, 3)
    z = m.branch("c", lambda: conv(conv(y)), lambda: m.op("MaxPool", y, kernel_shape=[2, 2]))
    return conv(m.repeat("n", [z], lambda i, image: conv(image)))


@case(CASES)
def constant_count(m, x):
    return layer(m, m.repeat(3, [x], lambda i, y: m.op("Add", layer(m, y), m.real(i))))


@case(CASES, n=[*COUNTS, -2])
def given_count(m, x):
    return layer(m, m.repeat("n", [x], lambda i, y: m.op("Add", layer(m, y), x)))


@case(CASES)
def count_of_zero(m, x):
    return m.repeat(0, [x], lambda i, y: layer(m, y))


@case(CASES)
def count_from_a_shape(m, x):
    def body(i, total):
        total = m.op("Add", total, m.op("Gather", x, i))
        return total, total

    return m.repeat(m.op("Gather", m.op("Shape", x), 0), [np.zeros(WIDTH)], body)


@case(CASES, mask=[[True, False, True], [False] * 3, [True] * 3])
def computed_count(m, x):
    count = m.total(m.op("Cast", "mask", to=7))
    return m.repeat(count, [x], lambda i, y: layer(m, y))


@case(CASES, limit=[9.0, 0.5, 1.5, 17.0])
def conditional_loop(m, x):
    def body(i, y, power):
        power = m.op("Mul", power, 2.0)
        return m.op("Less", power, "limit"), layer(m, y), power

    return m.loop("", m.op("Less", 1.0, "limit"), [x, 1.0], body)


@case(CASES, n=[5, 2, 4, 0], last=[2, 7, 0, 3], c=[True, True, True, False])
def count_and_condition(m, x):
    return m.loop("n", "c", [x], lambda i, y: [m.op("Less", i, "last"), layer(m, y)])


@case(CASES, n=COUNTS)
def carried_values_swap(m, x):
    return m.repeat("n", [x, m.op("Neg", x), x], lambda i, a, b, c: [b, a, m.op("Add", a, c)])


@case(CASES, n=COUNTS)
def carried_values_from_outside(m, x):
    return m.repeat("n", [m.op("Neg", x), 1, x], lambda i, a, b, c: [x, 7, c])


@case(CASES, n=COUNTS)
def carried_values_grow(m, x):
    def body(i, rows, columns):
        fresh = layer(m, m.op("ReduceMean", rows, [0]))
        return m.join(rows, fresh), m.join(m.op("ReduceMax", columns, [1]), columns, axis=1)

    rows, columns = m.repeat("n", [x, x], body)
    return layer(m, rows), columns


@case(CASES, n=COUNTS)
def carried_value_starts_empty(m, x):
    def body(i, rows):
        return m.join(rows, m.op("Gather", x, m.op("Unsqueeze", i, [0])))

    return m.repeat("n", [np.zeros((0, WIDTH))], body)


@case(CASES, n=[*COUNTS, 6])
def carried_value_shrinks(m, x):
    return m.repeat("n", [x], lambda i, y: m.op("Slice", y, [1], [99], [0]))


@case(CASES, n=[3, 1, 5])
def collected_values(m, x):
    def body(i, y):
        return layer(m, y), y, i, m.op("Less", i, 2)

    last, each, numbers, flags = m.repeat("n", [x], body)
    return last, layer(m, each), numbers, flags


@case(CASES, last=[2, 0, 6])
def collected_until_a_condition(m, x):
    return m.loop(5, True, [], lambda i: [m.op("Less", i, "last"), m.op("Gather", x, i)])


@case(CASES, n=COUNTS)
def nested_loops(m, x):
    def outer(i, y):
        return m.repeat(i, [layer(m, y)], lambda j, z: m.op("Add", z, m.real(m.op("Mul", i, j))))

    return m.repeat("n", [x], outer)


@case(CASES, n=[3, 1, 2])
def nested_loops_collect(m, x):
    def outer(i):
        return m.repeat(2, [], lambda j: m.op("Gather", x, m.op("Add", i, j)))

    return m.repeat("n", [], outer)


@case(CASES, n=COUNTS)
def loop_that_grows_after_one_that_does_not(m, x):
    y = m.repeat("n", [x], lambda i, y: m.op("Neg", y))
    return m.repeat("n", [y], lambda i, z: m.join(z, x))


@case(CASES, n=COUNTS)
def inner_loop_gives_a_value_of_another_size(m, x):
    def outer(i, y):
        return m.repeat(2, [m.join(y, x)], lambda j, z: m.op("Neg", z))

    return m.repeat("n", [x], outer)


@case(CASES, n=COUNTS)
def branch_in_a_loop(m, x):
    def body(i, y):
        is_even = m.op("Equal", m.op("Mod", i, 2), 0)
        return m.branch(is_even, lambda: layer(m, y), lambda: m.join(y, x))

    return m.repeat("n", [x], body)


@case(CASES, c=[True, False, True], n=[2, 3, 0])
def loop_in_a_branch(m, x):
    return m.branch("c", lambda: m.repeat("n", [x], lambda i, y: m.join(y, y)), lambda: layer(m, x))


@case(CASES, n=COUNTS)
def size_read_in_a_loop(m, x):
    def body(i, total):
        return m.op(
            "Add",
            total,
            m.op("ReduceSum", m.op("Slice", x, [0], m.op("Unsqueeze", i, [0]), [0]), [0]),
        )

    return m.repeat("n", [np.ones((1, WIDTH))], body)


@case(CASES)
def scan(m, x):
    def body(state, row):
        state = layer(m, m.op("Add", state, row))
        return state, state

    return m.scan([np.zeros(WIDTH)], [x], body)


@case(CASES)
def scan_along_other_axes(m, x):
    return m.scan(
        [],
        [x, m.op("Transpose", x)],
        lambda a, b: [m.op("Sub", a, m.op("Abs", b)), b],
        scan_input_axes=[0, -1],
        scan_input_directions=[1, 0],
        scan_output_axes=[1, 0],
        scan_output_directions=[0, 1],
    )


@case(CASES, at=[0, -1, 1])
def sequence(m, x):
    items = m.op("SequenceConstruct", x, layer(m, x))
    items = m.op("SequenceInsert", m.op("SequenceInsert", items, m.op("Neg", x)), m.op("Abs", x), 1)
    items = m.op("SequenceErase", items, -2)
    return (
        m.op("SequenceAt", items, "at"),
        m.op("SequenceLength", items),
        m.op("ConcatFromSequence", items, axis=-1),
        m.op("ConcatFromSequence", items, axis=1, new_axis=1),
    )


@case(CASES)
def ragged_sequence(m, x):
    items = m.op("SequenceConstruct", x, m.op("ReduceMax", x, [0]), m.join(x, x))
    return m.op("SequenceAt", items, -2), m.op("ConcatFromSequence", items, axis=0)


@case(CASES, at=[0, -1, 1])
def split_to_sequences(m, x):
    options = [((), {}), ((), {"keepdims": 0}), ((4,), {}), (([1, 3],), {"axis": 1})]
    splits = [m.op("SplitToSequence", x, *split, **more) for split, more in options]
    picked = [m.op("SequenceAt", items, "at") for items in splits]
    return *picked, *(m.op("SequenceLength", items) for items in splits)


@case(CASES, lengths=[[1, 2, 1], [0, 1, 3], [4, 0, 0]], at=[1, -1, 2])
def split_by_given_lengths(m, x):
    items = m.op("SplitToSequence", x, "lengths", axis=1)
    return m.op("SequenceAt", items, "at"), m.op("ConcatFromSequence", items, axis=1)


@case(CASES, n=[3, 1, 5])
def sequence_appended_in_a_loop(m, x):
    def body(i, items, y):
        return m.op("SequenceInsert", items, y), layer(m, y)

    items, _ = m.repeat("n", [m.op("SequenceEmpty"), x], body)
    return (
        m.op("ConcatFromSequence", items, axis=1),
        m.op("ConcatFromSequence", items, axis=-1, new_axis=1),
        m.op("SequenceAt", items, -1),
        m.op("SequenceLength", items),
    )


@case(CASES, n=COUNTS)
def sequence_with_items_before_a_loop(m, x):
    def body(i, items):
        return m.op("SequenceInsert", m.op("SequenceInsert", items, m.op("Add", x, m.real(i))), x)

    items = m.repeat("n", [m.op("SequenceConstruct", layer(m, x))], body)
    return m.op("ConcatFromSequence", items, axis=0), m.op("SequenceAt", items, -1)


@case(CASES, repeats=[[1, 2, 3], [2, 0, 1], [0, 0, 4]])
def ragged_sequence_appended_in_a_loop(m, x):
    """As PyTorch exports repeat_interleave."""

    def body(i, items):
        at = m.op("Unsqueeze", i, [0])
        copies = m.op("Expand", m.op("Gather", x, at), m.join(m.op("Gather", "repeats", at), 1))
        return m.op("SequenceInsert", items, copies)

    items = m.repeat(3, [m.op("SequenceEmpty")], body)
    return layer(m, m.op("ConcatFromSequence", items, axis=0)), m.op("SequenceAt", items, 1)


fixed_and_open = pytest.mark.parametrize("is_open", [False, True], ids=["fixed", "open"])


@pytest.mark.parametrize("name", CASES)
@fixed_and_open
def test_float(name, is_open):
    CASES[name].check_float(is_open)


@pytest.mark.parametrize(
    ("name", "is_open"),
    list(
        zip(
            [
                "branch_on_a_layer",
                "nested_branches",
                "branch_with_an_empty_result",
                "size_read_in_a_branch",
                "layers_that_could_fuse_across_an_edge",
                "conditional_loop",
                "carried_values_grow",
                "branch_in_a_loop",
                "scan",
                "sequence_appended_in_a_loop",
            ],
            itertools.cycle([True, False]),
        )
    ),
)
def test_int8(name, is_open):
    CASES[name].check_int8(is_open)


@pytest.mark.parametrize(
    "name",
    [
        "layers_that_could_fuse_across_an_edge",
        "images",
        "nested_loops",
        "nested_loops_collect",
        "scan",
    ],
)
def test_default_plan(name):
    CASES[name].check_default_plan(is_open=True)


@pytest.mark.parametrize(
    "name", ["branches_of_other_shapes", "collected_values", "ragged_sequence_appended_in_a_loop"]
)
@fixed_and_open
def test_files(name, is_open, tmp_path):
    CASES[name].check_files(is_open, tmp_path)


@pytest.mark.parametrize("fits", BOTH)
def test_a_branch_that_cannot_take_the_shapes_fails_only_when_taken(fits):
    m = Flow()
    x = m.input(2, 3)
    sides = [lambda: m.op("Neg", x), lambda: m.op("Conv", m.op("Unsqueeze", x, [0]), draw(1, 2, 5))]
    m.branch(m.flag("c"), *(sides if fits else sides[::-1]), out="y")
    which = "second" if fits else "first"
    with pytest.warns(tune_mlir.TuneWarning, match=f"the {which} branch for 'y' is left out"):
        model = tune_mlir.compile(m.proto())
    with pytest.raises(tune_mlir.Error, match=f"lacks the {which} branch for 'y'"):
        model.run(to_arrays({"x": draw(2, 3), "c": not fits}))
    np.testing.assert_array_equal(
        model.run(to_arrays({"x": draw(2, 3), "c": fits}))["y"], -draw(2, 3)
    )


@pytest.mark.parametrize("taken", [[True], [False], BOTH])
def test_only_branches_that_samples_take_are_quantized(taken):
    m = Flow()
    x = m.input(1, 16)
    m.branch(m.flag("c"), *(lambda c=c: m.dense(x, 16, 16, out=str(c)) for c in BOTH), out="y")
    samples = [to_arrays({"x": draw(1, 16, seed=i), "c": c}) for i in range(8) for c in taken]
    model = tune_mlir.compile(m.proto(), calibration=samples, **INT8)
    precisions = {layer["name"]: layer["precision"] for layer in model.layers}
    for c in BOTH:
        assert precisions[str(c)] == ("cpu:qint8" if c in taken else "cpu")
        feed = {"x": draw(1, 16) * (1 if c in taken else 100), "c": c}
        assert_matches(model, m.proto(), [feed], least_sqnr=30 if c in taken else None)


def test_a_loop_of_no_iterations_collects_nothing():
    m = Flow()
    x = m.input(2, 3)
    m.repeat(m.integer("n"), [], lambda i: m.op("Add", x, m.real(i)), out="y")
    model = tune_mlir.compile(m.proto())
    assert model.outputs[0].sized_by_run
    assert model.output_shapes({"x": (2, 3), "n": ()}) == {"y": (-1, 2, 3)}
    for count in 2, 0, 300, -1:
        expected = draw(2, 3) + np.arange(count, dtype=np.float32).reshape(-1, 1, 1)
        found = model.run(to_arrays({"x": draw(2, 3), "n": count}))["y"]
        np.testing.assert_array_equal(found, expected, strict=True)


def test_a_scan_of_an_empty_axis_keeps_its_state():
    m = Flow()
    outputs = m.scan([[1.0, 2.0]], [m.input("steps", 2)], lambda s, x: [m.op("Add", s, x), s])
    last, each = tune_mlir.compile(m.proto(*outputs)).run(draw(0, 2)).values()
    assert (last.tolist(), each.shape) == ([1, 2], (0, 2))


@pytest.fixture(scope="module")
def counter():
    """Counts to n times n, in n + n * n iterations."""
    m = Flow()
    n = m.integer("n")
    m.repeat(n, [0], lambda i, a: m.repeat(n, [a], lambda j, b: m.op("Add", b, 1)), out="y")
    return tune_mlir.compile(m.proto())


def test_iterations_are_bounded_over_all_loops(counter):
    for most in 0, 11:
        with pytest.raises(tune_mlir.Error, match=f"have not ended after {most} iterations"):
            counter.run(np.array(3), max_iterations=most)
    assert counter.run(np.array(3), max_iterations=12)["y"] == 9
    assert counter.run(np.array(0), max_iterations=0)["y"] == 0
    assert counter.run(np.array(5))["y"] == 25
    with pytest.raises(tune_mlir.UsageError, match="expected at least 0"):
        counter.run(np.array(3), max_iterations=-1)


def test_tune_run_bounds_iterations(counter, tmp_path):
    tuned, given, got = (tmp_path / name for name in ("m.tuned", "n.npz", "y.npz"))
    counter.save(tuned)
    np.savez(given, n=[1, 3])
    command = ["tune-run", tuned, "--input", given, "--max-iterations"]
    assert "not ended after 11 iterations" in run(*command, 11, "-o", got, status=1).stderr
    assert not got.exists()
    assert "not ended after 1 iterations" in run(*command, 1, "--benchmark", status=1).stderr
    assert "expected at least 0" in run(*command, -1, "-o", got, status=2).stderr
    run(*command, 12, "-o", got)
    assert np.load(got)["y"].tolist() == [1, 9]


def test_a_run_is_cancelled(counter):
    answers = [True, False, False]
    with pytest.raises(tune_mlir.Error, match="cancelled"):
        counter.run(np.array(2**40), cancel=answers.pop)
    assert not answers
    with pytest.raises(ZeroDivisionError):
        counter.run(np.array(2**40), cancel=lambda: 1 / 0)
    assert counter.run(np.array(4))["y"] == 16


def test_a_loop_that_never_ends_still_compiles():
    m = Flow()
    m.loop("", True, [m.input(2)], lambda i, y: [True, m.op("Neg", y)])
    with pytest.raises(tune_mlir.Error, match="have not ended"):
        tune_mlir.compile(m.proto()).run(draw(2), max_iterations=100)


def test_threads_take_their_own_ways():
    proto, feeds = CASES["branch_in_a_loop"].make(is_open=True)
    model = tune_mlir.compile(proto)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(model.run, feeds * 10)
        for found, expected in zip(results, expect(proto, feeds) * 10, strict=True):
            assert_same(found.values(), expected)


def sequence_of(m, x):
    return m.op("SequenceConstruct", x)


REFUSALS = {
    "expected one rank and type": lambda m, x: m.branch("c", lambda: x, lambda: m.total(x)),
    "the condition has type f32": lambda m, x: m.branch(m.total(x), lambda: x, lambda: x),
    "the branches have 1 and 2 results": lambda m, x: m.branch("c", lambda: x, lambda: [x, x]),
    "changes its rank or type": lambda m, x: m.repeat("n", [x], lambda i, y: m.total(y)),
    "shape may change between iterations": lambda m, x: m.repeat(
        "n", [x], lambda i, y: [m.join(y, y, axis=1), y]
    ),
    "may only append to a sequence": lambda m, x: m.op(
        "SequenceAt", m.repeat("n", [sequence_of(m, x)], lambda i, s: m.op("SequenceErase", s)), 0
    ),
    "position 1 is outside a sequence of 1": lambda m, x: m.op("SequenceAt", sequence_of(m, x), 1),
    "is a tensor, expected a sequence": lambda m, x: m.op("SequenceLength", x),
    "is a sequence": lambda m, x: m.op("Relu", sequence_of(m, x)),
    "the sequence is empty": lambda m, x: m.op("ConcatFromSequence", m.op("SequenceEmpty"), axis=0),
    "differ in length": lambda m, x: m.scan([], [x, m.op("Transpose", x)], lambda a, b: a),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message):
    m = Flow()
    m.flag("c")
    m.integer("n")
    REFUSALS[message](m, m.input(2, 3))
    with pytest.raises(tune_mlir.BadInputError, match=message):
        tune_mlir.compile(m.proto())


@pytest.mark.parametrize(
    "build",
    [
        lambda m, x: m.branch("c", lambda: x, lambda: m.constant(draw(2, 3))),
        lambda m, x: m.branch("c", lambda: x, lambda: m.constant(draw(4, 3))),
        lambda m, x: m.repeat(
            "n", [x, x], lambda i, a, b: [m.join(a, x), m.op("Add", b, m.total(a))]
        )[1],
    ],
    ids=["choice", "choice_of_sizes", "unused_result"],
)
def test_canonical_regions_compile(build, tmp_path):
    m = Flow()
    m.flag("c")
    m.integer("n")
    proto, path = m.proto(build(m, m.input(2, 3))), tmp_path / "m.mlir"
    path.write_text(tune_mlir.run_passes(tune_mlir.import_model(proto), ["canonicalize", "cse"]))
    feeds = [{"x": draw(2, 3, seed=1), "c": c, "n": 3 * c} for c in BOTH]
    assert_matches(tune_mlir.compile(path), proto, feeds)
