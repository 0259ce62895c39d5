"""Builds functions as MLIR text, and runs them through LLVM and through our runtime."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tune_tools import run

TO_LLVM = (Path(__file__).parents[2] / "examples/mlir/to-llvm.txt").read_text()
ELEMENTS = {
    "f32": np.float32,
    "f16": np.float16,
    "i1": np.bool_,
    "ui8": np.uint8,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
}


def element_of(array):
    return next(name for name, dtype in ELEMENTS.items() if dtype == array.dtype)


def tensor_type(shape, element):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def dense(array):
    if array.dtype == np.bool_:
        return f"dense<{str(array.tolist()).lower()}>"
    return f'dense<"0x{array.tobytes().hex()}">'


@dataclass
class Tensor:
    name: str
    shape: tuple
    element: str

    def __str__(self):
        return self.name

    @property
    def type(self):
        if self.element == "shape":
            return f"!tosa.shape<{self.shape[0]}>"
        return tensor_type(self.shape, self.element)


class Function:
    """`@main`, whose outputs are the results that were given a label."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.lines, self.inputs, self.outputs = [], [], {}

    def normal(self, *shape, scale=1.0):
        return self.rng.normal(0, scale, shape).astype(np.float32)

    def integers(self, dtype, *shape):
        limits = np.iinfo(dtype)
        return self.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    def input(self, array, element=None):
        tensor = Tensor(f"%arg{len(self.inputs)}", array.shape, element or element_of(array))
        self.inputs.append((tensor, array))
        return tensor

    def define(self, text, shape, element):
        tensor = Tensor(f"%{len(self.lines)}", tuple(shape), element)
        self.lines.append(f"{tensor} = {text}")
        return tensor

    def apply(self, text, operands, shape=None, element=None, label=None):
        """The result is by default like the first operand."""
        shape = operands[0].shape if shape is None else shape
        element = element or operands[0].element
        types = ", ".join(operand.type for operand in operands)
        result = self.define(f"{text} : ({types}) -> {tensor_type(shape, element)}", shape, element)
        if label:
            self.outputs[f"{len(self.outputs)}: {label}"] = result
        return result

    def text(self):
        arguments = ", ".join(f"{tensor}: {tensor.type}" for tensor, _ in self.inputs)
        types = ", ".join(tensor.type for tensor in self.outputs.values())
        names = ", ".join(tensor.name for tensor in self.outputs.values())
        body = "\n".join(self.lines)
        return f"func.func @main({arguments}) -> ({types}) {{\n{body}\nreturn {names} : {types}\n}}"

    def arrays(self):
        return [array for _, array in self.inputs]


def run_in_runtime(ir, inputs, folder, names=None):
    """The outputs of IR in the tune dialect, on its default routines."""
    tuned, given, got = (folder / name for name in ("model.tuned", "in.npz", "out.npz"))
    passes = ["--tune-assign-routines", "--tune-lower-to-kernels"]
    run("tune-opt", *passes, f"--tune-serialize=output={tuned}", input=ir)
    names = names or [f"input{index}" for index in range(len(inputs))]
    np.savez(given, **{name: array[None] for name, array in zip(names, inputs, strict=True)})
    run("tune-run", tuned, "--input", given, "--output", got)
    with np.load(got) as outputs:
        return [outputs[name][0, ...] for name in outputs.files]


def _caller(inputs, outputs):
    """A function that calls `@main`, and writes its results' bytes to standard output."""

    def type_of(array):
        return tensor_type(array.shape, element_of(array).removeprefix("u"))

    lines = ["%stdout = arith.constant 1 : i32"]
    lines += [f"%in{i} = arith.constant {dense(x)} : {type_of(x)}" for i, x in enumerate(inputs)]
    lines.append(
        f"%out:{len(outputs)} = func.call @main({', '.join(f'%in{i}' for i in range(len(inputs)))})"
        f" : ({', '.join(map(type_of, inputs))}) -> ({', '.join(map(type_of, outputs))})"
    )
    for i, array in enumerate(outputs):
        tensor = type_of(array)
        buffer = tensor.replace("tensor", "memref")
        lines += [
            f"%buffer{i} = memref.alloca() : {buffer}",
            f"bufferization.materialize_in_destination %out#{i} in writable %buffer{i}"
            f" : ({tensor}, {buffer}) -> ()",
            f"%at{i} = memref.extract_aligned_pointer_as_index %buffer{i} : {buffer} -> index",
            f"%size{i} = arith.constant {array.nbytes} : index",
            f"func.call @write(%stdout, %at{i}, %size{i}) : (i32, index, index) -> index",
        ]
    body = "\n".join(lines)
    return f"""func.func private @write(i32, index, index) -> index
        func.func @caller() {{\n{body}\nreturn\n}}\n"""


def _llvm_tool(name, *arguments, **options):
    command = [Path(os.environ["TUNE_LLVM_BIN"], name), *arguments]
    return subprocess.run(command, capture_output=True, timeout=300, check=False, **options)


def start_in_llvm(ir, inputs, like, level=0, **options):
    """Lowers a module by upstream passes alone, and returns mlir-runner's process."""
    program = ir.replace("module {\n", "module {\n" + _caller(inputs, like), 1)
    lowered = _llvm_tool("mlir-opt", f"--pass-pipeline={TO_LLVM}", input=program.encode())
    assert lowered.returncode == 0, lowered.stderr.decode()[:4000]
    libraries = [
        Path(os.environ["TUNE_LLVM_BIN"], "../lib/libmlir_c_runner_utils.so"),
        Path(os.environ["TUNE_BIN"], "../lib/libtune_runtime.so"),
    ]
    return _llvm_tool(
        "mlir-runner",
        *["-e", "caller", "--entry-point-result=void", f"-O{level}"],
        f"--shared-libs={','.join(map(str, libraries))}",
        input=lowered.stdout,
        **options,
    )


def run_in_llvm(ir, inputs, like, **options):
    """The outputs of `@main`, which have the shapes and types of `like`."""
    process = start_in_llvm(ir, inputs, like, **options)
    assert process.returncode == 0, process.stderr.decode()[:4000]
    assert len(process.stdout) == sum(array.nbytes for array in like)
    outputs, offset = [], 0
    for array in like:
        elements = np.frombuffer(process.stdout, array.dtype, array.size, offset)
        outputs.append(elements.reshape(array.shape))
        offset += array.nbytes
    return outputs


def assert_close(actual, expected, label):
    """Floats may differ by rounding; all else is equal."""
    if expected.dtype == np.float32:
        np.testing.assert_allclose(actual, expected, 2e-5, 2e-5, err_msg=label)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=label)
