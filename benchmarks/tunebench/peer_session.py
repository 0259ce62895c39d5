"""Runs a model on ONNX Runtime. As a program, prints the memory that this takes."""

import argparse
import json
import statistics
import time
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .latency import MIN_RUNS
from .machine import memory_bytes
from .models import OUTPUT_NAME
from .samples import INPUT_NAME, read_images

WARM_UP_RUNS = 3


class PeerSession:
    """A session with all graph optimisations, bound to one input and one output buffer."""

    def __init__(self, model: Path, image: NDArray[np.float32], threads: int, exact: bool) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = threads
        if exact:
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._threads = threads
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._input = image.copy()
        self._output: NDArray[np.float32] = np.empty(
            self._session.get_outputs()[0].shape, np.float32
        )
        wrap = onnxruntime.OrtValue.ortvalue_from_numpy
        self._binding = self._session.io_binding()
        self._binding.bind_ortvalue_input(INPUT_NAME, wrap(self._input))
        self._binding.bind_ortvalue_output(OUTPUT_NAME, wrap(self._output))

    def run(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        self._input[...] = image
        self._session.run_with_iobinding(self._binding)
        return self._output.copy()

    def median_ms(self, seconds: float) -> float:
        for _ in range(WARM_UP_RUNS):
            self._session.run_with_iobinding(self._binding)
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while len(times) < MIN_RUNS or time.perf_counter() < deadline:
            start = time.perf_counter()
            self._session.run_with_iobinding(self._binding)
            times.append(time.perf_counter() - start)
        if self._threads > 1:
            # Its workers spin for a while after a run, which would slow whatever is timed next.
            time.sleep(0.2)
        return statistics.median(times) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--exact", action="store_true")
    args = parser.parse_args()
    image = read_images(args.samples)[0]
    baseline = memory_bytes("VmRSS")
    PeerSession(args.model, image, args.threads, args.exact).median_ms(seconds=0)
    print(json.dumps({"peak_rss_bytes": memory_bytes("VmHWM") - baseline}))


if __name__ == "__main__":
    main()
