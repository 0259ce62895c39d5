"""ONNX Runtime's configurations, and its sessions."""

import contextlib
import logging
import sys
import tempfile
from collections.abc import Callable, Collection
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import onnx
import onnxruntime
from onnx import helper
from onnxruntime import quantization
from onnxruntime.quantization import calibrate
from onnxruntime.tools.onnx_model_utils import make_input_shape_fixed
from onnxruntime.tools.remove_initializer_from_input import remove_initializer_from_input

from .. import machine
from ..int8.onnxruntime_peer import METHODS, Reader, open_calibrator, preprocess
from ..int8.task import Sample, read_samples
from ..support import cached, run_json
from . import attention, onnxruntime_session
from .attention import MULTI_HEAD, WHOLE
from .onnxruntime_session import OPTIMIZED, create_session
from .peer import Config, Lap, Mix, clocked, file_stem
from .results import F32, ORT, Footprint
from .workload import Outputs, Workload

PROCESSES = 3
PRODUCTS = ["Conv", "MatMul", "Gemm", WHOLE]
FUSIONS = {WHOLE: "fused", MULTI_HEAD: "fused multi-head"}
MINMAX = "minmax"
PERCENTILE = "asymmetric percentile"
# Smaller blocks are slower and more accurate.
BLOCK_SIZES = (128, 64, 32)


class _Session:
    def __init__(self, path: Path, threads: int) -> None:
        self._session = create_session(path, threads)

    def run(self, sample: Sample) -> Outputs:
        return list(self._session.run(None, sample))

    def bind(self, sample: Sample) -> Lap:
        binding = self._session.io_binding()
        for name, array in sample.items():
            binding.bind_cpu_input(name, array)
        for port in self._session.get_outputs():
            binding.bind_output(port.name)
        # The first run allocates the outputs, and they are bound for all later ones.
        self._session.run_with_iobinding(binding)
        for port, value in zip(self._session.get_outputs(), binding.get_outputs(), strict=True):
            binding.bind_ortvalue_output(port.name, value)
        return clocked(partial(self._session.run_with_iobinding, binding))


def _declare_products(graph: onnx.GraphProto) -> None:
    """Shape inference stops at ONNX Runtime's own ops, and the quantizer needs types."""
    ports = (*graph.input, *graph.output, *graph.initializer, *graph.value_info)
    products = [node for node in graph.node if node.op_type in PRODUCTS]
    names = {name for node in products for name in (*node.input[:2], *node.output)}
    for name in sorted(names - {port.name for port in ports}):
        graph.value_info.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))


def layers(graph: onnx.GraphProto, followers: bool) -> dict[str, list[str]]:
    """The names of each layer's nodes. Products that read one tensor are one layer.

    With `followers`, any other node joins the last layer that it depends on.
    """
    constants = {tensor.name for tensor in graph.initializer}
    found: dict[str, list[str]] = {}
    owners: dict[str, str] = {}
    for node in graph.node:
        layer = None
        if node.op_type in PRODUCTS and node.input[1] in constants:
            layer = node.input[0]
        elif followers:
            earlier = {owners[name] for name in node.input if name in owners}
            layer = max(earlier, key=list(found).index, default=None)
        if layer is not None:
            found.setdefault(layer, []).append(node.name)
            owners |= dict.fromkeys(node.output, layer)
    return found


class _Files:
    """The models that are made from one workload."""

    def __init__(self, workload: Workload, folder: Path) -> None:
        self._workload, self._folder = workload, folder

    def _cached(self, name: str, make: Callable[[Path], object]) -> Path:
        with contextlib.redirect_stdout(sys.stderr):
            return cached(self._folder / f"{file_stem(name)}.onnx", make)

    def _save(self, model: onnx.ModelProto, path: Path) -> None:
        """Symbolic shapes, and weights that are inputs too, would keep constants from folding."""
        remove_initializer_from_input(model)
        for name, shape in self._workload.shapes.items():
            make_input_shape_fixed(model.graph, name, shape)
        # The quantizer chooses nodes by name.
        for node in model.graph.node:
            node.name = f"{node.op_type}:{node.output[0]}"
        onnx.save(model, path)

    def plain(self) -> Path:
        return self._cached("plain", lambda path: self._save(onnx.load(self._workload.onnx), path))

    def preprocessed(self) -> Path:
        return self._cached("preprocessed", lambda path: preprocess(self.plain(), path))

    def fused(self, op: str) -> Path:
        def make(path: Path) -> None:
            # This loads PyTorch.
            from onnxruntime.transformers import fusion_options, optimizer  # noqa: PLC0415

            options = fusion_options.FusionOptions("bert")
            # The second form does without SkipLayerNormalization, which is slow where its sum has
            # another reader. The optimizer's search for attention starts from that op.
            options.enable_skip_layer_norm = options.enable_attention = op == WHOLE
            fused = optimizer.optimize_model(
                str(self._workload.onnx), "bert", optimization_options=options, opt_level=0
            )
            attention.fuse(fused.model, self._workload.heads, op)
            fused.prune_graph()
            fused.topological_sort()
            _declare_products(fused.model.graph)
            self._save(fused.model, path)

        return self._cached(FUSIONS[op], make)

    def _source(self, fusion: str) -> Path:
        return self.fused(fusion) if fusion else self.preprocessed()

    def _family(
        self,
        words: list[str],
        fusion: str,
        per_channel: bool,
        quantize: Callable[..., None],
        mixes: bool,
    ) -> list[Config]:
        """Without VNNI, sums saturate unless `reduce_range` cuts the weights to 7 bits."""

        @cache
        def nodes() -> dict[str, list[str]]:
            graph = onnx.load(self._source(fusion)).graph
            return layers(graph, followers=not self._workload.is_transformer)

        def config(reduce_range: bool) -> Config:
            scales = "per channel" if per_channel else "per tensor"
            more = [FUSIONS.get(fusion), scales, "reduce_range" * reduce_range]
            title = ", ".join(filter(None, [*words, *more]))
            make = partial(
                quantize,
                per_channel=per_channel,
                reduce_range=reduce_range,
                weight_type=quantization.QuantType.QInt8,
            )

            def write(chosen: Collection[str], path: Path) -> None:
                make(path, nodes_to_quantize=[name for layer in chosen for name in nodes()[layer]])

            mix = Mix(lambda: list(nodes()), write) if mixes else None
            return Config(title, partial(self._cached, title, make), mix=mix)

        return [config(True), config(False)] if machine.saturates() else [config(False)]

    def _ranges(self, source: Path, ops: list[str] | None, method: str) -> Path:
        def make(path: Path) -> None:
            with tempfile.TemporaryDirectory() as scratch:
                calibrator = open_calibrator(source, ops, method, Path(scratch))
            # Given several samples, it would hold all their activations.
            with contextlib.redirect_stdout(None):
                for sample in read_samples(self._workload.calibration):
                    calibrator.collect_data(Reader([sample]))
                calibrate.save_tensors_data(calibrator.compute_data(), path)

        return cached(source.with_suffix(f".{file_stem(method)}.json"), make)

    def static(self, form: str, per_channel: bool, fusion: str = "") -> list[Config]:
        is_cnn = not self._workload.is_transformer
        ops = None if is_cnn else PRODUCTS

        def family(method: str) -> list[Config]:
            def quantize(path: Path, **options: Any) -> None:
                source = self._source(fusion)
                quantization.quantize_static(
                    source,
                    path,
                    op_types_to_quantize=ops,
                    quant_format=quantization.QuantFormat[form],
                    activation_type=quantization.QuantType.QUInt8,
                    calibrate_method=METHODS[method][0],
                    calibration_cache_path=self._ranges(source, ops, method),
                    **options,
                )

            words = ["static", form, "percentile" * (method == PERCENTILE)]
            mixes = is_cnn and per_channel and form == "QDQ"
            return self._family(words, fusion, per_channel, quantize, mixes)

        return family(MINMAX) + (family(PERCENTILE) if is_cnn and per_channel else [])

    def dynamic(self, fusion: str = "", mixes: bool = False) -> list[Config]:
        def quantize(path: Path, **options: Any) -> None:
            quantization.quantize_dynamic(
                self._source(fusion),
                path,
                # Its dynamic convolution is slower than the float one.
                op_types_to_quantize=[op for op in PRODUCTS if op != "Conv"],
                **options,
            )

        return self._family(["dynamic"], fusion, True, quantize, mixes)

    def weights(self, fusion: str, block_size: int) -> list[Config]:
        """MatMulNBits, at the level that rounds each block of activations to int8 as it runs."""

        def make(path: Path) -> None:
            # This needs a package that nothing else does.
            from onnxruntime.quantization import matmul_nbits_quantizer as nbits  # noqa: PLC0415

            nbits.logger.setLevel(logging.ERROR)
            quantizer = nbits.MatMulNBitsQuantizer(
                str(self._source(fusion)), 8, block_size, is_symmetric=True, accuracy_level=4
            )
            quantizer.process()
            onnx.save(quantizer.model.model, path)

        title = ", ".join(
            filter(None, [f"int8 weights in blocks of {block_size}", FUSIONS.get(fusion)])
        )
        return [Config(title, partial(self._cached, title, make))]


class OnnxRuntimePeer:
    name = ORT
    version: str = onnxruntime.__version__
    float_types: tuple[str, ...] = (F32,)

    def __init__(self) -> None:
        # The quantizer warns of every unused weight and unknown shape.
        logging.getLogger().setLevel(logging.ERROR)
        onnxruntime.set_default_logger_severity(3)

    def families(self, workload: Workload, precision: str, folder: Path) -> list[list[Config]]:
        files = _Files(workload, folder)
        fusions = list(FUSIONS) if workload.heads else []
        if precision == F32:
            fused = ([Config(FUSIONS[op], partial(files.fused, op))] for op in fusions)
            return [[Config("plain", files.plain)], *fused]
        if workload.is_transformer:
            # The most that is fused while each projection stays a product of its own.
            apart = MULTI_HEAD if fusions else ""
            return [
                *(files.dynamic(op, mixes=op == apart) for op in ["", *fusions]),
                *(files.weights(apart, size) for size in BLOCK_SIZES),
                files.static("QOperator", per_channel=True, fusion=WHOLE if fusions else ""),
                files.static("QDQ", per_channel=True),
            ]
        return [
            files.static(form, per_channel)
            for per_channel in (True, False)
            for form in ("QDQ", "QOperator")
        ]

    def open(self, path: Path, threads: int, float_type: str = F32) -> _Session:
        del float_type
        return _Session(path, threads)

    def write_trivial(self, folder: Path) -> Path:
        return write_trivial(folder)

    def footprint(self, path: Path, sample: Path) -> Footprint:
        """Of a model that was optimized beforehand, as ours are, which loads faster."""
        optimized = cached(path.with_suffix(OPTIMIZED), lambda file: create_session(path, 1, file))
        command = sys.executable, "-m", onnxruntime_session.__name__, optimized, sample
        runs = [run_json(*command) for _ in range(PROCESSES)]
        return Footprint(**{key: median(run[key] for run in runs) for key in runs[0]})


def write_trivial(folder: Path) -> Path:
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "trivial", [x], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "trivial.onnx")
    return folder / "trivial.onnx"
