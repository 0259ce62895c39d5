"""Exports timm's networks to ONNX."""

from pathlib import Path

import onnx
import timm
import torch
from torch import nn

from .models import OUTPUT_NAME
from .samples import INPUT_NAME, SIZE, read_images
from .support import BenchmarkError


def download(timm_name: str) -> nn.Module:
    """A name without a tag, such as `regnety_002`, gets timm's default weights."""
    if not timm.is_model(timm_name):
        raise BenchmarkError(f"timm has no architecture named {timm_name}")
    try:
        config = timm.get_pretrained_cfg(timm_name)
    except RuntimeError as error:
        raise BenchmarkError(f"timm/{timm_name}: {error}") from error
    size = {"img_size": SIZE} if config.fixed_input_size and config.input_size[-1] != SIZE else {}
    return timm.create_model(timm_name, pretrained=True, **size)


def with_random_weights(timm_name: str, calibration: Path) -> nn.Module:
    """Builds a network whose activations have the sizes of a trained one's.

    With batch norm's initial statistics they would fade layer by layer, and float code
    is slow on denormal numbers.
    """
    torch.manual_seed(0)
    network = timm.create_model(timm_name, pretrained=False)
    for name, parameter in network.named_parameters():
        # The exporter would drop a bias of zeros.
        if name.endswith("bias"):
            nn.init.normal_(parameter, std=0.1)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.uniform_(module.weight, 0.5, 1.0)
            module.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.from_numpy(read_images(calibration)[:16, 0]))
    return network


def save(network: nn.Module, path: Path) -> None:
    model = torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 3, SIZE, SIZE),),
        input_names=[INPUT_NAME],
        output_names=[OUTPUT_NAME],
        opset_version=18,
        verbose=False,
    ).model_proto
    _use_global_pooling(model.graph)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)


def _use_global_pooling(graph: onnx.GraphProto) -> None:
    """Rewrites each mean over height and width as GlobalAveragePool.

    The exporter writes ReduceMean, for which ONNX Runtime has no int8 kernel.
    """
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type != "ReduceMean" or node.input[-1] not in constants:
            continue
        axes = onnx.numpy_helper.to_array(constants[node.input[-1]])
        keeps_rank = all(item.i for item in node.attribute if item.name == "keepdims")
        if keeps_rank and sorted(axes % 4) == [2, 3]:
            node.op_type = "GlobalAveragePool"
            del node.input[1:]
            del node.attribute[:]
    used = {name for node in graph.node for name in node.input}
    for name in constants.keys() - used:
        graph.initializer.remove(constants[name])
