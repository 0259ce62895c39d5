#!/usr/bin/env bash
# Usage: scripts/test.sh [--full]
# Installs what is missing, builds, and runs the tests and the demo; then tests the
# runtime alone, under sanitizers and on an emulated AArch64. --full adds
# a build with g++, the fuzzers, the Debian package, the wheel, and the linters on every file.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case $#:${1-} in
  0:) full=false ;;
  1:--full) full=true ;;
  1:-h | 1:--help) usage 0 ;;
  *) usage 2 ;;
esac

run_tests() {
  step "Testing $1"
  ctest --test-dir "$1" --output-on-failure --no-tests=error -j "$(nproc)"
}

# test_runtime NAME OPTION...: builds and tests all but the compiler, in build/NAME.
test_runtime() {
  local folder=$build/$1
  shift
  configure "$folder" -DTUNE_BUILD_COMPILER=OFF "$@"
  cmake --build "$folder"
  run_tests "$folder"
}

# test_sanitized NAME SANITIZERS [OPTION...]. These flags keep assertions, and compile quickly.
test_sanitized() {
  test_runtime "$1" "-DTUNE_SANITIZE=$2" "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -g1" "${@:3}"
}

# test_demo_on_arm CPU SET...: the emulated CPU must have just these instruction sets, and
# on each the demo's int8 file must give the bits that it gives here.
test_demo_on_arm() {
  step "Running the demo's file on an emulated $1"
  local model=$build/demo/int8.tuned digest
  digest=$("$build/test/unit/DigestOutputs" "$model" | cut -d ' ' -f 2 | uniq)
  qemu-aarch64 -cpu "$1" -L /usr/aarch64-linux-gnu "$build/aarch64/test/unit/DigestOutputs" "$model" |
    diff <(printf "%s $digest\n" "${@:2}") -
}

# llvm-22 has the symbolizer for the sanitizers' reports.
install_packages git googletest libclang-rt-22-dev libstdc++-12-dev-arm64-cross llvm-22 qemu-user
install_packages make pkgconf
install_project_python
build_project all
run_tests "$build"
"$root/scripts/demo.sh" --max-accuracy-drop 1

test_sanitized asan address,undefined
TUNE_TEST_ONE_IN=$($full && echo 1 || echo 8) test_sanitized tsan thread -DTUNE_BUILD_TOOLS=OFF
TUNE_TEST_ONE_IN=4 test_runtime aarch64 --toolchain "$root/cmake/AArch64Toolchain.cmake" \
  -DTUNE_BUILD_TOOLS=OFF -DTUNE_GOOGLETEST_SOURCE=/usr/src/googletest
test_demo_on_arm cortex-a53 portable neon
test_demo_on_arm neoverse-n1 portable neon neondot
test_demo_on_arm max portable neon neondot neoni8mm

if $full; then
  install_packages g++
  test_runtime gcc -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ -DCMAKE_EXE_LINKER_FLAGS= \
    -DCMAKE_SHARED_LINKER_FLAGS= -DTUNE_BUILD_TOOLS=OFF
  "$root/scripts/fuzz.sh"
  "$root/scripts/test-package.sh"
  "$root/scripts/test-wheel.sh"
  "$root/scripts/lint.sh" --all
fi
step "All tests passed"
