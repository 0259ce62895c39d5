# shellcheck shell=bash
# What the benchmark scripts share.

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/setup.sh"

# Usage: run_benchmark MODULE NEEDED DATA_FOLDER [OPTION...]
# Sets up Python and the tools, then runs MODULE. NEEDED is a path that DATA_FOLDER must hold.
run_benchmark() {
  local module=$1 needed=$2 python=${TUNE_BENCHMARK_PYTHON-}
  shift 2
  case ${1-} in
    -h | --help) usage 0 ;;
    '' | -*) usage 2 ;;
  esac

  # Said here as well, since the set-up below takes minutes.
  if [[ ! -e $1/$needed ]]; then
    echo "error: $1 has no $needed; see docs/running-benchmarks.md" >&2
    exit 1
  fi

  if [[ -z $python ]]; then
    install_python "$root/.venv-benchmarks" "$root/benchmarks/requirements.txt"
    python=$root/.venv-benchmarks/bin/python
  fi
  [[ " $*" == *" --tools"* ]] || build_project tune tune-run tune-translate

  PYTHONPATH=$root/benchmarks:$build/python exec "$python" -m "$module" "$@"
}
