"""Checks that real models compile, give the right outputs and run on the int8 kernels."""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .oracles import Arrays, LiteRt, Oracle, Ports, open_oracle, run_samples
from .photographs import SCALINGS, read_photographs
from .quantized import TfliteModel, unrounded
from .support import BenchmarkError, progress, run_json
from .tuned import FLOAT, INT8, reference_share

SUFFIXES = {".onnx", ".tflite", ".circle"}
# Files of the data folder that are out of scope, with what the refusal must name.
REFUSALS = {
    "selfie_segmentation.tflite": "Convolution2DTransposeBias",
    "while_000.circle": "BatchMatMulV2",
}
# These need inputs that make sense, which downloads.sh has.
SKIPPED_FOLDER = "reported"
SAMPLES = 4

# Errors are shares of an output's range.
MAX_ERROR = 1e-3
# A value near a tie may round either way.
MAX_STEPS = 1
MIN_VECTOR_SHARE = 0.9


@dataclass
class Row:
    """The findings for one model. None stands for what was not measured."""

    model: str
    refused: bool = False
    float_error: float | None = None
    layer_steps: int | None = None
    vector_share: float | None = None
    reference_error: float | None = None
    reference_time: float | None = None
    failures: list[str] = field(default_factory=list)


def differences(actual: Arrays, expected: Arrays) -> dict[str, float]:
    """The largest in each output."""
    shapes = [{name: array.shape for name, array in side.items()} for side in (actual, expected)]
    if shapes[0] != shapes[1]:
        raise BenchmarkError(f"the outputs are {shapes[0]}, expected {shapes[1]}")
    return {
        name: float(np.abs(actual[name] - array.astype(np.float64)).max())
        for name, array in expected.items()
    }


def worst_error(actual: Arrays, expected: Arrays, steps: int = 0) -> float:
    """The largest difference in any output, over that output's range.

    Integers may differ by `steps` before it counts.
    """
    errors = []
    for name, difference in differences(actual, expected).items():
        values = expected[name]
        excess = difference if values.dtype.kind == "f" else max(difference - steps, 0)
        with np.errstate(divide="ignore"):
            errors.append(excess and excess / np.ptp(values.astype(np.float64)))
    return float(np.max(errors))


def vector_share(layers: list[dict[str, Any]]) -> float | None:
    """The share of multiply-accumulates on int8 routines other than the reference."""
    total = sum(layer["macs"] for layer in layers)
    vector = sum(
        layer["macs"]
        for layer in layers
        if layer["precision"] == INT8 and layer["routine"] != f"{INT8}/reference"
    )
    return vector / total if total else None


def with_int8_references(recipe: dict[str, Any]) -> dict[str, Any]:
    """Float routines stay, since they may round differently and the int8 ones may not."""
    entries = []
    for entry in recipe["entries"]:
        calls = []
        for call in entry["calls"]:
            if call["routine"].partition("/")[0] != INT8:
                calls.append(call)
                continue
            calls += [{"layers": [name], "routine": f"{INT8}/reference"} for name in call["layers"]]
        entries.append(entry | {"calls": calls})
    return recipe | {"entries": entries}


def random_samples(ports: Ports) -> Arrays:
    """Floats from 0 to 1, and integers that are bytes."""
    rng = np.random.default_rng(0)
    samples = {}
    for name, (shape, dtype) in ports.items():
        size = (SAMPLES, *shape)
        values = rng.random(size) if dtype.kind == "f" else rng.integers(0, 256, size)
        samples[name] = values.astype(dtype)
    return samples


def choose_samples(model: Path, oracle: Oracle, data: Path) -> Arrays:
    """Photographs for an image model that we know, and else random values."""
    if model.name not in SCALINGS:
        return random_samples(oracle.inputs)
    [(name, (shape, dtype))] = oracle.inputs.items()
    images = read_photographs(data, SCALINGS[model.name], shape)
    if name not in oracle.input_parameters:
        return {name: images}
    scale, zero_point = oracle.input_parameters[name]
    steps = np.rint(images / scale) + zero_point
    return {name: steps.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)}


class Check:
    """Compiles and runs one model in a scratch folder."""

    def __init__(self, model: Path, tools: Path, scratch: Path) -> None:
        self.model, self.tools, self.scratch = model, tools, scratch
        self.tuned = scratch / "model.tuned"
        self.samples = model.with_suffix(".npz")
        self.keeps_rounding = True

    def compile(self, *options: str | Path) -> dict[str, Any]:
        """Returns what `tune inspect` says of the result."""
        model = self.model if self.keeps_rounding else self.import_unrounded()
        run_json(self.tools / "tune", "compile", model, "-o", self.tuned, *options, "--json")
        return run_json(self.tools / "tune", "inspect", self.tuned, "--json")

    def import_unrounded(self) -> Path:
        """Imported IR only clamps a source's quantized tensors, and so does its export."""
        ir, path = self.scratch / "imported.mlir", self.scratch / "imported.onnx"
        kind = "onnx" if self.model.suffix == ".onnx" else "tflite"
        translate = self.tools / "tune-translate"
        subprocess.run([translate, f"--import-{kind}", self.model, "-o", ir], check=True)
        subprocess.run([translate, "--export-onnx", ir, "-o", path], check=True)
        return path

    def outputs(self) -> Arrays:
        path = self.scratch / "outputs.npz"
        files = ("--input", self.samples, "--output", path)
        run_json(self.tools / "tune-run", self.tuned, *files, "--json")
        with np.load(path) as file:
            return dict(file)

    def declared_ports(self) -> Ports:
        types = {"f32": "f4", "u8": "u1", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8"}
        return {
            port["name"]: (port["shape"], np.dtype(types.get(port["type"], bool)))
            for port in self.compile("--routines", FLOAT)["inputs"]
        }

    def expect_refusal(self, row: Row, reason: str) -> None:
        try:
            self.compile()
        except BenchmarkError as error:
            if "with status 1:" not in str(error) or reason not in str(error):
                raise
            row.refused = True
        else:
            row.failures.append("compiled, expected a refusal")

    def check_float(self, row: Row, data: Path) -> None:
        source = unrounded(self.model, self.scratch)
        oracle = open_oracle(source)
        if not self.samples.exists():
            self.samples = self.scratch / "samples.npz"
            if oracle:
                samples = choose_samples(self.model, oracle, data)
            else:
                samples = random_samples(self.declared_ports())
            np.savez(self.samples, allow_pickle=False, **samples)
        if not oracle:
            return
        with np.load(self.samples) as file:
            expected = run_samples(oracle, dict(file))
        # The samples also settle symbolic dimensions.
        self.keeps_rounding = source == self.model
        self.compile("--routines", FLOAT, "--calibration", self.samples)
        self.keeps_rounding = True
        steps = 0 if source == self.model else MAX_STEPS
        row.float_error = worst_error(self.outputs(), expected, steps)
        if not row.float_error <= MAX_ERROR:
            row.failures.append("f32 outputs differ")

    def check_layers(self, row: Row) -> None:
        """Runs each op of a quantized TFLite model on the integers that LiteRT gave it."""
        if self.model.suffix != ".tflite":
            return
        if not TfliteModel(self.model).has_quantized_activations():
            return
        exposed = self.scratch / "exposed.tflite"
        TfliteModel(self.model).write_exposed(exposed)
        with np.load(self.samples) as file:
            inputs = dict(file)
        expected = run_samples(LiteRt(exposed), inputs)
        inputs |= {f"{name}.in": values for name, values in expected.items()}

        cut = Check(self.scratch / "cut.tflite", self.tools, self.scratch)
        shapes = {name: values.shape[1:] for name, values in expected.items()}
        TfliteModel(self.model).write_cut(cut.model, shapes)
        np.savez(cut.samples, allow_pickle=False, **inputs)
        cut.compile()
        steps = differences(cut.outputs(), expected)
        worst = max(steps, key=steps.__getitem__)
        row.layer_steps = int(steps[worst])
        if row.layer_steps > MAX_STEPS:
            row.failures.append(f"{worst} differs from LiteRT's")

    def check_int8(self, row: Row) -> None:
        path = self.scratch / "recipe.json"
        calibration = ("--calibration", self.samples)
        layers = self.compile(*calibration, "--routines", INT8, "--save-recipe", path)["layers"]
        row.vector_share = vector_share(layers)
        if row.vector_share is not None and row.vector_share < MIN_VECTOR_SHARE:
            row.failures.append("too little work on int8 kernels")
        fast = self.outputs()
        recipe = with_int8_references(json.loads(path.read_text(encoding="utf-8")))
        path.write_text(json.dumps(recipe), encoding="utf-8")
        self.compile(*calibration, "--recipe", path)
        row.reference_error = worst_error(fast, self.outputs())
        if row.reference_error != 0:
            row.failures.append("int8 outputs differ from the reference routines'")

    def time_references(self, row: Row) -> None:
        """The larger share of the float and the default plan. Being timed, it fails nothing."""
        shares = []
        for options in (("--routines", FLOAT), ()):
            self.compile("--calibration", self.samples, *options)
            shares.append(reference_share(self.tools, self.tuned, self.samples))
        row.reference_time = max(shares)


def check_model(model: Path, name: str, data: Path, tools: Path) -> Row:
    progress(f"checking {name}")
    row = Row(name)
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(model, tools, Path(scratch))
        try:
            if model.name in REFUSALS:
                check.expect_refusal(row, REFUSALS[model.name])
            else:
                check.check_float(row, data)
                check.check_layers(row)
                check.check_int8(row)
                check.time_references(row)
        except BenchmarkError as error:
            progress(str(error))
            row.failures.append(str(error).strip().splitlines()[-1])
    return row


def format_table(rows: list[Row]) -> str:
    def cell(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    lines = [
        "| Model | f32 error | Layer steps | MACs on int8 kernels | int8 against reference "
        "| Time in reference routines | Result |",
        "|---|---|---|---|---|---|---|",
    ]
    for row in rows:
        cells = [
            row.model,
            cell(row.float_error, ".2g"),
            cell(row.layer_steps, "d"),
            cell(row.vector_share, ".1%"),
            cell(row.reference_error, ".2g"),
            cell(row.reference_time, ".1%"),
            "; ".join(row.failures) or ("refused, as expected" if row.refused else "passed"),
        ]
        lines.append("| " + " | ".join(text.replace("|", r"\|") for text in cells) + " |")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks/coverage.sh", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with model files under models/")
    parser.add_argument("extra", type=Path, nargs="*", metavar="MODEL", help="further models")
    parser.add_argument("--only", default="", metavar="TEXT", help="check names that hold TEXT")
    tools = Path(__file__).parents[2] / "build" / "bin"
    parser.add_argument("--tools", type=Path, default=tools, help="where tune and tune-run are")
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown")
    options = parser.parse_intermixed_args()

    folder = options.data / "models"
    found = sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES)
    models = {
        str(path.relative_to(folder)): path
        for path in found
        if path.parent != folder / SKIPPED_FOLDER
    }
    models |= {str(path): path for path in options.extra}
    models = {name: path for name, path in models.items() if options.only in name}
    for path in (folder, options.tools / "tune", options.tools / "tune-run", *options.extra):
        if not path.exists():
            parser.exit(1, f"error: {path} does not exist\n")
    if not models:
        parser.exit(1, f"error: found no model to check under {folder}\n")

    rows = [check_model(path, name, options.data, options.tools) for name, path in models.items()]
    print(json.dumps({"models": list(map(asdict, rows))}) if options.json else format_table(rows))
    return 1 if any(row.failures for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
