// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-attach-qparams --tune-attach-qparams | FileCheck %s

!t = tensor<8xf32>
// CHECK: func.func @main(%arg0: {{.*}} {tune.qparams = {scale = 0.0583529398 : f32, zero_point = 85 : i64}
func.func @main(%x: !t {tune.range = array<f32: -4.96, 9.92>}) -> !t {
  // A reshape keeps its input's parameters, whatever its own range.
  // CHECK: "same" {{.*}}tune.qparams = {scale = 0.0583529398 : f32, zero_point = 85 : i64}
  %0 = tune.reshape "same" %x shape [8] {tune.precision = "cpu:qint8", tune.range = array<f32: 0.0, 1.0>} : (!t) -> !t
  // CHECK: "widened" {{.*}}tune.qparams = {scale = 2.000000e+00 : f32, zero_point = 0 : i64}
  %1 = tune.unary "widened" %0 {tune.precision = "cpu:qint8", tune.range = array<f32: 100.0, 510.0>} : (!t) -> !t
  // CHECK: "writes f32"
  // CHECK-NOT: tune.qparams
  %2 = tune.unary "writes f32" %1 {tune.precision = "cpu:qint8", tune.range = array<f32: 0.0, 1.0>} : (!t) -> !t
  return %2 : !t
}

// -----

// expected-error @below {{layer 'a' has no precision; run tune-select-mpq first}}
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tune.unary "a" %x : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// expected-error @below {{tensor 'x' has no range; run tune-calibrate first}}
func.func @main(%x: tensor<8xf32> {tune.name = "x"}) -> tensor<8xf32> {
  %0 = tune.unary "a" %x {tune.precision = "cpu:qint8"} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
