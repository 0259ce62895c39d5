"""`tune compile`, and its result."""

import contextlib
import json
import os
import threading
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn, Unpack

from . import _metric, _native
from ._errors import UsageError
from ._job import AnyFile, GivenModel, Job, Source, check_readable, is_path, read_back
from ._keywords import CompileOptions, Path
from ._model import Model
from ._options import to_pairs
from ._progress import Progress
from ._report import Report
from ._samples import Samples


class CompiledModel(Model):
    """What `compile` gives. Printing it shows the summary, and so does a notebook."""

    def __init__(self, compiler: _native.Compiler, report: Report | None) -> None:
        super().__init__(_native.Program(compiler.serialize(), 0))
        self._compiler = compiler
        # The compiler's objects are for one thread at a time.
        self._lock = threading.Lock()
        self._report = report

    def save(self, path: Path) -> None:
        """Writes a `.tuned` file, unless the name ends in .onnx, .tflite, .circle or .mlir."""
        with self._lock, Job(compiler=self._compiler):
            self._compiler.save(path)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `tune compile --json` prints."""
        with self._lock:
            summary: dict[str, Any] = json.loads(self._compiler.get_summary(True))
        return summary

    @property
    def report(self) -> Report:
        """It has the whole trade-off and each layer's sensitivity if `report` was given."""
        if self._report is None:
            with self._lock, Job(compiler=self._compiler):
                self._report = Report(self._compiler.get_report())
        return self._report

    @property
    def ir(self) -> str:
        """The final plan in the `tune` dialect."""
        with self._lock:
            return self._compiler.get_ir()

    def __str__(self) -> str:
        with self._lock:
            return self._compiler.get_summary(False).rstrip()

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a compiled model cannot be pickled; save it, and pickle what load() gives")

    def _to_file(self) -> AnyFile:
        with self._lock:
            return _native.File("<tuned model>", self._compiler.serialize())


def _check_depfile(output: Path | None, inputs: list[object]) -> None:
    if output is None:
        raise UsageError("depfile needs output, which is its target")
    if not all(is_path(value) for value in inputs if value is not None):
        raise UsageError("depfile lists files, so the model, samples and ranges must be paths")


def _check_not_printed_to(paths: list[Any]) -> None:
    for path in filter(is_path, paths):
        with contextlib.suppress(OSError):
            if os.path.samefile(path, "/dev/stdout"):
                raise UsageError(f"'{path}' is standard output, where json prints the summary")


def _has_suffix(path: Path | None, suffix: str) -> bool:
    return path is not None and os.fsdecode(path).lower().endswith(suffix)


def compile(
    model: Source,
    *,
    calibration: Samples | None = None,
    validation: Samples | None = None,
    metric: _metric.Metric | None = None,
    max_metric_drop: float | None = None,
    max_metric_rise: float | None = None,
    progress: Progress = None,
    **options: Unpack[CompileOptions],
) -> CompiledModel:
    """Quantizes a model and tunes it for this CPU, or for that of `device`.

    model: the path of an ONNX, TFLite, circle or `.mlir` file; an `onnx.ModelProto`; or a
        `torch.nn.Module`, exported program or `ONNXProgram`.
    calibration, validation: a path, an array, a dict of arrays, an iterable of batches such as
        a `DataLoader`, or a `CalibrationDataReader`. Each is read once.
    metric: scores a list of samples' outputs, given those samples' numbers. The score may be
        below the float model's by `max_metric_drop`, or above it by `max_metric_rise`.
    progress: whether to show bars, or a function of a task's name, steps done and total steps.
    options: those of `tune compile`, with underscores for hyphens.
    """
    limit = _metric.read_limit(metric, max_metric_drop, max_metric_rise)
    given: dict[str, Any] = dict(options)
    output, depfile, as_json = (
        given.pop(name, None) or None for name in ("output", "depfile", "json")
    )
    if depfile is not None:
        _check_depfile(output, [model, calibration, validation, given.get("ranges")])
    if as_json:
        names = ("save_recipe", "save_mpq_config", "report")
        _check_not_printed_to([output, depfile, *map(given.get, names)])
    if is_path(given.get("report")):
        check_readable("report", given["report"])
    # The compiler's model is not told its output, on which this default depends.
    if _has_suffix(output, ".tflite"):
        given["target"] = given.get("target") or "litert"
    elif _has_suffix(output, ".onnx") and not given.get("recipe"):
        given["target"] = given.get("target") or "onnxruntime"

    with Job(progress) as job:
        if isinstance(given.get("ranges"), Mapping):
            text = json.dumps(given["ranges"], default=float)
            given["ranges"] = _native.File("<ranges>", text.encode())
        if given.get("report") is True:
            given["report"] = _native.File("<report>", b"")
        job.check_options(given)
        source = GivenModel(model)
        given["calibration"] = job.take_samples(calibration, "calibration", source.note)
        given["validation"] = (
            given["calibration"]
            if validation is calibration
            else job.take_samples(validation, "validation", source.note)
        )
        path = source.to_file(validation if calibration is None else calibration)

        whole = {**given, "output": output, "depfile": depfile}
        if output is not None:
            job.compiler.check_compile(path, to_pairs(whole))
        if output is not None and _has_suffix(output, ".circle") and not given.get("target"):
            if limit:
                raise UsageError("metric does not apply to a .circle output, which holds ranges")
            job.run("compile", [path], whole)
            # The copy carries its ranges, which is all that tuning it takes.
            path, output, depfile = output, None, None
            given = {"input_shape": given.get("input_shape")}

        job.compiler.metric = metric and _metric.adapt(metric)
        job.compiler.load(path, to_pairs(given), limit)
        job.compiler.tune()
        if output is not None:
            job.compiler.save(output)
            if depfile is not None:
                job.compiler.save_depfile(depfile, output)
        page = read_back(given["report"]).decode(errors="replace") if given.get("report") else None
        compiled = CompiledModel(job.compiler, Report(page) if page else None)
    if as_json:
        print(json.dumps(compiled.summary, indent=2))
    return compiled
