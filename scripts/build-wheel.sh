#!/usr/bin/env bash
# Usage: scripts/build-wheel.sh [FOLDER [SOURCE]]
# Builds the Python package's wheel into FOLDER (by default, build/dist), from this checkout
# or from a SOURCE that pip takes. It is built with conda-forge's packages on every system, so
# it runs from glibc 2.28 on. It holds every library that is not part of any Linux, and the
# licences of all that is in it.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case $#:${1-} in
  1:-h | 1:--help) usage 0 ;;
  0: | [12]:[!-]*) ;;
  *) usage 2 ;;
esac
folder=${1-$build/dist}

# What is linked statically, or is all in headers.
static_packages=(cli11 flatbuffers hdf5 llvmdev mlir nlohmann_json xxhash)

dependencies='conda-forge'
use_conda
# See TUNE_MODULE_CXX_HEADERS in python/wheel/CMakeLists.txt.
install_conda "$conda/old-headers" <<<libstdcxx-devel_linux-64=10
headers=$(find "$conda/old-headers" -name cxxabi.h -printf %h)
tools=$conda/wheel-tools
install_python "$tools" "$root/scripts/wheel-requirements.txt"
PATH=$tools/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

step "Building the wheel"
settings=(
  "-Ccmake.define.TUNE_MODULE_CXX_HEADERS=$headers;$headers/x86_64-conda-linux-gnu"
  # MLIR needs a newer libstdc++ than such a system has. The libraries' interfaces are in C.
  "-Ccmake.define.CMAKE_SHARED_LINKER_FLAGS=-fuse-ld=lld -static-libstdc++"
)
(($# == 2)) || settings+=("-Cbuild-dir=$build/wheel")
pip wheel --disable-pip-version-check --no-deps --wheel-dir "$work/plain" "${settings[@]}" \
  "${2-$root}" >&2
auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$work/repaired" \
  "$work"/plain/*.whl >&2
wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl >&2
tree=$(echo "$work"/unpacked/*)

# Clang adds its environment to the paths where each file looks for libraries.
for file in "$tree"/tune_mlir/{*.so,bin/*,lib/*}; do
  paths=$(patchelf --print-rpath "$file" | tr : '\n' | sed -n '/^[$]ORIGIN/p' | paste -sd :)
  patchelf --remove-rpath "$file"
  [[ -z $paths ]] || patchelf --force-rpath --set-rpath "$paths" "$file"
done

step "Adding the licences"
licences=$(echo "$tree"/*.dist-info)/licenses
# add_licences PATTERN: those of the package whose record has a line that matches.
add_licences() {
  local record package
  record=$(grep -lE "$1" "$conda"/*/conda-meta/*.json | sed -n 1p)
  package=$(basename "$record" .json)
  cp -rT "$(find "$conda/pkgs" -type d -path "*/$package/info/licenses" -print -quit)" \
    "$licences/${package%-*-*}"
}
for package in "${static_packages[@]}"; do
  add_licences "\"name\": \"$package\""
done
for library in "$tree"/tune_mlir.libs/*; do
  # auditwheel puts a hash into each name.
  add_licences "\"lib/$(basename "$library" | sed -E 's/(-[0-9a-f]{8})+\.so/.so/')\""
done
cp -rT "$conda_env"/share/onnx/onnx-*.dist-info/licenses "$licences/onnx"
cp -r "$conda_env/share/licenses/libstdc++" "$licences/"
mkdir -p "$folder"
wheel pack --dest-dir "$folder" "$tree" >&2
