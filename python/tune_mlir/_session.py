"""Running a model with state, and generating tokens."""

import itertools
import operator
import secrets
import threading
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, to_array
from ._errors import UsageError
from ._ports import Port, quote, take_input


def _take_tokens(tokens: ArrayLike) -> Array:
    array = to_array(tokens)
    if array.ndim > 1 or array.size == 0 or array.dtype.kind not in "iu":
        raise UsageError(
            f"the tokens have type {array.dtype} and shape {array.shape}, "
            "expected a 1-D array of at least one integer"
        )
    return array.astype(np.int64, order="C")


def _check_shape(forms: Sequence[Port], array: Array) -> None:
    """`forms` has the input as each entry point declares it."""
    declared = [
        [symbol or size for size, symbol in zip(port.shape, port.symbols, strict=True)]
        for port in forms
    ]
    for sizes in declared:
        if len(sizes) == array.ndim and all(
            isinstance(size, str) or size == own
            for size, own in zip(sizes, array.shape, strict=True)
        ):
            return
    expected = " or ".join(dict.fromkeys(f"({', '.join(map(str, sizes))})" for sizes in declared))
    raise UsageError(f"input '{forms[0].name}' has shape {array.shape}, expected {expected}")


class Session:
    """Holds a model's state from run to run. A call that fails leaves the state as it was.

    It comes from `Model.session`. Calls from several threads take turns.
    """

    def __init__(
        self,
        stream: _native.Stream,
        entry_inputs: Sequence[tuple[Port, ...]],
        outputs: tuple[Port, ...],
        states: Mapping[str, str],
    ) -> None:
        self._stream = stream
        self._inputs = {port.name: port for port in entry_inputs[0]}
        self._forms = {ports[0].name: ports for ports in zip(*entry_inputs, strict=False)}
        self._states = states
        self._given = [name for name in self._inputs if name not in states]
        self._outputs = [port for port in outputs if port.name not in states.values()]
        self._lock = threading.Lock()

    @property
    def state(self) -> dict[str, Array]:
        """A copy of the state, by input. It is empty until the first run, unless it was set."""
        found = {}
        with self._lock:
            for name in self._states:
                with suppress(UsageError):
                    found[name] = self._get(self._inputs[name], is_input=True)
        return found

    @property
    def length(self) -> int:
        """The number of tokens that a decoder has taken."""
        with self._lock:
            return self._stream.get_length()

    def set(self, inputs: Mapping[str, ArrayLike]) -> None:
        """Gives inputs the values that they keep until `reset`, or states those to go on from."""
        with self._lock:
            self._set(inputs, list(self._inputs))

    def run(self, inputs: Mapping[str, ArrayLike] | ArrayLike) -> dict[str, Array]:
        """Runs one step, and gives the outputs that are not state.

        `inputs` has those that are not state, or is the array of the only one. An input that is
        left out keeps its last value. A decoder's mask and positions are derived, unless given.
        """
        if not isinstance(inputs, Mapping):
            names = self._given
            names = [name for name in names if name.endswith("input_ids")] or names
            if len(names) != 1:
                raise UsageError(
                    f"the inputs are a {type(inputs).__name__}, expected a dict with {quote(names)}"
                )
            inputs = {names[0]: inputs}
        with self._lock:
            self._set(inputs, self._given)
            self._stream.run()
            return {port.name: self._get(port, is_input=False) for port in self._outputs}

    def feed(self, tokens: ArrayLike) -> Array:
        """Appends a 1-D array of tokens to a decoder's sequence. Gives the last one's logits."""
        array = _take_tokens(tokens)
        with self._lock:
            return np.frombuffer(self._stream.feed(array), np.float32)

    def generate(
        self,
        tokens: ArrayLike,
        max_tokens: int | None = None,
        *,
        stop: int | Iterable[int] = (),
        temperature: float = 0.0,
        top_k: int = 0,
        top_p: float = 1.0,
        seed: int | None = None,
    ) -> Iterator[int]:
        """Feeds `tokens`, and yields up to `max_tokens` that follow, or those before one in `stop`.

        A temperature of 0 takes the likeliest token. Otherwise it draws from the `top_k` likeliest
        (0 for all), and of those from the fewest that have a share `top_p` of their probability.

        A token is fed when the next is asked for. So the session lacks the stop token, or else the
        last that was yielded.
        """
        if max_tokens is not None and max_tokens < 0:
            raise UsageError(f"max_tokens is {max_tokens}, expected at least 0")
        bits = secrets.randbits(64) if seed is None else operator.index(seed) % 2**64
        sampler = _native.Sampler(float(temperature), operator.index(top_k), float(top_p), bits)
        ends = set(map(int, stop)) if isinstance(stop, Iterable) else {int(stop)}
        steps = itertools.count() if max_tokens is None else range(max_tokens)
        return self._continue(_take_tokens(tokens), steps, sampler, ends)

    def reset(self) -> None:
        """Starts a new sequence: forgets the state and all inputs."""
        with self._lock:
            self._stream.reset()

    def _continue(
        self,
        tokens: ArrayLike,
        steps: Iterable[int],
        sampler: _native.Sampler,
        ends: Container[int],
    ) -> Iterator[int]:
        for _ in steps:
            token = sampler.pick(self.feed(tokens))
            if token in ends:
                return
            yield token
            tokens = token

    def _set(self, inputs: Mapping[str, ArrayLike], known: list[str]) -> None:
        for name in inputs:
            if name in self._states and name not in known:
                raise UsageError(f"input '{name}' is state, which the session holds; use set()")
            if name not in known:
                raise UsageError(f"the model has no input '{name}', expected {quote(self._given)}")
        arrays = {name: take_input(self._inputs[name], value) for name, value in inputs.items()}
        # All are checked before any is set.
        for name, array in arrays.items():
            _check_shape(self._forms[name], array)
        for name, array in arrays.items():
            self._stream.set_input(name, array.shape, array)

    def _get(self, port: Port, is_input: bool) -> Array:
        shape, content = self._stream.get(port.name, is_input)
        return np.frombuffer(content, port.dtype).reshape(shape)
