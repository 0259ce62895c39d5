#!/usr/bin/env bash
# Usage: scripts/demo.sh [--max-accuracy-drop POINTS]
# Installs what is missing, builds tune, quantizes the bundled Fashion-MNIST classifier,
# and prints its speed, size and accuracy before and after. With the option, fails if
# int8 loses more accuracy than that.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case $#:${1-} in
  0: | 2:--max-accuracy-drop) ;;
  1:-h | 1:--help) usage 0 ;;
  *) usage 2 ;;
esac

example=$root/examples/fashion-mnist
data=()
if on_debian; then
  install_packages dataset-fashion-mnist
else
  data=(--data "$example/subset")
fi
install_project_python
build_project tune tune-run

work=$build/demo
if [[ ! $work/test.npz -nt $example/fashion_mnist.py ]]; then
  "$venv/bin/python" "$example/fashion_mnist.py" "$work" "${data[@]}"
fi

step "Compiling in float"
"$build/bin/tune" compile "$example/model.onnx" -o "$work/float.tuned"

step "Compiling in int8"
"$build/bin/tune" compile "$example/model.onnx" -o "$work/int8.tuned" \
  --calibration "$work/calibration.npz" --routines cpu:qint8

step "Running both on the test images"
"$venv/bin/python" "$example/compare.py" "$work/float.tuned" "$work/int8.tuned" \
  --samples "$work/test.npz" --runner "$build/bin/tune-run" "$@"
