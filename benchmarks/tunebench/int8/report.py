"""Writes the accuracy benchmark's results as Markdown."""

from collections.abc import Iterator

from ..report import Row, interval, section
from .results import MAX_DEFICIT_DB, ModelResult, Results


def markdown(results: Results) -> str:
    versions = " and ".join(f"{name} {version}" for name, version in results.versions.items())
    models = results.models
    tried = f" among the first {results.max_trials}" if results.max_trials else ""
    sections = [
        section(
            "Output SQNR, dB",
            f"Against the best settings{tried} of {versions}. The difference is from the better "
            "of the two, with its paired 95% interval. Samples are to calibrate and evaluate.",
            map(_sqnr, models),
        ),
        *(f"{title} was not measured: {reason}." for title, reason in results.missing.items()),
        _verdict(results),
        section(
            "Task accuracy",
            "Of the same models, out of 100. The difference is from the peer with the higher SQNR.",
            map(_scores, models),
        ),
        *(
            f"The publisher's int8 {model.title} has an SQNR of {twin.sqnr_db:.2f} dB and a "
            f"{model.metric} of {twin.score:.2f}."
            for model in models
            if (twin := model.twin)
        ),
        section(
            "The peers' settings",
            "SQNR in dB on the screening samples and, for finalists, on all.",
            (row for model in models for row in _trials(model)),
        ),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _sqnr(model: ModelResult) -> Row:
    return {
        "Model": model.title,
        "Samples": f"{model.calibration_samples}, {model.evaluation_cases}",
        **{name: f"{peer.quality.sqnr_db:.2f}" for name, peer in model.peers.items()},
        "tune": f"{model.tune.sqnr_db:.2f}",
        "Difference": interval(model.sqnr_difference, "+.2f"),
    }


def _scores(model: ModelResult) -> Row:
    return {
        "Model": model.title,
        "Measure": model.metric,
        "f32": f"{model.float_score:.2f}",
        **{name: f"{peer.quality.score:.2f}" for name, peer in model.peers.items()},
        "tune": f"{model.tune.score:.2f}",
        "Difference": interval(model.score_difference, "+.2f"),
    }


def _trials(model: ModelResult) -> Iterator[Row]:
    for name, peer in model.peers.items():
        for trial in peer.trials:
            yield {
                "Model": model.title,
                "Peer": name,
                "Settings": trial.settings + " (best)" * (trial.settings == peer.settings),
                "Screening": f"{trial.screening_sqnr_db:.2f}",
                "All": "" if trial.sqnr_db is None else f"{trial.sqnr_db:.2f}",
            }


def _verdict(results: Results) -> str:
    if not (verdict := results.verdict):
        return ""
    return (
        f"Target: ahead on average, and never more than {MAX_DEFICIT_DB} dB behind. "
        f"**{'Met' if verdict.met else 'Not met'}** on the models above: the mean difference is "
        f"{verdict.mean_db:+.2f} dB, and the least {verdict.worst_db:+.2f} ({verdict.worst_model})."
    )
