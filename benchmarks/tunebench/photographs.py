"""Photographs for the image models of the data folder, scaled as each was trained."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from .support import BenchmarkError

# Classes whose photographs show people: academic gown, bow tie, lab coat and groom.
PEOPLE = [
    f"imagenet-1000/images/{n}.jpg" for n in ["n02669723", "n02883205", "n03630383", "n10148035"]
]
CIFAR = [f"cifar10/test/{kind}/0000.jpg" for kind in ("airplane", "cat", "frog", "ship")]


@dataclass(frozen=True)
class Scaling:
    """An input is (pixel - mean) / deviation, with pixels from 0 to 255."""

    mean: float = 0
    deviation: float = 1
    bgr: bool = False
    files: tuple[str, ...] = tuple(PEOPLE)


UNIT = Scaling(deviation=255)
SCALINGS = {
    "FastestDet.onnx": Scaling(deviation=255, bgr=True),
    "face_detection_short_range.tflite": Scaling(127.5, 127.5),
    "face_landmark.tflite": UNIT,
    "mnist.onnx": UNIT,
    "palm_detection_lite.tflite": UNIT,
    "pretrainedResnet.tflite": Scaling(files=tuple(CIFAR)),
    "pretrainedResnet_quant.tflite": Scaling(files=tuple(CIFAR)),
    "super_resolution.onnx": UNIT,
    "version-RFB-320.onnx": Scaling(127, 128),
    "vww_96_float.tflite": UNIT,
    "vww_96_int8.tflite": UNIT,
    "yolo26n_int8.tflite": UNIT,
    "yunet_n_dynamic.onnx": Scaling(bgr=True),
}


def read_photographs(data: Path, scaling: Scaling, shape: list[int]) -> NDArray[np.float32]:
    """Samples of `shape`, which has 1 or 3 channels, first or last."""
    channels_first = shape[1] in (1, 3)
    channels, height, width = shape[1:] if channels_first else (shape[3], *shape[1:3])
    images = []
    for name in scaling.files:
        try:
            with Image.open(data / name) as file:
                image = ImageOps.fit(file.convert("RGB" if channels == 3 else "L"), (width, height))
        except OSError as error:
            raise BenchmarkError(f"cannot read {data / name}: {error}") from error
        pixels = np.asarray(image, np.float32).reshape(height, width, channels)
        pixels = pixels[..., ::-1] if scaling.bgr else pixels
        images.append((pixels.transpose(2, 0, 1) if channels_first else pixels).reshape(shape))
    return np.ascontiguousarray((np.stack(images) - scaling.mean) / scaling.deviation, np.float32)
