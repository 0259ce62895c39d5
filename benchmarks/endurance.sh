#!/usr/bin/env bash
# Usage: benchmarks/endurance.sh MODEL.tuned [--runs N]
# Runs a model a million times, across threads and reloads, and fails unless memory stays flat.
# docs/limits.md has the method.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../scripts/setup.sh"

case ${1-} in
  -h | --help) usage 0 ;;
  '' | -*) usage 2 ;;
esac
install_project_python
build_project all
PYTHONPATH=$root/benchmarks exec "$venv/bin/python" -m tunebench.endurance \
  "$build/lib/libtune_runtime.so" "$@"
