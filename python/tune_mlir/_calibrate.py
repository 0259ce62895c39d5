"""`tune calibrate`, in one process or in shards on an executor."""

import json
import os
import pathlib
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass, field
from typing import Any, Unpack

from ._errors import Error, UsageError
from ._job import Job, Source, check_readable
from ._keywords import CalibrateOptions, DataOptions, Path, ShapeOptions
from ._options import select, to_pairs
from ._progress import Progress
from ._samples import Samples

_DEFAULT_SHARDS = 8
# Of samples that travel with their shards: about the most in one, and in all that are under way.
_SHARD_BYTES = 64 << 20
_PENDING_BYTES = 1 << 30


@dataclass(frozen=True)
class _Shard:
    """What a worker needs. The model is a path, or IR."""

    model: str | bytes
    options: Mapping[str, Any]
    batches: Mapping[str, bytes] = field(default_factory=dict)

    def count_bytes(self) -> int:
        """Without the model, of which all shards share one copy in this process."""
        return sum(map(len, self.batches.values()))


def _run_shard(shard: _Shard) -> bytes:
    """Gives the shard's statistics."""
    with Job() as job:
        model: Path = (
            job.write("model.mlir", shard.model) if isinstance(shard.model, bytes) else shard.model
        )
        options = {**shard.options, "save_statistics": job.folder / "statistics"}
        for name, content in shard.batches.items():
            options["calibration"] = job.write(f"calibration/{name}", content).parent
        try:
            job.run("calibrate", [model], options)
        except Error as error:
            if shard.batches and "shard" not in options:
                error.args = (f"in the shard that starts at {next(iter(shard.batches))}: {error}",)
            raise
        finally:
            # The merge gives them again, with the samples' numbers in the whole data.
            job.compiler.warnings.clear()
        return (job.folder / "statistics").read_bytes()


def _locate(path: Path) -> str:
    """A worker may have another working directory. The word `random` is no path."""
    return os.path.abspath(path) if os.path.exists(path) and path != "random" else os.fspath(path)


def _group_batches(folder: pathlib.Path, count: int) -> list[list[pathlib.Path]]:
    files = sorted(folder.iterdir(), key=lambda file: int(file.name.partition(".")[0]))
    size = sum(file.stat().st_size for file in files)
    # A batch on its own would be read like an .npz file, whose samples are never padded.
    count = max(min(max(count, size // _SHARD_BYTES + 1), len(files) // 2), 1)
    return [files[len(files) * i // count : len(files) * (i + 1) // count] for i in range(count)]


def _plan_shards(
    job: Job, model: Path, given: Mapping[str, Any], count: int
) -> tuple[int, Iterator[_Shard]]:
    """Gives their number, and the shards, each of which reads its batches when its turn comes."""
    data = given["calibration"]
    options = {**select(given, DataOptions), "skip_non_finite": given.get("skip_non_finite")}
    is_stored = data == job.folder / "calibration"
    if is_stored or model == job.folder / "model.onnx":
        # IR has the weights, and the sizes that all samples together give the inputs.
        importing = {**select(given, ShapeOptions, DataOptions), "calibration": data}
        job.compiler.load(model, to_pairs(importing), None)
        sent: str | bytes = job.compiler.get_ir().encode(errors="surrogateescape")
    else:
        sent = _locate(model)
        options |= select(given, ShapeOptions)

    def read(files: list[pathlib.Path]) -> dict[str, bytes]:
        return {file.name: file.read_bytes() for file in files}

    groups = _group_batches(data, count) if is_stored else [[]]
    if len(groups) > 1:
        return len(groups), (_Shard(sent, options, read(files)) for files in groups)
    # There are too few batches to deal out, so each shard takes its part of all, as of a path.
    batches = read(groups[0])
    options["calibration"] = _locate(data)
    parts = (f"{number + 1}/{count}" for number in range(count))
    return count, (_Shard(sent, {**options, "shard": part}, batches) for part in parts)


def _gather(job: Job, executor: Executor, total: int, shards: Iterator[_Shard]) -> list[Path]:
    """Runs the shards, and gives the files of their statistics in order."""
    files: list[Path] = [job.folder / f"shard {number + 1}" for number in range(total)]
    pending: dict[Future[bytes], tuple[int, int]] = {}
    done = 0

    def collect() -> None:
        nonlocal done
        for future in wait(pending, return_when="FIRST_COMPLETED").done:
            number, _ = pending.pop(future)
            pathlib.Path(files[number]).write_bytes(future.result())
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
    with Job(progress) as job:
        job.check_options(options)
        path = job.store_model(model)
        given: dict[str, Any] = dict(options)
        given["calibration"] = job.store_samples(calibration, "calibration")
        given["output"] = options.get("output") or job.folder / "ranges.json"
        if executor is not None:
            if options.get("output"):
                # A compile reads the same files, so its check spares the shards a wasted run.
                reading = select(given, ShapeOptions, DataOptions)
                files = {"calibration": given["calibration"], "save_recipe": given["output"]}
                job.compiler.check_compile(path, to_pairs(reading | files))
            planned = _plan_shards(job, path, given, shards or _DEFAULT_SHARDS)
            given |= {"statistics": _gather(job, executor, *planned), "skip_non_finite": False}
        job.run("calibrate", [path], given)
        ranges: dict[str, Any] = json.loads(pathlib.Path(given["output"]).read_bytes())
        return ranges
