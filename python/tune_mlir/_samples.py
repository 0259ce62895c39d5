"""Turns what holds samples in Python into a stream of batches."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np

from ._arrays import DTYPES, Array, is_array, to_array
from ._errors import UsageError
from ._keywords import Path

# A larger array is converted in a temporary file, since it may be mapped from one itself.
_MOST_BYTES_TO_COPY = 64 << 20
_TYPE_NAMES = {dtype: name for name, dtype in DTYPES.items() if name != "bf16"}

# The name, element type and contiguous array of each input.
Batch: TypeAlias = list[tuple[str, str, Array]]


class SupportsArray(Protocol):
    def __array__(self) -> Array: ...


class DataReader(Protocol):
    """Such as ONNX Runtime's `CalibrationDataReader`."""

    def get_next(self) -> Mapping[str, Any] | None: ...


class Dataset(Protocol):
    def __getitem__(self, index: int, /) -> Any: ...


Samples: TypeAlias = Path | SupportsArray | Mapping[str, Any] | DataReader | Iterable[Any] | Dataset


def _is_labelled(samples: Any) -> bool:
    """Whether it is `(x, y)`: all samples, and a class number for each."""
    if not (isinstance(samples, tuple) and len(samples) == 2 and all(map(is_array, samples))):
        return False
    first, second = (tuple(getattr(one, "shape", ())) for one in samples)
    return len(first) > 1 and second == first[:1] and to_array(samples[1]).dtype.kind in "iu"


def _are_labels(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(isinstance(one, int | np.integer) for one in value)
    return is_array(value) or isinstance(value, int)


def is_one_batch(samples: Any) -> bool:
    return is_array(samples) or isinstance(samples, Mapping) or _is_labelled(samples)


def _iterate(samples: Any, role: str) -> Iterator[Any]:
    if is_one_batch(samples):
        yield samples
    elif hasattr(samples, "get_next"):
        while batch := samples.get_next():
            yield batch
    elif hasattr(samples, "__iter__"):
        yield from samples
    elif hasattr(samples, "__getitem__") and hasattr(samples, "__len__"):
        # A data set need not raise IndexError at its end.
        yield from (samples[index] for index in range(len(samples)))
    else:
        raise UsageError(
            f"{role} is a {type(samples).__name__}, expected a path, an array, a dict of arrays, "
            "an iterable of those, or a reader with get_next()"
        )


def _name_arrays(batch: Any, place: str) -> Mapping[str, Any]:
    if isinstance(batch, Mapping) and batch:
        return batch
    # The only array besides the labels serves a model's only input under any name.
    if is_array(batch):
        return {"input": batch}
    is_pair = isinstance(batch, tuple | list) and len(batch) in {1, 2}
    if is_pair and (is_array(batch[0]) or isinstance(batch[0], Mapping)):
        arrays = dict(_name_arrays(batch[0], place))
        # Other targets, such as boxes or texts, are for a metric to look up.
        if len(batch) == 2 and _are_labels(batch[1]):
            arrays["labels"] = batch[1]
        return arrays
    size = f" of {len(batch)}" if isinstance(batch, tuple | list | Mapping) else ""
    raise UsageError(
        f"{place} is a {type(batch).__name__}{size}, expected an array, a dict of arrays by "
        "input name, or a pair of one of those and labels"
    )


def _find_stored_type(array: Array) -> np.dtype[Any] | None:
    native = array.dtype.newbyteorder("=")
    if native in _TYPE_NAMES:
        return native
    if native.kind == "f" or native.name == "bfloat16":
        return DTYPES["f32"]
    return DTYPES["i64"] if native.kind == "u" else None


def _copy_to_disk(source: Any, dtype: np.dtype[Any]) -> Array:
    """Goes slice by slice, since `source` may itself be larger than memory."""
    with tempfile.TemporaryFile() as file:
        copy: Array = np.memmap(file, dtype, "w+", shape=tuple(source.shape))
    rows = max(_MOST_BYTES_TO_COPY * len(copy) // copy.nbytes, 1)
    for first in range(0, len(copy), rows):
        copy[first : first + rows] = source[first : first + rows]
    return copy


def _open_array(value: Any) -> Array:
    """An array of h5py, Zarr or Dask holds no data until it is sliced."""
    dtype = getattr(value, "dtype", None)
    if (
        isinstance(dtype, np.dtype)
        and dtype.kind in "biuf"
        and not isinstance(value, np.ndarray)
        and math.prod(value.shape) * dtype.itemsize > _MOST_BYTES_TO_COPY
    ):
        return _copy_to_disk(value, dtype)
    return to_array(value)


def _convert(array: Array, dtype: np.dtype[Any]) -> Array:
    if array.dtype == dtype and array.flags.c_contiguous:
        return array
    if array.nbytes <= _MOST_BYTES_TO_COPY:
        return array.astype(dtype, order="C")
    return _copy_to_disk(array, dtype)


def _read_batch(batch: Any, place: str) -> Batch:
    arrays = []
    named = _name_arrays(batch, place)
    for name, value in named.items():
        try:
            array = _open_array(value)
        except (TypeError, ValueError) as error:
            # Such as a list of boxes for each image. If an input needs it, the compiler says so.
            if len(named) > 1 and not is_array(value):
                continue
            raise UsageError(f"{place}: '{name}' is not an array: {error}") from None
        if array.size == 0 and len(named) > 1:
            continue
        dtype = _find_stored_type(array)
        # As in an .npz file, what no input takes is ignored, such as a sample's text.
        if dtype is None:
            continue
        if array.dtype.kind == "u" and array.itemsize == 8 and array.max(initial=0) >> 63:
            raise UsageError(f"{place}: '{name}' has a value that int64 cannot hold")
        arrays.append((str(name), _TYPE_NAMES[dtype], _convert(array, dtype)))
    if not arrays:
        raise UsageError(f"{place} has no array of real numbers, integers or bools")
    return arrays


def read_batches(samples: Any, role: str) -> Iterator[Batch]:
    for number, batch in enumerate(_iterate(samples, role)):
        yield _read_batch(batch, f"{role}: batch {number}")
