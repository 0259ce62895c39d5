"""Turns the data folder's photographs into calibration and evaluation samples."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .support import BenchmarkError, cached, digest

INPUT_NAME = "image"
SIZE = 224
SHORT_SIDE = 256
SCREENING_IMAGES = 64
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)

Row = tuple[Path, int]


@dataclass(frozen=True)
class Samples:
    """Paths of .npz files."""

    calibration: Path
    evaluation: Path
    screening: Path  # A few evaluation images, on which the peer's configurations are ranked.
    timing: Path  # The one image on which everything is timed.


def read_images(path: Path) -> NDArray[np.float32]:
    """Returns the images of a sample file, each as a batch of one."""
    with np.load(path) as file:
        return np.expand_dims(file[INPUT_NAME], 1)


def read_labels(path: Path) -> NDArray[np.int64]:
    with np.load(path) as file:
        return np.asarray(file["labels"])


def prepare(data: Path, work: Path, max_calibration: int, max_evaluation: int) -> Samples:
    """Calibrates on every 4th image and evaluates on the rest."""
    rows = _read_index(data / "imagenet-1000" / "labels.tsv")
    others = [row for index, row in enumerate(rows) if index % 4]
    evaluation = _spread(others, max_evaluation)
    return Samples(
        calibration=_write(work, "calibration", _spread(rows[::4], max_calibration)),
        evaluation=_write(work, "evaluation", evaluation),
        screening=_write(work, "screening", _spread(evaluation, SCREENING_IMAGES)),
        timing=_write(work, "timing", others[:1]),
    )


def _read_index(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        try:
            table = csv.DictReader(file, delimiter="\t", restval="")
            rows = [(path.parent / row["file"], int(row["label"])) for row in table]
        except (KeyError, ValueError) as error:
            raise BenchmarkError(
                f"{path}: expected the columns 'file' and 'label' (an integer): {error!r}"
            ) from error
    if len(rows) < 2:
        raise BenchmarkError(f"{path}: expected at least 2 images, found {len(rows)}")
    return rows


def _spread(rows: list[Row], limit: int) -> list[Row]:
    """Takes evenly spaced rows, since the list is sorted by class."""
    count = min(limit, len(rows))
    return [rows[index * len(rows) // count] for index in range(count)]


def _preprocess(path: Path) -> NDArray[np.float32]:
    with Image.open(path) as image:
        scale = SHORT_SIDE / min(image.size)
        width, height = (round(side * scale) for side in image.size)
        resized = image.convert("RGB").resize((width, height), Image.Resampling.BICUBIC)
    left, top = (width - SIZE) // 2, (height - SIZE) // 2
    pixels = np.asarray(resized, np.float32)[top : top + SIZE, left : left + SIZE]
    return np.asarray((pixels / 255 - MEAN) / STD, np.float32).transpose(2, 0, 1)


def _write(work: Path, name: str, rows: list[Row]) -> Path:
    files, labels = zip(*rows, strict=True)

    def make(path: Path) -> None:
        # Stacking keeps the transposed layout of the parts; readers expect C order.
        images = np.ascontiguousarray(np.stack([_preprocess(file) for file in files]))
        np.savez(path, allow_pickle=False, **{INPUT_NAME: images, "labels": np.array(labels)})

    return cached(work / "samples" / f"{name}-{digest(*files, str(labels))}.npz", make)
