"""Trains the demo's MobileNet-style classifier and exports it to ONNX."""

import argparse
import time
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

import fashion_mnist

BATCH = 64


def conv_norm(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1
) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int = 32) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(channels, squeezed, 1),
            nn.ReLU(),
            nn.Conv2d(squeezed, channels, 1),
            nn.Hardsigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x)


class InvertedResidual(nn.Module):
    """MobileNetV2's block or, with `gated`, V3's: hard-swish and squeeze-excite."""

    def __init__(
        self, inputs: int, expanded: int, outputs: int, stride: int = 1, gated: bool = False
    ) -> None:
        super().__init__()
        activation = nn.Hardswish if gated else nn.ReLU6
        self.residual = stride == 1 and inputs == outputs
        self.body = nn.Sequential(
            conv_norm(inputs, expanded),
            activation(),
            conv_norm(expanded, expanded, 3, stride, groups=expanded),
            activation(),
            SqueezeExcite(expanded) if gated else nn.Identity(),
            conv_norm(expanded, outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x) if self.residual else self.body(x)


def build_model() -> nn.Module:
    return nn.Sequential(
        conv_norm(1, 32, 3, stride=2),
        nn.ReLU6(),
        InvertedResidual(32, 64, 32),
        InvertedResidual(32, 96, 48, stride=2),
        InvertedResidual(48, 144, 48, gated=True),
        InvertedResidual(48, 144, 64, stride=2),
        InvertedResidual(64, 192, 64, gated=True),
        conv_norm(64, 256),
        nn.Hardswish(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(256, 10),
    )


def train(model: nn.Module, images: Tensor, labels: Tensor, epochs: int) -> None:
    steps = len(images) // BATCH
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 6e-3, total_steps=epochs * steps, pct_start=0.15
    )
    model.train()
    start = time.monotonic()
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in torch.randperm(len(images))[: steps * BATCH].view(steps, BATCH):
            mirror = torch.rand(BATCH, 1, 1, 1) < 0.5
            logits = model(torch.where(mirror, images[batch].flip(3), images[batch]))
            loss = nn.functional.cross_entropy(logits, labels[batch], label_smoothing=0.05)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        seconds = time.monotonic() - start
        print(f"epoch {epoch}/{epochs}: loss {total / steps:.4f}, {seconds:.0f} s", flush=True)
    model.eval()


def accuracy(model: nn.Module, images: Tensor, labels: Tensor) -> float:
    with torch.no_grad():
        answers = torch.cat([model(batch).argmax(1) for batch in images.split(BATCH)])
    return float((answers == labels).float().mean())


def export(model: nn.Module, path: Path) -> None:
    exported = torch.onnx.export(
        model,
        (torch.zeros(1, 1, 28, 28),),
        input_names=[fashion_mnist.INPUT_NAME],
        output_names=["logits"],
        opset_version=18,
        verbose=False,
    ).model_proto
    # The exporter attaches stack traces, which hold the trainer's own paths.
    graph = exported.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del item.metadata_props[:]
    onnx.save(exported, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=fashion_mnist.DEBIAN_FOLDER)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("model.onnx"))
    parser.add_argument("--epochs", type=int, default=6)
    args = parser.parse_args()

    torch.manual_seed(0)
    # The order of float sums, and so the trained weights, depend on the thread count.
    torch.set_num_threads(1)
    model = build_model().to(memory_format=torch.channels_last)
    images, labels = map(torch.from_numpy, fashion_mnist.load(args.data, "train"))
    train(model, images, labels, args.epochs)
    images, labels = map(torch.from_numpy, fashion_mnist.load(args.data, "t10k"))
    print(f"test accuracy {accuracy(model, images, labels):.2%}")
    export(model.to(memory_format=torch.contiguous_format), args.output)


if __name__ == "__main__":
    main()
