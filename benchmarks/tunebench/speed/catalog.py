"""The benchmark's models and samples."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from .. import models, samples
from ..int8 import catalog as int8
from ..int8.catalog import Request
from ..int8.task import MASK
from ..oracles import LiteRt, open_oracle
from ..photographs import SCALINGS, read_photographs
from ..quantized import TfliteModel
from ..support import BenchmarkError, cached, digest
from .workload import Workload

HEADS = 12  # In all three transformers.
PASSAGE_TOKENS = 128
SENTENCES_IN_PASSAGE = 24


def _folder(request: Request) -> Path:
    return request.work / "speed" / request.name


def _imagenet(request: Request) -> tuple[list[samples.Row], list[samples.Row]]:
    rows = samples.read_imagenet(request.data)
    return samples.split(rows, request.calibration, request.evaluation)


def _timm(request: Request) -> Workload:
    fit, test = _imagenet(request)
    calibration = samples.write_images(request.work, "calibration", fit)
    evaluation = samples.write_images(request.work, "evaluation", test)
    model = models.prepare(request.name, request.work, calibration)
    note = "" if model.pretrained else "random weights"
    nodes = onnx.load(model.path).graph.node
    is_transformer = any(node.op_type == "LayerNormalization" for node in nodes)
    files = calibration, evaluation
    return Workload(model.path, _folder(request), *files, is_transformer, note=note)


def _transformer(request: Request, varies: bool = False) -> Workload:
    task = int8.ENTRIES[request.name].prepare(request)
    files = task.calibration, task.evaluation
    return Workload(
        task.source, _folder(request), *files, is_transformer=True, heads=HEADS, varies=varies
    )


def _minilm(request: Request) -> Workload:
    """Passages that fill all tokens, so that no runtime can gain by skipping padding."""
    path = request.data / "stsb" / "dev.tsv"
    sentences = [text for (text,) in samples.read_table(path, sentence1=str)]
    starts = range(0, len(sentences) - SENTENCES_IN_PASSAGE + 1, SENTENCES_IN_PASSAGE)
    passages = [" ".join(sentences[start : start + SENTENCES_IN_PASSAGE]) for start in starts]

    def write(texts: Sequence[str], file: Path) -> None:
        # PyTorch takes seconds to load, and a run that finds its files needs none of it.
        from .. import huggingface  # noqa: PLC0415

        source = huggingface.SOURCES[request.name]
        tokens = huggingface.tokenize(source.repository, texts, PASSAGE_TOKENS)
        if not tokens[MASK].all():
            raise BenchmarkError(f"{path}: its sentences are too short to fill a passage")
        huggingface.save_samples(source, tokens, file)

    calibration, evaluation = (
        cached(_folder(request) / f"passages-{digest(*texts)}.npz", partial(write, texts))
        for texts in samples.split(passages, request.calibration, request.evaluation)
    )
    return replace(_transformer(request), calibration=calibration, evaluation=evaluation)


def _ports(source: Path) -> dict[str, Any]:
    oracle = open_oracle(source)
    assert oracle is not None
    return oracle.inputs


def _find(request: Request, file: str) -> Path:
    path = request.data / "models" / file
    if not path.is_file():
        raise BenchmarkError(f"{request.data} has no models/{file}; see docs/running-benchmarks.md")
    return path


def _on_photographs(
    file: str,
    request: Request,
    twin: str = "",
    shape: Sequence[int] = (),
    choose: Callable[[Request], Sequence[list[samples.Row]]] = _imagenet,
) -> Workload:
    """`shape` is for an input with symbolic dimensions."""
    source = _find(request, file)

    def write(rows: list[samples.Row]) -> Path:
        files = [file.resolve() for file, _ in rows]
        scaling = replace(SCALINGS[source.name], files=tuple(map(str, files)))

        def make(path: Path) -> None:
            ((port, (fixed, _)),) = _ports(source).items()
            pixels = read_photographs(request.data, scaling, list(shape or fixed))[:, 0]
            np.savez(path, allow_pickle=False, **{port: pixels})

        return cached(_folder(request) / f"images-{digest(*files, str(shape))}.npz", make)

    calibration, evaluation = map(write, choose(request))
    int8_model = _find(request, twin) if twin else None
    return Workload(source, _folder(request), calibration, evaluation, twin=int8_model)


def _yolo(request: Request) -> Workload:
    """Ends before the top-k, in which the least error makes near-equal rows swap places.

    The file has int8 weights, so it is its float model's twin.
    """
    whole = _on_photographs("reported/yolo26n_int8.tflite", request)
    key = digest(whole.source)
    twin = cached(whole.folder / f"unranked-{key}.tflite", TfliteModel(whole.source).write_unranked)
    source = cached(whole.folder / f"float-{key}.tflite", TfliteModel(twin).write_unrounded)
    translation = int8.as_onnx(source, whole.calibration, request.compiler, checks=2)
    return replace(whole, source=source, twin=twin, translation=translation, note="before top-k")


def _cifar(request: Request) -> list[list[samples.Row]]:
    # The lists take the classes in turn, so even spacing could miss some.
    limits = {"train": request.calibration, "test": request.evaluation}
    folder = request.data / "cifar10"
    return [samples.read_index(folder / f"{name}.tsv")[:limit] for name, limit in limits.items()]


def _on_noise(file: str, request: Request, twin: str) -> Workload:
    """The data folder has no audio, so samples are noise within the range of the twin's input."""
    source, int8_model, folder = _find(request, file), _find(request, twin), _folder(request)
    if (model := TfliteModel(source)).has_quantized_tensors():
        # LiteRT would run a float model with int8 weights on its dynamic int8 kernels.
        source = cached(folder / f"float-{digest(source)}.tflite", model.write_unrounded)

    def write(seed: int, count: int) -> Path:
        def make(path: Path) -> None:
            ((port, (shape, _)),) = _ports(source).items()
            ((scale, zero_point),) = LiteRt(int8_model).input_parameters.values()
            steps = np.random.default_rng(seed).normal(0, 16, (count, *shape[1:]))
            values = np.clip(steps, -128 - zero_point, 127 - zero_point) * scale
            np.savez(path, allow_pickle=False, **{port: values.astype(np.float32)})

        return cached(folder / f"noise-{digest(int8_model, str(seed), str(count))}.npz", make)

    files = write(0, request.calibration), write(1, request.evaluation)
    return Workload(source, folder, *files, twin=int8_model, note="synthetic samples")


@dataclass(frozen=True)
class Entry:
    title: str
    prepare: Callable[[Request], Workload]
    # The default numbers of samples and rounds, smaller where a run costs more.
    calibration: int = 64
    evaluation: int = 64
    rounds: int = 20


def _tiny(prepare: Callable[..., Workload], model: str, twin: str, **options: Any) -> Any:
    return partial(
        prepare, f"mlperf-tiny/{model}.tflite", twin=f"mlperf-tiny/{twin}.tflite", **options
    )


def _mediapipe(title: str, model: str) -> Entry:
    return Entry(title, partial(_on_photographs, f"mediapipe/{model}.tflite"), 1, 4)


ENTRIES = {
    "resnet18": Entry("ResNet-18", _timm),
    "resnet50": Entry("ResNet-50", _timm),
    "mobilenetv2": Entry("MobileNetV2", _timm),
    "mobilenetv3": Entry("MobileNetV3-Large", _timm),
    "efficientnet": Entry("EfficientNet-B0", _timm),
    "minilm": Entry("MiniLM-L6, 128 tokens", _minilm),
    "distilbert": Entry("DistilBERT, SST-2", partial(_transformer, varies=True), 64, 128),
    "vit": Entry("ViT-B", _transformer, 32, 32, rounds=10),
    "fastestdet": Entry("FastestDet", partial(_on_photographs, "fastestdet/FastestDet.onnx")),
    "ultraface": Entry("UltraFace", partial(_on_photographs, "ultraface/version-RFB-320.onnx")),
    "yunet": Entry(
        "YuNet", partial(_on_photographs, "yunet/yunet_n_dynamic.onnx", shape=(1, 3, 320, 320))
    ),
    "yolo26n": Entry("YOLO26n", _yolo),
    "resnet8": Entry(
        "ResNet-8",
        _tiny(_on_photographs, "pretrainedResnet", "pretrainedResnet_quant", choose=_cifar),
        100,
        250,
    ),
    "vww": Entry(
        "Visual wake words", _tiny(_on_photographs, "vww_96_float", "vww_96_int8"), 100, 250
    ),
    "kws": Entry("DS-CNN", _tiny(_on_noise, "kws_ref_model_float32", "kws_ref_model"), 100, 250),
    "autoencoder": Entry("Autoencoder", _tiny(_on_noise, "ad01_fp32", "ad01_int8"), 100, 250),
    "blazeface": _mediapipe("BlazeFace", "face_detection_short_range"),
    "facemesh": _mediapipe("Face mesh", "face_landmark"),
    "palm": _mediapipe("Palm detector", "palm_detection_lite"),
}


def find(name: str) -> Entry:
    """An entry by its name, or one for any model of timm's, as in `timm/regnety_002`."""
    if name in ENTRIES:
        return ENTRIES[name]
    if re.fullmatch(rf"{models.TIMM_PREFIX}\w[\w.-]*", name):
        return Entry(name, _timm)
    raise BenchmarkError(
        f"expected {models.TIMM_PREFIX}NAME or one of {', '.join(ENTRIES)}, found {name}"
    )
