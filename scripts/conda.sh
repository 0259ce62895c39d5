# shellcheck shell=bash
# Takes the compiler and libraries from conda-forge, without root. setup.sh sources it.

# shellcheck disable=SC2154 # setup.sh sets root.
conda=$root/.conda
conda_env=$conda/env

# install_conda FOLDER [FUNCTION]: makes an environment of the packages on standard input, unless
# it is there. FUNCTION stands in for create_environment.
install_conda() {
  local folder=$1 create=${2-create_environment} packages
  mapfile -t packages < <(sed -E '/^(#|$)/d')
  [[ -f $folder/installed.txt && $(<"$folder/installed.txt") == "${packages[*]}" ]] && return 0
  [[ -x $conda/micromamba/bin/micromamba ]] || command -v micromamba >/dev/null || install_micromamba
  step "Installing packages from conda-forge into $folder"
  rm -rf "$folder"
  "$create" "$folder" "${packages[@]}" >&2
  echo "${packages[*]}" >"$folder/installed.txt"
}

# Any conda client can fetch micromamba, and PyPI has one.
install_micromamba() {
  step "Installing micromamba into $conda"
  if ! python3 -m venv "$conda/rattler" >&2; then
    echo "error: conda-forge's packages need micromamba on PATH, or a python3 with venv" >&2
    exit 1
  fi
  "$conda/rattler/bin/python" -m pip install -q --disable-pip-version-check 'py-rattler>=0.20,<1' >&2
  "$conda/rattler/bin/python" - "$conda" >&2 <<'END'
import asyncio, sys, rattler
system = rattler.VirtualPackage.detect()
found = asyncio.run(rattler.solve(["conda-forge"], ["micromamba>=2"], virtual_packages=system))
asyncio.run(rattler.install(found, sys.argv[1] + "/micromamba", show_progress=False))
END
  rm -rf "$conda/rattler"
}

# The downloads stay in the checkout, where scripts/build-wheel.sh finds their licences.
run_micromamba() {
  PATH=$PATH:$conda/micromamba/bin MAMBA_ROOT_PREFIX=$conda CONDA_PKGS_DIRS=$conda/pkgs \
    micromamba "$@" --override-channels --channel conda-forge
}

# create_environment FOLDER PACKAGE...
create_environment() {
  run_micromamba create --quiet --yes --prefix "$@"
}

create_build_environment() {
  local mlir
  mlir=$(printf '%s\n' "$@" | grep '^mlir=')
  if run_micromamba search --json "libmlir22=${mlir#*=}" | grep '"url"' >/dev/null; then
    create_environment "$@"
  else
    create_environment "${@/#mlir=/llvmdev=}"
    add_mlir_without_its_library "$1" "$mlir"
  fi
  # The docs use Debian's name.
  ln -sf mlir-opt "$1/bin/mlir-opt-22"
  # The packages of ONNX's C++ library need a newer protobuf, so its schema is compiled instead.
  "$1/bin/python" -m pip install -q --disable-pip-version-check --no-deps \
    --target "$1/share/onnx" 'onnx~=1.24.0'
}

# A partial mirror may have the package mlir but not libmlir22, on which it depends. That holds
# libMLIR.so, which is only the archives of mlir linked together, and mlir-runner's libraries.
add_mlir_without_its_library() {
  local lib=$1/lib url archives
  url=$(run_micromamba search --json "$2" | sed -n 's/.*"url": *"\([^"]*\)".*/\1/p' | sort | tail -1)
  if [[ -z $url ]]; then
    echo "error: conda-forge has no $2 for this machine"
    exit 1
  fi
  echo "warning: this channel lacks libmlir22, so libMLIR.so is linked here," \
    "and the tests that need libmlir_c_runner_utils.so will fail"
  create_environment "$conda/mlir" --no-deps "$url"
  cp -al "$conda"/mlir/{bin,include,lib} "$1"
  mapfile -t archives < <(printf '%s\n' "$lib"/libMLIR*.a | grep -vE '/libMLIR(CAPI|TableGen|Tblgen)')
  "$1/bin/clang++" -shared -fuse-ld=lld -o "$lib/libMLIR.so.22.1" -Wl,-soname,libMLIR.so.22.1 \
    -Wl,--whole-archive "${archives[@]}" -Wl,--no-whole-archive -lLLVM -pthread -Wl,-z,defs
  ln -s libMLIR.so.22.1 "$lib/libMLIR.so"
  # CMake would insist on every file of both packages.
  sed -i '/_cmake_import_check_targets mlir_/d' "$lib"/cmake/mlir/MLIRTargets-*.cmake
}

# Installs what builds and tests need, and makes this shell use it.
use_conda() {
  if [[ $(uname -m) != x86_64 ]]; then
    echo "error: the scripts know conda-forge's packages for x86-64 only;" \
      "see docs/development.md to build by hand" >&2
    exit 1
  fi
  install_conda "$conda_env" create_build_environment <"$root/scripts/conda-packages.txt"
  export PATH=$conda_env/bin:$conda_env/libexec/llvm:$PATH
  export CMAKE_PREFIX_PATH=$conda_env LLVM_PREFIX=$conda_env
  export TUNE_ONNX_PROTO=$conda_env/share/onnx/onnx/onnx-ml.proto
}
