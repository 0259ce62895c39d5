"""Compares two quantized classifiers with the float one. Needs only NumPy."""

import numpy as np
from numpy.typing import NDArray

from . import stats
from .results import Accuracy, Quality

Outputs = NDArray[np.float32]


def compare(
    reference: Outputs, labels: NDArray[np.int64], peer_config: str, peer: Outputs, tune: Outputs
) -> Accuracy:
    answers = _answers(reference)

    def quality(outputs: Outputs) -> Quality:
        return Quality(
            sqnr_db=stats.sqnr(reference, outputs),
            agreement=float(_hits(outputs, answers).mean()),
            top1=float(_hits(outputs, labels).mean()),
        )

    return Accuracy(
        float_top1=quality(reference).top1,
        peer_config=peer_config,
        peer=quality(peer),
        tune=quality(tune),
        sqnr_difference=stats.sqnr_difference(reference, tune, peer),
        agreement_difference=stats.mean_difference(_hits(tune, answers), _hits(peer, answers)),
        top1_difference=stats.mean_difference(_hits(tune, labels), _hits(peer, labels)),
    )


def _answers(outputs: Outputs) -> NDArray[np.int64]:
    return np.asarray(outputs.reshape(len(outputs), -1).argmax(axis=1))


def _hits(outputs: Outputs, expected: NDArray[np.int64]) -> NDArray[np.float64]:
    """100 for each sample with the expected answer, else 0."""
    return np.where(_answers(outputs) == expected, 100.0, 0.0)
