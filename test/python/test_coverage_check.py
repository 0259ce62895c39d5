"""The coverage check passes quantized models that are imported right, and only those."""

import os
from pathlib import Path

import numpy as np
import pytest

from onnx_models import resnet
from test_onnx_quantized import draw, quantize
from test_tflite_quantized import classifier
from tunebench import coverage
from tunebench.quantized import TfliteModel


def check(path):
    return coverage.check_model(path, path.name, path.parent, Path(os.environ["TUNE_BIN"]))


@pytest.fixture
def path(tmp_path):
    m, outputs = classifier("int8")
    return m.save(tmp_path / "model.tflite", *outputs)


def test_a_quantized_tflite_model_passes(path):
    row = check(path)
    assert row.failures == []
    assert row.layer_steps in (0, 1)


def test_a_qdq_model_passes(tmp_path):
    row = check(quantize(resnet(), tmp_path, draw())[1])
    assert row.failures == []
    assert row.float_error < 1e-5


def test_a_zero_point_that_is_off_by_three_fails(path, monkeypatch):
    compile_model = coverage.Check.compile

    def misread(self, *options):
        source, wrong = self.model, TfliteModel(self.model)
        add = wrong.graph.operators[3]
        parameters = wrong.graph.tensors[add.outputs[0]].quantization
        parameters.zeroPoint = np.asarray(parameters.zeroPoint) + 3
        self.model = self.scratch / "wrong.tflite"
        wrong.write(self.model)
        try:
            return compile_model(self, *options)
        finally:
            self.model = source

    monkeypatch.setattr(coverage.Check, "compile", misread)
    row = check(path)
    assert row.layer_steps >= 3
    assert "f32 outputs differ" in row.failures
    assert len(row.failures) == 2
