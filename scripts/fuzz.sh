#!/usr/bin/env bash
# Usage: scripts/fuzz.sh [--seconds N] [tuned|onnx|tflite|numpy|json]...
#        scripts/fuzz.sh --damage COPIES FILE...
# Runs the fuzzers, by default all, under the address and undefined-behaviour sanitizers.
# Without --seconds, each makes a short, seeded run. With it, each takes N seconds of CPU time and
# goes on from build/fuzz/corpus. An input that fails is saved in build/fuzz/findings.
# --damage loads COPIES damaged copies of each ONNX, TFLite or .tuned FILE.

# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

all=(tuned onnx tflite numpy json)
folder=$build/fuzz
seconds=
case ${1-} in
  -h | --help) usage 0 ;;
  --damage) (($# > 2)) || usage 2 ;;
  --seconds)
    [[ ${2-} =~ ^[1-9][0-9]*$ ]] || usage 2
    seconds=$2
    shift 2
    ;;&
  *) for name in "$@"; do [[ " ${all[*]} " == *" $name "* ]] || usage 2; done ;;
esac

# llvm-22 has the symbolizer for the sanitizers' reports.
install_packages libclang-rt-22-dev llvm-22
install_project_python
build_project tune tune-run tune-translate
# The flags are those of scripts/test.sh, so ccache has all but the parsers.
configure "$folder" asan -DTUNE_BUILD_TESTS=OFF -DTUNE_BUILD_FUZZERS=ON
cmake --build "$folder" --target fuzzers

export ASAN_OPTIONS=handle_abort=1:malloc_context_size=5 UBSAN_OPTIONS=print_stacktrace=1
if [[ ${1-} == --damage ]]; then
  exec "$folder/bin/damage-models" "${@:2}"
fi

step "Writing seeds"
rm -rf "$folder/seeds" "$folder/short"
TUNE_BIN=$build/bin TUNE_CACHE_DIR=$folder/cache "$venv/bin/python" -B \
  "$root/test/fuzz/seeds.py" "$folder/seeds"

(($#)) || set -- "${all[@]}"
for name in "$@"; do
  step "Fuzzing $name"
  if [[ -n $seconds ]]; then
    export TUNE_FUZZ_CPU_SECONDS=$seconds
    corpus=$folder/corpus/$name
    options=()
  else
    corpus=$folder/short/$name
    options=(-seed=1 -runs=10000)
  fi
  mkdir -p "$corpus" "$folder/findings"
  # The fuzzers time each input themselves, in CPU time. The timeout is for deadlocks.
  "$folder/bin/fuzz-$name" "${options[@]}" -max_len=8192 -timeout=600 -verbosity=0 \
    -print_final_stats=1 "-artifact_prefix=$folder/findings/$name-" "$corpus" "$folder/seeds/$name"
done
