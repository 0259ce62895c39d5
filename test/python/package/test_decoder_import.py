"""Decoders end in `cached_attention`, and match ONNX Runtime with any past, batch and padding."""

import re

import numpy as np
import pytest
from onnx import TensorProto
from run_time_cases import assert_matches, assert_same, draw, expect

import tune_mlir
from onnx_flow import Flow
from tune_tools import fuse, ops_of, translate

HEADS, SIZE, WIDTH, BLOCKS = 4, 16, 24, 2
LOWEST = float(np.finfo(np.float32).min)
MICROSOFT = {"domain": "com.microsoft"}
ANGLES = np.outer(np.arange(512), 0.5 ** np.arange(SIZE // 2))
# Batch, past and new positions.
STEPS = [(1, 0, 5), (1, 5, 1), (3, 0, 4), (3, 6, 1), (1, 3, 4), (1, 0, 1)]


def size_of(m, x, axis):
    return m.op("Gather", m.op("Shape", x), axis)


class Decoder(Flow):
    """`attend(m, x, past_key, past_value)` gives a block's heads, and its keys and values."""

    def __init__(self, attend, groups=HEADS, opset=19):
        super().__init__(opset)
        self.groups = groups
        x = self.input("batch", "new", WIDTH)
        self.keep = self.integer("keep", "batch", "past + new")
        self.positions = self.integer("positions", "batch", "new")
        presents = []
        for block in range(BLOCKS):
            shape = ("batch", groups, "past", SIZE)
            past = [self.input(*shape, name=f"{part}{block}") for part in "kv"]
            normed = self.op("LayerNormalization", x, self.positive(WIDTH))
            heads, *present = attend(self, normed, *past)
            x = self.op("Add", x, self.dense(heads, HEADS * SIZE, WIDTH))
            presents += present
        self.model = self.proto(x, *presents)

    def project(self, x):
        return [self.dense(x, WIDTH, n * SIZE) for n in (HEADS, self.groups, self.groups)]

    def causal(self, past):
        """True where a query sees a key."""
        first, total = size_of(self, past, 2), size_of(self, self.keep, 1)
        queries = self.op("Unsqueeze", self.op("Range", first, total, 1), [1])
        earlier = self.op("LessOrEqual", self.op("Range", 0, total, 1), queries)
        kept = self.op("Unsqueeze", self.op("Cast", self.keep, to=TensorProto.BOOL), [1, 2])
        return self.op("And", earlier, kept)

    def feeds(self, pads="left", steps=STEPS):
        """Item i of a batch has i padded positions."""
        for seed, (batch, past, new) in enumerate(steps):
            places = np.arange(past + new)[:: 1 if pads == "left" else -1]
            feed = {
                "x": draw(batch, new, WIDTH, seed=seed),
                "keep": (places >= np.arange(batch)[:, None]).astype(np.int64),
                "positions": past + 2 * np.arange(new) + np.arange(1, batch + 1)[:, None],
            }
            for index, port in enumerate(self.inputs[3:]):
                feed[port.name] = draw(batch, self.groups, past, SIZE, seed=index)
            yield feed

    def fused(self, path):
        path.write_bytes(self.model.SerializeToString())
        return fuse(translate(path).stdout)


def check_layers(ir, rotates):
    """Attention reads the inputs, and nothing but itself joins the past to what x becomes."""
    made = dict(re.findall(r"(%\w+) = tune\.(.*)", ir))
    layers = [text for text in made.values() if text.startswith("cached_attention")]
    assert len(layers) == BLOCKS
    assert ops_of(ir)["attention"] == 0
    for text in layers:
        assert re.search(r"past_key %arg\d+ past_value %arg\d+", text)
        assert (" cos %" in text) == rotates
        if rotates:
            assert all(made[x].startswith("matmul") for x in re.findall(r"%\w+", text)[:3])
    for operand in ("mask", "cos", "sin"):
        assert len({tuple(re.findall(rf" {operand} (%\w+)", text)) for text in layers}) == 1

    follows = {"%arg0"}
    for name, text in made.items():
        if follows.intersection(re.findall(r"%\w+", text)):
            follows.add(name)
    pending = [re.search(r"return (%\w+)", ir)[1]]
    while pending:
        name = pending.pop()
        if name in follows and name in made:
            follows.remove(name)
            assert "past" not in made[name].split("->")[-1], made[name]
            pending += re.findall(r"%\w+", made[name])


def check(m, path, rotates):
    check_layers(m.fused(path), rotates)
    assert_matches(tune_mlir.compile(path), m.model, list(m.feeds()))


def turn(m, x, positions, factor=1.0, sign="Neg", size=SIZE):
    angles = np.tile(factor * ANGLES[:, : size // 2], 2)
    cos, sin = (
        m.op("Unsqueeze", m.op("Gather", f(angles), positions), [1]) for f in (np.cos, np.sin)
    )
    cuts = [(0, size // 2), (size // 2, size), (0, size), (size, SIZE)]
    low, high, part, rest = (m.op("Slice", x, [start], [end], [3]) for start, end in cuts)
    crossed = m.op("Mul", sin, m.join(m.op(sign, high), low, axis=3))
    turned = m.op("Add", m.op("Mul", part, cos), crossed)
    return turned if size == SIZE else m.join(turned, rest, axis=3)


def spelled(of_query=None, of_key=None, new_key_scale=1.0, project=Decoder.project):
    """As PyTorch exports it. The first two are the arguments of `turn`."""

    def attend(m, x, *past):
        def split(y, arguments):
            y = m.op("Transpose", m.op("Reshape", y, [0, 0, -1, SIZE]), perm=[0, 2, 1, 3])
            return y if arguments is None else turn(m, y, m.positions, **arguments)

        def repeat(y):
            y = m.op("Expand", m.op("Unsqueeze", y, [2]), [HEADS // m.groups, 1, 1])
            return m.op("Reshape", y, [0, HEADS, -1, SIZE])

        q, k, v = project(m, x)
        q, k = split(m.op("Mul", q, 0.5), of_query), split(k, of_key)
        k = k if new_key_scale == 1 else m.op("Mul", k, new_key_scale)
        present = [m.join(*pair, axis=2) for pair in zip(past, (k, split(v, None)), strict=True)]
        keys = m.op("Mul", m.op("Transpose", repeat(present[0]), perm=[0, 1, 3, 2]), 0.6)
        scores = m.op("Add", m.op("MatMul", q, keys), m.op("Where", m.causal(past[0]), 0.0, LOWEST))
        y = m.op("MatMul", m.op("Softmax", scores), repeat(present[1]))
        return m.op("Reshape", m.op("Transpose", y, perm=[0, 2, 1, 3]), [0, 0, -1]), *present

    return attend


@pytest.mark.parametrize("groups", [1, 2, HEADS])
def test_rotary_embedding_and_repeated_heads_are_absorbed(path, groups):
    check(Decoder(spelled({}, {}), groups), path, rotates=True)


@pytest.mark.parametrize(
    "attend",
    [
        pytest.param(spelled(), id="none"),
        pytest.param(spelled({}, None), id="query alone"),
        pytest.param(spelled({}, {"factor": 0.5}), id="other angles"),
        pytest.param(spelled({"sign": "Identity"}, {"sign": "Identity"}), id="no negation"),
        pytest.param(spelled({"size": 8}, {"size": 8}), id="partial"),
        pytest.param(spelled({}, {}, new_key_scale=2.0), id="new keys scaled"),
    ],
)
def test_other_embeddings_stay_outside(path, attend):
    check(Decoder(attend, 2), path, rotates=False)


def test_one_flattened_projection_becomes_three_matmuls(path):
    def project(m, x):
        width = 3 * HEADS * SIZE
        flat = m.op("Reshape", x, [-1, WIDTH])
        y = m.op("Gemm", flat, m.random(WIDTH, width, scale=0.2), m.random(width))
        y = m.op("Reshape", y, m.join(m.op("Shape", x, end=2), width))
        return m.op("Split", y, axis=2, num_outputs=3, results=3)

    m = Decoder(spelled({}, {}, project=project))
    check(m, path, rotates=True)
    ir = m.fused(path)
    assert (ops_of(ir)["matmul"], ir.count(" residual %")) == (4 * BLOCKS, BLOCKS)


def test_standard_attention_with_a_past(path):
    def attend(m, x, *past):
        q, k, v = m.project(x)
        tables = np.cos(ANGLES), np.sin(ANGLES), m.positions
        q = m.op("RotaryEmbedding", q, *tables, num_heads=HEADS)
        k = m.op("RotaryEmbedding", k, *tables, num_heads=m.groups)
        mask = m.op("Where", m.causal(past[0]), 0.0, -1e4)
        heads = {"q_num_heads": HEADS, "kv_num_heads": m.groups}
        return m.op("Attention", q, k, v, mask, *past, results=3, **heads)

    m = Decoder(attend, 2, opset=23)
    check_layers(m.fused(path), rotates=True)
    assert_matches(tune_mlir.compile(path), m.model, list(m.feeds("right")))


def test_multi_head_attention_with_a_past(path):
    def attend(m, x, *past):
        q, k, v = m.project(x)
        tables = m.positions, np.cos(ANGLES), np.sin(ANGLES)
        q, k = (m.op("RotaryEmbedding", y, *tables, **MICROSOFT) for y in (q, k))
        operands = q, k, v, "", m.op("Cast", m.keep, to=TensorProto.INT32), "", *past
        attributes = {"num_heads": HEADS, "unidirectional": 1, **MICROSOFT}
        return m.op("MultiHeadAttention", *operands, results=3, **attributes)

    m = Decoder(attend)
    check_layers(m.fused(path), rotates=True)
    assert_matches(tune_mlir.compile(path), m.model, list(m.feeds("right")))


def grouped(packs=False, pairs=SIZE // 2, ids=False, bias=False, more=(), **attributes):
    """As ONNX Runtime's model builder writes it."""

    def attend(m, x, *past):
        packed = (HEADS + 2 * m.groups) * SIZE
        parts = [m.dense(x, WIDTH, packed), "", ""] if packs else m.project(x)
        last = m.op("Sub", m.op("ReduceSum", m.keep, [1], keepdims=0), 1)
        lengths = [m.op("Cast", n, to=TensorProto.INT32) for n in (last, size_of(m, m.keep, 1))]
        tables = [
            f(ANGLES[:, :pairs]) if "do_rotary" in attributes else "" for f in (np.cos, np.sin)
        ]
        added = ""
        if bias:
            slots = m.op("Range", 0, size_of(m, m.keep, 1), 1)
            added = m.op("Mul", m.op("Unsqueeze", m.positions, [1, 3]), slots)
            added = m.op("Sin", m.real(added))
        operands = *parts, *past, *lengths, *tables, m.positions if ids else "", added, *more
        heads = {"num_heads": HEADS, "kv_num_heads": m.groups, **MICROSOFT}
        return m.op("GroupQueryAttention", *operands, results=3, **heads | attributes)

    return attend


@pytest.mark.parametrize(
    ("options", "rotates"),
    [
        ({"scale": 0.4}, False),
        ({"do_rotary": 1}, True),
        ({"do_rotary": 1, "packs": True, "local_window_size": 3}, True),
        ({"do_rotary": 1, "rotary_interleaved": 1}, False),
        ({"do_rotary": 1, "ids": True, "bias": True}, True),
        ({"causal": 0, "packs": True}, False),
    ],
)
def test_group_query_attention(path, options, rotates):
    m = Decoder(grouped(**options), 2)
    check_layers(m.fused(path), rotates)
    model = tune_mlir.compile(path)
    feeds = list(m.feeds("right"))
    for feed, expected in zip(feeds, expect(m.model, feeds), strict=True):
        (y, *present), used = model.run(feed).values(), feed["keep"][:, None, :, None] == 1
        assert_same([y], expected[:1])
        # What lies behind an item's length has no meaning.
        assert_same([used * x for x in present], [used * x for x in expected[1:]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"softcap": 30.0}, "'softcap' is 30"),
        ({"smooth_softmax": 1}, "'smooth_softmax' is not supported"),
        ({"k_quant_type": "PER_TENSOR"}, "'k_quant_type' is not supported"),
        ({"more": [np.zeros(HEADS)]}, "the input 'head_sink' is not supported"),
        ({"kv_num_heads": 3}, "'num_heads' is 4 and 'kv_num_heads' 3"),
        ({"kv_num_heads": 1}, "has shape"),
        ({"do_rotary": 1, "pairs": 0}, "'do_rotary' needs 'cos_cache'"),
        ({"causal": 0, "local_window_size": 2}, "'local_window_size' is 2"),
    ],
)
def test_group_query_attention_refuses(path, options, message):
    path.write_bytes(Decoder(grouped(**options), 2).model.SerializeToString())
    assert message in translate(path, status=1).stderr


def built_decoder():
    """With the ports and ops of ONNX Runtime's model builder."""
    m = Flow(21)
    m.groups = 2
    x = m.op("Gather", m.random(50, WIDTH), m.integer("input_ids", "batch", "new"))
    m.keep = m.integer("attention_mask", "batch", "total")
    normed, presents = m.op("SimplifiedLayerNormalization", x, m.positive(WIDTH)), []
    for block in range(BLOCKS):
        names = [f"{block}.key", f"{block}.value"]
        past = [m.input("batch", 2, "past", SIZE, name=f"past_key_values.{n}") for n in names]
        heads, *_ = grouped(packs=True, do_rotary=1)(m, normed, *past)
        presents += [f"present.{name}" for name in names]
        m.nodes[-1].output[1:] = presents[-2:]
        operands = x, m.dense(heads, HEADS * SIZE, WIDTH), m.positive(WIDTH)
        normed, _, _, x = m.op(
            "SkipSimplifiedLayerNormalization", *operands, results=4, **MICROSOFT
        )
        m.nodes[-1].output[1:3] = ["", ""]
    return m.proto(m.dense(normed, WIDTH, 50, out="logits"), *presents)


def test_a_built_decoder_generates_onnx_runtimes_tokens(path):
    proto, tokens = built_decoder(), [3, 14, 15, 9]
    path.write_bytes(proto.SerializeToString())
    counts = ops_of(fuse(translate(path).stdout))
    assert (counts["cached_attention"], counts["matmul"]) == (BLOCKS, 4 * BLOCKS + 1)

    empty = {port.name: np.zeros((1, 2, 0, SIZE), "f") for port in proto.graph.input[2:]}
    generated = list(tune_mlir.compile(path).generate(tokens, 8))
    for _ in range(8):
        feed = {"input_ids": [tokens], "attention_mask": [[1] * len(tokens)], **empty}
        tokens.append(expect(proto, [feed])[0][0][0, -1].argmax())
    assert generated == tokens[4:]
