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

    def __init__(self, length):
        super().__init__()
        self.length = length
        self.tokens = self.integer("input_ids", "batch", "new")

    def weights(self, name, *shape, scale=WIDTH**-0.5):
        return np.random.default_rng(zlib.crc32(name.encode())).normal(0, scale, shape)

    def size(self, x, axis):
        return self.op("Gather", self.op("Shape", x), axis)

    def caches(self, pattern, length):
        shape = ("batch", HEADS, length, SIZE)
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

    def decode(self, past=(), crossed=(), mask=None, positions=None):
        """Gives the logits, the keys and the values."""
        first = self.size(past[0], 2) if past else self.constant(0)
        end = self.op("Add", first, self.size(self.tokens, 1))
        places = self.op("Range", first, end, 1)
        x = self.op(
            "Add",
            self.op("Gather", self.weights("tokens", VOCABULARY, WIDTH, scale=1), self.tokens),
            self.op("Gather", self.weights("at", self.length, WIDTH, scale=1), positions or places),
        )
        present = [self.project(x, part) for part in PARTS]
        if past:
            present = [self.join(*pair, axis=2) for pair in zip(past, present, strict=True)]
        sees = self.op(
            "LessOrEqual", self.op("Range", 0, end, 1), self.op("Unsqueeze", places, [1])
        )
        if mask:
            kept = self.op("Cast", mask, to=TensorProto.BOOL)
            sees = self.op("And", sees, self.op("Unsqueeze", kept, [1, 2]))
        x = self.attend(x, "self", *present, sees)
        if crossed:
            x = self.attend(x, "cross", *crossed)
        return [self.op("MatMul", x, self.weights("head", WIDTH, VOCABULARY)), *present]

    def finish(self, values, *patterns):
        names = ["logits", *(pattern.format(part) for pattern in patterns for part in PARTS)]
        pairs = zip(values, names, strict=True)
        return self.proto(*(self.op("Identity", value, out=name) for value, name in pairs))


def decoder_only(length=300, past="past_key_values.0.{}", present="present.0.{}"):
    m = _Decoder(length)
    mask = m.integer("attention_mask", "batch", "past + new")
    positions = m.integer("position_ids", "batch", "new")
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
