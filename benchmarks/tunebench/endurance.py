"""Runs a model through the C API again and again, and watches what the process holds."""

import argparse
import ctypes
import gc
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

from .support import BenchmarkError

CALLERS = 4
RUNS_IN_A_SESSION = 250
CHECKPOINTS = 10
# One byte lost in each run would pass the first, and a page in each session the second.
HEAP_SLACK_KIB = 64
RESIDENT_SLACK_KIB = 1024


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("bytes", c_size_t))


class MallocInfo(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = (
        ("before", c_size_t * 4),
        ("mapped", c_size_t),
        ("between", c_size_t * 2),
        ("used", c_size_t),
        ("after", c_size_t * 2),
    )


class Held(NamedTuple):
    heap_kib: int
    resident_kib: int
    descriptors: int


def measure() -> Held:
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    info = mallinfo()
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return Held(
        (info.used + info.mapped) // 1024,
        int(status["VmRSS"].split()[0]),
        len(list(Path("/proc/self/fd").iterdir())),
    )


class Runtime:
    def __init__(self, library: Path) -> None:
        self.library = ctypes.CDLL(str(library))

    def function(self, name: str, result: Any) -> Callable[..., Any]:
        function = getattr(self.library, f"tune_{name}")
        function.restype = result
        return function  # type: ignore[no-any-return]

    def check(self, name: str, *arguments: object) -> None:
        if error := self.function(name, c_void_p)(*arguments):
            message = self.function("error_get_message", c_char_p)(c_void_p(error))
            raise BenchmarkError(message.decode())

    def load(self, model: Path, threads: int, *, from_memory: bool) -> c_void_p:
        options, program = c_void_p(), c_void_p()
        self.check("load_options_create", byref(options))
        self.check("load_options_set_threads", options, threads)
        if from_memory:
            data = model.read_bytes()
            self.check("program_load_memory", data, c_size_t(len(data)), options, byref(program))
        else:
            self.check("program_load", bytes(model), options, byref(program))
        self.function("load_options_free", None)(options)
        return program

    def allocate(self, program: c_void_p, kind: str) -> list[ctypes.Array[ctypes.c_char]]:
        """Zeros for each input or output."""
        first, buffers = c_size_t(0), []
        for index in range(self.function(f"program_get_{kind}_count", c_size_t)(program, first)):
            port = self.function(f"program_get_{kind}", c_void_p)(program, first, c_size_t(index))
            size = self.function("port_get_bytes", c_size_t)(c_void_p(port))
            buffers.append(ctypes.create_string_buffer(size))
        return buffers

    def serve(self, program: c_void_p) -> bytes:
        """The life of one session. Returns its last outputs."""
        session = c_void_p()
        self.check("session_create", program, c_size_t(0), byref(session))
        inputs, outputs = self.allocate(program, "input"), self.allocate(program, "output")
        arguments: list[object] = [session]
        for buffers in (inputs, outputs):
            ports = [Buffer(ctypes.addressof(buffer), len(buffer)) for buffer in buffers]
            arguments += [(Buffer * len(ports))(*ports), c_size_t(len(ports))]
        for _ in range(RUNS_IN_A_SESSION):
            self.check("session_run", *arguments)
        self.function("session_free", None)(session)
        return b"".join(buffer.raw for buffer in outputs)


def endure(runtime: Runtime, model: Path, runs: int) -> list[Held]:
    """Each load is shared by new threads, each with a session of its own."""
    loads = max(runs // (CALLERS * RUNS_IN_A_SESSION * CHECKPOINTS), 1)
    results: dict[int, bytes] = {}
    history = []
    print("| Runs | Loads | Heap, KiB | Resident, KiB | Descriptors |\n|---|---|---|---|---|")
    for done in range(1, loads * CHECKPOINTS + 1):
        threads = 2 if done % 10 == 1 else 1
        program = runtime.load(model, threads, from_memory=done % 3 == 0)
        with ThreadPoolExecutor(CALLERS) as pool:
            for result in pool.map(runtime.serve, [program] * CALLERS):
                if results.setdefault(threads, result) != result:
                    raise BenchmarkError(f"the outputs changed after {done} loads")
        runtime.function("program_free", None)(program)
        if done % loads == 0:
            gc.collect()
            history.append(measure())
            row = (done * CALLERS * RUNS_IN_A_SESSION, done, *history[-1])
            print("|", " | ".join(f"{number:,}" for number in row), "|", flush=True)
    return history


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--runs", type=int, default=1_000_000)
    options = parser.parse_args()
    try:
        first, *_, last = endure(Runtime(options.library), options.model, options.runs)
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
    if (
        last.heap_kib > first.heap_kib + HEAP_SLACK_KIB
        or last.resident_kib > first.resident_kib + RESIDENT_SLACK_KIB
        or last.descriptors > first.descriptors
    ):
        sys.exit(f"error: the process grew from {first} to {last}")


if __name__ == "__main__":
    main()
