"""`tune eval`."""

from typing import Any, Unpack

from ._errors import UsageError
from ._job import GivenModel, Job, Source, is_path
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
    if not (is_path(tuned) or isinstance(tuned, Model)):
        raise UsageError(f"tuned is a {type(tuned).__name__}, expected a path or a Model")
    with Job(progress) as job:
        job.check_options(options)
        given = GivenModel(source)
        samples = job.take_samples(validation, "validation", given.note)
        files = [given.to_file(validation), tuned._to_file() if isinstance(tuned, Model) else tuned]
        return job.run("eval", files, {**options, "validation": samples})
