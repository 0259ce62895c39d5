"""`tune calibrate`, in one process or in shards on an executor."""

import contextlib
import json
import math
import os
import pathlib
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeAlias, Unpack

import numpy as np

from . import _native
from ._arrays import DTYPES
from ._errors import Error, UsageError
from ._job import AnyFile, GivenModel, Job, Source, check_readable, read_back
from ._keywords import CalibrateOptions, DataOptions, Path, ShapeOptions
from ._options import select, to_pairs
from ._progress import Progress
from ._samples import Batch, Samples

_DEFAULT_SHARDS = 8
# Of samples that travel with their shards: about the most in one, and in all that are under way.
_SHARD_BYTES = 64 << 20
_PENDING_BYTES = 1 << 30

# The name, element type and shape of each array of a batch.
_Outline: TypeAlias = list[tuple[str, str, tuple[int, ...]]]


@dataclass(frozen=True)
class _Shard:
    """What a worker needs. The model is a path, or IR."""

    model: str | bytes
    options: Mapping[str, Any]
    # By their numbers in the whole data.
    batches: Mapping[int, Batch] = field(default_factory=dict)

    def count_bytes(self) -> int:
        """Without the model, of which all shards share one copy in this process."""
        return sum(array.nbytes for batch in self.batches.values() for _, _, array in batch)


def _run_shard(shard: _Shard) -> bytes:
    """Gives the shard's statistics."""
    with Job() as job:
        model: AnyFile = (
            _native.File("<model>.mlir", shard.model)
            if isinstance(shard.model, bytes)
            else shard.model
        )
        statistics = _native.File("<statistics>", b"")
        options = {**shard.options, "save_statistics": statistics}
        if shard.batches:
            options["calibration"] = samples = _native.Samples("<calibration>")
            for number, batch in shard.batches.items():
                samples.add(f"calibration[{number}]", batch, True)
        try:
            job.run("calibrate", [model], options)
        except Error as error:
            if shard.batches and "shard" not in options:
                error.args = (f"in the shard from calibration[{min(shard.batches)}] on: {error}",)
            raise
        finally:
            # The merge gives them again, with the samples' numbers in the whole data.
            job.compiler.warnings.clear()
        return statistics.read()


def _locate(path: Path) -> str:
    """A worker may have another working directory. The word `random` is no path."""
    return os.path.abspath(path) if os.path.exists(path) and path != "random" else os.fspath(path)


def _group_batches(outlines: list[_Outline], count: int) -> list[range]:
    total = len(outlines)
    size = sum(
        math.prod(shape) * DTYPES[kind].itemsize for batch in outlines for _, kind, shape in batch
    )
    # A batch on its own would be read like an .npz file, whose samples are never padded.
    count = max(min(max(count, size // _SHARD_BYTES + 1), total // 2), 1)
    return [range(total * i // count, total * (i + 1) // count) for i in range(count)]


def _plan_shards(
    job: Job, model: AnyFile, given: Mapping[str, Any], outlines: list[_Outline], count: int
) -> tuple[int, Iterator[_Shard]]:
    """Gives their number, and the shards, each of which reads its batches when its turn comes."""
    data = given["calibration"]
    options = {**select(given, DataOptions), "skip_non_finite": given.get("skip_non_finite")}
    if outlines or isinstance(model, _native.File):
        # IR has the weights, and the sizes that all samples together give the inputs.
        importing = {**select(given, ShapeOptions, DataOptions), "calibration": data}
        job.compiler.load(model, to_pairs(importing), None)
        sent: str | bytes = job.compiler.get_ir().encode(errors="surrogateescape")
    else:
        sent = _locate(model)
        options |= select(given, ShapeOptions)

    def read(numbers: range) -> dict[int, Batch]:
        batches = {
            number: [(name, kind, np.empty(shape, DTYPES[kind])) for name, kind, shape in outline]
            for number, outline in zip(numbers, outlines[numbers.start :], strict=False)
        }
        for number, batch in batches.items():
            for place, (_, _, array) in enumerate(batch):
                data.read(number, place, array)
        return batches

    groups = _group_batches(outlines, count)
    if len(groups) > 1:
        return len(groups), (_Shard(sent, options, read(numbers)) for numbers in groups)
    # There are too few batches to deal out, so each shard takes its part of all, as of a path.
    batches = read(groups[0])
    if not outlines:
        options["calibration"] = _locate(data)
    parts = (f"{number + 1}/{count}" for number in range(count))
    return count, (_Shard(sent, {**options, "shard": part}, batches) for part in parts)


def _gather(
    job: Job, executor: Executor, folder: str, total: int, shards: Iterator[_Shard]
) -> list[pathlib.Path]:
    """Runs the shards, and gives their statistics in order: as files, since there may be many."""
    files = [pathlib.Path(folder, f"shard {number + 1}") for number in range(total)]
    pending: dict[Future[bytes], tuple[int, int]] = {}
    done = 0

    def collect() -> None:
        nonlocal done
        for future in wait(pending, return_when="FIRST_COMPLETED").done:
            number, _ = pending.pop(future)
            files[number].write_bytes(future.result())
            done += 1
            if job.progress:
                job.progress("calibrating shards", done, total)

    try:
        for number, shard in enumerate(shards):
            pending[executor.submit(_run_shard, shard)] = number, shard.count_bytes()
            while sum(size for _, size in pending.values()) > _PENDING_BYTES:
                collect()
        while pending:
            collect()
    finally:
        for future in pending:
            future.cancel()
    return files


def calibrate(
    model: Source,
    *,
    calibration: Samples,
    executor: Executor | None = None,
    shards: int | None = None,
    progress: Progress = None,
    **options: Unpack[CalibrateOptions],
) -> dict[str, Any]:
    """Measures each tensor's range, and gives the content of a ranges file, for `compile`.

    With an `executor`, the samples are run there in `shards` parts, and the result is the same.
    Its workers need this package, and must see the paths that are given here. Samples and models
    that are not paths are sent to them. `options` are those of `tune calibrate`.
    """
    if shards is not None and executor is None:
        raise UsageError("shards has no effect without executor")
    if shards is not None and shards < 1:
        raise UsageError(f"shards is {shards}, expected 1 or more")
    check_readable("output", options.get("output"))
    outlines: list[_Outline] = []
    source = GivenModel(model)

    def note(batch: Batch) -> None:
        source.note(batch)
        outlines.append([(name, kind, array.shape) for name, kind, array in batch])

    with Job(progress) as job, contextlib.ExitStack() as stack:
        job.check_options(options)
        given: dict[str, Any] = dict(options)
        given["calibration"] = job.take_samples(calibration, "calibration", note)
        path = source.to_file(calibration)
        given["output"] = options.get("output") or _native.File("<ranges>", b"")
        if executor is not None:
            if options.get("output"):
                # A compile reads the same files, so its check spares the shards a wasted run.
                reading = select(given, ShapeOptions, DataOptions)
                files = {"calibration": given["calibration"], "save_recipe": given["output"]}
                job.compiler.check_compile(path, to_pairs(reading | files))
            planned = _plan_shards(job, path, given, outlines, shards or _DEFAULT_SHARDS)
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tune-"))
            given["statistics"] = _gather(job, executor, folder, *planned)
            given["skip_non_finite"] = False
        job.run("calibrate", [path], given)
        ranges: dict[str, Any] = json.loads(read_back(given["output"]))
        return ranges
