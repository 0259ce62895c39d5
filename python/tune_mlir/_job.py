"""One call into the compiler: its temporary files, progress, warnings and errors."""

import json
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path as FilePath
from types import FrameType, TracebackType
from typing import Any, Protocol, Self, TypeAlias

from . import _native
from ._errors import Error, TuneWarning, UsageError
from ._keywords import Path
from ._options import to_pairs
from ._progress import Bars, Progress, is_watched
from ._samples import Samples, read_batches


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


Source: TypeAlias = Path | ModelProto


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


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
    """A context manager. What it stores is gone at its end."""

    def __init__(self, progress: Progress = False, compiler: _native.Compiler | None = None):
        self.compiler = compiler or _native.Compiler()
        self._bars = Bars()
        if progress is None:
            progress = is_watched()
        self.progress = progress if callable(progress) else self._bars if progress else None

    def __enter__(self) -> Self:
        self._temporary = tempfile.TemporaryDirectory(prefix="tune-")
        self.folder = FilePath(self._temporary.name)
        self.compiler.progress = self.progress
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.compiler.progress = self.compiler.metric = None
        self._bars.close()
        self._temporary.cleanup()
        if isinstance(error, Error):
            error.args = (self._shorten(str(error)),)
        texts = dict.fromkeys(map(self._shorten, self.compiler.warnings))
        self.compiler.warnings.clear()
        for text in texts:
            warnings.warn(text, TuneWarning, stacklevel=_count_own_frames() + 1)

    def _shorten(self, message: str) -> str:
        """Leaves the names of temporary files, which say what they stand for."""
        return message.replace(f"{self.folder}{os.sep}", "")

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Refuses an unknown name before any time goes into reading samples."""
        self.compiler.check_options(to_pairs(options))

    def write(self, name: str, content: bytes) -> FilePath:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        return path

    def store_model(self, model: Source) -> Path:
        if isinstance(model, str | os.PathLike):
            return model
        if not hasattr(model, "SerializeToString"):
            raise UsageError(
                f"the model is a {type(model).__name__}, expected a path or an onnx.ModelProto"
            )
        return self.write("model.onnx", model.SerializeToString())

    def store_samples(self, samples: Samples | None, role: str) -> Path | None:
        if samples is None or isinstance(samples, str | os.PathLike):
            return samples

        def read() -> Iterator[Any]:
            for done, batch in enumerate(read_batches(samples, role), 1):
                yield batch
                if self.progress:
                    self.progress(f"reading {role}", done, 0)

        self.compiler.save_samples(self.folder / role, read())
        return self.folder / role

    def run(self, command: str, files: list[Path], options: Mapping[str, Any]) -> dict[str, Any]:
        """Runs a command of `tune`, and gives its summary."""
        text = self.compiler.run_command(command, files, to_pairs({**options, "json": True}))
        summary: dict[str, Any] = json.loads(text)
        return summary
