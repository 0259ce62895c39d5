"""A small network under the output heads and input distributions that hide error from an SQNR."""

import json
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper

from onnx_models import Model
from tune_tools import run

WIDTH = 96
CLASSES = 12
# With no `cpu`, which layers are quantized does not depend on this machine's times.
INTEGERS = ["--routines", "cpu:qint8,cpu:qint8dyn,cpu:qint16x8"]


def dense(m, x, inputs, outputs, level=0.0):
    """A linear layer whose bias cancels an input that rides on `level`."""
    weights = m.rng.normal(0, (2 / inputs) ** 0.5, (inputs, outputs))
    bias = m.rng.normal(0, 0.1, outputs) - level * weights.sum(0)
    return m.op("Gemm", x, weights, bias)


def network(m, level=0.0, x=None):
    """Gives the scores."""
    x = m.op("Relu", dense(m, x or m.input(1, WIDTH), WIDTH, 256, level))
    x = m.op("Relu", dense(m, x, 256, 256))
    return dense(m, x, 256, CLASSES)


def _allowed(m, element=TensorProto.BOOL):
    return m.input(1, CLASSES, name="allowed", element=element)


def _barred(m):
    return m.op("Sub", 1.0, _allowed(m, TensorProto.FLOAT))


def _select(fill):
    return lambda m, z: m.op("Where", _allowed(m), z, fill)


def _add(fill):
    return lambda m, z: m.op("Add", z, m.op("Mul", _barred(m), fill))


def _blend(m, z):
    allowed = _allowed(m, TensorProto.FLOAT)
    return m.op("Add", m.op("Mul", z, allowed), m.op("Mul", m.op("Sub", allowed, 1.0), 1e9))


def _rank(m, z, places=True):
    m.nodes.append(helper.make_node("TopK", [z, m.constant([4])], ["best", "places"]))
    if not places:
        return "best"
    return m.op("Concat", "best", m.op("Cast", "places", to=TensorProto.FLOAT), axis=1)


MASKS = {
    "select -1e9": _select(-1e9),
    "select -inf": _select(-np.inf),
    "select -100": _select(-100.0),
    "select 1e9": _select(1e9),
    "add -1e9": _add(-1e9),
    "add -1e4": _add(-1e4),
    "add -100": _add(-100.0),
    "add 500": _add(500.0),
    "select and scale": lambda m, z: m.op(
        "Mul", _select(-1e9)(m, z), m.op("Add", m.op("Sigmoid", m.op("ReduceMean", "x")), 0.5)
    ),
    "blend": _blend,
    "minimum": lambda m, z: m.op("Min", z, m.op("Mul", m.op("Sub", 0.5, _barred(m)), 2e6)),
}
SCALES = np.float32([1e3] * 4 + [30] * 4 + [1] * 4)
HEADS = MASKS | {
    "plain": lambda m, z: z,
    "offset": lambda m, z: m.op("Add", z, 290.0),
    "columns": lambda m, z: m.op("Mul", z, SCALES),
    "softmax": lambda m, z: m.op("Softmax", z),
    "sigmoid": lambda m, z: m.op("Sigmoid", z),
    "rare sigmoid": lambda m, z: m.op("Sigmoid", m.op("Sub", z, 9.0)),
    "ranking": _rank,
    "ranked softmax": lambda m, z: m.op("Softmax", m.op("Mul", _rank(m, z, places=False), 8.0)),
    "argmax": lambda m, z: m.op("ArgMax", z, axis=1),
    "threshold": lambda m, z: m.op("Greater", z, 0.5),
}
DISTRIBUTIONS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.uniform(-2, 2, shape),
    "level": lambda rng, shape: 290 + rng.normal(size=shape),
    "student": lambda rng, shape: rng.standard_t(2.5, shape),
    "lognormal": lambda rng, shape: rng.lognormal(0, 1, shape),
    "loudness": lambda rng, shape: rng.normal(size=shape) * rng.lognormal(0, 1, (shape[0], 1, 1)),
}


def save(m, path, *outputs):
    """The outputs' types are inferred."""
    proto = m.proto(*outputs)
    for output in proto.graph.output:
        output.ClearField("type")
    onnx.save(onnx.shape_inference.infer_shapes(proto), path)
    return path


def run_float(path, samples):
    """The first output for each sample."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    rows = zip(*samples.values(), strict=True)
    return np.stack([session.run(None, dict(zip(samples, row, strict=True)))[0] for row in rows])


def run_tuned(path, samples):
    given, got = path.with_name("unseen.npz"), path.with_name("got.npz")
    np.savez(given, **samples)
    run("tune-run", path, "--input", given, "--output", got)
    with np.load(got) as outputs:
        return outputs[outputs.files[0]]


def compile_model(path, samples, *options, status=0):
    """Writes a .tuned file beside the model. Gives the summary, or None, and the messages."""
    np.savez(path.with_name("samples.npz"), **samples)
    files = path, "--calibration", path.with_name("samples.npz"), "-o", path.with_suffix(".tuned")
    done = run("tune", "compile", *files, "--json", *options, status=status)
    return (None if done.returncode else json.loads(done.stdout)), done.stderr


def sqnr(expected, actual, centre=0.0):
    noise = np.sum(np.square(expected - actual, dtype=float))
    return 10 * np.log10(np.sum(np.square(expected - centre, dtype=float)) / max(noise, 1e-300))


def variation_sqnr(expected, actual):
    return sqnr(expected, actual, expected.mean(0, dtype=float))


@dataclass
class Case:
    head: str
    distribution: str
    seed: int = 0

    def save(self, path):
        m = Model(seed=self.seed)
        scores = network(m, 290.0 * (self.distribution == "level"))
        self.path = save(m, path, HEADS[self.head](m, scores))
        self.types = {port.name: port.type.tensor_type.elem_type for port in m.inputs}
        self.rng = np.random.default_rng(self.seed)
        return self

    def draw(self, count):
        samples = {"x": DISTRIBUTIONS[self.distribution](self.rng, (count, 1, WIDTH))}
        samples["allowed"] = self.rng.random((count, 1, CLASSES)) < 0.6
        samples["allowed"][..., 0] = True
        return {
            name: samples[name].astype(helper.tensor_dtype_to_np_dtype(element))
            for name, element in self.types.items()
        }

    def measure(self, count=1000):
        """On unseen samples, by how much the tuned file clears each limit of the default budget."""
        samples = self.draw(count)
        expected = run_float(self.path, samples)
        actual = run_tuned(self.path.with_suffix(".tuned"), samples)
        if self.head in {"argmax", "threshold"}:
            return {"agreement": 100 * np.mean(expected == actual) - 95}
        if self.head in MASKS:
            allowed = samples["allowed"] != 0
            np.testing.assert_allclose(actual[~allowed], expected[~allowed], rtol=0.5)
            return {"SQNR": sqnr(expected[allowed], actual[allowed]) - 30}
        # The best scores are in order, whichever classes they belong to.
        parts = {"ranking": [slice(4)], "columns": [slice(4), slice(8, None)]}
        pairs = [(expected[..., at], actual[..., at]) for at in parts.get(self.head, [slice(None)])]
        margins = {"SQNR": min(sqnr(*pair) for pair in pairs) - 30}
        if self.head != "ranking":
            has_winners = "softmax" in self.head and expected.max(-1).mean() > 0.7
            limit = 12 if has_winners else 24
            margins["variation"] = min(variation_sqnr(*pair) for pair in pairs) - limit
        return margins
