"""Prints the speed, size and accuracy of a model before and after quantization."""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Measurement:
    isa: str
    milliseconds: float
    kilobytes: float
    samples: int
    correct: int

    @property
    def percent(self) -> float:
        return 100 * self.correct / self.samples


def measure(runner: Path, model: Path, samples: Path) -> Measurement:
    def run(*options: str | Path) -> dict[str, Any]:
        output = subprocess.check_output([runner, model, "--json", *options])
        result: dict[str, Any] = json.loads(output)
        return result

    with tempfile.TemporaryDirectory() as folder:
        score = run("--input", samples, "--output", Path(folder, "outputs.npz"))
    timing = run("--benchmark")
    size = model.stat().st_size / 1000
    return Measurement(timing["isa"], timing["median_ms"], size, score["samples"], score["correct"])


def table(before: Measurement, after: Measurement) -> str:
    rows = [
        ("", "float", "int8", ""),
        (
            "Time for one image",
            *(f"{item.milliseconds:.3f} ms" for item in (before, after)),
            f"{before.milliseconds / after.milliseconds:.2f}x the speed, on {after.isa}",
        ),
        (
            "File size",
            *(f"{item.kilobytes:.0f} kB" for item in (before, after)),
            f"{after.kilobytes / before.kilobytes:.0%} of the size",
        ),
        (
            "Accuracy",
            *(f"{item.percent:.2f} % " for item in (before, after)),
            f"{after.percent - before.percent:+.2f} points, on {after.samples:,} images",
        ),
    ]
    return "\n".join("{:<20}{:>10}{:>12}   {}".format(*row).rstrip() for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", type=Path, help="the float .tuned file")
    parser.add_argument("after", type=Path, help="the int8 .tuned file")
    parser.add_argument("--samples", type=Path, required=True, help="an .npz with labels")
    parser.add_argument("--runner", type=Path, default="tune-run")
    parser.add_argument("--max-accuracy-drop", type=float, default=math.inf, metavar="POINTS")
    args = parser.parse_args()
    try:
        before = measure(args.runner, args.before, args.samples)
        after = measure(args.runner, args.after, args.samples)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    print(table(before, after))
    drop = 100 * (before.correct - after.correct) / before.samples
    if drop > args.max_accuracy_drop:
        sys.exit(f"error: int8 lost {drop:.2f} points; the limit is {args.max_accuracy_drop}")


if __name__ == "__main__":
    main()
