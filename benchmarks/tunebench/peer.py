"""ONNX Runtime's side: its int8 configurations, their files and their outputs."""

import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

from . import machine
from .models import OUTPUT_NAME
from .peer_session import PeerSession
from .samples import INPUT_NAME, Samples, read_images
from .support import cached, digest, run_json

VERSION: str = onnxruntime.__version__


@dataclass(frozen=True)
class Config:
    """Settings for u8 activations and s8 weights.

    On x86 without VNNI, sums of u8 x s8 products saturate. There are two cures:
    `reduce_range` (7-bit weights) and `exact` (a session option for slower u8 x u8 kernels).
    """

    format: str
    per_channel: bool
    reduce_range: bool = False
    exact: bool = False

    @property
    def file_words(self) -> list[str]:
        scales = "per-channel" if self.per_channel else "per-tensor"
        return [self.format, scales] + ["reduce_range"] * self.reduce_range

    @property
    def name(self) -> str:
        return ", ".join(self.file_words + ["x64quantprecision"] * self.exact)


# The formats differ in speed but hardly in numerics, and reduce_range the other way round,
# so their combinations are not all needed.
CONFIGS = (
    Config("QDQ", per_channel=True),
    Config("QDQ", per_channel=True, reduce_range=True),
    Config("QDQ", per_channel=True, exact=True),
    Config("QDQ", per_channel=False),
    Config("QDQ", per_channel=False, reduce_range=True),
    Config("QOperator", per_channel=True, reduce_range=True),
    Config("QOperator", per_channel=False),
)


@dataclass(frozen=True)
class PeerModel:
    """An ONNX file and the way to run it."""

    name: str
    path: Path
    samples: Samples
    threads: int
    exact: bool = False

    @cached_property
    def _session(self) -> PeerSession:
        image = read_images(self.samples.timing)[0]
        return PeerSession(self.path, image, self.threads, self.exact)

    def median_ms(self, seconds: float) -> float:
        return self._session.median_ms(seconds)

    def peak_rss_bytes(self) -> int:
        program = [sys.executable, "-m", PeerSession.__module__]
        options = [f"--threads={self.threads}"] + ["--exact"] * self.exact
        return int(run_json(*program, self.path, self.samples.timing, *options)["peak_rss_bytes"])

    def outputs(self, images: Path) -> NDArray[np.float32]:
        def make(path: Path) -> None:
            outputs = np.stack([self._session.run(image) for image in read_images(images)])
            np.savez(path, allow_pickle=False, **{OUTPUT_NAME: outputs})

        # Its results depend on which kernels the CPU allows.
        key = digest(self.path, images.name, str(self.exact), VERSION, machine.cpu_features())
        with np.load(cached(self.path.parent / "outputs" / f"{key}.npz", make)) as file:
            return np.asarray(file[OUTPUT_NAME])


class _Reader:
    """Feeds the calibrator. It reads nothing when the ranges are already known."""

    def __init__(self, path: Path) -> None:
        self._images = (image for file in [path] for image in read_images(file))

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        image = next(self._images, None)
        return None if image is None else {INPUT_NAME: image}


def quantize(source: PeerModel, config: Config) -> PeerModel:
    calibration = source.samples.calibration
    folder = source.path.parent / f"onnxruntime-{digest(source.path, calibration.name, VERSION)}"
    preprocessed = cached(
        folder / "preprocessed.onnx", lambda path: quantization.quant_pre_process(source.path, path)
    )

    def make(path: Path) -> None:
        quantization.quantize_static(
            preprocessed,
            path,
            _Reader(calibration),
            quant_format=quantization.QuantFormat[config.format],
            per_channel=config.per_channel,
            reduce_range=config.reduce_range,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            calibration_cache_path=folder / "ranges.json",
        )

    path = cached(folder / f"{'-'.join(config.file_words)}.onnx", make)
    return PeerModel(config.name, path, source.samples, source.threads, config.exact)
