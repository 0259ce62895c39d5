"""The arena and the time for each pixel of images that run in bands, against 640x640."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

import tune_mlir

from . import export
from .latency import interleave, lap
from .models import TIMM_NAMES
from .photographs import SCALINGS, UNIT, read_photographs
from .stats import median_ratio
from .support import cached, run_json
from .tuned import FLOAT, INT8

YUNET = "yunet_n_dynamic.onnx"
WHOLE, LARGE = (640, 640), [(2016, 2016), (3008, 4000)]  # YuNet takes multiples of 32.


class Denoiser(nn.Module):
    """Five 3x3 convs at full size that predict the noise, as in DnCNN, with seeded weights."""

    def __init__(self) -> None:
        super().__init__()
        torch.manual_seed(0)
        layers: list[nn.Module] = []
        for inputs in (3, 32, 32, 32):
            layers += [nn.Conv2d(inputs, 32, 3, padding=1), nn.ReLU()]
        self.noise = nn.Sequential(*layers, nn.Conv2d(32, 3, 3, padding=1))

    def forward(self, image: torch.Tensor) -> Any:
        return image - self.noise(image)


def save_open(create: Callable[[], nn.Module], path: Path) -> None:
    torch.onnx.export(
        create().eval(),
        (torch.zeros(1, 3, 224, 224),),
        path,
        input_names=["input"],
        dynamic_shapes=[{2: "height", 3: "width"}],
        external_data=False,
        verbose=False,
    )


def measure(data: Path, folder: Path, tools: Path, rounds: int) -> Iterator[dict[str, str]]:
    resnet = partial(export.download, TIMM_NAMES["resnet18"])
    sources = {
        "ResNet-18": (cached(folder / "resnet18.onnx", partial(save_open, resnet)), UNIT),
        "YuNet": (data / "models" / "yunet" / YUNET, SCALINGS[YUNET]),
        "Denoiser": (cached(folder / "denoiser.onnx", partial(save_open, Denoiser)), UNIT),
    }
    for title, (source, scaling) in sources.items():
        pixels = read_photographs(data, scaling, [1, 3, 320, 320])
        for routines in (INT8, FLOAT):
            tuned = folder / f"{source.stem}-{routines.replace(':', '-')}.tuned"
            samples = [{"input": image} for image in pixels]
            model = tune_mlir.compile(source, calibration=samples, routines=routines, output=tuned)
            usual = {"input": np.resize(pixels, (1, 3, *WHOLE))}
            for height, width in LARGE:
                large = {"input": np.resize(pixels, (1, 3, height, width))}
                share = height * width / (WHOLE[0] * WHOLE[1])
                repeats = round(share)
                timers = [partial(lap, model.run, feeds) for feeds in ([large], [usual] * repeats)]
                interleave(timers, 1)
                banded, whole = interleave(timers, rounds)
                ratio = median_ratio(banded, np.array(whole) * share / repeats)
                sizes = "--dim", f"height={height}", "--dim", f"width={width}"
                options = "--benchmark", "--runs", 1, "--json"
                arena = run_json(tools / "tune-run", tuned, *options, *sizes)["arena_bytes"]
                yield {
                    "Case": f"{title} in {routines} at {width}x{height}, against 640x640",
                    "Result": f"{ratio.value:.2f}x ({ratio.low:.2f} to {ratio.high:.2f}) its time "
                    f"for each pixel, {statistics.median(banded):.0f} ms in {arena / 1e6:.0f} MB",
                }
