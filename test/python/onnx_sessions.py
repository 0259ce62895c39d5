"""Runs the same samples, stacked along a first axis, here and in ONNX Runtime."""

import json

import numpy as np
import onnxruntime

from tune_tools import run


def open_session(path):
    """With no rewrites, since they lead a source's int8 weights to saturate on AVX2."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(str(path), options)


def run_session(session, samples):
    count = len(next(iter(samples.values())))
    runs = [session.run(None, {k: v[i, ...] for k, v in samples.items()}) for i in range(count)]
    return {
        port.name: np.stack([outputs[index] for outputs in runs])
        for index, port in enumerate(session.get_outputs())
    }


def run_tuned(path, samples, *options):
    """Compiles a model, and gives its outputs and the summary."""
    tuned, given, got = (path.with_suffix(s) for s in (".tuned", ".in.npz", ".out.npz"))
    np.savez(given, **samples)
    summary = json.loads(run("tune", "compile", path, "-o", tuned, "--json", *options).stdout)
    run("tune-run", tuned, "--input", given, "--output", got)
    with np.load(got) as outputs:
        return dict(outputs), summary


def sqnr(expected, actual):
    """In dB."""
    noise = np.sum((expected.astype(np.float64) - actual) ** 2)
    return 10 * np.log10(np.sum(expected.astype(np.float64) ** 2) / noise) if noise else np.inf
