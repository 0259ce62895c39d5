"""Writes samples for two-layers.mlir into the folder given as the argument."""

import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
good = np.array([[1, 0.5], [-2, 0.25], [0.1, 3]], np.float32)
np.savez(folder / "good.npz", x=good)
np.savez(folder / "other.npz", x=good[::-1] / 2)
np.savez(folder / "nan.npz", x=np.array([[0, 0], [0, np.nan], [np.inf, 0]], np.float32))
np.savez(folder / "huge.npz", x=np.array([[0, 0], [3e38, 3e38]], np.float32))
np.savez(folder / "shape.npz", x=np.zeros((4, 3), np.float32))
np.savez(folder / "name.npz", a=good, b=good)
np.savez(folder / "broken.npz", x=np.full((2, 2), np.nan, np.float32))
np.savez(folder / "scale.npz", x=np.concatenate([np.tile(good, (20, 1)), good[:1] * 1e4]))
