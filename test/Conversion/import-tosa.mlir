// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-import-tosa --tune-import-tosa \
// RUN:   | FileCheck %s --implicit-check-not=tosa.

// Weights may be computed from constants, and pads change their order.
// CHECK-LABEL: @conv
// CHECK-DAG: %[[W:.*]] = tune.constant dense<{{\[+}}1.000000e+00], [3.000000e+00]]], {{\[+}}2.000000e+00], [4.000000e+00]]]]> : tensor<2x1x2x1xf32>
// CHECK-DAG: %[[B:.*]] = tune.constant dense<5.000000e-01> : tensor<2xf32>
// CHECK: tune.conv "conv2d_0" %arg0, %[[W]] bias %[[B]] pads [1, 3, 2, 4] :
func.func @conv(%x: tensor<1x4x4x1xf32>) -> tensor<1x7x10x2xf32> {
  %stored = arith.constant dense<[[[[1.0, 2.0]], [[3.0, 4.0]]]]> : tensor<1x2x1x2xf32>
  %w = tosa.transpose %stored {perms = array<i32: 3, 0, 1, 2>} : (tensor<1x2x1x2xf32>) -> tensor<2x1x2x1xf32>
  %b = "tosa.const"() {values = dense<0.5> : tensor<1xf32>} : () -> tensor<1xf32>
  %z = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, pad = array<i64: 1, 2, 3, 4>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<1x4x4x1xf32>, tensor<2x1x2x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x7x10x2xf32>
  return %0 : tensor<1x7x10x2xf32>
}

// -----

// Other dialects stay, and so do the names of existing layers.
// CHECK-LABEL: @mixed
// CHECK: %[[A:.*]] = tune.math "exp_0" exp %arg0
// CHECK: %[[B:.*]] = tune.math "exp_1" exp %[[A]]
// CHECK: %[[C:.*]] = math.atan %[[B]]
// CHECK: %[[D:.*]] = tune.math "rsqrt_0:math" sqrt %[[C]] generated
// CHECK: %[[E:.*]] = tune.binary "rsqrt_0" div %{{.*}}, %[[D]]
// CHECK: return %[[E]], %arg0
!t = tensor<4xf32>
func.func @mixed(%x: !t) -> (!t, !t) {
  %0 = tune.math "exp_0" exp %x : (!t) -> !t
  %1 = tosa.exp %0 : (!t) -> !t
  %2 = math.atan %1 : !t
  %3 = tosa.rsqrt %2 : (!t) -> !t
  %4 = tosa.identity %x : (!t) -> !t
  return %3, %4 : !t, !t
}

// -----

// CHECK-LABEL: @resource
// CHECK: tune.constant dense<[1.000000e+00, 2.000000e+00]>
func.func @resource() -> tensor<2xf32> {
  %0 = "tosa.const"() {values = dense_resource<two> : tensor<2xf32>} : () -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
{-# dialect_resources: {builtin: {two: "0x040000000000803F00000040"}} #-}

// -----

func.func @unknown(%x: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @+1 {{'tosa.clz' is not supported}}
  %0 = tosa.clz %x : (tensor<4xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// -----

func.func @dynamic(%x: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @+1 {{'tosa.exp': found tensor<?xf32>, expected a plain tensor of static shape}}
  %0 = tosa.exp %x : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @half(%x: tensor<4xf16>) -> tensor<4xf16> {
  // expected-error @+1 {{'tosa.clamp': an operand has type f16, which only a cast may have}}
  %0 = tosa.clamp %x {min_val = 0.0 : f16, max_val = 1.0 : f16} : (tensor<4xf16>) -> tensor<4xf16>
  return %0 : tensor<4xf16>
}

// -----

!t = tensor<4xf32>
func.func @elided(%x: !t) -> !t {
  %c = "tosa.const"() {values = dense_resource<__elided__> : !t} : () -> !t
  // expected-error @+1 {{'tosa.add': operand 1: resource '__elided__' has no data}}
  %0 = tosa.add %x, %c : (!t, !t) -> !t
  return %0 : !t
}

// -----

!q = tensor<4x!quant.uniform<i8:f32, 0.5>>
func.func @quantized(%x: !q) -> !q {
  // expected-error @+1 {{'tosa.identity': a tensor is quantized, expected float TOSA}}
  %0 = tosa.identity %x : (!q) -> !q
  return %0 : !q
}

// -----

func.func @integer_product(%x: tensor<1x2x2xi8>, %z: tensor<1xi8>) -> tensor<1x2x2xi32> {
  // expected-error @+1 {{'tosa.matmul': an operand has type i8, expected f32}}
  %0 = tosa.matmul %x, %x, %z, %z : (tensor<1x2x2xi8>, tensor<1x2x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2xi32>
  return %0 : tensor<1x2x2xi32>
}

// -----

func.func @shifted(%x: tensor<4xi32>) -> tensor<4xi32> {
  %shift = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  // expected-error @+1 {{'tosa.mul': the shift is not a constant 0}}
  %0 = tosa.mul %x, %x, %shift : (tensor<4xi32>, tensor<4xi32>, tensor<1xi8>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// -----

!t = tensor<4xf32>
func.func @ignores_nan(%x: !t) -> !t {
  // expected-error @+1 {{'tosa.maximum': 'nan_mode' is IGNORE, expected PROPAGATE}}
  %0 = tosa.maximum %x, %x {nan_mode = IGNORE} : (!t, !t) -> !t
  return %0 : !t
}

// -----

!t = tensor<1x1x1x1xf32>
!one = tensor<1xf32>
func.func @computed_weights(%x: !t) -> !t {
  %z = "tosa.const"() {values = dense<0.0> : !one} : () -> !one
  // expected-error @+1 {{'tosa.conv2d': the weights are not constant}}
  %0 = tosa.conv2d %x, %x, %z, %z, %z {acc_type = f32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (!t, !t, !one, !one, !one) -> !t
  return %0 : !t
}

// -----

func.func @doubles(%x: tensor<4xf64>) -> tensor<4xf64> {
  // expected-error @+1 {{'tosa.identity': element type f64 is not supported}}
  %0 = tosa.identity %x : (tensor<4xf64>) -> tensor<4xf64>
  return %0 : tensor<4xf64>
}

// -----

func.func @double_constant() -> tensor<4xf64> {
  // expected-error @+1 {{has no equivalent in the tune dialect}}
  %0 = "tosa.const"() {values = dense<1.0> : tensor<4xf64>} : () -> tensor<4xf64>
  return %0 : tensor<4xf64>
}

// -----

!t = tensor<4xi8>
func.func @negated_bytes(%x: !t) -> !t {
  %z = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  // expected-error @+1 {{'tosa.negate': the input has type i8, expected f32, i32 or i64}}
  %0 = tosa.negate %x, %z, %z : (!t, tensor<1xi8>, tensor<1xi8>) -> !t
  return %0 : !t
}

// -----

!t = tensor<1x1x1x1xf32>
func.func @huge_stride(%x: !t) -> !t {
  // expected-error @+1 {{'tosa.max_pool2d': a size, stride, dilation or pad is out of range}}
  %0 = tosa.max_pool2d %x {kernel = array<i64: 1, 1>, stride = array<i64: 1, 1099511627776>, pad = array<i64: 0, 0, 0, 0>} : (!t) -> !t
  return %0 : !t
}

// -----

!t = tensor<1x1x1x1xf32>
func.func @huge_scale(%x: !t) -> !t {
  %scale = tosa.const_shape {values = dense<[1099511627776, 1, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %zero = tosa.const_shape {values = dense<0> : tensor<2xindex>} : () -> !tosa.shape<2>
  // expected-error @+1 {{'tosa.resize': the scale 1099511627776/1 or the offset 0 is out of range}}
  %0 = tosa.resize %x, %scale, %zero, %zero {mode = BILINEAR} : (!t, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> !t
  return %0 : !t
}
