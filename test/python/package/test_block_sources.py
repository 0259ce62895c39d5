"""MatMulNBits and GatherBlockQuantized match ONNX Runtime, and keep their narrow weights."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from run_time_cases import assert_matches, draw, expect

import tune_mlir
from onnx_flow import Flow
from onnx_sessions import sqnr
from tune_tools import run, translate

MICROSOFT = {"domain": "com.microsoft"}


def pack(fields, bits):
    """Along the last axis, which is padded to whole bytes."""
    digits = np.unpackbits(fields.astype(np.uint8)[..., None], -1, bits, bitorder="little")
    return np.packbits(digits.reshape(*fields.shape[:-1], -1), -1, bitorder="little")


def quantized(m, rows, depth, bits=4, block=32, zeros=None):
    """Fields, scales and zero points. A scale may be negative, as in the symmetric format."""
    blocks = -(-depth // block)
    fields = m.rng.integers(0, 2**bits, (rows, blocks, block))
    scales = m.rng.uniform(0.5, 2, (rows, blocks)) * m.rng.choice([-1, 1], (rows, blocks)) / 2**bits
    points = m.rng.integers(0, 2**bits, (rows, blocks))
    stored = {None: "", "packed": pack(points, bits), "float": points + 0.25}[zeros]
    return pack(fields, bits), scales, stored


def product(m, x, rows, depth, bits=4, block=32, zeros=None, **attributes):
    operands = *quantized(m, rows, depth, bits, block, zeros), "", m.random(rows)
    sizes = {"N": rows, "K": depth, "bits": bits, "block_size": block}
    return m.op("MatMulNBits", x, *operands, **sizes | attributes, **MICROSOFT)


def precisions(model, path):
    model.save(path.with_suffix(".tuned"))
    summary = json.loads(run("tune", "inspect", path.with_suffix(".tuned"), "--json").stdout)
    return [x["precision"] for x in summary["layers"] if x["op"] in ("matmul", "gather")]


@pytest.mark.parametrize(
    ("depth", "bits", "block", "zeros", "precision"),
    [
        (96, 4, 32, None, "cpu:qint4dyn"),
        (96, 4, 64, None, "cpu:qint4dyn"),
        (96, 4, 32, "packed", "cpu:qint5dyn"),
        (64, 2, 32, None, "cpu:qint4dyn"),
        (64, 8, 32, None, "cpu:qint8x32dyn"),
        (64, 8, 32, "packed", "cpu"),
        (64, 4, 32, "float", "cpu"),
        (64, 4, 16, None, "cpu"),
        (40, 4, 32, "packed", "cpu"),
    ],
)
def test_products(path, depth, bits, block, zeros, precision):
    m = Flow()
    m.dense(product(m, m.input(2, "rows", depth), 32, depth, bits, block, zeros), 32, 8)
    feeds = [{"x": draw(2, rows, depth)} for rows in (1, 9)]
    assert_matches(tune_mlir.compile(m.proto(), routines=["cpu"]), m.proto(), feeds)

    model = tune_mlir.compile(m.proto())
    assert precisions(model, path) == [precision, "cpu"]
    # New integers would give some 20 dB. This is the noise of an input in 8 bits.
    assert_matches(model, m.proto(), feeds, least_sqnr=38)


def nibbles(m, values, element):
    name = m.constant(pack(values.reshape(-1) & 15, 4))
    m.initializers[-1].data_type = element
    m.initializers[-1].dims[:] = values.shape
    return name


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("element", [TensorProto.INT4, TensorProto.UINT4])
def test_tables_of_four_bit_integers(element, has_zeros):
    m = Flow(21)
    low, ids, outputs = -8 * (element == TensorProto.INT4), m.integer("ids", 2, 2), []
    for shape, blocks, axes in [((5, 37), (5, 3), (0, 1)), ((3, 20, 5), (3, 2, 5), (2, -2))]:
        table, zeros = (
            nibbles(m, m.rng.integers(low, low + 16, s), element) for s in (shape, blocks)
        )
        operands = table, ids, m.positive(*blocks), zeros if has_zeros else ""
        attributes = {"gather_axis": axes[0], "quantize_axis": axes[1], "block_size": 16}
        outputs.append(m.op("GatherBlockQuantized", *operands, **attributes, **MICROSOFT))
    proto = m.proto(*outputs)
    proto.ir_version = 10
    assert_matches(tune_mlir.compile(proto), proto, [{"ids": [[0, 4], [-2, 1]]}])


@pytest.mark.parametrize(("bits", "zeros"), [(4, None), (4, "packed"), (8, "packed"), (2, None)])
def test_tables_of_bytes(bits, zeros):
    m = Flow()
    fields, *rest = quantized(m, 5, 96, bits, zeros=zeros)
    operands = fields.reshape(5, -1), m.integer("ids", 3), *rest
    m.op("GatherBlockQuantized", *operands, bits=bits, block_size=32, **MICROSOFT)
    assert_matches(tune_mlir.compile(m.proto()), m.proto(), [{"ids": [4, 0, 2]}])


def test_a_tied_table_is_stored_once(path):
    m = Flow()
    rows, depth = 4096, 64
    fields, scales = map(m.constant, quantized(m, rows, depth)[:2])
    table = m.op("Reshape", fields, [rows, -1])
    ids = m.integer("ids", 1, 3)
    x = m.op("GatherBlockQuantized", table, ids, scales, block_size=32, **MICROSOFT)
    m.op("MatMulNBits", x, fields, scales, N=rows, K=depth, block_size=32, **MICROSOFT)
    model, feed = tune_mlir.compile(m.proto()), {"ids": np.array([[7, 4095, 0]])}
    assert precisions(model, path) == ["cpu:qint4dyn"] * 2
    assert path.with_suffix(".tuned").stat().st_size < 0.6 * rows * depth
    assert sqnr(expect(m.proto(), [feed])[0][0], *model.run(feed).values()) > 38


def test_an_export_has_float_weights(path):
    m = Flow()
    product(m, m.input(2, 64), 32, 64)
    exported, feeds = path.with_name("exported.onnx"), [{"x": draw(2, 64)}]
    run("tune", "compile", m.save(path), "-o", exported)
    assert sqnr(expect(m.proto(), feeds)[0][0], expect(onnx.load(exported), feeds)[0][0]) > 100


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"N": 9}, "expected 288 elements"),
        ({"K": 0}, "'N' and 'K' are [8, 0]"),
        ({"K": 60}, "a last dimension of 60"),
        ({"block_size": 0}, "'block_size' is 0"),
        ({"block_size": 64}, "expected 8 elements"),
        ({"bits": 3}, "'bits' is 3, expected 2, 4 or 8"),
        ({"weight_prepacked": 1}, "'weight_prepacked' are not supported"),
    ],
)
def test_damaged_products_are_refused(path, attributes, message):
    m = Flow()
    product(m, m.input(2, 64), 8, 64, **attributes)
    assert message in translate(m.save(path), status=1).stderr


def test_other_ops_refuse_four_bit_integers(path):
    m = Flow(21)
    weights = m.op("DequantizeLinear", nibbles(m, np.arange(4), TensorProto.INT4), 0.5)
    m.op("Add", m.input(4), weights)
    assert "element type INT4 is not supported" in translate(m.save(path), status=1).stderr
