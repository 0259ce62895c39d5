// RUN: tune-opt %s --pass-pipeline='builtin.module(tune-profile{routines=cpu,cpu:qint8 threads=2})' \
// RUN:   | FileCheck %s --check-prefixes=BOTH,ALL
// RUN: tune-opt %s --tune-profile=routines=cpu \
// RUN:   | FileCheck %s --check-prefix=ALL --implicit-check-not=qint8
// RUN: tune-opt %s --tune-profile=routines=cpu:qint8 | FileCheck %s --check-prefix=INT8
// RUN: env TUNE_MAX_ISA=portable tune-opt %s --tune-profile | FileCheck %s --check-prefix=ISA
// RUN: not tune-opt %s --tune-profile=routines=cpu:int8 2>&1 | FileCheck %s --check-prefix=TYPO
// RUN: not tune-opt %s --tune-profile=threads=0 2>&1 | FileCheck %s --check-prefix=THREADS

// TYPO: unknown precision 'cpu:int8' {{.*}} did you mean 'cpu:qint8'?
// THREADS: threads is 0, expected 1 to
// ISA: tune.target = #tune.target<isa = "portable", threads = 1 : i64>

// RUN: not env TUNE_MAX_ISA=abacus tune-opt %s --tune-profile 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: {{.*}}abacus
// RUN: tune-opt %s --tune-profile='routines=cpu cache-dir=%s/cache' 2>&1 | FileCheck %s --check-prefix=CACHE
// CACHE: warning: timings are not cached
// RUN: tune-opt %S/Inputs/quantized.mlir --tune-profile 2>&1 | FileCheck %s --check-prefix=QUANTIZED
// QUANTIZED: warning: 'main' is already quantized; tune-profile leaves it

!t = tensor<1x8xf32>
#r = #tune.range<min = -1.0, max = 1.0>

// BOTH: tune.quantize_timings = [#tune.timing<{{.*}} threads = 2 : i64>
func.func @main(%x: !t {tune.range = #r}) -> !t {
  // Equal layers share their timings.
  // ALL: "a" {{.*}}tune.timings = [#tune.timing<[[FIRST:routine = "cpu/[^>]+]]>
  // BOTH-SAME: routine = "cpu:qint8{{/[a-z0-9_]+}}"{{(, parameters = [^}]+})?}}, ns = {{.*}}writes_f32 = true
  // ALL-NEXT: "b" {{.*}}tune.timings = [#tune.timing<[[FIRST]]>

  // With int8 alone, "a" can only write u8 and "b" only f32.
  // INT8: "a"
  // INT8-NOT: "cpu/
  // INT8-NOT: writes_f32
  // INT8: "b"
  // INT8-NOT: "cpu/
  // INT8: writes_f32
  %a = tune.unary "a" %x activation hard_swish {tune.range = #r} : (!t) -> !t
  %b = tune.unary "b" %a activation hard_swish {tune.range = #r} : (!t) -> !t

  // INT8: "no range" {{.*}}<routine = "cpu/
  // INT8-NOT: qint8
  %c = tune.unary "no range" %b activation sigmoid : (!t) -> !t
  return %c : !t
}
