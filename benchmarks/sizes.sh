#!/usr/bin/env bash
# Usage: benchmarks/sizes.sh DATA_FOLDER [OPTION...]
# Times MiniLM with open axes on STS-B's sentences against ONNX Runtime, and models with open
# axes against static compiles; or with --large-images, those. docs/open-axes.md has the method.

# shellcheck source=benchmarks/common.sh
source "$(dirname "$0")/common.sh"

[[ " $*" == *" --tools"* || ${1--} == -* ]] || build_project TunePython
run_benchmark tunebench.sizes stsb/dev.tsv "$@"
