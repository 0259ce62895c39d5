"""The sequences that calibrate each model, and the unseen ones that test it."""

import io
import pickle
import random
import subprocess
import wave
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import tokenizers

from ..samples import read_table
from ..speed.onnxruntime_session import create_session
from ..support import BenchmarkError, cached, digest
from .catalog import Export, Source
from .engine import Arrays, Text, generate
from .onnxruntime_peer import ExportedDecoder, encode

CALIBRATION, CALIBRATION_TOKENS = 64, 128
TEST, TEST_TOKENS = 32, 256
PROMPT_TOKENS = 16
PASSAGE_CHARACTERS = 1600  # Enough for TEST_TOKENS.
SPOKEN_CHARACTERS = 200
TRANSLATED_CHARACTERS = 80  # On longer passages, flan-t5-small repeats itself.
MOST_ANSWER_TOKENS = 64
WHISPER_PROMPT = "<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"


@dataclass(frozen=True)
class Corpus:
    folder: Path  # For all that depends on these sequences.
    calibration: Sequence[Text]
    test: Sequence[Text]


def _join(pieces: Iterable[str], separator: str, characters: int) -> list[str]:
    """Shuffled passages of neighbouring pieces. No piece is in two of them."""
    passages, current = [], ""
    for piece in dict.fromkeys(pieces):
        current += separator + piece if current else piece
        if len(current) >= characters:
            passages.append(current)
            current = ""
    random.Random(0).shuffle(passages)
    return passages


def _read_manual() -> Iterator[str]:
    """The paragraphs of Python's language reference, without code, tables and headings."""
    for _, topic in sorted(topics.items()):
        for block in topic.split("\n\n"):
            if block[:1].isupper() and block.endswith(".") and "\n " not in block:
                yield " ".join(block.split())


def _read_passages(data: Path, source: Source) -> list[str]:
    sentences = [text for (text,) in read_table(data / "stsb" / "dev.tsv", sentence1=str)]
    if source.has_encoder:
        characters = SPOKEN_CHARACTERS if source.hears else TRANSLATED_CHARACTERS
        passages = _join(sentences, " ", characters)
    else:
        manual = _join(_read_manual(), "\n\n", PASSAGE_CHARACTERS)
        pairs = zip(manual, _join(sentences, " ", PASSAGE_CHARACTERS), strict=False)
        passages = [passage for pair in pairs for passage in pair]
    if len(passages) < TEST + CALIBRATION:
        raise BenchmarkError(f"found {len(passages)} passages, expected {TEST + CALIBRATION}")
    return passages[: TEST + CALIBRATION]


def _speak(export: Export, passages: Sequence[str]) -> Iterator[Arrays]:
    import transformers  # noqa: PLC0415 - It takes seconds, and most runs find these cached.

    extractor = transformers.WhisperFeatureExtractor.from_pretrained(export.files)
    rate = extractor.sampling_rate
    for passage in passages:
        command = ["espeak-ng", "-v", "en-us", "--stdin", "--stdout"]
        sound = subprocess.run(command, input=passage.encode(), capture_output=True, check=True)
        with wave.open(io.BytesIO(sound.stdout)) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 2**15
            count = len(samples) * rate // file.getframerate()
        resampled = np.fft.irfft(np.fft.rfft(samples), count) * count / len(samples)
        features = extractor(resampled, sampling_rate=rate, return_tensors="np")
        yield {"input_features": features["input_features"].astype(np.float32)}


def _answer(export: Export, tokenizer: tokenizers.Tokenizer, passages: list[str]) -> Iterator[Text]:
    """Each sequence is the float model's own transcript or translation of a passage."""
    sources: Iterable[Arrays]
    if export.source.hears:
        sources = _speak(export, passages)
        prompt = [tokenizer.token_to_id(token) for token in WHISPER_PROMPT]
    else:
        requests = (f"translate English to German: {passage}" for passage in passages)
        rows = (np.array([tokenizer.encode(request).ids], np.int64) for request in requests)
        sources = ({"input_ids": row, "attention_mask": np.ones_like(row)} for row in rows)
        prompt = [export.config["decoder_start_token_id"]]
    encoder, decoder = create_session(export.encoder, 1), ExportedDecoder(export, 1)
    for source in sources:
        text = Text(np.array(prompt, np.int64), len(prompt), source, encode(encoder, source))
        answer = generate(decoder, text, MOST_ANSWER_TOKENS, export.config["eos_token_id"])
        yield replace(text, tokens=np.array(prompt + answer[:-1], np.int64))


def _tokenize(export: Export, passages: list[str]) -> list[Text]:
    tokenizer = tokenizers.Tokenizer.from_file(str(export.files / "tokenizer.json"))
    if export.source.has_encoder:
        return list(_answer(export, tokenizer, passages))
    lengths = [TEST_TOKENS] * TEST + [CALIBRATION_TOKENS] * CALIBRATION
    return [
        Text(np.array(tokenizer.encode(passage).ids[:length], np.int64), PROMPT_TOKENS)
        for passage, length in zip(passages, lengths, strict=True)
    ]


def read_corpus(export: Export, data: Path) -> Corpus:
    passages = _read_passages(data, export.source)
    sizes = TEST_TOKENS, CALIBRATION_TOKENS, PROMPT_TOKENS, MOST_ANSWER_TOKENS
    folder = export.folder / f"texts-{digest(*passages, repr(sizes))}"
    file = cached(
        folder / "texts.pickle",
        lambda path: path.write_bytes(pickle.dumps(_tokenize(export, passages))),
    )
    texts = pickle.loads(file.read_bytes())
    return Corpus(folder, texts[TEST:], texts[:TEST])
