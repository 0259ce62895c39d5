"""One call into the compiler: its samples, progress, warnings and errors."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from types import FrameType, TracebackType
from typing import Any, Protocol, Self, TypeAlias

from . import _native
from ._errors import TuneWarning, UsageError
from ._keywords import Path
from ._options import to_pairs
from ._progress import Bars, Progress, is_watched
from ._samples import Batch, Samples, is_one_batch, read_batches
from ._torch import is_module, is_torch_model, to_onnx
from ._torch_example import Example


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


class OnnxProgram(Protocol):
    @property
    def model_proto(self) -> Any: ...


class TorchModel(Protocol):
    """A `torch.nn.Module` or an exported program."""

    def named_parameters(self) -> Any: ...


Source: TypeAlias = Path | ModelProto | OnnxProgram | TorchModel
AnyFile: TypeAlias = Path | _native.File


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


class GivenModel:
    """A module becomes a file only once it has seen the samples, which `note` takes."""

    def __init__(self, model: Source) -> None:
        if not (is_path(model) or is_torch_model(model) or hasattr(model, "SerializeToString")):
            raise UsageError(
                f"the model is a {type(model).__name__}, expected a path, an onnx.ModelProto "
                "or a PyTorch model"
            )
        self._model: Any = model
        self._example = Example()

    def note(self, batch: Batch) -> None:
        if is_module(self._model):
            self._example.note(batch)

    def to_file(self, samples: Samples | None = None) -> AnyFile:
        model = self._model
        if isinstance(model, str | os.PathLike):
            return model
        if is_module(model):
            self._example.note_source(samples)
        proto = to_onnx(model, self._example) if is_torch_model(model) else model
        return _native.File("<model>", proto.SerializeToString())


def read_back(file: AnyFile) -> bytes:
    if isinstance(file, _native.File):
        return file.read()
    with open(file, "rb") as stream:
        return stream.read()


def check_readable(name: str, path: Path | None) -> None:
    """For a file that the compiler writes, and whose content is then returned."""
    if path and os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        raise UsageError(f"{name} is read back, so '{path}' cannot be a pipe or a device")


def _count_own_frames() -> int:
    """Counts the calls within this package that lead here."""
    count = 0
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__package__") == __package__:
        count, frame = count + 1, frame.f_back
    return count


class Job:
    """A context manager. The samples that it has taken are gone at its end."""

    def __init__(self, progress: Progress = False, compiler: _native.Compiler | None = None):
        self.compiler = compiler or _native.Compiler()
        self._bars = Bars()
        self._samples: list[_native.Samples] = []
        if progress is None:
            progress = is_watched()
        self.progress = progress if callable(progress) else self._bars if progress else None

    def __enter__(self) -> Self:
        self.compiler.progress = self.progress
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.compiler.progress = self.compiler.metric = None
        self._bars.close()
        self._samples.clear()
        texts = dict.fromkeys(self.compiler.warnings)
        self.compiler.warnings.clear()
        for text in texts:
            warnings.warn(text, TuneWarning, stacklevel=_count_own_frames() + 1)

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Refuses an unknown name before any time goes into reading samples."""
        self.compiler.check_options(to_pairs(options))

    def take_samples(
        self, samples: Samples | None, role: str, note: Callable[[Batch], None] | None = None
    ) -> Path | _native.Samples | None:
        """One array or dict is read in place. An iterable may reuse its arrays, so is copied."""
        if samples is None or isinstance(samples, str | os.PathLike):
            return samples
        taken = _native.Samples(f"<{role}>")
        self._samples.append(taken)
        for number, batch in enumerate(read_batches(samples, role)):
            taken.add(f"{role}[{number}]", batch, is_one_batch(samples))
            if note:
                note(batch)
            if self.progress:
                self.progress(f"reading {role}", number + 1, 0)
        return taken

    def run(self, command: str, files: list[AnyFile], options: Mapping[str, Any]) -> dict[str, Any]:
        """Runs a command of `tune`, and gives its summary."""
        text = self.compiler.run_command(command, files, to_pairs({**options, "json": True}))
        summary: dict[str, Any] = json.loads(text)
        return summary
