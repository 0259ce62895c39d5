"""tune-run on files as NumPy writes and reads them."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

RANDOM = np.random.default_rng(0)
# Multiples of 1/8, which every float type holds exactly.
IMAGES = (RANDOM.integers(-32, 32, (6, 3, 4, 5)) / 8).astype(np.float32)
WEIGHTS = RANDOM.integers(-3, 4, (60, 7)).astype(np.float32)
LOGITS = IMAGES.reshape(6, 60) @ WEIGHTS


def tool(name, *arguments, **options):
    command = [Path(os.environ["TUNE_BIN"], name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=False, timeout=120, **options)


def run(*arguments, **options):
    return tool("tune-run", *arguments, text=True, **options)


def run_json(*arguments, **options):
    result = run(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def compile_graph(folder, text, edit=lambda graph: None, options=()):
    source = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text)
    edit(source.graph)
    onnx.save(source, folder / "model.onnx")
    result = tool("tune", "compile", folder / "model.onnx", "-o", folder / "model.tuned", *options)
    assert result.returncode == 0, result.stderr
    return folder / "model.tuned"


def compile_classifier(folder, batch, *options):
    text = f"""classifier (float[{batch}, 3, 4, 5] image) => (float[{batch}, 7] logits) {{
        flat = Flatten(image)
        logits = MatMul(flat, weights)
    }}"""
    weights = onnx.numpy_helper.from_array(WEIGHTS, "weights")
    return compile_graph(folder, text, lambda graph: graph.initializer.append(weights), options)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    return compile_classifier(tmp_path_factory.mktemp("classifier"), 1, "--threads", 2)


def save_version(version):
    return lambda file: np.lib.format.write_array(file, IMAGES, version=version)


SAVERS = {
    "npz": lambda file: np.savez(file, image=IMAGES),
    "compressed": lambda file: np.savez_compressed(file, image=IMAGES),
    "unnamed": lambda file: np.savez(file, IMAGES),
    "new axis": lambda file: np.savez(file, image=IMAGES[:, None]),
    "other arrays": lambda file: np.savez(
        file, image=IMAGES, notes={"a": 1}, names=["a"], table=np.zeros(2, "i4,(2,)f4")
    ),
    "npy": lambda file: np.save(file, IMAGES),
    "npy 2.0": save_version((2, 0)),
    "npy 3.0": save_version((3, 0)),
    "float16": lambda file: np.save(file, IMAGES.astype(np.float16)),
    "big-endian float64": lambda file: np.save(file, IMAGES.astype(">f8")),
    "fortran": lambda file: np.save(file, np.asfortranarray(IMAGES)),
    "compressed fortran": lambda file: np.savez_compressed(file, np.asfortranarray(IMAGES)),
}


@pytest.mark.parametrize("kind", SAVERS)
def test_reads_what_numpy_saves(classifier, tmp_path, kind):
    with open(tmp_path / "data", "wb") as file:
        SAVERS[kind](file)
    report = run_json(classifier, "--input", tmp_path / "data", "--output", tmp_path / "out.npz")
    assert report == {"samples": 6}
    with np.load(tmp_path / "out.npz") as outputs:
        assert outputs.files == ["logits"]
        np.testing.assert_array_equal(outputs["logits"], LOGITS[:, None], strict=True)


def test_keeps_the_names_and_order_of_several_ports(tmp_path):
    name = 'größe/"0":1'

    def rename(graph):
        graph.output[0].name = graph.node[0].output[0] = name

    text = """pair (float[1, 3] a, float[1, 3] b) => (float[1, 3] z, float[1, 3] product) {
        z = Sub(a, b)
        product = Mul(a, b)
    }"""
    model = compile_graph(tmp_path, text, rename)
    a, b = IMAGES[:, :, 0, 0], IMAGES[:, :, 0, 1]
    np.savez(tmp_path / "data.npz", b=b, a=a)
    run_json(model, "--input", tmp_path / "data.npz", "--output", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as outputs:
        assert outputs.files == [name, "product"]
        np.testing.assert_array_equal(outputs[name][:, 0], a - b)
        np.testing.assert_array_equal(outputs["product"][:, 0], a * b)
    with zipfile.ZipFile(tmp_path / "out.npz") as archive:
        assert archive.testzip() is None


def test_output_is_reproducible_and_can_go_to_a_pipe(classifier, tmp_path):
    np.save(tmp_path / "data.npy", IMAGES)
    arguments = [classifier, "--input", tmp_path / "data.npy", "--output"]
    run_json(*arguments, tmp_path / "out.npz")
    reader, writer = os.pipe()
    run_json(*arguments, f"/dev/fd/{writer}", "--threads", 1, pass_fds=[writer])
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert pipe.read() == (tmp_path / "out.npz").read_bytes()


@pytest.mark.parametrize("batch", [1, 3])
def test_scores_labels(tmp_path, batch):
    model = compile_classifier(tmp_path, batch)
    labels = LOGITS.argmax(1).astype(np.uint8)
    labels[[1, 5]] = LOGITS.argmin(1)[[1, 5]]
    np.savez(tmp_path / "data.npz", image=IMAGES, labels=labels)
    assert run_json(model, "--input", tmp_path / "data.npz") == {
        "samples": 6 // batch,
        "output": "logits",
        "labels": 6,
        "correct": 4,
        "accuracy": 4 / 6,
    }
    assert "66.67% (4 of 6)" in run(model, "--input", tmp_path / "data.npz").stdout


def test_labels_outside_the_classes_are_not_scored(classifier, tmp_path):
    np.savez(tmp_path / "data.npz", image=IMAGES, labels=np.arange(2, 8))
    arguments = [classifier, "--input", tmp_path / "data.npz", "--json"]
    alone, with_output = run(*arguments), run(*arguments, "--output", tmp_path / "out.npz")
    assert (alone.returncode, with_output.returncode) == (1, 0)
    assert json.loads(with_output.stdout) == {"samples": 6}
    for result in alone, with_output:
        assert "label 5 is 7, expected 0 to 6" in result.stderr


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (IMAGES.transpose(0, 2, 3, 1), "6x4x5x3, expected samples of 1x3x4x5"),
        (IMAGES.astype(np.int8), "has type int8, expected f32"),
        (IMAGES.astype(object), "has type object"),
        (IMAGES[:0], "holds no samples"),
        (np.concatenate([IMAGES, np.full((1, 3, 4, 5), 1e300)]), "sample 6"),
    ],
)
def test_bad_data_leaves_the_earlier_output(classifier, tmp_path, array, message):
    np.savez(tmp_path / "data.npz", image=array)
    (tmp_path / "out.npz").write_text("earlier")
    result = run(classifier, "--input", "data.npz", "--output", "out.npz", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "'data.npz', array 'image'" in result.stderr
    assert message in result.stderr
    assert (tmp_path / "out.npz").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["data.npz", "out.npz"]


def test_bad_paths_are_named(classifier, tmp_path):
    np.savez(tmp_path / "data.npz", image=IMAGES)
    (tmp_path / "cut.tuned").write_bytes(classifier.read_bytes()[:-9])
    for arguments, message in [
        (["missing.tuned", "--benchmark"], "missing.tuned"),
        (["cut.tuned", "--benchmark"], "cut.tuned"),
        ([classifier, "--benchmark", "--input", "missing.npz"], "missing.npz"),
        ([classifier, "--input", "data.npz"], "'data.npz' has no labels"),
        ([classifier, "--input", "data.npz", "-o", "no/out.npz"], "no/out.npz"),
        ([classifier, "--input", "data.npz", "-o", "./data.npz"], "overwrite 'data.npz'"),
    ]:
        result = run(*arguments, cwd=tmp_path)
        assert result.returncode == 1
        assert message in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "expected a .tuned file"),
        (["m"], "expected --input or --benchmark"),
        (["--ouput", "o", "m"], "unknown option '--ouput'; did you mean '--output'?"),
        (["m", "--benchmark", "--thread=2"], "did you mean '--threads'?"),
        (["m", "n", "--benchmark"], "unexpected argument 'n'"),
        (["m", "--input", "d", "--layers"], "--layers needs --benchmark"),
        (["m", "--input", "d", "--output", ""], "--output is empty"),
        (["m", "--benchmark", "--output", "o"], "takes no --output"),
        (["m", "--benchmark", "--threads", "0"], "--threads is 0"),
        (["m", "--benchmark", "--runs", "many"], "--runs"),
        (["m", "--benchmark", "--seconds", "nan"], "--seconds"),
        (["m", "--peak"], "--peak takes no MODEL"),
    ],
)
def test_wrong_usage(arguments, message):
    result = run(*arguments)
    assert result.returncode == 2
    assert message in result.stderr


def test_benchmark(classifier):
    portable = {**os.environ, "TUNE_MAX_ISA": "portable"}
    report = run_json(classifier, "--benchmark", "--runs", 7, "--layers", env=portable)
    assert (report["runs"], report["isa"], report["threads"]) == (7, "portable", 2)
    assert report["min_ms"] <= report["median_ms"]
    assert report["macs"] == sum(call["macs"] for call in report["calls"]) == WEIGHTS.size
    assert (
        WEIGHTS.nbytes
        <= report["packed_weight_bytes"]
        < report["rss_bytes"]
        <= report["peak_rss_bytes"]
    )
    assert all((call["share_of_peak"] > 0) == (call["macs"] > 0) for call in report["calls"])
    assert all(call["routine"].startswith("cpu/") for call in report["calls"])

    text = run(classifier, "--benchmark", "--runs", 1, "--threads", 1).stdout
    assert "(matmul)" in text
    assert "% of peak" in text
    assert "1 thread\n" in text


def test_peak():
    report = run_json("--peak", env={**os.environ, "TUNE_MAX_ISA": "portable"})
    assert report["isa"] == "portable"
    assert report["peak_gmacs"].keys() == {"cpu", "cpu:qint8"}
    assert all(rate > 0 for rate in report["peak_gmacs"].values())


@pytest.mark.parametrize("order", ["C", "F"])
def test_what_fills_the_last_batch_shows_nowhere(tmp_path, order):
    model = compile_classifier(tmp_path, 4)
    labels = LOGITS.argmax(1)
    labels[5] = (labels[5] + 1) % 7
    data, out = tmp_path / "data.npz", tmp_path / "out.npz"
    np.savez(data, image=np.asarray(IMAGES, order=order), labels=labels)
    report = run_json(model, "--input", data, "--output", out)
    assert (report["samples"], report["labels"], report["correct"]) == (2, 6, 5)
    np.testing.assert_array_equal(np.load(out)["logits"], LOGITS, strict=True)
    result = tool("tune", "eval", tmp_path / "model.onnx", model, "--validation", data, "--json")
    accuracy = json.loads(result.stdout)["outputs"][0]["accuracy"]
    assert (accuracy["labels"], accuracy["tuned"]) == (6, pytest.approx(5 / 6))


def test_a_short_batch_is_trimmed_along_the_axis_that_holds_it(tmp_path):
    text = """m (int64[4, 3] x) => (int64[3, 4] turned, int64[12] flat) <int64[1] all = {-1}> {
        ones = Div(x, x)
        turned = Transpose(ones)
        flat = Reshape(x, all)
    }"""
    x, out = np.arange(1, 16).reshape(5, 3), tmp_path / "out.npz"
    np.save(tmp_path / "x.npy", x)
    run_json(compile_graph(tmp_path, text), "--input", tmp_path / "x.npy", "--output", out)
    with np.load(out) as outputs:
        shapes = {name: array.shape for name, array in outputs.items()}
        assert shapes == {"turned/0": (3, 4), "turned/1": (3, 1), "flat": (15,)}
        np.testing.assert_array_equal(outputs["flat"], x.ravel())


def test_one_input_shape_gives_all_inputs_their_batch(tmp_path):
    text = "m (float[n, 7] a, float[n, 7] b) => (float[n, 7] y) { y = Add(a, b) }"
    data, out = tmp_path / "data.npz", tmp_path / "out.npz"
    np.savez(data, a=LOGITS, b=LOGITS)
    model = compile_graph(tmp_path, text, options=["--input-shape", "a=4x7", "--validation", data])
    run_json(model, "--input", data, "--output", out)
    np.testing.assert_array_equal(np.load(out)["y"], 2 * LOGITS)


@pytest.mark.parametrize("declared", ["float", "float[1]"])
def test_a_scalar_may_be_saved_once(tmp_path, declared):
    text = f"m ({declared} gain, float[1, 7] x) => (float[1, 7] y) {{ y = Mul(x, gain) }}"
    model, data, out = compile_graph(tmp_path, text), tmp_path / "data.npz", tmp_path / "out.npz"
    numbered = {f"x/{i}": row for i, row in enumerate(LOGITS)}
    for arrays, gain in [({"x": LOGITS}, 2.0), ({"x": LOGITS}, [2.0]), (numbered, 2.0)]:
        np.savez(data, gain=gain, labels=LOGITS.argmax(1), **arrays)
        assert run_json(model, "--input", data, "--output", out)["correct"] == 6
        np.testing.assert_array_equal(np.load(out)["y"][:, 0], 2 * LOGITS)


@pytest.mark.parametrize("port", ["float32", "float16"])
def test_a_nan_fails_an_integer_plan_unless_the_model_replaces_it(tmp_path, port):
    text = """m (float[1, 7] gaps, float[1, 7] x) => (float[1, 7] y) <float zero = {0}> {
        missing = IsNaN(gaps)
        filled = Where(missing, zero, gaps)
        sum = Add(filled, x)
        y = MatMul(sum, weights)
    }"""
    weights = onnx.numpy_helper.from_array(WEIGHTS[:7], "weights")
    data, out = tmp_path / "data.npz", tmp_path / "out.npz"
    np.savez(data, gaps=LOGITS, x=LOGITS)
    options = ["--calibration", data, "--routines", "cpu:qint8", "--input-type", port]
    model = compile_graph(tmp_path, text, lambda graph: graph.initializer.append(weights), options)
    bad = LOGITS.copy()
    bad[4, 2] = np.nan
    np.savez(data, gaps=bad, x=LOGITS)
    run_json(model, "--input", data, "--output", out)
    np.savez(data, gaps=LOGITS, x=bad)
    result = run(model, "--input", data, "--output", out)
    assert result.returncode == 1
    assert "sample 4, input 'x': element 2 is NaN" in result.stderr
