#!/usr/bin/env bash
# Usage: scripts/build-wheel.sh [FOLDER [SOURCE]]
# Builds the Python package's wheel into FOLDER (by default, build/dist), from this checkout
# or from a SOURCE that pip takes. The wheel holds every library that is not part of any
# Linux, and the licences of all that is in it.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case $#:${1-} in
  1:-h | 1:--help) usage 0 ;;
  0: | [12]:[!-]*) ;;
  *) usage 2 ;;
esac
folder=${1-$build/dist}

# What is linked statically, or is all in headers.
static_packages=(
  libmlir-22-dev llvm-22-dev libhdf5-dev libcli11-dev libflatbuffers-dev libxxhash-dev
  nlohmann-json3-dev libstdc++-12-dev
)

install_build_packages
tools=$root/.venv-wheel
install_python "$tools" "$root/scripts/wheel-requirements.txt"
PATH=$tools/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

step "Building the wheel"
pip wheel --disable-pip-version-check --no-deps --wheel-dir "$work/plain" "${2-$root}" >&2
auditwheel repair --wheel-dir "$work/repaired" "$work"/plain/*.whl >&2

step "Adding the licences"
wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl >&2
tree=$(echo "$work"/unpacked/*)
licences=$(echo "$tree"/*.dist-info)/licenses
mkdir -p "$licences"
packages=("${static_packages[@]}")
for library in "$tree"/tune_mlir.libs/*; do
  # auditwheel puts a hash into each name.
  name=$(basename "$library" | sed -E 's/(-[0-9a-f]{8})+\.so/.so/')
  packages+=("$(dpkg-query --search "/usr/lib/*-gnu/$name" "/lib/*-gnu/$name" 2>/dev/null |
    sed -n '1s/:.*//p' || true)")
done
for package in "${packages[@]}"; do
  cp "/usr/share/doc/$package/copyright" "$licences/$package.txt"
done
# Debian's files refer to the common licences in place of quoting them.
grep -ohE '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$licences"/*.txt | sort -u |
  while read -r file; do
    if [[ -f $file ]]; then cp "$file" "$licences/"; fi
  done
mkdir -p "$folder"
wheel pack --dest-dir "$folder" "$tree" >&2
