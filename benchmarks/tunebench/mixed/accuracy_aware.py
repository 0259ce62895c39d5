"""NNCF's accuracy-aware quantization, run on OpenVINO's own kernels."""

import contextlib
import logging
import statistics
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nncf
import openvino
from nncf.quantization import advanced_parameters as advanced

from .. import machine
from ..int8.nncf_peer import ESTIMATORS, serialize
from ..int8.task import Sample, Task, read_samples
from ..latency import MIN_RUNS
from ..oracles import OnnxRuntime
from ..support import cached, digest
from . import errors
from .errors import Answer

VERSIONS = f"NNCF {nncf.__version__}, OpenVINO {openvino.__version__.partition('-')[0]}"
RANKING_SAMPLES = 16
# Of its own int8 model's error, as with ONE's default ratio.
ERROR_SHARE = 0.5
# With SmoothQuant, MiniLM's output is ruined even after NNCF has returned every layer to float.
NO_SMOOTHING = -1


def float_answers(task: Task) -> list[Answer]:
    model = OnnxRuntime(task.onnx)
    return [list(model.run(sample).values()) for sample in read_samples(task.evaluation)]


def quantize(task: Task) -> Path:
    """Has NNCF return layers to float until it has halved its mean absolute error."""
    samples = read_samples(task.evaluation)
    measured: list[float] = []

    def validate(model: Any, cases: Iterable[tuple[Sample, Answer]]) -> tuple[float, list[float]]:
        pairs = [(expected, list(model(sample).to_tuple())) for sample, expected in cases]
        each = [errors.mean_absolute([expected], [found]) for expected, found in pairs]
        error = errors.mean_absolute(*zip(*pairs, strict=True))
        # On all samples, NNCF scores the float model first, and then its int8 one.
        if len(pairs) == len(samples):
            measured.append(error)
        share = error / measured[1] if len(measured) > 1 else 0.0
        return 1 - share, [-error for error in each]

    def make(path: Path) -> None:
        cases = list(zip(samples, float_answers(task), strict=True))
        calibration = read_samples(task.calibration)
        # Its 7-bit weights cost accuracy, and are needed only where sums saturate.
        saturates = "avx2" in features and "vnni" not in features
        nncf.set_log_level(logging.ERROR)
        with contextlib.redirect_stdout(sys.stderr):
            quantized = nncf.quantize_with_accuracy_control(
                openvino.convert_model(task.onnx),
                nncf.Dataset(calibration),
                nncf.Dataset(cases, lambda case: case[0]),
                validate,
                max_drop=ERROR_SHARE,
                preset=nncf.QuantizationPreset.MIXED,
                subset_size=len(calibration),
                # As was best in the accuracy benchmark: fast for transformers, full for CNNs.
                fast_bias_correction=task.is_transformer,
                model_type=nncf.ModelType.TRANSFORMER if task.is_transformer else None,
                advanced_quantization_parameters=advanced.AdvancedQuantizationParameters(
                    overflow_fix=advanced.OverflowFix("enable" if saturates else "disable"),
                    activations_range_estimator_params=ESTIMATORS["histogram"],
                    smooth_quant_alphas=advanced.AdvancedSmoothQuantParameters(matmul=NO_SMOOTHING),
                ),
                advanced_accuracy_restorer_parameters=advanced.AdvancedAccuracyRestorerParameters(
                    ranking_subset_size=RANKING_SAMPLES
                ),
            )
        serialize(quantized, path)

    features = machine.cpu_features()
    key = digest(task.key, task.evaluation.name, repr(ERROR_SHARE), VERSIONS, features)
    return cached(task.folder / "accuracy-aware" / f"{key}.xml", make)


class OpenVinoModel:
    """Runs on one thread. It is timed with fixed shapes, as tune is."""

    def __init__(self, path: Path, timed: Sample) -> None:
        core = openvino.Core()
        config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
        self._model = core.compile_model(path, "CPU", config)
        fixed = core.read_model(path)
        fixed.reshape({name: list(array.shape) for name, array in timed.items()})
        self._request = core.compile_model(fixed, "CPU", config).create_infer_request()
        self._request.infer(timed)

    def run(self, sample: Sample) -> Answer:
        return list(self._model(sample).to_tuple())

    def median_ms(self, seconds: float) -> float:
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while len(times) < MIN_RUNS or time.perf_counter() < deadline:
            self._request.infer(share_outputs=True)
            # By its own clock, which leaves Python out.
            times.append(self._request.latency)
        return statistics.median(times)
