"""Between NumPy's arrays and the C API's."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# By the C API's names. NumPy has no bfloat16, so such a port takes and gives its bits.
DTYPES: dict[str, np.dtype[Any]] = {
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "f16": np.dtype(np.float16),
    "u8": np.dtype(np.uint8),
    "i8": np.dtype(np.int8),
    "i16": np.dtype(np.int16),
    "i32": np.dtype(np.int32),
    "i64": np.dtype(np.int64),
    "bool": np.dtype(np.bool_),
    "bf16": np.dtype(np.uint16),
}


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def is_torch_bfloat16(value: Any) -> bool:
    return hasattr(value, "detach") and str(getattr(value, "dtype", "")) == "torch.bfloat16"


def to_array(value: Any) -> Array:
    """Shares the memory of a NumPy array, or of a tensor on the CPU that has DLPack.

    A tensor of bfloat16, which NumPy lacks, becomes float32.
    """
    if isinstance(value, np.ndarray):
        return value
    if hasattr(value, "detach") and hasattr(value, "cpu"):
        value = value.detach().cpu()
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value.float() if is_torch_bfloat16(value) else value)
