// RUN: tune-opt %s | tune-opt | FileCheck %s
// RUN: tune-opt %s --mlir-print-op-generic | tune-opt | FileCheck %s

!f = !kernel.buffer<1x2xf32>
!q = !kernel.buffer<1x2x!quant.uniform<u8:f32, 0.5:3>>
!w = !kernel.buffer<2x2x!quant.uniform<i8:f32:0, {0.5, 0.25}>>

// CHECK-LABEL: kernel.entry @main tuned_for "avx2" threads 2 {
kernel.entry @main tuned_for "avx2" threads 2 {
  // CHECK: %[[X:.*]] = kernel.input "x" : !kernel.buffer<1x2xf32>
  %x = kernel.input "x" : !f
  // CHECK: %[[W:.*]] = kernel.constant "w" dense<1> : tensor<2x2xi8> -> !kernel.buffer<2x2x!quant.uniform<i8:f32:0, {5.000000e-01,2.500000e-01}>>
  %w = kernel.constant "w" dense<1> : tensor<2x2xi8> -> !w
  // CHECK: %[[Q:.*]] = kernel.buffer "q" : !kernel.buffer<1x2x!quant.uniform<u8:f32, 5.000000e-01:3>>
  %q = kernel.buffer "q" : !q
  %m = kernel.buffer "m" : !q
  %y = kernel.buffer "y" : !f
  // CHECK: kernel.call "cpu:qint8" {
  kernel.call "cpu:qint8" {
    // CHECK-NEXT: kernel.layer "q" = quantize ins(
    kernel.layer "q" = "quantize" ins(%x : !f) outs(%q : !q)
  }
  // CHECK: kernel.call "cpu:qint8/banded" with {rows = 4 : i64} {
  // CHECK-NEXT: kernel.layer "m" = matmul ins(%[[Q]] : {{.*}}, %[[W]] : {{.*}}, none, %[[Q]] : {{.*}}) outs(
  // CHECK-NEXT: kernel.layer "y" = unary with {activation = "sigmoid"} ins(
  kernel.call "cpu:qint8/banded" with {rows = 4} {
    kernel.layer "m" = matmul ins(%q : !q, %w : !w, none, %q : !q) outs(%m : !q)
    kernel.layer "y" = unary with {activation = "sigmoid"} ins(%m : !q) outs(%y : !f)
  }
  // CHECK: kernel.output "y"
  kernel.output "y" %y : !f
}

// CHECK-LABEL: kernel.entry @scalar threads 1 {
kernel.entry @scalar threads 1 {
  // CHECK: kernel.input "x" : !kernel.buffer<f32>
  %x = kernel.input "x" : !kernel.buffer<f32>
  kernel.output "x" %x : !kernel.buffer<f32>
}
