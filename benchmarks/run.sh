#!/usr/bin/env bash
# Usage: benchmarks/run.sh DATA_FOLDER [OPTION...]
# Compares tune with ONNX Runtime on ImageNet classifiers. docs/benchmarks.md has the
# folder's layout, the options and the method.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../scripts/setup.sh"

case ${1-} in
  -h | --help) usage 0 ;;
  '' | -*) usage 2 ;;
esac

# Said here as well, since the set-up below takes minutes.
if [[ ! -f $1/imagenet-1000/labels.tsv ]]; then
  echo "error: $1 has no imagenet-1000/labels.tsv; see docs/benchmarks.md" >&2
  exit 1
fi

python=${TUNE_BENCHMARK_PYTHON-}
if [[ -z $python ]]; then
  install_python "$root/.venv-benchmarks" "$root/benchmarks/requirements.txt"
  python=$root/.venv-benchmarks/bin/python
fi
[[ " $*" == *" --tools"* ]] || build_project tune tune-run

PYTHONPATH=$root/benchmarks exec "$python" -m tunebench "$@"
