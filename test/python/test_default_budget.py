"""A default compile is right, whatever the outputs and the samples look like."""

import json
import random
import re

import numpy as np
import pytest
from onnx import TensorProto

from onnx_models import Model
from output_heads import (
    CLASSES,
    DISTRIBUTIONS,
    HEADS,
    INTEGERS,
    MASKS,
    WIDTH,
    Case,
    compile_model,
    dense,
    network,
    run_float,
    run_tuned,
    save,
    sqnr,
    variation_sqnr,
)
from tune_tools import run

# Dynamic int8 would hide what static ranges do.
NO_DYNAMIC = ["--routines", "cpu,cpu:qint8,cpu:qint16x8"]


def normal(count, seed=0, shape=(1, WIDTH)):
    return np.random.default_rng(seed).normal(size=(count, *shape)).astype(np.float32)


def both_outputs(path, samples):
    return run_float(path, samples), run_tuned(path.with_suffix(".tuned"), samples)


def precisions(path):
    """Of the layers that sum products."""
    listed = json.loads(run("tune", "inspect", path.with_suffix(".tuned"), "--json").stdout)
    return [layer["precision"] for layer in listed["layers"] if layer["macs"]]


def withheld(summary):
    return [(item["reason"], item["tensor"]) for item in summary["search"]["withheld_ranges"]]


@pytest.mark.parametrize("seed", range(2 * len(HEADS)))
def test_the_default_budget_holds_on_unseen_samples(path, seed):
    choices = random.Random(seed)
    case = Case([*HEADS][seed // 2], choices.choice([*DISTRIBUTIONS]), seed).save(path)
    samples = case.draw(choices.choice([4, 8, 16, 32, 64, 200]))
    summary, _ = compile_model(path, samples, *(NO_DYNAMIC if seed % 2 else []))
    margins = case.measure()
    assert min(margins.values()) > (-0.5 if summary["budget"]["verdict"] == "met" else -3), margins


def test_samples_far_from_the_decision_boundary_leave_room_for_those_near_it(path):
    """A saturated unit hides the noise before it, but only on samples like training data."""
    m = Model()
    x = m.op("MatMul", m.input(1, 512), wide := m.rng.normal(0, 0.044, (512, 512)))
    x = m.op("Tanh", m.op("MatMul", x, narrow := m.rng.normal(0, 0.1, (512, 1))))
    m.op("MatMul", x, np.array([[4.0, -4.0]]), out="y")
    m.save(path)
    drawn = normal(3000, shape=(1, 512))
    sure = drawn[np.abs(drawn @ wide @ narrow).ravel() > 0.6][:100]
    compile_model(path, {"x": sure}, "--min-sqnr", "36")
    assert sqnr(*both_outputs(path, {"x": normal(500, 1, (1, 512))})) > 36


@pytest.mark.parametrize("head", MASKS)
def test_fills_are_not_signal(path, head):
    case = Case(head, "normal").save(path)
    samples = case.draw(64)
    summary, _ = compile_model(path, samples, "--routines", "cpu:qint8dyn")
    expected, actual = both_outputs(path, samples)
    allowed = samples["allowed"] != 0
    reached = pytest.approx(sqnr(expected[allowed], actual[allowed]), abs=1.5)
    assert summary["error"]["outputs"][0]["sqnr_db"] == reached

    options = "--validation", path.with_name("samples.npz"), "--no-layers", "--json"
    evaluated = run("tune", "eval", path, path.with_suffix(".tuned"), *options)
    assert json.loads(evaluated.stdout)["outputs"][0]["sqnr_db"] == reached


@pytest.mark.parametrize("port", [[], ["--output-type", "bfloat16"]])
def test_a_rare_fill_is_not_signal(path, port):
    m = Model()
    allowed = m.input(1, 2000, name="allowed", element=TensorProto.BOOL)
    save(m, path, m.op("Where", allowed, dense(m, m.input(1, WIDTH), WIDTH, 2000), -1e9))
    samples = {"x": normal(32), "allowed": normal(32, 1, (1, 2000)) < 2.6}
    summary, _ = compile_model(path, samples, *INTEGERS, *port)
    assert 30 < summary["error"]["outputs"][0]["sqnr_db"] < 60


def test_the_rounding_of_a_source_is_no_error(path):
    m = Model()
    save(m, path, m.op("Cast", m.op("Add", network(m), 3000.0), to=TensorProto.FLOAT16))
    summary, _ = compile_model(path, {"x": normal(32)})
    assert summary["outputs"][0]["type"] == "f16"


def test_an_offset_does_not_vouch_for_what_varies(path):
    m = Model()
    save(m, path, m.op("Add", network(m, level=290), 290.0))
    samples, unseen = {"x": 290 + normal(100)}, {"x": 290 + normal(300, 1)}
    summary, _ = compile_model(
        path, samples, "--routines", "cpu:qint8,cpu:qint16", "--min-sqnr", 30
    )
    assert set(precisions(path)) == {"cpu:qint8"}
    assert summary["error"]["outputs"][0]["variation_sqnr_db"] < 15

    summary, _ = compile_model(path, samples, "--routines", "cpu:qint8,cpu:qint16")
    reached = variation_sqnr(*both_outputs(path, unseen))
    assert reached > 24
    assert summary["error"]["outputs"][0]["variation_sqnr_db"] == pytest.approx(reached, abs=1.5)


def save_detector(path):
    """For each of 16 places, a softmax of the background and of a pattern in the input."""
    m = Model()
    pattern = np.ones(WIDTH) / WIDTH**0.5
    first = np.column_stack([pattern, m.rng.normal(0, WIDTH**-0.5, (WIDTH, 63))])
    second = np.vstack([[0, 1], m.rng.normal(0, 0.02, (63, 2))])
    x = m.op("Relu", m.op("MatMul", m.input(1, 16, WIDTH), first))
    return save(m, path, m.op("Softmax", m.op("Add", m.op("MatMul", x, second), [7.0, 0.0])))


def scenes(count, seed, with_events):
    x = normal(count, seed, (1, 16, WIDTH))
    x[range(count), 0, np.arange(count) % 16] += with_events * 11 / WIDTH**0.5
    return {"x": x}


def test_an_output_that_never_fires_gives_no_ranges(path):
    save_detector(path)
    summary, _ = compile_model(path, scenes(64, 0, with_events=False), *INTEGERS)
    assert withheld(summary) == [("feeds a silent output", summary["outputs"][0]["name"])]
    assert set(precisions(path)) == {"cpu:qint8dyn"}
    parts = summary["error"]["outputs"][0]["parts"]
    assert [part["name"] for part in parts] == ["[:, :, 0:1]", "[:, :, 1:2]"]
    expected, actual = both_outputs(path, scenes(200, 1, with_events=True))
    assert np.mean(actual[expected > 0.7] > 0.7) > 0.99

    summary, _ = compile_model(path, scenes(64, 0, with_events=True), *INTEGERS)
    assert withheld(summary) == []


@pytest.mark.parametrize("budget", [[], ["--min-sqnr", 25]])
def test_a_constant_input_gives_no_ranges(path, budget):
    m = Model()
    x = m.op("Relu", dense(m, m.input(1, WIDTH), WIDTH, WIDTH // 2))
    state = m.input(1, WIDTH // 2, name="state")
    joined = m.op("Add", dense(m, x, WIDTH // 2, WIDTH), dense(m, state, WIDTH // 2, WIDTH))
    save(m, path, network(m, x=joined))
    states = 20 * normal(200, 2, (1, WIDTH // 2))
    summary, _ = compile_model(path, {"x": normal(200), "state": 0 * states}, *INTEGERS, *budget)
    assert withheld(summary) == [("follows a constant input", "state")]
    assert precisions(path)[-3:] == ["cpu:qint8dyn"] * 3
    assert not any(step["kept"] for step in summary["recovery"])
    assert sqnr(*both_outputs(path, {"x": normal(200, 1), "state": states})) > 30


def test_a_map_of_logits_that_never_fires_gives_no_ranges(path):
    m = Model()
    x = m.op("Relu", m.conv(m.input(1, 8, 12, 12), 8, 16, 3))
    save(m, path, m.op("Add", m.conv(x, 16, 3), -12.0))
    summary, _ = compile_model(path, {"x": normal(32, 0, (1, 8, 12, 12))})
    assert [reason for reason, _ in withheld(summary)] == ["feeds a silent output"]


def test_a_constant_flag_beside_a_result_costs_no_ranges(path):
    m = Model()
    scores = network(m)
    save(m, path, scores, m.op("Greater", scores, 100.0))
    assert withheld(compile_model(path, {"x": normal(200)}, *INTEGERS)[0]) == []


def test_a_state_of_integer_zeros_gives_no_ranges(path):
    m = Model()
    frame = m.op("Cast", m.input(1, WIDTH, name="frame", element=TensorProto.UINT8), to=1)
    save(m, path, network(m, x=m.op("Add", m.input(1, WIDTH), frame)))
    summary, _ = compile_model(path, {"x": normal(32), "frame": np.zeros((32, 1, WIDTH), "u1")})
    assert withheld(summary) == [("follows a constant input", "frame")]


def test_the_items_of_a_batch_count_as_samples(path):
    m = Model()
    save(m, path, network(m, x=m.input(8, WIDTH)))
    assert withheld(compile_model(path, {"x": normal(100, 0, (WIDTH,))}, *INTEGERS)[0]) == []


@pytest.mark.parametrize("distribution", ["student", "lognormal", "loudness"])
def test_heavy_tails_give_no_ranges(path, distribution):
    case = Case("plain", distribution).save(path)
    summary, _ = compile_model(path, case.draw(64), *INTEGERS)
    assert [reason for reason, _ in withheld(summary)] == ["samples outrun its range"]
    assert case.measure()["SQNR"] > 0


def test_a_sample_that_is_far_off_scale_is_served_too(path):
    Case("plain", "normal").save(path)
    x = normal(64)
    x[5] *= 100
    summary, _ = compile_model(path, {"x": x}, *INTEGERS)
    assert summary["calibration"]["off_scale"] == [5]
    assert sqnr(*both_outputs(path, {"x": x[5:6]})) > 30


@pytest.mark.parametrize("count", [32, 200])
def test_ordinary_samples_keep_their_ranges(path, count):
    case = Case("plain", "normal").save(path)
    summary, _ = compile_model(path, case.draw(count), *INTEGERS)
    assert withheld(summary) == []


def test_too_few_samples_give_no_ranges_and_confirm_no_step(path):
    case = Case("plain", "normal").save(path)
    samples = case.draw(4)
    summary, _ = compile_model(path, samples, *INTEGERS)
    assert withheld(summary) == [("too few samples", None)]
    assert set(precisions(path)) == {"cpu:qint8dyn"}
    assert case.measure()["SQNR"] > 0

    summary, _ = compile_model(path, samples, "--routines", "cpu:qint8")
    assert summary["recovery"]
    assert not any(step["kept"] for step in summary["recovery"])


@pytest.mark.parametrize("head", ["ranking", "argmax", "threshold"])
def test_a_decision_is_judged_by_its_scores(path, head):
    case = Case(head, "normal").save(path)
    summary, _ = compile_model(path, case.draw(200), *INTEGERS, "--validation", validate(case))
    (output,) = summary["error"]["outputs"]
    assert 30 < output["sqnr_db"] < 60
    assert output["parts"][0]["name"].endswith("before the decision")
    assert head == "ranking" or output["top1_agreement"] >= 0.95
    assert min(case.measure().values()) > 0


def validate(case):
    np.savez(case.path.with_name("validation.npz"), **case.draw(256))
    return case.path.with_name("validation.npz")


@pytest.mark.parametrize("ranks", [False, True])
def test_a_port_that_misses_the_default_budget_is_an_error(path, ranks):
    m = Model()
    scores = m.op("Mul", network(m), [1000.0] + [1.0] * (CLASSES - 1))
    if ranks:
        scores = m.op("Concat", HEADS["ranking"](m, scores), scores, axis=1)
    save(m, path, scores)
    _, message = compile_model(path, {"x": normal(64)}, "--output-type", "uint8", status=1)
    assert "the default budget cannot be met with these routines and port types" in message
    assert not path.with_suffix(".tuned").exists()


def test_ranges_with_validation_samples_have_the_default_budget(path):
    m = Model()
    save(m, path, network(m, level=290))
    samples, ranges = path.with_name("x.npz"), path.with_name("ranges.json")
    np.savez(samples, x=290 + normal(64))
    run("tune", "calibrate", path, "--calibration", samples, "-o", ranges)
    options = "--ranges", ranges, "--validation", samples, "-o", path.with_suffix(".tuned")
    summary = json.loads(run("tune", "compile", path, *options, "--json").stdout)
    assert summary["budget"]["default"]
    assert sqnr(*both_outputs(path, {"x": 290 + normal(200, 1)})) > 30


def test_a_plan_with_no_budget_says_that_it_is_ruined(path):
    case = Case("plain", "level").save(path)
    summary, message = compile_model(path, case.draw(32), "--routines", "cpu:qint8")
    assert summary["ruined"]
    assert "the model is ruined" in message

    case = Case("plain", "normal").save(path)
    summary, message = compile_model(path, case.draw(32), "--routines", "cpu:qint8")
    assert not summary["ruined"]
    assert message == ""


@pytest.mark.parametrize("routine", ["cpu:qint8", "cpu:qint8dyn"])
def test_the_way_from_a_spectrum_to_its_logarithm_is_float(path, routine):
    m = Model()
    frames = m.input(1, 8, 64)
    angles = 2 * np.pi * np.outer(np.arange(64), np.arange(1, 32)) / 64
    real, imaginary = (m.op("MatMul", frames, part(angles)) for part in (np.cos, np.sin))
    power = m.op("Add", m.op("Mul", real, real), m.op("Pow", imaginary, 2.0))
    mel = m.op("Add", m.op("MatMul", power, m.rng.uniform(0, 1, (31, 16)) ** 8), 1e-10)
    save(m, path, m.op("MatMul", m.op("Log", mel), m.random(16, 32)))

    def waves(seed):
        loudness = 10 ** np.random.default_rng(seed).uniform(-3, 0, (64, 1, 1, 1))
        return {"x": np.float32(normal(64, seed, (1, 8, 64)) * loudness)}

    compile_model(path, waves(0), "--routines", routine)
    assert precisions(path) == ["cpu"] * 3 + [routine]
    assert sqnr(*both_outputs(path, waves(1))) > 30


def test_the_summary_leads_with_speed_size_and_verdict(path):
    Case("plain", "normal").save(path)
    np.savez(path.with_name("x.npz"), x=normal(4))
    options = "--calibration", path.with_name("x.npz"), "-o", path.with_suffix(".tuned")
    first, *rest = run("tune", "compile", path, *options, *INTEGERS).stdout.splitlines()
    assert re.fullmatch(
        r"Wrote .* \([\d.]+ kB\): [\d.]+x as fast as untuned float, budget met, on too few .*",
        first,
    )
    assert "too few samples to check ranges; 16 or more" in rest[-1]
