#!/usr/bin/env bash
# Usage: benchmarks/calibration.sh DATA_FOLDER [OPTION...]
# Compares the time and memory of histogram calibration in tune and ONNX Runtime.
# docs/quantization-benchmarks.md has the options and the method.

# shellcheck source=benchmarks/common.sh
source "$(dirname "$0")/common.sh"

run_benchmark tunebench.calibration imagenet-1000/labels.tsv "$@"
