#!/usr/bin/env bash
# Usage: scripts/test.sh [--full]
# Installs what is missing, builds, and runs the tests and the demo; then tests the
# runtime alone, under sanitizers and on an emulated AArch64. --full adds
# builds with g++ and with assertions, the fuzzers, the Debian package, the wheel, and the linters on every file.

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

# test_preset NAME [OPTION...]: builds and tests in build/NAME.
test_preset() {
  configure "$build/$1" "$@"
  cmake --build "$build/$1"
  run_tests "$build/$1"
}

# test_demo_on_arm FILE CPU SET...: the emulated CPU must have just these instruction sets, and
# on each that int8 file of the demo must give the bits that it gives here.
test_demo_on_arm() {
  step "Running the demo's $1 on an emulated $2"
  local model=$build/demo/$1 digest
  digest=$("$build/test/unit/DigestOutputs" "$model" | cut -d ' ' -f 2 | uniq)
  qemu-aarch64 -cpu "$2" -L /usr/aarch64-linux-gnu "$build/aarch64/test/unit/DigestOutputs" "$model" |
    diff <(printf "%s $digest\n" "${@:3}") -
}

# Tunes the demo's model with an emulated CPU as the device.
test_arm_as_device() {
  step "Tuning for an emulated neoverse-n1"
  local work=$build/demo device
  printf -v device '%q ' qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu "$build/aarch64/bin/tune-run"
  "$build/bin/tune" compile "$root/examples/fashion-mnist/model.onnx" -o "$work/arm.tuned" \
    --calibration "$work/calibration.npz" --routines cpu:qint8 --device "$device" --no-cache
  "$build/bin/tune" inspect "$work/arm.tuned" | grep 'tuned for neondot:'
  test_demo_on_arm arm.tuned neoverse-n1 portable neon neondot
}

if on_debian; then
  # llvm-22 has the symbolizer for the sanitizers' reports.
  install_packages git googletest libclang-rt-22-dev libstdc++-12-dev-arm64-cross llvm-22 qemu-user
  install_packages make pkgconf
elif $full; then
  echo "error: --full needs Debian 12's packages" >&2
  exit 1
fi
install_project_python
build_project all
run_tests "$build"
"$root/scripts/demo.sh" --max-accuracy-drop 1

test_preset asan
TUNE_TEST_ONE_IN=$($full && echo 1 || echo 8) test_preset tsan
if ! on_debian; then
  step "All tests passed but those on an emulated AArch64, which need Debian 12's packages"
  exit 0
fi
TUNE_TEST_ONE_IN=4 test_preset aarch64
test_demo_on_arm int8.tuned cortex-a53 portable neon
test_demo_on_arm int8.tuned neoverse-n1 portable neon neondot
test_demo_on_arm int8.tuned max portable neon neondot neoni8mm
test_arm_as_device

if $full; then
  install_packages g++
  test_preset gcc
  # Each file must compile by itself, and the compiler's indices be in bounds.
  test_preset dev "-DTUNE_TEST_PYTHON=$venv/bin/python" -DTUNE_BUILD_PYTHON=ON
  "$root/scripts/fuzz.sh"
  "$root/scripts/test-package.sh"
  "$root/scripts/test-wheel.sh"
  "$root/scripts/lint.sh" --all
fi
step "All tests passed"
