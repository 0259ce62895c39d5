"""Turns the data folder's photographs into calibration and evaluation samples."""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .support import BenchmarkError, cached, digest

INPUT_NAME = "image"
SIZE = 224
SHORT_SIDE = 256
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)

Row = tuple[Path, int]
T = TypeVar("T")


def read_images(path: Path) -> NDArray[np.float32]:
    """Returns the images of a sample file, each as a batch of one."""
    with np.load(path) as file:
        return np.expand_dims(file[INPUT_NAME], 1)


def read_table(path: Path, **columns: Callable[[str], object]) -> list[tuple[Any, ...]]:
    """Reads the named columns of a tab-separated file, each through its function."""
    with path.open(newline="", encoding="utf-8") as file:
        table = csv.DictReader(file, delimiter="\t", restval="", quoting=csv.QUOTE_NONE)
        try:
            rows = [tuple(read(row[name]) for name, read in columns.items()) for row in table]
        except (KeyError, ValueError) as error:
            raise BenchmarkError(
                f"{path}, line {table.line_num}: expected the columns {list(columns)}: {error!r}"
            ) from error
    if len(rows) < 2:
        raise BenchmarkError(f"{path}: expected at least 2 rows, found {len(rows)}")
    return rows


def read_index(path: Path) -> list[Row]:
    return read_table(path, file=path.parent.joinpath, label=int)


def read_imagenet(data: Path) -> list[Row]:
    return read_index(data / "imagenet-1000" / "labels.tsv")


def split(rows: list[T], max_calibration: int, max_evaluation: int) -> tuple[list[T], list[T]]:
    """Calibrates on every 4th row and evaluates on the rest."""
    others = [row for index, row in enumerate(rows) if index % 4]
    return spread(rows[::4], max_calibration), spread(others, max_evaluation)


def spread(rows: Sequence[T], limit: int) -> list[T]:
    """Takes evenly spaced rows, since lists are often sorted by class."""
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


def write_images(work: Path, name: str, rows: list[Row]) -> Path:
    files, labels = zip(*rows, strict=True)

    def make(path: Path) -> None:
        # Stacking keeps the transposed layout of the parts; readers expect C order.
        images = np.ascontiguousarray(np.stack([_preprocess(file) for file in files]))
        np.savez(path, allow_pickle=False, **{INPUT_NAME: images, "labels": np.array(labels)})

    return cached(work / "samples" / f"{name}-{digest(*files, str(labels))}.npz", make)
