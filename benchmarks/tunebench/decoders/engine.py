"""What every contender offers, and what it is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int64]
Logits = NDArray[np.float32]
Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Text:
    """A sequence for a decoder. Generation starts after its first `prompt` tokens."""

    tokens: Tokens
    prompt: int
    source: Arrays = field(default_factory=dict)  # The encoder's inputs.
    encoded: Arrays = field(default_factory=dict)  # What the decoder takes from the encoder.


class Engine(Protocol):
    """A decoder with its KV cache."""

    def start(self, encoded: Arrays) -> None:
        """Empties the cache."""

    def feed(self, tokens: Tokens) -> Logits:
        """Appends tokens. The last one's logits are valid until the next call."""

    def score(self, text: Text) -> Logits:
        """The logits at every position, from one run with an empty cache."""


def generate(engine: Engine, text: Text, most: int, end: int | None) -> list[int]:
    """The greedy tokens after the prompt, up to and with `end`."""
    engine.start(text.encoded)
    tokens = [int(engine.feed(text.tokens[: text.prompt]).argmax())]
    while len(tokens) < most and tokens[-1] != end:
        tokens.append(int(engine.feed(np.array(tokens[-1:], np.int64)).argmax()))
    return tokens


def score_by_steps(engine: Engine, text: Text) -> Logits:
    """What `score` gives, but through the cache, one token at a time."""
    engine.start(text.encoded)
    return np.array([engine.feed(token).copy() for token in text.tokens[:, np.newaxis]])
