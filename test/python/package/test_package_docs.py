"""The Python blocks of the manual run."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from package_models import parse

ROOT = Path(__file__).parents[3]


@pytest.mark.filterwarnings("ignore::tune_mlir.TuneWarning")
@pytest.mark.parametrize("page", ["docs/python.md", "README.md"])
def test_the_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = """m (float[n, 2] input) => (float[n, 2] logits) <float[2, 2] w = {0, 1, 1, 0}>
        { logits = MatMul(input, w) }"""
    onnx.save(parse(source), "model.onnx")
    samples, others = np.random.default_rng(0).normal(size=(2, 80, 2)).astype(np.float32)
    np.savez("samples.npz", input=samples)
    names = {"samples": samples, "others": others, "x": others[:1], "truth": others.argmin(axis=1)}
    for block in re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S):
        exec(block, names)
    np.testing.assert_allclose(names["outputs"]["logits"], others[:1, ::-1], atol=0.1)
