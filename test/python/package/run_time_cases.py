"""Compares models whose work depends on their data with ONNX Runtime, in each way to use them."""

import itertools
import json
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from package_models import INT8

import tune_mlir
from onnx_flow import Flow
from onnx_sessions import sqnr
from tune_tools import run

ROWS, WIDTH = 6, 4


def draw(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def to_arrays(feed):
    """Python's floats become f32."""
    arrays = {name: np.asarray(value) for name, value in feed.items()}
    return {k: v.astype(np.float32) if v.dtype == np.float64 else v for k, v in arrays.items()}


def expect(proto, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    return [session.run(None, to_arrays(feed)) for feed in feeds]


def assert_same(actual, expected, least_sqnr=None):
    for found, wanted in zip(actual, expected, strict=True):
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype != np.float32:
            np.testing.assert_array_equal(found, wanted)
        elif least_sqnr is None:
            np.testing.assert_allclose(found, wanted, 0, 1e-4 * np.abs(wanted).max(initial=1))
        else:
            assert sqnr(wanted, found) > least_sqnr


def assert_matches(model, proto, feeds, least_sqnr=None):
    """There and back, so that each run follows one of other sizes."""
    pairs = list(zip(feeds, expect(proto, feeds), strict=True))
    for feed, expected in pairs + pairs[::-1]:
        assert_same(model.run(to_arrays(feed)).values(), expected, least_sqnr)


def _read_output(file, sample, name, expected):
    """Outputs of one shape are stacked, along their first axis if that is 1."""
    if name not in file:
        return file[f"{name}/{sample}"]
    return file[name][sample, None] if file[name].ndim == expected.ndim else file[name][sample, ...]


@dataclass
class Case:
    """`build(m, x)` gives the outputs for x of ROWS x WIDTH, which a layer with weights computes.

    `values` has, for each further input, its value in each run.
    """

    build: object
    values: dict

    def make(self, is_open=False):
        """The model and its feeds. An open one also gets other numbers of rows."""
        m = Flow()
        x = m.dense(m.input(1, "rows" if is_open else ROWS, WIDTH), WIDTH, WIDTH)
        x = m.op("Squeeze", x, [0])
        for name, values in self.values.items():
            array = to_arrays({name: values[0]})[name]
            m.input(
                *array.shape, name=name, element=onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            )
        outputs = self.build(m, x)
        runs = list(zip(*self.values.values(), strict=True)) or [()] * 4
        feeds = [
            to_arrays(
                {"x": draw(1, rows, WIDTH, seed=i), **dict(zip(self.values, row, strict=True))}
            )
            for rows in ([ROWS, 2 * ROWS] if is_open else [ROWS])
            for i, row in enumerate(runs)
        ]
        return m.proto(*([outputs] if isinstance(outputs, str) else outputs)), feeds

    def check_float(self, is_open):
        proto, feeds = self.make(is_open)
        assert_matches(tune_mlir.compile(proto), proto, feeds)

    def check_int8(self, is_open):
        proto, feeds = self.make(is_open)
        model = tune_mlir.compile(proto, calibration=feeds, **INT8)
        assert_matches(model, proto, feeds, least_sqnr=15)

    def check_default_plan(self, is_open):
        """With enough samples for the search and for each step of recovery."""
        proto, feeds = self.make(is_open)
        pairs = zip(range(24), itertools.cycle(feeds))
        samples = [feed | {"x": draw(*feed["x"].shape, seed=i)} for i, feed in pairs]
        assert_matches(tune_mlir.compile(proto, calibration=samples), proto, feeds, least_sqnr=15)

    def check_files(self, is_open, folder):
        """The open model is quantized, and so tuned at the sizes that its samples give."""
        proto, feeds = self.make(is_open)
        options, least_sqnr = ({"calibration": feeds, **INT8}, 15) if is_open else ({}, None)
        source, tuned, given, got = (folder / n for n in ("m.onnx", "m.tuned", "x.npz", "y.npz"))
        onnx.save(proto, source)
        tune_mlir.compile(source, **options).save(tuned)
        assert_matches(tune_mlir.load(tuned, threads=2), proto, feeds, least_sqnr)

        np.savez(given, **{f"{k}/{i}": v for i, feed in enumerate(feeds) for k, v in feed.items()})
        run("tune-run", tuned, "--input", given, "--output", got)
        with np.load(got) as file:
            for i, expected in enumerate(expect(proto, feeds)):
                names = [output.name for output in proto.graph.output]
                found = [_read_output(file, i, *pair) for pair in zip(names, expected, strict=True)]
                assert_same(found, expected, least_sqnr)

        report = json.loads(
            run("tune", "eval", source, tuned, "--validation", given, "--json").stdout
        )
        assert report["samples"] == len(feeds)
        for output in report["outputs"]:
            assert output["identical"] or output["sqnr_db"] > (least_sqnr or 80)


def case(cases, **values):
    """Adds a function to `cases`, with the values of its further inputs."""

    def add(build):
        cases[build.__name__] = Case(build, values)
        return build

    return add
