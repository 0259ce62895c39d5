"""Writes samples for the models beside it into the folder given as the argument."""

import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
np.savez(folder / "x.npz", x=np.random.default_rng(0).uniform(0, 1, (64, 8, 2)).astype(np.float32))
