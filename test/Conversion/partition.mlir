// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-partition=explain | FileCheck %s
// RUN: tune-opt %s -split-input-file --tune-partition --tune-partition | FileCheck %s
// RUN: tune-opt %s -split-input-file --tune-partition='keep=tosa.exp min-ops=2' | FileCheck %s --check-prefix=FEWER
// RUN: not tune-opt %s -split-input-file --tune-partition=keep=exp 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: 'keep' has 'exp', expected an op of the tosa or tune dialect
// RUN: not tune-opt %s -split-input-file --tune-partition=min-ops=0 2>&1 | FileCheck %s --check-prefix=LEAST
// LEAST: 'min-ops' is 0, expected 1 or more
// RUN: tune-opt %s -split-input-file --tune-partition='keep=tosa.exp min-ops=2 explain' 2>&1 | FileCheck %s --check-prefix=WHY
// WHY: remark: left to the host: 'tosa.exp' is in 'keep'
// WHY: remark: left to the host: its region has fewer ops than 'min-ops'

// The sum cannot join the first region, since the foreign op lies between them.
// Each region has its own copy of the constant.
// CHECK-LABEL: @around
// CHECK-NEXT: %[[A:.*]] = call @subgraph0(%arg0)
// CHECK-NEXT: %[[B:.*]] = math.atan %[[A]]
// CHECK-NEXT: %[[C:.*]] = call @subgraph1(%[[A]], %[[B]])
// CHECK-NEXT: return %[[C]]
// CHECK: func.func private @subgraph0({{.*}}) -> tensor<4xf32> attributes {tune.subgraph = 0 : i64}
// CHECK-NEXT: tosa.exp
// CHECK-NEXT: tosa.const
// CHECK-NEXT: tosa.sin
// CHECK-NEXT: tosa.sub
// CHECK: func.func private @subgraph1({{.*}}tune.subgraph = 1
// CHECK-NEXT: tosa.add
// CHECK-NEXT: tosa.const
// FEWER-LABEL: @around
// FEWER: tosa.exp
// FEWER-NEXT: tosa.sub
// FEWER-NEXT: math.atan
// FEWER-NEXT: call @subgraph0
!t = tensor<4xf32>
func.func @around(%x: !t) -> !t {
  %c = "tosa.const"() {values = dense<2.0> : !t} : () -> !t
  %k = tosa.sin %c : (!t) -> !t
  %0 = tosa.exp %x : (!t) -> !t
  %1 = tosa.sub %0, %k : (!t, !t) -> !t
  %2 = math.atan %1 : !t
  %3 = tosa.add %1, %2 : (!t, !t) -> !t
  %4 = tosa.sub %3, %k : (!t, !t) -> !t
  %unread = tosa.cos %x : (!t) -> !t
  return %4 : !t
}

// -----

// A foreign op beside the region does not split it, and calls keep their order.
// CHECK-LABEL: @beside
// CHECK-NEXT: math.atan
// CHECK-NEXT: %[[R:.*]]:2 = call @subgraph0
// CHECK-NEXT: call @print(%[[R]]#0)
// CHECK-NEXT: call @print(%arg0)
// CHECK-NEXT: return %[[R]]#1
!t = tensor<4xf32>
func.func private @print(!t)
func.func @beside(%x: !t) -> !t {
  %0 = tosa.exp %x : (!t) -> !t
  call @print(%0) : (!t) -> ()
  call @print(%x) : (!t) -> ()
  %1 = math.atan %x : !t
  %2 = tune.binary "sum" add %0, %1 : (!t, !t) -> !t
  return %2 : !t
}

// -----

// CHECK-LABEL: @only_floats_cross
// CHECK-NEXT: tosa.cast
// CHECK-NEXT: call @subgraph0
// CHECK-NEXT: tosa.argmax
// CHECK-NEXT: tosa.clz
// CHECK: func.func private @subgraph0
// CHECK-NEXT: tosa.greater
// CHECK-NEXT: tosa.select
!t = tensor<2x4xf32>
func.func @only_floats_cross(%x: !t, %n: tensor<2x4xi32>) -> tensor<2xi32> {
  // expected-remark @+1 {{left to the host: a tensor that is not f32 would cross a subgraph's border}}
  %0 = tosa.cast %n : (tensor<2x4xi32>) -> !t
  %1 = tosa.greater %x, %0 : (!t, !t) -> tensor<2x4xi1>
  %2 = tosa.select %1, %x, %0 : (tensor<2x4xi1>, !t, !t) -> !t
  // expected-remark @+1 {{a tensor that is not f32}}
  %3 = tosa.argmax %2 {axis = 1 : i32} : (!t) -> tensor<2xi32>
  // expected-remark @+1 {{left to the host: 'tosa.clz' is not supported}}
  %4 = tosa.clz %3 : (tensor<2xi32>) -> tensor<2xi32>
  return %4 : tensor<2xi32>
}

// -----

// What a loop captures is an input of the loop, and its body has regions too.
// CHECK-LABEL: @loop
// CHECK-NEXT: %[[A:.*]] = call @subgraph0(%arg0)
// CHECK-NEXT: %[[L:.*]] = scf.for
// CHECK-NEXT: func.call @subgraph2(%{{.*}}, %[[A]])
// CHECK: call @subgraph1(%[[L]])
!t = tensor<4xf32>
func.func @loop(%x: !t, %i: index) -> !t {
  %0 = tosa.exp %x : (!t) -> !t
  %1 = scf.for %n = %i to %i step %i iter_args(%sum = %x) -> !t {
    %next = tosa.add %sum, %0 : (!t, !t) -> !t
    scf.yield %next : !t
  }
  %2 = tosa.tanh %1 : (!t) -> !t
  return %2 : !t
}

// -----

// CHECK-LABEL: @computed_weights
// CHECK-NEXT: arith.constant
// CHECK-NEXT: tune.conv
!t = tensor<1x1x1x1xf32>
func.func @computed_weights(%x: !t) -> !t {
  %w = arith.constant dense<1.0> : !t
  // expected-remark @+1 {{left to the host: operand 'weights' is not a constant}}
  %0 = tune.conv "y" %x, %w : (!t, !t) -> !t
  return %0 : !t
}
