"""One model's plans: made and scored once, and timed on every run."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from .. import latency, stats
from ..int8 import metrics, ours
from ..int8.comparison import float_outputs
from ..int8.task import Task, read_samples
from ..support import cached, digest, progress, run_json
from ..tuned import FLOAT, INT8, Tools
from . import accuracy_aware, errors, solvers
from .results import NNCF, TO_FLOAT, TO_INT16, Contest, Loss, Point, Prediction, Promise, Results

# Plain int8 meets the default on some models, and this on none.
STRICT_SQNR = 40
FASTEST = "No budget"

Timer = Callable[[], float]
_float_answers = cache(accuracy_aware.float_answers)


def _kept(model: Path, task: Task, measure: Callable[[], Any]) -> Any:
    path = model.with_name(f"{model.stem}-{digest(task.evaluation.name)}.json")
    return json.loads(cached(path, lambda file: file.write_text(json.dumps(measure()))).read_text())


class Subject:
    def __init__(self, title: str, task: Task, tools: Tools, results: Results) -> None:
        self._title, self._task, self._tools, self._results = title, task, tools, results
        self._validation, self._untouched = solvers.halves(task)
        # Ours, by their columns in the table of predictions.
        self._plans: dict[str, Path] = {}
        # For each rival, its model and ours.
        self._pairs: dict[str, tuple[Path, Path]] = {}

    def check_budget(self, sqnr: float | None) -> None:
        """Compiles from the calibration samples alone. None stands for the default."""
        task, tools = self._task, self._tools
        model = solvers.compile_model(task, tools, *(["--min-sqnr", str(sqnr)] if sqnr else []))
        self._plans[f"{ours.read_summary(model)['budget']['min_sqnr']:g} dB"] = model
        self._check_promise(self._title, model, task)

        if sqnr is None and task.metric in (metrics.TOP1, metrics.ACCURACY):
            exact, rounded = float_outputs(task).all(), ours.outputs(task, tools, model)
            score = metrics.score(task.metric, task.labels, exact)
            drop = metrics.difference(task.metric, task.labels, exact, rounded)
            self._results.losses.append(Loss(self._title, len(task.labels), score, drop))

    def check_budget_with_validation(self) -> None:
        """The default budget, steered by half of the evaluation samples and judged on the rest."""
        options = "--validation", str(self._validation.evaluation)
        model = solvers.compile_model(self._task, self._tools, *options)
        self._check_promise(f"{self._title}, with validation samples", model, self._untouched)

    def _check_promise(self, title: str, model: Path, task: Task) -> None:
        summary = ours.read_summary(model)
        options = "--validation", task.evaluation, "--no-layers", "--json"
        evaluate = partial(run_json, self._tools.compiler, "eval", task.source, model, *options)
        found = _kept(model, task, evaluate)
        figures = [one["sqnr_db"] for out in found["outputs"] for one in (out, *out["parts"])]
        reached = min((figure for figure in figures if figure is not None), default=None)
        budget, trials = summary["budget"]["min_sqnr"], len(summary["search"]["trials"])
        self._results.promises.append(Promise(title, budget, found["samples"], reached, trials))

    def add_rivals(self, *, with_nncf: bool) -> None:
        task, tools = self._validation, self._tools
        self._plans[FASTEST] = solvers.compile_model(task, tools, "--no-budget")
        to_int16 = solvers.bisect(task, tools)
        to_float = solvers.bisect(task, tools, "--routines", f"{FLOAT},{INT8}")
        for rival, bisection, name in (TO_INT16, to_int16, "int16"), (TO_FLOAT, to_float, "f32"):
            # The search has every precision, so its ratio runs from int16's error to int8's.
            mine = solvers.search(task, tools, to_int16.ratio(bisection.final))
            self._pairs[rival] = bisection.path, mine
            self._plans[f"Against {name}"] = mine
        if with_nncf:
            theirs = accuracy_aware.quantize(task)
            error, _ = self._score(theirs, task)
            self._pairs[NNCF] = (
                theirs,
                solvers.search(task, tools, to_int16.ratio(error))
                if error >= to_int16.fine
                else solvers.compile_model(task, tools, "--routines", FLOAT),
            )
        for pair in self._pairs.values():
            for model in pair:
                self._score(model, self._untouched)

    def time(self, rounds: int) -> None:
        progress(f"timing {self._title}")
        paired = (model for pair in self._pairs.values() for model in pair)
        models = list(dict.fromkeys([*self._plans.values(), *paired]))
        timers = [self._timer(model) for model in models]
        times = dict(zip(models, latency.interleave(timers, rounds), strict=True))
        for rival, pair in self._pairs.items():
            theirs, mine = (
                Point(median(times[model]), *self._score(model, self._untouched)) for model in pair
            )
            speed_up = stats.median_ratio(*(times[model] for model in pair))
            ceiling = stats.median_ratio(times[pair[0]], times[self._plans[FASTEST]]).value
            contest = Contest(self._title, rival, theirs, mine, speed_up, ceiling)
            self._results.contests.append(contest)
        for plan, model in self._plans.items():
            predicted = ours.read_summary(model)["search"]["predicted_ms"]
            prediction = Prediction(self._title, plan, predicted, median(times[model]))
            self._results.predictions.append(prediction)

    def _open(self, model: Path) -> accuracy_aware.OpenVinoModel:
        with np.load(self._untouched.evaluation) as file:
            first = {key: file[key][:1] for key in file if key != "labels"}
        return accuracy_aware.OpenVinoModel(model, first)

    def _timer(self, model: Path) -> Timer:
        if model.suffix != ".tuned":
            return partial(self._open(model).median_ms, latency.ROUND_SECONDS)
        length = "--runs", latency.MIN_RUNS, "--seconds", latency.ROUND_SECONDS
        options = "--benchmark", "--input", self._untouched.evaluation, *length, "--json"
        return lambda: float(run_json(self._tools.runner, model, *options)["median_ms"])

    def _score(self, model: Path, task: Task) -> tuple[float, float]:
        """The mean absolute error and the worst output's SQNR."""

        def measure() -> tuple[float, float]:
            exact = _float_answers(task)
            if model.suffix == ".tuned":
                found = errors.read_answers(
                    ours.write_outputs(task, self._tools, model), len(exact)
                )
            else:
                found = list(map(self._open(model).run, read_samples(task.evaluation)))
            return errors.mean_absolute(exact, found), errors.worst_sqnr(exact, found)

        error, sqnr = _kept(model, task, measure)
        return error, sqnr
