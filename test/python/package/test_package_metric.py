"""A Python function as the budget's metric."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from package_models import parse

import tune_mlir
from onnx_models import Model
from test_budget import draw, float_outputs, save_model

pytestmark = pytest.mark.filterwarnings("ignore::tune_mlir.TuneWarning")

VALIDATION = draw(200, 2)
# Without `cpu`, the outcome does not depend on whether integers win on this machine.
OPTIONS = {
    "calibration": draw(100, 1),
    "validation": VALIDATION,
    "routines": ["cpu:qint8", "cpu:qint16"],
    "method": "minmax",
    "equalize": False,
    "smooth": False,
    "correct_bias": False,
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("metric") / "model.onnx"
    save_model(path)
    return path


class RankAgreement:
    """Spearman's correlation with the truth, which is no mean over samples."""

    def __init__(self, source):
        self.truth = float_outputs(VALIDATION, source)
        self.sets = []

    def __call__(self, outputs, samples):
        self.sets.append(samples)
        columns = np.stack([output["y"] for output in outputs]), self.truth[samples]
        return np.corrcoef([column.ravel().argsort().argsort() for column in columns])[0, 1]


def test_the_metric_steers_and_is_reported_from_other_samples(source):
    metric = RankAgreement(source)
    int8 = {**OPTIONS, "routines": "cpu:qint8"}
    plain = tune_mlir.compile(source, metric=metric, max_metric_drop=0.9, **int8)
    assert plain.summary["metric"]["loss"] > 0.02

    metric.sets.clear()
    model = tune_mlir.compile(source, metric=metric, max_metric_drop=0.005, **OPTIONS)
    summary, searched, checked = model.summary, metric.sets[0], max(metric.sets[-9:], key=len)
    assert sorted(searched + checked) == list(range(200))
    assert summary["precisions"]["cpu:qint16"] > 0
    assert summary["budget"]["min_sqnr"] is None
    assert summary["budget"]["verdict"] in {"met", "unresolved"}

    score = metric([model.run(VALIDATION[sample]) for sample in checked], checked)
    reported = summary["metric"]
    assert reported["samples"] == 100
    assert reported["float_score"] == pytest.approx(1)
    assert reported["score"] == score
    assert reported["loss_low"] < reported["float_score"] - score < reported["loss_high"]
    assert reported["loss"] <= 0.005
    assert "metric drop at most 0.005: met" in str(model)
    assert "loss of 0.005 in metric" in model.report.html
    assert tune_mlir.run_passes(model.ir, "cse") == model.ir


def test_an_error_rate_and_its_interval(source):
    truth = float_outputs(VALIDATION, source)
    errors = {}

    def mean_error(outputs, samples):
        for output, sample in zip(outputs, samples, strict=True):
            errors[sample] = float(np.abs(output["y"] - truth[sample]).mean())
        return np.mean([errors[sample] for sample in samples])

    options = {**OPTIONS, "routines": "cpu:qint8", "validation": VALIDATION[:64]}
    reported = tune_mlir.compile(source, metric=mean_error, max_metric_rise=9, **options).summary
    reported = reported["metric"]
    # For a mean, the jackknife gives Student's interval over the groups' means.
    groups = np.reshape([errors[sample] for sample in range(64)], (8, 8)).mean(axis=0)
    width = 2.365 * groups.std(ddof=1) / np.sqrt(8)
    assert reported["loss"] == pytest.approx(groups.mean(), rel=1e-3)
    assert reported["loss_high"] - reported["loss"] == pytest.approx(width, rel=1e-3)

    with pytest.raises(tune_mlir.BadInputError, match="the metric 'mean_error' reaches a loss"):
        tune_mlir.compile(source, metric=mean_error, max_metric_rise=1e-3, **options)


def test_equal_scores_are_not_taken_for_certainty(source):
    def share(_outputs, samples):
        return np.mean(np.array(samples) % 3 == 0)

    model = tune_mlir.compile(source, metric=share, max_metric_drop=0.001, **OPTIONS)
    assert model.summary["metric"]["loss"] == 0
    # The rule of three gives 0.03 for 100 samples.
    assert 0.01 < model.summary["metric"]["loss_high"] < 0.06
    assert model.summary["budget"]["verdict"] == "unresolved"


def test_a_perfect_score_is_not_taken_for_certainty(source):
    model = tune_mlir.compile(source, metric=lambda *_: 1, max_metric_drop=0.001, **OPTIONS)
    metric = model.summary["metric"]
    assert metric["loss_high"] == pytest.approx(3 / metric["samples"])
    assert model.summary["budget"]["verdict"] == "unresolved"


def test_few_samples_leave_the_verdict_open(source):
    options = {**OPTIONS, "calibration": draw(20, 1), "validation": None}
    with pytest.warns(tune_mlir.TuneWarning, match="too few"):
        model = tune_mlir.compile(source, metric=lambda *_: 1, max_metric_drop=0.1, **options)
    assert model.summary["budget"]["verdict"] == "unresolved"
    assert model.summary["metric"]["loss_high"] is None


def test_the_metrics_exception_comes_through(source):
    with pytest.raises(ZeroDivisionError):
        tune_mlir.compile(source, metric=lambda *_: 1 / 0, max_metric_drop=1, **OPTIONS)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metric": lambda *_: np.nan}, "is nan on 100 samples of <validation>, expected a finite"),
        ({"metric": lambda *_: None}, "the metric returned a NoneType, expected a number"),
        ({"metric": None}, "no effect without metric"),
        ({"metric": "mAP"}, "metric is a str, expected a function"),
        ({"max_metric_drop": None}, "metric needs either"),
        ({"max_metric_rise": 1}, "metric needs either"),
        ({"max_metric_drop": -1}, "expected a number from 0 up"),
        ({"no_budget": True}, "--no-budget contradicts the metric"),
        (dict.fromkeys(OPTIONS), "the metric needs samples"),
    ],
)
def test_wrong_metrics(source, changes, message):
    options = {**OPTIONS, "metric": lambda *_: 1, "max_metric_drop": 1, **changes}
    with pytest.raises(tune_mlir.Error, match=re.escape(message)):
        tune_mlir.compile(source, **options)


def test_the_metric_sees_nothing_of_what_fills_a_batch():
    source = parse("m (float[n, 4] x) => (float[n, 4] y) { y = MatMul(x, w) }")
    source.graph.initializer.append(onnx.numpy_helper.from_array(np.eye(4, dtype="f4"), "w"))
    x, rows = np.random.default_rng(0).normal(size=(21, 4)).astype("f4"), set()

    def metric(outputs, samples):
        rows.update(zip(samples, (len(output["y"]) for output in outputs), strict=True))
        return 1.0

    options = {**OPTIONS, "calibration": x, "validation": x, "input_shape": {"x": (8, 4)}}
    tune_mlir.compile(source, metric=metric, max_metric_drop=0.5, **options)
    assert rows == {(0, 8), (1, 8), (2, 5)}


def test_two_compiles_at_once_keep_their_own_metrics(source):
    both_score = threading.Barrier(2, timeout=120)

    def tune_with(score):
        waiting = [both_score]

        def metric(outputs, samples):
            if waiting:
                waiting.pop().wait()
            return score

        return tune_mlir.compile(source, metric=metric, max_metric_drop=1, **OPTIONS).summary

    with ThreadPoolExecutor(2) as pool:
        summaries = list(pool.map(tune_with, [3, 5]))
    assert [summary["metric"]["float_score"] for summary in summaries] == [3, 5]
    assert [summary["metric"]["score"] for summary in summaries] == [3, 5]


def test_the_final_check_sees_the_bits_that_the_file_gives(tmp_path):
    m = Model()
    x = m.op("Conv", m.input(1, 32, 16, 16), m.random(32, 32, 3, 3), pads=[1] * 4, out="first")
    m.op("Conv", x, m.random(32, 32, 1, 1), out="y")
    samples = m.rng.normal(0, 1, (48, 1, 32, 16, 16)).astype(np.float32)
    seen = []

    def metric(outputs, numbers):
        seen.append((numbers[0], outputs[0]["y"].tobytes()))
        return 1.0

    # The default routine is Winograd's, which differs in the last bits.
    model = tune_mlir.compile(
        m.save(tmp_path / "model.onnx"),
        calibration={"x": samples},
        routines=["cpu:qint8dyn", "cpu:qint8x7dyn"],
        pin=["first=cpu/direct"],
        min_sqnr=10,
        metric=metric,
        max_metric_drop=0.1,
    )
    checked = seen[-1][0]
    # The float model's output, and the plan's in both the search and the verdict.
    outputs = {found for number, found in seen if number == checked}
    assert len(outputs) == 2
    assert model.run({"x": samples[checked]})["y"].tobytes() in outputs
