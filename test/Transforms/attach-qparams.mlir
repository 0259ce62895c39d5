// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-attach-qparams --tune-attach-qparams | FileCheck %s

!t = tensor<8xf32>
// CHECK: func.func @main(%arg0: {{.*}} {tune.qparams = #tune.qparams<scale = 0.0583529398 : f32, zero_point = 85 : i64>
func.func @main(%x: !t {tune.range = #tune.range<min = -4.96, max = 9.92>}) -> !t {
  // A reshape keeps its input's parameters, whatever its own range.
  // CHECK: "same" {{.*}}tune.qparams = #tune.qparams<scale = 0.0583529398 : f32, zero_point = 85 : i64>
  %0 = tune.reshape "same" %x shape [8] {tune.precision = "cpu:qint8", tune.range = #tune.range<min = 0.0, max = 1.0>} : (!t) -> !t
  // CHECK: "widened" {{.*}}tune.qparams = #tune.qparams<scale = 2.000000e+00 : f32>
  %1 = tune.unary "widened" %0 {tune.precision = "cpu:qint8", tune.range = #tune.range<min = 100.0, max = 510.0>} : (!t) -> !t
  // CHECK: "writes f32"
  // CHECK-NOT: tune.qparams
  %2 = tune.unary "writes f32" %1 {tune.precision = "cpu:qint8", tune.range = #tune.range<min = 0.0, max = 1.0>} : (!t) -> !t
  return %2 : !t
}

// -----

// What a concat alone reads takes its parameters, also through a max pool. An
// average has its own, and so has a tensor with a second reader.
// CHECK-LABEL: @shared
// CHECK-SAME: tune.qparams = #tune.qparams<scale = 4.000000e+00
// CHECK-SAME: tune.qparams = #tune.qparams<scale = 1.000000e+00
// CHECK-SAME: tune.qparams = #tune.qparams<scale = 2.000000e+00
// CHECK: "max" {{.*}}tune.qparams = #tune.qparams<scale = 4.000000e+00
// CHECK: "average" {{.*}}tune.qparams = #tune.qparams<scale = 4.000000e+00
// CHECK: "joined" {{.*}}tune.qparams = #tune.qparams<scale = 4.000000e+00
!t = tensor<1x1x1x1xf32>
!j = tensor<1x1x1x3xf32>
#one = #tune.range<min = 0.0, max = 255.0>
func.func @shared(%x: !t {tune.range = #one}, %y: !t {tune.range = #one},
                  %z: !t {tune.range = #tune.range<min = 0.0, max = 510.0>}) -> !j {
  %0 = tune.pool "max" max %x window [1, 1] {tune.precision = "cpu:qint8", tune.range = #one} : (!t) -> !t
  %1 = tune.pool "average" average %y window [1, 1] {tune.precision = "cpu:qint8", tune.range = #one} : (!t) -> !t
  %2 = tune.concat "joined" %0, %1, %z axis 3
      {tune.precision = "cpu:qint8", tune.range = #tune.range<min = 0.0, max = 1020.0>} : (!t, !t, !t) -> !j
  %3 = tune.binary "sum" add %2, %z {tune.precision = "cpu:qint8"} : (!j, !t) -> !j
  return %3 : !j
}

// -----

// A tensor has parameters for each type in which it is read. Those of i16 are
// symmetric, and come from the wide range if there is one.
// CHECK-LABEL: @wide
// CHECK-SAME: tune.qparams = #tune.qparams<scale = 1.000000e+00 : f32, zero_point = 255 : i64>
// CHECK-SAME: tune.wide_qparams = #tune.qparams<scale = 2.000000e+00 : f32>
// CHECK: "a" {{.*}}tune.wide_qparams = #tune.qparams<scale = 5.000000e-01 : f32>
!t = tensor<8xf32>
func.func @wide(%x: !t {tune.range = #tune.range<min = -255.0, max = -1.0>, tune.wide_range = #tune.range<min = -65534.0, max = 3.0>}) -> (!t, !t) {
  %0 = tune.unary "a" %x {tune.precision = "cpu:qint16x8", tune.range = #tune.range<min = 1.0, max = 16383.5>} : (!t) -> !t
  %1 = tune.unary "b" %0 {tune.precision = "cpu:qint16"} : (!t) -> !t
  %2 = tune.unary "c" %x {tune.precision = "cpu:qint8"} : (!t) -> !t
  return %1, %2 : !t, !t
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
