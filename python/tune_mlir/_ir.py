"""Models as IR, and passes on it."""

from collections.abc import Sequence
from typing import Unpack

from ._job import GivenModel, Job, Source
from ._keywords import ShapeOptions
from ._options import to_pairs
from ._progress import Progress


def import_model(model: Source, **options: Unpack[ShapeOptions]) -> str:
    """Gives a model's IR in the `tune` dialect, before any pass."""
    with Job() as job:
        job.compiler.load(GivenModel(model).to_file(), to_pairs(options), None)
        return job.compiler.get_ir()


def run_passes(ir: str, pipeline: str | Sequence[str], *, progress: Progress = None) -> str:
    """Runs passes on IR as `tune-opt` does, such as "tune-fuse,tune-calibrate{data=a.npz}"."""
    with Job(progress) as job:
        return job.compiler.run_passes(
            ir.encode(errors="surrogateescape"),
            pipeline if isinstance(pipeline, str) else ",".join(pipeline),
        )
