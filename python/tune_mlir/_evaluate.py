"""`tune eval`."""

from typing import Any, Unpack

from ._compile import CompiledModel
from ._errors import UsageError
from ._job import Job, Source, is_path
from ._options import EvaluateOptions, Path
from ._progress import Progress
from ._samples import Samples


def evaluate(
    source: Source,
    tuned: CompiledModel | Path,
    *,
    validation: Samples,
    progress: Progress = None,
    **options: Unpack[EvaluateOptions],
) -> dict[str, Any]:
    """Measures the error of each output and layer against float, as `tune eval --json` does."""
    with Job(progress) as job:
        job.check_options(options)
        if isinstance(tuned, CompiledModel):
            tuned.save(job.folder / "model.tuned")
            tuned = job.folder / "model.tuned"
        elif not is_path(tuned):
            raise UsageError("the tuned model is neither a path nor what compile() gave")
        files = [job.store_model(source), tuned]
        samples = job.store_samples(validation, "validation")
        return job.run("eval", files, {**options, "validation": samples})
