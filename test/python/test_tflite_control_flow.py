"""TFLite's IF and WHILE: their results against LiteRT, and the limits on calls."""

import numpy as np
import pytest

from tflite_models import (
    Model,
    assert_close,
    assert_each_matches_litert,
    circle,
    random_inputs,
    refusal,
    run_litert,
    run_tune,
    translate,
)
from tune_tools import run

X = np.random.default_rng(0).normal(size=(2, 4))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


def negate(g, x):
    return g.op("NEG", x)


def below(g, count, limit, *_):
    return g.op("LESS", count, limit, dtype="bool")


def test_if(path):
    m = Model()
    x = m.input(2, 4)
    results = m.branch(
        m.input(1, dtype="bool"),
        [x, m.random(3, 4)],
        lambda g, x, weights: [g.op("FULLY_CONNECTED", x, weights), x],
        lambda g, x, _: [g.op("TANH", x), g.random(2, 4)],
        outputs=2,
    )
    assert_each_matches_litert(m.save(path, *results), [[X, [True]], [X, [False]]])


@pytest.mark.parametrize("condition", [False, True])
def test_a_constant_condition_leaves_one_branch(path, condition):
    m = Model()
    m.branch(np.array([condition]), [m.input(2, 4)], negate, lambda g, x: g.op("ABS", x))
    assert_each_matches_litert(m.save(path), [[X]])
    assert "scf.if" not in translate(path).stdout


def test_a_subgraph_is_called_many_times(path):
    m = Model()
    x, a, b = m.input(2, 4), m.input(1, dtype="bool"), m.input(1, dtype="bool")
    shared = m.subgraph(
        [x], lambda g, x: g.op("SQUARED_DIFFERENCE", g.op("TANH", x, name="y"), 0.5, name="y:unary")
    )
    x = m.branch(a, [x], shared, shared, name="y")
    m.graph.tensors[x].shape = [2, 4]
    x = m.branch(a, [x, b], lambda g, x, b: g.branch(b, [x], shared, negate), lambda g, x, _: x)
    m.op("ABS", x, name="y/then/y")
    assert_each_matches_litert(m.save(path), [[X, [a], [b]] for a in (0, 1) for b in (0, 1)])


def test_while_keeps_the_weights_that_it_hands_on_constant(path):
    def body(g, count, limit, x, weights):
        image = g.op("CONV_2D", x, weights, g.random(4), strideH=1, strideW=1)
        return g.op("ADD", count, 1), limit, g.op("TANH", image), weights

    m = Model()
    carried = [0, m.input(dtype="int32"), m.input(1, 2, 1, 4), m.random(4, 1, 1, 4)]
    count, _, x, _ = m.loop(carried, below, body)
    samples = [[limit, X.reshape(1, 2, 1, 4)] for limit in [3, 0, 1, 20]]
    assert_each_matches_litert(m.save(path, count, x), samples)
    assert "scf.while" in translate(path).stdout


def test_what_a_loop_carries_may_grow(path):
    def body(g, count, limit, x):
        return g.op("ADD", count, 1), limit, g.op("CONCATENATION", x, g.op("NEG", x), axis=1)

    m = Model()
    results = m.loop([0, m.input(dtype="int32"), m.input(2, 4)], below, body)
    assert_each_matches_litert(m.save(path, results[2]), [[2, X], [0, X], [4, X]])


def test_nested_loops_and_branches(path):
    def inner(g, count, limit, x):
        odd = g.op("EQUAL", g.op("FLOOR_MOD", count, 2), 1, dtype="bool")
        x = g.branch(odd, [x], negate, lambda h, x: h.op("ADD", x, 1.0))
        return g.op("ADD", count, 1), limit, x

    def outer(g, count, limit, x):
        return g.op("ADD", count, 1), limit, g.loop([0, count, x], below, inner)[2]

    m = Model()
    results = m.loop([0, m.input(dtype="int32"), m.input(2, 4)], below, outer)
    assert_each_matches_litert(m.save(path, results[2]), [[limit, X] for limit in [0, 1, 2, 6]])


def update_slice(g, rows, row, count):
    return g.op("DYNAMIC_UPDATE_SLICE", rows, row, g.op("PACK", count, 0, valuesCount=2))


def splice(g, rows, row, count):
    """As TensorFlow's converter sets an item of a list."""
    front = g.op("SLICE", rows, [0, 0], g.op("PACK", count, -1, valuesCount=2))
    back = g.op("SLICE", rows, g.op("PACK", g.op("ADD", count, 1), 0, valuesCount=2), [-1, -1])
    return g.op("CONCATENATION", front, row, back)


@pytest.mark.parametrize("store", [update_slice, splice])
def test_an_rnn_as_a_loop(path, store):
    def body(g, count, limit, steps, state, rows):
        total = g.op(
            "ADD", g.op("GATHER", steps, count), g.op("FULLY_CONNECTED", state, g.random(4, 4))
        )
        state = g.op("TANH", total)
        return g.op("ADD", count, 1), limit, steps, state, store(g, rows, state, count)

    m = Model()
    carried = [0, 5, m.input(5, 4), np.zeros((1, 4)), np.zeros((5, 4))]
    m.op("FULLY_CONNECTED", m.loop(carried, below, body)[4], m.random(3, 4))
    inputs = random_inputs(m.save(path), samples=8)
    expected = run_litert(path, inputs)
    assert_close(run_tune(path, inputs), expected)
    arguments = "--calibration", path.with_suffix(".in.npz"), "--routines", "cpu"
    assert_close(run_tune(path, inputs, *arguments), expected)


def test_quantized_values_cross_subgraphs(path):
    details = {"dtype": "int8", "quantization": (0.05, 3)}

    def body(g, count, limit, x):
        weights = g.constant(g.rng.integers(-127, 128, (4, 4), np.int8), quantization=(0.004, 0))
        return g.op("ADD", count, 1), limit, g.op("FULLY_CONNECTED", x, weights, None, **details)

    m = Model()
    results = m.loop([0, m.input(dtype="int32"), m.input(2, 4, **details)], below, body)
    inputs = random_inputs(m.save(path, results[2]), samples=6)
    assert_close(run_tune(path, inputs), run_litert(path, inputs), steps=1)


def test_each_iteration_draws_new_numbers(path):
    def body(g, count, limit, rows):
        drawn = g.op("RANDOM_UNIFORM", [1, 4], dtype="float32", seed=1)
        return g.op("ADD", count, 1), limit, update_slice(g, rows, drawn, count)

    m = Model()
    m.op("ABS", m.loop([0, 3, m.input(3, 4)], below, body)[2], name="y")
    drawn = run_tune(m.save(path), random_inputs(path))["y"]
    assert len(np.unique(drawn)) == drawn.size


def test_unsupported_ops_in_subgraphs_are_named_with_the_others(path):
    m = Model()
    x = m.op("SVDF", m.input(2, 4))
    m.branch(
        m.input(1, dtype="bool"),
        [x],
        lambda g, x: g.op("SVDF", g.custom("Mine", {}, x)),
        lambda g, x: g.op("RNN", x, g.random(4, 4), g.random(4, 4), g.random(4), g.variable(2, 4)),
    )
    m.subgraph([x], lambda g, x: g.op("UNIQUE", x))
    message = refusal(m.save(path))
    assert "SVDF (2 nodes), custom op 'Mine' (1 node); also unsupported: variable" in message
    assert "UNIQUE" not in message


def chain(m, depth, calls):
    """Each graph has an IF that calls the next from `calls` of its branches."""
    ports = [m.input(1, dtype="bool"), m.input(2, 4)]
    graph = leaf = m.subgraph(ports, lambda g, _, x: negate(g, x))
    for _ in range(depth - 1):
        callees = graph, graph if calls == 2 else leaf
        graph = m.subgraph(ports, lambda g, *ports, c=callees: g.branch(ports[0], ports, *c))
    m.branch(ports[0], ports, graph, leaf)
    return m


def test_limits_on_calls(path):
    assert_each_matches_litert(chain(Model(), 30, 1).save(path), [[[True], X], [[False], X]])
    assert "nested more than 30 deep" in refusal(chain(Model(), 31, 1).save(path))
    assert "more than 1024 places" in refusal(chain(Model(), 30, 2).save(path))
    m = chain(Model(), 9, 2)
    leaf = m.root.subgraphs[1]
    leaf.operators *= 600
    assert "more than 131072 ops" in refusal(m.save(path))


@pytest.mark.parametrize(
    ("callee", "message"),
    [(0, "0 calls itself"), (2, "2 calls itself"), (3, "subgraph 3, but"), (-1, "subgraph -1")],
)
def test_bad_calls(path, callee, message):
    m = chain(Model(), 2, 1)
    m.root.subgraphs[2].operators[0].builtinOptions.thenSubgraphIndex = callee
    assert message in refusal(m.save(path))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda graphs: graphs[1].inputs.pop(), "2 inputs, expected 3"),
        (lambda graphs: graphs[1].outputs.append(0), "condition has 2 outputs"),
        (lambda graphs: setattr(graphs[1], "outputs", [0]), "expected bool"),
        (lambda graphs: graphs[2].outputs.pop(), "2 outputs, expected 3"),
        (lambda graphs: graphs[2].outputs.append(99), "tensor 99"),
        (lambda graphs: graphs[2].outputs.reverse(), "INT32"),
        (lambda graphs: graphs[0].operators[0].outputs.append(0), "4 outputs"),
        (lambda graphs: setattr(graphs[0].operators[0], "builtinOptions", None), "options"),
    ],
)
def test_inconsistent_loops(path, damage, message):
    m = Model()
    carried = [0, m.input(dtype="int32"), m.input(2, 4)]
    results = m.loop(carried, below, lambda g, i, n, x: [g.op("ADD", i, 1), n, negate(g, x)])
    damage(m.root.subgraphs)
    assert message in refusal(m.save(path, results[2]))


def test_subgraphs_get_no_ranges_for_one(path):
    m = Model(circle)
    x = m.input(2, 4)
    m.branch(m.op("LESS", m.op("SUM", x, [0, 1]), 0.0, dtype="bool"), [x], negate, negate)
    np.savez(data := path.with_suffix(".npz"), x=np.float32([X, -X]))
    arguments = m.save(path), "--calibration", data, "-o", path.with_suffix(".circle")
    assert "subgraphs cannot be given ranges" in run("tune", "compile", *arguments, status=1).stderr


def test_a_loop_over_an_open_axis(path):
    def body(g, count, limit, steps, state):
        state = g.op("TANH", g.op("ADD", g.op("GATHER", steps, count), state))
        return g.op("ADD", count, 1), limit, steps, state

    m = Model()
    x = m.input(-1, 4)
    shape = m.op("SHAPE", x, dtype="int32", outType=m.schema.TensorType.INT32)
    length = m.op("STRIDED_SLICE", shape, [0], [1], [1], shrinkAxisMask=1)
    m.save(path, m.loop([0, length, x, np.zeros(4)], below, body)[3])
    assert_each_matches_litert(path, [[X], [X[:1]], [np.tile(X, (9, 1))]])
