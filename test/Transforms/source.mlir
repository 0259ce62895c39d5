// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-select-mpq --tune-attach-qparams --tune-quantize | FileCheck %s

// With no timings and no samples, the source's integers come back: weights with
// a zero point, and a bias that f32 cannot hold. The reshape passes parameters on.
// CHECK-LABEL: @exact
// CHECK: tune.quantize "x.quantize" {{.*}} -> tensor<2x!quant.uniform<u8:f32, 5.000000e-01:7>>
// CHECK: tune.reshape "row" {{.*}} -> tensor<1x2x!quant.uniform<u8:f32, 5.000000e-01:7>>
// CHECK: dense<{{\[}}[-128, 13], [3, 4]]> : tensor<2x2xi8> -> tensor<2x2x!quant.uniform<i8:f32:0, {1.000000e+00:3,2.000000e+00:3}>>
// CHECK-NEXT: dense<[-9, 100000001]> : tensor<2xi32>
// CHECK-NEXT: tune.matmul "dense" {{.*}} -> tensor<1x2x!quant.uniform<u8:f32, 5.000000e-01:7>>
// CHECK: dense<{{\[}}[101, 104]]> {{.*}} -> tensor<1x2x!quant.uniform<u8:f32, 2.500000e-01:100>>
// CHECK-NEXT: tune.binary "sum" {{.*}} -> tensor<1x2x!quant.uniform<u8:f32, 5.000000e-01:7>>
// CHECK-NEXT: tune.dequantize "sum.dequantize"
!row = tensor<1x2xf32>
#q = #tune.qparams<scale = 0.5 : f32, zero_point = 7>
func.func @exact(%x: tensor<2xf32> {tune.name = "x", tune.source_qparams = #q}) -> !row {
  %w = tune.constant dense<[[-131.0, 10.0], [0.0, 2.0]]> : tensor<2x2xf32>
  %b = tune.constant dense<[-4.5, 1.0e8]> : tensor<2xf32>
  %c = tune.constant dense<[[0.25, 1.0]]> : !row
  %0 = tune.reshape "row" %x shape [1, 2] : (tensor<2xf32>) -> !row
  %1 = tune.matmul "dense" %0, %w bias %b {tune.source_qparams = #q, tune.source_weights =
      #tune.weights<scales = array<f32: 1.0, 2.0>, zero_point = 3, bias = array<i32: -9, 100000001>>}
      : (!row, tensor<2x2xf32>, tensor<2xf32>) -> !row
  %2 = tune.binary "sum" add %1, %c {tune.source_qparams = #q,
      tune.source_constants = [#tune.qparams<scale = 0.25 : f32, zero_point = 100>]} : (!row, !row) -> !row
  return %2 : !row
}

// -----

// A float layer reads and writes rounded values. The reshape only moves them, so
// they are rounded once, after it.
// CHECK-LABEL: @rounded_in_float
// CHECK-NEXT: tune.quantize "x.quantize"
// CHECK-NEXT: %[[X:.*]] = tune.dequantize "x.quantize.dequantize"
// CHECK-NEXT: tune.softmax "p" %[[X]]
// CHECK-NEXT: tune.reshape "row"
// CHECK-NEXT: tune.quantize "row.quantize" {{.*}}3.906250e-03>>
// CHECK-NEXT: %[[Y:.*]] = tune.dequantize "row.quantize.dequantize"
// CHECK-NEXT: return %[[Y]]
func.func @rounded_in_float(%x: tensor<2xf32> {tune.name = "x", tune.source_qparams = #tune.qparams<scale = 0.5 : f32, zero_point = 7>})
    -> tensor<1x2xf32> {
  %0 = tune.softmax "p" %x {tune.source_qparams = #tune.qparams<scale = 0.00390625 : f32, zero_point = 0>}
      : (tensor<2xf32>) -> tensor<2xf32>
  %1 = tune.reshape "row" %0 shape [1, 2] {tune.pin = "cpu"} : (tensor<2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// -----

// A channel whose sum could overflow is widened; the other stays.
// CHECK-LABEL: @overflow
// CHECK: dense<{{\[}}[50], [100]]> {{.*}}{2.000000e+00,1.000000e+00}
// CHECK-NEXT: dense<[1073741760, 5]>
#q = #tune.qparams<scale = 1.0 : f32, zero_point = 0>
func.func @overflow(%x: tensor<1xf32> {tune.source_qparams = #q}) -> tensor<2xf32> {
  %w = tune.constant dense<100.0> : tensor<2x1xf32>
  %b = tune.constant dense<[2147483520.0, 5.0]> : tensor<2xf32>
  %0 = tune.matmul "dense" %x, %w bias %b
      {tune.source_qparams = #q, tune.source_weights = #tune.weights<scales = array<f32: 1.0>, zero_point = 0>}
      : (tensor<1xf32>, tensor<2x1xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// Nothing is quantized that the source did not, even if it has a range.
// CHECK-LABEL: @stays_float
// CHECK: "off_grid" {{.*}}tune.float_reason = "constants are not int8 with one zero point"
// CHECK: "rescaled" {{.*}}tune.float_reason = "changes scale in the source"
// CHECK: "unrounded" {{.*}}tune.float_reason = "not int8 in the source"
!t = tensor<1x1x1x1xf32>
#q = #tune.qparams<scale = 1.0 : f32, zero_point = 0>
func.func @stays_float(%x: !t {tune.source_qparams = #q}) -> !t {
  %w = tune.constant dense<0.3> : !t
  %0 = tune.conv "off_grid" %x, %w
      {tune.source_qparams = #q, tune.source_weights = #tune.weights<scales = array<f32: 1.0>, zero_point = 0>} : (!t, !t) -> !t
  %1 = tune.pool "rescaled" max %0 window [1, 1]
      {tune.source_qparams = #tune.qparams<scale = 0.5 : f32, zero_point = 0>} : (!t) -> !t
  %2 = tune.binary "unrounded" add %1, %1 {tune.range = #tune.range<min = 0.0, max = 1.0>} : (!t, !t) -> !t
  return %2 : !t
}
