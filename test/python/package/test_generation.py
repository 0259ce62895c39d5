"""Decoders in sessions: feeding, padded batches, encoders, sampling and failures."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from run_time_cases import draw

import decoder_models
import tune_mlir
from decoder_models import PARTS, VOCABULARY, WIDTH, Reference, decoder_only, encoder_decoder

PROMPT = [3, 14, 15, 9, 26]
ENCODED = {"encoder_hidden_states": draw(1, 7, WIDTH)}


@pytest.fixture(scope="module")
def model():
    return tune_mlir.compile(decoder_only())


def tokens(count):
    return np.random.default_rng(count).integers(0, VOCABULARY, count).tolist()


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, 0, 1e-4 * np.abs(expected).max())


def shapes(model):
    return {port.name: port.shape for port in model.inputs}


def test_a_decoder_is_tuned_at_the_sizes_of_generation(model):
    assert model.states == {f"past_key_values.0.{part}": f"present.0.{part}" for part in PARTS}
    assert shapes(model)["input_ids"] == (1, 1)
    assert shapes(model)["attention_mask"] == (1, 129)
    assert shapes(tune_mlir.compile(decoder_only(), dim={"past": 9}))["attention_mask"] == (1, 10)


@pytest.mark.parametrize(
    ("past", "present", "is_named"),
    [
        ("past_{}_0", "present_{}_0", False),
        ("past_key_values.0.{}", "present_key_values.0.{}", False),
        ("old {}", "new {}", True),
    ],
)
def test_caches_of_other_names(past, present, is_named):
    states = {past.format(part): present.format(part) for part in PARTS}
    model = tune_mlir.compile(decoder_only(300, past, present), state=states if is_named else None)
    assert model.states == states
    assert shapes(model)["input_ids"] == (1, 1)
    assert list(model.generate(PROMPT, 5)) == Reference(decoder_only()).generate(PROMPT, 5)


@pytest.mark.parametrize("counts", [(1, 1, 1), (5, 1, 7, 1), (270, 1, 2)])
def test_feeding_matches_onnx_runtime(model, counts):
    session = model.session()
    for _ in range(2):
        reference = Reference(decoder_only())
        for count in counts:
            assert_close(session.feed(tokens(count)), reference.feed(tokens(count)))
        assert session.length == sum(counts)
        for name, value in session.state.items():
            assert_close(value, reference.inputs[name])
        session.reset()
        assert (session.state, session.length) == ({}, 0)


def test_runs_and_feeds_go_on_from_each_other(model):
    session, reference = model.session(), Reference(decoder_only())
    for count in 4, 1:
        outputs = session.run(np.array([tokens(count)]))
        assert list(outputs) == ["logits"]
        assert_close(outputs["logits"][0, -1], reference.feed(tokens(count)))
        assert_close(session.feed(PROMPT), reference.feed(PROMPT))
    other = model.session()
    other.set(session.state)
    assert other.length == session.length
    assert_close(other.feed([7]), reference.feed([7]))


@pytest.mark.parametrize("prompts", [[PROMPT, PROMPT[:2]], [PROMPT[:2]]])
def test_a_padded_batch_gives_what_its_items_do(model, prompts):
    references = [Reference(decoder_only()) for _ in prompts]
    padded = np.array([[-1] * (len(PROMPT) - len(prompt)) + prompt for prompt in prompts])
    inputs = {"input_ids": padded.clip(0), "attention_mask": (padded >= 0).astype(np.int64)}
    session = model.session()
    for _ in range(3):
        logits = session.run(inputs)["logits"][:, -1]
        assert_close(logits, np.stack(list(map(Reference.feed, references, prompts))))
        prompts = logits.argmax(-1)[:, None]
        inputs = {"input_ids": prompts}
    if len(prompts) == 1:
        assert_close(session.feed(PROMPT), references[0].feed(PROMPT))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([1, VOCABULARY], "token 50 is outside the vocabulary, expected 0 to 49"),
        ([-1], "token -1 is outside"),
        (tokens(296), "cannot take a sequence of length 301"),
        ([], "at least one integer"),
        ([[1]], "1-D"),
        ([0.5], "type float64"),
    ],
)
def test_a_failed_feed_leaves_the_state(model, bad, message):
    session, reference = model.session(), Reference(decoder_only())
    session.feed(PROMPT)
    reference.feed(PROMPT)
    with pytest.raises(tune_mlir.Error, match=message):
        session.feed(bad)
    assert session.length == len(PROMPT)
    assert_close(session.feed([1, 2]), reference.feed([1, 2]))


def test_a_model_shorter_than_the_usual_past_runs_to_its_end():
    model = tune_mlir.compile(decoder_only(16))
    generated = model.generate(PROMPT)
    assert list(itertools.islice(generated, 12)) == Reference(decoder_only(16)).generate(PROMPT, 12)
    with pytest.raises(tune_mlir.BadInputError, match="length 17"):
        next(generated)


def test_generation_stops(model):
    expected = Reference(decoder_only()).generate(PROMPT, 20)
    assert list(model.generate(PROMPT, max_tokens=20)) == expected
    assert list(model.generate(PROMPT, max_tokens=0)) == []
    for stop in expected[6], {expected[6], VOCABULARY}:
        assert list(model.generate(PROMPT, stop=stop)) == expected[: expected.index(expected[6])]


def test_sampling_follows_its_seed_on_any_thread(model):
    def sample(seed, **options):
        return list(model.generate(PROMPT, 20, temperature=2, seed=seed, **options))

    with ThreadPoolExecutor(2) as pool:
        first, again, other = pool.map(sample, [1, 1, 2])
    assert first == again != other
    assert sample(None) != sample(None)
    assert sample(1, top_k=1) == sample(2, top_p=1e-3) == list(model.generate(PROMPT, 20))
    with pytest.raises(tune_mlir.UsageError, match="top-p"):
        model.generate(PROMPT, top_p=0)


def test_a_merged_decoder_keeps_the_encoders_cache():
    proto = encoder_decoder("merged")
    model = tune_mlir.compile(proto)
    session = model.session()
    for frames in 7, 3:
        with pytest.raises(tune_mlir.UsageError, match="'encoder_hidden_states' is not set"):
            session.feed(PROMPT)
        encoded = {"encoder_hidden_states": draw(1, frames, WIDTH)}
        session.set(encoded)
        reference = Reference(proto, **encoded)
        for count in 4, 1, 3:
            assert_close(session.feed(tokens(count)), reference.feed(tokens(count)))
        with pytest.raises(tune_mlir.BadInputError, match="length 301"):
            session.feed(tokens(293))
        assert_close(session.feed([1]), reference.feed([1]))
        for name, value in session.state.items():
            assert_close(value, reference.inputs[name])
        session.reset()
    expected = Reference(proto, **ENCODED).generate(PROMPT, 8)
    assert list(model.generate(PROMPT, 8, inputs=ENCODED)) == expected


def test_a_separate_decoder_starts_from_the_first_ones_outputs():
    first, rest = (tune_mlir.compile(encoder_decoder(kind)) for kind in ("first", "with_past"))
    assert (len(first.states), len(rest.states)) == (0, 2)
    outputs = first.run({"input_ids": np.array([PROMPT]), **ENCODED})
    token = int(outputs.pop("logits")[0, -1].argmax())
    caches = {name.replace("present", "past_key_values"): x for name, x in outputs.items()}
    expected = Reference(encoder_decoder("merged"), **ENCODED).generate(PROMPT, 8)
    assert [token, *rest.generate([token], 7, inputs=caches)] == expected


def test_single_tokens_pass_the_caches_growth_and_the_positions_ahead(model):
    session, reference = model.session(), Reference(decoder_only())
    for token in tokens(300):
        assert_close(session.feed([token]), reference.feed([token]))


@pytest.mark.parametrize(
    ("form", "length", "counts"),
    [
        ("LastLogits", 300, (5, 1, 270)),
        ("LongAngles", 40, (1,) * 50),
        ("LongAngles", 280, (300, 1)),
        ("MaskTable", 350, (250, 10, 1, 88, 1)),
        ("MaskTable", 140, (140,)),
    ],
)
def test_other_forms_of_decoders(form, length, counts):
    proto = decoder_only(length, form=getattr(decoder_models, form))
    session, reference = tune_mlir.compile(proto).session(), Reference(proto)
    for count in counts:
        assert_close(session.feed(tokens(count)), reference.feed(tokens(count)))


def test_feeding_takes_a_mask_that_is_set(model):
    mask = {"attention_mask": np.array([[0, 0] + [1] * len(PROMPT)])}
    expected = Reference(decoder_only()).generate(PROMPT, 8)
    assert list(model.generate([7, 7, *PROMPT], 8, inputs=mask)) == expected
    with pytest.raises(tune_mlir.Error, match="attention_mask"):
        next(model.generate(PROMPT, inputs=mask))


@pytest.mark.parametrize("shorter", PARTS)
@pytest.mark.parametrize("length", [None, 2])
def test_caches_of_unequal_lengths_are_refused(model, shorter, length):
    session, other = model.session(), model.session()
    session.feed(tokens(40))
    state = session.state
    name = f"past_key_values.0.{shorter}"
    cache = state.pop(name)
    other.set(state | ({name: cache[:, :, :length]} if length else {}))
    with pytest.raises(tune_mlir.Error, match="past_key_values"):
        other.feed([1])


def test_a_fixed_batch_is_not_fed_one_sequence():
    with pytest.raises(tune_mlir.Error, match="fixed at 2"):
        tune_mlir.compile(decoder_only(batch=2)).session().feed(PROMPT)
