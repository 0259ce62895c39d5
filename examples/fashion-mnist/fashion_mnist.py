"""Reads Fashion-MNIST, and writes it as sample files for tune. Needs only NumPy."""

import argparse
import gzip
import math
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
INPUT_NAME = "image"
CALIBRATION_SAMPLES = 500


def read_idx(path: Path) -> NDArray[np.uint8]:
    """Reads a gzipped IDX file of unsigned bytes."""
    data = gzip.decompress(path.read_bytes())
    if len(data) < 4 or data[:3] != b"\x00\x00\x08":
        raise ValueError(f"{path}: expected an IDX file of bytes, found header {data[:4]!r}")
    shape = np.frombuffer(data, ">u4", count=data[3], offset=4).tolist()
    values = np.frombuffer(data, np.uint8, offset=4 + 4 * len(shape))
    if values.size != math.prod(shape):
        raise ValueError(f"{path}: expected shape {shape}, found {values.size} values")
    return values.reshape(shape)


def load(
    folder: Path, split: Literal["train", "t10k"]
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Returns images as the model takes them (Nx1x28x28, in 0..1) and their labels."""
    images = read_idx(folder / f"{split}-images-idx3-ubyte.gz")
    labels = read_idx(folder / f"{split}-labels-idx1-ubyte.gz")
    return images[:, np.newaxis].astype(np.float32) / np.float32(255), labels.astype(np.int64)


def save(path: Path, images: NDArray[np.float32], labels: NDArray[np.int64]) -> None:
    partial = path.with_suffix(".partial.npz")
    np.savez(partial, labels=labels, allow_pickle=False, **{INPUT_NAME: images})
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write calibration.npz and test.npz.")
    parser.add_argument("output", type=Path, help="folder to write to")
    parser.add_argument("--data", type=Path, default=DEBIAN_FOLDER, help="folder of IDX files")
    args = parser.parse_args()
    try:
        images, labels = load(args.data, "train")
        test = load(args.data, "t10k")
        args.output.mkdir(parents=True, exist_ok=True)
        first = slice(CALIBRATION_SAMPLES)
        save(args.output / "calibration.npz", images[first], labels[first])
        save(args.output / "test.npz", *test)
    except (OSError, EOFError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
