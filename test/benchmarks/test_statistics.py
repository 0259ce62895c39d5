import numpy as np
import pytest

from tunebench import accuracy, latency, stats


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


def test_each_sample_is_judged_by_its_own_range():
    assert stats.max_difference([[0, 100], [-1, 1]], [[1, 100], [-1, 0.5]]) == 0.25


def test_unpaired_input_is_refused():
    with pytest.raises(ValueError, match="paired"):
        stats.median_ratio([1, 2], [1])
    with pytest.raises(ValueError, match="expected shape"):
        stats.sqnr(np.ones((4, 1, 3)), np.ones((4, 3)))


def test_agreement_is_with_float_and_accuracy_with_the_labels():
    def answering(*classes):
        return np.eye(3, dtype=np.float32)[list(classes), np.newaxis]

    found = accuracy.compare(
        reference=answering(0, 1, 2, 2),
        labels=np.array([0, 1, 0, 0]),
        peer_config="any",
        peer=answering(0, 1, 0, 0),
        tune=answering(0, 1, 2, 0),
    )
    assert (found.float_top1, found.peer.top1, found.tune.top1) == (50, 100, 75)
    assert (found.peer.agreement, found.tune.agreement) == (50, 75)
    assert (found.top1_difference.value, found.agreement_difference.value) == (-25, 25)
    assert found.sqnr_difference.value == pytest.approx(10 * np.log10(2))


def test_rounds_alternate_their_order():
    clock = iter(range(9))
    times = latency.interleave([lambda: next(clock)] * 3, rounds=3)
    assert times == [[0, 5, 6], [1, 4, 7], [2, 3, 8]]
