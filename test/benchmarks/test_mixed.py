from pathlib import Path

import numpy as np
import pytest

from tunebench.int8.task import Task, read_samples
from tunebench.mixed import results, solvers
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


@pytest.mark.parametrize(
    ("speed_ups", "slower", "met"),
    [((2, 0.98), [], True), ((2, 0.9), ["b"], False), ((1.4, 1), [], False)],
)
def test_verdict(speed_ups, slower, met):
    point = results.Point(1, 1, 1)
    contests = [
        results.Contest(name, "rival", point, point, Estimate(value, value - 0.05, value + 0.05))
        for name, value in zip("ab", speed_ups, strict=True)
    ]
    verdict = results.judge(contests)
    assert (verdict.slower_on, verdict.met) == (slower, met)
    assert verdict.mean_speed_up == pytest.approx(np.sqrt(np.prod(speed_ups)))
