"""Writes five transformers from Hugging Face as NAME.onnx, each with samples in NAME.npz."""

import argparse
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import huggingface_hub
import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from .samples import read_table, spread
from .support import BenchmarkError, cached

SAMPLES = 4
TOKENS = 64
SAMPLING_RATE = 16000

Arrays = dict[str, NDArray[np.generic]]


def tokenize(repository: str, sentences: Sequence[str], length: int = TOKENS) -> Arrays:
    tokens = transformers.AutoTokenizer.from_pretrained(repository)(
        list(sentences),
        padding="max_length",
        max_length=length,
        truncation=True,
        return_token_type_ids=True,
    )
    return {name: np.array(values, np.int64) for name, values in tokens.items()}


def preprocess(repository: str, files: Sequence[Path]) -> Arrays:
    processor = transformers.AutoImageProcessor.from_pretrained(repository)
    images = [Image.open(file).convert("RGB") for file in files]
    return {"pixel_values": processor(images, return_tensors="pt")["pixel_values"].numpy()}


def _sentences(repository: str, data: Path) -> Arrays:
    rows = read_table(data / "sst2" / "train-1000.tsv", sentence=str)
    return tokenize(repository, [sentence for (sentence,) in rows[:SAMPLES]])


def _photographs(repository: str, data: Path) -> Arrays:
    files = sorted((data / "imagenet-1000" / "images").iterdir())
    return preprocess(repository, spread(files, SAMPLES))


def _tones(repository: str, _data: Path) -> Arrays:
    """The data folder has no audio, so these are gliding harmonics that pulse like syllables."""
    rng = np.random.default_rng(0)
    time = np.arange(10 * SAMPLING_RATE) / SAMPLING_RATE
    clips = []
    for pitch in np.linspace(100, 250, SAMPLES):
        phase = 2 * np.pi * pitch * (time + 0.03 * np.sin(5 * time))
        voice = sum(rng.uniform() / n * np.sin(n * phase) for n in range(1, 25))
        clips.append(0.1 * voice * np.sin(11 * time) ** 2 + rng.normal(0, 0.002, time.size))
    extractor = transformers.AutoFeatureExtractor.from_pretrained(repository)
    features = extractor(clips, sampling_rate=SAMPLING_RATE, return_tensors="np")
    return {"input_features": features["input_features"]}


@dataclass(frozen=True)
class Source:
    repository: str
    samples: Callable[[str, Path], Arrays]
    inputs: tuple[str, ...]
    output: str
    # The class of transformers that loads it; none if the repository has an ONNX file.
    loader: str = ""
    part: str = ""


TEXT = ("input_ids", "attention_mask")
HIDDEN = "last_hidden_state"
SOURCES = {
    "minilm": Source("Xenova/all-MiniLM-L6-v2", _sentences, (*TEXT, "token_type_ids"), HIDDEN),
    "distilbert": Source(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        _sentences,
        TEXT,
        "logits",
        "AutoModelForSequenceClassification",
    ),
    "dinov2": Source("facebook/dinov2-small", _photographs, ("pixel_values",), HIDDEN, "AutoModel"),
    "whisper": Source(
        "openai/whisper-tiny", _tones, ("input_features",), HIDDEN, "AutoModel", part="encoder"
    ),
    "vit": Source(
        "google/vit-base-patch16-224",
        _photographs,
        ("pixel_values",),
        "logits",
        "AutoModelForImageClassification",
    ),
}


class _OneOutput(torch.nn.Module):
    """Takes inputs by position and gives a plain tensor, as the exporter wants."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        network = getattr(transformers, source.loader).from_pretrained(source.repository)
        self.network = network.get_submodule(source.part)
        self.source = source

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        named = dict(zip(self.source.inputs, inputs, strict=True))
        return self.network(**named)[self.source.output]


def save_samples(source: Source, arrays: Arrays, path: Path) -> None:
    np.savez(
        path,
        allow_pickle=False,
        **{name: np.ascontiguousarray(arrays[name]) for name in source.inputs},
    )


def _write_samples(source: Source, data: Path, path: Path) -> None:
    save_samples(source, source.samples(source.repository, data), path)


def write_model(source: Source, samples: Path, path: Path) -> None:
    if not source.loader:
        shutil.copyfile(huggingface_hub.hf_hub_download(source.repository, "onnx/model.onnx"), path)
        return
    with np.load(samples) as arrays:
        example = tuple(torch.from_numpy(arrays[name][:1]) for name in source.inputs)
    with torch.no_grad():
        torch.onnx.export(
            _OneOutput(source).eval(),
            example,
            str(path),
            input_names=list(source.inputs),
            output_names=[source.output],
            dynamic_axes={name: {1: "sequence"} for name in source.inputs if name in TEXT},
            opset_version=17,
            dynamo=False,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tunebench.huggingface", description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder, with sst2 and imagenet-1000")
    parser.add_argument("output", type=Path, help="the folder to fill; files in it are kept")
    parser.add_argument("--models", nargs="+", choices=SOURCES, default=list(SOURCES))
    options = parser.parse_args()
    for name in options.models:
        source, stem = SOURCES[name], options.output / name
        try:
            samples = cached(
                stem.with_suffix(".npz"), partial(_write_samples, source, options.data)
            )
            cached(stem.with_suffix(".onnx"), partial(write_model, source, samples))
        except (BenchmarkError, OSError) as error:
            parser.exit(1, f"error: {name}: {error}\n")


if __name__ == "__main__":
    main()
