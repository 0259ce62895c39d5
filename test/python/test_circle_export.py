"""Writes ranges into circle files, and reads them back with the format's own package."""

import json

import numpy as np
import pytest

from tflite_models import (
    Activation,
    Model,
    circle,
    open_litert,
    run_litert,
    run_tune,
    tflite,
    translate,
)
from tune_tools import run

SAMPLES = {"x": np.random.default_rng(2).normal(0, 1, (6, 1, 6, 6, 3)).astype(np.float32)}


@pytest.fixture
def source(tmp_path):
    np.savez(tmp_path / "samples.npz", **SAMPLES)
    return tmp_path / "source.circle"


def network(schema=circle):
    """Has tensors that fusion, folding and decompositions would lose."""
    m = Model(schema)
    x = m.op("RELU", m.conv(m.input(-1, 6, 6, 3), 3, 4))
    x = m.op("RESHAPE", m.op("ADD", x, m.conv(x, 4, 4)), [1, 6, 6, 4], name="")
    weights = m.rng.normal(0, 0.2, (4, 3, 3, 4)).astype(np.float16)
    weights = m.op("DEQUANTIZE", weights, dtype="float32")
    options = {"strideH": 2, "strideW": 2, "fusedActivationFunction": Activation.RELU6}
    x = m.op("TRANSPOSE_CONV", [1, 11, 11, 4], weights, x, dtype="float32", **options)
    left, _ = m.op("SPLIT", 3, x, numSplits=2, outputs=2, dtype="float32", name="twice")
    left, _ = m.op("UNPACK", left, num=2, axis=3, outputs=2)
    m.op("FULLY_CONNECTED", m.op("MEAN", left, [1]), m.random(3, 11), name="y")

    m.root.description = "kept"
    m.root.metadata = [schema.MetadataT()]
    m.root.metadata[0].name, m.root.metadata[0].buffer = "also kept", 1
    m.graph.name = "main"
    m.graph.tensors[0].hasRank = True
    # Some writers give each tensor an empty table of parameters.
    m.graph.tensors[x].quantization = schema.QuantizationParametersT()
    m.graph.tensors[x].quantization.quantizedDimension = 3
    m.graph.tensors[x].quantization.zeroPoint = [0, -1]
    return m


def export(source, *arguments, **options):
    output, samples = source.with_name("out.circle"), source.with_name("samples.npz")
    calibration = "--calibration", samples, "--method", "minmax"
    process = run("tune", "compile", source, *calibration, "-o", output, *arguments, **options)
    assert output.exists() == (process.returncode == 0)
    return output, process


def unpack(path):
    """The model's objects, with data from outside the FlatBuffer moved in."""
    content = path.read_bytes()
    model = circle.ModelT.InitFromPackedBuf(content, 0)
    for buffer in model.buffers:
        if buffer.offset > 1:
            assert buffer.offset % 16 == 0
            buffer.data, buffer.offset = content[buffer.offset :][: buffer.size], 1
    return model


def plain(value):
    if isinstance(value, list | np.ndarray):
        return [plain(element) for element in value]
    return {k: plain(v) for k, v in vars(value).items()} if hasattr(value, "__dict__") else value


def true_ranges(path):
    m = network(tflite)
    seen = {index: [] for index in [0, *(i for op in m.graph.operators for i in op.outputs)]}
    interpreter = open_litert(m.save(path, *seen))
    interpreter.allocate_tensors()
    for sample in SAMPLES["x"]:
        interpreter.set_tensor(0, sample)
        interpreter.invoke()
        for index, values in seen.items():
            values.append(interpreter.get_tensor(index))
    return {index: [np.min(values), np.max(values)] for index, values in seen.items()}


@pytest.mark.parametrize("outside", [False, True])
def test_only_ranges_change(source, outside):
    output, process = export(network().save(source, outside=outside), "--json")
    assert json.loads(process.stdout)["calibration"] == {"method": "minmax", "samples": 6}
    before, after = unpack(source), unpack(output)
    graph = before.subgraphs[0]
    read = {*graph.outputs, *(index for op in graph.operators for index in op.inputs)}
    for index, expected in true_ranges(source.with_suffix(".tflite")).items():
        old, new = (model.subgraphs[0].tensors[index] for model in (before, after))
        ends = [*new.quantization.min, *new.quantization.max]
        if index in read:
            np.testing.assert_allclose(ends, expected, atol=1e-4)
        assert ends[0] - 1e-4 <= expected[0] <= expected[1] <= ends[1] + 1e-4
        old.quantization = old.quantization or circle.QuantizationParametersT()
        new.quantization.min = new.quantization.max = None
    assert plain(after) == plain(before)


def test_recorded_ranges_serve_as_calibration(source):
    output, _ = export(network().save(source))
    arguments = "--routines", "cpu:qint8"
    recorded = run_tune(output, SAMPLES, *arguments)["y"]
    report = json.loads(run("tune", "inspect", output.with_suffix(".tuned"), "--json").stdout)
    assert report["layers"][0]["scale"] == pytest.approx(np.ptp(SAMPLES["x"]) / 255)
    assert all(layer["precision"] == "cpu:qint8" for layer in report["layers"] if layer["macs"])
    samples = source.with_name("samples.npz")
    calibrated = run_tune(source, SAMPLES, *arguments, "--calibration", samples)["y"]
    exact = run_litert(network(tflite).save(source.with_suffix(".tflite")), SAMPLES)["y"]
    error = np.abs(recorded - exact).max()
    assert 1e-5 < error < 0.03 * np.abs(exact).max()
    np.testing.assert_allclose(recorded, calibrated, 0, 2 * error)


def test_new_ranges_replace_old_ones(source):
    output, _ = export(network().save(source))
    output.replace(source)
    np.savez(source.with_name("samples.npz"), x=SAMPLES["x"] * 2)
    recorded = unpack(export(source)[0]).subgraphs[0].tensors[0].quantization
    assert recorded.max.tolist() == [SAMPLES["x"].max() * 2]


def test_pass(source):
    expected = export(network().save(source))[0].read_bytes()
    output, ir = source.with_name("pass.circle"), translate(source).stdout
    passes = [
        f"--tune-calibrate=data={source.with_name('samples.npz')}",
        f"--tune-export-circle=source={source} output={output}",
    ]
    assert "before tune-fuse" in run("tune-opt", "--tune-fuse", *passes, input=ir, status=1).stderr
    assert not output.exists()
    run("tune-opt", *passes, input=ir)
    assert output.read_bytes() == expected


class NewerTensor(circle.TensorT):
    """Has a field 12, which no schema knows: a number, or else a string."""

    def Pack(self, builder):
        name = builder.CreateString(self.name)
        shape = builder.CreateNumpyVector(np.int32(self.shape))
        text = builder.CreateString(self.extra) if isinstance(self.extra, str) else None
        builder.StartObject(13)
        builder.PrependUOffsetTRelativeSlot(0, shape, 0)
        builder.PrependUOffsetTRelativeSlot(3, name, 0)
        if text:
            builder.PrependUOffsetTRelativeSlot(12, text, 0)
        else:
            builder.PrependInt64Slot(12, self.extra, 0)
        return builder.EndObject()


def with_unknown_field(source, value):
    m = network()
    m.graph.tensors[0].__class__, m.graph.tensors[0].extra = NewerTensor, value
    return m.save(source)


def test_unknown_numbers_survive(source):
    content = export(with_unknown_field(source, 2**40 + 5))[0].read_bytes()
    table = circle.Model.GetRootAs(content).Subgraphs(0).Tensors(0)._tab
    position = table.Pos + table.Offset(4 + 2 * 12)
    assert position % 8 == 0
    assert int.from_bytes(content[position:][:8], "little") == 2**40 + 5


def test_refusals(source):
    assert "field 12" in export(with_unknown_field(source, "text"), status=1)[1].stderr
    assert "not a circle model" in export(network(tflite).save(source), status=1)[1].stderr
    m = network()
    m.op("QUANTIZE", m.last[0], dtype="uint8", quantization=(0.1, 0))
    assert "already quantized" in export(m.save(source), status=1)[1].stderr
    assert "--routines" in export(source, "--routines", "cpu", status=2)[1].stderr
    process = run("tune", "compile", source, "-o", source.with_name("out.circle"), status=2)
    assert "--calibration" in process.stderr
