"""Small models for the tests of the Python package."""

import numpy as np
import onnx.parser

from onnx_models import Model

# With these, no result depends on how fast this machine's kernels are.
INT8 = {"routines": "cpu:qint8", "method": "minmax"}


def parse(text):
    return onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]> ' + text)


def convnet():
    """Takes x of 1x4x8x8."""
    m = Model()
    m.conv(m.op("Relu", m.conv(m.input(1, 4, 8, 8), 4, 8, 3), out="inner"), 8, 4)
    return m.proto()


def images(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 4, 8, 8)).astype(np.float32)


def sequence_model():
    return parse("""m (float[batch, length, 2] x) => (float[batch, length, 2] y)
        <float[2, 2] w = {1, 2, -1, 0.5}> { p = MatMul(x, w) y = Relu(p) }""")


def sequences():
    """Batches of three, each with a length of its own."""
    random = np.random.default_rng(0)
    return [random.normal(size=(3, length, 2)).astype(np.float32) for length in (2, 7, 4, 3)]
