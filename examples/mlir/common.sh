# shellcheck shell=bash
# Shared by the examples, which take the prefix where tune is installed, and
# write into the working directory.

set -euo pipefail

if (($# != 1)); then
  echo "usage: $0 PREFIX" >&2
  exit 2
fi
prefix=$(cd "$1" && pwd)
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
llvm=${LLVM_PREFIX:-/usr/lib/llvm-22}

# with_tune PASSES: runs our passes on standard input, in the stock mlir-opt.
with_tune() {
  "$llvm/bin/mlir-opt" --load-dialect-plugin="$prefix/lib/libTunePlugin.so" \
    --pass-pipeline="builtin.module($1)"
}

# run FILE: joins the model to the host program, lowers both with upstream passes, and runs them.
run() {
  sed '/^module {$/,/^}$/{/^[m}]/d}' "$here/host.mlir" "$1" |
    "$llvm/bin/mlir-opt" --pass-pipeline="$(<"$here/to-llvm.txt")" |
    "$llvm/bin/mlir-runner" --entry-point-result=void \
      --shared-libs="$llvm/lib/libmlir_c_runner_utils.so,$prefix/lib/libtune_runtime.so"
}

# compare EXPECTED ACTUAL DB: fails unless two runs' outputs have that SQNR or more.
compare() {
  paste -d, "$1" "$2" | awk -F, -v name="$2" -v least="$3" '
    NF != 4 || /nan|inf/ { broken = 1 }
    { signal += $1 * $1; noise += ($1 - $3) ^ 2 }
    END {
      if (broken || signal == 0) exit 1
      sqnr = 10 * log(signal / (noise + signal * 1e-12)) / log(10)
      printf "%s: %d values, SQNR %.1f dB\n", name, NR, sqnr
      exit sqnr < least
    }'
}
