"""Tunes a PyTorch image classifier on a folder of photographs, and compares it with PyTorch.

Needs: pip install onnxscript pillow timm torch
"""

import argparse
from pathlib import Path

import timm
import torch
from PIL import Image
from torch.utils.data import DataLoader

import tune_mlir


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder with some hundred JPEG files")
    parser.add_argument("--model", default="hf-hub:timm/resnet18.a1_in1k", help="timm's name")
    parser.add_argument("--count", type=int, default=200, help="the most images to use")
    parser.add_argument("--output", type=Path, default=Path("classifier.tuned"))
    args = parser.parse_args()

    files = sorted(
        file for file in args.images.rglob("*") if file.suffix.lower() in {".jpg", ".jpeg"}
    )
    files = files[:: max(len(files) // args.count, 1)][: args.count]
    if len(files) < 2:
        parser.error(f"{args.images} has {len(files)} JPEG files, expected some hundred")

    network = timm.create_model(args.model, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))

    def read(batch: list[Path]) -> torch.Tensor:
        return torch.stack([transform(Image.open(file).convert("RGB")) for file in batch])

    loader = DataLoader(files[::2], batch_size=16, collate_fn=read)
    model = tune_mlir.compile(network, calibration=loader, min_sqnr=25)
    model.save(args.output)
    print(model)

    agreed = 0
    for image in DataLoader(files[1::2], collate_fn=read):
        with torch.no_grad():
            expected = int(network(image).argmax())
        agreed += int(model.run(image)["output"].argmax()) == expected
    print(f"The same class as PyTorch on {agreed} of {len(files[1::2])} other images")


if __name__ == "__main__":
    main()
