#!/usr/bin/env bash
# Usage: benchmarks/growth.sh [--factor N] [--only TEXT]
# Measures how CPU time and memory grow with ten times the layers and samples, on generated models.
# docs/limits.md has the method.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../scripts/setup.sh"

[[ ${1-} == -h || ${1-} == --help ]] && usage 0
install_project_python
build_project tune tune-run
PYTHONPATH=$root/benchmarks exec "$venv/bin/python" -m tunebench.growth "$build/bin" "$@"
