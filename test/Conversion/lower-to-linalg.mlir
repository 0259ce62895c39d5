// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-lower-to-linalg --tune-lower-to-linalg --cse \
// RUN:   | FileCheck %s --implicit-check-not='= tune.' --implicit-check-not=quant.scast

// CHECK-LABEL: @quantized
// CHECK-SAME: tensor<1x2xi8> {tune.name = "x", tune.storage = {scale = 5.000000e-01 : f32, type = "uint8", zero_point = 3 : i64}}
// CHECK-SAME: -> (tensor<1x1xi8> {tune.storage = {scale = 2.000000e+00 : f32, type = "uint8", zero_point = 9 : i64}}) {
// CHECK: iterator_types = ["parallel", "parallel", "reduction"]
// CHECK: arith.extui {{.*}} : i8 to i32
// CHECK: arith.subi
// CHECK: arith.extsi {{.*}} : i8 to i32
// CHECK: arith.muli
// CHECK: arith.constant dense<6.250000e-02> : tensor<1xf32>
// CHECK: arith.addi
// CHECK-NEXT: arith.sitofp
// CHECK-NEXT: arith.mulf
// CHECK: math.roundeven
// CHECK: arith.trunci {{.*}} : i32 to i8
!x = tensor<1x2x!quant.uniform<u8:f32, 0.5:3>>
!w = tensor<1x2x!quant.uniform<i8:f32, 0.25>>
!y = tensor<1x1x!quant.uniform<u8:f32, 2.0:9>>
func.func @quantized(%x: !x {tune.name = "x", tune.range = #tune.range<min = 0.0, max = 1.0>}) -> !y
    attributes {tune.target = #tune.target<isa = "avx2", threads = 1>} {
  %w = tune.constant dense<[[1, -2]]> : tensor<1x2xi8> -> !w
  %b = tune.constant dense<7> : tensor<1xi32>
  %0 = tune.matmul "y" %x, %w bias %b : (!x, !w, tensor<1xi32>) -> !y
  return %0 : !y
}

// -----

// A depthwise conv has no loops for the channels within a group.
// CHECK: affine_map<(d0, d1, d2, d3, d4, d5) -> (d0, d1 * 2 + d4, d2 + d5 * 3, d3)>
// CHECK-LABEL: @depthwise
// CHECK: tensor.pad %arg0 low[0, 1, 0, 0] high[0, 0, 2, 0]
func.func @depthwise(%x: tensor<1x5x5x4xf32>) -> tensor<1x3x4x4xf32> {
  %w = tune.constant dense<1.0> : tensor<4x2x2x1xf32>
  %0 = tune.conv "y" %x, %w strides [2, 1] dilations [1, 3] pads [1, 0, 0, 2] groups 4
      : (tensor<1x5x5x4xf32>, tensor<4x2x2x1xf32>) -> tensor<1x3x4x4xf32>
  return %0 : tensor<1x3x4x4xf32>
}

// -----

// Callers and other ops keep their types.
// CHECK-LABEL: @called
// CHECK-SAME: -> (tensor<4x!quant.uniform<u8:f32, 5.000000e-01>>, tensor<4xui8>)
// CHECK: quant.scast {{.*}} : tensor<4xi8> to tensor<4x!quant.uniform
// CHECK: tensor.bitcast {{.*}} : tensor<4xi8> to tensor<4xui8>
!q = tensor<4x!quant.uniform<u8:f32, 0.5>>
func.func @called(%x: tensor<4xf32>) -> (!q, tensor<4xui8>) {
  %0 = tune.quantize "q" %x : (tensor<4xf32>) -> !q
  %1 = tune.cast "c" %x to u8 : (tensor<4xf32>) -> tensor<4xui8>
  return %0, %1 : !q, tensor<4xui8>
}
func.func @caller(%x: tensor<4xf32>) {
  %0:2 = call @called(%x) : (tensor<4xf32>) -> (!q, tensor<4xui8>)
  return
}

// -----

// Only indices that may be out of range are checked.
// CHECK-LABEL: @indices
// CHECK-NOT: cf.assert
// CHECK: tensor.extract
// CHECK: cf.assert {{.*}}, "layer 'b': an index is outside an axis of size 2"
func.func @indices(%x: tensor<4xf32>, %i: tensor<2xi32>) -> tensor<2xf32> {
  %known = tune.constant dense<[3, -4]> : tensor<2xi32>
  %0 = tune.gather "a" %x, %known axis 0 : (tensor<4xf32>, tensor<2xi32>) -> tensor<2xf32>
  %1 = tune.gather "b" %0, %i axis 0 : (tensor<2xf32>, tensor<2xi32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

!x = tensor<1x1x!quant.uniform<u8:f32, 0.5>>
!w = tensor<1x1x!quant.uniform<i8:f32, 0.25>>
func.func @overflow(%x: !x) -> !x {
  %w = tune.constant dense<127> : tensor<1x1xi8> -> !w
  %b = tune.constant dense<2147483647> : tensor<1xi32>
  // expected-error @+1 {{layer 'y': the sum of channel 0 may overflow 32 bits}}
  %0 = tune.matmul "y" %x, %w bias %b : (!x, !w, tensor<1xi32>) -> !x
  return %0 : !x
}

// -----

func.func @doubles(%x: tensor<2xf32>) -> tensor<2xf64> {
  // expected-error @+1 {{layer 'y' computes in f64, which has no lowering to linalg}}
  %0 = tune.cast "y" %x to f64 : (tensor<2xf32>) -> tensor<2xf64>
  return %0 : tensor<2xf64>
}

// -----

// expected-error @+1 {{found 'kernel.entry', expected functions of the tune dialect}}
kernel.entry @main tuned_for "avx2" threads 1 {
  %x = kernel.input "x" : !kernel.buffer<2xf32>
  kernel.output "y" %x : !kernel.buffer<2xf32>
}

// -----

// expected-error @+1 {{layer 'y' is a random, which has no lowering to linalg}}
func.func @noise(%seed: tensor<i64>) -> tensor<2xf32> {
  %0 = tune.random "y" normal %seed shape [2] : (tensor<i64>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

!b = tensor<i1>
// expected-error @+1 {{layer 'loop' is a begin, which has no lowering to linalg}}
func.func @flattened(%c: !b) {
  %0 = tune.begin "loop" while %c : (!b) -> !b
  %1 = tune.end "end" %0, %c : (!b, !b) -> !b
  return
}

// -----

!x = tensor<3000x1x1xf32>
!h = tensor<1x1xf32>
// expected-error @+1 {{layer 'y' has 3000 steps, expected at most 2048}}
func.func @long(%x: !x, %h: !h) -> !x {
  %0 = tune.recurrent "y" rnn %x, %h, %h : (!x, !h, !h) -> !x
  return %0 : !x
}
