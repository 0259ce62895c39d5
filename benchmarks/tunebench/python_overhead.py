"""Times one .tuned file through the Python package's `run` and through tune-run."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import tune_mlir

from .cli import BUILD, absolute, positive
from .latency import interleave
from .machine import cpu_name
from .stats import median_ratio
from .support import BenchmarkError, run_json

RUNS = 15  # In each round.
WARM_UP_RUNS = 3  # As tune-run has.
TOLERANCE = 1.03


def time_calls(call: Callable[[], object]) -> float:
    """The median in milliseconds, after runs that warm the caches."""
    times = []
    for _ in range(WARM_UP_RUNS + RUNS):
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UP_RUNS:])


def measure(path: Path, runner: Path, rounds: int) -> list[list[float]]:
    """The times of each round, from Python and from the tool."""
    random = np.random.default_rng(0)
    # Integer inputs may be indices, so they are 0.
    inputs = {
        port.name: random.uniform(-1, 1, port.shape).astype(port.dtype)
        for port in tune_mlir.load(path).inputs
    }

    def time_python() -> float:
        # Loaded anew like the tool's, since where the weights lie moves the time.
        model = tune_mlir.load(path)
        return time_calls(lambda: model.run(inputs))

    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "sample.npz")
        np.savez(sample, allow_pickle=False, **inputs)
        options = ["--benchmark", "--runs", str(RUNS), "--seconds", "0", "--json"]
        return interleave(
            [time_python, lambda: run_json(runner, path, "--input", sample, *options)["median_ms"]],
            rounds,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/python.sh", description=__doc__)
    parser.add_argument("model", type=Path, help="a .tuned file")
    parser.add_argument("--tools", type=absolute, default=BUILD / "bin", help="has tune-run")
    parser.add_argument("--rounds", type=positive, default=40)
    args = parser.parse_args()
    try:
        ours, tools = measure(args.model, args.tools / "tune-run", args.rounds)
    except (BenchmarkError, OSError, tune_mlir.Error) as error:
        parser.exit(1, f"error: {error}\n")
    ratio = median_ratio(ours, tools)
    print(f"{args.model.name} on {cpu_name()}, medians of {args.rounds} paired rounds")
    print(f"run {statistics.median(ours):.3f} ms, tune-run {statistics.median(tools):.3f} ms")
    print(f"ratio {ratio.value:.3f} ({ratio.low:.3f} to {ratio.high:.3f})")
    if ratio.value > TOLERANCE:
        parser.exit(1, f"error: run takes more than {TOLERANCE} times as long as tune-run\n")


if __name__ == "__main__":
    main()
