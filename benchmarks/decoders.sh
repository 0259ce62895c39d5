#!/usr/bin/env bash
# Usage: benchmarks/decoders.sh DATA_FOLDER [--parts PART...] [OPTION...]
# Compares text generation with llama.cpp and ONNX Runtime: divergence from float, speed and size.
# docs/decoder-benchmarks.md has the options and the method.

# shellcheck source=benchmarks/common.sh
source "$(dirname "$0")/common.sh"

if [[ ${1--} != -* && -e $1/stsb/dev.tsv ]]; then
  install_packages build-essential espeak-ng
  if [[ -z ${TUNE_BENCHMARK_PYTHON-} ]]; then
    install_python "$root/.venv-benchmarks" "$root/benchmarks/requirements.txt"
    # pip's cache may hold a build for another CPU.
    "$root/.venv-benchmarks/bin/python" -m pip install -q --disable-pip-version-check \
      --no-cache-dir -r "$root/benchmarks/requirements-decoders.txt" >&2
  fi
  [[ " $*" == *" --tools"* ]] || build_project TunePython
fi

# NumPy's threads would spin beside those that are timed.
export OPENBLAS_NUM_THREADS=1
run_benchmark tunebench.decoders stsb/dev.tsv "$@"
