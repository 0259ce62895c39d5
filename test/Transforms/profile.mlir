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
// ISA: tune.target = {isa = "portable", threads = 1 : i64}

!t = tensor<1x8xf32>
#r = array<f32: -1.0, 1.0>

// BOTH: tune.quantize_timings = [{ns = {{.*}} threads = 2 : i64}
func.func @main(%x: !t {tune.range = #r}) -> !t {
  // Equal layers share their timings.
  // ALL: "a" {{.*}}tune.timings = [{ns = [[NS:[0-9]+]] : i64
  // BOTH-SAME: routine = "cpu{{/[a-z0-9_]+}}"}{{.*}}"cpu:qint8{{/[a-z0-9_]+}}"}{{.*}}writes_f32
  // ALL-NEXT: "b" {{.*}}tune.timings = [{ns = [[NS]] : i64

  // With int8 alone, "a" can only write u8 and "b" only f32.
  // INT8: "a"
  // INT8-NOT: "cpu/
  // INT8-NOT: writes_f32
  // INT8: "b"
  // INT8-NOT: "cpu/
  // INT8: writes_f32
  %a = tune.unary "a" %x activation hard_swish {tune.range = #r} : (!t) -> !t
  %b = tune.unary "b" %a activation hard_swish {tune.range = #r} : (!t) -> !t

  // INT8: "no range" {{.*}} routine = "cpu/
  // INT8-NOT: qint8
  %c = tune.unary "no range" %b activation sigmoid : (!t) -> !t
  return %c : !t
}
