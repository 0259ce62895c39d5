"""PyTorch's models as ONNX. PyTorch is not imported unless the caller has done so."""

import inspect
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from ._errors import BadInputError, TuneWarning, UsageError
from ._torch_example import Example, call_with, try_out
from ._torch_names import list_read_tensors, name_by_modules, name_outputs, rename_tensors

# The importer traces comparisons of sizes up to this.
_ANY = 2**24 - 1


def is_module(model: object) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def _is_exported(model: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.export.ExportedProgram)


def is_torch_model(model: object) -> bool:
    return is_module(model) or _is_exported(model) or hasattr(type(model), "model_proto")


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
    named = named or {"": given[0]}
    if any(one.kind == one.VAR_KEYWORD for one in parameters.values()):
        named |= {name: name for name in given if name not in named.values()}
    labels = example.arrays.get("labels")
    unused = [name for name in given if name not in named.values()]
    if labels is not None and (labels.ndim > 1 or labels.dtype.kind == "f"):
        unused.append("labels")
    if unused and len(parameters) > len(named):
        text = f"the module is traced without {unused}, which no parameter of forward is named for"
        warnings.warn(text, TuneWarning, stacklevel=6)
    return named


def _name_outputs(result: Any) -> list[str] | None:
    torch = sys.modules["torch"]
    if isinstance(result, Mapping):
        return list(map(str, result)) if all(map(torch.is_tensor, result.values())) else None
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


def _export_module(module: Any, example: Example) -> tuple[list[str] | None, Any]:
    """Gives the names that the outputs are to have, and the program."""
    torch = sys.modules["torch"]
    names = _choose_arguments(module, example)
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        inputs, result = try_out(
            module, {key: example.arrays[names[key]] for key in names}, example.lacks_axis
        )
        outputs = _name_outputs(result)
        shapes = torch.export.ShapesCollection()
        for key, tensor in inputs.items():
            axes = {0, *(axis + tensor.ndim for axis in example.open_axes[names[key]])}
            shapes[tensor] = dict.fromkeys(axes, torch.export.Dim.AUTO)
        args, kwargs = call_with(inputs)
        return outputs, _export(
            module,
            args,
            kwargs=kwargs,
            input_names=list(names.values()),
            # The exporter does not keep other tensors off these names.
            output_names=outputs and [f"output:{n}" for n in range(len(outputs))],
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
        outputs, program = _export_module(model, example)
    else:
        outputs, program = None, _export(model) if _is_exported(model) else model
    proto = program.model_proto
    if is_module(model):
        _name_axes(proto.graph)
    name_by_modules(proto.graph)
    if exported := getattr(program, "exported_program", None):
        _enforce_ranges(proto.graph, exported)
    if outputs:
        name_outputs(proto.graph, outputs)
    if is_module(model):
        # Such as what `**kwargs` took and left alone.
        read = list_read_tensors(proto.graph)
        for port in [port for port in proto.graph.input if port.name not in read]:
            proto.graph.input.remove(port)
    return proto
