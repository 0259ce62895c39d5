#!/usr/bin/env bash
# Usage: benchmarks/coverage.sh DATA_FOLDER [MODEL...] [OPTION...]
# Compiles every model under DATA_FOLDER/models, and checks it against ONNX Runtime or LiteRT.
# docs/model-benchmarks.md has the options and the checks.

# shellcheck source=benchmarks/common.sh
source "$(dirname "$0")/common.sh"

run_benchmark tunebench.coverage . "$@"
