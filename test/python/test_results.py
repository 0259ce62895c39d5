"""A layer with two results, through each kind of output."""

import numpy as np
import pytest

from mlir_programs import dense, run_in_llvm
from onnx_sessions import open_session, run_session, run_tuned, sqnr
from tune_tools import run

RNG = np.random.default_rng(0)
FIRST, SECOND = (RNG.normal(size=shape).astype(np.float32) for shape in [(48, 16), (8, 32)])
SAMPLES = {"x": RNG.normal(size=(200, 2, 16)).astype(np.float32)}
SCORES = SAMPLES["x"] @ FIRST.T
INDICES = np.argsort(-SCORES, kind="stable")[..., :32]
Y = np.take_along_axis(SCORES, INDICES, -1) @ SECOND.T


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "model.mlir"
    path.write_text(f"""
        !scores = tensor<2x48xf32>
        !values = tensor<2x32xf32>
        func.func @main(%x: tensor<2x16xf32> {{tune.name = "x"}})
            -> (tensor<2x8xf32> {{tune.name = "y"}}, tensor<2x32xi64> {{tune.name = "best"}}) {{
          %first = tune.constant {dense(FIRST)} : tensor<48x16xf32>
          %second = tune.constant {dense(SECOND)} : tensor<8x32xf32>
          %0 = tune.matmul "scores" %x, %first : (tensor<2x16xf32>, tensor<48x16xf32>) -> !scores
          %1:2 = tune.top_k "best" %0 k 32 : (!scores) -> (tensor<2x32xi64>, !values)
          %2 = tune.matmul "y" %1#1, %second : (!values, tensor<8x32xf32>) -> tensor<2x8xf32>
          return %2, %1#0 : tensor<2x8xf32>, tensor<2x32xi64>
        }}""")
    return path


def test_in_float(source):
    outputs, _ = run_tuned(source, SAMPLES)
    assert sqnr(Y, outputs["y"]) > 100
    np.testing.assert_array_equal(outputs["best"], INDICES)


@pytest.mark.parametrize("options", [[], ["--routines", "cpu:qint8"]])
def test_calibrated(source, options):
    outputs, _ = run_tuned(
        source, SAMPLES, "--calibration", source.with_suffix(".in.npz"), *options
    )
    assert sqnr(Y, outputs["y"]) > 30
    if options:
        assert sqnr(Y, outputs["y"]) < 60
        assert "best#1" in run("tune", "inspect", source.with_suffix(".tuned")).stdout


def test_exported_to_onnx(source):
    run("tune-translate", "--export-onnx", source, "-o", source.with_suffix(".onnx"))
    outputs = run_session(open_session(source.with_suffix(".onnx")), SAMPLES)
    assert sqnr(Y, outputs["y"]) > 100
    np.testing.assert_array_equal(outputs["best"], INDICES)


def test_lowered_to_linalg(source):
    lowered = run("tune-opt", source, "--tune-lower-to-linalg").stdout
    y, best = run_in_llvm(lowered, [SAMPLES["x"][0]], [Y[0], INDICES[0]])
    assert sqnr(Y[0], y) > 100
    np.testing.assert_array_equal(best, INDICES[0])
