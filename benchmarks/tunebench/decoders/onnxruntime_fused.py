"""ONNX Runtime at its best: a Llama model in its own fused ops, as its GenAI builder lays it out.

Optimum's export would have it copy the whole cache for each token, and compute the logits of
every token of a prompt.
"""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from ..speed.onnxruntime_session import create_session
from ..support import cached, digest
from .catalog import Export
from .checkpoint import read_weights
from .engine import Arrays, Logits, Text, Tokens
from .onnxruntime_peer import PAST, PRESENT, VERSION

DOMAIN = "com.microsoft"
# The block size of each 4-bit format, and whether it is symmetric.
FORMATS = {"4-bit, blocks of 32": (32, False), "4-bit, symmetric blocks of 64": (64, True)}
FLOAT = "f32"
TABLE = "embed_tokens"


class _Builder:
    def __init__(self, export: Export) -> None:
        self.config, self.weights = export.config, read_weights(export)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, name: str, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def add(self, op: str, inputs: list[str], *others: str, **attributes: Any) -> str:
        """Gives the first output; `others` names the rest."""
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name, *others], name, **attributes))
        return name

    def project(self, value: str, *modules: str) -> str:
        matrix = np.concatenate([self.weights[module] for module in modules]).T
        return self.add("MatMul", [value, self.constant(f"{modules[0]}.matrix", matrix)])

    def normalize(self, stream: str, update: str | None, module: str) -> tuple[str, str]:
        """Gives the residual stream with the update, and its RMS norm."""
        gain, epsilon = self.constant(module, self.weights[module]), self.config["rms_norm_eps"]
        if update is None:
            return stream, self.add("SimplifiedLayerNormalization", [stream, gain], epsilon=epsilon)
        op, total = "SkipSimplifiedLayerNormalization", f"{module}.sum"
        inputs = [stream, update, gain]
        return total, self.add(op, inputs, "", "", total, domain=DOMAIN, epsilon=epsilon)

    def attend(self, value: str, layer: int) -> str:
        module = f"layers.{layer}.self_attn"
        packed = self.project(value, *(f"{module}.{part}_proj" for part in "qkv"))
        cache = f"{layer}.key", f"{layer}.value"
        mixed = self.add(
            "GroupQueryAttention",
            [packed, "", "", *(PAST + name for name in cache), "last", "total", "cos", "sin"],
            *(PRESENT + name for name in cache),
            domain=DOMAIN,
            num_heads=self.config["num_attention_heads"],
            kv_num_heads=self.config["num_key_value_heads"],
            do_rotary=1,
        )
        return self.project(mixed, f"{module}.o_proj")

    def feed_forward(self, value: str, layer: int) -> str:
        module = f"layers.{layer}.mlp"
        gate, up = (self.project(value, f"{module}.{part}_proj") for part in ("gate", "up"))
        silu = self.add("Mul", [gate, self.add("Sigmoid", [gate])])
        return self.project(self.add("Mul", [silu, up]), f"{module}.down_proj")

    def build(self) -> onnx.ModelProto:
        config, width = self.config, self.config["head_dim"]
        layers = range(config["num_hidden_layers"])
        rates = float(config["rope_theta"]) ** (-np.arange(0, width, 2) / width)
        angles = np.outer(np.arange(config["max_position_embeddings"]), rates)
        self.constant("cos", np.cos(angles).astype(np.float32))
        self.constant("sin", np.sin(angles).astype(np.float32))
        stream = self.add("Gather", [self.constant(TABLE, self.weights[TABLE]), "input_ids"])
        update = None
        for layer in layers:
            stream, value = self.normalize(stream, update, f"layers.{layer}.input_layernorm")
            stream, value = self.normalize(
                stream, self.attend(value, layer), f"layers.{layer}.post_attention_layernorm"
            )
            update = self.feed_forward(value, layer)
        _, value = self.normalize(stream, update, "norm")
        self.project(self.add("Gather", [value, "rows"], axis=1), TABLE)
        self.nodes[-1].output[0] = "logits"

        port = helper.make_tensor_value_info
        shape = [1, config["num_key_value_heads"], "capacity", width]
        cache = [f"{layer}.{part}" for layer in layers for part in ("key", "value")]
        inputs = [
            port("input_ids", TensorProto.INT64, [1, "tokens"]),
            port("rows", TensorProto.INT64, ["rows"]),
            port("last", TensorProto.INT32, [1]),
            port("total", TensorProto.INT32, []),
            *(port(PAST + name, TensorProto.FLOAT, shape) for name in cache),
        ]
        outputs = [
            port("logits", TensorProto.FLOAT, [1, "rows", config["vocab_size"]]),
            *(port(PRESENT + name, TensorProto.FLOAT, shape) for name in cache),
        ]
        return helper.make_model(
            helper.make_graph(self.nodes, "llama", inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(DOMAIN, 1)],
            ir_version=10,
        )


def _tie_table(graph: onnx.GraphProto, block: int) -> None:
    """Looks tokens up in the quantized output matrix, so that the file holds the table once."""
    constants = {constant.name: constant for constant in graph.initializer}
    (lookup,) = (node for node in graph.node if TABLE in node.input)
    (product,) = (node for node in graph.node if "logits" in node.output)
    parts = product.input[1:]
    shape = np.array([constants[parts[0]].dims[0], -1], np.int64)
    graph.initializer.remove(constants[TABLE])
    graph.initializer.append(numpy_helper.from_array(shape, "by_token"))
    data, *scaling = (f"{part}.by_token" for part in parts)
    inputs = [data, "input_ids", *scaling]
    lookup.CopyFrom(
        helper.make_node(
            "GatherBlockQuantized", inputs, lookup.output, domain=DOMAIN, block_size=block
        )
    )
    for part in parts:
        graph.node.insert(0, helper.make_node("Reshape", [part, "by_token"], [f"{part}.by_token"]))


def write(export: Export, format_name: str) -> Path:
    """The file of FLOAT, or of one of FORMATS."""
    folder = export.folder / f"onnxruntime-{VERSION}"
    if format_name == FLOAT:
        return cached(folder / "f32.onnx", lambda path: onnx.save(_Builder(export).build(), path))
    block, symmetric = FORMATS[format_name]

    def make(path: Path) -> None:
        # Importing it sets up logging for the whole process.
        from onnxruntime.quantization import matmul_nbits_quantizer  # noqa: PLC0415

        logging.disable(logging.INFO)
        quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(
            str(write(export, FLOAT)), block_size=block, is_symmetric=symmetric, accuracy_level=4
        )
        quantizer.process()
        _tie_table(quantizer.model.model.graph, block)
        onnx.save(quantizer.model.model, path)

    return cached(folder / f"int4-{digest(repr((block, symmetric)))}.onnx", make)


class FusedDecoder:
    """Each cache is bound once, as both input and output, so attention appends in place."""

    def __init__(self, path: Path, threads: int, most_tokens: int) -> None:
        self.session = create_session(path, threads)
        self.binding = self.session.io_binding()
        self.caches = []
        for port in self.session.get_inputs():
            if port.name.startswith(PAST):
                array = np.zeros((1, port.shape[1], most_tokens, port.shape[3]), np.float32)
                self.caches.append(onnxruntime.OrtValue.ortvalue_from_numpy(array))
                self.binding.bind_ortvalue_input(port.name, self.caches[-1])
                self.binding.bind_ortvalue_output(port.name.replace(PAST, PRESENT), self.caches[-1])
        self.vocabulary = self.session.get_outputs()[0].shape[-1]
        self.length = 0

    def start(self, encoded: Arrays) -> None:
        self.length = 0

    def feed(self, tokens: Tokens) -> Logits:
        return np.asarray(self._run(tokens, 1)[0])

    def score(self, text: Text) -> Logits:
        self.start(text.encoded)
        return self._run(text.tokens, len(text.tokens))

    def _run(self, tokens: Tokens, rows: int) -> Logits:
        """Gives the logits of the last `rows` tokens."""
        self.length += len(tokens)
        inputs = {
            "input_ids": tokens[np.newaxis],
            "rows": np.arange(len(tokens) - rows, len(tokens), dtype=np.int64),
            "last": np.array([self.length - 1], np.int32),
            "total": np.array(self.length, np.int32),
        }
        for name, array in inputs.items():
            self.binding.bind_cpu_input(name, array)
        logits = np.empty((1, rows, self.vocabulary), np.float32)
        self.binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
        self.session.run_with_iobinding(self.binding)
        return np.asarray(logits[0])
