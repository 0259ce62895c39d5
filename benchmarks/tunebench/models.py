"""The models under test, as ONNX files."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .support import cached, progress

OUTPUT_NAME = "logits"
TIMM_NAMES = {
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "mobilenetv2": "mobilenetv2_100.ra_in1k",
    "mobilenetv3": "mobilenetv3_large_100.ra_in1k",
    "efficientnet": "efficientnet_b0.ra_in1k",
}
# Any other model of timm's is named by this and its own name.
TIMM_PREFIX = "timm/"


@dataclass(frozen=True)
class Model:
    name: str
    path: Path
    pretrained: bool


def prepare(name: str, work: Path, calibration: Path) -> Model:
    """Exports a model once. Deleting a file with random weights has the hub asked again."""
    timm_name = TIMM_NAMES.get(name) or name.removeprefix(TIMM_PREFIX)
    pretrained = Model(name, work / name / "pretrained.onnx", pretrained=True)
    random = Model(name, work / name / "random-weights.onnx", pretrained=False)
    for model in (pretrained, random):
        if model.path.exists():
            return model

    # PyTorch takes seconds to load, and a run that finds its models needs none of it.
    from . import export  # noqa: PLC0415

    try:
        model, network = pretrained, export.download(timm_name)
    except OSError as error:
        progress(f"timm/{timm_name} is not available; using random weights ({error})")
        model, network = random, export.with_random_weights(timm_name, calibration)
    cached(model.path, partial(export.save, network))
    return model
