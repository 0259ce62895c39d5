"""Errors, progress, child processes and the files that the benchmark keeps."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


class BenchmarkError(Exception):
    """A failure that the user can act on; it is shown without a stack trace."""


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run_json(*command: str | Path | int | float) -> dict[str, Any]:
    """Runs a command that prints one JSON object."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchmarkError(f"{words} exited with status {done.returncode}:\n{done.stderr}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def digest(*parts: Path | str | bytes) -> str:
    """A short name for some inputs: files by their content, strings and bytes."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
        else:
            total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()[:12]


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Has `make` write `path` unless it exists. An interrupted `make` leaves nothing there.

    Callers put a digest of the inputs in the path, so a file that exists is never stale.
    """
    if not path.exists():
        progress(f"making {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".partial{path.suffix}")
        try:
            make(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    return path
