from dataclasses import astuple

import numpy as np
import pytest

from tunebench import latency, stats


def test_noise_that_a_pair_shares_cancels():
    load = np.random.default_rng(1).uniform(1, 10, 30)
    ratio = stats.median_ratio(3 * load, 2 * load)
    assert (ratio.value, ratio.low, ratio.high) == pytest.approx((1.5, 1.5, 1.5))


def test_one_slow_round_does_not_move_the_ratio():
    assert stats.median_ratio([2, 2, 2, 2, 900], [1, 1, 1, 1, 1]).value == 2


def test_interval_of_a_mean_is_the_textbook_one_and_repeats():
    first, second = np.random.default_rng(2).normal(size=(2, 400))
    found = stats.mean_difference(first, second)
    margin = 1.96 * np.std(first - second) / 20
    assert found.value == pytest.approx(np.mean(first - second))
    assert found.high - found.value == pytest.approx(margin, rel=0.1)
    assert found.value - found.low == pytest.approx(margin, rel=0.1)
    assert found == stats.mean_difference(first, second)


def test_sqnr():
    reference = np.random.default_rng(3).normal(size=(20, 1, 10))
    assert stats.sqnr(reference, reference * 1.1) == pytest.approx(20)
    assert stats.sqnr(reference, reference) == np.inf
    gain = stats.sqnr_difference(reference, reference * 1.01, reference * 1.1)
    assert (gain.value, gain.low, gain.high) == pytest.approx((20, 20, 20))


def test_unpaired_input_is_refused():
    with pytest.raises(ValueError, match="paired"):
        stats.median_ratio([1, 2], [1])
    with pytest.raises(ValueError, match="expected shape"):
        stats.sqnr(np.ones((4, 1, 3)), np.ones((4, 3)))


def test_larger_pairs_count_for_more_in_a_total():
    ratio = stats.total_ratio([3, 3, 10], [1, 1, 10])
    assert ratio.value == pytest.approx(16 / 12)
    assert (ratio.low, ratio.high) == (1, 3)


def test_large_outputs_do_not_hide_the_loss_of_small_ones():
    boxes, scores = np.random.default_rng(4).normal(size=(2, 20, 8)) * [[[600]], [[1]]]
    reference = [boxes, scores]
    first, second = [boxes * 1.01, scores * 1.001], [boxes, scores * 1.1]
    assert stats.worst_sqnr(reference, second) == pytest.approx(20)
    lead = stats.worst_sqnr_difference(reference, first, second)
    assert (lead.value, lead.low, lead.high) == pytest.approx((20, 20, 20))
    assert stats.worst_sqnr_difference(reference, reference, reference).value == 0


def test_one_output_is_its_own_worst():
    reference, first, second = np.random.default_rng(5).normal(size=(3, 30, 4))
    found = stats.worst_sqnr_difference([reference], [first], [second])
    assert astuple(found) == pytest.approx(astuple(stats.sqnr_difference(reference, first, second)))


def test_rounds_alternate_their_order():
    clock = iter(range(9))
    times = latency.interleave([lambda: next(clock)] * 3, rounds=3)
    assert times == [[0, 5, 6], [1, 4, 7], [2, 3, 8]]
