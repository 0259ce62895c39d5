"""llama.cpp: writes and quantizes its files, and calls its C API."""

import ctypes
import sys
import weakref
from functools import cache
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np

from ..support import BenchmarkError, cached
from .catalog import Export
from .checkpoint import measure_importance, read_weights
from .engine import Arrays, Logits, Text, Tokens
from .texts import Corpus

VERSION: str = llama_cpp.__version__
FORMATS = "Q8_0", "Q4_K_M", "Q4_0"
ERROR_LEVEL = 4


def _log_errors(level: int, text: bytes, _: object) -> None:
    if level == ERROR_LEVEL:
        sys.stderr.write(text.decode(errors="replace"))


_LOGGER = llama_cpp.llama_log_callback(_log_errors)


@cache
def _initialize() -> None:
    llama_cpp.llama_log_set(_LOGGER, None)
    llama_cpp.llama_backend_init()


def _rename(export: Export, arrays: Arrays) -> Arrays:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, export.config["num_hidden_layers"])
    return {f"{names.get_name(f'model.{name}')}.weight": array for name, array in arrays.items()}


def _write_float(export: Export, path: Path) -> None:
    """Without a tokenizer, since tune's files have none either."""
    config = export.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["head_dim"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    for name, array in _rename(export, read_weights(export)).items():
        stored = array
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            # llama.cpp rotates neighbouring channels, and the checkpoint a head's two halves.
            halves = array.reshape(-1, 2, config["head_dim"] // 2, array.shape[1])
            stored = halves.swapaxes(1, 2).reshape(array.shape)
        writer.add_tensor(name, stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantize(export: Export, corpus: Corpus, format_name: str) -> Path:
    """The file of one of FORMATS, with an importance matrix from the calibration text."""
    folder = corpus.folder / f"llama-{VERSION}"

    def write_importance(path: Path) -> None:
        arrays = _rename(export, measure_importance(export, corpus.calibration))
        np.savez(path, allow_pickle=False, **arrays)

    def make(path: Path) -> None:
        source = cached(folder / "F32.gguf", lambda file: _write_float(export, file))
        with np.load(cached(folder / "importance.npz", write_importance)) as file:
            importance = dict(file)
        # An entry without a name ends the list.
        entries = (llama_cpp.llama_model_imatrix_data * (len(importance) + 1))()
        for entry, (name, array) in zip(entries, importance.items(), strict=False):
            entry.name, entry.size = name.encode(), array.size
            entry.data = array.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{format_name}")
        options.nthread, options.imatrix = 1, entries
        _initialize()
        if llama_cpp.llama_model_quantize(bytes(source), bytes(path), ctypes.byref(options)):
            raise BenchmarkError(f"llama.cpp could not quantize {source} to {format_name}")

    return cached(folder / f"{format_name}.gguf", make)


def _free(model: Any, context: Any, batch: Any) -> None:
    llama_cpp.llama_batch_free(batch)
    llama_cpp.llama_free(context)
    llama_cpp.llama_model_free(model)


class LlamaDecoder:
    """One call of llama_decode for each `feed`, and no copy of the logits."""

    def __init__(self, path: Path, threads: int, most_tokens: int, flash_attention: bool) -> None:
        _initialize()
        model = llama_cpp.llama_model_load_from_file(
            bytes(path), llama_cpp.llama_model_default_params()
        )
        options = llama_cpp.llama_context_default_params()
        options.n_ctx = options.n_batch = most_tokens
        options.n_threads = options.n_threads_batch = threads
        options.flash_attn_type = int(flash_attention)
        self.context = model and llama_cpp.llama_init_from_model(model, options)
        if not self.context:
            raise BenchmarkError(f"llama.cpp could not load {path}")
        self.vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
        self.batch = llama_cpp.llama_batch_init(most_tokens, 0, 1)
        weakref.finalize(self, _free, model, self.context, self.batch)
        for index in range(most_tokens):
            self.batch.n_seq_id[index], self.batch.seq_id[index][0] = 1, 0
        self.tokens, self.positions, self.wanted = (
            np.ctypeslib.as_array(pointer, (most_tokens,))
            for pointer in (self.batch.token, self.batch.pos, self.batch.logits)
        )
        self.length = 0

    def start(self, encoded: Arrays) -> None:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self.context), False)
        self.length = 0

    def feed(self, tokens: Tokens) -> Logits:
        return np.asarray(self._decode(tokens, 1)[0])

    def score(self, text: Text) -> Logits:
        self.start(text.encoded)
        return self._decode(text.tokens, len(text.tokens)).copy()

    def _decode(self, tokens: Tokens, rows: int) -> Logits:
        """Gives the logits of the last `rows` tokens."""
        count = self.batch.n_tokens = len(tokens)
        self.tokens[:count] = tokens
        self.positions[:count] = range(self.length, self.length + count)
        self.wanted[: count - rows], self.wanted[count - rows : count] = 0, 1
        if status := llama_cpp.llama_decode(self.context, self.batch):
            raise BenchmarkError(f"llama_decode failed with status {status}")
        self.length += count
        logits = llama_cpp.llama_get_logits(self.context)
        return np.ctypeslib.as_array(logits, (rows, self.vocabulary))
