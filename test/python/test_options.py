"""What is derived from Options.td."""

import json
import re
from pathlib import Path

from tune_tools import run

MODEL = Path(__file__).resolve().parents[1] / "Transforms/Inputs/two-layers.mlir"


def test_a_printed_pipeline_keeps_its_objects(tmp_path):
    output = tmp_path / "a b.tuned"
    text = f'--tune-pipeline=data=random routines=cpu:qint8 min-sqnr=10 output="{output}"'
    printed = run("tune-opt", MODEL, text, "--dump-pass-pipeline").stderr
    passes = re.search(r"^builtin\.module\(.*?^\)", printed, re.MULTILINE | re.DOTALL)[0]
    output.unlink()
    assert "min_sqnr = 1.0" in run("tune-opt", MODEL, f"--pass-pipeline={passes}").stdout
    assert output.exists()


def test_help_gives_the_default_budget(tmp_path):
    options = ["--calibration", "random", "-o", tmp_path / "a.tuned", "--json"]
    budget = json.loads(run("tune", "compile", MODEL, *options).stdout)["budget"]
    assert budget["default"]
    assert f"budget has {budget['min_sqnr']:g})" in run("tune", "compile", "--help").stdout
