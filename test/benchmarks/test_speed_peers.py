from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tunebench.speed import attention, comparison, peer
from tunebench.speed.litert_peer import LiteRtPeer
from tunebench.speed.onnxruntime_peer import OnnxRuntimePeer
from tunebench.speed.results import F32, INT8
from tunebench.speed.workload import Workload
from tunebench.support import BenchmarkError


def workload(folder, **arrays):
    source, samples = folder / "model.onnx", folder / "samples.npz"
    source.write_text("a model")
    np.savez(samples, **arrays)
    return Workload(source, folder, samples, samples)


def test_sentences_are_timed_at_quantiles(tmp_path):
    mask = np.tril(np.ones((12, 12), np.int64))[::-1]
    text = replace(workload(tmp_path, attention_mask=mask), varies=True)
    timed = text.timed(rounds=3)
    assert [sample["attention_mask"].size for sample in timed] == [3, 7, 11]


def test_the_earlier_family_wins_only_a_tie():
    assert peer.fastest([20, 10.05, 10]) == 1
    assert peer.fastest([20, 10.2, 10]) == 2


class ScalingPeer:
    """Its models multiply by the number that is their file's name."""

    name, version = "Fake", "1"

    def __init__(self, **factors):
        self.factors, self.opened = factors, 0

    def families(self, workload, precision, folder):
        return [[peer.Config(x, lambda x=x: folder / x) for x in self.factors[precision]]]

    def open(self, path, threads, float_type):
        self.opened += 1
        self.factor = float(path.name)
        return self

    def run(self, sample):
        return [sample["x"] * self.factor]


def test_a_peer_gets_its_most_accurate_model_and_keeps_it(tmp_path):
    work = workload(tmp_path, x=np.arange(24.0).reshape(8, 3))
    fake = ScalingPeer(**{F32: ["1"], INT8: ["1.1", "1.01", "1.2"]})
    comparison.choose_rivals(work, [fake])
    fake.opened = 0
    rivals = comparison.choose_rivals(work, [fake])
    assert [rival.config.name for rival in rivals.chosen] == ["1.01", "1"]
    assert peer.sqnr(rivals.reference, rivals.chosen[0].outputs) == pytest.approx(40)
    assert fake.opened == 0


def test_a_float_model_that_is_not_float_is_refused(tmp_path):
    work = workload(tmp_path, x=np.arange(24.0).reshape(8, 3))
    exact, rough = (ScalingPeer(**{F32: [factor], INT8: ["2"]}) for factor in ("1", "1.01"))
    with pytest.raises(BenchmarkError, match=r"f32 outputs of Fake have an SQNR of 40\.0 dB"):
        comparison.choose_rivals(work, [exact, rough])


@pytest.mark.parametrize("runtime", [OnnxRuntimePeer, LiteRtPeer])
def test_the_overhead_is_that_of_a_model_that_runs(tmp_path, runtime):
    session = runtime().open(runtime().write_trivial(tmp_path), threads=1)
    found = [session.run({"x": np.float32([[x]])})[0].item() for x in (-2, 3)]
    assert found == [0, 3]


ATTENTION = """
<ir_version: 8, opset_import: ["": 17]>
attention (float[1, 5, 8] x, int64[1, 5] attention_mask) => (float[1, 5, 8] y)
<int64[4] split = {1, 5, 2, 4}, int64[3] join = {1, 5, 8}, float scale = {0.5},
 float zero = {0}, float low = {-1e30}> {
  q0 = MatMul(x, wq) q1 = Add(bq, q0) q2 = Reshape(q1, split) q3 = Transpose<perm=[0,2,1,3]>(q2)
  k0 = MatMul(x, wk) k1 = Add(k0, bk) k2 = Reshape(k1, split) k = Transpose<perm=[0,2,3,1]>(k2)
  v0 = MatMul(x, wv) v1 = Add(bv, v0) v2 = Reshape(v1, split) v = Transpose<perm=[0,2,1,3]>(v2)
  q = Mul(q3, scale)
  seen = Cast<to=9>(attention_mask)
  mask = Where(seen, zero, low)
  scores = MatMul(q, k)
  masked = Add(scores, mask)
  p = Softmax(masked)
  mixed = MatMul(p, v)
  tokens = Transpose<perm=[0,2,1,3]>(mixed)
  y = Reshape(tokens, join)
}"""


@pytest.mark.parametrize("op", [attention.WHOLE, attention.MULTI_HEAD])
def test_fused_attention_computes_the_same(tmp_path, op):
    rng = np.random.default_rng(0)
    model = onnx.parser.parse_model(ATTENTION)
    for name in ("wq", "wk", "wv", "bq", "bk", "bv"):
        values = rng.normal(size=(8, 8) if name[0] == "w" else 8).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    x = rng.normal(size=(1, 5, 8)).astype(np.float32)

    def run():
        onnx.save(model, tmp_path / "model.onnx")
        session = OnnxRuntimePeer().open(tmp_path / "model.onnx", threads=1)
        return session.run({"x": x, "attention_mask": np.int64([[1, 1, 1, 0, 0]])})[0]

    expected = run()
    attention.fuse(model, heads=2, op=op)
    assert [node.op_type for node in model.graph.node if "y" in node.output] == [op]
    np.testing.assert_allclose(run(), expected, atol=1e-4)
