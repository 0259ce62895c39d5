from dataclasses import replace

import pytest

from tunebench.speed import report, results, targets
from tunebench.speed.results import F32, INT8, LITERT, OPENVINO, ORT, TUNE, Contender, Footprint
from tunebench.stats import Estimate
from tunebench.support import BenchmarkError

SETTING = results.Setting("A CPU", "avx2", "abc", {INT8: 100, F32: 50}, {ORT: "1"}, {ORT: 0.002})


def ours(ms, precision=INT8, threads=1, load_ms=1, rss=12e6):
    footprint = Footprint(load_ms, rss, 20e6, planned_bytes=2e6)
    return Contender(TUNE, precision, threads, "", [ms, 2 * ms, ms], 30, footprint=footprint)


def theirs(runtime, ms, precision=INT8, threads=1, **more):
    return Contender(runtime, precision, threads, "its best", [ms, 2 * ms, ms], 25, **more)


def model(name, *contenders):
    return results.ModelResult(name, name.title(), SETTING, 5e8, False, False, list(contenders), 1)


def verdict(words, *models):
    (found,) = (one for one in targets.judge(models) if words in one.target)
    return found.cases, found.missed


def markdown(*models, failed=(), missing=()):
    return report.markdown(report.Report(models, failed, missing, targets.judge(models)))


def test_each_model_has_its_own_target_over_onnx_runtime():
    both = [
        model(name, ours(10), theirs(ORT, 12), ours(10, F32), theirs(ORT, 12, F32))
        for name in ("resnet18", "resnet50")
    ]
    assert verdict("int8: each", *both) == (2, ["resnet18"])
    assert verdict("f32: not slower", *both) == (2, ["resnet18"])


def test_three_percent_behind_is_not_slower_but_is_not_ahead():
    def against(ms):
        pairs = [(ours(100, F32, n), theirs(LITERT, ms, F32, n)) for n in (1, 2)]
        return model("palm", *pairs[0], *pairs[1])

    assert verdict("Not slower than LiteRT", against(97.5)) == (1, [])
    assert verdict("Not slower than LiteRT", against(96.5)) == (1, ["palm f32"])
    assert verdict("ahead of LiteRT", against(97.5)) == (1, ["palm f32"])


def test_the_mean_is_geometric():
    both = [model(name, ours(10), theirs(OPENVINO, ms)) for name, ms in (("a", 20), ("b", 5))]
    assert verdict("geometric", *both) == (1, ["1.00x"])
    assert "| Geometric mean |  |  |  | 1.00, **missed** 1.15 |" in markdown(*both)
    text = markdown(replace(both[0], is_transformer=True), both[1])
    assert "| The same, without transformers |  |  |  | 0.50 |" in text


def test_only_the_resnets_have_to_scale():
    models = [model(name, ours(16), ours(10, threads=2)) for name in ("resnet50", "vit")]
    assert verdict("the ResNets", *models) == (1, ["resnet50 int8"])
    text = markdown(*models)
    assert "| Resnet50 | 10.0 | 25% | 1.60 [1.60, 1.60], **missed** 1.7 |" in text
    assert "| Vit | 10.0 | 25% | 1.60 [1.60, 1.60] |" in text


def test_load_time_and_memory():
    peer = theirs(ORT, 1, footprint=Footprint(10, 40e6, 50e6))
    slow = model("slow", ours(1, load_ms=5.1), peer)
    large = model("large", ours(1, load_ms=5, rss=12.1e6), peer)
    assert verdict("Load time", slow, large) == (2, ["slow int8"])
    assert verdict("Memory", slow, large) == (2, ["large int8"])
    row = "| Slow | int8 | 12.0 | 12.0, met | 20.0 | 5.10 | 10.0 | 0.51, **missed** 0.5 | 40.0 |"
    assert row in markdown(slow)


def test_a_row_shows_a_loss_beside_a_win():
    text = markdown(model("resnet18", theirs(ORT, 20), ours(10), theirs(OPENVINO, 9)))
    win, loss = "2.00 [2.00, 2.00], met 1.25", "0.90 [0.90, 0.90], **missed** 0.97"
    assert f"| Resnet18 | 10.0 | 50% | 20.0 | {win} | 9.00 | {loss} |" in text


def test_a_peer_that_is_faster_in_float_is_named():
    text = markdown(model("yunet", ours(4), theirs(ORT, 8), theirs(ORT, 5, F32)))
    assert "yunet 1.25 (ORT)" in text


def test_rounds_of_different_lengths_are_summed():
    short_and_long = (
        replace(ours(1), rounds_ms=[1, 1, 10]),
        replace(theirs(ORT, 1), rounds_ms=[3, 3, 10]),
    )
    found = replace(model("distilbert", *short_and_long), rounds_differ=True)
    assert found.ms(short_and_long[0]) == 4
    assert verdict("int8: each", found) == (1, ["distilbert"])


def test_what_was_not_measured_is_not_met():
    text = markdown(model("vww", ours(1), theirs(LITERT, 2)), failed=["vit"], missing=["palm"])
    assert "| Not slower than OpenVINO | not measured |" in text
    assert "**Failed:** vit." in text
    assert "**Not measured:** palm." in text


def test_results_of_two_builds_are_told_apart():
    old, new = model("old", ours(1)), model("new", ours(1))
    assert "**Only" not in markdown(old, new)
    text = markdown(old, replace(new, setting=replace(SETTING, tools="def")))
    assert "**Only new:** A CPU, avx2; tune build def" in text


def test_a_saved_result_comes_back(tmp_path):
    saved = model("vit", ours(1), theirs(ORT, 2, tune_lead_db=Estimate(5, 4, 6)))
    path = tmp_path / "result.json"
    results.save(saved, path)
    assert results.load(path) == saved
    assert "| Vit | 30.0 | 25.0 | +5.0 [+4.0, +6.0] | its best |" in markdown(saved)

    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(BenchmarkError, match=r"result\.json is no result"):
        results.load(path)
