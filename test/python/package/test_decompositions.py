"""Ops that become several layers, against ONNX Runtime, at fixed and at open sizes."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator
from package_models import INT8

import tune_mlir
from onnx_models import Model
from onnx_sessions import open_session, sqnr
from tune_tools import ops_of, translate


class Program:
    """A compiled model. Each input's axes are sizes, or names that a run gives sizes."""

    def __init__(self, m, path, outputs):
        self.path, self.model, self.rng = path, m.proto(*outputs), m.rng
        for port in self.model.graph.output:
            port.ClearField("type")
        onnx.save(self.model, path)
        axes = (a for port in m.inputs for a in port.type.tensor_type.shape.dim if a.dim_param)
        names = dict.fromkeys(axis.dim_param for axis in axes)
        # Small sizes keep the profiling short.
        self.tuned = tune_mlir.compile(path, dim={name: [10 - i] for i, name in enumerate(names)})

    def draw(self, **given):
        """Takes the sizes of axes and whole inputs. Other inputs are random."""
        feeds = {}
        for port in self.model.graph.input:
            tensor = port.type.tensor_type
            values = given.get(port.name)
            if values is None:
                shape = [axis.dim_value or given[axis.dim_param] for axis in tensor.shape.dim]
                values = self.rng.normal(0, 2, shape)
            feeds[port.name] = np.asarray(values, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        return feeds

    def run(self, feeds):
        return list(self.tuned.run(feeds).values())

    def error(self, **given):
        with pytest.raises(tune_mlir.Error) as caught:
            self.run(self.draw(**given))
        return str(caught.value)

    def check(self, reference=False, **given):
        """ONNX's reference serves for what ONNX Runtime lacks."""
        feeds = self.draw(**given)
        oracle = ReferenceEvaluator(self.model) if reference else open_session(self.path)
        outputs = self.model.graph.output, self.run(feeds), oracle.run(None, feeds)
        for port, actual, expected in zip(*outputs, strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), port.name
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, 1e-4, 1e-4, err_msg=port.name)
            else:
                np.testing.assert_array_equal(actual, expected, err_msg=port.name)


def both(m, op, *inputs, **attributes):
    """The two outputs of a node."""
    first = m.op(op, *inputs, **attributes)
    m.nodes[-1].output.append(f"{first}.1")
    return list(m.nodes[-1].output)


def whole(m, *shape, name):
    return m.input(*shape, name=name, element=TensorProto.INT64)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_convs_with_computed_parameters(path, op, rank):
    m, outputs = Model(), []
    x = m.input("n", 4, *"dhw"[-rank:])
    forms = [
        (6, 1, {}),
        (6, 2, {"strides": [2, 1, 3][:rank], "pads": [1, 0, 2, 0, 1, 1][: 2 * rank]}),
        (4, 4, {"dilations": [2, 1, 2][:rank], "strides": [2] * rank}),
        (8, 4, {"auto_pad": "SAME_LOWER"}),
    ]
    for i, (count, group, attributes) in enumerate(forms):
        shape = (count, 4 // group) if op == "Conv" else (4, count // group)
        shape += (3, 1, 2)[:rank]
        weights, bias = m.input(*shape, name=f"w{i}"), m.input(count, name=f"b{i}")
        for pair in [(weights, bias), (weights, m.random(count)), (m.random(*shape), bias)]:
            outputs.append(m.op(op, x, *pair, group=group, **attributes))
    program = Program(m, path, outputs)
    program.check(n=1, d=5, h=6, w=7)
    program.check(n=2, d=8, h=9, w=6)


def test_a_correlation_with_a_template_of_any_size(path):
    m = Model()
    y = m.op("Conv", m.input(1, 3, "h", "w"), m.input("o", 3, "p", "q", name="template"))
    program = Program(m, path, [y])
    program.check(h=9, w=8, o=1, p=3, q=4)
    program.check(h=7, w=12, o=3, p=7, q=1)


def test_a_computed_bias_leaves_a_conv(path):
    m = Model()
    m.op("Conv", m.input(1, 3, 5, 5), m.random(2, 3, 3, 3), m.input(2, name="bias"))
    assert ops_of(translate(m.save(path)).stdout)["conv"] == 1


def boxes(rng, count):
    """Some reach outside the image, and some are smaller than a pixel."""
    corners = rng.uniform(-6, 20, (count, 2))
    return np.hstack([corners, corners + rng.choice([0.3, 5, 30], (count, 2))])


@pytest.mark.parametrize("opset", [10, 16])
@pytest.mark.parametrize("ratio", [0, 1, 2])
def test_roi_align(path, opset, ratio):
    m = Model(opset)
    operands = m.input("n", 3, "h", "w"), m.input("r", 4, name="rois"), whole(m, "r", name="of")
    options = {"output_height": 2, "output_width": 3, "sampling_ratio": ratio, "spatial_scale": 0.5}
    outputs = [m.op("RoiAlign", *operands, mode=mode, **options) for mode in ("avg", "max")]
    program = Program(m, path, outputs)
    for n, h, w, r in [(2, 9, 11, 12), (1, 1, 6, 1)]:
        program.check(n=n, h=h, w=w, rois=boxes(m.rng, r), of=m.rng.integers(0, n, r))
    program.check(n=1, h=5, w=5, rois=[[2, 2, 2, 2], [1, 4, 7, 4]], of=[0, 0])
    for image in -1, 2:
        assert "index" in program.error(n=2, h=4, w=4, rois=[[0, 0, 2, 2]], of=[image])


@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align_of_the_boxes_that_data_picks(path, ratio):
    m = Model()
    keep = m.op("Greater", m.input(5, name="scores"), 0.0)
    picked = (
        m.op("Compress", values, keep, axis=0)
        for values in (m.input(5, 4, name="rois"), [0, 1, 1, 0, 1])
    )
    y = m.op("RoiAlign", m.input(2, 3, 12, 10), *picked, output_width=2, sampling_ratio=ratio)
    program = Program(m, path, [y])
    for count in 0, 1, 5:
        program.check(rois=boxes(m.rng, 5), scores=np.arange(5) < count)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_indices_of_maxima(path, rank):
    m = Model()
    # Rounding makes ties, also with the pads of integers.
    x = m.op("Round", m.input("n", 3, *("hw"[-rank:] if rank < 3 else (5, 6, 7))))
    small = m.op("Cast", m.op("Relu", x), to=TensorProto.UINT8)
    forms = [{}, {"strides": [2] * rank, "ceil_mode": 1}, {"pads": [1] * 2 * rank}]
    outputs = []
    for form, order in itertools.product(forms, [0, 1]):
        outputs += both(m, "MaxPool", x, kernel_shape=[3, 2, 2][:rank], storage_order=order, **form)
    program = Program(m, path, outputs)
    program.check(n=2, h=6, w=7)
    program.check(n=1, h=3, w=4)
    outputs = both(m, "MaxPool", x, kernel_shape=[2] * rank, dilations=[2] * rank, **forms[2])
    outputs += both(
        m, "MaxPool", m.op("Add", small, np.uint8(1)), kernel_shape=[2] * rank, **forms[2]
    )
    # These pools fix their axes at the tuned sizes.
    Program(m, path, outputs).check(n=1, h=9, w=10 - rank)


def test_unpooling_what_was_pooled(path):
    m = Model()
    x, window = m.input("n", 3, "h", "w"), {"kernel_shape": [2, 2], "strides": [2, 2]}
    values, places = both(m, "MaxPool", x, **window)
    outputs = [m.op("MaxUnpool", values, places, m.op("Shape", x), **window)]
    program = Program(m, path, outputs)
    program.check(n=1, h=4, w=6)
    program.check(n=2, h=7, w=5, reference=True)


@pytest.mark.parametrize("options", [{}, INT8], ids=["default", "int8"])
def test_layers_around_them_are_quantized(path, options):
    m, window = Model(), {"kernel_shape": [2, 2], "strides": [2, 2]}
    x = m.op("Relu", m.conv(m.input(1, 4, 8, 8), 4, 8, 3))
    values, places = both(m, "MaxPool", x, **window)
    unpooled = m.op("MaxUnpool", values, places, **window)
    outputs = [
        m.op("AveragePool", unpooled, **window),
        m.op("RoiAlign", x, [[0.5, 1, 6, 7]], [0], output_height=2, output_width=2),
        m.op("Conv", x, values),
        m.op("LogSoftmax", x, axis=1),
    ]
    session = open_session(m.save(path, *outputs))
    samples = [{"x": m.rng.normal(size=(1, 4, 8, 8)).astype(np.float32)} for _ in range(32)]
    actual = tune_mlir.compile(path, calibration=samples, **options).run(samples[0])
    for name, expected in zip(outputs, session.run(None, samples[0]), strict=True):
        assert sqnr(expected, actual[name]) > 20, name


def test_unpooling_to_given_places(path):
    m = Model()
    y = m.op("MaxUnpool", m.input(1, 1, "w"), whole(m, 1, 1, "w", name="i"), kernel_shape=[3])
    program = Program(m, path, [y])
    program.check(w=3, i=[[[4, 0, 2]]])
    for place in -1, 5:
        assert "index" in program.error(w=3, i=[[[0, 1, place]]])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16, np.int32, np.int64])
def test_bits(path, dtype):
    m, limits = Model(28), np.iinfo(dtype)
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = m.input("n", 1, element=element), m.input("k", name="y", element=element)
    outputs = [m.op(f"Bitwise{kind}", x, y) for kind in ("And", "Or", "Xor")]
    outputs += [m.op("BitShift", x, y, direction=side) for side in ("LEFT", "RIGHT")]
    values = [limits.min, limits.max, 0, *m.rng.integers(limits.min, limits.max, 20)]
    amounts = [limits.min, limits.max, *range(max(limits.min, -2), 67)]
    program = Program(m, path, [*outputs, m.op("BitwiseNot", x)])
    program.check(x=np.array(values, dtype)[:, None], y=amounts, reference=True)


@pytest.mark.parametrize("op", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
def test_losses(path, op):
    m = Model()
    x, labels = m.input("n", 5, "t"), whole(m, "n", "t", name="labels")
    forms = itertools.product(
        ["none", "sum", "mean"], [[], [m.positive(5)]], [{}, {"ignore_index": 2}]
    )
    outputs = [m.op(op, x, labels, *weights, reduction=r, **more) for r, weights, more in forms]
    program = Program(m, path, outputs)
    for n, t in (1, 7), (4, 3):
        program.check(n=n, t=t, labels=m.rng.integers(0, 5, (n, t)))
    for label in -1, 5:
        assert "index" in program.error(n=1, t=2, labels=[[0, label]])


def test_log_softmax_keeps_the_digits_of_a_confident_class(path):
    m = Model()
    program = Program(m, path, [m.op("LogSoftmax", m.input(4, 3))])
    x = np.float32([[0, -20, -30], [1, 1, -20], [0, -1, -np.inf], [5, 5, 5]])
    powers = np.exp(x.astype(np.float64))
    expected = np.log(powers[:, 0] / powers.sum(1))
    np.testing.assert_allclose(program.run({"x": x})[0][:, 0], expected, 1e-5)


def test_crops_grids_and_folds(path):
    m = Model(20)
    x = m.input("n", 3, "h", "w")
    size = m.op("Shape", x)
    window = {"pads": [1, 0, 1, 1], "dilations": [1, 1]}
    columns = m.op("Reshape", m.op("Tile", x, [1, 6, 1, 1]), [0, 18, -1])
    outputs = [
        m.op("CenterCropPad", x, [5, 6], axes=[-1, 2]),
        m.op("Col2Im", columns, m.op("Slice", size, [2], [4]), [3, 2], **window),
        *(
            m.op("AffineGrid", m.input("n", 2, 3, name=f"t{i}."), size, align_corners=i)
            for i in (0, 1)
        ),
    ]
    program = Program(m, path, outputs)
    for n, h, w in (1, 3, 8), (2, 9, 2), (1, 6, 5):
        program.check(n=n, h=h, w=w)


@pytest.mark.parametrize("batch_axis", [0, 1])
def test_reverse_sequence(path, batch_axis):
    m = Model()
    x, lengths = m.input(*("nt" if batch_axis == 0 else "tn"), 2), whole(m, "n", name="lengths")
    y = m.op("ReverseSequence", x, lengths, batch_axis=batch_axis, time_axis=1 - batch_axis)
    program = Program(m, path, [y])
    program.check(n=4, t=5, lengths=[5, 0, 1, 3])
    program.check(n=1, t=2, lengths=[2])
    for length in -1, 4:
        assert "index" in program.error(n=2, t=3, lengths=[length, 1])


def test_caches_and_states(path):
    m = Model(29)
    cache, update = m.input("n", 2, "room", 3), m.input("n", 2, "t", 3, name="update")
    operands = cache, update, whole(m, "n", name="at")
    outputs = [m.op("TensorScatter", *operands, mode=mode) for mode in ("linear", "circular")]
    signal, state = m.input("n", 3, "t", name="signal"), m.input("n", 3, 4, name="state")
    for rest in [], [m.random(3), state]:
        operands = signal, m.random(3, 1, 3), *rest
        outputs += both(m, "CausalConvWithState", *operands, dilation=2, activation="silu")
    program = Program(m, path, outputs)
    program.check(n=2, room=8, t=6, at=[2, 0], reference=True)
    program.check(n=1, room=3, t=1, at=[2], reference=True)
    for at in -1, 3:
        assert "index" in program.error(n=1, room=4, t=2, at=[at])


def test_running_products_and_log_sums(path):
    m = Model(29)
    x = m.input("n", 11)
    outputs = [m.op("CumProd", x, 1, exclusive=e, reverse=r) for e in (0, 1) for r in (0, 1)]
    program = Program(m, path, [*outputs, m.op("LogCumSumExp", m.op("Mul", x, 40.0), axis=-1)])
    for n in 1, 3:
        program.check(n=n, reference=True)


def test_random_values_have_their_distributions(path):
    m, count = Model(), 20_000
    x, chances = m.input("n", 2), np.array([0.1, 0, 0.6, 0.3, 0])
    logits = np.log(chances, out=np.full(5, -np.inf), where=chances > 0) + 50
    outputs = [
        m.op("RandomNormalLike", x, mean=3.0, scale=2.0),
        m.op("RandomNormal", shape=[count, 2], dtype=TensorProto.DOUBLE),
        m.op("RandomUniformLike", x, low=-1.0, high=5.0),
        m.op("RandomUniform", shape=[count, 2]),
        m.op("Bernoulli", x, dtype=TensorProto.BOOL),
        m.op("Multinomial", m.input(1, 5, name="logits"), sample_size=count),
    ]
    program = Program(m, path, outputs)
    feeds = program.draw(x=np.tile([0.2, 1], (count, 1)), logits=[logits])
    *reals, flags, classes = program.run(feeds)
    assert [values.dtype for values in (*reals, flags, classes)] == list("fdff?i")
    moments = (3, 2), (0, 1), (2, 3**0.5), (0.5, 12**-0.5)
    for values, (mean, spread) in zip(reals, moments, strict=True):
        assert values.shape == (count, 2)
        np.testing.assert_allclose([values.mean(), values.std()], [mean, spread], 0, spread / 50)
    assert -1 <= reals[2].min() < reals[2].max() <= 5
    assert np.abs(np.corrcoef([values.ravel() for values in reals]) - np.eye(4)).max() < 0.02
    np.testing.assert_allclose(flags.mean(0), [0.2, 1], 0.05)
    np.testing.assert_allclose(np.bincount(classes[0], minlength=5) / count, chances, 0.05)


def test_a_seed_gives_the_same_runs_in_each_session(path):
    m = Model()
    x = m.input("n")
    outputs = [m.op("RandomNormalLike", x, seed=seed) for seed in (1.5, 1.5, 1.75)]

    def run_twice():
        program = Program(m, path, outputs)
        return np.stack([program.run(program.draw(n=9)) for _ in range(2)], axis=1)

    first, same, other = run_twice()
    np.testing.assert_array_equal(first, same)
    np.testing.assert_array_equal(first, run_twice()[0])
    assert (first != other).all()
    assert (first[0] != first[1]).all()


ROIS = [[0.0, 0.0, 1.0, 1.0]], [0]
PLACES = np.zeros((1, 2, 4, 4), np.int64)
LABELS = np.zeros((1, 4, 4), np.int64)
# The op, its inputs after an image of 1x2x4x4, its attributes, and the refusal.
REFUSALS = [
    ("AffineGrid", [[1, 2, 4, 4]], {}, "do not fit images"),
    ("BitShift", [1.0], {"direction": "LEFT"}, "expected integers"),
    ("BitwiseAnd", [1.0], {}, "expected integers"),
    ("BitwiseNot", [], {}, "expected integers"),
    ("CausalConvWithState", [np.ones((2, 1, 3))], {}, "expected BxCxL and Cx1xK"),
    ("CenterCropPad", [[2, 2]], {}, "expected 4 sizes"),
    ("CenterCropPad", [[-1]], {"axes": [2]}, "expected 1 sizes"),
    ("CenterCropPad", [[2, 2]], {"axes": [2, -2]}, "listed twice"),
    ("Col2Im", [[4, 4], [2, 2]], {}, "cannot put blocks"),
    ("Conv", [np.ones((2, 2, 1, 1), np.int32)], {}, "expected both f32 or both f64"),
    ("Conv", ["x"], {"group": 2}, "do not divide into 2 groups"),
    ("Conv", ["x"], {"dilations": [2, 1]}, "the window spans 7"),
    ("ConvTranspose", ["x"], {}, "the weights expect 1"),
    ("CumProd", [4], {}, "axis 4 is outside"),
    ("MaxPool", [], {"kernel_shape": [2, 2], "storage_order": 2}, "'storage_order' is 2"),
    ("MaxUnpool", [PLACES], {}, "'kernel_shape' is missing"),
    ("MaxUnpool", [LABELS], {"kernel_shape": [2, 2]}, "values and indices have shapes"),
    ("MaxUnpool", ["x"], {"kernel_shape": [2, 2]}, "expected i32 or i64"),
    ("MaxUnpool", [PLACES, [5, 5]], {"kernel_shape": [2, 2]}, "expected 4 integers"),
    ("MaxUnpool", [PLACES], {"kernel_shape": [2, 2], "pads": [9] * 4}, "none negative"),
    ("MaxUnpool", [PLACES], {"kernel_shape": [2, 2], "strides": [2**30] * 2}, "at most"),
    ("Multinomial", [], {}, "expected 2 axes"),
    ("NegativeLogLikelihoodLoss", [PLACES], {}, "do not fit scores"),
    ("NegativeLogLikelihoodLoss", [LABELS + 2], {}, "index 2 is outside"),
    ("SoftmaxCrossEntropyLoss", [LABELS, [1.0]], {}, "the weights have shape 1, expected 2"),
    ("SoftmaxCrossEntropyLoss", [LABELS], {"reduction": "max"}, "'reduction' is 'max'"),
    ("RandomNormalLike", [], {"dtype": TensorProto.INT32}, "expected floats"),
    ("RandomUniformLike", [], {"high": np.inf}, "not finite"),
    ("ReverseSequence", [[1]], {"batch_axis": 0}, "in either order"),
    ("ReverseSequence", [[1]], {}, "do not fit shape"),
    ("RoiAlign", [ROIS[0], [0, 0]], {}, "expected NxCxHxW, Rx4 and R"),
    ("RoiAlign", ROIS, {"mode": "sum"}, "'mode' is 'sum'"),
    ("RoiAlign", ROIS, {"output_height": 0}, "at least 1 by 1"),
    ("RoiAlign", ROIS, {"output_width": 2**40}, "at most"),
    ("RoiAlign", ROIS, {"sampling_ratio": -1}, "'sampling_ratio' is -1"),
    ("RoiAlign", ROIS, {"sampling_ratio": 2**40}, "at most"),
    ("TensorScatter", [np.ones((1, 2, 5, 4))], {}, "cannot write shape"),
    ("TensorScatter", ["x", [0, 0]], {}, "the write indices have shape 2"),
    ("TensorScatter", ["x"], {"mode": "wrap"}, "'mode' is 'wrap'"),
]


@pytest.mark.parametrize(("op", "inputs", "attributes", "message"), REFUSALS)
def test_refusals(path, op, inputs, attributes, message):
    m = Model(29)
    m.op(op, m.input(1, 2, 4, 4), *inputs, **attributes)
    assert message in translate(m.save(path), status=1).stderr
