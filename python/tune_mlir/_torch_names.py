"""Names the tensors of PyTorch's ONNX export by the modules that compute them."""

import ast
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any


def _read_modules(node: Any) -> list[str]:
    """The modules around a node, outermost first."""
    notes = {note.key: note.value for note in node.metadata_props}
    modules: list[str] = ast.literal_eval(notes.get("pkg.torch.onnx.name_scopes", "[]"))[:-1]
    # A conv with a norm folded in is filed under the norm.
    if node.op_type in {"Conv", "ConvTranspose"} and node.input[1].endswith(".weight"):
        return [*modules[:-1], node.input[1].removesuffix(".weight")]
    return modules or [""]


def _walk(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _walk(attribute.g)


def _propose(graph: Any) -> Iterator[tuple[str, str]]:
    """In each call of an innermost module, the last node takes its name."""
    places = [(node, _read_modules(node)) for node in graph.node]
    parents = {module for _, modules in places for module in modules[:-1]}
    for module, call in itertools.groupby(places, lambda place: place[1][-1]):
        nodes = [node for node, _ in call]
        for node in nodes:
            is_whole = node is nodes[-1] and module and module not in parents
            own = f"{module}/{node.op_type.lower()}".lstrip("/")
            yield node.output[0], module if is_whole else own


def rename_tensors(graph: Any, names: Mapping[str, str]) -> None:
    for node in _walk(graph):
        for tensors in node.input, node.output:
            tensors[:] = [names.get(name, name) for name in tensors]
        for attribute in node.attribute:
            for output in attribute.g.output:
                output.name = names.get(output.name, output.name)
    for info in (*graph.value_info, *graph.initializer):
        info.name = names.get(info.name, info.name)


def name_by_modules(graph: Any) -> None:
    """Changes an `onnx.GraphProto`, whose inputs and outputs keep their names."""
    taken = {value.name for value in (*graph.input, *graph.initializer, *graph.output)}
    taken |= {name for node in _walk(graph) for name in node.output}
    taken -= {node.output[0] for node in graph.node} - {output.name for output in graph.output}
    names = {}
    for old, stem in _propose(graph):
        numbered = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(1)))
        if old:
            names[old] = next(name for name in numbered if name not in taken)
            taken.add(names[old])
    rename_tensors(graph, names)
    for output in graph.output:
        if output.name in names:
            graph.node.add(op_type="Identity", input=[names[output.name]], output=[output.name])


def name_outputs(graph: Any, wanted: Sequence[str]) -> None:
    """Any other tensor of such a name gives way, but for an input."""
    inputs = {port.name for port in graph.input}
    for port, name in zip(graph.output, wanted, strict=True):
        own = name + "_out" if name in inputs else name
        rename_tensors(graph, {own: own + ":inner", port.name: own})
        port.name = own


def list_read_tensors(graph: Any) -> set[str]:
    return {name for node in _walk(graph) for name in node.input} | {x.name for x in graph.output}
