"""Tries an installed tune-mlir on model.onnx, the bundled classifier. See test-wheel.sh."""

import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import tune_mlir

# The libraries that a wheel for any Linux may take from the system.
SYSTEM = r"(ld-linux.*|lib(c|m|z|dl|rt|pthread|gcc_s|stdc\+\+))\.so.*"


def tool(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


package = Path(tune_mlir.__file__).parent
assert package.is_relative_to(sys.prefix)
assert (package / "py.typed").exists() and (package / "_native.pyi").exists()

(port,) = tune_mlir.compile("model.onnx").inputs
samples = np.random.default_rng(0).uniform(size=(64, *port.shape)).astype(np.float32)
model = tune_mlir.compile("model.onnx", calibration=samples, min_sqnr=25)
outputs = model.run({port.name: samples[0]})
model.save("model.tuned")
np.testing.assert_equal(tune_mlir.load("model.tuned").run(samples[0]), outputs)
assert any(layer["precision"] != "cpu" for layer in model.layers)
print(model)

np.save("samples.npy", samples)
tool("tune", "compile", "model.onnx", "--calibration", "samples.npy", "-o", "tool.tuned")
tool("tune-run", "model.tuned", "--input", "samples.npy", "--output", "outputs.npz")
for name, expected in outputs.items():
    np.testing.assert_array_equal(np.load("outputs.npz")[name][0], expected)
ir = tool("tune-translate", "--import-onnx", "model.onnx")
linalg = tool("tune-opt", "--tune-fuse", "--tune-lower-to-linalg", input=ir)
assert "linalg." in tune_mlir.run_passes(linalg, "canonicalize")

binaries = [*package.glob("bin/*"), *package.glob("*.so")]
loaded = set(re.findall(r"=> (\S+)", tool("ldd", *binaries)))
assert "not" not in loaded, "a library is not found"
loaded_here = Path("/proc/self/maps").read_text().split()
assert not [path for path in (*loaded, *loaded_here) if re.search("/lib(LLVM|MLIR)", path)]
if "--self-contained" in sys.argv:
    outside = {Path(path).name for path in loaded if not path.startswith(sys.prefix)}
    assert all(re.fullmatch(SYSTEM, name) for name in outside), outside
    licences = {part for file in importlib.metadata.files("tune-mlir") for part in file.parts}
    assert {"mlir", "libexif", "libprotobuf", "onnx", "nanobind.txt"} <= licences
