"""Runs the tools in $TUNE_BIN, and compares their results with ONNX Runtime's."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import onnxruntime


def run(tool, *arguments, status=0, **options):
    """Runs a tool, checks its exit status and returns the finished process."""
    command = [Path(os.environ["TUNE_BIN"], tool).absolute(), *map(str, arguments)]
    process = subprocess.run(
        command,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        check=False,
        **options,
    )
    assert status is None or process.returncode == status, process.stderr
    return process


def translate(path, *arguments, **options):
    return run("tune-translate", "--import-onnx", path, *arguments, **options)


def fuse(ir):
    return run("tune-opt", "--tune-fuse", input=ir).stdout


def ops_of(ir):
    """How many layers there are of each op."""
    return Counter(re.findall(r'= tune\.(\w+) "', ir))


def assert_matches_onnx_runtime(path, samples=2):
    """Compiles a model in float and checks each output to 1e-4 of its range."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(path), options)
    rng = np.random.default_rng(1)
    inputs = {}
    for port in session.get_inputs():
        shape = [size if isinstance(size, int) else 1 for size in port.shape]
        inputs[port.name] = rng.normal(0, 3, (samples, *shape)).astype(np.float32)
    runs = [
        session.run(None, {name: array[i, ...] for name, array in inputs.items()})
        for i in range(samples)
    ]

    tuned, given, got = (path.with_suffix(s) for s in (".tuned", ".in.npz", ".out.npz"))
    np.savez(given, **inputs)
    run("tune", "compile", path, "-o", tuned)
    run("tune-run", tuned, "--input", given, "--output", got)

    with np.load(got) as actual:
        assert actual.files == [port.name for port in session.get_outputs()]
        for index, name in enumerate(actual.files):
            expected = np.stack([outputs[index] for outputs in runs])
            assert actual[name].shape == expected.shape, name
            # An output that hardly varies still has the rounding error of its size.
            tolerance = max(1e-4 * np.ptp(expected), 1e-6 * np.abs(expected).max())
            np.testing.assert_allclose(actual[name], expected, 0, tolerance, err_msg=name)
