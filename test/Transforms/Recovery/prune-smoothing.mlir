// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-prune-smoothing --tune-prune-smoothing | FileCheck %s

// The factors go back into the weights.
// CHECK-LABEL: @float_reader
// CHECK-NEXT: %[[W:.*]] = tune.constant dense<{{\[\[}}1.000000e+00, 4.000000e+00], [3.000000e+00, 8.000000e+00]]>
// CHECK-NEXT: tune.matmul "y" %arg0, %[[W]]
!t = tensor<1x2xf32>
#r = #tune.range<min = -1.0, max = 1.0>
func.func @float_reader(%x: !t {tune.range = #r}) -> !t attributes {tune.recovery = [#tune.recovery<step = "smooth", kept = true>]} {
  %factors = tune.constant dense<[[0.5, 4.0]]> : !t
  %w = tune.constant dense<[[2.0, 1.0], [6.0, 2.0]]> : tensor<2x2xf32>
  %0 = tune.binary "x.smooth" mul %x, %factors generated {tune.precision = "cpu", tune.range = #r} : (!t, !t) -> !t
  %1 = tune.matmul "y" %0, %w {tune.precision = "cpu", tune.range = #r} : (!t, tensor<2x2xf32>) -> !t
  return %1 : !t
}

// -----

// CHECK-LABEL: @integer_reader
// CHECK: %[[S:.*]] = tune.binary "x.smooth"
// CHECK-NEXT: tune.matmul "y" %[[S]]
!t = tensor<1x2xf32>
#r = #tune.range<min = -1.0, max = 1.0>
func.func @integer_reader(%x: !t {tune.range = #r}) -> !t attributes {tune.recovery = [#tune.recovery<step = "smooth", kept = true>]} {
  %factors = tune.constant dense<[[0.5, 4.0]]> : !t
  %w = tune.constant dense<[[2.0, 1.0], [6.0, 2.0]]> : tensor<2x2xf32>
  %0 = tune.binary "x.smooth" mul %x, %factors generated {tune.precision = "cpu", tune.range = #r} : (!t, !t) -> !t
  %1 = tune.matmul "y" %0, %w {tune.precision = "cpu:qint8", tune.range = #r} : (!t, tensor<2x2xf32>) -> !t
  return %1 : !t
}

// -----

// A layer of the source may have such a name too.
// CHECK-LABEL: @never_smoothed
// CHECK: tune.binary "x.smooth"
!t = tensor<1x2xf32>
#r = #tune.range<min = -1.0, max = 1.0>
func.func @never_smoothed(%x: !t {tune.range = #r}) -> !t {
  %factors = tune.constant dense<[[0.5, 4.0]]> : !t
  %w = tune.constant dense<[[2.0, 1.0], [6.0, 2.0]]> : tensor<2x2xf32>
  %0 = tune.binary "x.smooth" mul %x, %factors generated {tune.precision = "cpu", tune.range = #r} : (!t, !t) -> !t
  %1 = tune.matmul "y" %0, %w {tune.precision = "cpu", tune.range = #r} : (!t, tensor<2x2xf32>) -> !t
  return %1 : !t
}

// -----

// expected-error @+3 {{layer 'y' has no precision; run tune-select-mpq first}}
!t = tensor<1x2xf32>
#r = #tune.range<min = -1.0, max = 1.0>
func.func @too_early(%x: !t {tune.range = #r}) -> !t attributes {tune.recovery = [#tune.recovery<step = "smooth", kept = true>]} {
  %factors = tune.constant dense<[[0.5, 4.0]]> : !t
  %w = tune.constant dense<[[2.0, 1.0], [6.0, 2.0]]> : tensor<2x2xf32>
  %0 = tune.binary "x.smooth" mul %x, %factors generated {tune.precision = "cpu", tune.range = #r} : (!t, !t) -> !t
  %1 = tune.matmul "y" %0, %w {tune.range = #r} : (!t, tensor<2x2xf32>) -> !t
  return %1 : !t
}
