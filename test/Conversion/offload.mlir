// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: tune-opt %s --tune-offload='output=a save-recipe=recipes' --tune-partition | FileCheck %s
// RUN: tune-opt %s --tune-offload='output=b recipe=recipes' -o offloaded.mlir
// RUN: cmp a/subgraph1.tuned b/subgraph1.tuned
// RUN: mlir-opt offloaded.mlir -o /dev/null
// RUN: tune-opt %s --tune-offload='output=100%% recipe=recipes' -o offloaded.mlir
// RUN: cmp a/subgraph1.tuned 100%%/subgraph1.tuned
// RUN: not tune-opt %s --pass-pipeline='builtin.module(func.func(tune-pipeline))' 2>&1 | FileCheck %s --check-prefix=NESTED
// NESTED: tune-pipeline runs on 'builtin.module', not on 'func.func'
// RUN: tune inspect a/subgraph1.tuned | FileCheck %s --check-prefix=FILE
// FILE: tanh_0

// CHECK: func.func private @second(%arg0: tensor<2x3xf32>) -> tensor<2x3xf32> attributes {no_inline}
// CHECK-NEXT: bufferization.to_buffer %arg0 read_only : tensor<2x3xf32> to memref<2x3xf32>
// CHECK: arith.constant 6 : i64
// CHECK: %[[TOTAL:.*]] = arith.constant 2 : i32
// CHECK-NEXT: %[[ID:.*]] = arith.constant 1 : i32
// CHECK: llvm.call @tune_subgraph_call(%[[TOTAL]], %[[ID]],
// CHECK: cf.assert {{.*}}, "subgraph 1 did not run"
// CHECK: llvm.func @tune_subgraph_call(i32, i32, i32, i32, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> i32
!t = tensor<2x3xf32>
func.func private @second(%x: !t) -> !t attributes {tune.subgraph = 1} {
  %0 = tosa.tanh %x : (!t) -> !t
  return %0 : !t
}
func.func private @first(%x: !t) -> !t attributes {tune.subgraph = 0} {
  %0 = tosa.exp %x : (!t) -> !t
  return %0 : !t
}

// A failure leaves no file, not even of the subgraphs that compiled.
// RUN: rm recipes/subgraph1.json
// RUN: not tune-opt %s --tune-offload='output=c recipe=recipes' 2>&1 | FileCheck %s --check-prefix=FAILED
// RUN: rmdir c
// FAILED: subgraph1.json
// FAILED: subgraph 1 did not compile

// RUN: not tune-opt %s --tune-offload 2>&1 | FileCheck %s --check-prefix=OUTPUT
// OUTPUT: tune-offload needs output=FOLDER
// RUN: not tune-opt %s --tune-offload='output=c no-budget min-sqnr=20' 2>&1 | FileCheck %s --check-prefix=BUDGET
// RUN: not tune-opt %s --pass-pipeline='builtin.module(tune-pipeline{no-budget min-sqnr=20})' 2>&1 | FileCheck %s --check-prefix=BUDGET
// BUDGET: 'no-budget' contradicts 'min-sqnr'
// RUN: not tune-opt %s --tune-offload='output=c data=records' 2>&1 | FileCheck %s --check-prefix=DATA
// DATA: 'records/subgraph0' does not exist; run the host program with TUNE_RECORD_DIR=records
// RUN: sed 's/subgraph = 1/subgraph = 2/' %s | not tune-opt --tune-offload=output=c 2>&1 | FileCheck %s --check-prefix=GAP
// GAP: found subgraph 2, but no subgraph 1
// RUN: sed 's/2x3xf32/2x3xf16/' %s | not tune-opt --tune-offload=output=c 2>&1 | FileCheck %s --check-prefix=TYPE
// TYPE: subgraph 'first' must have a body, inputs and outputs, all of them f32
// RUN: tune-opt offloaded.mlir --tune-offload=output=c 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: warning: there is no subgraph to offload
// RUN: not tune-opt %s --tune-offload='output=c effort=low' 2>&1 | FileCheck %s --check-prefix=EFFORT
// EFFORT: 'low', expected normal or high
// RUN: not tune-opt %s --tune-offload='output=c method=mse' 2>&1 | FileCheck %s --check-prefix=METHOD
// METHOD: 'method' has no effect without 'data'
// RUN: not tune-opt %s --tune-offload=output=offloaded.mlir/c 2>&1 | FileCheck %s --check-prefix=FOLDER
// FOLDER: cannot write to 'offloaded.mlir/c
// RUN: sed 's/subgraph = 1/subgraph = 0/' %s | not tune-opt --tune-offload=output=c 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: two functions are subgraph 0
// RUN: sed 's/no_inline/tune.subgraph = 0/' offloaded.mlir | sed '/@first/s/subgraph = 0/subgraph = 1/' \
// RUN:   | not tune-opt --tune-offload=output=c 2>&1 | FileCheck %s --check-prefix=AGAIN
// AGAIN: all subgraphs must be offloaded at once
