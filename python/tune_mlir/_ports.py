"""A model's inputs and outputs, and the arrays that they take."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import DTYPES, Array, is_torch_bfloat16, to_array
from ._errors import UsageError


@dataclass(frozen=True)
class Port:
    """An input or an output. If it is quantized, real = scale * (stored - zero_point)."""

    name: str
    type: str  # Such as "f32" or "u8".
    shape: tuple[int, ...]  # Along an open axis, the size that was tuned.
    scale: float  # 0 unless it is quantized.
    zero_point: int
    symbols: tuple[str | None, ...] = ()  # For each axis, its formula if it is open.
    sized_by_run: bool = False  # Whether an output has a size that the model reads from data.

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of its arrays; for "bf16", they hold its bits as uint16."""
        return DTYPES[self.type]


def quote(names: Iterable[object]) -> str:
    return ", ".join(map(repr, names)) or "none"


def check_type(kind: str, port: Port, array: Array) -> None:
    if array.dtype != port.dtype:
        hint = f" with scale {port.scale:g} and zero point {port.zero_point}" if port.scale else ""
        hint = ", the bits of bfloat16" if port.type == "bf16" else hint
        raise UsageError(
            f"{kind} '{port.name}' has type {array.dtype}, expected {port.dtype}{hint}"
        )


def take_input(port: Port, value: Any) -> Array:
    array = to_array(value)
    if is_torch_bfloat16(value):
        if port.type != "bf16":
            raise UsageError(f"input '{port.name}' has type bfloat16, expected {port.dtype}")
        array = (array.view(np.uint32) >> 16).astype(np.uint16)
    if port.type == "bf16" and array.dtype.name == "bfloat16":
        array = array.view(np.uint16)
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    check_type("input", port, array)
    return array
