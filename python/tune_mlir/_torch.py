"""PyTorch's models as ONNX. PyTorch is not imported unless the caller has done so."""

import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._arrays import Array
from ._errors import BadInputError, UsageError
from ._samples import Batch, read_batches
from ._torch_names import name_by_modules, rename_tensors

# The importer traces comparisons of sizes up to this.
_ANY = 2**24 - 1


def is_module(model: object) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def _is_exported(model: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.export.ExportedProgram)


def is_torch_model(model: object) -> bool:
    return is_module(model) or _is_exported(model) or hasattr(type(model), "model_proto")


class Example:
    """The first batch of samples, and the axes along which others differ from it."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.open_axes: dict[str, set[int]] = {}

    def note(self, batch: Batch) -> None:
        for name, _, array in batch:
            first = self.arrays.get(name)
            if first is None:
                # An iterable may reuse its arrays.
                first = self.arrays[name] = array if array.nbytes > 64 << 20 else array.copy()
            sizes = zip(reversed(first.shape), reversed(array.shape), strict=False)
            axes = {-n for n, (one, other) in enumerate(sizes, 1) if one != other}
            self.open_axes.setdefault(name, set()).update(axes)
            # The export would take a size of 1 as fixed.
            if any(first.shape[axis] < 2 <= array.shape[axis] for axis in axes):
                self.arrays[name] = array.copy()

    def note_file(self, path: object) -> None:
        if isinstance(path, str | os.PathLike) and os.fsdecode(path).endswith((".npy", ".npz")):
            self.note(next(read_batches(np.load(path, mmap_mode="r"), os.fsdecode(path))))


def _choose_arguments(module: Any, example: Example) -> dict[str, str]:
    """For each parameter of `forward` that the samples give, the array's name."""
    given = [name for name in example.arrays if name != "labels"]
    if not given:
        raise UsageError(
            "a torch.nn.Module needs samples as its example, in memory or in an .npy or .npz file; "
            "or else pass the result of torch.export.export"
        )
    parameters = inspect.signature(module.forward).parameters
    named = {name: name for name in parameters if name in given}
    if not named and len(given) > 1:
        raise UsageError(f"the samples have {given}, expected some of forward's {list(parameters)}")
    return named or {"": given[0]}


def _call(inputs: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return ((inputs[""],), {}) if "" in inputs else ((), dict(inputs))


def _try_out(module: Any, arrays: Mapping[str, Array]) -> tuple[dict[str, Any], Any]:
    """A batch of two that the module takes, and its result. The arrays may lack that axis."""
    torch = sys.modules["torch"]
    weight = next((one for one in module.parameters() if one.is_floating_point()), torch.empty(0))
    errors = []
    for lacks_axis in False, True:
        inputs = {}
        for name, array in arrays.items():
            rows = array[None] if lacks_axis or array.ndim == 0 else array
            tensor = torch.tensor(rows[[0, -1]], device=weight.device)
            inputs[name] = tensor.to(weight.dtype) if tensor.is_floating_point() else tensor
        args, kwargs = _call(inputs)
        try:
            with torch.no_grad():
                return inputs, module(*args, **kwargs)
        except (RuntimeError, ValueError, IndexError, TypeError, AssertionError) as error:
            errors.append(error)
    raise BadInputError(f"the module does not take the first samples: {errors[0]}") from errors[0]


def _name_outputs(result: Any) -> list[str] | None:
    torch = sys.modules["torch"]
    if isinstance(result, Mapping):
        return list(result) if all(map(torch.is_tensor, result.values())) else None
    return ["output"] if torch.is_tensor(result) else None


def _name_axes(graph: Any) -> None:
    names: dict[str, str] = {}
    for port in graph.input:
        for axis, size in enumerate(port.type.tensor_type.shape.dim):
            if size.dim_param:
                own = f"{port.name}_{axis}" if axis else "batch"
                size.dim_param = names.setdefault(size.dim_param, own)


def _export(model: Any, *args: Any, **options: Any) -> Any:
    torch = sys.modules["torch"]
    try:
        return torch.onnx.export(model, *args, dynamo=True, verbose=False, **options)
    except torch.onnx.OnnxExporterError as error:
        raise BadInputError(f"PyTorch cannot export the model: {error}") from error


def _export_module(module: Any, example: Example) -> Any:
    torch = sys.modules["torch"]
    names = _choose_arguments(module, example)
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        inputs, result = _try_out(module, {key: example.arrays[names[key]] for key in names})
        shapes = torch.export.ShapesCollection()
        for key, tensor in inputs.items():
            axes = {0, *(axis + tensor.ndim for axis in example.open_axes[names[key]])}
            shapes[tensor] = dict.fromkeys(axes, torch.export.Dim.AUTO)
        args, kwargs = _call(inputs)
        return _export(
            module,
            args,
            kwargs=kwargs,
            input_names=list(names.values()),
            output_names=_name_outputs(result),
            dynamic_shapes=shapes.dynamic_shapes(module, args, kwargs),
        )
    finally:
        for part, mode in modes.items():
            part.training = mode


def _list_ranges(exported: Any) -> Iterator[list[tuple[int, int]]]:
    """For each input and axis, the sizes that the trace holds for. It assumes 2 or more."""
    ranges = {str(symbol): bounds for symbol, bounds in exported.range_constraints.items()}
    for node in exported.graph.find_nodes(op="placeholder"):
        shape = getattr(node.meta.get("val"), "shape", None)
        if node.name in exported.graph_signature.user_inputs and shape is not None:
            yield [
                (int(own.lower) if own.lower > 2 else 0, int(min(own.upper, _ANY)))
                if own
                else (0, _ANY)
                for own in map(ranges.get, map(str, shape))
            ]


def _enforce_ranges(graph: Any, exported: Any) -> None:
    """ONNX lacks them, so an input is reshaped: to its own shape, or outside them to none."""
    make = sys.modules["onnx"].helper.make_node
    for port, ranges in zip(graph.input, _list_ranges(exported), strict=False):
        if set(ranges) <= {(0, _ANY)}:
            continue
        rename_tensors(graph, {port.name: f"{port.name}:checked"})
        shape, wrong = f"{port.name}:shape", f"{port.name}:wrong"
        nodes = [make("Shape", [port.name], [shape]), make("Constant", [], [wrong], value_int=-2)]
        for test, bounds in zip(("Less", "Greater"), zip(*ranges, strict=True), strict=True):
            limit, is_past, kept = (f"{port.name}:{test}:{n}" for n in range(3))
            nodes += [
                make("Constant", [], [limit], value_ints=bounds),
                make(test, [shape, limit], [is_past], "the exported sizes"),
                make("Where", [is_past, wrong, shape], [kept]),
            ]
            shape = kept
        nodes.append(make("Reshape", [port.name, shape], [f"{port.name}:checked"], allowzero=1))
        for node in reversed(nodes):
            graph.node.insert(0, node)


def to_onnx(model: Any, example: Example) -> Any:
    """An `onnx.ModelProto` whose tensors have their modules' names."""
    if is_module(model):
        program = _export_module(model, example)
    else:
        program = _export(model) if _is_exported(model) else model
    proto = program.model_proto
    if is_module(model):
        _name_axes(proto.graph)
    name_by_modules(proto.graph)
    if exported := getattr(program, "exported_program", None):
        _enforce_ranges(proto.graph, exported)
    return proto
