# shellcheck shell=bash
# Set-up shared by the other scripts, which source it. Each step is skipped once done.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$root/.venv

# shellcheck source=scripts/conda.sh
source "$root/scripts/conda.sh"

build_packages=(
  ccache clang-22 cmake lld-22 ninja-build
  libmlir-22-dev llvm-22-dev llvm-22-tools mlir-22-tools libzstd-dev zlib1g-dev
  flatbuffers-compiler libflatbuffers-dev libxxhash-dev
  libcli11-dev libonnx-dev libprotobuf-dev libzip-dev nlohmann-json3-dev
  libexif-dev libhdf5-dev libjpeg-dev libpng-dev libutf8proc-dev
  libclang-rt-22-dev libgmock-dev libgtest-dev python3-dev
)

step() {
  printf '\n== %s\n' "$*" >&2
}

# Prints the calling script's opening comment, and exits with the given status.
usage() {
  sed -n '2,/^$/s/^# \?//p' "$0" >&$(($1 == 0 ? 1 : 2))
  exit "$1"
}

# missing_packages NAME...: prints those Debian packages that are not installed.
missing_packages() {
  local package
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
      echo "$package"
    fi
  done
}

has_debian_12() {
  grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release && command -v apt-get >/dev/null
}

# Prints where the dependencies of the build in FOLDER came from, if there is one.
dependencies_of() {
  [[ -f $1/CMakeCache.txt ]] || return 0
  if grep -qF "$conda_env/" "$1/CMakeCache.txt"; then echo conda-forge; else echo debian; fi
}

default_dependencies() {
  if has_debian_12 && { ((EUID == 0)) || command -v sudo >/dev/null; } ||
    [[ -z $(missing_packages "${build_packages[@]}") ]]; then
    echo debian
  else
    echo conda-forge
  fi
}

dependencies=${TUNE_DEPENDENCIES:-$(dependencies_of "$build")}
dependencies=${dependencies:-$(default_dependencies)}
if [[ $dependencies != debian && $dependencies != conda-forge ]]; then
  echo "error: TUNE_DEPENDENCIES is '$dependencies', expected debian or conda-forge" >&2
  exit 2
fi

on_debian() {
  [[ $dependencies == debian ]]
}

# install_packages NAME...: installs those Debian packages that are missing.
install_packages() {
  local missing as_root=()
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0

  if ! has_debian_12; then
    echo "error: this needs Debian 12, for the packages ${missing[*]}" >&2
    exit 1
  fi
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "error: there is no sudo, so install these as root: ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  step "Installing ${missing[*]}"
  # LLVM 22 is in Debian's security archive, which a root made by debootstrap does not list.
  # Then it is added for this install alone.
  local apt=(apt-get) sources=
  if ! grep -rqs '^[^#]*bookworm-security' /etc/apt/sources.list /etc/apt/sources.list.d; then
    sources=$(mktemp --suffix=.list)
    cat /etc/apt/sources.list >"$sources" 2>/dev/null || true
    printf '\ndeb http://deb.debian.org/debian-security bookworm-security main\n' >>"$sources"
    apt+=(-o "Dir::Etc::SourceList=$sources")
  fi
  # An unrelated repository that is down must not stop us: the install says what it lacks.
  "${as_root[@]}" "${apt[@]}" update -qq >&2 || true
  local status=0
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    "${apt[@]}" install -y -qq --no-install-recommends "${missing[@]}" >&2 || status=$?
  rm -f "$sources"
  if ((status != 0)); then
    echo "error: apt failed; with TUNE_DEPENDENCIES=conda-forge, the demo and tests need no apt" >&2
    exit "$status"
  fi
}

# install_python FOLDER REQUIREMENTS: makes or updates a virtual environment.
install_python() {
  local folder=$1 requirements=$2 python=/usr/bin/python3
  cmp -s "$requirements" "$folder/installed.txt" && return 0
  if on_debian; then
    install_packages ca-certificates python3-venv
  else
    use_conda
    python=$conda_env/bin/python
  fi
  step "Installing Python packages into $folder"
  "$python" -m venv "$folder"
  "$folder/bin/python" -m pip install -q --disable-pip-version-check -r "$requirements" >&2
  cp "$requirements" "$folder/installed.txt"
}

# configure FOLDER PRESET OPTION...: runs CMake, unless it last ran there in the same way.
configure() {
  local folder=$1
  local options=(-S "$root" -B "$folder" --preset "${@:2}")
  local stamp=$folder/configured.txt
  [[ -f $folder/build.ninja && -f $stamp && $(<"$stamp") == "${options[*]}" &&
    $stamp -nt $root/CMakePresets.json ]] && return 0
  step "Configuring $folder"
  cmake --log-level=WARNING "${options[@]}" >&2
  echo "${options[*]}" >"$stamp"
}

install_build_packages() {
  if on_debian; then install_packages "${build_packages[@]}"; else use_conda; fi
}

# build_project [TARGET...]: builds into build/; without a target, everything.
build_project() {
  local before
  before=$(dependencies_of "$build")
  if [[ ${before:-$dependencies} != "$dependencies" ]]; then
    echo "error: $build has its dependencies from $before; remove it and $venv to change that" >&2
    exit 1
  fi
  install_build_packages
  install_project_python
  configure "$build" release "-DTUNE_TEST_PYTHON=$venv/bin/python" -DTUNE_BUILD_PYTHON=ON
  step "Building"
  cmake --build "$build" --target "${@:-all}" >&2
}

install_project_python() {
  install_python "$venv" "$root/scripts/requirements.txt"
}
