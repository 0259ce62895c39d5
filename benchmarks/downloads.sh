#!/usr/bin/env bash
# Usage: benchmarks/downloads.sh DATA_FOLDER [--models NAME...] [OPTION...]
# Compares published model files, as they are, with ONNX Runtime or LiteRT: outputs and speed.
# docs/model-benchmarks.md has the method.

# shellcheck source=benchmarks/common.sh
source "$(dirname "$0")/common.sh"

[[ " $*" == *" --tools"* || ${1--} == -* ]] || build_project TunePython
run_benchmark tunebench.downloads models/reported "$@"
