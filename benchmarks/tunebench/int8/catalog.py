"""The benchmark's models and samples."""

import argparse
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .. import cli, models, samples
from ..oracles import LiteRt, OnnxRuntime, run_samples
from ..photographs import SCALINGS, read_photographs
from ..support import BenchmarkError, cached, digest, run_json
from .metrics import ACCURACY, SPEARMAN, TOP1
from .task import Task

MAX_TRANSLATION_ERROR = 1e-4


class NoWeightsError(BenchmarkError):
    """The model's pretrained weights cannot be had."""


@dataclass(frozen=True)
class Request:
    name: str
    data: Path
    work: Path
    compiler: Path
    calibration: int
    evaluation: int


def _labels(rows: Sequence[tuple[Any, ...]]) -> Any:
    return np.array([row[-1] for row in rows])


def _timm(request: Request) -> Task:
    rows = samples.read_imagenet(request.data)
    fit, test = samples.split(rows, request.calibration, request.evaluation)
    calibration = samples.write_images(request.work, "calibration", fit)
    model = models.prepare(request.name, request.work, calibration)
    if not model.pretrained:
        raise NoWeightsError(f"timm/{models.TIMM_NAMES[request.name]} could not be downloaded")
    evaluation = samples.write_images(request.work, "evaluation", test)
    return Task(model.path, model.path, calibration, evaluation, _labels(test), TOP1)


def _transformer(
    request: Request, fit: Sequence[Any], test: Sequence[Any], labels: Any, metric: str
) -> Task:
    """`fit` and `test` hold sentences, or paths of images."""

    # PyTorch takes seconds to load, and a run that finds its files needs none of it.
    def write_samples(items: Sequence[Any], path: Path) -> None:
        from .. import huggingface  # noqa: PLC0415

        source = huggingface.SOURCES[request.name]
        encode = huggingface.tokenize if isinstance(items[0], str) else huggingface.preprocess
        huggingface.save_samples(source, encode(source.repository, items), path)

    def write_model(path: Path) -> None:
        from .. import huggingface  # noqa: PLC0415

        huggingface.write_model(huggingface.SOURCES[request.name], calibration, path)

    folder = request.work / request.name
    calibration, evaluation = (
        cached(folder / f"{name}-{digest(*items)}.npz", partial(write_samples, items))
        for name, items in (("calibration", fit), ("evaluation", test))
    )
    model = cached(folder / "pretrained.onnx", write_model)
    return Task(model, model, calibration, evaluation, labels, metric, is_transformer=True)


def _vit(request: Request) -> Task:
    rows = samples.read_imagenet(request.data)
    fit, test = samples.split(rows, request.calibration, request.evaluation)
    files = [file for file, _ in fit], [file for file, _ in test]
    return _transformer(request, *files, _labels(test), TOP1)


def _distilbert(request: Request) -> Task:
    def read(name: str, limit: int) -> list[tuple[Any, ...]]:
        rows = samples.read_table(request.data / "sst2" / name, sentence=str, label=int)
        return samples.spread(rows, limit)

    fit, test = read("train-1000.tsv", request.calibration), read("dev.tsv", request.evaluation)
    sentences = [text for text, _ in fit], [text for text, _ in test]
    return _transformer(request, *sentences, _labels(test), ACCURACY)


def _minilm(request: Request) -> Task:
    path = request.data / "stsb" / "dev.tsv"
    rows = samples.read_table(path, sentence1=str, sentence2=str, score=float)
    pairs, others = samples.split(rows, request.calibration, len(rows))
    fit = [first for first, _, _ in pairs]
    # Some sentences are in several pairs.
    unseen = [row for row in others if set(fit).isdisjoint(row[:2])]
    test = samples.spread(unseen, request.evaluation)
    sentences = [sentence for row in test for sentence in row[:2]]
    return _transformer(request, fit, sentences, _labels(test), SPEARMAN)


def _copy(model: Path, folder: Path) -> Path:
    """What is made from a model is kept beside it, and the data folder is only read."""
    return cached(folder / f"source-{digest(model)}{model.suffix}", partial(shutil.copyfile, model))


def as_onnx(source: Path, calibration: Path, compiler: Path, checks: int | None = None) -> Path:
    """The model for the peers: a TFLite model goes through tune's float export.

    It is compared with LiteRT on the first `checks` samples, or on all.
    """

    def translate(path: Path) -> None:
        run_json(compiler, "compile", source, "-o", path, "--json")
        with np.load(calibration) as file:
            inputs = {name: array[:checks] for name, array in file.items()}
        found = run_samples(OnnxRuntime(path), inputs)
        for name, expected in run_samples(LiteRt(source), inputs).items():
            # One range for all samples, since an output may be a single number.
            error = np.abs(found[name] - expected).max() / np.ptp(expected)
            if not error <= MAX_TRANSLATION_ERROR:
                raise BenchmarkError(
                    f"{source} as ONNX differs from LiteRT by {error} of its range"
                )

    return cached(source.with_suffix(".onnx"), translate)


def _unlabelled(file: str, request: Request) -> Task:
    """A model of the data folder. The photographs have no labels for it, so it has no score."""
    original = request.data / "models" / file
    source = _copy(original, request.work / request.name)
    oracle = OnnxRuntime(source) if source.suffix == ".onnx" else LiteRt(source)
    ((port, (shape, _)),) = oracle.inputs.items()

    def write(name: str, rows: list[samples.Row]) -> Path:
        files = [file.resolve() for file, _ in rows]
        scaling = replace(SCALINGS[original.name], files=tuple(map(str, files)))

        def make(path: Path) -> None:
            pixels = read_photographs(request.data, scaling, shape)[:, 0]
            np.savez(path, allow_pickle=False, **{port: pixels})

        return cached(source.with_name(f"{name}-{digest(*files)}.npz"), make)

    rows = samples.read_imagenet(request.data)
    fit, test = samples.split(rows, request.calibration, request.evaluation)
    calibration, evaluation = write("calibration", fit), write("evaluation", test)
    onnx = as_onnx(source, calibration, request.compiler)
    return Task(source, onnx, calibration, evaluation, np.zeros(len(test)), metric="")


def _resnet8(request: Request) -> Task:
    originals = request.data / "models" / "mlperf-tiny"
    folder = request.work / request.name
    source = _copy(originals / "pretrainedResnet.tflite", folder)
    (port,) = LiteRt(source).inputs

    def write(name: str, limit: int) -> tuple[Path, Any]:
        # The lists take the classes in turn, so even spacing could miss some.
        rows = samples.read_index(request.data / "cifar10" / f"{name}.tsv")[:limit]
        files = [file for file, _ in rows]

        def make(path: Path) -> None:
            pixels = np.array([Image.open(file).convert("RGB") for file in files], np.float32)
            np.savez(path, allow_pickle=False, **{port: pixels})

        return cached(folder / f"{name}-{digest(*files)}.npz", make), _labels(rows)

    calibration, _ = write("train", request.calibration)
    evaluation, labels = write("test", request.evaluation)
    onnx = as_onnx(source, calibration, request.compiler)
    twin = originals / "pretrainedResnet_quant.tflite"
    return Task(source, onnx, calibration, evaluation, labels, TOP1, twin=twin)


@dataclass(frozen=True)
class Entry:
    title: str
    prepare: Callable[[Request], Task]
    # The default numbers of samples and of cases, smaller where a run costs more.
    calibration: int
    evaluation: int


LABELLED = {
    "resnet18": Entry("ResNet-18", _timm, 128, 250),
    "resnet50": Entry("ResNet-50", _timm, 64, 150),
    "mobilenetv2": Entry("MobileNetV2", _timm, 128, 250),
    "mobilenetv3": Entry("MobileNetV3-Large", _timm, 128, 250),
    "vit": Entry("ViT-B", _vit, 32, 64),
    "distilbert": Entry("DistilBERT, SST-2", _distilbert, 128, 872),
    "minilm": Entry("MiniLM, STS-B", _minilm, 128, 250),
    "resnet8": Entry("ResNet-8", _resnet8, 500, 2000),
}
UNLABELLED = {
    name: Entry(title, partial(_unlabelled, file), count, 2 * count)
    for name, title, file, count in [
        ("vww", "Visual wake words", "mlperf-tiny/vww_96_float.tflite", 250),
        ("fastestdet", "FastestDet", "fastestdet/FastestDet.onnx", 64),
        ("blazeface", "BlazeFace", "mediapipe/face_detection_short_range.tflite", 128),
        ("facemesh", "Face mesh", "mediapipe/face_landmark.tflite", 128),
    ]
}
ENTRIES = LABELLED | UNLABELLED


def add_options(parser: argparse.ArgumentParser, names: list[str]) -> None:
    add = parser.add_argument
    add("--models", nargs="+", choices=names, default=names, help="default: all")
    add("--max-calibration", type=cli.positive, help="samples; the default depends on the model")
    add("--max-evaluation", type=cli.positive, help="likewise; two sentences of STS-B count as one")


def prepare(name: str, args: argparse.Namespace) -> Task:
    entry = ENTRIES[name]
    counts = args.max_calibration or entry.calibration, args.max_evaluation or entry.evaluation
    return entry.prepare(Request(name, args.data, args.work, args.tools / "tune", *counts))
