"""One file for every size along the axes that a model leaves open."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

import tune_mlir
from onnx_models import Model, mobilenet, resnet
from tune_tools import run

END = 2**63 - 1
SHAPES = [(1, 4, 9, 9), (3, 4, 8, 13), (2, 4, 21, 5), (1, 4, 6, 16)]


def reference(proto):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(proto.SerializeToString(), options)


def draw(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


def assert_matches(model, proto, feeds):
    session = reference(proto)
    for feed in feeds:
        expected = session.run(None, feed)
        shapes = model.output_shapes({name: array.shape for name, array in feed.items()})
        assert list(shapes.values()) == [array.shape for array in expected]
        for actual, wanted in zip(model.run(feed).values(), expected, strict=True):
            np.testing.assert_allclose(actual, wanted, atol=1e-4 * np.abs(wanted).max(initial=1))


def size(m, x, axis):
    """As a vector of one element."""
    return m.op("Gather", m.op("Shape", x), [axis])


def sizes(m, *parts):
    return m.op("Concat", *(p if isinstance(p, str) else [p] for p in parts), axis=0)


def real(m, x):
    return m.op("Cast", x, to=TensorProto.FLOAT)


def positions(m, x, axis):
    return m.op("Range", 0, m.op("Squeeze", size(m, x, axis)), 1)


def scaled_size(m, x, axis, op, number, rounding):
    scaled = m.op(rounding, m.op(op, real(m, size(m, x, axis)), number))
    return m.op("Cast", scaled, to=TensorProto.INT64)


def resize_to(m, x, height, width, **attributes):
    return m.op("Resize", x, "", "", sizes(m, size(m, x, 0), 4, height, width), **attributes)


def pad_to_multiple(m, x):
    extra = m.op("Mod", m.op("Neg", size(m, x, 3)), 4)
    y = m.op("Pad", x, sizes(m, *[0] * 7, extra), mode="edge")
    return m.op("ReduceMax", m.op("Reshape", y, [0, 0, 0, -1, 4]), [4])


def attend(m, x):
    rows = m.op("Transpose", m.op("ReduceMean", x, [3], keepdims=0), perm=[0, 2, 1])
    q, k, v = (m.op("MatMul", rows, m.random(4, 8)) for _ in range(3))
    return m.op("Attention", q, k, v, q_num_heads=2, kv_num_heads=2, is_causal=1)


def recur(m, x):
    steps = m.op("Transpose", m.op("ReduceMean", x, [2, 3], keepdims=0))
    return m.op(
        "GRU", m.op("Unsqueeze", steps, [2]), m.random(1, 9, 1), m.random(1, 9, 3), hidden_size=3
    )


def halves(m, x):
    m.nodes.append(helper.make_node("Split", [x], ["a", "b"], axis=2, num_outputs=2))
    return m.op("Concat", "b", "a", axis=2)


OPS = {
    "same_conv": lambda m, x: m.conv(x, 4, 5, 3, strides=[2, 3], auto_pad="SAME_LOWER"),
    "dilated_conv": lambda m, x: m.conv(x, 4, 4, 3, group=4, dilations=[2, 1]),
    "transposed_conv": lambda m, x: m.op(
        "ConvTranspose", x, m.random(4, 3, 4, 3), strides=[2, 2], pads=[1, 0, 1, 1]
    ),
    "volume_conv": lambda m, x: m.op("Conv", m.op("Unsqueeze", x, [3]), m.random(2, 4, 3, 1, 2)),
    "ceil_pool": lambda m, x: m.op("MaxPool", x, kernel_shape=[3, 2], strides=[2, 3], ceil_mode=1),
    "same_pool": lambda m, x: m.op(
        "AveragePool", x, kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_UPPER"
    ),
    "global_max": lambda m, x: m.op("GlobalMaxPool", x),
    "nearest": lambda m, x: m.op("Resize", x, "", [1.0, 1.0, 2.0, 1.5]),
    "cubic": lambda m, x: m.op("Resize", x, "", [1.0, 1.0, 0.5, 2.0], mode="cubic"),
    "linear_to_fixed": lambda m, x: resize_to(
        m, x, 7, 3, mode="linear", coordinate_transformation_mode="align_corners"
    ),
    "sizes_through_floats": lambda m, x: resize_to(
        m,
        x,
        scaled_size(m, x, 2, "Mul", 1.5, "Floor"),
        scaled_size(m, x, 3, "Div", 3.0, "Ceil"),
        mode="linear",
    ),
    "flatten": lambda m, x: m.op(
        "Reshape", m.op("Flatten", x, axis=3), sizes(m, size(m, x, 0), -1)
    ),
    "slices": lambda m, x: m.op("Slice", x, [-7, 1], [END, 10], [2, 3], [2, 1]),
    "reversed": lambda m, x: m.op("Slice", x, [-2], [-END], [3], [-3]),
    "last_broadcasts": lambda m, x: m.op("Sub", x, m.op("Slice", x, [-1], [END], [2])),
    "last_element": lambda m, x: m.op("Gather", x, -1, axis=3),
    "split": halves,
    "tile": lambda m, x: m.op("Tile", x, sizes(m, 2, 1, size(m, x, 0), 1)),
    "pad_to_multiple": pad_to_multiple,
    "token": lambda m, x: m.op(
        "Concat",
        m.op("Expand", m.random(1, 4, 1, 1), sizes(m, size(m, x, 0), 1, 1, size(m, x, 3))),
        x,
        axis=2,
    ),
    "positions": lambda m, x: m.op("Add", x, m.op("Gather", m.random(40), positions(m, x, 3))),
    "size_as_data": lambda m, x: m.op("Div", x, m.op("Sqrt", real(m, m.op("Size", x)))),
    "triangle": lambda m, x: m.op("Trilu", x, 1, upper=0),
    "eye": lambda m, x: m.op("EyeLike", m.op("ReduceSum", x, [0, 1], keepdims=0), k=1),
    "instance_norm": lambda m, x: m.op("InstanceNormalization", x, m.random(4), m.random(4)),
    "softmax": lambda m, x: m.op("LogSoftmax", m.op("CumSum", x, 3, reverse=1), axis=2),
    "argmax": lambda m, x: real(m, m.op("ArgMax", x, axis=3, select_last_index=1)),
    "gram": lambda m, x: m.op("Einsum", x, x, equation="nchw,ndhw->ncd"),
    "attention": attend,
    "recurrent_batch": recur,
}


@pytest.mark.parametrize("name", OPS)
def test_an_op_keeps_every_axis_open(name):
    m = Model(23)
    OPS[name](m, m.input("n", 4, "h", "w"))
    model = tune_mlir.compile(m.proto(), dim={"h": [7], "w": [6]})
    assert model.inputs[0].symbols == ("n", None, "h", "w")
    assert_matches(model, m.proto(), [{"x": draw(*shape)} for shape in SHAPES])


@pytest.mark.parametrize("build", [resnet, lambda **sizes: mobilenet(3, **sizes)])
def test_a_network_with_no_shape_option_takes_any_size(build):
    proto = build(batch="n", size=None).proto()
    model = tune_mlir.compile(proto)
    shapes = [(1, 3, 1, 1), (2, 3, 33, 7), (5, 3, 20, 20)]
    assert_matches(model, proto, [{"x": draw(*shape)} for shape in shapes])


def random_network(seed):
    m = Model(19, seed)
    x, channels = m.input("n", 4, "h", "w"), 4

    def pick(*options):
        return options[m.rng.integers(len(options))]

    for _ in range(6):
        step = pick("conv", "conv", "block", "gate", "pool", "concat", "upsample", "transposed")
        outputs = channels
        if step == "conv":
            outputs = pick(4, 16, 20)
            y = m.conv(
                x, channels, outputs, pick(1, 3), strides=[pick(1, 2)] * 2, auto_pad="SAME_UPPER"
            )
            x = m.op(pick("Relu", "HardSwish", "Sigmoid"), y)
        elif step == "block":
            y = m.op("Relu", m.conv(x, channels, channels, pick(3, 5), group=channels))
            x = m.op("Add", x, m.conv(y, channels, channels))
        elif step == "gate":
            gate = m.conv(m.op("GlobalAveragePool", x), channels, channels)
            x = m.op("Mul", x, m.op("Sigmoid", gate))
        elif step == "pool":
            x = m.op(pick("MaxPool", "AveragePool"), x, kernel_shape=[3, 3], pads=[1] * 4)
        elif step == "concat":
            x, outputs = m.op("Concat", x, m.conv(x, channels, 4), axis=1), channels + 4
        elif step == "upsample":
            x = m.op("Resize", x, "", [1.0, 1.0, 2.0, 1.0])
        else:
            x = m.op("ConvTranspose", x, m.random(channels, channels, 1, 2), strides=[1, 2])
        channels = outputs
    m.conv(x, channels, 4)
    return m


@pytest.mark.parametrize("seed", range(9))
def test_integer_bits_are_those_of_a_static_compile(seed, tmp_path):
    path, data, ranges = tmp_path / "m.onnx", tmp_path / "data.npz", tmp_path / "ranges.json"
    random_network(seed).save(path)
    np.savez(data, x=draw(4, 4, 16, 16))
    run("tune", "calibrate", path, "--calibration", data, "-o", ranges)
    options = {"ranges": ranges, "routines": ["cpu:qint8", "cpu:qint16", "cpu:qint8dyn"][seed % 3]}
    model = tune_mlir.compile(path, dim={"h": [16], "w": [16]}, **options)
    # What follows a mean over open axes stays float.
    floats = [layer for layer in model.layers if layer["precision"] == "cpu"]
    options["pin"] = {layer["name"]: "cpu" for layer in floats if layer["op"] in ("reduce", "conv")}
    assert options["routines"] in {layer["precision"] for layer in model.layers}
    if options["routines"] == "cpu:qint8dyn":
        # The float layers between the integer ones must sum in one order.
        names = (layer["name"] for layer in floats if layer["op"] != "slice")
        # What follows from sizes alone is a constant in a static compile.
        static = tune_mlir.compile(path, input_shape={"x": (1, 4, 16, 16)})
        shared = {layer["name"] for layer in static.layers}.intersection(names)
        options["pin"] = dict.fromkeys(sorted(shared), "cpu/reference")
        model = tune_mlir.compile(path, dim={"h": [16], "w": [16]}, **options)
    for shape in [(2, 4, 33, 17), (1, 4, 17, 40)]:
        fixed = tune_mlir.compile(path, input_shape={"x": shape}, **options)
        (actual,), (expected,) = (each.run(draw(*shape)).values() for each in (model, fixed))
        np.testing.assert_array_equal(actual, expected)


def encoder():
    m = Model()
    ids = m.input("batch", "length", name="ids", element=TensorProto.INT64)
    mask = m.input("batch", "length", name="attention_mask", element=TensorProto.INT64)
    places = m.op("Slice", m.random(1, 24, 16), [0], size(m, ids, 1), [1])
    x = m.op("Add", m.op("Gather", m.random(50, 16), ids), places)

    def heads(order):
        split = m.op("Reshape", m.op("MatMul", x, m.random(16, 16, scale=0.2)), [0, 0, 2, 8])
        return m.op("Transpose", split, perm=order)

    hidden = m.op("Mul", m.op("Sub", 1.0, real(m, m.op("Unsqueeze", mask, [1, 2]))), -1e30)
    scores = m.op("Add", m.op("MatMul", heads([0, 2, 1, 3]), heads([0, 2, 3, 1])), hidden)
    mixed = m.op("MatMul", m.op("Softmax", scores), heads([0, 2, 1, 3]))
    merged = m.op("Reshape", m.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])
    m.op("MatMul", merged, m.random(16, 16), out="y")
    return m.proto()


def sentences(*lengths):
    ids = np.random.default_rng(len(lengths)).integers(0, 50, (len(lengths), max(lengths)))
    mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
    return {"ids": ids, "attention_mask": mask.astype(np.int64)}


@pytest.mark.parametrize("routines", ["cpu:qint8", "cpu:qint8dyn"])
def test_a_sentence_does_not_depend_on_the_others_in_its_batch(routines):
    samples = [sentences(n) for n in (3, 9, 14, 5, 20, 7)]
    model = tune_mlir.compile(encoder(), calibration=samples, routines=routines)
    assert [port.shape for port in model.inputs] == [(1, 20)] * 2
    assert [layer["op"] for layer in model.layers].count("attention") == 1
    batch = sentences(4, 11, 1, 24)
    together = model.run(batch)["y"]
    for row, length in enumerate(batch["attention_mask"].sum(axis=1)):
        alone = model.run({name: array[row, None, :length] for name, array in batch.items()})
        np.testing.assert_array_equal(alone["y"][0], together[row, :length])


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(1, 25)] * 2, r"axis 1 of input 'ids' \(length\) is 25, but Add .* needs length <= 24"),
        ([(1, 5), (1, 6)], "is 5, but axis 1 of input 'attention_mask' is 6, expected length"),
        ([(5,), (1, 5)], "input 'ids' has shape 5, expected batch x length"),
        ([(-1, 5)] * 2, "expected no negative size"),
        ([(2**40, 5)] * 2, "at most 2147483647 elements"),
    ],
)
def test_a_shape_that_the_model_cannot_take_is_explained(shapes, message):
    model = tune_mlir.compile(encoder(), dim={"length": [8]})
    with pytest.raises(tune_mlir.UsageError, match=message):
        model.output_shapes(dict(zip(["ids", "attention_mask"], shapes, strict=True)))
    assert_matches(model, encoder(), [sentences(2, 24), sentences(1)])


def test_a_window_that_does_not_fit_is_named():
    m = Model()
    m.op("Conv", m.input(1, 2, "time"), m.random(3, 2, 5), out="filtered")
    with pytest.raises(tune_mlir.UsageError) as error:
        tune_mlir.compile(m.proto()).run(draw(1, 2, 4))
    assert re.search(r"axis 2 of input 'x' \(time\) is 4, .* the window spans 5", str(error.value))


def test_sizes_may_be_0_or_named_by_a_sum():
    m = Model()
    joined = m.op("Concat", m.input("n", "past", 4, name="past"), m.input("n", "new", 4), axis=1)
    weights = m.op("Unsqueeze", m.input("n", "past + new", name="weights"), [2])
    m.op("MatMul", m.op("Mul", joined, weights), m.random(4, 3))
    model = tune_mlir.compile(m.proto())
    assert model.inputs[2].symbols == ("n", "new + past")
    feeds = [
        {"past": draw(n, past, 4), "x": draw(n, new, 4), "weights": draw(n, past + new)}
        for n, past, new in [(2, 0, 3), (1, 5, 1), (0, 2, 2), (1, 0, 0)]
    ]
    assert_matches(model, m.proto(), feeds)


def test_axes_with_no_name_are_equal_only_where_the_model_needs_it():
    m = Model()
    m.op("Add", m.input(None, None, 1), m.op("Unsqueeze", m.input(None, None, name="y"), [1]))
    model = tune_mlir.compile(m.proto())
    assert [port.symbols for port in model.inputs] == [
        ("axis0", "axis1", None),
        ("axis0", "axis1_2"),
    ]
    assert_matches(model, m.proto(), [{"x": draw(2, 3, 1), "y": draw(2, 5)}])


def test_a_branch_on_a_size_becomes_a_condition():
    m = Model()
    x = m.input(1, "length")

    def branch(op):
        output = helper.make_tensor_value_info(op, TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(op, [x], [op])], op, [], [output])

    is_long = m.op("Greater", size(m, x, 1), 10)
    m.op("If", is_long, then_branch=branch("Neg"), else_branch=branch("Abs"))
    with pytest.raises(tune_mlir.UsageError, match=r"Greater .* needs 11 <= length"):
        tune_mlir.compile(m.proto()).run(draw(1, 10))
    both = tune_mlir.compile(m.proto(), dim={"length": [2, 11]})
    assert_matches(both, m.proto(), [{"x": draw(1, n)} for n in (1, 10, 11, 50)])


def test_an_op_that_fixes_an_axis_is_named(tmp_path):
    m = Model()
    x = m.input("steps", "n", 2)
    window = m.op("HannWindow", m.op("Gather", m.op("Shape", x), 0))
    m.op("Mul", m.op("Transpose", m.op("CumSum", x, 0)), window)
    command = ["tune", "compile", m.save(tmp_path / "m.onnx"), "-o", tmp_path / "m.tuned"]
    assert re.search(
        "fixed axis +steps, at 4 by HannWindow", run(*command, "--dim", "steps=4").stdout
    )
    assert "fix it with --input-shape" in run(*command, status=1).stderr


@pytest.mark.parametrize("mixes", [False, True])
def test_a_large_batch_runs_in_parts_unless_its_items_meet(mixes, tmp_path):
    m = Model()
    y = m.op("Relu", m.conv(m.input("n", 1, 32, 32), 1, 32, 3))
    if mixes:
        y = m.op("Add", y, m.op("Reshape", real(m, positions(m, y, 0)), [-1, 1, 1, 1]))
    m.op("ReduceMean", m.conv(y, 32, 8), axes=[2, 3])
    tuned = tmp_path / "m.tuned"
    run("tune", "compile", m.save(tmp_path / "m.onnx"), "-o", tuned)
    assert_matches(tune_mlir.load(tuned), m.proto(), [{"x": draw(n, 1, 32, 32)} for n in (301, 7)])
    timed = run("tune-run", tuned, "--benchmark", "--runs=1", "--dim=n=301", "--json")
    assert (json.loads(timed.stdout)["arena_bytes"] > 301 * 32**3 * 4) == mixes


def upscaler(height="height", width="width"):
    """A U-Net that doubles an image's size, as a correction to a bilinear resize."""
    m = Model()
    image = m.input(1, 3, height, width)
    padded = m.op("Pad", image, [0, 0, 1, 1] * 2, mode="reflect")
    skip = m.op("Relu", m.conv(padded, 3, 16, 3, pads=[0] * 4))
    low = m.conv(m.op("MaxPool", skip, kernel_shape=[2, 2], strides=[2, 2]), 16, 8, 3)
    nearest = m.op("Resize", low, "", [1.0, 1, 2, 2])
    weights = m.random(8, 4, 4, 4, scale=0.2)
    learnt = m.op("ConvTranspose", low, weights, strides=[2, 2], pads=[1] * 4)
    joined = m.conv(m.op("Concat", skip, nearest, learnt, axis=1), 28, 12)
    shuffled = m.op("DepthToSpace", joined, blocksize=2, mode="CRD")
    m.op("Add", shuffled, m.op("Resize", image, "", [1.0, 1, 2, 2], mode="linear"))
    return m


@pytest.mark.parametrize("is_open", [True, False])
def test_a_large_image_runs_in_bands(is_open, tmp_path):
    m, tuned = upscaler() if is_open else upscaler(1050, 502), tmp_path / "m.tuned"
    run("tune", "compile", m.save(tmp_path / "m.onnx"), "-o", tuned)
    feeds = [{"x": draw(1, 3, 1050, 502)}]
    for threads in (1, 3):
        assert_matches(tune_mlir.load(tuned, threads=threads), m.proto(), feeds)
    sizes = ["--dim=height=1050", "--dim=width=502"] * is_open
    timed = run("tune-run", tuned, "--benchmark", "--runs=1", "--layers", "--json", *sizes)
    report = json.loads(timed.stdout)
    assert report["arena_bytes"] < 1050 * 502 * 16 * 4 / 4
    assert all(call["median_ms"] > 0 for call in report["calls"] if call["macs"])


def test_a_large_image_is_calibrated_whole_and_keeps_its_bits_in_bands():
    m = Model()
    y = m.op("Relu", m.conv(m.input(1, 3, "height", "width"), 3, 16, 3))
    m.conv(m.op("Relu", m.conv(y, 16, 16, 3)), 16, 2, 3)
    image = draw(1, 3, 2100, 256)
    options = {"routines": "cpu:qint8", "method": "minmax", "correct_bias": False}
    model = tune_mlir.compile(m.proto(), calibration=[{"x": image}], **options)
    (banded,) = model.run(image).values()
    (expected,) = reference(m.proto()).run(None, {"x": image})
    assert np.abs(banded - expected).max() < 0.05 * np.abs(expected).max()
    # A part is small enough to run whole, and its middle sees no border.
    for top in (0, 1500):
        (part,) = model.run(image[:, :, top : top + 600].copy()).values()
        np.testing.assert_array_equal(banded[:, :, top + 3 : top + 597], part[:, :, 3:-3])


@pytest.mark.parametrize("form", ["pairs", "flat", "shifted"])
def test_a_mask_that_is_looked_up_by_item_keeps_the_batch_in_parts(form, tmp_path):
    m = Model()
    mask = m.input("n", "length")
    items = m.op("Unsqueeze", positions(m, mask, 0), [1])
    places = m.op("Unsqueeze", positions(m, mask, 1), [0])
    if form == "pairs":
        both = (m.op("Expand", part, m.op("Shape", mask)) for part in (items, places))
        pairs = m.op("Concat", *(m.op("Unsqueeze", part, [2]) for part in both), axis=2)
        y = m.op("GatherND", mask, pairs)
    else:
        indices = m.op("Add", m.op("Mul", items, size(m, mask, 1)), places)
        indices = m.op("Sub", indices, 1) if form == "shifted" else indices
        y = m.op("Gather", m.op("Reshape", mask, [-1]), indices)
    wide = m.op("Relu", m.op("MatMul", m.op("Unsqueeze", y, [2]), m.random(1, 512)))
    m.op("ReduceMax", wide, axes=[2])
    tuned = tmp_path / "m.tuned"
    run("tune", "compile", m.save(tmp_path / "m.onnx"), "-o", tuned)
    assert_matches(tune_mlir.load(tuned), m.proto(), [{"x": draw(n, 40)} for n in (301, 7)])
    timed = run("tune-run", tuned, "--benchmark", "--runs=1", "--dim=n=301", "--json")
    assert (json.loads(timed.stdout)["arena_bytes"] > 301 * 128 * 512 * 4) == (form == "shifted")


def test_threads_share_bindings_beyond_those_that_are_kept():
    m = Model()
    x = m.input("n", "length")
    m.op("Add", x, real(m, positions(m, x, 1)))
    model = tune_mlir.compile(m.proto())

    def check(length):
        (y,) = model.run(np.ones((2, length), np.float32)).values()
        return (y == np.arange(length) + 1).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(check, [*range(1, 400), 5, 5, 5] * 2))


def test_a_recipe_and_an_evaluation_need_no_sizes(tmp_path):
    recipe, first, again = (tmp_path / name for name in ("r.json", "a.tuned", "b.tuned"))
    options = {"calibration": [sentences(5), sentences(9)], "routines": "cpu:qint8dyn"}
    tune_mlir.compile(encoder(), rotate="off", save_recipe=recipe, **options).save(first)
    tune_mlir.compile(encoder(), recipe=recipe, calibration=options["calibration"]).save(again)
    assert first.read_bytes() == again.read_bytes()
    report = tune_mlir.evaluate(encoder(), first, validation=[sentences(2), sentences(23)])
    assert report["samples"] == 2
    assert report["entries"][0]["outputs"][0]["sqnr_db"] > 25


def dense(m, x):
    return m.op("MatMul", x, m.random(64, 64, scale=1 / 8))


def add_positions(m, x):
    steps = m.op("Unsqueeze", m.op("Mul", real(m, positions(m, x, 1)), 0.1), [1])
    return m.op("Relu", m.op("Add", dense(m, x), steps))


def add_sum(m, x):
    return m.op("Add", dense(m, x), m.op("ReduceSum", m.op("Relu", dense(m, x)), [1]))


def gram_matrix(m, x):
    y = m.op("Relu", dense(m, x))
    products = m.op("MatMul", m.op("Transpose", y, perm=[0, 2, 1]), y)
    return m.op("Div", products, real(m, size(m, x, 1)))


def weighted_mean(m, x):
    shares = m.op("Softmax", m.op("MatMul", x, m.random(64, 1, scale=0.02)), axis=1)
    return m.op("MatMul", m.op("Transpose", shares, perm=[0, 2, 1]), dense(m, x))


def mean(m, x):
    return m.op("ReduceMean", dense(m, x), [1])


@pytest.mark.parametrize("middle", [add_positions, add_sum, gram_matrix, weighted_mean, mean])
def test_no_range_is_static_that_moves_with_a_size(middle):
    m = Model(19)
    dense(m, middle(m, m.input("n", "length", 64)))
    model = tune_mlir.compile(m.proto(), calibration=draw(32, 64, 64), routines="cpu:qint8")
    assert "cpu:qint8" in {layer["precision"] for layer in model.layers}
    for length in (2, 512):
        (expected,) = reference(m.proto()).run(None, {"x": draw(1, length, 64)})
        (actual,) = model.run(draw(1, length, 64)).values()
        assert np.linalg.norm(actual - expected) < 0.05 * np.linalg.norm(expected)


def test_a_token_repeated_for_the_batch_is_quantized_as_a_constant_is():
    m = Model(19)
    x = m.input("n", 5, 64)
    token = m.op("Expand", m.random(1, 1, 64), sizes(m, size(m, x, 0), 1, 64))
    dense(m, m.op("Concat", token, dense(m, x), axis=1))
    options = {"calibration": draw(8, 5, 64), "routines": "cpu:qint8", "method": "minmax"}
    outputs = [
        tune_mlir.compile(m.proto(), input_shape=shape, **options).run(draw(1, 5, 64)).popitem()[1]
        for shape in (None, {"x": (1, 5, 64)})
    ]
    np.testing.assert_array_equal(*outputs)


def test_a_batch_runs_in_parts_behind_another_axis_and_past_the_size_of_a_tensor(tmp_path):
    m = Model(19)
    x = m.op("Transpose", m.input("n", 3, 1), perm=[1, 0, 2])
    wide = m.op("Relu", m.op("MatMul", m.op("Reshape", x, [-1, 1]), m.random(1, 4096)))
    y = m.op("Reshape", m.op("MatMul", wide, m.random(4096, 2)), [3, -1, 2])
    m.op("Transpose", y, perm=[1, 0, 2])
    model = tune_mlir.compile(m.proto(), output=tmp_path / "m.tuned")
    assert_matches(model, m.proto(), [{"x": draw(501, 3, 1)}])
    assert list(model.output_shapes((200_000, 3, 1)).values()) == [(200_000, 3, 2)]


def test_an_empty_piece_of_a_fixed_axis_fixes_no_other():
    m = Model(19)
    x = m.input("n", "length", 4)
    m.op("Concat", m.op("Slice", x, [0], [0], [2]), m.op("Neg", x), axis=2)
    assert_matches(tune_mlir.compile(m.proto()), m.proto(), [{"x": draw(2, 3, 4)}])


def test_samples_may_be_larger_than_the_sizes_that_dim_names():
    m = Model(19)
    dense(m, m.input("n", "length", 64))
    samples = {"calibration": draw(20, 4, 64), "validation": draw(4, 12, 64)}
    model = tune_mlir.compile(m.proto(), dim={"length": [4, 8]}, routines="cpu:qint8", **samples)
    assert model.summary["other_entries"][0]["error"]["samples"] == 4


def test_a_part_of_a_model_compiles_and_evaluates():
    m = Model(19)
    x = m.op("Where", m.input(name="flag", element=TensorProto.BOOL), m.input("n", 2), 0.0)
    m.op("Det", m.op("Mul", x, m.input(2, name="gains"), out="y"))
    cut = {"output_tensor": "y", "input_value": {"flag": True, "gains": np.array([2.0, 3.0])}}
    model = tune_mlir.compile(m.proto(), **cut)
    np.testing.assert_allclose(model.run(draw(5, 2))["y"], draw(5, 2) * [2, 3], 1e-6)
    assert tune_mlir.evaluate(m.proto(), model, validation=draw(5, 2), **cut)["samples"] == 5


def test_nothing_is_fitted_to_a_sum_over_an_open_axis():
    m = Model()
    dense(m, m.op("ReduceSum", m.op("Relu", m.input(1, "length", 64)), [1]))
    samples = [{"x": x[None]} for x in draw(48, 64, 64)]
    model = tune_mlir.compile(m.proto(), calibration=samples, routines="cpu:qint8dyn")
    assert "cpu:qint8dyn" in {layer["precision"] for layer in model.layers}
    x = draw(1, 1, 64)
    (expected,), (actual,) = reference(m.proto()).run(None, {"x": x}), model.run(x).values()
    assert np.sum(expected**2) > 3000 * np.sum((actual - expected) ** 2)


def test_one_entry_point_may_fix_an_axis_that_another_leaves_open():
    m = Model()
    m.op("Squeeze", m.op("Relu", m.input("n", 3)))
    model = tune_mlir.compile(m.proto(), dim={"n": [1, 8]})
    assert_matches(model, m.proto(), [{"x": draw(n, 3)} for n in (1, 5, 8)])
