#!/usr/bin/env bash
# Usage: scripts/test-wheel.sh
# Installs the Python package of the latest commit into two new virtual environments: from
# Git, and from its wheel. Each must tune and run a model where neither the checkout nor LLVM
# can be seen. It builds the compiler twice more, and needs mount namespaces.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case $#:${1-} in
  0:) ;;
  1:-h | 1:--help) usage 0 ;;
  *) usage 2 ;;
esac

install_build_packages
install_packages git python3-venv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$root/examples/fashion-mnist/model.onnx" "$root/test/python/package/check_installed.py" .

source=git+file://$root@$(git -C "$root" rev-parse HEAD)
export PIP_CACHE_DIR=$work/cache PIP_DISABLE_PIP_VERSION_CHECK=1 TUNE_CACHE_DIR=$work/timings
isolate=(unshare --mount)
((EUID == 0)) || isolate+=(--map-root-user)

# check NAME REQUIREMENT [OPTION...]
check() {
  step "Installing $2"
  /usr/bin/python3 -m venv "$1"
  "$1/bin/pip" install "$2" >&2
  PATH=$work/$1/bin:$PATH "${isolate[@]}" bash -euo pipefail -s "$root" "${@:3}" <<'END'
for folder in "$1" /usr/lib/llvm-*; do
  mount -t tmpfs hidden "$folder"
done
python check_installed.py "${@:2}"
END
}

check from-git "$source"
"$root/scripts/build-wheel.sh" dist "$source"
wheel=$(echo "$work"/dist/*-cp311-abi3-manylinux_2_28_x86_64.whl)
check from-wheel "$wheel" --self-contained

bytes=$(stat -c %s "$wheel")
if ((bytes >= 40000000)); then
  echo "error: the wheel has $bytes bytes, expected under 40 MB" >&2
  exit 1
fi
step "$(basename "$wheel") works, and has $bytes bytes"
