"""Quantizes a trained model and tunes it for this CPU or another.

model = tune_mlir.compile("resnet50.onnx", calibration=samples, min_sqnr=25)
outputs = model.run({"input": x})
model.save("resnet50.tuned")
"""

from . import _native
from ._calibrate import calibrate
from ._compile import CompiledModel, compile
from ._errors import BadInputError, Error, TuneWarning, UsageError
from ._evaluate import evaluate
from ._ir import import_model, run_passes
from ._job import Source
from ._keywords import CalibrateOptions, CompileOptions, EvaluateOptions, ShapeOptions
from ._metric import Metric
from ._model import EntryPoint, Model, load
from ._ports import Port
from ._progress import Progress
from ._report import Report
from ._samples import Samples
from ._session import Session

__version__ = _native.get_version()

__all__ = [
    "BadInputError",
    "CalibrateOptions",
    "CompileOptions",
    "CompiledModel",
    "EntryPoint",
    "Error",
    "EvaluateOptions",
    "Metric",
    "Model",
    "Port",
    "Progress",
    "Report",
    "Samples",
    "Session",
    "ShapeOptions",
    "Source",
    "TuneWarning",
    "UsageError",
    "calibrate",
    "compile",
    "evaluate",
    "import_model",
    "load",
    "run_passes",
]
