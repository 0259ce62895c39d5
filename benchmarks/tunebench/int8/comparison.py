"""Measures one task on all quantizers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import stats
from ..oracles import LiteRt
from ..support import digest
from ..tuned import Tools
from . import metrics, ours
from .onnxruntime_peer import OnnxRuntimePeer
from .results import ModelResult, PeerResult, Quality
from .search import Effort, KeptOutputs, Peer, find_best
from .task import Outputs, Run, Sample, Task, read_samples


def float_outputs(task: Task) -> KeptOutputs:
    stem = task.folder / "outputs" / f"float-{digest(task.onnx)}"
    return KeptOutputs(task, stem, lambda: OnnxRuntimePeer().load(task.onnx))


def compare(
    title: str, task: Task, tools: Tools, peers: Sequence[Peer], effort: Effort
) -> ModelResult:
    kept = float_outputs(task)
    reference = kept.all()

    def quality(outputs: Outputs) -> Quality:
        score = metrics.score(task.metric, task.labels, outputs)
        return Quality(stats.sqnr(reference, outputs), score)

    found = {peer.name: find_best(peer, task, kept, effort) for peer in peers}
    rival = max((best.outputs for best in found.values()), key=lambda x: stats.sqnr(reference, x))
    tune = ours.outputs(task, tools, ours.compile_int8(task, tools))
    return ModelResult(
        title=title,
        calibration_samples=len(read_samples(task.calibration)),
        evaluation_cases=len(task.labels),
        metric=task.metric,
        float_score=metrics.score(task.metric, task.labels, reference),
        peers={
            name: PeerResult(best.settings, quality(best.outputs), best.trials)
            for name, best in found.items()
        },
        twin=quality(_twin_outputs(task, task.twin)) if task.twin else None,
        tune=quality(tune),
        sqnr_difference=stats.sqnr_difference(reference, tune, rival),
        score_difference=metrics.difference(task.metric, task.labels, tune, rival),
    )


def _twin_outputs(task: Task, twin: Path) -> Outputs:
    stem = task.folder / "outputs" / f"twin-{digest(twin)}"
    return KeptOutputs(task, stem, lambda: _load_twin(twin)).all()


def _load_twin(path: Path) -> Run:
    """Runs a TFLite model with an int8 input and output on floats."""
    model = LiteRt(path)
    (source,) = model.interpreter.get_input_details()
    (result,) = model.interpreter.get_output_details()

    def run(sample: Sample) -> Outputs:
        (values,) = sample.values()
        scale, zero_point = source["quantization"]
        integers = np.clip(np.rint(values / scale) + zero_point, -128, 127).astype(np.int8)
        output = model.run({source["name"]: integers})[result["name"]]
        scale, zero_point = result["quantization"]
        return np.asarray((output.astype(np.float32) - zero_point) * scale, np.float32)

    return run
