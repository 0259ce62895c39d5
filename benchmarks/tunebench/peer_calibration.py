"""Runs ONNX Runtime's percentile calibration, and prints its time and memory."""

import argparse
import contextlib
import json
import tempfile
import time
from pathlib import Path

from .int8.onnxruntime_peer import Reader, open_calibrator
from .int8.task import read_samples
from .machine import memory_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--chunk", type=int, required=True, help="samples to collect at once")
    args = parser.parse_args()
    samples = read_samples(args.samples)
    baseline = memory_bytes("VmRSS")
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(None):
        calibrator = open_calibrator(args.model, None, "percentile", Path(scratch), args.threads)
        start = time.perf_counter()
        for first in range(0, len(samples), args.chunk):
            calibrator.collect_data(Reader(samples[first : first + args.chunk]))
        calibrator.compute_data()
        seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "peak_rss_bytes": memory_bytes("VmHWM") - baseline}))


if __name__ == "__main__":
    main()
