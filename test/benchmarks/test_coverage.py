import numpy as np
import pytest

from tunebench import coverage
from tunebench.support import BenchmarkError


def test_each_output_is_measured_against_its_own_range():
    expected = {"boxes": np.array([0.0, 640.0]), "scores": np.array([0.0, 0.5])}
    actual = {"boxes": np.array([0.0, 641.0]), "scores": np.array([0.1, 0.5])}
    assert coverage.worst_error(actual, expected) == pytest.approx(0.2)


def test_a_tiny_range_hides_no_error():
    expected = {"y": np.array([0.0, 1e-5])}
    assert coverage.worst_error({"y": expected["y"] + 1e-7}, expected) == pytest.approx(1e-2)


def test_a_constant_output_must_be_exact():
    assert coverage.worst_error({"y": np.ones(2)}, {"y": np.ones(2)}) == 0
    assert coverage.worst_error({"y": np.ones(2) + 1e-9}, {"y": np.ones(2)}) == np.inf


def test_steps_are_allowed_to_integers_alone():
    expected = {"y": np.array([0, 100])}
    assert coverage.worst_error({"y": np.array([3, 99])}, expected, steps=1) == 0.02
    assert coverage.worst_error({"y": np.array([1.0, 4])}, {"y": np.array([0.0, 4])}, 1) == 0.25


def test_byte_outputs_do_not_wrap():
    expected = {"y": np.array([-128, 127], np.int8)}
    assert coverage.worst_error({"y": np.array([127, 127], np.int8)}, expected) == 1


def test_nan_is_not_hidden_by_another_output():
    expected = {"a": np.arange(2.0), "b": np.arange(2.0)}
    assert np.isnan(coverage.worst_error(expected | {"b": np.array([0, np.nan])}, expected))


def test_outputs_must_have_the_same_shapes():
    with pytest.raises(BenchmarkError, match="expected"):
        coverage.worst_error({"y": np.zeros((1, 2))}, {"y": np.zeros(2)})


def test_only_int8_kernels_count():
    layers = [
        {"macs": 6, "precision": "cpu:qint8", "routine": "cpu:qint8/direct"},
        {"macs": 1, "precision": "cpu:qint8", "routine": "cpu:qint8/reference"},
        {"macs": 1, "precision": "cpu", "routine": "cpu/direct"},
    ]
    assert coverage.vector_share(layers) == 0.75


def test_int8_chains_become_one_reference_call_for_each_layer():
    kept = {"layers": ["c"], "routine": "cpu/winograd"}
    chain = {"layers": ["a", "b"], "routine": "cpu:qint8/banded", "parameters": {"rows": 2}}
    recipe = coverage.with_int8_references({"entries": [{"calls": [chain, kept]}]})
    references = [{"layers": [name], "routine": "cpu:qint8/reference"} for name in "ab"]
    assert recipe["entries"][0]["calls"] == [*references, kept]
