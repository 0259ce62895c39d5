// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-quantize --tune-quantize | FileCheck %s

// Layers that share weights and bias get integer copies of their own.
// CHECK-LABEL: @shared
// CHECK-NOT: tune.constant {{.*}}xf32>
// CHECK: tune.constant dense<{{\[}}[127, -2]]> : tensor<1x2xi8> -> tensor<1x2x!quant.uniform<i8:f32, 1.000000e+00>>
// CHECK-NEXT: tune.constant dense<80> : tensor<1xi32>
// CHECK-NEXT: tune.matmul "a" {{.*}} -> tensor<1x1xf32>
// CHECK: tune.constant dense<8> : tensor<1xi32>
// CHECK-NEXT: tune.matmul "b"
!in = tensor<1x2xf32>
!out = tensor<1x1xf32>
func.func @shared(%x: !in {tune.qparams = #tune.qparams<scale = 0.5 : f32, zero_point = 0>},
                  %y: !in {tune.qparams = #tune.qparams<scale = 5.0 : f32, zero_point = 0>}) -> (!out, !out) {
  %w = tune.constant dense<[[127.0, -2.5]]> : !in
  %b = tune.constant dense<40.0> : tensor<1xf32>
  %0 = tune.matmul "a" %x, %w bias %b {tune.precision = "cpu:qint8"} : (!in, !in, tensor<1xf32>) -> !out
  %1 = tune.matmul "b" %y, %w bias %b {tune.precision = "cpu:qint8"} : (!in, !in, tensor<1xf32>) -> !out
  return %0, %1 : !out, !out
}

// -----

// A layer writes its own type only for a reader of that type, and f32 for the
// others. A 16-bit layer has an i64 bias.
// CHECK-LABEL: @between_widths
// CHECK-NEXT: tune.quantize "x.quantize16" {{.*}}<i16:f32, 5.000000e-01>>
// CHECK: tensor<1x2x!quant.uniform<i8:f32, 1.000000e+00>>
// CHECK-NEXT: tune.constant dense<8000000000> : tensor<1xi64>
// CHECK-NEXT: tune.matmul "a" {{.*}} -> tensor<1x1xf32>
// CHECK-NEXT: tune.quantize "a.quantize" {{.*}}<u8:f32, 2.000000e+00:1>>
// CHECK-NEXT: tune.unary "b" {{.*}} -> tensor<1x1x!quant.uniform<u8:f32, 2.000000e+00:1>>
// CHECK-NEXT: tune.requantize "b.requantize" {{.*}}<i16:f32, 5.000000e-01>>
!in = tensor<1x2xf32>
!out = tensor<1x1xf32>
#narrow = #tune.qparams<scale = 2.0 : f32, zero_point = 1>
#wide = #tune.qparams<scale = 0.5 : f32>
func.func @between_widths(%x: !in {tune.name = "x", tune.wide_qparams = #wide}) -> (!out, !out) {
  %w = tune.constant dense<[[127.0, -2.5]]> : !in
  %b = tune.constant dense<4.0e9> : tensor<1xf32>
  %0 = tune.matmul "a" %x, %w bias %b {tune.precision = "cpu:qint16x8", tune.qparams = #narrow} : (!in, !in, tensor<1xf32>) -> !out
  %1 = tune.unary "b" %0 {tune.precision = "cpu:qint8", tune.qparams = #narrow, tune.wide_qparams = #wide} : (!out) -> !out
  %2 = tune.unary "c" %1 {tune.precision = "cpu:qint8"} : (!out) -> !out
  %3 = tune.unary "d" %1 {tune.precision = "cpu:qint16"} : (!out) -> !out
  return %2, %3 : !out, !out
}

// -----

// Each tensor is converted once, right after its writer, under a name that is
// free. A conversion takes over its timings.
// CHECK-LABEL: @converted_once
// CHECK-NEXT: %[[X:.*]] = tune.quantize "x.quantize_2" %arg0 {tune.timings = [#tune.timing<routine = "cpu:qint8", ns = 7 : i64>]
// CHECK-NEXT: %[[A:.*]] = tune.binary "a" add %[[X]], %[[X]] {{.*}} -> tensor<8x!quant.uniform<u8:f32, 5.000000e-01:9>>
// CHECK-NEXT: %[[F:.*]] = tune.dequantize "a.dequantize" %[[A]]
// CHECK-NEXT: tune.binary "x.quantize" add %[[X]], %[[A]] {{.*}} -> tensor<8xf32>
// CHECK-NEXT: tune.softmax "c" %[[F]]
// CHECK-NEXT: tune.binary "d" add %[[F]], %arg0
!t = tensor<8xf32>
#q = #tune.qparams<scale = 0.5 : f32, zero_point = 9>
func.func @converted_once(%x: !t {tune.name = "x", tune.qparams = #q,
                                  tune.quantize_timings = [#tune.timing<routine = "cpu:qint8", ns = 7>]}) -> (!t, !t, !t) {
  %a = tune.binary "a" add %x, %x {tune.precision = "cpu:qint8", tune.qparams = #q} : (!t, !t) -> !t
  %b = tune.binary "x.quantize" add %x, %a {tune.precision = "cpu:qint8"} : (!t, !t) -> !t
  %c = tune.softmax "c" %a {tune.precision = "cpu"} : (!t) -> !t
  %d = tune.binary "d" add %a, %x {tune.precision = "cpu"} : (!t, !t) -> !t
  return %b, %c, %d : !t, !t, !t
}

// -----

// An output is not rounded for the sake of an integer reader, and a constant
// activation becomes u8.
// CHECK-LABEL: @output_with_reader
// CHECK: %[[A:.*]] = tune.unary "a" {{.*}} -> tensor<2xf32>
// CHECK-NEXT: tune.quantize "a.quantize" %[[A]]
// CHECK-NEXT: tune.constant dense<[0, -1]> : tensor<2xi8> -> tensor<2x!quant.uniform<u8:f32, 1.000000e+00:5>>
// CHECK: return %[[A]],
!t = tensor<2xf32>
#q = #tune.qparams<scale = 0.5 : f32, zero_point = 9>
func.func @output_with_reader(%x: !t {tune.qparams = #q}) -> (!t, !t) {
  %c = tune.constant dense<[-5.0, 250.0]> : !t
  %a = tune.unary "a" %x {tune.precision = "cpu:qint8", tune.qparams = #q} : (!t) -> !t
  %b = tune.binary "b" mul %a, %c {tune.precision = "cpu:qint8"} : (!t, !t) -> !t
  return %a, %b : !t, !t
}

// -----

// expected-error @below {{tensor 'x' has no scale; run tune-attach-qparams first}}
func.func @main(%x: tensor<8xf32> {tune.name = "x"}) -> tensor<8xf32> {
  %0 = tune.unary "a" %x {tune.precision = "cpu:qint8"} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

!t = tensor<1x1xf32>
// expected-error @below {{layer 'a': operand 'weights' holds NaN or infinity}}
func.func @main(%x: !t {tune.qparams = #tune.qparams<scale = 0.5 : f32, zero_point = 9>}) -> !t {
  %w = tune.constant dense<0x7FC00000> : !t
  %0 = tune.matmul "a" %x, %w {tune.precision = "cpu:qint8"} : (!t, !t) -> !t
  return %0 : !t
}

// -----

// expected-error @below {{layer 'a' has no precision; run tune-select-mpq first}}
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tune.unary "a" %x : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
