#!/usr/bin/env bash
# Usage: benchmarks/coverage.sh DATA_FOLDER [MODEL...] [OPTION...]
# Compiles every model under DATA_FOLDER/models, and checks it against ONNX Runtime or LiteRT.
# docs/benchmarks.md has the options and the checks.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../scripts/setup.sh"

case ${1-} in
  -h | --help) usage 0 ;;
  '' | -*) usage 2 ;;
esac

python=${TUNE_BENCHMARK_PYTHON-}
if [[ -z $python ]]; then
  install_python "$root/.venv-benchmarks" "$root/benchmarks/requirements.txt"
  python=$root/.venv-benchmarks/bin/python
fi
[[ " $*" == *" --tools"* ]] || build_project tune tune-run

PYTHONPATH=$root/benchmarks exec "$python" -m tunebench.coverage "$@"
