// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-fit-target | FileCheck %s

// CHECK-LABEL: @split
// CHECK: %[[GATE:.*]] = tune.unary "{{.*}}" %arg0 activation sigmoid
// CHECK: %[[A:.*]] = tune.binary "a" mul %[[GATE]], %arg0
// CHECK: %[[SUM:.*]] = tune.binary "{{.*}}" add %[[A]], %{{.*}} activation clamp(0.0{{.*}}, 4.0
// CHECK: tune.binary "b" mul %[[SUM]]
!t = tensor<2xf32>
func.func @split(%x: !t) -> !t attributes {tune.export_target = "litert"} {
  %0 = tune.unary "a" %x activation silu : (!t) -> !t
  %1 = tune.unary "b" %0 activation hard_sigmoid(0.25, 0.5) : (!t) -> !t
  return %1 : !t
}

// -----

// CHECK-LABEL: @kept
// CHECK: activation silu
!t = tensor<2xf32>
func.func @kept(%x: !t) -> !t attributes {tune.export_target = "onnxruntime"} {
  %0 = tune.unary "a" %x activation silu : (!t) -> !t
  %1 = tune.math "b" erf %0 : (!t) -> !t
  return %1 : !t
}

// -----

!t = tensor<2xf32>
// expected-error @below {{ops with no export to circle: math erf (layer 'a')}}
module {
  func.func @refused(%x: !t) -> !t attributes {tune.export_target = "one"} {
    %0 = tune.math "a" erf %x : (!t) -> !t
    return %0 : !t
  }
}
