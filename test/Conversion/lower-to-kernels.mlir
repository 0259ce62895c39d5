// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-lower-to-kernels --tune-lower-to-kernels | FileCheck %s

// CHECK-LABEL: kernel.entry @main tuned_for "avx2" threads 2
// CHECK-NEXT: %[[X:.*]] = kernel.input "x" : !kernel.buffer<1x2xf32>
// CHECK-NEXT: %[[W:.*]] = kernel.constant "a.weights" dense<1.000000e+00> : tensor<2x2xf32>
// CHECK-NEXT: %[[A:.*]] = kernel.buffer "a"
// CHECK-NEXT: %[[B:.*]] = kernel.buffer "b"
// CHECK-NEXT: kernel.call "cpu/banded" with {rows = 4 : i64} {
// CHECK-NEXT:   kernel.layer "a" = matmul ins(%[[X]] : {{.*}}, %[[W]] : {{.*}}, none, %[[X]] : {{.*}}) outs(%[[A]] :
// CHECK-NEXT:   kernel.layer "b" = unary with {activation = "sigmoid"} ins(%[[A]] : {{.*}}) outs(%[[B]] :
// CHECK-NEXT: }
// CHECK-NEXT: kernel.output "y" %[[B]]
// CHECK-NEXT: kernel.output "copy" %[[X]]
!t = tensor<1x2xf32>
func.func @main(%x: !t {tune.name = "x"}) -> (!t {tune.name = "y"}, !t {tune.name = "copy"})
    attributes {tune.target = #tune.target<isa = "avx2", threads = 2>} {
  %w = tune.constant dense<1.0> : tensor<2x2xf32>
  %0 = tune.matmul "a" %x, %w residual %x {tune.call = #tune.call<routine = "cpu/banded", parameters = {rows = 4}, layers = 2>}
      : (!t, tensor<2x2xf32>, !t) -> !t
  %1 = tune.unary "b" %0 activation sigmoid : (!t) -> !t
  return %1, %x : !t, !t
}

// -----

// expected-error @below {{layer 'a' has no routine; run tune-assign-routines first}}
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tune.unary "a" %x : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// expected-error @below {{the call at layer 'a' does not cover a chain of layers, or readers of one input}}
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tune.unary "a" %x {tune.call = #tune.call<routine = "cpu", layers = 2>} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// expected-error @below {{two layers are named 'a'}}
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tune.unary "a" %x : (tensor<8xf32>) -> tensor<8xf32>
  %1 = tune.unary "a" %0 : (tensor<8xf32>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// expected-error @below {{'builtin.unrealized_conversion_cast' is not an op of the tune dialect}}
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = builtin.unrealized_conversion_cast %x : tensor<8xf32> to tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// expected-error @below {{function 'declared' must be one block that ends in a return}}
func.func private @declared()

// -----

// CHECK-LABEL: kernel.entry @doubles
// CHECK: kernel.input "input0" : !kernel.buffer<8xf64>
func.func @doubles(%x: tensor<8xf64>) -> tensor<8xf64> {
  return %x : tensor<8xf64>
}

// -----

// expected-error @below {{tensor 'input0': }}
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// -----

// What this build lacks of a routine is dropped.
// CHECK-LABEL: kernel.entry @unknown
// CHECK: kernel.call "cpu" {
// CHECK: kernel.call "cpu/rows" with {threads = 1 : i64} {
!t = tensor<1x2xf32>
func.func @unknown(%x: !t {tune.name = "x"}) -> (!t {tune.name = "y"}) {
  %0 = tune.softmax "a" %x {tune.call = #tune.call<routine = "cpu/future", parameters = {rows = 4}>} : (!t) -> !t
  %1 = tune.softmax "b" %0 {tune.call = #tune.call<routine = "cpu/rows", parameters = {threads = 1, tile = 4}>} : (!t) -> !t
  return %1 : !t
}
