import numpy as np
import onnx
import onnx.parser
import pytest

from tunebench import stats
from tunebench.int8 import metrics, results, search
from tunebench.int8.onnxruntime_peer import OnnxRuntimePeer, restrict_rounding
from tunebench.int8.task import Task, read_samples
from tunebench.support import BenchmarkError


def make_task(folder, samples, labels, **options):
    np.savez(folder / "samples.npz", **samples)
    model, data = folder / "model.onnx", folder / "samples.npz"
    model.touch()
    return Task(model, model, data, data, np.array(labels), metrics.TOP1, **options)


def test_padding_reaches_neither_a_peer_nor_the_error(tmp_path):
    mask = np.array([[1, 1, 0, 0], [1, 1, 1, 0]])
    task = make_task(tmp_path, {"ids": mask * 7, "attention_mask": mask}, labels=[0])
    assert [x["ids"].tolist() for x in read_samples(task.calibration)] == [[[7, 7]], [[7, 7, 7]]]

    unpadded = task.run(lambda sample: sample["ids"][..., None], [0])
    padded = task.collect([np.where(mask, 7, 99).reshape(2, 1, 4, 1)], [0])
    assert unpadded.tolist() == padded.tolist() == [[[[7], [7], [0]], [[7], [7], [7]]]]


def test_spearman_gives_ties_their_mean_rank():
    angles = np.array([1.5, 1.0, 0.5, 0.1])
    outputs = np.zeros((4, 2, 3, 2), np.float32)
    outputs[:, 0, 0, 0] = 5
    outputs[:, 1, 0, 0], outputs[:, 1, 1, 1] = np.cos(angles), np.sin(angles)
    expected = 100 * np.corrcoef([1, 2.5, 2.5, 4], [1, 2, 3, 4])[0, 1]
    labels = np.array([0.0, 3.0, 3.0, 3.5])
    assert metrics.score(metrics.SPEARMAN, labels, outputs) == pytest.approx(expected)


def test_accuracy_difference_is_paired():
    labels = np.arange(100) % 2
    first = np.eye(2)[np.where(np.arange(100) < 70, labels, 1 - labels)]
    assert metrics.score(metrics.ACCURACY, labels, first) == pytest.approx(70)
    assert metrics.difference(metrics.ACCURACY, labels, first, first) == stats.Estimate(0, 0, 0)


@pytest.mark.parametrize(
    ("differences", "met"), [((2, -0.5), True), ((2, -0.6), False), ((0.2, -0.3), False)]
)
def test_verdict(differences, met):
    verdict = results.judge(dict(zip("ab", differences, strict=True)))
    assert (verdict.met, verdict.worst_model) == (met, "b")


def test_each_setting_is_tried_with_the_best_of_those_before_it():
    scores = search.descend(["abc", "xy"], lambda settings: "acb".index(settings[0]))
    assert ["".join(settings) for settings in scores] == ["ax", "bx", "cx", "by"]
    assert list(search.descend(["abc", "xy"], len, limit=2)) == [("a", "x"), ("b", "x")]


class LuckyPeer:
    """`lucky` is the best on the screened samples, which are every 4th, and `steady` on all."""

    name, version, suffix = "peer", "1", ".txt"

    def __init__(self):
        self.quantized = []

    def choices(self, _task):
        return [["poor", "lucky", "steady"]]

    def quantize(self, _task, settings, _folder, path):
        self.quantized += settings
        path.write_text(settings[0])

    def load(self, path):
        errors = {"poor": [9, 9], "lucky": [1, 5], "steady": [2, 2]}[path.read_text()]
        return lambda sample: sample["x"] + errors[sample["x"].item() % 4 != 0]


def test_the_best_finalist_wins_and_nothing_is_done_twice(tmp_path):
    task = make_task(tmp_path, {"x": np.arange(64.0)[:, None]}, labels=range(64))
    reference = search.KeptOutputs(task, tmp_path / "float", lambda: lambda sample: sample["x"])
    peer = LuckyPeer()
    assert search.find_best(peer, task, reference, search.Effort(finalists=1)).settings == "lucky"
    best = search.find_best(peer, task, reference, search.Effort(finalists=2))
    assert best.settings == "steady"
    assert best.outputs.ravel().tolist() == list(range(2, 66))
    assert peer.quantized == ["poor", "lucky", "steady"]


BLOCK = """
<ir_version: 8, opset_import: ["": 17]>
block (float[1, 4, 64] x) => (float[1, 4, 64] y) {
    values = MatMul(x, w)
    keys = Transpose<perm = [0, 2, 1]>(x)
    scores = MatMul(x, keys)
    probabilities = Softmax(scores)
    attended = MatMul(probabilities, values)
    y = Add(attended, x)
}"""


def test_onnx_runtime_rounds_what_tune_rounds_and_does_not_saturate(tmp_path):
    rng = np.random.default_rng(0)
    model = onnx.parser.parse_model(BLOCK)
    # Large weights of one sign, times large inputs, overflow the 16-bit sum of a pair.
    weights = rng.uniform(0.9, 1, (64, 64)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    samples = {"x": rng.uniform(0.1, 0.2, (8, 4, 64)).astype(np.float32)}
    task = make_task(tmp_path, samples, labels=range(8), is_transformer=True)
    onnx.save(model, task.onnx)

    peer, path = OnnxRuntimePeer(), tmp_path / "int8.onnx"
    peer.quantize(task, ("percentile 99.999",), tmp_path, path)
    nodes = onnx.load(path).graph.node
    rounded = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    found = [
        (node.op_type, [name in rounded for name in node.input])
        for node in nodes
        if node.op_type in ("MatMul", "Add", "Softmax", "Transpose")
    ]
    assert sorted(found) == [
        ("Add", [False, False]),
        ("MatMul", [False, True]),
        ("MatMul", [True, True]),
        ("MatMul", [True, True]),
        ("Softmax", [False]),
        ("Transpose", [False]),
    ]
    assert stats.sqnr(*(task.run(peer.load(file), range(8)) for file in (task.onnx, path))) > 40


def test_a_product_that_a_peer_leaves_float_is_an_error():
    with pytest.raises(BenchmarkError, match="left input 0"):
        restrict_rounding(onnx.parser.parse_model(BLOCK).graph, ["MatMul"])
