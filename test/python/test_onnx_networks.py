"""Whole networks and random graphs: results, final form, and the IR between tools."""

import re
from collections import Counter

import pytest

from onnx_models import Model, mobilenet, resnet
from tune_tools import assert_matches_onnx_runtime, fuse, run, translate

HEAD = {"transpose": 1, "reduce": 1, "reshape": 1, "matmul": 1}
RESNET = HEAD | {"conv": 8, "pool": 1}
V2 = HEAD | {"conv": 10}
V3 = HEAD | {"conv": 16, "reduce": 4, "binary": 3}
NETWORKS = {
    "resnet": (resnet, RESNET),
    "resnet-symbolic-batch": (lambda: resnet("batch"), RESNET),
    "resnet-down-to-one-pixel": (lambda: resnet(size=8), RESNET | {"reduce": 0}),
    "v2": (lambda: mobilenet(2), V2),
    "v3": (lambda: mobilenet(3), V3),
    "v3-batch-3": (lambda: mobilenet(3, batch=3), V3),
    "v3-opset-11": (lambda: mobilenet(3, opset=11), V3),
    "v3-down-to-one-pixel": (lambda: mobilenet(3, size=4, opset=11), V3 | {"reduce": 1}),
}


def layers(ir):
    """The op and name of each layer."""
    return re.findall(r'= tune\.(\w+) "([^"]*)"', ir)


@pytest.mark.parametrize("name", NETWORKS)
def test_network(path, name):
    build, ops = NETWORKS[name]
    assert_matches_onnx_runtime(build().save(path))
    assert Counter(op for op, _ in layers(fuse(translate(path).stdout))) == Counter(ops)


def test_every_source_tensor_keeps_its_name(path):
    m = mobilenet(3, opset=11)
    ir = fuse(translate(m.save(path)).stdout)
    for node in m.nodes:
        assert ir.count(f'"{node.output[0]}"') == 1 + (node.output[0] == "logits")


def test_printed_ir_loses_nothing(path):
    imported = translate(mobilenet(3).save(path)).stdout
    assert "dense_resource" in imported
    assert run("tune-opt", input=imported).stdout.strip() == imported.strip()


def random_graph(seed):
    """Branches, shared tensors, odd sizes, and values that are both read and output."""
    m = Model(seed=seed)

    def pick(options):
        return options[m.rng.integers(len(options))]

    shape = (pick([1, 2]), pick([1, 3, 4]), pick([1, 4, 5]), pick([1, 3, 4]))
    values = [(m.input(*shape), shape)]

    def conv(x, shape):
        channels = pick([1, 3, shape[1]])
        group = pick([1, channels]) if channels == shape[1] else 1
        y = m.conv(x, shape[1], channels, pick([1, 3]), group, bias=pick([True, False]))
        return y, (shape[0], channels, *shape[2:])

    def constant_arithmetic(x, shape):
        c = m.positive(*pick([(), (shape[1], 1, 1), (shape[3],), shape]))
        op = pick(["Add", "Sub", "Mul", "Div"])
        return m.op(op, *(pick([(x, c), (c, x)]) if op != "Div" else (x, c))), shape

    def combine(x, shape):
        y, other = pick(
            [
                v
                for v in values
                if all(a in (1, b) or b == 1 for a, b in zip(v[1], shape, strict=True))
            ]
        )
        op = pick(["Add", "Add", "Sub", "Mul"])
        return m.op(op, *pick([(x, y), (y, x)])), tuple(map(max, shape, other))

    def activate(x, shape):
        return m.op(pick(["Relu", "HardSwish", "HardSigmoid", "Sigmoid", "Identity"]), x), shape

    def spelled_gate(x, shape):
        gate = m.op("Clip", m.op("Add", x, pick([3.0, 3.0, 2.0])), 0.0, pick([6.0, 6.0, 1.0]))
        return m.op("Div", pick([gate, m.op("Mul", gate, x)]), pick([6.0, 6.0, 5.0])), shape

    def transpose(x, shape):
        order = m.rng.permutation(4).tolist()
        return m.op("Transpose", x, perm=order), tuple(shape[axis] for axis in order)

    def reshape(x, shape):
        shuffled = m.rng.permutation(shape).tolist()
        return m.op("Reshape", x, shuffled), tuple(shuffled)

    def mean(x, shape):
        axes = pick([[2, 3], [1], [3]])
        kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
        return m.op("ReduceMean", x, axes=axes), kept

    def others(x, shape):
        return pick(
            [
                lambda: m.batch_norm(x, shape[1]),
                lambda: m.op("MatMul", x, m.random(shape[3], shape[3])),
                lambda: m.op("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4),
                lambda: m.op("Softmax", x, axis=pick([1, 2, 3])),
            ]
        )(), shape

    steps = [conv, combine] * 3 + [constant_arithmetic, activate, others] * 2
    steps += [spelled_gate, transpose, reshape, mean]
    for _ in range(30):
        values.append(pick(steps)(*pick(values[-1:] * 4 + values[-5:])))
    read = {name for node in m.nodes for name in node.input}
    return m, [name for name, _ in values[1:] if name not in read or m.rng.random() < 0.1]


@pytest.mark.parametrize("seed", range(30))
def test_random_graph(path, seed):
    m, outputs = random_graph(seed)
    assert_matches_onnx_runtime(m.save(path, *outputs))
    fused = fuse(translate(path).stdout)
    names = [name for _, name in layers(fused)]
    assert len(names) == len(set(names))
    assert fuse(fused) == fused
