#!/usr/bin/env bash
# Usage: benchmarks/run.sh DATA_FOLDER [OPTION...]
# Compares tune's default plan with ONNX Runtime, OpenVINO and LiteRT at equal accuracy, or with
# `--table precisions`, int8 with int8 and f32 with f32. docs/running-benchmarks.md has the folder's
# layout, the options and the method.

# shellcheck source=benchmarks/common.sh
source "$(dirname "$0")/common.sh"

run_benchmark tunebench.speed imagenet-1000/labels.tsv "$@"
