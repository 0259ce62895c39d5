"""Each ONNX op and option, against ONNX Runtime. Variants share a model, as its outputs."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_models import Model
from onnx_sessions import run_tuned
from tune_tools import assert_matches_onnx_runtime, run, translate

OPSETS = [7, 11, 13, 18, 23]
LAST = 2**63 - 1


@pytest.fixture
def check(path):
    return lambda m, *outputs: assert_matches_onnx_runtime(m.save(path, *outputs))


def with_axes(m, op, x, axes, since, **attributes):
    if m.opset < since:
        return m.op(op, x, axes=axes, **attributes)
    return m.op(op, x, axes, **attributes)


def test_conv(check):
    m = Model()
    x = m.input(2, 6, 9, 8)
    check(
        m,
        m.conv(x, 6, 5, bias=False),
        m.conv(x, 6, 4, 3, kernel_shape=[3, 3]),
        m.conv(x, 6, 4, (2, 3), strides=[2, 3], pads=[0, 1, 2, 3]),
        m.conv(x, 6, 4, 3, dilations=[2, 3]),
        m.conv(x, 6, 9, 3, group=3),
        m.conv(x, 6, 6, 5, group=6),
        m.conv(x, 6, 12, 3, group=6),
        m.conv(x, 6, 2, 1, pads=[2, 2, 2, 2]),
        m.op("Conv", x, m.random(2, 6, 1, 1), ""),
        *(
            m.conv(x, 6, 3, size, strides=[stride] * 2, auto_pad=mode)
            for mode in ["VALID", "SAME_UPPER", "SAME_LOWER"]
            for size, stride in [(2, 1), (3, 2), (4, 3), (1, 2)]
        ),
    )


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_pool_windows(check, op):
    m = Model(22)
    x = m.input(1, 3, 7, 8)
    counts = [{"count_include_pad": n} for n in (0, 1)] if op == "AveragePool" else [{}]
    outputs = []
    for size, stride, ceil, count in itertools.product([2, 3], [1, 2, 3], [0, 1], counts):
        window = {"kernel_shape": [size, size], "strides": [stride, stride], **count}
        for pads in [0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 1, 0]:
            outputs.append(m.op(op, x, pads=pads, ceil_mode=ceil, **window))
        if not ceil and size >= stride:
            for mode in "VALID", "SAME_UPPER", "SAME_LOWER":
                outputs.append(m.op(op, x, auto_pad=mode, **window))
    outputs.append(m.op(op, x, kernel_shape=[8, 3], strides=[2, 1], ceil_mode=1))
    check(m, *outputs)


@pytest.mark.parametrize("opset", OPSETS)
def test_means_and_global_pools(check, opset):
    m = Model(opset)
    x = m.input(2, 3, 4, 5)
    outputs = [m.op(op, x) for op in ("GlobalAveragePool", "GlobalMaxPool", "ReduceMean")]
    outputs.append(m.op("GlobalAveragePool", m.op("Reshape", x, [2, 3, 20])))
    for axes, keep in itertools.product([[1], [3, 2], [0, -1], [0, 1, 2, 3]], [0, 1]):
        outputs.append(with_axes(m, "ReduceMean", x, axes, 18, keepdims=keep))
    if opset >= 18:
        outputs.append(m.op("ReduceMean", x, noop_with_empty_axes=1, keepdims=0))
    check(m, *outputs)


@pytest.mark.parametrize("opset", OPSETS)
def test_activations(check, opset):
    m = Model(opset)
    x = m.input(2, 37)
    outputs = [m.op(op, x) for op in ("Relu", "Sigmoid", "HardSigmoid", "Clip")]
    outputs.append(m.op("HardSigmoid", x, alpha=-0.3, beta=0.1))
    if opset < 11:
        outputs += [m.op("Clip", x, min=-1.0), m.op("Clip", x, min=0.5, max=2.0)]
    else:
        outputs += [m.op("Clip", x, *bounds) for bounds in [(-1.0,), ("", 2.0), (2.0, 1.0)]]
    if opset >= 14:
        outputs.append(m.op("HardSwish", x))
    check(m, *outputs)


@pytest.mark.parametrize("opset", OPSETS)
def test_softmax(check, opset):
    m = Model(opset)
    x = m.input(2, 3, 4, 5)
    check(m, m.op("Softmax", x), *(m.op("Softmax", x, axis=axis) for axis in (0, 1, 2, -1)))


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div"])
def test_broadcasting(check, op):
    m = Model()
    x = m.op("Add", m.op("Sigmoid", m.input(2, 3, 1, 5)), 0.5)
    y = m.op("Add", m.op("Sigmoid", m.input(4, 1, name="y")), 0.5)
    others = [x, y] + [m.positive(*s) for s in [(), (5,), (3, 1, 1), (4, 5), (2, 1, 1, 1, 1)]]
    folded = m.op(op, m.positive(3, 1, 1), m.positive(4, 1))
    pairs = [pair for other in [*others, folded] for pair in [(x, other), (other, x)]]
    check(m, *(m.op(op, *pair) for pair in pairs))


@pytest.mark.parametrize("opset", [7, 9, 15])
def test_batch_norm(check, opset):
    m = Model(opset)
    x = m.input(2, 3, 4, 5)
    check(
        m,
        m.batch_norm(x, 3, epsilon=0.1, momentum=0.8),
        m.batch_norm(m.conv(x, 3, 4, 3), 4),
        m.batch_norm(m.op("Reshape", x, [2, 3, 20]), 3),
        m.batch_norm(m.op("MatMul", m.op("Flatten", x), m.random(60, 7)), 7),
    )


def test_gemm(check):
    m = Model()
    x, y = m.input(4, 4), m.input(4, 3, name="y")
    outputs = [m.op("Gemm", x, m.random(4, 3)), m.op("Gemm", x, m.random(4, 3), y, beta=2.0)]
    for a, b, shape in itertools.product([0, 1], [0, 1], [(), (3,), (1, 3), (4, 1), (4, 3)]):
        operands = x, m.random(*((3, 4) if b else (4, 3))), m.random(*shape)
        outputs.append(m.op("Gemm", *operands, transA=a, transB=b))
        outputs.append(m.op("Gemm", *operands, transA=a, transB=b, alpha=0.5, beta=-2.0 * a))
    check(m, *outputs)


def test_matmul(check):
    m = Model()
    x = m.input(2, 3, 4)
    check(
        m,
        m.op("Add", m.op("MatMul", x, m.random(4, 5)), m.random(5)),
        m.op("MatMul", x, m.random(4)),
        m.op("MatMul", m.op("Reshape", x, [24]), m.random(24, 2)),
    )


@pytest.mark.parametrize("opset", OPSETS)
def test_rearranging(check, opset):
    m = Model(opset)
    x = m.input(2, 1, 3, 4, 1)
    check(
        m,
        *(m.op(op, x) for op in ("Identity", "Dropout", "Flatten", "Squeeze", "Transpose")),
        *(m.op("Flatten", x, axis=axis) for axis in (0, 3, 5, -2 if opset >= 11 else 2)),
        *(m.op("Reshape", x, shape) for shape in ([-1], [0, 0, -1], [4, 6])),
        with_axes(m, "Squeeze", x, [-1 if opset >= 11 else 4], 13),
        with_axes(m, "Unsqueeze", x, [6, 0], 13),
        m.op("Transpose", x, perm=[3, 0, 1, 4, 2]),
        m.op("Dropout", x, 0.3, False) if opset >= 12 else m.op("Dropout", x, ratio=0.3),
        m.op("Cast", x, to=TensorProto.FLOAT),
    )


@pytest.mark.parametrize("opset", [10, 11, 18])
def test_pad(check, opset):
    m = Model(opset)
    x = m.input(1, 3, 6, 7)

    def pad(value, pads):
        return m.op("Pad", value, pads=pads) if opset < 11 else m.op("Pad", value, pads)

    padded = pad(x, [0, 0, 1, 0, 0, 0, 2, 1])
    outputs = [
        m.conv(padded, 3, 2, 3),
        m.conv(pad(padded, [0, 0, 0, 1] * 2), 3, 2, 3, strides=[2, 2], auto_pad="SAME_LOWER"),
        m.op("AveragePool", padded, kernel_shape=[4, 3], strides=[2, 2], pads=[1, 1, 0, 0]),
        m.op("Relu", pad(x, [0] * 8)),
    ]
    if opset >= 18:
        outputs.append(m.conv(m.op("Pad", x, [1, 2, 3, 4], "", [-1, 2]), 3, 2))
    check(m, *outputs)


@pytest.mark.parametrize("opset", [9, 13, 18])
def test_constant_evaluation(check, opset):
    m = Model(opset)
    x = m.input(2, 3, 4, 1)
    table = m.constant(np.arange(24).reshape(2, 3, 4) - 7)
    shape = m.op("Shape", x)
    values = [
        shape,
        m.op("Gather", shape, -2),
        m.op("Gather", table, [[2, 0], [1, 1]], axis=1),
        m.op("Concat", table, m.op("Mul", table, table), axis=1),
        m.op("Concat", np.zeros(0, np.int64), shape, axis=0),
        m.op("Div", table, -3),
        m.op("Sub", m.op("Add", table, [1, 2, 3, 4]), [[1], [2], [3]]),
        m.op("Transpose", table, perm=[2, 0, 1]),
        m.op("Cast", m.op("Cast", [-2.7, 0.0, 3.9], to=TensorProto.INT32), to=TensorProto.INT64),
        m.op("Cast", [-0.2, 0.0, 256.0], to=TensorProto.BOOL),
        *(m.op(op, [-1.5, 0.25, 2.0]) for op in ("Ceil", "Floor", "Relu")),
        m.op("Expand", [[1], [2]], [3, 1, 2]),
        m.op("ConstantOfShape", [2, 3]),
        m.op("ConstantOfShape", shape, value=numpy_helper.from_array(np.array([5]))),
        m.op("Constant", value=helper.make_tensor("v", TensorProto.INT8, [2], [-3, 4])),
        m.op("Constant", value=helper.make_tensor("v", TensorProto.INT64, [], [2**40])),
        m.op("Constant", value=helper.make_tensor("v", TensorProto.FLOAT, [2], [0.5, 4])),
    ]
    if opset < 10:
        values.append(m.op("Slice", table, starts=[1, -3], ends=[9, -1], axes=[2, 1]))
    else:
        slices = [(1, LAST, 2), (-1, -LAST, -1), (9, 0, -2), (-9, 3, 1), (0, 4, LAST // 2)]
        values += [m.op("Slice", table, [a], [b], [-1], [step]) for a, b, step in slices]
        values.append(m.op("Slice", table, [1, 1], [2, 3]))
        values += [m.op("Constant", value_int=3), m.op("Constant", value_ints=[3, 4])]
        values += [m.op("Constant", value_float=0.5), m.op("Constant", value_floats=[0.5, 2.0])]
    if opset >= 15:
        values += [m.op("Shape", x, start=-3, end=3), m.op("Shape", x, start=-9, end=9)]
        values.append(m.op("Expand", m.op("CastLike", 3, x), shape))
        values.append(m.op("Clip", [-1.5, 0.25, 2.0], 0.0, 1.0))
    y = m.input(name="y")
    check(m, *(m.op("Add", y, m.op("Cast", value, to=TensorProto.FLOAT)) for value in values))


def test_reshape_by_a_symbolic_batch(check):
    m = Model()
    x = m.conv(m.input("batch", 3, 4, 4), 3, 5)
    batch = m.op("Unsqueeze", m.op("Gather", m.op("Shape", x), 0), [0])
    m.op("Reshape", x, m.op("Concat", batch, [-1], axis=0))
    check(m)


def test_weights_through_other_nodes(check):
    m = Model()
    flat = m.op("Constant", value=numpy_helper.from_array(m.rng.random(54, np.float32)))
    weights = m.op("Transpose", m.op("Reshape", flat, [3, 3, 3, 2]), perm=[3, 2, 0, 1])
    m.op("Conv", m.input(1, 3, 5, 5), m.op("Identity", weights))
    check(m)


def test_shared_weights_fold_apart(check):
    m = Model()
    x, weights, bias = m.input(1, 8, 5, 5), m.random(8, 8, 3, 3), m.random(8)
    check(m, *(m.batch_norm(m.op("Conv", x, weights, bias), 8) for _ in range(2)))


def test_outputs_that_are_no_layer_of_their_own(check):
    m = Model()
    x = m.input(1, 3, 1, 1)
    m.input(2, name="unused")
    y = m.conv(x, 3, 2)
    check(m, x, y, m.op("Identity", y), m.op("Identity", x), m.op("Identity", m.random(2, 2)))


def test_awkward_graphs(check):
    """Nodes out of order, initializers as inputs, tensors named like generated ones."""
    m = Model()
    x = m.op("Relu", m.input(1, 3, 4, 4, name='in put/0:"é'), out="y:transpose")
    x = m.conv(x, 3, 3, 3, out="y")
    x = m.op("Sigmoid", x, out="z:transpose")
    m.op("Sigmoid", x, out="z")
    m.op("Dropout", "z", out="dropped")
    m.nodes[-1].output.append("unread_mask")
    m.nodes.reverse()
    m.inputs += [
        helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        for tensor in m.initializers
    ]
    check(m, "dropped", "y")


def save_with_default(path):
    m = Model()
    m.constant([[1.0, 1.0]], m.input(1, 2, name="gain"))
    m.op("Mul", m.input(1, 2), "gain", out="y")
    plain = {"x": np.ones((3, 1, 2), np.float32)}
    both = {**plain, "gain": 5 * plain["x"]}
    np.savez(path.with_name("plain.npz"), **plain)
    np.savez(path.with_name("both.npz"), **both)
    return m.save(path), plain, both


@pytest.mark.parametrize("option", ["--calibration", "--validation", "--input-shape"])
def test_an_input_with_a_default_can_be_given(path, option):
    _, _, both = save_with_default(path)
    data = path.with_name("both.npz")
    value = "gain=1x2" if option == "--input-shape" else data
    outputs, _ = run_tuned(path, both, option, value, "--routines", "cpu")
    assert (outputs["y"] == 5).all()
    run("tune", "eval", path, path.with_suffix(".tuned"), "--validation", data)


def test_samples_for_a_default_that_was_compiled_in_are_refused(path):
    _, plain, _ = save_with_default(path)
    assert (run_tuned(path, plain)[0]["y"] == 1).all()
    tuned, both = path.with_suffix(".tuned"), path.with_name("both.npz")
    calibration = ["--calibration", path.with_name("plain.npz")]
    for command in [
        ["tune-run", tuned, "--input", both],
        ["tune", "eval", path, tuned, "--validation", both],
        ["tune", "compile", path, "-o", tuned, *calibration, "--validation", both],
        ["tune-opt", f"--tune-calibrate=data={both}"],
    ]:
        message = run(*command, input=translate(path).stdout, status=1).stderr
        assert "both.npz': has an array for input 'gain'" in message
