"""Opens a model on ONNX Runtime. As a program, prints its load time and memory."""

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from ..machine import memory_bytes

LOADS = 3
# Large weights load faster from ONNX than from ONNX Runtime's own format.
OPTIMIZED = ".optimized.onnx"


def create_session(path: Path, threads: int, save_optimized: Path | None = None) -> Any:
    """With all graph optimizations, unless the file is the result of those."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    levels = onnxruntime.GraphOptimizationLevel
    is_optimized = path.name.endswith(OPTIMIZED)
    options.graph_optimization_level = (
        levels.ORT_DISABLE_ALL if is_optimized else levels.ORT_ENABLE_ALL
    )
    if save_optimized:
        options.optimized_model_filepath = str(save_optimized)
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "sample", type=Path, help="an .npz file with an array NAME/0 for each input"
    )
    args = parser.parse_args()
    with np.load(args.sample) as file:
        sample = {name.removesuffix("/0"): array for name, array in file.items()}
    baseline = memory_bytes("VmRSS")
    times = []
    memory: dict[str, int] = {}
    for _ in range(LOADS):
        start = time.perf_counter()
        session = create_session(args.model, threads=1)
        times.append((time.perf_counter() - start) * 1000)
        if not memory:
            session.run(None, sample)
            memory["rss_bytes"] = memory_bytes("VmRSS") - baseline
            memory["peak_rss_bytes"] = memory_bytes("VmHWM") - baseline
        del session
    print(json.dumps({"load_ms": statistics.median(times), "first_ms": times[0], **memory}))


if __name__ == "__main__":
    main()
