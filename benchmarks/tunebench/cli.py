"""The options and the ending that the benchmarks share."""

import argparse
import dataclasses
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .support import BenchmarkError, progress

BUILD = Path(__file__).resolve().parents[2] / "build"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, found {text}")
    return int(text)


def absolute(text: str) -> Path:
    return Path(text).resolve()


def create_parser(script: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"benchmarks/{script}", description=description)
    add = parser.add_argument
    add("data", type=Path, help="the data folder")
    add("--work", type=absolute, default=BUILD / "benchmarks", help="for results and caches")
    add("--tools", type=absolute, default=BUILD / "bin", help="folder with tune and tune-run")
    add("--json", action="store_true", help="print JSON instead of Markdown")
    return parser


def publish(
    args: argparse.Namespace,
    name: str,
    measure: Callable[[argparse.Namespace], Any],
    markdown: Callable[[Any], str],
) -> Any:
    """Measures, prints the results, and keeps them in both forms in the work folder."""
    try:
        results = measure(args)
        as_json = json.dumps(dataclasses.asdict(results), indent=2) + "\n"
        as_markdown = markdown(results)
        (args.work / f"{name}.json").write_text(as_json)
        (args.work / f"{name}.md").write_text(as_markdown)
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
    progress(f"wrote {name}.md and {name}.json in {args.work}")
    print(as_json if args.json else as_markdown, end="")
    return results
