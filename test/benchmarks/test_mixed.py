from pathlib import Path

import numpy as np
import pytest

from tunebench.int8.task import Task, read_samples
from tunebench.mixed import errors, results, solvers
from tunebench.stats import Estimate


def test_halves_share_no_case_and_keep_pairs_together(tmp_path):
    data = tmp_path / "pairs.npz"
    np.savez(data, x=np.arange(10)[:, None])
    model = tmp_path / "model.onnx"
    found = [
        ([sample["x"].item() for sample in read_samples(half.evaluation)], half.labels.tolist())
        for half in solvers.halves(Task(model, model, data, data, np.arange(5), metric=""))
    ]
    assert found == [([0, 1, 2, 3], [0, 1]), ([4, 5, 6, 7, 8, 9], [2, 3, 4])]


@pytest.mark.parametrize(("error", "ratio"), [(2, 0.25), (0, 0), (6, 1)])
def test_the_ratio_aims_at_the_error(error, ratio):
    assert solvers.Bisection(Path(), coarse=5, fine=1, final=2).ratio(error) == ratio


def test_each_output_counts_the_same_and_padding_does_not():
    expected = [[np.ones((1, tokens, 2)), np.full((1, 1), 10.0)] for tokens in (1, 3)]
    padded = np.array([[[2, 2], [9, 9], [9, 9]], [[1, 1], [1, 1], [1, 1]]], float)
    found = [[tokens[None], np.full((1, 1), 11.0)] for tokens in padded]
    assert errors.mean_absolute(expected, found) == pytest.approx((2 / 8 + 1) / 2)
    assert errors.worst_sqnr(expected, found) == pytest.approx(10 * np.log10(8 / 2))


@pytest.mark.parametrize(
    ("speed_ups", "met"),
    [((2, 0.98), [True, True]), ((2, 0.96), [False, True]), ((1.4, 1), [True, False])],
)
def test_verdicts_on_speed(speed_ups, met):
    point = results.Point(1, 1, 1)
    contests = [
        results.Contest("model", results.TO_FLOAT, point, point, Estimate(value, 0, 9), 3)
        for value in speed_ups
    ]
    assert [verdict.met for verdict in results.judge(results.Results("", contests))] == met


@pytest.mark.parametrize(
    ("sqnr", "drop", "predicted", "met"), [(29.5, 1, 1.09, True), (29.4, 1.1, 0.89, False)]
)
def test_verdicts_on_budgets_and_predictions(sqnr, drop, predicted, met):
    found = results.Results(
        "",
        promises=[results.Promise("a", 30, 100, reached, 1) for reached in (sqnr, None)],
        losses=[results.Loss("a", 100, 90, Estimate(2, drop, 3))],
        predictions=[results.Prediction("a", "30 dB", predicted, 1)],
    )
    found.verdicts = results.judge(found)
    assert [verdict.met for verdict in found.verdicts] == [met] * 3
    assert ("**no**" not in results.markdown(found)) == met
