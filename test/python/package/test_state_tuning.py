"""What a budget says of a decoder or a stream must hold when it feeds back its own state."""

import json

import numpy as np
import onnx
import pytest

import decoder_models
import tune_mlir
from decoder_models import Reference
from onnx_models import Model
from onnx_sessions import sqnr
from tune_tools import run

WIDTH = 32
NARROW, WIDE = "cpu:qint4dyn", "cpu:qint8x32dyn"


@pytest.fixture(autouse=True)
def sizes(monkeypatch):
    """Wide enough for blocks, with a vocabulary of which references keep a digest."""
    for name, size in {"VOCABULARY": 3000, "HEADS": 4, "WIDTH": WIDTH}.items():
        monkeypatch.setattr(decoder_models, name, size)


def tokens(count=20, length=12, seed=0):
    return np.random.default_rng(seed).integers(0, 3000, (count, length))


def divergence(expected, actual):
    p, q = (np.asarray(x, np.float64) for x in (expected, actual))
    p, q = (x - np.logaddexp.reduce(x, axis=-1, keepdims=True) for x in (p, q))
    return (np.exp(p) * (p - q)).sum(-1).mean()


def generated_divergence(proto, model, sequences, **inputs):
    """One token at a time, each side with its own cache."""
    expected, actual = [], []
    for sequence in sequences:
        reference, session = Reference(proto, **inputs), model.session()
        session.set(inputs)
        expected += [reference.feed([token]) for token in sequence]
        actual += [session.feed([token]) for token in sequence]
    return divergence(expected, actual)


def figures(model):
    return model.summary["error"]["outputs"]


def evaluate(tmp_path, proto, model, **arrays):
    paths = [tmp_path / name for name in ("m.onnx", "m.tuned", "data.npz")]
    onnx.save(proto, paths[0])
    model.save(paths[1])
    np.savez(paths[2], **arrays)
    return json.loads(run("tune", "eval", *paths[:2], "--validation", paths[2], "--json").stdout)


def precisions(model):
    return [layer["precision"] for layer in model.layers if layer["op"] == "matmul"]


def test_a_decoder_takes_tokens_alone_and_has_a_budget_in_nats():
    model = tune_mlir.compile(decoder_models.decoder_only(), calibration=tokens())
    budget = model.summary["budget"]
    assert budget["default"] and budget["min_sqnr"] is None
    assert [output["name"] for output in figures(model)] == ["logits"]
    assert figures(model)[0]["kl"] <= budget["max_kl"]
    assert "new = 1, past = 128" in str(model)


def test_eval_gives_the_divergence_of_generation(tmp_path):
    proto, sequences = decoder_models.decoder_only(), tokens(6, seed=1)
    model = tune_mlir.compile(proto, calibration=tokens(), routines=NARROW)
    (logits,) = evaluate(tmp_path, proto, model, input_ids=sequences)["outputs"]
    assert logits["kl"] == pytest.approx(generated_divergence(proto, model, sequences), rel=0.02)
    assert logits["kl_interval"][0] < logits["kl"] < logits["kl_interval"][1]


def test_a_digest_gives_nearly_the_exact_divergence(tmp_path):
    proto = decoder_models.decoder_only()
    model = tune_mlir.compile(proto, validation=tokens(), routines=NARROW)
    (exact,) = evaluate(tmp_path, proto, model, input_ids=tokens())["outputs"]
    assert figures(model)[0]["kl"] == pytest.approx(exact["kl"], rel=0.03)
    assert figures(model)[0]["top1_agreement"] == exact["top1_agreement"]


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_and_empty_caches_change_nothing(tmp_path, side):
    proto, sequences = decoder_models.decoder_only(), tokens(6)
    model = tune_mlir.compile(proto, routines=NARROW)
    pads = [(0, 0), (3, 0) if side == "left" else (0, 3)]
    padded = {"input_ids": sequences, "attention_mask": np.ones_like(sequences)}
    padded = {name: np.pad(array, pads) for name, array in padded.items()}
    if side == "right":
        padded["position_ids"] = np.tile(np.arange(15), (6, 1))
        for part in decoder_models.PARTS:
            padded[f"past_key_values.0.{part}"] = np.zeros((6, 4, 0, 8), np.float32)
    plain = evaluate(tmp_path, proto, model, input_ids=sequences)["outputs"][0]["kl"]
    assert evaluate(tmp_path, proto, model, **padded)["outputs"][0]["kl"] == pytest.approx(plain)


def test_samples_may_hold_a_cache(tmp_path):
    proto = decoder_models.decoder_only()
    model = tune_mlir.compile(proto, routines=NARROW)
    cache = np.random.default_rng(0).normal(size=(1, 4, 5, 8)).astype(np.float32)
    caches = {f"past_key_values.0.{part}": cache for part in decoder_models.PARTS}
    reference, session = Reference(proto, **caches), model.session()
    reference.length = 5
    session.set(caches)
    expected = divergence(reference.feed([7]), session.feed([7]))
    (logits,) = evaluate(tmp_path, proto, model, input_ids=[[7]], **caches)["outputs"]
    assert logits["kl"] == pytest.approx(expected, rel=0.02)


def test_sequences_may_differ_in_length_up_to_the_limit():
    sequences = [row[: 1 + i] for i, row in enumerate(tokens(20, 20))]
    proto = decoder_models.decoder_only(length=20)
    assert figures(tune_mlir.compile(proto, calibration=sequences, routines=NARROW))[0]["kl"] > 0
    with pytest.raises(tune_mlir.Error, match="sample"):
        tune_mlir.compile(proto, calibration=tokens(length=21))


def test_a_budget_between_two_widths_mixes_them():
    proto = decoder_models.decoder_only()
    plain = tune_mlir.compile(proto, calibration=tokens(), routines=NARROW)
    limit = figures(plain)[0]["kl"] / 2
    model = tune_mlir.compile(
        proto,
        calibration=tokens(),
        routines=[NARROW, WIDE],
        max_kl=limit,
        report=True,
    )
    assert WIDE in precisions(model)
    assert generated_divergence(proto, model, tokens(8, seed=1)) < 1.1 * limit
    assert all(trial["kl"] > 0 for trial in model.summary["search"]["trials"])
    assert "KL divergence against time" in model.report._repr_html_()
    with pytest.raises(tune_mlir.Error, match="a KL divergence of"):
        tune_mlir.compile(proto, calibration=tokens(), routines=[NARROW, WIDE], max_kl=1e-9)


def test_positions_take_no_range_from_short_samples():
    proto = decoder_models.decoder_only(form=decoder_models.Angles)
    model = tune_mlir.compile(proto, calibration=tokens(), routines="cpu:qint8", max_kl=0.05)
    assert "cpu:qint8" in precisions(model)
    assert generated_divergence(proto, model, tokens(2, 100, seed=1)) < 0.05


def test_a_budget_holds_for_each_entry_point_and_its_recipe(tmp_path):
    proto = decoder_models.decoder_only()
    recipe = tmp_path / "recipe.json"
    options = {"calibration": tokens(), "dim": {"new": [1, 64]}}
    model = tune_mlir.compile(
        proto, routines=[NARROW, WIDE, "cpu:qint8dyn"], max_kl=4e-3, save_recipe=recipe, **options
    )
    found = generated_divergence(proto, model, tokens(4, seed=1))
    assert 0 < found < 4.5e-3
    again = tune_mlir.compile(proto, recipe=recipe, **options)
    assert generated_divergence(proto, again, tokens(4, seed=1)) == found


def test_a_decoder_takes_the_steps_that_it_skips_by_default(tmp_path):
    proto = decoder_models.decoder_only()

    model = tune_mlir.compile(proto, calibration=tokens(), routines=NARROW, correct_bias="on")
    assert figures(model)[0]["kl"] < 1
    paths = [tmp_path / name for name in ("m.onnx", "tokens.npy", "ranges.json")]
    onnx.save(proto, paths[0])
    np.save(paths[1], tokens())
    run("tune", "calibrate", paths[0], "--calibration", paths[1], "-o", paths[2])
    assert "logits" in paths[2].read_text()


def test_both_branches_of_a_merged_decoder_are_tuned_alike():
    proto = decoder_models.encoder_decoder("merged")
    encoded = np.random.default_rng(0).normal(size=(20, 9, WIDTH)).astype(np.float32)
    samples = {"input_ids": tokens(), "encoder_hidden_states": encoded}
    model = tune_mlir.compile(
        proto, calibration=samples, routines=[NARROW, WIDE, "cpu:qint8dyn"], max_kl=0.05
    )
    assert "cpu" not in precisions(model)
    heads = [layer for layer in model.layers if layer["op"] == "matmul"]
    heads = [layer["precision"] for layer in heads if layer["macs"] == WIDTH * 3000]
    assert len(heads) == 2 and heads[0] == heads[1]
    found = generated_divergence(proto, model, tokens(8, seed=1), encoder_hidden_states=encoded[:1])
    assert found < 0.06
    assert found == pytest.approx(figures(model)[0]["kl"], rel=0.5)


@pytest.mark.parametrize("last", ["Identity", "Softmax"])
def test_any_class_scores_have_a_divergence(last):
    m = Model()
    m.op(last, m.op("MatMul", m.input(1, WIDTH), m.random(WIDTH, 10, scale=0.3)), out="y")
    x = np.random.default_rng(0).normal(size=(16, WIDTH)).astype(np.float32)
    model = tune_mlir.compile(m.proto(), validation=x, routines=NARROW, max_kl=1)
    scores = [
        [each.run(row[None])["y"][0] for row in x] for each in (tune_mlir.compile(m.proto()), model)
    ]
    expected = divergence(*(np.log(scores) if last == "Softmax" else scores))
    assert figures(model)[0]["kl"] == pytest.approx(expected, rel=1e-3)


def test_each_label_of_a_sigmoid_has_its_divergence():
    m = Model()
    m.op("Sigmoid", m.op("MatMul", m.input(1, WIDTH), m.random(WIDTH, 10, scale=0.3)), out="y")
    x = np.random.default_rng(0).normal(size=(16, WIDTH)).astype(np.float32)
    model = tune_mlir.compile(m.proto(), validation=x, routines=NARROW, max_kl=1)
    p, q = (
        np.float64([each.run(row[None])["y"] for row in x])
        for each in (tune_mlir.compile(m.proto()), model)
    )
    expected = (p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))).sum(-1).mean()
    assert figures(model)[0]["kl"] == pytest.approx(expected, rel=1e-3)


def test_a_divergence_needs_class_scores():
    m = Model()
    m.conv(m.input(1, 4, 6, 6), 4, 4)
    with pytest.raises(tune_mlir.Error, match="max-kl needs an output with a score"):
        tune_mlir.compile(m.proto(), calibration="random", max_kl=1)


def integrator(names=("memory", "kept"), decay=0.98):
    """Forgets slowly, so that an error in its state builds up. That output comes first."""
    m = Model()
    x, memory = m.input(1, 2 * WIDTH), m.input(1, WIDTH, name=names[0])
    turn = decay * np.linalg.qr(m.rng.normal(size=(WIDTH, WIDTH)))[0]
    fresh = m.op("MatMul", x, m.random(2 * WIDTH, WIDTH, scale=0.1))
    kept = m.op("Add", m.op("MatMul", memory, turn), fresh, out=names[1])
    return m.proto(kept, m.op("MatMul", kept, m.random(WIDTH, 2 * WIDTH, scale=0.1), out="y"))


def steps(count=300, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 1, 2 * WIDTH)).astype(np.float32)


def stream(model, inputs):
    """Gives the outputs, and the state before each step."""
    outputs, states = [], [np.zeros((1, WIDTH), np.float32)]
    for x in inputs:
        result = model.run({"x": x, "memory": states[-1]})
        outputs.append(result["y"])
        states.append(result["kept"])
    return np.array(outputs), np.array(states[:-1])


@pytest.mark.parametrize("given", ["real", "zeros", "none"])
def test_a_stream_is_found_and_judged_in_a_closed_loop(tmp_path, given):
    floats = tune_mlir.compile(integrator())
    states = stream(floats, steps())[1]
    samples = {"x": steps()}
    if given != "none":
        samples["memory"] = states * (given == "real")
    model = tune_mlir.compile(integrator(), calibration=samples, routines="cpu:qint8dyn")
    assert model.states == {"memory": "kept"}
    (y,) = figures(model)
    unseen = steps(seed=1)
    streamed = sqnr(stream(floats, unseen)[0], stream(model, unseen)[0])
    assert y["name"] == "y" and y["sqnr_db"] == pytest.approx(streamed, abs=2)
    (evaluated,) = evaluate(tmp_path, integrator(), model, x=unseen)["outputs"]
    assert evaluated["sqnr_db"] == pytest.approx(streamed, abs=0.01)
    one_step = [model.run({"x": x, "memory": h})["y"] for x, h in zip(steps(), states, strict=True)]
    assert sqnr(stream(floats, steps())[0], np.array(one_step)) > streamed + 5


def test_a_stream_starts_anew_where_its_samples_do(tmp_path):
    floats = tune_mlir.compile(integrator())
    model = tune_mlir.compile(integrator(), state={"memory": "kept"}, routines="cpu:qint8dyn")
    clips = [steps(10, seed) for seed in range(3)]
    expected, states = map(np.concatenate, zip(*(stream(floats, x) for x in clips), strict=True))
    actual = np.concatenate([stream(model, x)[0] for x in clips])
    (y,) = evaluate(tmp_path, integrator(), model, x=np.concatenate(clips), memory=states)[
        "outputs"
    ]
    assert y["sqnr_db"] == pytest.approx(sqnr(expected, actual), abs=0.01)


def test_a_budget_holds_over_a_stream():
    model = tune_mlir.compile(
        integrator(),
        calibration={"x": steps()},
        routines=["cpu:qint8dyn", "cpu:qint16x8", "cpu"],
        min_sqnr=36,
    )
    unseen = steps(seed=1)
    assert sqnr(stream(tune_mlir.compile(integrator()), unseen)[0], stream(model, unseen)[0]) > 35


def withheld(model):
    return [(item["reason"], item["tensor"]) for item in model.summary["search"]["withheld_ranges"]]


def test_the_default_rounds_nothing_in_a_loop_that_it_cannot_check():
    states = stream(tune_mlir.compile(integrator()), steps(40))[1]
    order = np.random.default_rng(0).permutation(40)
    samples = {"x": steps(40)[order], "memory": states[order]}
    model = tune_mlir.compile(integrator(), calibration=samples)
    assert not model.states and ("may carry state", "memory") in withheld(model)
    assert precisions(model)[:2] == ["cpu", "cpu"]
    own = tune_mlir.compile(integrator(), calibration=samples, min_sqnr=30)
    assert ("may carry state", "memory") not in withheld(own)


def test_the_default_clips_nothing_that_a_state_would_keep():
    model = tune_mlir.compile(integrator(), calibration={"x": steps()})
    assert ("feeds a state", "memory") in withheld(model)


@pytest.mark.parametrize(("decay", "count"), [(0.9999, 300), (0.98, 40)])
def test_a_search_rounds_nothing_that_outlasts_the_samples(decay, count):
    model = tune_mlir.compile(integrator(decay=decay), calibration={"x": steps(count)}, min_sqnr=20)
    assert ("its state outlasts the samples", "memory") in withheld(model)
    assert precisions(model)[:2] == ["cpu", "cpu"]


def test_a_misspelled_array_is_not_taken_for_state_that_was_left_out():
    with pytest.raises(tune_mlir.Error, match="has no array for input 'memory'"):
        tune_mlir.compile(integrator(), calibration={"x": steps(8), "memroy": steps(8)})


def test_images_in_and_out_are_not_state():
    m = Model()
    image, hint = (m.input(1, 4, 6, 6, name=name) for name in ("image", "hint"))
    mixed = m.conv(m.op("Add", image, hint), 4, 4)
    x = np.random.default_rng(0).normal(size=(20, 4, 6, 6)).astype(np.float32)
    proto = m.proto(mixed, m.conv(mixed, 4, 2))
    model = tune_mlir.compile(proto, calibration={"image": x, "hint": np.zeros_like(x)})
    assert not model.states and withheld(model) == [("follows a constant input", "hint")]
