"""OpenVINO's configurations, quantized by NNCF, and its sessions."""

import contextlib
import logging
import sys
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import openvino

from .. import machine
from ..int8.task import Sample, read_samples
from ..support import BenchmarkError, cached
from .onnxruntime_peer import write_trivial
from .peer import Config, Lap
from .results import F32, OPENVINO
from .workload import Outputs, Workload

# The best on the text models of the accuracy benchmark.
ALPHA = 0.75


class _Session:
    def __init__(self, path: Path, threads: int) -> None:
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            # Else float layers run in bfloat16 or float16 where the CPU has those.
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,
            # No contender is pinned, and a pin on this thread would pass to tune-run.
            "ENABLE_CPU_PINNING": False,
        }
        compiled = openvino.Core().compile_model(path, "CPU", config)
        if (found := compiled.get_property("INFERENCE_NUM_THREADS")) != threads:
            raise BenchmarkError(f"OpenVINO was asked for {threads} threads, and took {found}")
        self._request = compiled.create_infer_request()

    def run(self, sample: Sample) -> Outputs:
        return list(self._request.infer(sample).to_tuple())

    def bind(self, sample: Sample) -> Lap:
        self._request.set_tensors({name: openvino.Tensor(array) for name, array in sample.items()})

        def lap() -> float:
            self._request.infer(share_outputs=True)
            # By its own clock, which leaves Python out.
            return float(self._request.latency)

        return lap


def _quantize(workload: Workload, preset: str, smooth: bool, model: Any) -> Any:
    # NNCF takes seconds to load, and a run that finds its models needs none of it.
    import nncf  # noqa: PLC0415
    from nncf.quantization import advanced_parameters as advanced  # noqa: PLC0415

    from ..int8.nncf_peer import ESTIMATORS  # noqa: PLC0415

    nncf.set_log_level(logging.ERROR)
    samples = read_samples(workload.calibration)
    return nncf.quantize(
        model,
        nncf.Dataset(samples),
        preset=nncf.QuantizationPreset(preset),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER if workload.heads else None,
        advanced_parameters=advanced.AdvancedQuantizationParameters(
            overflow_fix=advanced.OverflowFix("enable" if machine.saturates() else "disable"),
            # The fast correction, which is the default, can cost a CNN 10 dB.
            disable_bias_correction=not workload.heads,
            activations_range_estimator_params=ESTIMATORS["minmax"],
            smooth_quant_alphas=advanced.AdvancedSmoothQuantParameters(
                matmul=ALPHA if smooth else -1
            ),
        ),
    )


def _compress(model: Any) -> Any:
    import nncf  # noqa: PLC0415

    nncf.set_log_level(logging.ERROR)
    return nncf.compress_weights(model)


class OpenVinoPeer:
    name = OPENVINO
    version = f"{metadata.version('openvino')} with NNCF {metadata.version('nncf')}"

    def families(self, workload: Workload, precision: str, folder: Path) -> list[list[Config]]:
        def family(name: str, change: Callable[[Any], Any]) -> list[Config]:
            path = folder / f"{name.replace(', ', '-').replace(' ', '_')}.xml"

            def make(temporary: Path) -> None:
                model = openvino.convert_model(workload.source, input=workload.shapes or None)
                with contextlib.redirect_stdout(sys.stderr):
                    # Unlike save_model(), this keeps float weights in f32.
                    openvino.serialize(change(model), temporary, path.with_suffix(".bin"))

            return [Config(name, partial(cached, path, make))]

        def static(preset: str, smooth: bool = False) -> list[Config]:
            name = f"{preset} preset" + ", SmoothQuant" * smooth
            return family(name, partial(_quantize, workload, preset, smooth))

        if precision == F32:
            return [family("plain", lambda model: model)]
        if workload.heads:
            weights = family("int8 weights", _compress)
            return [weights, static("mixed", smooth=True), static("mixed"), static("performance")]
        return [static("mixed"), static("performance")]

    def open(self, path: Path, threads: int) -> _Session:
        return _Session(path, threads)

    def write_trivial(self, folder: Path) -> Path:
        return write_trivial(folder)

    def footprint(self, path: Path, sample: Path) -> None:
        del path, sample
