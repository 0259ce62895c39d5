// RUN: tune-opt %s -split-input-file -verify-diagnostics

func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xf32>) {
  // expected-error @+1 {{'heads'}}
  %0 = tune.cached_attention "y" %q, %k, %v heads 0 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xf32>) {
  // expected-error @+1 {{'scale' must be finite}}
  %0 = tune.cached_attention "y" %q, %k, %v heads 4 scale inf : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// The heads do not divide the query.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v heads 3 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// The key heads do not divide the heads.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x6xf32>, %v: tensor<1x2x6xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x6xf32>, tensor<1x2x6xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// There is one new key for each query.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x3x4xf32>, %v: tensor<1x3x4xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x3x4xf32>, tensor<1x3x4xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// The key heads do not divide the value.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x5xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x5xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// A past has keys and values.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xf32>, %pk: tensor<1x2x3x2xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v past_key %pk heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x2x3x2xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// The past has other heads.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xf32>, %pk: tensor<1x4x3x2xf32>, %pv: tensor<1x4x3x2xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v past_key %pk past_value %pv heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x4x3x2xf32>, tensor<1x4x3x2xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// The past keys and values differ in number.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xf32>, %pk: tensor<1x2x3x2xf32>, %pv: tensor<1x2x4x2xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v past_key %pk past_value %pv heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x2x3x2xf32>, tensor<1x2x4x2xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// The mask does not broadcast along the keys.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xf32>, %m: tensor<1x1x2x1xf32>, %pk: tensor<1x2x3x2xf32>, %pv: tensor<1x2x3x2xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v mask %m past_key %pk past_value %pv heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x1x2x1xf32>, tensor<1x2x3x2xf32>, tensor<1x2x3x2xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// The mask has other queries.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xf32>, %m: tensor<1x1x3x5xf32>, %pk: tensor<1x2x3x2xf32>, %pv: tensor<1x2x3x2xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v mask %m past_key %pk past_value %pv heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x1x3x5xf32>, tensor<1x2x3x2xf32>, tensor<1x2x3x2xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// Cosines come with sines.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xf32>, %c: tensor<1x2x2xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v cos %c heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x2x2xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// There is an angle for each feature.
func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xf32>, %c: tensor<1x2x1xf32>, %s: tensor<1x2x1xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v cos %c sin %s heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x2x1xf32>, tensor<1x2x1xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

// A head of odd size has no halves.
func.func @f(%q: tensor<1x2x12xf32>, %k: tensor<1x2x6xf32>, %v: tensor<1x2x4xf32>, %c: tensor<1x2x3xf32>, %s: tensor<1x2x3xf32>) {
  // expected-error @+1 {{the operands do not fit a query of shape}}
  %0 = tune.cached_attention "y" %q, %k, %v cos %c sin %s heads 4 scale 1.0 : (tensor<1x2x12xf32>, tensor<1x2x6xf32>, tensor<1x2x4xf32>, tensor<1x2x3xf32>, tensor<1x2x3xf32>) -> tensor<1x2x8xf32>
  return
}

// -----

func.func @f(%q: tensor<1x2x8xf32>, %k: tensor<1x2x4xf32>, %v: tensor<1x2x4xi32>) {
  // expected-error @+1 {{f32}}
  %0 = tune.cached_attention "y" %q, %k, %v heads 4 scale 1.0 : (tensor<1x2x8xf32>, tensor<1x2x4xf32>, tensor<1x2x4xi32>) -> tensor<1x2x8xf32>
  return
}

// -----

func.func @f(%x: tensor<2x32xf32>) {
  %w = tune.constant dense<0> : tensor<3x14xui8>
  // expected-error @+1 {{are no rows of blocks of 4, 5, 6 or 8 bits}}
  %0 = tune.matmul "y" %x, %w weight_bits 3 : (tensor<2x32xf32>, tensor<3x14xui8>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x32xf32>) {
  %w = tune.constant dense<0> : tensor<3x20xui8>
  // expected-error @+1 {{are no rows of blocks of 4, 5, 6 or 8 bits}}
  %0 = tune.matmul "y" %x, %w weight_bits 4 : (tensor<2x32xf32>, tensor<3x20xui8>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x18xf32>) {
  %w = tune.constant dense<0> : tensor<3x18xui8>
  // expected-error @+1 {{expect a last dimension of 32}}
  %0 = tune.matmul "y" %x, %w weight_bits 4 : (tensor<2x18xf32>, tensor<3x18xui8>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x32xf32>) {
  %w = tune.constant dense<0.0> : tensor<3x18xf32>
  // expected-error @+1 {{operand 'weights' has type f32, expected u8}}
  %0 = tune.matmul "y" %x, %w weight_bits 4 : (tensor<2x32xf32>, tensor<3x18xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%i: tensor<2xi32>) {
  %w = tune.constant dense<0> : tensor<3x18xui8>
  // expected-error @+1 {{are no rows of blocks of 4, 5, 6 or 8 bits}}
  %0 = tune.gather "y" %w, %i axis 0 weight_bits 5 : (tensor<3x18xui8>, tensor<2xi32>) -> tensor<2x32xf32>
  return
}
