"""Compiles a model in a process of its own, whose time and memory can be measured."""

import argparse
import json
import pickle
from pathlib import Path

import tune_mlir


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("keywords", type=Path, help="a pickled dict for tune_mlir.compile")
    args = parser.parse_args()
    keywords = pickle.loads(args.keywords.read_bytes())
    model = tune_mlir.compile(args.model, no_cache=True, **keywords)
    model.save(args.output)
    args.output.with_name("summary.txt").write_text(f"{model}\n")
    print(json.dumps(model.summary))


if __name__ == "__main__":
    main()
