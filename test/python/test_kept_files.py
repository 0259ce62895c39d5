"""The files of each release, which make_kept_files.py wrote, still mean what they meant."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tune_tools import run

HERE = Path(__file__).resolve().parent
SCHEMA = HERE.parents[1] / "lib/Runtime/Format/Tuned.fbs"
# Integer layers give the same bits on any CPU, and float layers differ in their last ones. Where a
# float layer feeds an integer one, such a bit can move a value by a step.
EXACT, FLOAT, ROUNDED = 0, 1e-5, 2e-2
TOLERANCES = {
    "cnn-float": FLOAT,
    "cnn-qint8": EXACT,
    "cnn-qint16x8": EXACT,
    "cnn-qint16": EXACT,
    "cnn-ports": EXACT,
    "cnn-mixed": FLOAT,
    "cnn-searched": EXACT,
    "encoder-float": FLOAT,
    "encoder-dynamic": ROUNDED,
    "encoder-qint8": ROUNDED,
    "encoder-open": FLOAT,
    "flow-float": FLOAT,
    "decoder-float": FLOAT,
    "wide-factors": ROUNDED,
    "wide-rotated": ROUNDED,
    "wide-qint16dyn": 1e-3,
    "wide-blocks": ROUNDED,
}


@pytest.fixture(autouse=True, params=sorted((HERE / "kept").iterdir()), ids=lambda path: path.name)
def _release(request, monkeypatch):
    monkeypatch.chdir(request.param)


@pytest.fixture(params=["native", "portable"])
def _any_cpu(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setenv("TUNE_MAX_ISA", "portable")


def require(name):
    if not Path(name).exists():
        pytest.skip(f"this release had nothing like {name}")
    return name


@pytest.fixture
def made(tmp_path):
    return tmp_path / "made.tuned"


@pytest.fixture
def check(tmp_path):
    """Compares a file's outputs with those of a kept one, within a share of their peak."""

    def compare(tuned, name, tolerance=None):
        samples, outputs = f"{name.split('-')[0]}.npz", tmp_path / "outputs.npz"
        run("tune-run", tuned, "--input", samples, "--output", outputs)
        with np.load(outputs) as actual, np.load(f"{name}.out.npz") as expected:
            assert actual.files == expected.files
            for key, values in expected.items():
                assert (actual[key].dtype, actual[key].shape) == (values.dtype, values.shape)
                allowed = (tolerance or TOLERANCES[name]) * float(np.abs(values).max())
                np.testing.assert_allclose(actual[key] * 1.0, values * 1.0, 0, allowed, err_msg=key)

    return compare


@pytest.mark.usefixtures("_any_cpu")
def test_tuned_files_give_their_outputs(check):
    paths = list(Path().glob("*.tuned"))
    assert len(paths) >= 10
    for path in paths:
        check(path, path.stem)


@pytest.mark.usefixtures("_any_cpu")
@pytest.mark.parametrize(
    ("source", "options", "name"),
    [
        ("cnn.onnx", "--routines cpu:qint8", "cnn-qint8"),
        ("cnn.onnx", "--routines cpu:qint16", "cnn-qint16"),
        ("cnn.onnx", "--recipe cnn-mixed.recipe.json", "cnn-mixed"),
        ("cnn.onnx", "--mpq-config cnn-mixed.mpq.json", "cnn-mixed"),
        ("cnn-imported.mlir", "--routines cpu:qint8", "cnn-qint8"),
    ],
)
def test_ranges_recipes_and_mpq_files_give_the_same_model(source, options, name, made, check):
    run("tune", "compile", source, "--ranges", "cnn.ranges.json", *options.split(), "-o", made)
    check(made, name)


@pytest.mark.usefixtures("_any_cpu")
def test_a_recipe_replays_calibration_and_recovery(made, check):
    replay = ["--calibration", "cnn.npz", "--recipe", "cnn-searched.recipe.json"]
    run("tune", "compile", "cnn.onnx", *replay, "-o", made)
    check(made, "cnn-searched", ROUNDED)


def test_statistics_of_another_model_are_refused(tmp_path):
    given = ["--statistics", "cnn.stats", "--method", "mse", "-o", tmp_path / "ranges.json"]
    assert "of another model" in run("tune", "calibrate", "encoder.mlir", *given, status=1).stderr


def test_statistics_give_their_ranges(tmp_path):
    made = tmp_path / "ranges.json"
    run("tune", "calibrate", "cnn.onnx", "--statistics", "cnn.stats", "--method", "mse", "-o", made)
    actual, expected = (
        json.loads(p.read_text())["ranges"] for p in (made, Path("cnn.ranges.json"))
    )
    assert actual.keys() == expected.keys()
    for name, limits in expected.items():
        assert actual[name] == pytest.approx(limits), name


@pytest.mark.usefixtures("_any_cpu")
def test_a_profile_gives_its_routines(tmp_path, made, check):
    recipe = tmp_path / "recipe.json"
    run(
        "tune-opt",
        "cnn-profiled.mlir",
        "--tune-select-mpq=routines=cpu:qint8",
        "--tune-attach-qparams",
        "--tune-quantize",
        f"--tune-assign-routines=save-recipe={recipe}",
        "--tune-lower-to-kernels",
        f"--tune-serialize=output={made}",
    )
    actual, expected = (
        json.loads(path.read_text())["entries"][0]["calls"]
        for path in (recipe, Path("cnn-profiled.recipe.json"))
    )
    assert actual == expected
    check(made, "cnn-qint8")


@pytest.mark.parametrize(
    ("source", "passes", "name"),
    [
        ("encoder.mlir", ["--tune-pipeline"], "encoder-float"),
        ("cnn-quantized.mlir", ["--tune-lower-to-kernels"], "cnn-qint8"),
        ("cnn-kernels.mlir", [], "cnn-qint8"),
    ],
)
def test_ir_gives_its_model(source, passes, name, made, check):
    run("tune-opt", source, *passes, f"--tune-serialize=output={made}")
    check(made, name)


def test_ir_with_control_flow_or_state_gives_its_model(made, check):
    for name, passes in ("flow", ["--tune-pipeline"]), ("decoder", []):
        run("tune-opt", require(f"{name}.mlir"), *passes, f"--tune-serialize=output={made}")
        check(made, f"{name}-float")


def test_a_recipe_replays_transforms(made, check):
    replay = ["--calibration", "wide.npz", "--recipe", require("wide-rotated.recipe.json")]
    run("tune", "compile", "wide.onnx", *replay, "-o", made)
    check(made, "wide-rotated")


@pytest.mark.parametrize(
    ("kept", "option"),
    [
        ("cnn.ranges.json", "--ranges"),
        ("cnn-mixed.recipe.json", "--recipe"),
        ("cnn-mixed.mpq.json", "--mpq-config"),
    ],
)
def test_a_newer_json_file_is_refused_for_its_version(kept, option, tmp_path, made):
    newer = tmp_path / "newer.json"
    newer.write_text(
        json.dumps({"novelty": 1, **json.loads(Path(kept).read_text()), "version": 99})
    )
    message = run("tune", "compile", "cnn.onnx", option, newer, "-o", made, status=1).stderr
    assert f"{newer}: the file has version 99, and this release reads up to version" in message


@pytest.mark.parametrize(
    ("kept", "offset", "command", "message"),
    [
        ("cnn-qint8.tuned", 8, "tune inspect", "it is newer"),
        ("cnn-qint8.tuned", 8, "tune-run --benchmark", "it is newer"),
        (
            "cnn.stats",
            16,
            "tune calibrate cnn.onnx --method mse -o /dev/null --statistics",
            "upgrade",
        ),
    ],
)
def test_a_newer_binary_file_is_refused_for_its_version(kept, offset, command, message, made):
    content = bytearray(Path(kept).read_bytes())
    content[offset] = 99
    made.write_bytes(content)
    said = run(*command.split(), made, status=1).stderr
    assert "version 99" in said
    assert message in said


def test_the_schema_only_grows(tmp_path):
    def conforms(schema):
        command = ["flatc", "--conform", "Tuned.fbs", schema]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    assert conforms(SCHEMA)
    moved = tmp_path / "moved.fbs"
    moved.write_text(SCHEMA.read_text().replace("table Port {", "table Port { first: int32;"))
    assert not conforms(moved)


@pytest.mark.parametrize("library", ["runtime", "compiler", "tidl"])
def test_no_symbol_has_gone(library):
    """test_installed.py compares the libraries with the current lists."""
    listed = f"exports/libtune_{library}.txt"
    assert set(Path(listed).read_text().split()) <= set((HERE / listed).read_text().split())
