"""ONNX's backend node tests: each case of listed ops and types passes, and others are refused."""

import dataclasses
import itertools
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnx_cases
from tune_tools import run, translate

DOCS = Path(__file__).parents[2] / "docs"
# Cases of listed ops and types that run into a listed limit, and the refusal of each.
LIMITS = {
    "training_dropout|batchnorm_.*training_mode": "training mode",
    "pow_types_int.._float32": "expected integers or whole constants",
    "scatter.*mean": "'reduction' is",
    "dilations_large_count_include_pad_is_1_ceil_mode_is_True": "'ceil_mode' with 'dilations'",
    "attention_.*(softcap|window_gqa_rank4)(?!.*expanded)": "'softcap' is",
    "attention_.*qk_matmul(?!.*expanded)": "output 3 of Attention",
    "_pack_.*_expanded": "element type UINT",
    "test_scan_sum$": "needs opset 9",
    "test_loop11$": "shape may change between iterations",
}
# Cases that are refused unless their sizes are constant.
NEED_FOLDING = "antialias|_not_(larger|smaller)|affine_grid|allowzero_reordered|unpack_empty_rows"
# Starting the tools takes far longer than a case, so one model holds this many.
CASES_IN_A_MODEL = 100


@pytest.fixture(scope="module")
def page():
    return run("tune-translate", "--list-ops").stdout


@pytest.fixture(scope="module")
def cases(page):
    """All cases, by what is expected of them."""
    listed = set(re.findall(r"^\| (\w+) \|", page.split("\n## ")[1], re.MULTILINE))
    kinds = {"unlisted op": [], "unlisted type": [], "limit": [], "random": [], "pass": []}
    for case in onnx_cases.collect():
        if case.ops - listed:
            kind = "unlisted op"
        elif case.types - onnx_cases.PORT_TYPES:
            kind = "unlisted type"
        else:
            kind = "limit" if expected_refusal(case) else "random" if case.is_random else "pass"
        kinds[kind].append(case)
    return kinds


def expected_refusal(case):
    texts = (text for name, text in LIMITS.items() if re.search(name, case.name))
    return next(texts, None)


def refusal(path, cases):
    onnx.save(onnx_cases.merge(cases)[0], path)
    return translate(path, status=1).stderr


def failures(path, cases):
    """What is wrong with each case. One that fails the whole model is left out of another try."""
    model, feeds = onnx_cases.merge(cases)
    tuned, given, got = (path.with_suffix(s) for s in (".tuned", ".in.npz", ".out.npz"))
    onnx.save(model, path)
    np.savez(given, **feeds)
    try:
        run("tune", "compile", path, "-o", tuned)
        run("tune-run", tuned, "--input", given, "--output", got)
    except AssertionError as error:
        rest = [case for case in cases if f"'{case.name}/" not in str(error)]
        return [str(error), *(failures(path, rest) if 0 < len(rest) < len(cases) else [])]
    found = []
    with np.load(got) as results:
        for case in cases:
            try:
                case.check(results)
            except AssertionError as error:
                found.append(f"{case.name}: {error}")
    return found


@pytest.mark.parametrize("folds", [True, False], ids=["constant", "computed"])
def test_cases_of_listed_ops_and_types_pass(path, cases, folds):
    found, chosen = [], cases["pass"] + cases["random"]
    if not folds:
        chosen = [c for c in chosen if c.has_folded_inputs and not re.search(NEED_FOLDING, c.name)]
        chosen = [dataclasses.replace(case, folds=False) for case in chosen]
    ordered = sorted(chosen, key=lambda case: case.opset)
    for _, group in itertools.groupby(ordered, key=lambda case: case.opset):
        while batch := list(itertools.islice(group, CASES_IN_A_MODEL)):
            found += failures(path, batch)
    assert not found, "\n".join(found)


def test_cases_past_a_limit_are_refused(path, cases):
    for case in cases["limit"]:
        assert expected_refusal(case) in refusal(path, [case]), case.name


def test_unlisted_types_are_refused(path, cases):
    for case in {frozenset(case.types): case for case in cases["unlisted type"]}.values():
        assert re.search(r"element type \w+ is not|expected a tensor", refusal(path, [case]))


def test_unlisted_ops_are_named_all_at_once(path, cases, page):
    single = {min(case.ops): case for case in cases["unlisted op"] if len(case.ops) == 1}
    message = refusal(path, list(single.values()))
    assert len(single) > 20
    assert [op for op in single if f" {op} (" not in message] == []


def test_the_docs_give_the_count(cases):
    text = " ".join((DOCS / "onnx.md").read_text().split())
    version, passed, total = re.search(r"ONNX (\S+), ([\d,]+) of ([\d,]+) pass", text).groups()
    if not onnx.__version__.startswith(f"{version}."):
        pytest.skip(f"the docs count the cases of ONNX {version}")
    assert (passed, total) == (f"{len(cases['pass']):,}", f"{sum(map(len, cases.values())):,}")


def test_the_page_of_ops_is_current(page):
    assert (DOCS / "ops.md").read_text() == page, "run tune-translate --list-ops > docs/ops.md"
