#!/usr/bin/env bash
# Usage: scripts/lint.sh [--all | COMMIT]
# Runs clang-format, ruff, mypy and shellcheck on every file, and clang-tidy on code that
# changed since COMMIT (by default, the one in .ci/tidy-baseline) or, with --all, on all.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case $#:${1-} in
  0:) since=$(cat "$root/.ci/tidy-baseline" 2>/dev/null || true) ;;
  1:--all) since= ;;
  1:-h | 1:--help) usage 0 ;;
  1:[!-]*) since=$1 ;;
  *) usage 2 ;;
esac

install_packages clang-format-22 clang-tidy-22 git shellcheck
install_project_python
cd "$root"

failed=()

# check NAME COMMAND...: notes a failure and goes on, so that one run shows every fault.
check() {
  step "$1"
  "${@:2}" || failed+=("$1")
}

# Prints the files, committed or new, that match the given Git patterns.
list_files() {
  git ls-files -z --cached --others --exclude-standard -- "$@" |
    while IFS= read -r -d '' file; do
      if [[ -f $file ]]; then printf '%s\0' "$file"; fi
    done
}

# on_files COMMAND... -- PATTERN...
on_files() {
  local command=()
  while [[ $1 != -- ]]; do
    command+=("$1")
    shift
  done
  list_files "${@:2}" | xargs -0 "${command[@]}"
}

check clang-format on_files clang-format-22 --dry-run --Werror -- '*.h' '*.c' '*.cpp'
check "ruff check" "$venv/bin/ruff" check
check "ruff format" "$venv/bin/ruff" format --check
check mypy on_files "$venv/bin/mypy" -- '*.py' '*.pyi' ':!test/'
check shellcheck on_files shellcheck --external-sources -- '*.sh' .ci/run

# clang-tidy needs the generated headers, and the build's record of who includes what.
build_project all
folders=("$build")
if [[ -f $build/aarch64/build.ninja ]]; then
  cmake --build "$build/aarch64"
  folders+=("$build/aarch64")
fi
check clang-tidy "$venv/bin/python" scripts/tidy.py --since "$since" "${folders[@]}"

if ((${#failed[@]})); then
  printf 'error: %s failed\n' "${failed[@]}" >&2
  exit 1
fi
step "All linters passed"
