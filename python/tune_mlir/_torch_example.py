"""The batch of samples that a PyTorch module is traced with."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ._arrays import Array
from ._errors import BadInputError, UsageError
from ._samples import Batch, is_one_batch, read_batches


def _read_file(path: str) -> Any:
    try:
        stored = np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise BadInputError(f"{path}: {error}") from None
    if isinstance(stored, np.ndarray):
        return stored
    arrays = {}
    with stored:
        for name in stored:
            # An array of objects is no input.
            with suppress(ValueError):
                arrays[name] = stored[name]
    return arrays


class Example:
    """The first batch of samples, and the axes along which others differ from it."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.open_axes: dict[str, set[int]] = {}
        # Whether each array is one sample with no batch axis. None if only the module can tell.
        self.lacks_axis: bool | None = None

    def note(self, batch: Batch) -> None:
        for name, _, array in batch:
            first = self.arrays.get(name)
            if first is None:
                # An iterable may reuse its arrays.
                first = self.arrays[name] = array if array.nbytes > 64 << 20 else array.copy()
            sizes = zip(reversed(first.shape), reversed(array.shape), strict=False)
            axes = {-n for n, (one, other) in enumerate(sizes, 1) if one != other}
            self.open_axes.setdefault(name, set()).update(axes)
            # The export would take a size of 1 as fixed.
            if any(first.shape[axis] < 2 <= array.shape[axis] for axis in axes):
                self.arrays[name] = array.copy()

    def note_source(self, samples: Any) -> None:
        """Takes what the batches came from, once they are noted."""
        data = sys.modules["torch"].utils.data
        labels = self.arrays.get("labels")
        if isinstance(samples, str | os.PathLike):
            if (path := os.fsdecode(samples)).endswith((".npy", ".npz")):
                self.note(next(read_batches(_read_file(path), path)))
            self.lacks_axis = False
        elif isinstance(samples, data.DataLoader) and samples.batch_sampler is not None:
            self.lacks_axis = False
        elif isinstance(samples, data.Dataset) or (labels is not None and labels.ndim == 0):
            self.lacks_axis = True
        elif is_one_batch(samples) or all(x.shape[:1] == (1,) for x in self.arrays.values()):
            self.lacks_axis = False


def call_with(inputs: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The one with no name goes by position."""
    return (inputs[""],) if "" in inputs else (), {key: x for key, x in inputs.items() if key}


def _run(module: Any, arrays: Mapping[str, Array]) -> tuple[dict[str, Any], Any]:
    torch = sys.modules["torch"]
    weight = next((one for one in module.parameters() if one.is_floating_point()), torch.empty(0))
    inputs = {}
    for name, array in arrays.items():
        tensor = torch.tensor(array, device=weight.device)
        inputs[name] = tensor.to(weight.dtype) if tensor.is_floating_point() else tensor
    args, kwargs = call_with(inputs)
    before = {name: (buffer, buffer.clone()) for name, buffer in module.named_buffers()}
    try:
        with torch.no_grad():
            return inputs, module(*args, **kwargs)
    finally:
        changed = [
            name
            for name, (buffer, copy) in before.items()
            if module.get_buffer(name) is not buffer or not _are_close(buffer, copy, 0)
        ]
        for name in changed:
            owner, _, own = name.rpartition(".")
            setattr(module.get_submodule(owner), own, before[name][0].copy_(before[name][1]))
        if changed:
            raise UsageError(f"forward changes the buffers {changed}; pass state in and out")


def _are_close(one: Any, other: Any, tolerance: float | None = None) -> bool:
    try:
        sys.modules["torch"].testing.assert_close(
            one, other, rtol=tolerance, atol=tolerance, equal_nan=True
        )
    except (AssertionError, TypeError):
        return False
    return True


def try_out(
    module: Any, arrays: Mapping[str, Array], lacks_axis: bool | None
) -> tuple[dict[str, Any], Any]:
    """A batch of two that the module takes, and its result. `lacks_axis` says what to try first."""
    runs, errors = [], []
    for adds_axis in (True, False) if lacks_axis else (False, True):
        batch = {
            name: (x[None] if adds_axis or x.ndim == 0 else x)[[0, -1]]
            for name, x in arrays.items()
        }
        try:
            runs.append(_run(module, batch))
        except UsageError:
            raise
        except (RuntimeError, ValueError, IndexError, TypeError, AssertionError) as error:
            errors.append(error)
        if runs and lacks_axis is not None:
            break
    if not runs:
        raise BadInputError(f"the module does not take the first samples: {errors[0]}") from errors[
            0
        ]
    if len(runs) == 2 and not _agree(_run(module, arrays)[1], runs[1][1]):
        shapes = ", ".join(str(x.shape) for x in arrays.values())
        raise UsageError(
            f"the module takes the first samples, of shape {shapes}, both as a batch and as one "
            "sample; give them as one array, a DataLoader or a Dataset"
        )
    return runs[0]


def _agree(alone: Any, batched: Any) -> bool:
    """Whether a result is the first item of a batch's."""
    if isinstance(alone, Mapping):
        return _agree(list(alone.values()), list(batched.values()))
    if isinstance(alone, list | tuple):
        return all(map(_agree, alone, batched))
    return not hasattr(alone, "shape") or (batched.ndim > 0 and _are_close(alone, batched[0], 1e-3))
