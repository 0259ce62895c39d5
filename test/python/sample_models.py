"""Models that hand back their inputs, so that a test sees what was read."""

import json

import numpy as np
import onnx
import onnx.parser

from tune_tools import run


def save_echo(path, *types):
    """A model with inputs x0, x1, ... of types such as `float[1, 3]`."""
    inputs = ", ".join(f"{kind} x{i}" for i, kind in enumerate(types))
    outputs = ", ".join(f"{kind} y{i}" for i, kind in enumerate(types))
    body = "\n".join(f"y{i} = Identity(x{i})" for i in range(len(types)))
    text = f'<ir_version: 8, opset_import: ["": 17]> echo ({inputs}) => ({outputs}) {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), path)
    return path


class Echo:
    def __init__(self, folder, *types, options=()):
        self.source = save_echo(folder / "echo.onnx", *types)
        self.tuned = folder / "echo.tuned"
        self.output = folder / "echo.npz"
        run("tune", "compile", self.source, "-o", self.tuned, *options)

    def run(self, data, *options, **keywords):
        return run("tune-run", self.tuned, "--input", data, "-o", self.output, *options, **keywords)

    def read(self, data, *options, **keywords):
        """An array of all samples for each input."""
        self.run(data, *options, **keywords)
        with np.load(self.output) as arrays:
            return [arrays[name] for name in arrays.files]

    def refuse(self, data, *options, status=1, **keywords):
        """The message, after checking that no output is left."""
        self.output.unlink(missing_ok=True)
        message = self.run(data, *options, status=status, **keywords).stderr
        assert not self.output.exists()
        return message


def compile_json(model, *options):
    result = run("tune", "compile", model, "-o", model.with_suffix(".tuned"), "--json", *options)
    return json.loads(result.stdout)


def input_shapes(model):
    """Those that `compile_json` gave the model."""
    result = run("tune", "inspect", model.with_suffix(".tuned"), "--json")
    return [port["shape"] for port in json.loads(result.stdout)["inputs"]]
