"""OpenVINO's configurations, quantized by NNCF, and its sessions."""

import contextlib
import logging
import sys
from collections.abc import Callable, Collection
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import openvino
from openvino._offline_transformations import compress_quantize_weights_transformation

from .. import machine
from ..int8.task import Sample, read_samples
from ..support import BenchmarkError, cached
from .onnxruntime_peer import write_trivial
from .peer import Config, Lap, Mix, file_stem
from .results import BF16, F32, OPENVINO
from .workload import Outputs, Workload

# The best on the text models of the accuracy benchmark.
ALPHA = 0.75


class _Session:
    def __init__(self, path: Path, threads: int, float_type: str) -> None:
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": float_type,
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


def _quantize(
    workload: Workload, preset: str, ranges: str, smooth: bool, correct: bool, model: Any
) -> Any:
    """Weights stay float, behind their FakeQuantize ops, so that those can be removed."""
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
        model_type=nncf.ModelType.TRANSFORMER if workload.is_transformer else None,
        advanced_parameters=advanced.AdvancedQuantizationParameters(
            overflow_fix=advanced.OverflowFix("enable" if machine.saturates() else "disable"),
            disable_bias_correction=not correct,
            backend_params={"compress_weights": False},
            activations_range_estimator_params=ESTIMATORS[ranges],
            smooth_quant_alphas=advanced.AdvancedSmoothQuantParameters(
                matmul=ALPHA if smooth else -1
            ),
        ),
    )


def _compress(model: Any) -> Any:
    import nncf  # noqa: PLC0415

    nncf.set_log_level(logging.ERROR)
    return nncf.compress_weights(model)


def _layers(model: Any) -> dict[str, list[Any]]:
    """Each FakeQuantize of an activation, with those of the weights that it is multiplied by."""
    found: dict[str, list[Any]] = {}
    weights: dict[str, list[Any]] = {}  # For each constant node, those that it has been through.
    owners: dict[str, str] = {}
    for node in model.get_ordered_ops():
        name, kind = node.get_name(), node.get_type_name()
        sources = [value.get_node().get_name() for value in node.input_values()]
        own = [node] if kind == "FakeQuantize" else []
        rounded = [one for source in sources for one in weights.get(source, [])]
        if kind != "Parameter" and all(source in weights for source in sources):
            weights[name] = rounded + own
            continue
        owner = next((owners[source] for source in sources if source in owners), None)
        if own or (rounded and owner is None):
            owner = node.get_friendly_name()
        if owner is not None:
            found.setdefault(owner, []).extend(rounded + own)
            if not rounded:
                owners[name] = owner
    return found


def _save(model: Any, path: Path) -> None:
    from ..int8.nncf_peer import serialize  # noqa: PLC0415

    # Unlike save_model(), this keeps float weights in f32.
    serialize(model, path)


def _write_mix(rounded: Callable[[], Path], chosen: Collection[str] | None, path: Path) -> None:
    """Quantizes the chosen layers, or all, as NNCF's accuracy control does."""
    model = openvino.Core().read_model(rounded())
    for layer, nodes in _layers(model).items():
        if chosen is not None and layer not in chosen:
            for node in nodes:
                node.output(0).replace(node.input_value(0))
    compress_quantize_weights_transformation(model)
    _save(model, path)


class OpenVinoPeer:
    name = OPENVINO
    version = f"{metadata.version('openvino')} with NNCF {metadata.version('nncf')}"
    float_types: tuple[str, ...] = (F32, BF16) if "bf16" in machine.cpu_features() else (F32,)

    def families(self, workload: Workload, precision: str, folder: Path) -> list[list[Config]]:
        def file(name: str, make: Callable[[Path], None]) -> Callable[[], Path]:
            return partial(cached, folder / f"{file_stem(name)}.xml", make)

        def converted(name: str, change: Callable[[Any], Any]) -> Config:
            def make(path: Path) -> None:
                model = openvino.convert_model(workload.onnx, input=workload.shapes or None)
                with contextlib.redirect_stdout(sys.stderr):
                    _save(change(model), path)

            return Config(name, file(name, make))

        def static(
            preset: str, ranges: str = "minmax", smooth: bool = False, correct: bool = False
        ) -> Config:
            words = [f"{preset} preset", ranges, "SmoothQuant" * smooth, "corrected" * correct]
            name = ", ".join(filter(None, words))
            quantize = partial(_quantize, workload, preset, ranges, smooth, correct)
            rounded = converted(f"{name}, float weights", quantize).file
            write = partial(_write_mix, rounded)
            mix = Mix(lambda: list(_layers(openvino.Core().read_model(rounded()))), write)
            # A layer that is returned to float would keep its corrected bias.
            return Config(name, file(name, partial(write, None)), mix=None if correct else mix)

        if precision == F32:
            return [[converted("plain", lambda model: model)]]
        if workload.is_transformer:
            return [
                [converted("int8 weights", _compress)],
                [static("mixed", smooth=True, correct=correct) for correct in (True, False)],
                [static("mixed", correct=True)],
                [static("performance", correct=True)],
            ]
        # The fast bias correction, which is the default, can cost a CNN 10 dB.
        return [[static("mixed"), static("mixed", "mean minmax")], [static("performance")]]

    def open(self, path: Path, threads: int, float_type: str = F32) -> _Session:
        return _Session(path, threads, float_type)

    def write_trivial(self, folder: Path) -> Path:
        return write_trivial(folder)

    def footprint(self, path: Path, sample: Path) -> None:
        del path, sample
