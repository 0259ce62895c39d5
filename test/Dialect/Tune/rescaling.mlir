// RUN: tune-opt %s -split-input-file -verify-diagnostics | FileCheck %s

!t = tensor<1x2xf32>
!w = tensor<2x2x!quant.uniform<i8:f32, 0.5>>
// CHECK: output_factors [1.78341138, 2.000000e+00] rotation 2 factors [1.000000e+00, -1.000000e+00] offsets [0.000000e+00, 5.000000e-01] :
func.func @f(%x: !t) -> !t {
  %w = tune.constant dense<1> : tensor<2x2xi8> -> !w
  %0 = tune.matmul "y" %x, %w output_factors [1.78341138, 2.0] rotation 2 factors [1.0, -1.0] offsets [0.0, 0.5] : (!t, !w) -> !t
  return %0 : !t
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  %w = tune.constant dense<1.0> : tensor<2x2xf32>
  // expected-error @+1 {{'output_factors' must hold 2 positive, normal values}}
  %0 = tune.matmul "y" %x, %w output_factors [1.0, 0.0] : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  %w = tune.constant dense<1.0> : tensor<2x2xf32>
  // expected-error @+1 {{'factors' and 'offsets' must each hold 2 finite values}}
  %0 = tune.matmul "y" %x, %w rotation 2 : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  %w = tune.constant dense<1.0> : tensor<2x2xf32>
  // expected-error @+1 {{'rotation' is 4, expected a power of two up to 32 that divides 2}}
  %0 = tune.matmul "y" %x, %w rotation 4 factors [1.0, 1.0] offsets [0.0, 0.0] : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2xf32>) {
  %w = tune.constant dense<1.0> : tensor<2x2xf32>
  // expected-error @+1 {{it has an input transform, which cpu does not take}}
  %0 = tune.matmul "y" %x, %w factors [1.0, 1.0] offsets [0.0, 0.0] : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  return
}

// -----

!w = tensor<1x2x2x1x!quant.uniform<i8:f32, 0.5>>
func.func @f(%x: tensor<1x2x2x1xf32>) {
  %w = tune.constant dense<1> : tensor<1x2x2x1xi8> -> !w
  // expected-error @+1 {{this conv has no cpu:qint8dyn form}}
  %0 = tune.conv "y" %x, %w : (tensor<1x2x2x1xf32>, !w) -> tensor<1x1x1x1xf32>
  return
}
