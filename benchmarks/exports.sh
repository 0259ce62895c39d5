#!/usr/bin/env bash
# Usage: benchmarks/exports.sh DATA_FOLDER [MODEL...] [OPTION...]
# Exports models as TFLite and ONNX, and measures their error and time in LiteRT and ONNX Runtime.
# docs/export.md has the options.

# shellcheck source=benchmarks/common.sh
source "$(dirname "$0")/common.sh"

run_benchmark tunebench.exports imagenet-1000 "$@"
