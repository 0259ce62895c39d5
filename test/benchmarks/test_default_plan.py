import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

from tunebench.quantized import TfliteModel, tflite
from tunebench.speed import catalog, default_plan, default_report, onnxruntime_peer, ours, peer
from tunebench.speed.litert_peer import LiteRtPeer
from tunebench.speed.report import Report
from tunebench.speed.results import (
    BF16,
    DEFAULT,
    F32,
    LITERT,
    OPENVINO,
    ORT,
    TUNE,
    Contender,
    ModelResult,
    Setting,
)
from tunebench.speed.workload import Workload
from tunebench.support import BenchmarkError


def workload(folder, x):
    np.savez(folder / "samples.npz", x=x)
    (folder / "model.onnx").touch()
    return Workload(folder / "model.onnx", folder, folder / "samples.npz", folder / "samples.npz")


class LayeredPeer:
    """A model is a list of quantized layers, each of which adds its share of the input."""

    name, version, float_types = "Fake", "1", (F32, BF16)

    def __init__(self, bf16_error, **errors):
        self.errors, self.float_errors, self.opened = errors, {F32: 0, BF16: bf16_error}, 0

    def families(self, workload, precision, folder):
        def write(layers, path):
            path.write_text(json.dumps(list(layers)))
            return path

        if precision == F32:
            return [[peer.Config("plain", lambda: write([], folder / "plain.json"))]]
        mix = peer.Mix(lambda: list(self.errors), write)
        return [[peer.Config("int8", lambda: write(self.errors, folder / "int8.json"), mix=mix)]]

    def open(self, path, threads, float_type):
        self.opened += 1
        layers = json.loads(path.read_text())
        self.error = self.float_errors[float_type] + sum(map(self.errors.get, layers))
        return self

    def run(self, sample):
        return [sample["x"] * (1 + self.error)]


def settings(folder, runtime):
    rivals = default_plan.find_rivals(workload(folder, np.arange(1.0, 17)[:, None]), [runtime])
    return {one.config.name: peer.sqnr(rivals.reference, one.outputs) for one in rivals.chosen}


def test_a_peer_leaves_only_its_worst_layers_in_float_and_keeps_the_result(tmp_path):
    fake = LayeredPeer(0.02, a=0.01, b=0.5, c=0.02, d=0.1)
    found = settings(tmp_path, fake)
    assert list(found) == [
        *("plain", "int8", "int8, 2 of 4 layers in f32"),
        *("plain, bf16", "int8, bf16", "int8, 3 of 4 layers in bf16"),
    ]
    assert found["int8, 2 of 4 layers in f32"] == pytest.approx(-20 * np.log10(0.03))
    fake.opened = 0
    assert settings(tmp_path, fake) == found
    assert fake.opened == 0


@pytest.mark.parametrize("error", [0.01, 0.5])
def test_nothing_is_mixed_if_int8_is_accurate_or_no_layer_is(tmp_path, error):
    found = settings(tmp_path, LayeredPeer(0.1, a=error, b=error))
    assert list(found) == ["plain", "int8", "plain, bf16", "int8, bf16"]


def test_only_settings_that_may_win_are_timed():
    times, sqnrs = [10, 2, 3, 5, 5.2, 5.1], [99, 10, 26.9, 27, 40, 30]
    assert default_plan.shortlist(times, sqnrs) == [1, 3, 5]


def test_the_default_plan_gets_samples_and_shapes_alone(tmp_path, monkeypatch):
    class Tools:
        compiler = "tune"

        def folder_beside(self, source):
            return tmp_path

        def run(self, *command):
            self.options = {word for word in command if str(word).startswith("--")}
            (tmp_path / command[command.index("-o") + 1]).touch()
            (tmp_path / command[command.index("--save-recipe") + 1]).write_text('{"entries": [{}]}')

    tools = Tools()
    monkeypatch.setattr(ours, "run_json", tools.run)
    ours.compile_plans(workload(tmp_path, np.ones((2, 3))), DEFAULT, [1], tools)
    neutral = {"--save-recipe", "--cache-dir", "--threads", "--json"}
    assert tools.options - neutral == {"--calibration", "--input-shape"}


def test_a_layer_is_a_product_with_what_follows_it():
    graph = onnx.parser.parse_graph("""
        g (float[1, 1] x) => (float[1, 1] y) <float[1, 1] w = {1}> {
          q = MatMul(x, w) k = MatMul(x, w) s = MatMul(q, k) o = MatMul(s, w) y = Add(q, o)
        }""")
    for node in graph.node:
        node.name = node.output[0]
    assert onnxruntime_peer.layers(graph, True) == {"x": ["q", "k", "s"], "s": ["o", "y"]}
    assert onnxruntime_peer.layers(graph, False) == {"x": ["q", "k"], "s": ["o"]}


def test_a_detector_is_cut_before_its_ranking(tmp_path):
    model = TfliteModel(LiteRtPeer().write_trivial(tmp_path))
    model.graph.outputs = [model._add_float([1, 1])]
    model._add_op("TOPK_V2", [1], model.graph.outputs[0])
    model.write_unranked(tmp_path / "cut.tflite")
    cut = TfliteModel(tmp_path / "cut.tflite")
    assert list(map(cut._opcode, cut.graph.operators)) == [tflite.BuiltinOperator.RELU]
    assert list(cut.graph.outputs) == [1]


def test_any_model_of_timm_can_be_named():
    assert catalog.find("timm/regnety_002.pycls_in1k").title == "timm/regnety_002.pycls_in1k"
    assert set(default_report.MODELS) <= set(catalog.ENTRIES)
    for name in ("regnety_002", "timm/", "timm/../x"):
        with pytest.raises(BenchmarkError, match="expected timm/NAME or one of resnet18"):
            catalog.find(name)


def model(name, *timed, sqnr_db=31, isa="avx512vnni"):
    """tune takes 1 ms. Each of `timed` is a runtime, its time and its SQNR."""
    contenders = [
        Contender(runtime, DEFAULT, 1, f"at {ms}", [ms, 2 * ms, ms], sqnr)
        for runtime, ms, sqnr in [(TUNE, 1, sqnr_db), *timed]
    ]
    setting = Setting("A CPU", isa, "abc", {F32: 1}, {}, {})
    return ModelResult(name, name, setting, 1, False, False, contenders, 1)


def markdown(*models):
    return default_report.markdown(Report(models, [], [], default_report.judge(models)))


def missed(*models):
    return [verdict.missed for verdict in default_report.judge(models)]


def test_a_row_has_each_accurate_peer_and_the_fastest_of_all():
    found = model("vit", (ORT, 4, None), (ORT, 1.5, 26.9), (OPENVINO, 3, 27), (OPENVINO, 5, 40))
    text = markdown(found, model("yolo26n", (LITERT, 1.2, None)))
    times = "| vit | 1.00 (31.0) | 4.00 (exact) | 3.00 (27.0) |  |"
    assert f"{times} 3.00 [3.00, 3.00] | 1.50 (26.9), ORT | 1.50 [1.50, 1.50] |" in text
    assert "| 1.20 [1.20, 1.20], **missed** 1.3 |" in text
    assert "| Geometric mean |  |  |  |  | 1.90, **missed** 2.8 |  | 1.34, **missed** 1.6 |" in text
    assert "| vit | ORT: at 1.5 | at 4 | at 3 |" in text


def test_the_targets_depend_on_vnni():
    vnni = [model("vit", (ORT, 1.5, 30)), model("yunet", (ORT, 3, 30), (ORT, 1.5, 9))]
    avx2 = [replace(one, setting=replace(one.setting, isa="avx2")) for one in vnni]
    assert missed(*vnni) == [[], ["2.12x"], [], ["1.50x"], []]
    assert missed(*avx2) == [[], [], ["vit"], [], []]


def test_further_models_stay_out_of_the_means_but_must_hold_the_budget():
    further = model("timm/other", (ORT, 1.4, 30), sqnr_db=29.9)
    assert missed(model("vit", (ORT, 3, 30)), further) == [
        ["timm/other"],
        [],
        [],
        [],
        ["timm/other"],
    ]
    assert "Geometric mean" not in markdown(further)
