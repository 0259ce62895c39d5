"""Builds small ONNX models with seeded random weights."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Model:
    """A graph under construction. Methods that add a tensor return its name."""

    def __init__(self, opset=17, seed=0):
        self.opset = opset
        self.rng = np.random.default_rng(seed)
        self.nodes, self.inputs, self.initializers = [], [], []

    def input(self, *shape, name="x", element=TensorProto.FLOAT):
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def constant(self, values, name=None):
        """Floats become f32, and Python's integers i64."""
        array = np.asarray(values)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = name or f"c{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def random(self, *shape, scale=1.0):
        return self.constant(self.rng.normal(0, scale, shape))

    def positive(self, *shape):
        return self.constant(self.rng.uniform(0.5, 2, shape))

    def op(self, op_type, *inputs, out=None, **attributes):
        """An input that is not a name becomes an initializer."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        out = out or f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, names, [out], **attributes))
        return out

    def conv(self, x, inputs, outputs, size=1, group=1, bias=True, **attributes):
        """Pads to keep the image's size unless told otherwise."""
        taps = (size, size) if isinstance(size, int) else size
        if "auto_pad" not in attributes:
            attributes.setdefault("pads", [taps[0] // 2, taps[1] // 2] * 2)
        shape = (outputs, inputs // group, *taps)
        weights = self.random(*shape, scale=np.prod(shape[1:]) ** -0.5)
        extra = [self.random(outputs)] if bias else []
        return self.op("Conv", x, weights, *extra, group=group, **attributes)

    def batch_norm(self, x, channels, **attributes):
        parameters = [self.random(channels) for _ in range(3)] + [self.positive(channels)]
        return self.op("BatchNormalization", x, *parameters, **attributes)

    def proto(self, *outputs):
        """The outputs are by default that of the last node."""
        infos = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in outputs or self.nodes[-1].output[:1]
        ]
        graph = helper.make_graph(self.nodes, "test", self.inputs, infos, self.initializers)
        opsets = [helper.make_opsetid("", self.opset)]
        if any(node.domain == "com.microsoft" for node in self.nodes):
            opsets.append(helper.make_opsetid("com.microsoft", 1))
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def save(self, path, *outputs):
        onnx.save(self.proto(*outputs), str(path))
        return path


def _classify(m, x, channels):
    x = m.op("Flatten", m.op("GlobalAveragePool", x))
    m.op("Gemm", x, m.random(10, channels), m.random(10), transB=1, out="logits")
    return m


def _conv_bn(m, x, inputs, outputs, size=1, **attributes):
    return m.batch_norm(m.conv(x, inputs, outputs, size, bias=False, **attributes), outputs)


def resnet(batch=1, size=20):
    m = Model()
    x = m.op("Relu", _conv_bn(m, m.input(batch, 3, size, size), 3, 8, 7, strides=[2, 2]))
    x = m.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for inputs, outputs, stride in [(8, 8, 1), (8, 16, 2), (16, 16, 1)]:
        y = m.op("Relu", _conv_bn(m, x, inputs, outputs, 3, strides=[stride] * 2))
        y = _conv_bn(m, y, outputs, outputs, 3)
        if stride > 1:
            x = _conv_bn(m, x, inputs, outputs, strides=[stride] * 2)
        x = m.op("Relu", m.op("Add", y, x))
    return _classify(m, x, 16)


def mobilenet(version, batch=1, size=20, opset=17):
    """Version 3 spells out hard-swish before opset 14, as exporters do."""
    m = Model(opset)

    def activate(x):
        if version == 2:
            return m.op("Clip", x, 0.0, 6.0)
        if opset >= 14:
            return m.op("HardSwish", x)
        return m.op("Mul", x, m.op("HardSigmoid", x, alpha=1 / 6))

    x = activate(_conv_bn(m, m.input(batch, 3, size, size), 3, 8, 3, strides=[2, 2]))
    for inputs, outputs, stride in [(8, 8, 1), (8, 12, 2), (12, 12, 1)]:
        wide = 3 * inputs
        y = activate(_conv_bn(m, x, inputs, wide))
        y = activate(_conv_bn(m, y, wide, wide, 3, group=wide, strides=[stride] * 2))
        if version == 3:
            gate = m.op("Relu", m.conv(m.op("ReduceMean", y, axes=[2, 3]), wide, 4))
            y = m.op("Mul", y, m.op("HardSigmoid", m.conv(gate, 4, wide), alpha=1 / 6))
        y = _conv_bn(m, y, wide, outputs)
        x = m.op("Add", x, y) if stride == 1 else y
    return _classify(m, x, 12)
