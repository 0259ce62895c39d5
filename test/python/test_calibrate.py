"""`tune calibrate`, ranges and statistics files, and the method `auto`."""

import json
from pathlib import Path

import h5py
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from PIL import Image

from calibration_tools import (
    METHODS,
    calibrate,
    compile_int8,
    make_samples,
    save_network,
    scales_of,
)
from onnx_models import Model
from tune_tools import run

BUNDLED_MODEL = Path(__file__).parents[2] / "examples/fashion-mnist/model.onnx"
DATA = ["--calibration", "samples.npz"]
FIRST = [[-1, 2], [-3, 10], [-2, 4], [-5, 8], [-4, 6]]
SECOND = [[-0.5, 1], [-8, 3], [-1, 100], [-2, 2]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_network()
    np.savez("samples.npz", x=make_samples(21))


def read(path):
    return Path(path).read_bytes()


def write_ranges(ranges):
    Path("ranges.json").write_text(json.dumps({"ranges": ranges}))


def save_statistics(path, *options, data="samples.npz", model="model.onnx"):
    run("tune", "calibrate", model, "--calibration", data, "--save-statistics", path, *options)
    return ["--statistics", path]


def assert_holds_every_extreme(ranges, samples):
    model = onnx.load("model.onnx")
    names = [node.output[0] for node in model.graph.node]
    model.graph.output.extend(
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names[:-1]
    )
    session = onnxruntime.InferenceSession(model.SerializeToString())
    runs = [[x, *session.run(names, {"x": x[None]})] for x in samples]
    for name, values in zip(["x", *names], zip(*runs, strict=True), strict=True):
        found = [ranges[name]["min"], ranges[name]["max"]]
        np.testing.assert_allclose(
            found, [np.min(values), np.max(values)], 1e-4, 1e-6, err_msg=name
        )


def test_the_file_has_every_tensor_of_the_source():
    ranges = calibrate("--method", "minmax")
    assert list(ranges) == ["x", "conv1", "norm1", "relu1", "conv2", "sum", "relu2", "pool", "y"]
    assert_holds_every_extreme(ranges, make_samples(21))
    assert ranges["conv1"]["absorbed_by"] == "relu1"
    assert "absorbed_by" not in ranges["relu1"]
    content = json.loads(read("ranges.json"))
    assert (content["format"], content["version"], content["samples"]) == ("tune-ranges", 1, 21)


def test_the_file_serves_tensors_that_only_fusion_makes():
    model = Model()
    packed = model.op("MatMul", model.input(1, 6, 8), model.random(8, 24, scale=0.3))
    q, k, v = (model.op("Slice", packed, [i], [i + 8], [2]) for i in (0, 8, 16))
    scores = model.op("MatMul", q, model.op("Transpose", k, perm=[0, 2, 1]))
    mixed = model.op("MatMul", model.op("Softmax", scores), v)
    model.op("MatMul", mixed, model.random(8, 4), out="y")
    onnx.save(model.proto(), "model.onnx")
    samples = np.random.default_rng(0).standard_normal((5, 6, 8), np.float32)
    np.savez("samples.npz", x=samples)
    assert_holds_every_extreme(calibrate("--method", "minmax"), samples)
    done = compile_int8("--ranges", "ranges.json")
    assert "warning" not in done.stderr
    assert "not calibrated" not in done.stdout


@pytest.mark.parametrize("data", ["records.h5", "records.txt", "records"])
@pytest.mark.parametrize(
    ("extremes", "options", "expected"),
    [
        (FIRST, "--mode percentile", [-4.96, 9.92]),
        (FIRST, "--mode moving_average --moving_avg_batch 2", [-3.28, 9.42]),
        (SECOND, "--mode percentile --min_percentile 25 --max_percentile=75", [-3.5, 27.25]),
        (SECOND, "--method moving_average --moving-avg-batch 3 --moving_avg_const .5", [-5, 51]),
    ],
)
def test_the_worked_examples_of_one(data, extremes, options, expected):
    records = np.zeros((len(extremes), 1, 3, 12, 12), np.float32)
    records[:, 0, 0, 0, :2] = extremes
    Path("records").mkdir()
    with h5py.File("records.h5", "w") as file, open("records.txt", "w") as listing:
        for index, record in enumerate(records):
            file[f"value/{index}/0"] = record
            record.tofile(f"records/{index}.bin")
            print(f"records/{index}.bin", file=listing)
    found = calibrate(*options.split(), data=data)["x"]
    assert [found["min"], found["max"]] == pytest.approx(expected)


def test_jobs_and_shards_change_nothing():
    whole = save_statistics("whole.stats", "--jobs", 1)
    shards = [o for i in (3, 1, 2) for o in save_statistics(f"{i}.stats", "--shard", f"{i}/3")]
    np.savez("a.npz", x=make_samples(21)[:4])
    np.savez("b.npz", x=make_samples(21)[4:])
    files = save_statistics("a.stats", data="a.npz") + save_statistics("b.stats", data="b.npz")
    for parts in shards, files:
        run("tune", "calibrate", "model.onnx", *parts, "--save-statistics", "merged.stats")
        assert read("merged.stats") == read("whole.stats")
    for method in [*METHODS, "auto"]:
        calibrate("--method", method, "--jobs", 3, output="direct.json")
        data = "samples.npz" if method == "auto" else None
        calibrate("--method", method, "--jobs", 1, *(shards if data else whole), data=data)
        assert read("ranges.json") == read("direct.json"), method


def test_entry_points_share_ranges_in_the_order_of_the_samples():
    model = Model()
    hidden = model.op("MatMul", model.input(1, "length", 4), model.random(4, 4), out="hidden")
    model.op("MatMul", model.op("Relu", hidden), model.random(4, 2), out="y")
    model.save("model.onnx")
    Path("ragged").mkdir()
    for index, (length, extremes) in enumerate(zip([7, 2, 8, 3, 5], FIRST, strict=True)):
        np.savez(f"ragged/{index}.npz", x=np.resize(np.float32(extremes), (1, length, 4)))
    sizes = ["--dim", "length=4,8,16"]
    method = ["--method", "moving_average:moving-avg-batch=2"]
    ranges = calibrate(*sizes, *method, data="ragged")
    assert ranges["x"] == pytest.approx({"min": -3.28, "max": 9.42})
    shards = [save_statistics(f"{i}", *sizes, "--shard", f"{i}/2", data="ragged") for i in (1, 2)]
    assert calibrate(*sizes, *method, *shards[0], *shards[1], data=None) == ranges
    assert "warning" not in compile_int8(*sizes, "--ranges", "ranges.json").stderr


def test_statistics_that_do_not_belong_together():
    first, second = (save_statistics(f"{i}.stats", "--shard", f"{i}/2") for i in (1, 2))
    whole = save_statistics("whole.stats")
    save_network("retrained.onnx", seed=1)
    other = save_statistics("other.stats", "--shard", "2/2", model="retrained.onnx")
    Path("cut.stats").write_bytes(read("2.stats")[:-40])
    for parts, message in [
        (second, "shard 1/2 are missing"),
        (first + second + first, "1.stats and 1.stats hold the same samples"),
        (whole + whole, "hold the same samples"),
        (first + whole, "1.stats holds shard 1/2 of 21 samples, but whole.stats holds all"),
        (first + other, "other.stats: the statistics are of another model"),
        ([*first, "--statistics", "cut.stats"], "cut.stats: the file is damaged"),
        (["--statistics", "samples.npz"], "not a statistics file"),
    ]:
        arguments = ["model.onnx", "--method", "mse", "-o", "ranges.json", *parts]
        assert message in run("tune", "calibrate", *arguments, status=1).stderr
        assert not Path("ranges.json").exists()


def test_statistics_of_images_need_the_same_preprocessing():
    Path("photos").mkdir()
    for i, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (4, 12, 12, 3), np.uint8)):
        Image.fromarray(pixels).save(f"photos/{i}.png")
    first, second, other = (
        save_statistics(name, "--shard", shard, "--image-scale", scale, data="photos")
        for name, shard, scale in [("a", "1/2", "1/255"), ("b", "2/2", "1/255"), ("c", "2/2", "1")]
    )
    command = ["tune", "calibrate", "model.onnx", "-o", "ranges.json", *first]
    assert (
        "a holds images read with --image-scale 1/255, but c holds images read with"
        in run(*command, *other, "--method", "mse", status=1).stderr
    )
    trials = [*second, "--calibration", "photos", "--image-scale"]
    assert "'photos' gives images read with" in run(*command, *trials, "1", status=1).stderr
    run(*command, *trials, "1/255")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--calibration samples.npz", "add --output or --save-statistics"),
        ("-o r.json", "add --calibration or --statistics"),
        ("-o r.json --statistics s", "'auto' makes trials"),
        ("-o r.json --calibration samples.npz --shard 1/2", "a shard gives statistics"),
        ("--save-statistics s --calibration samples.npz --shard 0/2", "I from 1 to N"),
        ("--save-statistics s --calibration samples.npz --method mse", "no effect"),
        ("-o r.json --calibration samples.npz --min-percentile 2", "--method percentile or"),
        ("-o r.json --calibration samples.npz --mode percentile --max-percentile 101", "0 to 100"),
    ],
)
def test_wrong_usage(options, message):
    assert message in run("tune", "calibrate", "model.onnx", *options.split(), status=2).stderr


@pytest.mark.parametrize("samples", [[], DATA])
def test_edited_ranges_are_kept(samples):
    ranges = calibrate()
    ranges["relu1"] = {"min": 0, "max": 51, "note": "edited"}
    write_ranges(ranges)
    done = compile_int8("--ranges", "ranges.json", *samples)
    assert json.loads(done.stdout)["calibration"]["method"] == "given"
    assert "warning" not in done.stderr
    scales = scales_of()
    assert scales["relu1"] == pytest.approx(0.2)
    assert scales["relu2"] == pytest.approx(ranges["relu2"]["max"] / 255)


def test_samples_fill_in_what_a_file_lacks():
    write_ranges({"x": {"min": -5.5, "max": 20}, "conv1": {"min": 0, "max": 1}})
    done = compile_int8("--ranges", "ranges.json")
    assert "has no range for 'relu1'" in done.stderr
    assert "'conv1' is never stored" in done.stderr

    done = compile_int8("--ranges", "ranges.json", *DATA, "--save-recipe", "recipe.json")
    assert "not calibrated" not in done.stdout
    assert pytest.approx(0.1) in scales_of().values()
    compile_int8("--ranges", "ranges.json", *DATA, "--recipe", "recipe.json", output="again.tuned")
    assert read("again.tuned") == read("model.tuned")
    assert "--ranges" in compile_int8(*DATA, "--recipe", "recipe.json", status=1).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"ranges": {"rleu1": {"min": 0, "max": 1}}}', "no tensor 'rleu1'; did you mean 'relu1'?"),
        ('{"ranges": {"x": {"min": 2, "max": 1}}}', "'min' of tensor 'x' is 2, expected at most"),
        ('{"ranges": {"x": {"min": 0, "maks": 1}}}', "'max' of tensor 'x' is missing"),
        ('{"ranges": {"x": {"min": 0, "max": 1e39}}}', "fits a 32-bit float"),
        ('{"ranges": {"x": [0, 1]}}', "expected an object such as"),
        ('{"x": {"min": 0, "max": 1}}', "'ranges' is missing"),
        ('{"format": "tune-recipe"}', 'expected "tune-ranges"'),
        ('{"version": 2, "ranges": {}}', "upgrade tune"),
    ],
)
def test_bad_ranges_files(text, message):
    Path("ranges.json").write_text(text)
    error = compile_int8("--ranges", "ranges.json", status=1).stderr
    assert "ranges.json: " in error and message in error
    assert not Path("model.tuned").exists()


def test_sixteen_bits_are_not_clipped():
    whole = calibrate("--method", "minmax")["relu1"]
    clipped = calibrate("--method", "histogram_percentile", "--max-percentile", 99)["relu1"]
    assert clipped["max"] < clipped["int16_max"] == whole["max"]
    assert calibrate()["relu1"]["int16_max"] >= whole["max"]
    assert "int16_max" not in calibrate("--method", "percentile")["relu1"]

    options = ["-o", "model.tuned", "--routines", "cpu:qint16x8", "--ranges", "ranges.json"]
    write_ranges(calibrate("--method", "minmax") | {"relu1": clipped})
    run("tune", "compile", "model.onnx", *options)
    assert scales_of()["relu1"] == pytest.approx(whole["max"] / 32767)


def test_auto_clips_what_does_not_reach_the_output():
    """One input in 64 has a long tail, and no weight."""
    model = Model()
    weights = model.rng.normal(0, 1, (64, 16))
    weights[0] = 0
    model.op("MatMul", model.input(1, 32, 64), weights, out="y")
    onnx.save(model.proto(), "model.onnx")
    samples = model.rng.standard_normal((100, 32, 64), np.float32)
    samples[::10, 0, 0] = 60
    np.savez("samples.npz", x=samples)
    assert calibrate("--method", "minmax")["x"]["max"] == 60
    assert calibrate()["x"]["max"] < 10


def test_auto_keeps_its_first_choice_on_too_few_samples():
    for seed in range(4):
        arguments = ["--calibration", "random", "--random-seed", seed, "-o", "r.json", "--json"]
        summary = json.loads(run("tune", "calibrate", BUNDLED_MODEL, *arguments).stdout)
        assert summary["calibration"]["chosen"] == "mse:clip-weight=4"


def test_auto_judges_a_softmax_by_its_scores():
    model = Model()
    hidden = model.op("Relu", model.op("MatMul", model.input(1, 32), model.random(32, 64)))
    model.op("MatMul", hidden, model.random(64, 10), out="scores")
    model.save("scores.onnx")
    model.op("Softmax", "scores", out="y")
    model.save("model.onnx")
    np.savez("samples.npz", x=model.rng.standard_t(4, (128, 32)).astype(np.float32))
    expected, found = calibrate(model="scores.onnx"), calibrate()
    assert [found[name] for name in ("x", hidden)] == [expected[name] for name in ("x", hidden)]


def test_a_recipe_holds_what_auto_chose():
    summary = json.loads(compile_int8(*DATA, "--save-recipe", "recipe.json").stdout)
    recipe = json.loads(read("recipe.json"))
    entry = recipe["entries"][0]
    assert (entry["method"], entry["chosen_method"]) == ("auto", summary["calibration"]["chosen"])
    compile_int8(*DATA, "--recipe", "recipe.json", "--jobs", 3, output="again.tuned")
    assert read("again.tuned") == read("model.tuned")

    # No trial would choose this.
    entry["chosen_method"] = "histogram_percentile:max-percentile=60"
    Path("recipe.json").write_text(json.dumps(recipe))
    summary = json.loads(compile_int8(*DATA, "--recipe", "recipe.json").stdout)
    assert summary["calibration"]["chosen"] == entry["chosen_method"]
    done = compile_int8(*DATA, "--recipe", "recipe.json", "--method", "mse", status=1)
    assert "'auto', not 'mse'" in done.stderr
