"""ONNX Runtime's configurations, and its sessions."""

import contextlib
import logging
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import onnx
import onnxruntime
from onnx import helper
from onnxruntime import quantization
from onnxruntime.tools.onnx_model_utils import make_input_shape_fixed
from onnxruntime.tools.remove_initializer_from_input import remove_initializer_from_input

from ..int8.onnxruntime_peer import Reader, preprocess
from ..int8.task import Sample, read_samples
from ..support import cached, run_json
from . import attention, onnxruntime_session
from .attention import MULTI_HEAD, WHOLE
from .onnxruntime_session import OPTIMIZED, create_session
from .peer import Config, Lap, clocked
from .results import F32, ORT, Footprint
from .workload import Outputs, Workload

PROCESSES = 3
PRODUCTS = ["Conv", "MatMul", "Gemm", WHOLE]
FUSIONS = {WHOLE: "fused", MULTI_HEAD: "fused multi-head"}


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


class _Files:
    """The models that are made from one workload."""

    def __init__(self, workload: Workload, folder: Path) -> None:
        self._workload, self._folder = workload, folder

    def _cached(self, name: str, make: Callable[[Path], object]) -> Path:
        with contextlib.redirect_stdout(sys.stderr):
            return cached(self._folder / f"{name.replace(', ', '-').replace(' ', '_')}.onnx", make)

    def _save(self, model: onnx.ModelProto, path: Path) -> None:
        """Symbolic shapes, and weights that are inputs too, would keep constants from folding."""
        remove_initializer_from_input(model)
        for name, shape in self._workload.shapes.items():
            make_input_shape_fixed(model.graph, name, shape)
        onnx.save(model, path)

    def plain(self) -> Path:
        return self._cached(
            "plain", lambda path: self._save(onnx.load(self._workload.source), path)
        )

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
                str(self._workload.source), "bert", optimization_options=options, opt_level=0
            )
            attention.fuse(fused.model, self._workload.heads, op)
            fused.prune_graph()
            fused.topological_sort()
            _declare_products(fused.model.graph)
            self._save(fused.model, path)

        return self._cached(FUSIONS[op], make)

    def _family(
        self, name: str, fusion: str, per_channel: bool, quantize: Callable[..., None]
    ) -> list[Config]:
        """Without VNNI, sums saturate unless `reduce_range` cuts the weights to 7 bits."""

        def config(reduce_range: bool) -> Config:
            words = [name, FUSIONS.get(fusion), "per channel" if per_channel else "per tensor"]
            title = ", ".join(filter(None, words + ["reduce_range"] * reduce_range))
            make = partial(
                quantize,
                per_channel=per_channel,
                reduce_range=reduce_range,
                weight_type=quantization.QuantType.QInt8,
            )
            return Config(title, partial(self._cached, title, make))

        return [config(reduce_range=True), config(reduce_range=False)]

    def static(self, form: str, per_channel: bool, fusion: str = "") -> list[Config]:
        def quantize(path: Path, **options: Any) -> None:
            source = self.fused(fusion) if fusion else self.preprocessed()
            if self._workload.heads:
                options["op_types_to_quantize"] = PRODUCTS
            quantization.quantize_static(
                source,
                path,
                Reader(read_samples(self._workload.calibration)),
                quant_format=quantization.QuantFormat[form],
                activation_type=quantization.QuantType.QUInt8,
                calibration_cache_path=source.with_suffix(".ranges.json"),
                **options,
            )

        return self._family(f"static, {form}", fusion, per_channel, quantize)

    def dynamic(self, fusion: str = "") -> list[Config]:
        def quantize(path: Path, **options: Any) -> None:
            quantization.quantize_dynamic(
                self.fused(fusion) if fusion else self.preprocessed(),
                path,
                # Its dynamic convolution is slower than the float one.
                op_types_to_quantize=[op for op in PRODUCTS if op != "Conv"],
                **options,
            )

        return self._family("dynamic", fusion, True, quantize)


class OnnxRuntimePeer:
    name = ORT
    version: str = onnxruntime.__version__

    def __init__(self) -> None:
        # The quantizer warns of every unused weight and unknown shape.
        logging.getLogger().setLevel(logging.ERROR)
        onnxruntime.set_default_logger_severity(3)

    def families(self, workload: Workload, precision: str, folder: Path) -> list[list[Config]]:
        files = _Files(workload, folder)
        if precision == F32:
            fusions = FUSIONS.items() if workload.heads else ()
            fused = ([Config(name, partial(files.fused, op))] for op, name in fusions)
            return [[Config("plain", files.plain)], *fused]
        if workload.heads:
            return [
                files.dynamic(),
                *map(files.dynamic, FUSIONS),
                files.static("QOperator", per_channel=True, fusion=WHOLE),
                files.static("QDQ", per_channel=True),
            ]
        return [
            files.static(form, per_channel)
            for per_channel in (True, False)
            for form in ("QDQ", "QOperator")
        ]

    def open(self, path: Path, threads: int) -> _Session:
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
