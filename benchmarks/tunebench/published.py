"""Model files as their publishers offer them, with inputs for each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import transformers
from numpy.typing import NDArray

from .oracles import Arrays
from .photographs import UNIT, Scaling, read_photographs
from .samples import MEAN, STD, read_imagenet, read_table

MINILM = "Xenova/all-MiniLM-L6-v2"
Array = NDArray[Any]


class Draw:
    """Each call gives another seeded sample, and no photograph or sentence comes twice."""

    def __init__(self, data: Path) -> None:
        self.data, self.rng = data, np.random.default_rng(0)
        self.order = iter(self.rng.permutation(1000))

    def noise(self, *shape: int, deviation: float = 1) -> Array:
        return self.rng.normal(0, deviation, shape).astype(np.float32)

    def photograph(self, *shape: int, scaling: Scaling = UNIT) -> Array:
        file, _ = read_imagenet(self.data)[next(self.order)]
        one = replace(scaling, files=(str(file.relative_to(self.data)),))
        return np.asarray(read_photographs(self.data, one, list(shape))[0])

    def sentence(self) -> Arrays:
        (text,) = read_table(self.data / "stsb" / "dev.tsv", sentence1=str)[next(self.order)]
        tokens = _tokenizer()([text], return_token_type_ids=True)
        return {name: np.array(values, np.int64) for name, values in tokens.items()}


@cache
def _tokenizer() -> Any:
    return transformers.AutoTokenizer.from_pretrained(MINILM)


def _gtcrn(draw: Draw) -> Arrays:
    states = {"conv": (2, 1, 16, 16, 33), "tra": (2, 3, 1, 1, 16), "inter": (2, 1, 33, 16)}
    caches = {f"{name}_cache": draw.noise(*shape, deviation=0.3) for name, shape in states.items()}
    return {"mix": draw.noise(1, 257, 1, 2), **caches}


def _silero(draw: Draw) -> Arrays:
    audio, state = draw.noise(1, 576, deviation=0.1), draw.noise(2, 1, 128, deviation=0.1)
    return {"input": audio, "state": state, "sr": np.array(16000)}


def _boxes(draw: Draw) -> Arrays:
    """YOLOv8's centres, sizes and class scores, of which a few hundred pass the threshold."""
    values = np.abs(draw.noise(1, 84, 8400, deviation=0.07))
    values[:, :2] = draw.rng.uniform(0, 640, (2, 8400))
    values[:, 2:4] = draw.rng.uniform(20, 200, (2, 8400))
    return {"detection": values, "config": np.array([100, 0.45, 0.25], np.float32)}


def _gpt2(draw: Draw) -> Arrays:
    return {
        "input_ids": draw.rng.integers(0, 1000, (1, 4), np.int32),
        "position_ids": np.array([[3, 4, 5, 6]], np.int32),
        "attention_mask": np.ones((1, 7), np.int32),
        **{f"past_{layer}": draw.noise(2, 1, 4, 3, 8) for layer in range(5)},
    }


def _mobilenet(draw: Draw) -> Arrays:
    return {"input": (draw.photograph(1, 3, 224, 224) - MEAN[:, None, None]) / STD[:, None, None]}


def _ssd(draw: Draw) -> Arrays:
    pixels = draw.photograph(1, 300, 300, 3, scaling=Scaling())
    return {"normalized_input_image_tensor": pixels.astype(np.uint8)}


def _digit(draw: Draw) -> Arrays:
    return {"fixed_input": draw.photograph(1, 28, 28, 1)[..., 0]}


def _piper(draw: Draw) -> Arrays:
    """Phonemes with a blank between them. Both noise scales are 0."""
    ids = np.zeros((1, 2 * draw.rng.integers(20, 43) + 1), np.int64)
    ids[0, 1::2] = draw.rng.integers(14, 60, ids.size // 2)
    scales = np.array([0, 1, 0], np.float32)
    return {"input": ids, "input_lengths": np.array([ids.size]), "scales": scales}


def _kokoro(draw: Draw) -> Arrays:
    ids = np.pad(draw.rng.integers(43, 120, draw.rng.integers(14, 21)), 1)[None]
    style = draw.noise(1, 256, deviation=0.1)
    return {"input_ids": ids, "style": style, "speed": np.ones(1, np.float32)}


def log_spectrogram(outputs: list[Array]) -> Array:
    """Decibels above a floor 80 dB under the peak, less their mean, which would flatter an SQNR."""
    frames = np.lib.stride_tricks.sliding_window_view(outputs[0].ravel(), 1024)[::256]
    magnitudes = np.abs(np.fft.rfft(frames * np.hanning(1024)))
    levels = 20 * np.log10(np.maximum(magnitudes, 1e-4 * magnitudes.max()))
    return np.asarray(levels - levels.mean())


@dataclass(frozen=True)
class Published:
    # In the repository on Hugging Face, or without one in DATA_FOLDER/models/reported.
    file: str
    sample: Callable[[Draw], Arrays]
    repository: str = ""
    # The float model that it was quantized from, which is then the reference.
    original: str = ""
    # Whether the reference is the same file with dequantized weights.
    dequantized: bool = False
    # A tensor that both sides are given, as the runtime computed it.
    pinned: str = ""
    # What is stable in outputs that a small error reorders or shifts in phase.
    stable: Callable[[list[Array]], Array] | None = None
    # Without calibration samples, there is no default plan.
    calibration: int = 32
    held_out: int = 8

    def locate(self, data: Path, file: str) -> Path:
        if self.repository:
            return Path(huggingface_hub.hf_hub_download(self.repository, file))
        return data / "models" / "reported" / file


MODELS = {
    "gtcrn": Published("gtcrn.onnx", _gtcrn),
    "silero": Published("silero_vad.onnx", _silero),
    "mel": Published(
        "oww_melspectrogram.onnx", lambda draw: {"input": draw.noise(1, 1760, deviation=1000)}
    ),
    "nms": Published("nms-yolov8.onnx", _boxes, calibration=0),
    "gpt2": Published("tiny_gpt2_past.onnx", _gpt2),
    "lstm": Published("trained_lstm.tflite", _digit),
    "mobilenet": Published("mobilenet_v2_quant.onnx", _mobilenet),
    "ssd": Published("ssd_mobilenet.tflite", _ssd, stable=lambda outputs: outputs[2]),
    "yolo26n": Published(
        "yolo26n_int8.tflite",
        lambda draw: {"images": draw.photograph(1, 320, 320, 3)},
        dequantized=True,
        stable=lambda outputs: outputs[0][..., 4],
    ),
    "yolov8n": Published(
        "yolov8n_dynamic_int8.onnx", lambda draw: {"images": draw.photograph(1, 3, 640, 640)}
    ),
    "minilm": Published(
        "onnx/model_quantized.onnx",
        Draw.sentence,
        MINILM,
        original="onnx/model.onnx",
        calibration=128,
        held_out=128,
    ),
    "piper": Published(
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        _piper,
        "rhasspy/piper-voices",
        stable=log_spectrogram,
        held_out=4,
    ),
    "kokoro": Published(
        "onnx/model.onnx",
        _kokoro,
        "onnx-community/Kokoro-82M-v1.0-ONNX",
        stable=log_spectrogram,
        calibration=0,
        held_out=2,
    ),
}
# The STFT of the harmonic source, whose phase jumps by 2 pi on a rounding error.
MODELS["kokoro-pinned"] = replace(
    MODELS["kokoro"], pinned="/decoder/decoder/generator/Concat_3_output_0", held_out=1
)
