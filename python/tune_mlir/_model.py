"""Running a tuned model."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array
from ._errors import BadInputError, UsageError
from ._job import AnyFile, Job
from ._keywords import Path
from ._ports import Port, check_type, quote, take_input
from ._session import Session

Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class EntryPoint:
    """The model at one size of its inputs."""

    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]


def _take_output(port: Port, shape: Shape, array: Array | None) -> Array | None:
    if array is None:
        return None if port.sized_by_run else np.empty(shape, port.dtype)
    name = f"output '{port.name}'"
    if port.sized_by_run:
        raise UsageError(f"{name} is sized by the run, so out can have no array for it")
    if not isinstance(array, np.ndarray):
        raise UsageError(f"{name} is a {type(array).__name__}, expected a NumPy array")
    check_type("output", port, array)
    if array.shape != shape:
        raise UsageError(f"{name} has shape {array.shape}, expected {shape}")
    if not (array.flags.c_contiguous and array.flags.writeable):
        raise UsageError(f"{name} cannot be written in place, expected a writable array in C order")
    return array


class Model:
    """A tuned model, from `load` or `compile`. Any number of threads may run it at once."""

    def __init__(self, program: _native.Program) -> None:
        self._program = program
        self.entry_points = tuple(
            EntryPoint(
                name,
                tuple(Port(*port) for port in inputs),
                tuple(Port(*port) for port in outputs),
            )
            for name, inputs, outputs in program.list_entries()
        )
        self._input_names = {port.name for port in self.inputs}
        self._tuned_shapes = {
            tuple(port.shape for port in entry.inputs): [port.shape for port in entry.outputs]
            for entry in reversed(self.entry_points)
        }
        self._is_open = any(
            any(port.symbols) for entry in self.entry_points for port in entry.inputs
        )

    @property
    def inputs(self) -> tuple[Port, ...]:
        """Those of the first entry point."""
        return self.entry_points[0].inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """Those of the first entry point."""
        return self.entry_points[0].outputs

    @property
    def threads(self) -> int:
        """The threads of one run, its caller included."""
        return self._program.get_threads()

    @property
    def states(self) -> dict[str, str]:
        """For each input that is state, the output that is its next value."""
        return dict(self._program.list_states())

    @cached_property
    def layers(self) -> list[dict[str, Any]]:
        """A row for each layer of each entry point: those of `tune inspect --json`, and `entry`."""
        with Job() as job:
            found = job.run("inspect", [self._to_file()], {})
        return [
            {"entry": entry["name"], **layer}
            for entry in (found, *found["other_entries"])
            for layer in entry["layers"]
        ]

    def output_shapes(
        self, inputs: Mapping[str, Sequence[int]] | Sequence[int]
    ) -> dict[str, Shape]:
        """The outputs' shapes for inputs of these shapes, which are given as for `run`.

        A size that only the run can tell is -1.
        """
        shapes = tuple(tuple(map(int, shape)) for shape in self._order(inputs))
        found = self._find_outputs(shapes)
        if any(port.sized_by_run for port in self.outputs):
            found = self._program.list_output_shapes(shapes)
        return {port.name: shape for port, shape in zip(self.outputs, found, strict=True)}

    def run(
        self,
        inputs: Mapping[str, ArrayLike] | ArrayLike,
        *,
        out: Mapping[str, Array] | Array | None = None,
        max_iterations: int | None = None,
        cancel: Callable[[], object] | None = None,
    ) -> dict[str, Array]:
        """Runs one sample, and gives the outputs by name.

        `inputs` has an array for each input's name, or is the only input's array. Arrays in C
        order are read in place. Outputs that `out` has an array for are written into it;
        the only output's array needs no name either.

        The model's loops fail after `max_iterations` in all. Every 10 ms, they end on Ctrl-C or if
        `cancel()` is true.
        """
        if max_iterations is not None and max_iterations < 0:
            raise UsageError(f"max_iterations is {max_iterations}, expected at least 0")
        arrays = list(map(take_input, self.inputs, self._order(inputs)))
        shapes = tuple(array.shape for array in arrays)
        ports = self.outputs
        if out is None:
            out = {}
        elif not isinstance(out, Mapping):
            if len(ports) != 1:
                names = quote(port.name for port in ports)
                raise UsageError(f"out is a {type(out).__name__}, expected a dict with {names}")
            out = {ports[0].name: out}
        outputs: dict[str, Any] = {
            port.name: _take_output(port, shape, out.get(port.name))
            for port, shape in zip(ports, self._find_outputs(shapes), strict=True)
        }
        if not out.keys() <= outputs.keys():
            raise UsageError(f"out has the names {quote(out)}, expected some of {quote(outputs)}")
        most = -1 if max_iterations is None else max_iterations
        if sized := self._program.run(shapes, arrays, list(outputs.values()), most, cancel):
            late = (port for port in ports if port.sized_by_run)
            for port, (shape, content) in zip(late, sized, strict=True):
                outputs[port.name] = np.frombuffer(content, port.dtype).reshape(shape)
        return outputs

    def session(self) -> Session:
        """A new session, which holds the model's state from run to run."""
        inputs = [entry.inputs for entry in self.entry_points]
        return Session(_native.Stream(self._program), inputs, self.outputs, self.states)

    def generate(
        self,
        tokens: ArrayLike,
        max_tokens: int | None = None,
        *,
        stop: int | Iterable[int] = (),
        temperature: float = 0.0,
        top_k: int = 0,
        top_p: float = 1.0,
        seed: int | None = None,
        inputs: Mapping[str, ArrayLike] | None = None,
    ) -> Iterator[int]:
        """Yields the tokens that follow a prompt: `Session.generate` in a new session.

        `inputs` has the model's other inputs, such as an encoder's output.
        """
        session = self.session()
        session.set(inputs or {})
        return session.generate(
            tokens,
            max_tokens,
            stop=stop,
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            seed=seed,
        )

    def __repr__(self) -> str:
        def show(ports: tuple[Port, ...]) -> str:
            return ", ".join(f"{port.name}: {port.type}{list(port.shape)}" for port in ports)

        return f"<tune_mlir model ({show(self.inputs)}) -> ({show(self.outputs)})>"

    def _order(self, inputs: Any) -> list[Any]:
        ports = self.inputs
        if isinstance(inputs, Mapping):
            if set(inputs) == self._input_names:
                return [inputs[port.name] for port in ports]
            found = f"have the names {quote(inputs)}, expected"
        elif len(ports) == 1:
            return [inputs]
        else:
            found = f"are a {type(inputs).__name__}, expected a dict with"
        raise UsageError(f"the inputs {found} {quote(port.name for port in ports)}")

    def _find_outputs(self, shapes: tuple[Shape, ...]) -> list[Shape]:
        if shapes in self._tuned_shapes:
            return self._tuned_shapes[shapes]
        if self._is_open:
            return self._program.list_output_shapes(shapes)
        for index, (port, shape) in enumerate(zip(self.inputs, shapes, strict=True)):
            taken = dict.fromkeys(entry.inputs[index].shape for entry in self.entry_points)
            if shape not in taken:
                expected = " or ".join(map(str, taken))
                raise UsageError(f"input '{port.name}' has shape {shape}, expected {expected}")
        offered = "; or ".join(map(quote, reversed(self._tuned_shapes)))
        raise UsageError(f"the inputs have the shapes {quote(shapes)}, expected {offered}")

    def _to_file(self) -> AnyFile:
        """Gives the `.tuned` file of this model."""
        raise NotImplementedError


def _identify(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class _LoadedModel(Model):
    def __init__(self, path: Path, threads: int) -> None:
        self._path = os.path.abspath(path)
        self._identity = _identify(self._path)
        super().__init__(_native.Program(path, threads))

    def __reduce__(self) -> tuple[Any, ...]:
        return _LoadedModel, (self._find_file(), self.threads)

    def _to_file(self) -> AnyFile:
        return self._find_file()

    def _find_file(self) -> str:
        if _identify(self._path) != self._identity:
            raise BadInputError(f"'{self._path}' has changed since the model was loaded")
        return self._path


def load(path: Path, *, threads: int | None = None) -> Model:
    """Loads a `.tuned` file. By default it runs on as many threads as it was tuned for."""
    return _LoadedModel(os.fsdecode(path), threads or 0)
