"""Transcribes a 16-bit WAV file with Whisper, 30 seconds at a time.

Needs: pip install tokenizers
"""

import argparse
import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

import tune_mlir

RATE, WINDOW, HOP = 16000, 400, 160
MOST_TOKENS = 224


def read_audio(path: Path) -> NDArray[np.float64]:
    """One channel at 16 kHz."""
    with wave.open(str(path)) as file:
        if file.getsampwidth() != 2 or file.getnframes() == 0:
            raise SystemExit(f"{path}: expected 16-bit samples")
        stored = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        audio = stored.reshape(-1, file.getnchannels()).mean(axis=1) / 32768
        count = round(len(audio) * RATE / file.getframerate())
    return np.asarray(np.fft.irfft(np.fft.rfft(audio), count) * (count / len(audio)), np.float64)


def mel_filters(bands: int) -> NDArray[np.float64]:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz, or 15 mel."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    edges = 1000 * np.where(mels < 15, mels / 15, np.exp((mels - 15) * step))
    bins = np.fft.rfftfreq(WINDOW, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.stack([np.interp(bins, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners])


def log_mel(audio: NDArray[np.float64], bands: int, frames: int) -> NDArray[np.float32]:
    padded = np.pad(np.pad(audio, (0, frames * HOP - len(audio))), WINDOW // 2, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP][:frames]
    power = np.abs(np.fft.rfft(windows * np.hanning(WINDOW + 1)[:-1])) ** 2
    logs = np.log10(np.maximum(mel_filters(bands) @ power.T, 1e-10))
    return np.asarray((np.maximum(logs, logs.max() - 8) + 4) / 4, np.float32)[None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an Optimum export, with its tokenizer.json")
    parser.add_argument("audio", type=Path)
    parser.add_argument("--language", default="en")
    args = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json"))
    marks = ("startoftranscript", args.language, "transcribe", "notimestamps", "endoftext")
    *prompt, end = (tokenizer.token_to_id(f"<|{mark}|>") for mark in marks)
    if None in prompt:
        parser.error(f"the model has no language '{args.language}'")
    audio = read_audio(args.audio)

    encoder = tune_mlir.compile(args.folder / "encoder_model.onnx")
    _, bands, frames = encoder.inputs[0].shape
    decoder = tune_mlir.compile(
        args.folder / "decoder_model_merged.onnx",
        dim={"encoder_sequence_length": encoder.outputs[0].shape[1]},
    )
    for start in range(0, len(audio), frames * HOP):
        features = log_mel(audio[start : start + frames * HOP], bands, frames)
        inputs = {"encoder_hidden_states": encoder.run(features)["last_hidden_state"]}
        tokens = decoder.generate(prompt, MOST_TOKENS, stop=end, inputs=inputs)
        print(tokenizer.decode(list(tokens)).strip())


if __name__ == "__main__":
    main()
