"""Ops whose results have sizes that a run reads from data."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from package_models import INT8
from run_time_cases import WIDTH, assert_matches, assert_same, case, draw, expect, to_arrays

import tune_mlir
from onnx_flow import Flow

CASES = {}
END = 2**63 - 1
MASKS = [[True, False, True, True], [False] * 4, [True] * 4, [False, False, False, True]]


def layer(m, x):
    return m.op("Tanh", m.dense(x, WIDTH, WIDTH))


def image(m, x):
    return m.op("Unsqueeze", x, [0, 1])


@case(CASES, least=[0.0, 9.0, -9.0, 1.0])
def non_zero(m, x):
    found = m.op("NonZero", m.op("Greater", x, "least"))
    return found, m.op("GatherND", x, m.op("Transpose", found))


@case(CASES, v=[[[[0, 3]], [[-1, 0]]], [[[0, 0]], [[0, 0]]]], f=[[0.5, -0.0, -1e-30], [0.0] * 3])
def non_zero_numbers(m, x):
    return m.op("NonZero", "v"), m.op("NonZero", "f"), x


@case(CASES, mask=MASKS)
def compress(m, x):
    rows = m.op("Compress", x, "mask", axis=0)
    return layer(m, rows), m.op("Compress", x, "mask", axis=-1), m.op("Compress", x, "mask")


@case(CASES, mask=MASKS)
def layers_after_a_selection(m, x):
    rows = m.op("Compress", x, "mask", axis=0)
    products = m.op("MatMul", m.op("Transpose", rows), rows)
    return products, m.op("ReduceSum", rows, [0]), m.join(rows, x), m.op("Softmax", rows, axis=0)


@case(CASES, mask=MASKS)
def two_selections_of_one_size(m, x):
    return m.op("Add", *(m.op("Compress", y, "mask", axis=0) for y in (x, layer(m, x))))


def detect(m, *limits, **attributes):
    """In the model's input, since rounding would change the order of scores that are close."""
    boxes = m.op("Add", "x", [0.0, 0.0, 4.0, 4.0])
    scores = m.op("Transpose", "x", perm=[0, 2, 1])
    boxes, scores = m.join(boxes, m.op("Abs", boxes)), m.join(scores, m.op("Neg", scores))
    return m.op("NonMaxSuppression", boxes, scores, *limits, **attributes)


@case(CASES, most=[[3], [100], [0], [2]], overlap=[[0.5], [0.2], [0.5], [1.0]])
def suppression(m, x):
    return detect(m, "most", "overlap"), detect(m, [END], "overlap", center_point_box=1)


@case(CASES, least=[[0.0], [9.0], [1.0]])
def suppression_by_score(m, x):
    kept = detect(m, [4], [0.4], "least")
    return kept, layer(m, m.op("Gather", x, m.op("Gather", kept, 2, axis=1))), detect(m)


@case(CASES, start=[0, 5, 3, -4], limit=[6, -1, 3, 5], step=[1, -2, 1, 4])
def whole_range(m, x):
    rows = m.op("Gather", x, m.op("Range", "start", "limit", "step"))
    return layer(m, rows), m.op("Range", 0, "limit", 1), m.op("Range", "start", 2, -1)


@case(CASES, limit=[2.0, 0.1, 3.3], step=[0.25, 1.0, 0.7])
def real_range(m, x):
    return m.op("Range", 0.5, "limit", "step"), m.op("Range", 0.0, "limit", 1.0), x


@case(CASES, shape=[[2, -1, 2], [0, 2, 2], [-1, 0, 1], [0, 0, -1], [1, 1, -1]])
def reshape(m, x):
    return m.op("Softmax", m.op("Reshape", x, "shape"), axis=1)


@case(CASES, n=[[2], [3], [0], [1]])
def reshape_by_one_value(m, x):
    return [m.op("Reshape", x, m.join(*sizes)) for sizes in [("n", -1), ("n", -1, 2)]]


@case(CASES, n=[[-1], [0]])
def reshape_with_the_rest_known(m, x):
    return layer(m, m.op("Reshape", x, m.join("n", WIDTH)))


@case(CASES, sizes=[[9, 7], [3, 2], [6, 4], [1, 5]])
def resize_to_sizes(m, x):
    options = [
        {},
        {"mode": "linear"},
        {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
        {"mode": "linear", "coordinate_transformation_mode": "pytorch_half_pixel"},
        {"mode": "cubic"},
    ]
    return [m.op("Resize", image(m, x), "", "", m.join(1, 1, "sizes"), **o) for o in options]


@case(CASES, scales=[[1.0, 1.0, 2.0, 1.5], [1.0, 1.0, 0.6, 0.8], [1.0, 1.0, 1.0, 3.0]])
def resize_by_scales(m, x):
    options = [
        {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
        {"mode": "linear"},
    ]
    return [m.op("Resize", image(m, x), "", "scales", **o) for o in options]


@case(CASES, pads=[[1, 2, 3, 0], [0, 0, 0, 0], [-1, 1, 2, -1], [-2, 0, -1, 3]])
def pad(m, x):
    modes = ("constant", "edge", "reflect")
    return m.op("Pad", x, "pads", 1.5), *(m.op("Pad", x, "pads", mode=mode) for mode in modes)


@case(CASES, pads=[[1, 2], [0, 0], [5, 3]])
def pad_one_axis(m, x):
    wrapped = m.op("Pad", x, "pads", "", [-2], mode="wrap")
    return layer(m, wrapped), m.op("Pad", x, m.join(1, "pads", 0), m.total(x))


@case(CASES, k=[[2], [1], [4], [0]])
def top_k(m, x):
    rows, order = m.op("TopK", x, "k", axis=0, results=2)
    return layer(m, rows), order, *m.op("TopK", x, "k", largest=0, results=2)


@case(CASES, start=[[1], [-2], [4], [-99], [END]], end=[[3], [99], [2], [-1], [-END]])
def slices(m, x):
    parts = [m.op("Slice", x, "start", "end", [0], [step]) for step in (1, 2, -1, -3)]
    both = m.op("Slice", x, m.join(0, "start"), m.join("end", 3))
    return layer(m, parts[0]), *parts[1:], both


@case(CASES, shape=[[2, 1, 3], [1, 1, 1], [0, 1, 5]])
def expand(m, x):
    return m.op("Expand", m.op("ReduceMax", x, [1]), "shape")


@case(CASES, repeats=[[2, 3], [1, 1], [0, 2]])
def tile(m, x):
    return m.op("Tile", x, "repeats")


@case(CASES, shape=[[2, 3], [1, 1], [0, 2]])
def constant_of_shape(m, x):
    sevens = m.op("ConstantOfShape", "shape", value=numpy_helper.from_array(np.int32([7])))
    return sevens, m.op("Add", m.op("ConstantOfShape", "shape"), m.total(x))


@case(CASES, at=[[[0, 1, 2, 3], [3, -1, 0, 0]], [[1, 1, -2, 0], [1, 0, 2, 3]]])
def scatter_elements(m, x):
    updates = m.op("Neg", m.op("Slice", x, [0], [2], [0]))
    return [
        m.op("ScatterElements", x, "at", updates, axis=axis, reduction=reduction)
        for axis in (0, -1)
        for reduction in ("none", "add", "mul", "min", "max")
    ]


@case(CASES, at=[[[0, 1], [3, -1]], [[-2, 2], [1, 2]]])
def scatter_nd(m, x):
    rows = m.op("Slice", "at", [0], [1], [1])
    return [
        m.op("ScatterND", x, at, updates, reduction=reduction)
        for at, updates in [("at", draw(2)), (rows, draw(2, WIDTH))]
        for reduction in ("none", "add", "max")
    ]


@case(CASES, mask=MASKS)
def scatter_where_a_mask_holds(m, x):
    """As PyTorch exports x[mask] = f(x[mask])."""
    at = m.op("Transpose", m.op("NonZero", "mask"))
    return m.op("ScatterND", x, at, layer(m, m.op("GatherND", x, at)))


def chosen(m, x):
    return m.op("Compress", x, "mask", axis=0)


@case(CASES, mask=MASKS)
def attention_over_a_selection(m, x):
    keys = m.op("Unsqueeze", chosen(m, x), [0])
    scores = m.op("MatMul", m.op("Unsqueeze", x, [0]), m.op("Transpose", keys, perm=[0, 2, 1]))
    return m.op("MatMul", m.op("Softmax", scores), keys)


@case(CASES, mask=MASKS)
def mean_of_a_selection(m, x):
    return m.op("ReduceMean", chosen(m, x), [0])


@case(CASES, mask=MASKS)
def lstm_over_a_selection(m, x):
    steps, weights = (
        m.op("Unsqueeze", chosen(m, x), [1]),
        (m.random(2, 12, WIDTH), m.random(2, 12, 3)),
    )
    lstm = m.op("LSTM", steps, *weights, hidden_size=3, direction="bidirectional", results=3)
    # Without a step, ONNX Runtime leaves the second direction's last states unwritten.
    return [lstm[0], *(m.op("Gather", state, 0) for state in lstm[1:])]


@case(CASES, sizes=[[1, 2, 1], [0, 4, 0], [3, 0, 1]])
def split(m, x):
    return m.op("Split", x, "sizes", axis=1, results=3)


@case(CASES, depth=[3, 1, 7])
def one_hot(m, x):
    return m.op("OneHot", m.op("Sub", m.op("ArgMax", x, axis=1), 1), "depth", [0.5, 2.0])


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
                "compress",
                "layers_after_a_selection",
                "whole_range",
                "reshape_with_the_rest_known",
                "pad_one_axis",
                "top_k",
                "tile",
                "scatter_nd",
            ],
            itertools.cycle([True, False]),
        )
    ),
)
def test_int8(name, is_open):
    CASES[name].check_int8(is_open)


@pytest.mark.parametrize(
    "name", ["layers_after_a_selection", "suppression_by_score", "scatter_where_a_mask_holds"]
)
def test_default_plan(name):
    CASES[name].check_default_plan(is_open=True)


@pytest.mark.parametrize("name", ["non_zero", "suppression_by_score", "reshape"])
@fixed_and_open
def test_files(name, is_open, tmp_path):
    CASES[name].check_files(is_open, tmp_path)


EMPTY = {
    "pad": lambda m, x: m.op("Pad", x, [1, 0, 2, 1], 1.5),
    "given_pad": lambda m, x: m.op("Pad", x, "pads", 1.5),
    "sum": lambda m, x: m.op("ReduceSum", x, [0]),
    "mean": lambda m, x: m.op("ReduceMean", x, [0]),
    "total": lambda m, x: m.op("Add", m.total(x), 1.0),
    "product": lambda m, x: m.op("ReduceProd", x, [0]),
    "cumulative_sum": lambda m, x: m.op("CumSum", x, 0),
    "matmul_of_no_rows": layer,
    "matmul_of_no_depth": lambda m, x: m.op("MatMul", m.op("Transpose", x), x),
    "gemm_of_no_depth": lambda m, x: m.op("Gemm", x, x, draw(WIDTH), transA=1),
    "non_zero": lambda m, x: m.op("NonZero", x),
}


@pytest.mark.parametrize("name", EMPTY)
def test_an_open_axis_may_be_empty(name):
    m = Flow()
    m.integer("pads", 4)
    EMPTY[name](m, m.input("rows", WIDTH))
    feeds = [{"x": draw(rows, WIDTH), "pads": [2, 1, 1, 0]} for rows in (3, 0)]
    assert_matches(tune_mlir.compile(m.proto()), m.proto(), feeds)


@pytest.mark.parametrize(
    ("build", "good", "bad"),
    [
        (
            lambda m, x: m.op("Reshape", x, "v"),
            [3, 2],
            [[4, 2], [-1, -1], [-1, 4], [-2, 3], [END, 2]],
        ),
        (
            lambda m, x: m.op("Reshape", x, m.join(m.op("Slice", "v", [0], [1]), 2)),
            [3, 0],
            [[4, 0]],
        ),
        (lambda m, x: m.op("Expand", x, "v"), [2, 1], [[3, 3], [2, -1]]),
        (lambda m, x: m.op("Tile", x, "v"), [2, 1], [[-1, 1], [2**20, 2**20], [END, 1]]),
        (lambda m, x: m.op("ConstantOfShape", "v"), [2, 1], [[-1, 1], [2**20, 2**20]]),
        (lambda m, x: m.op("Pad", x, "v", "", [1]), [1, 1], [[-2, -2], [2**40, 0], [END, END]]),
        (
            lambda m, x: m.op("TopK", x, m.op("Slice", "v", [0], [1]), results=2),
            [3, 0],
            [[4, 0], [-1, 0]],
        ),
        (
            lambda m, x: m.op("Range", 0, *(m.op("Gather", "v", i) for i in (0, 1))),
            [5, 2],
            [[5, 0], [END, 1]],
        ),
        (
            lambda m, x: m.op("ScatterND", x, m.op("Unsqueeze", "v", [0]), [9.0]),
            [1, 2],
            [[2, 0], [0, 3], [0, -4]],
        ),
        (lambda m, x: m.op("Resize", x, "", "", "v"), [3, 2], [[-1, 2], [2**20, 2**20]]),
        (lambda m, x: m.op("Split", x, "v", axis=1, results=2), [1, 2], [[1, 1], [2, 2], [4, -1]]),
    ],
    ids=[
        "reshape",
        "settled",
        "expand",
        "tile",
        "constant",
        "pad",
        "top_k",
        "range",
        "scatter",
        "resize",
        "split",
    ],
)
def test_bad_values_fail_the_run_and_no_later_one(build, good, bad):
    m = Flow()
    m.integer("v", 2)
    build(m, m.input(2, 3))
    model = tune_mlir.compile(m.proto())
    for values in bad:
        with pytest.raises(tune_mlir.Error):
            model.run(to_arrays({"x": draw(2, 3), "v": values}))
        assert_matches(model, m.proto(), [{"x": draw(2, 3), "v": good}])


def test_an_output_that_the_run_sizes():
    m = Flow()
    x = m.input("n", element=TensorProto.BOOL)
    model = tune_mlir.compile(m.proto(m.op("NonZero", x, out="found"), m.op("Not", x, out="other")))
    assert [port.sized_by_run for port in model.outputs] == [True, False]
    assert model.output_shapes([3]) == {"found": (1, -1), "other": (3,)}
    other = np.empty(3, bool)
    first = model.run(np.array([True, False, True]), out={"other": other})
    model.run(np.array([False, True, True]))
    assert (first["found"].tolist(), other.tolist()) == ([[0, 2]], [False, True, False])
    with pytest.raises(tune_mlir.UsageError, match="'found' is sized by the run"):
        model.run(other, out=first)


@fixed_and_open
def test_a_quantized_output_that_the_run_sizes(is_open):
    proto, feeds = CASES["compress"].make(is_open)
    model = tune_mlir.compile(proto, calibration=feeds, output_type="uint8", **INT8)
    for feed, expected in zip(feeds, expect(proto, feeds), strict=True):
        outputs = zip(model.outputs, model.run(feed).values(), strict=True)
        real = [port.scale * (np.float32(array) - port.zero_point) for port, array in outputs]
        assert_same(real, expected, least_sqnr=15)


def squeeze_all(m, x, mask):
    return m.op("Gather", x, m.op("Squeeze", m.op("NonZero", mask)))


def squeeze_if_one(m, x, mask):
    """As PyTorch exports x[mask].squeeze(0)."""
    kept = m.op("Compress", x, mask, axis=0)
    is_one = m.op("Equal", m.op("Shape", kept, end=1), [1])
    return m.branch(is_one, lambda: m.op("Squeeze", kept, [0]), lambda: kept)


@pytest.mark.filterwarnings("ignore:.*is left out")
@pytest.mark.parametrize("build", [squeeze_all, squeeze_if_one])
@pytest.mark.parametrize("sizes", [{}, {"dim": {"n": 1}}], ids=["guessed", "one"])
def test_a_squeeze_does_not_fix_a_selection_at_one(build, sizes):
    m = Flow()
    build(m, m.input("n", WIDTH), m.flag("mask", "n"))
    model = tune_mlir.compile(m.proto(), **sizes)
    assert_matches(model, m.proto(), [{"x": draw(4, WIDTH), "mask": mask} for mask in MASKS[:3]])
    with pytest.raises(tune_mlir.Error, match="needs"):
        model.run(to_arrays({"x": draw(4, WIDTH), "mask": MASKS[3]}))


def test_rows_are_repeated_at_any_length():
    """As TorchScript exports repeat_interleave."""
    m = Flow()
    x, counts = m.input("n", WIDTH), m.integer("counts", "n")
    ones = m.op(
        "ConstantOfShape", m.op("Shape", counts), value=numpy_helper.from_array(np.array([1]))
    )
    rows, repeats = (m.op("SplitToSequence", whole, ones) for whole in (x, counts))

    def body(i, done):
        shape = m.join(m.op("SequenceAt", repeats, i), WIDTH)
        return m.op("SequenceInsert", done, m.op("Expand", m.op("SequenceAt", rows, i), shape))

    m.op(
        "ConcatFromSequence", m.repeat(m.op("Size", counts), [m.op("SequenceEmpty")], body), axis=0
    )
    feeds = [{"x": draw(len(c), WIDTH), "counts": c} for c in ([2, 0, 3], [1], [1, 4, 1, 2, 2])]
    assert_matches(tune_mlir.compile(m.proto()), m.proto(), feeds)


def time_major():
    m = Flow()
    x, lengths = m.input("t", "b", WIDTH), m.input("b", name="lengths", element=TensorProto.INT32)
    m.op("GRU", x, m.random(1, 9, WIDTH), m.random(1, 9, 3), "", lengths, hidden_size=3)
    return m.proto()


@pytest.mark.parametrize("batches", [[3, 3], [1, 1], [2, 1, 3]])
def test_a_first_axis_that_is_a_later_one_of_a_sequence_is_not_cut(batches):
    feeds = [
        {"x": draw(4 + i, batch, WIDTH), "lengths": np.full(batch, 3, np.int32)}
        for i, batch in enumerate(batches)
    ]
    model = tune_mlir.compile(time_major(), calibration=feeds, **INT8)
    assert_matches(model, time_major(), feeds, least_sqnr=20)


def test_a_constant_input_gives_its_size_to_its_symbol():
    model = tune_mlir.compile(time_major(), input_value={"lengths": "3,4,1"}, dim={"t": 4})
    feed = {"x": draw(5, 3, WIDTH), "lengths": np.int32([3, 4, 1])}
    assert_same(model.run(feed["x"]).values(), expect(time_major(), [feed])[0])
