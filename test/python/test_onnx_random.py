"""Seeded random graphs match ONNX Runtime after all rewrites.

They have branches, shared tensors, odd sizes, and values that are both read and output.
"""

import math
import re

import pytest
from onnx import TensorProto

from onnx_models import Model
from tune_tools import assert_matches_onnx_runtime, fuse, translate

MAX_ELEMENTS = 3000


def resized(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])


class RandomGraph:
    """Each step takes a tensor of rank 4 with its shape, and gives another."""

    def __init__(self, seed):
        self.m = Model(19, seed)
        shape = tuple(map(self.pick, [[1, 2], [1, 3, 4], [1, 4, 5], [1, 3, 4]]))
        self.values = [(self.m.input(*shape), shape)]

    def pick(self, options):
        return options[self.m.rng.integers(len(options))]

    def partner(self, fits):
        return self.pick([value for value in self.values if fits(value[1])])

    def broadcast_partner(self, shape):
        y, other = self.partner(
            lambda s: all(a in (1, b) or b == 1 for a, b in zip(s, shape, strict=True))
        )
        return y, tuple(map(max, shape, other))

    def conv(self, x, shape):
        channels = self.pick([1, 3, 4, shape[1]])
        group = self.pick([1, channels]) if channels == shape[1] else 1
        y = self.m.conv(x, shape[1], channels, self.pick([1, 3]), group, self.pick([True, False]))
        return y, resized(shape, 1, channels)

    def conv_1d(self, x, shape):
        m = self.m
        y = m.op("Pad", m.op("Reshape", x, [0, 0, -1]), [0, 0, 2, 0, 0, 0])
        y = m.op("Relu", m.op("Conv", y, m.random(shape[1], shape[1], 3, scale=0.3)))
        return m.op("Reshape", y, shape), shape

    def transposed_conv(self, x, shape):
        taps = self.pick([2, 4])
        weights = self.m.random(shape[1], 3, taps, taps, scale=0.3)
        y = self.m.op("ConvTranspose", x, weights, strides=[2, 2], pads=[taps // 4] * 4)
        return y, (shape[0], 3, 2 * shape[2], 2 * shape[3])

    def constant_arithmetic(self, x, shape):
        c = self.m.positive(*self.pick([(), (shape[1], 1, 1), (shape[3],), shape]))
        op = self.pick(["Add", "Sub", "Mul", "Div", "Max", "PRelu"])
        operands = (x, c) if op in ("Div", "PRelu") else self.pick([(x, c), (c, x)])
        return self.m.op(op, *operands), shape

    def combine(self, x, shape):
        y, shape = self.broadcast_partner(shape)
        op = self.pick(["Add", "Add", "Sub", "Mul", "Min"])
        return self.m.op(op, *self.pick([(x, y), (y, x)])), shape

    def choose(self, x, shape):
        """Both choices are 0 where the condition flips, so rounding changes little."""
        m = self.m
        y, shape = self.broadcast_partner(shape)
        condition = m.op(self.pick(["Less", "GreaterOrEqual"]), x, y)
        difference = m.op("Sub", x, y)
        if self.pick([True, False]):
            return m.op("Where", condition, difference, 0.0), shape
        return m.op("Mul", m.op("Cast", condition, to=TensorProto.FLOAT), difference), shape

    def activate(self, x, shape):
        ops = ["Relu", "HardSwish", "HardSigmoid", "Sigmoid", "Identity", "Tanh", "LeakyRelu"]
        return self.m.op(self.pick([*ops, "Abs", "Neg", "Erf"]), x), shape

    def spelled_gate(self, x, shape):
        m, pick = self.m, self.pick
        if pick([True, False, False]):
            return m.op("Mul", x, m.op("Sigmoid", x)), shape
        gate = m.op("Clip", m.op("Add", x, pick([3.0, 3.0, 2.0])), 0.0, pick([6.0, 6.0, 1.0]))
        return m.op("Div", pick([gate, m.op("Mul", gate, x)]), pick([6.0, 6.0, 5.0])), shape

    def transpose(self, x, shape):
        order = self.m.rng.permutation(4).tolist()
        return self.m.op("Transpose", x, perm=order), tuple(shape[axis] for axis in order)

    def reshape(self, x, shape):
        """Moves a factor from one axis to another."""
        source, target = self.m.rng.permutation(4)[:2]
        factor = self.pick([n for n in range(1, shape[source] + 1) if shape[source] % n == 0])
        shape = resized(shape, source, shape[source] // factor)
        shape = resized(shape, target, shape[target] * factor)
        return self.m.op("Reshape", x, shape), shape

    def shuffle(self, x, shape):
        m = self.m
        groups = self.pick([n for n in range(1, shape[1] + 1) if shape[1] % n == 0])
        y = m.op("Reshape", x, [shape[0], groups, -1, *shape[2:]])
        if self.pick([True, False]):
            return m.op("Gather", y, -1, axis=1), resized(shape, 1, shape[1] // groups)
        order = [0, *(1 + m.rng.permutation(4)).tolist()]
        return m.op("Reshape", m.op("Transpose", y, perm=order), shape), shape

    def concat(self, x, shape):
        axis = self.pick([1, 1, 0, 2, 3])
        parts = [(x, shape)] + [
            self.partner(lambda s: resized(s, axis, 1) == resized(shape, axis, 1))
            for _ in range(self.pick([0, 1, 1, 2]))
        ]
        y = self.m.op("Concat", *(name for name, _ in reversed(parts)), axis=axis)
        return y, resized(shape, axis, sum(s[axis] for _, s in parts))

    def slice(self, x, shape):
        for _ in range(self.pick([1, 2])):
            axis, step = self.pick(range(4)), self.pick([1, 1, 2, -1])
            start = self.pick([0, min(1, shape[axis] - 1)]) if step > 0 else -1
            x = self.m.op("Slice", x, [start], [step * 10000], [axis], [step])
            shape = resized(shape, axis, len(range(shape[axis])[start::step]))
        return x, shape

    def pad(self, x, shape):
        mode = self.pick(["constant", "constant", "constant", "edge", "reflect"])
        pads = [0, self.pick([0, 0, 1]), 1, 0, 0, 0, self.pick([0, 2]), 1]
        if mode == "reflect":
            pads = [min(pad, size - 1) for pad, size in zip(pads, shape * 2, strict=True)]
        x = self.m.op("Pad", x, pads, self.pick([0.0, 0.0, 0.5]), mode=mode)
        shape = tuple(size + pads[i] + pads[i + 4] for i, size in enumerate(shape))
        return self.pick([self.conv, self.pool, self.activate])(x, shape)

    def gather(self, x, shape):
        axis = self.pick(range(4))
        indices = self.m.rng.integers(-shape[axis], shape[axis], 3)
        return self.m.op("Gather", x, indices, axis=axis), resized(shape, axis, 3)

    def resize(self, x, shape):
        shape = (*shape[:2], self.pick([1, 4, 5]), self.pick([1, 3, 4]))
        where = {"mode": "linear"} if self.pick([True, False]) else {"nearest_mode": "floor"}
        where["coordinate_transformation_mode"] = "asymmetric"
        return self.m.op("Resize", x, "", "", shape, **where), shape

    def pool(self, x, shape):
        op = self.pick(["MaxPool", "AveragePool"])
        return self.m.op(op, x, kernel_shape=[3, 3], pads=[1] * 4), shape

    def reduce(self, x, shape):
        axes = self.pick([[2, 3], [1], [3]])
        kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
        return self.m.op(self.pick(["ReduceMean", "ReduceMax"]), x, axes), kept

    def others(self, x, shape):
        m = self.m
        return self.pick(
            [
                lambda: m.batch_norm(x, shape[1]),
                lambda: m.op("MatMul", x, m.random(shape[3], shape[3], scale=shape[3] ** -0.5)),
                lambda: m.op("Softmax", x, axis=self.pick([1, 2, 3])),
                lambda: m.op("CumSum", x, self.pick([1, 2, 3])),
                lambda: m.op("LayerNormalization", x, *[m.random(shape[3])] * 2, epsilon=0.5),
            ]
        )(), shape

    def grow(self, count):
        """Returns the names of the outputs."""
        steps = [self.conv] * 5 + [self.combine] * 3
        steps += [self.constant_arithmetic, self.activate, self.others, self.concat] * 2
        steps += [self.conv_1d, self.transposed_conv, self.choose, self.spelled_gate, self.pool]
        steps += [self.transpose, self.reshape, self.shuffle, self.slice, self.pad, self.gather]
        steps += [self.resize, self.reduce]
        for _ in range(count):
            x, shape = self.pick(self.values[-1:] * 4 + self.values[-5:])
            step = self.pick(steps) if math.prod(shape) < MAX_ELEMENTS else self.resize
            self.values.append(step(x, shape))
        read = {name for node in self.m.nodes for name in node.input}
        return [x for x, _ in self.values[1:] if x not in read or self.m.rng.random() < 0.1]


@pytest.mark.parametrize("seed", range(40))
def test_random_graph(path, seed):
    graph = RandomGraph(seed)
    outputs = graph.grow(40)
    assert_matches_onnx_runtime(graph.m.save(path, *outputs))
    fused = fuse(translate(path).stdout)
    names = re.findall(r'= tune\.\w+ "([^"]*)"', fused)
    assert len(names) == len(set(names))
    assert fuse(fused) == fused
