#!/usr/bin/env bash
# Usage: benchmarks/python.sh MODEL.tuned [--rounds N]
# Times a model through the Python package and through tune-run, and fails if Python is
# more than 3% slower. docs/python.md has the method.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../scripts/setup.sh"

case ${1-} in
  -h | --help) usage 0 ;;
  '' | -*) usage 2 ;;
esac

build_project TunePython tune-run
PYTHONPATH=$root/benchmarks:$build/python exec "$venv/bin/python" -m tunebench.python_overhead "$@"
