// RUN: env TUNE_MAX_ISA=portable tune-opt %s -split-input-file -verify-diagnostics --tune-place-buffers \
// RUN:   | tune-opt -split-input-file | FileCheck %s
// RUN: not env TUNE_MAX_ISA=avx3 tune-opt %s -split-input-file --tune-place-buffers 2>&1 | FileCheck %s --check-prefix=ISA
// ISA: error: {{.*}}'avx3'

// A buffer's memory is reused after its last reader, and an output is the caller's.
// CHECK-LABEL: @reuse threads 1 attributes {arena_bytes = 128 : i64}
// CHECK: kernel.buffer "a" {place = #kernel.place<offset = 0>}
// CHECK: kernel.buffer "b" {place = #kernel.place<offset = 64>}
// CHECK: kernel.buffer "c" {place = #kernel.place<offset = 0>}
// CHECK: kernel.buffer "y" :
// CHECK: kernel.buffer "unused" :
!f = !kernel.buffer<8xf32>
kernel.entry @reuse threads 1 {
  %x = kernel.input "x" : !f
  %a = kernel.buffer "a" : !f
  %b = kernel.buffer "b" : !f
  %c = kernel.buffer "c" : !f
  %y = kernel.buffer "y" {place = #kernel.place<owner = "x", offset = 0>} : !f
  %unused = kernel.buffer "unused" : !f
  kernel.call "cpu" { kernel.layer "a" = softmax ins(%x : !f) outs(%a : !f) }
  kernel.call "cpu" { kernel.layer "b" = softmax ins(%a : !f) outs(%b : !f) }
  kernel.call "cpu" { kernel.layer "c" = softmax ins(%b : !f) outs(%c : !f) }
  kernel.call "cpu" { kernel.layer "y" = softmax ins(%c : !f) outs(%y : !f) }
  kernel.output "y" %y : !f
}

// -----

// Contiguous slices and reshapes are views. A slice of columns is copied.
// CHECK-LABEL: @views
// CHECK: kernel.buffer "row" {place = #kernel.place<owner = "x", offset = 16>}
// CHECK: kernel.buffer "square" {place = #kernel.place<owner = "x", offset = 16>}
// CHECK: kernel.buffer "columns" {place = #kernel.place<offset = 0>}
!x = !kernel.buffer<2x4xf32>
!r = !kernel.buffer<1x4xf32>
!s = !kernel.buffer<2x2xf32>
kernel.entry @views threads 1 {
  %x = kernel.input "x" : !x
  %r = kernel.buffer "row" : !r
  %s = kernel.buffer "square" : !s
  %c = kernel.buffer "columns" : !s
  %y = kernel.buffer "y" : !s
  kernel.call "cpu" {
    kernel.layer "row" = slice with {starts = array<i64: 1, 0>, sizes = array<i64: 1, 4>, steps = array<i64: 1, 1>}
        ins(%x : !x) outs(%r : !r)
  }
  kernel.call "cpu" { kernel.layer "square" = reshape with {shape = array<i64: 2, 2>} ins(%r : !r) outs(%s : !s) }
  kernel.call "cpu" {
    kernel.layer "columns" = slice with {starts = array<i64: 0, 0>, sizes = array<i64: 2, 2>, steps = array<i64: 1, 1>}
        ins(%x : !x) outs(%c : !s)
  }
  kernel.call "cpu" { kernel.layer "y" = binary with {kind = "add"} ins(%s : !s, %c : !s) outs(%y : !s) }
  kernel.output "y" %y : !s
}

// -----

// A matmul writes its channels into a concat's result; a softmax cannot. Any layer can write whole rows there.
// CHECK-LABEL: @slots
// CHECK: kernel.buffer "a" {place = #kernel.place<offset = 0>}
// CHECK: kernel.buffer "b" {place = #kernel.place<owner = "y", offset = 16, pixel_stride = 8>}
// CHECK: kernel.buffer "wide" {place = #kernel.place<owner = "y", offset = 0>}
// CHECK: kernel.buffer "c" {place = #kernel.place<owner = "y", offset = 64>}
!x = !kernel.buffer<2x4xf32>
!w = !kernel.buffer<4x4xf32>
!c = !kernel.buffer<2x8xf32>
!y = !kernel.buffer<4x8xf32>
kernel.entry @slots threads 1 {
  %x = kernel.input "x" : !x
  %w = kernel.constant "w" dense<1.0> : tensor<4x4xf32> -> !w
  %a = kernel.buffer "a" : !x
  %b = kernel.buffer "b" : !x
  %wide = kernel.buffer "wide" : !c
  %c = kernel.buffer "c" : !c
  %y = kernel.buffer "y" : !y
  kernel.call "cpu" { kernel.layer "a" = softmax ins(%x : !x) outs(%a : !x) }
  kernel.call "cpu" { kernel.layer "b" = matmul ins(%x : !x, %w : !w, none, none) outs(%b : !x) }
  kernel.call "cpu" { kernel.layer "wide" = concat with {axis = array<i64: 1>} ins(%a : !x, %b : !x) outs(%wide : !c) }
  kernel.call "cpu" { kernel.layer "c" = softmax ins(%wide : !c) outs(%c : !c) }
  kernel.call "cpu" { kernel.layer "y" = concat with {axis = array<i64: 0>} ins(%wide : !c, %c : !c) outs(%y : !y) }
  kernel.output "y" %y : !y
}

// -----

// A chain stores nothing between its layers, unless default routines replace it.
// CHECK-LABEL: @chain
// CHECK: kernel.buffer "a" :
// CHECK-LABEL: @foreign
// CHECK: kernel.buffer "a" {place = #kernel.place<offset = 0>}
!i = !kernel.buffer<1x2x2x1xf32>
kernel.entry @chain tuned_for "portable" threads 1 {
  %x = kernel.input "x" : !i
  %a = kernel.buffer "a" : !i
  %y = kernel.buffer "y" : !i
  kernel.call "cpu/banded" {
    kernel.layer "a" = unary ins(%x : !i) outs(%a : !i)
    kernel.layer "y" = pool with {kind = "max", window = array<i64: 1, 1>} ins(%a : !i) outs(%y : !i)
  }
  kernel.output "y" %y : !i
}
// expected-warning @below {{tuned for neon, so these are the places for the default routines of portable}}
kernel.entry @foreign tuned_for "neon" threads 1 {
  %x = kernel.input "x" : !i
  %a = kernel.buffer "a" : !i
  %y = kernel.buffer "y" : !i
  kernel.call "cpu/banded" {
    kernel.layer "a" = unary ins(%x : !i) outs(%a : !i)
    kernel.layer "y" = pool with {kind = "max", window = array<i64: 1, 1>} ins(%a : !i) outs(%y : !i)
  }
  kernel.output "y" %y : !i
}

// -----

!x = !kernel.buffer<9000000x!quant.uniform<u8:f32, 0.5>>
!y = !kernel.buffer<1x!quant.uniform<u8:f32, 0.5>>
// expected-error @below {{layer 'y': its sums are so long that they may overflow 32 bits}}
kernel.entry @unloadable threads 1 {
  %x = kernel.input "x" : !x
  %y = kernel.buffer "y" : !y
  kernel.call "cpu:qint8" {
    kernel.layer "y" = reduce with {kind = "mean", axes = array<i64: 0>} ins(%x : !x) outs(%y : !y)
  }
  kernel.output "y" %y : !y
}
