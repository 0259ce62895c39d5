#!/usr/bin/env bash
# Usage: benchmarks/accuracy.sh DATA_FOLDER [OPTION...]
# Compares the accuracy of tune's default int8 with the best of ONNX Runtime and NNCF.
# docs/quantization-benchmarks.md has the folder's layout, the options and the method.

# shellcheck source=benchmarks/common.sh
source "$(dirname "$0")/common.sh"

run_benchmark tunebench.int8 imagenet-1000/labels.tsv "$@"
