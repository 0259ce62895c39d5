"""`tune eval`."""

from typing import Any, Unpack

from ._errors import UsageError
from ._job import Job, Source, is_path
from ._keywords import EvaluateOptions, Path
from ._model import Model
from ._progress import Progress
from ._samples import Samples


def evaluate(
    source: Source,
    tuned: Model | Path,
    *,
    validation: Samples,
    progress: Progress = None,
    **options: Unpack[EvaluateOptions],
) -> dict[str, Any]:
    """Measures the error of each output and layer against float, as `tune eval --json` does."""
    with Job(progress) as job:
        job.check_options(options)
        if isinstance(tuned, Model):
            tuned = tuned._store(job)
        elif not is_path(tuned):
            raise UsageError(f"tuned is a {type(tuned).__name__}, expected a path or a Model")
        files = [job.store_model(source), tuned]
        samples = job.store_samples(validation, "validation")
        return job.run("eval", files, {**options, "validation": samples})
