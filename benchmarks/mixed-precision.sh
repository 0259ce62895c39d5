#!/usr/bin/env bash
# Usage: benchmarks/mixed-precision.sh DATA_FOLDER [OPTION...]
# Compares the speed of tune's budget search with ONE's bisection and NNCF, at equal error.
# docs/quantization-benchmarks.md has the folder's layout, the options and the method.

# shellcheck source=benchmarks/common.sh
source "$(dirname "$0")/common.sh"

run_benchmark tunebench.mixed imagenet-1000/labels.tsv "$@"
