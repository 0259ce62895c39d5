"""Times decoders, and the memory that bounds them, in interleaved rounds."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from ..latency import interleave
from .engine import Engine, Text, Tokens

PROMPT_TOKENS = 256
GENERATED_TOKENS = 48
LONG_CONTEXT, LONG_TOKENS = 2000, 16
MEMORY_BYTES = 1 << 30
PAUSE_SECONDS = 0.1  # For the last contender's threads to stop spinning.

Timer = Callable[[], float]  # Gives tokens, bytes or runs per second.
Rates = list[float]  # One for each round.


def _time_steps(engine: Engine, tokens: Tokens) -> float:
    steps = list(tokens[:, np.newaxis])
    start = time.perf_counter()
    for step in steps:
        engine.feed(step)
    return time.perf_counter() - start


def prompt_timer(engine: Engine, texts: Sequence[Text]) -> Timer:
    def timer() -> float:
        tokens = texts[0].tokens[:PROMPT_TOKENS]
        engine.start(texts[0].encoded)
        start = time.perf_counter()
        engine.feed(tokens)
        return len(tokens) / (time.perf_counter() - start)

    return timer


def generation_timer(engine: Engine, texts: Sequence[Text]) -> Timer:
    """Every contender is fed the same tokens, whichever it would choose."""

    def timer() -> float:
        count, seconds = 0, 0.0
        for text in texts:
            engine.start(text.encoded)
            engine.feed(text.tokens[: text.prompt])
            tokens = text.tokens[text.prompt :][: GENERATED_TOKENS - count]
            seconds += _time_steps(engine, tokens)
            count += len(tokens)
            if count == GENERATED_TOKENS:
                break
        return count / seconds

    return timer


def long_context_timer(engine: Engine, texts: Sequence[Text]) -> Timer:
    """Fills the cache once, and each round goes on from the last."""
    tokens = np.concatenate([text.tokens for text in texts])
    engine.start({})
    engine.feed(tokens[:LONG_CONTEXT])
    return lambda: LONG_TOKENS / _time_steps(engine, tokens[-LONG_TOKENS:])


def count_capacity(rounds: int) -> int:
    """The most tokens that a timer puts in a cache."""
    return LONG_CONTEXT + (rounds + 1) * LONG_TOKENS


def bandwidth_timer(threads: int) -> Timer:
    """NumPy's maximum of integers is a vector loop that waits for memory, without the GIL."""
    parts = np.array_split(np.ones(MEMORY_BYTES // 4, np.int32), threads)

    def timer() -> float:
        with ThreadPoolExecutor(threads) as pool:
            start = time.perf_counter()
            list(pool.map(np.max, parts))
            return MEMORY_BYTES / (time.perf_counter() - start)

    return timer


def race(timers: Mapping[str, Sequence[Timer]], rounds: int) -> dict[str, Rates]:
    """Each contender has a timer for each of its settings, and gets the rates of its fastest."""

    def after_pause(timer: Timer) -> float:
        time.sleep(PAUSE_SECONDS)
        return timer()

    everyone = [partial(after_pause, timer) for own in timers.values() for timer in own]
    interleave(everyone, 1)
    rates = iter(interleave(everyone, rounds))
    return {
        name: max([next(rates) for _ in own], key=statistics.median) for name, own in timers.items()
    }
