"""The models, and their exports by Optimum."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..support import BenchmarkError, digest, progress

ROOT = Path(__file__).resolve().parents[3]
REQUIREMENTS = ROOT / "benchmarks" / "requirements-optimum.txt"
ENVIRONMENT = ROOT / ".venv-optimum"


@dataclass(frozen=True)
class Source:
    repository: str
    task: str

    @property
    def has_encoder(self) -> bool:
        return self.task != "text-generation"

    @property
    def hears(self) -> bool:
        return self.task == "automatic-speech-recognition"


SMOLLM2 = "smollm2"
SOURCES = {
    SMOLLM2: Source("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation"),
    "gpt2": Source("openai-community/gpt2", "text-generation"),
    "flan-t5-small": Source("google/flan-t5-small", "text2text-generation"),
    "whisper-tiny": Source("openai/whisper-tiny", "automatic-speech-recognition"),
}


class Export:
    """A model's files. What is made from them is kept in `folder`, beside `files`."""

    def __init__(self, name: str, work: Path) -> None:
        self.name, self.source = name, SOURCES[name]
        self.folder = work / "decoders" / f"{name}-{digest(repr(self.source), REQUIREMENTS)}"
        self.files = self.folder / "export"
        if not self.files.exists():
            _export(self.source, self.files)
        self.config: dict[str, Any] = json.loads((self.files / "config.json").read_text())
        self.encoder = self.files / "encoder_model.onnx"
        self.decoder = self.files / (
            "decoder_model_merged.onnx" if self.source.has_encoder else "model.onnx"
        )


def _export(source: Source, folder: Path) -> None:
    progress(f"making {folder}")
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    install = 'source "$0" && install_python "$@"'
    # Post-processing merges the two decoders of a model with an encoder.
    options = [] if source.has_encoder else ["--no-post-process"]
    options += ["--model", source.repository, "--task", f"{source.task}-with-past"]
    commands: list[list[str | Path]] = [
        ["bash", "-c", install, ROOT / "scripts" / "setup.sh", ENVIRONMENT, REQUIREMENTS],
        [ENVIRONMENT / "bin" / "optimum-cli", "export", "onnx", *options, partial],
    ]
    for command in commands:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BenchmarkError(f"could not export {source.repository}:\n{done.stderr}")
    partial.rename(folder)
