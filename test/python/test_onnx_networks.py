"""Whole networks: results, final form, and the IR between tools."""

import re
from collections import Counter

import pytest

from onnx_models import mobilenet, resnet
from tune_tools import assert_matches_onnx_runtime, fuse, run, translate

HEAD = {"transpose": 1, "reduce": 1, "reshape": 1, "matmul": 1}
RESNET = HEAD | {"conv": 8, "pool": 1}
V2 = HEAD | {"conv": 10}
V3 = HEAD | {"conv": 16, "reduce": 4, "binary": 3}
NETWORKS = {
    "resnet": (resnet, RESNET),
    "resnet-symbolic-batch": (lambda: resnet("batch"), RESNET),
    "resnet-down-to-one-pixel": (lambda: resnet(size=8), RESNET | {"reduce": 0}),
    "v2": (lambda: mobilenet(2), V2),
    "v3": (lambda: mobilenet(3), V3),
    "v3-batch-3": (lambda: mobilenet(3, batch=3), V3),
    "v3-opset-11": (lambda: mobilenet(3, opset=11), V3),
    "v3-down-to-one-pixel": (lambda: mobilenet(3, size=4, opset=11), V3 | {"reduce": 1}),
}


def layers(ir):
    """The op and name of each layer."""
    return re.findall(r'= tune\.(\w+) "([^"]*)"', ir)


@pytest.mark.parametrize("name", NETWORKS)
def test_network(path, name):
    build, ops = NETWORKS[name]
    assert_matches_onnx_runtime(build().save(path))
    assert Counter(op for op, _ in layers(fuse(translate(path).stdout))) == Counter(ops)


def test_every_source_tensor_keeps_its_name(path):
    m = mobilenet(3, opset=11)
    ir = fuse(translate(m.save(path)).stdout)
    for node in m.nodes:
        assert ir.count(f'"{node.output[0]}"') == 1 + (node.output[0] == "logits")


def test_printed_ir_loses_nothing(path):
    imported = translate(mobilenet(3).save(path)).stdout
    assert "dense_resource" in imported
    assert run("tune-opt", input=imported).stdout.strip() == imported.strip()
