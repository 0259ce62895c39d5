"""Tiny decoders with the ports of Optimum's exports, and a loop over one on ONNX Runtime."""

import zlib

import numpy as np
import onnxruntime
from onnx import TensorProto

from onnx_flow import Flow

VOCABULARY, HEADS, SIZE = 50, 2, 8
WIDTH = HEADS * SIZE
PARTS = ("key", "value")


class _Decoder(Flow):
    """One block. All decoders have the same weights."""

    def __init__(self, length, batch="batch"):
        super().__init__()
        self.length, self.batch = length, batch
        self.tokens = self.integer("input_ids", batch, "new")

    def weights(self, name, *shape, scale=WIDTH**-0.5):
        return np.random.default_rng(zlib.crc32(name.encode())).normal(0, scale, shape)

    def size(self, x, axis):
        return self.op("Gather", self.op("Shape", x), axis)

    def caches(self, pattern, length):
        shape = (self.batch, HEADS, length, SIZE)
        return [self.input(*shape, name=pattern.format(part)) for part in PARTS]

    def project(self, x, name):
        x = self.op("MatMul", x, self.weights(name, WIDTH, WIDTH))
        return self.op("Transpose", self.op("Reshape", x, [0, 0, HEADS, SIZE]), perm=[0, 2, 1, 3])

    def attend(self, x, name, keys, values, sees=None):
        keys = self.op("Transpose", keys, perm=[0, 1, 3, 2])
        scores = self.op("Mul", self.op("MatMul", self.project(x, name), keys), SIZE**-0.5)
        if sees:
            scores = self.op("Add", scores, self.op("Where", sees, 0.0, np.finfo(np.float32).min))
        heads = self.op("MatMul", self.op("Softmax", scores), values)
        joined = self.op("Reshape", self.op("Transpose", heads, perm=[0, 2, 1, 3]), [0, 0, WIDTH])
        return self.op("Add", x, self.op("MatMul", joined, self.weights(name + "!", WIDTH, WIDTH)))

    def place(self, positions):
        return self.op("Gather", self.weights("at", self.length, WIDTH, scale=1), positions)

    def look_back(self, first, end):
        places = self.op("Unsqueeze", self.op("Range", first, end, 1), [1])
        return self.op("LessOrEqual", self.op("Range", 0, end, 1), places)

    def score(self, x):
        return self.op("MatMul", x, self.weights("head", WIDTH, VOCABULARY))

    def decode(self, past=(), crossed=(), mask=None, positions=None):
        """Gives the logits, the keys and the values."""
        first = self.size(past[0], 2) if past else self.constant(0)
        end = self.op("Add", first, self.size(self.tokens, 1))
        x = self.op(
            "Add",
            self.op("Gather", self.weights("tokens", VOCABULARY, WIDTH, scale=1), self.tokens),
            self.place(positions or self.op("Range", first, end, 1)),
        )
        present = [self.project(x, part) for part in PARTS]
        if past:
            present = [self.join(*pair, axis=2) for pair in zip(past, present, strict=True)]
        sees = self.look_back(first, end)
        if mask:
            kept = self.op("Cast", mask, to=TensorProto.BOOL)
            sees = self.op("And", sees, self.op("Unsqueeze", kept, [1, 2]))
        x = self.attend(x, "self", *present, sees)
        if crossed:
            x = self.attend(x, "cross", *crossed)
        return [self.score(x), *present]

    def finish(self, values, *patterns):
        names = ["logits", *(pattern.format(part) for pattern in patterns for part in PARTS)]
        pairs = zip(values, names, strict=True)
        return self.proto(*(self.op("Identity", value, out=name) for value, name in pairs))


class LastLogits(_Decoder):
    def score(self, x):
        return super().score(self.op("Slice", x, [-1], [2**62], [1]))


class Angles(_Decoder):
    def pace(self, _):
        return 1.0

    def place(self, positions):
        places = self.real(self.op("Unsqueeze", positions, [2]))
        places = self.op("Mul", places, self.pace(positions))
        return self.op("Sin", self.op("MatMul", places, self.weights("at", 1, WIDTH)))


class LongAngles(Angles):
    """As with LongRoPE, all angles of a run are smaller once it passes `length`."""

    def pace(self, positions):
        is_long = self.op("Greater", self.op("ReduceMax", positions, keepdims=0), self.length)
        return self.op("Where", is_long, 0.5, 1.0)


class MaskTable(_Decoder):
    """As GPT-Neo, it cuts the causal mask from a table."""

    def look_back(self, first, end):
        first, end = (self.op("Unsqueeze", x, [0]) for x in (first, end))
        table = np.tril(np.ones((self.length, self.length), bool))
        return self.op("Slice", table, self.join(first, 0), self.join(end, end))


def decoder_only(
    length=300, past="past_key_values.0.{}", present="present.0.{}", form=_Decoder, batch="batch"
):
    m = form(length, batch)
    mask = m.integer("attention_mask", batch, "past + new")
    positions = m.integer("position_ids", batch, "new")
    return m.finish(m.decode(m.caches(past, "past"), mask=mask, positions=positions), present)


def encoder_decoder(kind, length=300):
    """`kind` is "first", "with_past" or "merged"."""
    m = _Decoder(length)
    present = ("present.0.decoder.{}", "present.0.encoder.{}")
    if kind != "with_past":
        encoded = m.input("batch", "frames", WIDTH, name="encoder_hidden_states")
    if kind != "first":
        own = m.caches("past_key_values.0.decoder.{}", "past")
        kept = m.caches("past_key_values.0.encoder.{}", "frames")

    def start():
        crossed = [m.project(encoded, "encoder " + part) for part in PARTS]
        return m.decode(crossed=crossed) + crossed

    if kind == "first":
        return m.finish(start(), *present)
    if kind == "with_past":
        return m.finish(m.decode(own, kept), present[0])
    nothing = [np.zeros((0, HEADS, 1, SIZE))] * 2
    flag = m.flag("use_cache_branch", 1)
    return m.finish(m.branch(flag, lambda: m.decode(own, kept) + nothing, start), *present)


class Reference:
    """Feeds one sequence to a decoder on ONNX Runtime."""

    def __init__(self, proto, **inputs):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self.session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
        self.names = [port.name for port in self.session.get_inputs()]
        self.length = 0
        empty = np.zeros((1, HEADS, 0, SIZE), np.float32)
        self.inputs = {name: empty for name in self.names if name.startswith("past")} | inputs

    def feed(self, tokens):
        end = self.length + len(tokens)
        inputs = self.inputs | {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(self.length, end)[None],
            "use_cache_branch": np.array([self.length > 0]),
        }
        logits, *presents = self.session.run(None, {name: inputs[name] for name in self.names})
        for port, value in zip(self.session.get_outputs()[1:], presents, strict=True):
            if value.size:
                self.inputs[port.name.replace("present", "past_key_values")] = value
        self.length = end
        return logits[0, -1]

    def generate(self, tokens, count):
        found = []
        for _ in range(count):
            tokens = [int(self.feed(tokens).argmax())]
            found += tokens
        return found
