"""ONNX Runtime on Optimum's exports, as they are."""

from typing import Any

import numpy as np
import onnxruntime

from ..speed.onnxruntime_session import create_session
from .catalog import Export
from .engine import Arrays, Logits, Text, Tokens

VERSION: str = onnxruntime.__version__
PAST, PRESENT = "past_key_values.", "present."


def for_decoder(source: Arrays, hidden_states: Any) -> Arrays:
    """What a decoder takes from an encoder's inputs and its output."""
    encoded = {"encoder_hidden_states": hidden_states}
    if "attention_mask" in source:
        encoded["encoder_attention_mask"] = source["attention_mask"]
    return encoded


def encode(encoder: Any, source: Arrays) -> Arrays:
    return for_decoder(source, encoder.run(None, source)[0])


def token_inputs(tokens: Tokens, earlier: int) -> Arrays:
    """Those that follow from the tokens. A model takes some of them."""
    total = earlier + len(tokens)
    return {
        "input_ids": tokens[np.newaxis],
        "attention_mask": np.ones((1, total), np.int64),
        "position_ids": np.arange(earlier, total, dtype=np.int64)[np.newaxis],
    }


class _Graph:
    def __init__(self, session: Any) -> None:
        self.session, self.binding = session, session.io_binding()
        self.inputs = {port.name: port.shape for port in session.get_inputs()}
        self.outputs = [port.name for port in session.get_outputs()]

    def run(self, values: dict[str, Any]) -> dict[str, Any]:
        for name in self.inputs:
            self.binding.bind_ortvalue_input(name, values[name])
        for name in self.outputs:
            self.binding.bind_output(name)
        self.session.run_with_iobinding(self.binding)
        # They refer to the binding's own list, so the next run gets a new binding.
        outputs, self.binding = self.binding.get_outputs(), self.session.io_binding()
        return dict(zip(self.outputs, outputs, strict=True))


class ExportedDecoder:
    """IO binding hands the cache from run to run without a copy.

    With an encoder, it takes the separate decoders, which spare it the merged one's If.
    """

    def __init__(self, export: Export, threads: int) -> None:
        names = (
            ["decoder_model", "decoder_with_past_model"] if export.source.has_encoder else ["model"]
        )
        graphs = [_Graph(create_session(export.files / f"{name}.onnx", threads)) for name in names]
        self.first, self.later = graphs[0], graphs[-1]
        self.start({})

    def start(self, encoded: Arrays) -> None:
        self.length = 0
        self.values: dict[str, Any] = {}
        self._give(encoded)
        self._give(
            {
                name: np.zeros((1, shape[1], 0, shape[3]), np.float32)
                for name, shape in self.first.inputs.items()
                if name.startswith(PAST)
            }
        )

    def feed(self, tokens: Tokens) -> Logits:
        return np.asarray(self._run(tokens)[-1])

    def score(self, text: Text) -> Logits:
        self.start(text.encoded)
        return self._run(text.tokens).copy()

    def _give(self, arrays: Arrays) -> None:
        for name, array in arrays.items():
            self.values[name] = onnxruntime.OrtValue.ortvalue_from_numpy(array)

    def _run(self, tokens: Tokens) -> Logits:
        self._give(token_inputs(tokens, self.length))
        outputs = (self.later if self.length else self.first).run(self.values)
        self.values.update((name.replace(PRESENT, PAST), value) for name, value in outputs.items())
        self.length += len(tokens)
        return np.asarray(outputs["logits"].numpy()[0])
