"""Times models with open axes through Python, against ONNX Runtime and static compiles."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import transformers

import tune_mlir

from . import cli, huggingface, large_images, samples
from .int8.task import MASK, Sample
from .large_images import YUNET
from .latency import lap, race
from .machine import cpu_name, memory_bytes
from .photographs import SCALINGS, read_photographs
from .speed.catalog import HEADS
from .speed.onnxruntime_peer import OnnxRuntimePeer
from .speed.onnxruntime_session import create_session
from .speed.results import INT8
from .speed.workload import Workload
from .stats import Estimate, median_ratio, sqnr
from .support import cached, progress

MINILM = huggingface.SOURCES["minilm"]
CALIBRATION, EVALUATION, BATCH = 125, 256, 32
UNTUNED_TOKENS = [(1, 7), (1, 19), (1, 200), (8, 30)]
UNTUNED_PIXELS = [(1, 3, 96, 128), (1, 3, 1088, 1920), (16, 3, 256, 256)]
SHAPES = 10_000


@dataclass(frozen=True)
class Results:
    cpu: str
    rows: list[dict[str, str]]


def show(ratio: Estimate) -> str:
    return f"{ratio.value:.2f}x ({ratio.low:.2f} to {ratio.high:.2f})"


def embed(run: Callable[[Sample], Any], feeds: Sequence[Sample]) -> Any:
    """The vectors of all tokens that are no padding."""
    return np.concatenate([run(feed)[feed[MASK] == 1] for feed in feeds])


def make_tokens(batch: int, length: int) -> Sample:
    ones = np.ones((batch, length), np.int64)
    return dict(zip(MINILM.inputs, (2000 * ones, ones, 0 * ones), strict=True))


class Benchmark:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.folder = args, args.work / "sizes"
        self.source = cached(
            self.folder / "minilm.onnx", partial(huggingface.write_model, MINILM, Path())
        )
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM.repository)
        texts = [
            text for (text,) in samples.read_table(args.data / "stsb" / "dev.tsv", sentence1=str)
        ]
        fit, self.texts = samples.split(texts, CALIBRATION, EVALUATION)
        self.calibration = self.tokenize(fit, 1)

    def tokenize(self, texts: Sequence[str], batch: int) -> list[Sample]:
        """A batch is padded to its longest sentence."""
        return [
            {name: np.array(tokens[name], np.int64) for name in MINILM.inputs}
            for start in range(0, len(texts), batch)
            for tokens in [
                self.tokenizer(
                    list(texts[start : start + batch]), padding=True, return_token_type_ids=True
                )
            ]
        ]

    def compile(self, **options: Any) -> tuple[Any, float]:
        start = time.perf_counter()
        model = tune_mlir.compile(
            self.source, calibration=self.calibration, no_cache=True, **options
        )
        return model, time.perf_counter() - start

    def against_peer(self, model: Any) -> Iterator[dict[str, str]]:
        workload = Workload(
            self.source, self.folder, self.source, self.source, True, HEADS, varies=True
        )
        families = OnnxRuntimePeer().families(workload, INT8, self.folder)
        sessions = {
            config.name: create_session(config.file(), 1)
            for config, *_ in families
            if config.name.startswith("dynamic, fused")
        }
        runs: list[Callable[[Sample], Any]] = [lambda feed: model.run(feed)[MINILM.output]]
        runs += [lambda feed, own=own: own.run(None, feed)[0] for own in sessions.values()]
        floats = create_session(self.source, 1)
        for batch in (1, BATCH):
            feeds = self.tokenize(self.texts, batch)
            ours, *theirs = race(runs, feeds, self.args.rounds)
            best = min(range(len(theirs)), key=lambda index: statistics.median(theirs[index]))
            expected = embed(lambda feed: floats.run(None, feed)[0], feeds)
            own, other = (sqnr(expected, embed(run, feeds)) for run in (runs[0], runs[1 + best]))
            mine, peer = (
                statistics.median(each) / len(self.texts) for each in (ours, theirs[best])
            )
            yield {
                "Case": f"STS-B at batch {batch}, against ONNX Runtime ({list(sessions)[best]})",
                "Result": f"{show(median_ratio(theirs[best], ours))} as fast: "
                f"{mine:.3f} ms a sentence at {own:.1f} dB, "
                f"against {peer:.3f} ms at {other:.1f} dB",
            }

    def against_static(
        self, title: str, source: Path, calibration: Any, feeds: Sequence[Sample], routines: str
    ) -> Iterator[dict[str, str]]:
        """Both sides have the same ranges and precisions, so only routines and binding differ."""
        ranges = tune_mlir.calibrate(source, calibration=calibration, method="minmax")
        steps: dict[str, Any] = dict.fromkeys(
            ("equalize", "smooth", "round_weights", "correct_bias"), False
        )
        model = tune_mlir.compile(
            source, calibration=calibration, method="minmax", routines=routines, **steps
        )
        for feed in feeds:
            shapes = {name: array.shape for name, array in feed.items()}
            fixed = tune_mlir.compile(source, ranges=ranges, input_shape=shapes, routines=routines)
            repeats = max(1, round(30 / lap(fixed.run, [feed])))
            ours, theirs = race([model.run, fixed.run], [feed] * repeats, 2 * self.args.rounds)
            size = "x".join(map(str, next(iter(shapes.values()))))
            ratio, each = median_ratio(ours, theirs), statistics.median(ours) / repeats
            yield {
                "Case": f"{title} at {size}, against a static compile",
                "Result": f"{show(ratio)} its time, {each:.2f} ms",
            }

    def binding(self, model: Any) -> Iterator[dict[str, str]]:
        path = self.folder / "minilm.tuned"
        model.save(path)
        lengths = np.random.default_rng(0).permutation(np.arange(46, 129))
        loads = []
        for _ in range(3):
            fresh = tune_mlir.load(path)
            fresh.run(self.calibration[0])
            times = np.array(
                [[lap(fresh.run, [make_tokens(1, length)]) for _ in range(4)] for length in lengths]
            )
            loads.append(times[:, 0] - np.median(times[:, 1:], axis=1))
        extras = np.median(loads, axis=0)
        yield {
            "Case": "The first run at a new length, beyond later ones",
            "Result": f"median {statistics.median(extras):.2f} ms, at most {max(extras):.2f} ms",
        }
        resident = []
        for index in range(SHAPES):
            fresh.output_shapes(dict.fromkeys(MINILM.inputs, (1 + index % 25, 1 + index // 25)))
            resident.append(memory_bytes("VmRSS") / 1e6)
        yield {
            "Case": f"Memory from the {SHAPES // 10:,}th shape that is bound to the {SHAPES:,}th",
            "Result": f"{resident[-1] - resident[SHAPES // 10]:+.1f} MB",
        }

    def measure(self) -> Iterator[dict[str, str]]:
        model, seconds = self.compile()
        _, fixed = self.compile(input_shape={port.name: port.shape for port in model.inputs})
        yield {
            "Case": "Compile with open axes, and with the longest sample's shape",
            "Result": f"{seconds:.0f} s and {fixed:.0f} s",
        }
        yield from self.against_peer(model)
        yield from self.binding(model)
        tokens = [make_tokens(*shape) for shape in UNTUNED_TOKENS]
        yield from self.against_static(
            "MiniLM", self.source, self.calibration, tokens, "cpu:qint8dyn"
        )
        pixels = read_photographs(self.args.data, SCALINGS[YUNET], [1, 3, 320, 320])
        images = [{"input": np.resize(pixels, shape)} for shape in UNTUNED_PIXELS]
        yield from self.against_static(
            "YuNet",
            self.args.data / "models" / "yunet" / YUNET,
            [{"input": image} for image in pixels],
            images,
            "cpu:qint8",
        )


def measure(args: argparse.Namespace) -> Results:
    rows = []
    images = large_images.measure(args.data, args.work / "sizes", args.tools, args.rounds)
    for row in images if args.large_images else Benchmark(args).measure():
        progress(": ".join(row.values()))
        rows.append(row)
    return Results(cpu_name(), rows)


def markdown(results: Results) -> str:
    lines = [f"One thread of {results.cpu}.", "", "| Case | Result |", "|---|---|"]
    return "\n".join([*lines, *(f"| {' | '.join(row.values())} |" for row in results.rows)]) + "\n"


def main() -> None:
    parser = cli.create_parser("sizes.sh", __doc__)
    parser.add_argument("--rounds", type=cli.positive, default=9)
    parser.add_argument("--large-images", action="store_true", help="measure those instead")
    cli.publish(parser.parse_args(), "sizes", measure, markdown)


if __name__ == "__main__":
    main()
