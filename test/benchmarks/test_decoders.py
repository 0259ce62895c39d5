import numpy as np
import pytest

from tunebench.decoders import timing
from tunebench.decoders.engine import Text, generate, score_by_steps


class Counter:
    """Predicts the number of tokens that it holds."""

    def __init__(self):
        self.calls, self.logits = [], np.zeros(3000, np.float32)

    def start(self, encoded):
        self.length = 0

    def feed(self, tokens):
        self.calls.append((self.length, len(tokens)))
        self.length += len(tokens)
        self.logits[:] = np.arange(len(self.logits)) == self.length
        return self.logits


def test_generation_ends_at_the_limit_or_the_end_token():
    text = Text(np.arange(9), prompt=3)
    assert generate(Counter(), text, 4, None) == [3, 4, 5, 6]
    assert generate(Counter(), text, 4, 4) == [3, 4]


def test_steps_are_kept_although_the_engine_reuses_its_buffer():
    assert score_by_steps(Counter(), Text(np.arange(3), 1)).argmax(1).tolist() == [1, 2, 3]


def test_short_answers_add_up_to_the_tokens_that_are_timed():
    engine = Counter()
    timing.generation_timer(engine, [Text(np.arange(24), prompt=4)] * 5)()
    counts = [count for _, count in engine.calls]
    assert (counts.count(4), counts.count(1)) == (3, timing.GENERATED_TOKENS)


def test_the_long_context_fits_the_peers_caches(monkeypatch):
    monkeypatch.setattr(timing, "PAUSE_SECONDS", 0)
    engine = Counter()
    timer = timing.long_context_timer(engine, [Text(np.arange(256), 16)] * 32)
    timing.race({"one": [timer]}, 3)
    assert engine.calls[1] == (timing.LONG_CONTEXT, 1)
    assert engine.length == timing.count_capacity(3)


def test_each_contender_gets_its_fastest_setting(monkeypatch):
    monkeypatch.setattr(timing, "PAUSE_SECONDS", 0)
    rates = timing.race({"peer": [lambda: 1.0, lambda: 3.0], "ours": [lambda: 2.0]}, 2)
    assert rates == {"peer": pytest.approx([3, 3]), "ours": pytest.approx([2, 2])}
