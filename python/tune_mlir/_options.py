"""Keywords, and their spelling on the command line. The compiler alone checks their meaning."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._errors import UsageError
from ._keywords import MODES, REPEATED, SHAPES
from ._native import File, Samples

Pairs: TypeAlias = list[tuple[str, str | File | Samples | None]]


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes)


def _spell(name: str, value: Any) -> str:
    if isinstance(value, np.ndarray):
        value = value.ravel()
    if _is_list(value):
        return ("x" if name in SHAPES else ",").join(_spell(name, item) for item in value)
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if name == "input_value" and isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        return str(value)
    raise UsageError(f"option '{name}' has a {type(value).__name__}, expected text or numbers")


def _spell_all(name: str, value: Any) -> Iterator[str | File | Samples | None]:
    if isinstance(value, File | Samples):
        yield value
    elif isinstance(value, bool | np.bool_):
        if name in MODES:
            yield "on" if value else "off"
        elif value:
            yield None
    elif isinstance(value, Mapping) and name in REPEATED:
        yield from (f"{key}={_spell(name, item)}" for key, item in value.items())
    elif _is_list(value) and name in REPEATED:
        # Each item is the option once more. In other options they form one list.
        yield from (_spell(name, item) for item in value)
    elif value is not None:
        yield _spell(name, value)


def to_pairs(options: Mapping[str, Any]) -> Pairs:
    """For the C API. None and False leave an option out."""
    return [(name, text) for name, value in options.items() for text in _spell_all(name, value)]


def select(options: Mapping[str, Any], *groups: type) -> dict[str, Any]:
    """Those of `options` that are in one of the TypedDicts."""
    return {
        name: value
        for name, value in options.items()
        if any(name in group.__annotations__ for group in groups)
    }
