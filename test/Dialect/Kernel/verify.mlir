// RUN: tune-opt %s -split-input-file -verify-diagnostics

// expected-error @below {{has 0 threads, expected 1 to}}
kernel.entry @f threads 0 {}

// -----

kernel.entry @f threads 1 {
  // expected-error @below {{found shape 0}}
  %b = kernel.buffer "b" : !kernel.buffer<0xf32>
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  // expected-error @below {{repeats 'x'}}
  %b = kernel.input "x" : !f
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  kernel.output "y" %x : !f
  // expected-error @below {{repeats 'y'}}
  kernel.output "y" %x : !f
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %y = kernel.buffer "y" : !f
  // expected-error @below {{reads a buffer before it is written}}
  kernel.output "y" %y : !f
}

// -----

kernel.entry @f threads 1 {
  // expected-error @below {{cannot be inside a kernel.entry}}
  %t = tune.constant dense<1.0> : tensor<2xf32>
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  // expected-error @below {{has a payload of type 'tensor<3xf32>', expected 'tensor<2xf32>'}}
  %c = kernel.constant "c" dense<1.0> : tensor<3xf32> -> !f
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  // expected-error @below {{routine 'gpu' does not start with a precision}}
  kernel.call "gpu" { kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  // expected-error @below {{parameter "rows" is "4", expected an i64}}
  kernel.call "cpu" with {rows = "4"} { kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f) }
}

// -----

kernel.entry @f threads 1 {
  // expected-error @below {{must hold 1 to}}
  kernel.call "cpu" {}
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %y = kernel.buffer "y" : !f
  // expected-error @below {{reads a buffer before it is written}}
  kernel.call "cpu" { kernel.layer "a" = softmax ins(%y : !f) outs(%y : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  // expected-error @below {{writes an input or a constant}}
  kernel.call "cpu" { kernel.layer "a" = softmax ins(%x : !f) outs(%x : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  kernel.call "cpu" { kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f) }
  // expected-error @below {{writes a buffer a second time}}
  kernel.call "cpu" { kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  %z = kernel.buffer "z" : !f
  kernel.call "cpu" {
    // expected-error @below {{the next layer alone must read its result}}
    kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f)
    kernel.layer "a" = softmax ins(%y : !f) outs(%z : !f)
  }
  kernel.output "y" %y : !f
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  // expected-error @below {{'a': operand 'input' has type f32, expected u8}}
  kernel.call "cpu:qint8" { kernel.layer "a" = unary ins(%x : !f) outs(%y : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  // expected-error @below {{unknown op 'fft'}}
  kernel.call "cpu" { kernel.layer "a" = fft ins(%x : !f) outs(%y : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  // expected-error @below {{expected array<i64>, array<f32> or a string}}
  kernel.call "cpu" { kernel.layer "a" = reshape with {shape = 2} ins(%x : !f) outs(%y : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  %w = kernel.input "w" : !kernel.buffer<2x2xf32>
  // expected-error @below {{operand 'weights' is not a constant}}
  kernel.call "cpu" { kernel.layer "a" = matmul ins(%x : !f, %w : !kernel.buffer<2x2xf32>, none, none) outs(%y : !f) }
}

// -----

// Readers of one input may share a call, and keep their results.
!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  %z = kernel.buffer "z" : !f
  kernel.call "cpu" {
    kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f)
    kernel.layer "b" = softmax ins(%x : !f) outs(%z : !f)
  }
  kernel.output "y" %y : !f
  kernel.output "z" %z : !f
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  // expected-error @below {{routine 'cpu/retired' names no variant of this build}}
  kernel.call "cpu/retired" { kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  // expected-error @below {{has no parameter 'tile', expected vectors, rows, threads, split}}
  kernel.call "cpu/direct" with {rows = 1, tile = 4} { kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  // expected-error @below {{has no parameter 'threads', expected none}}
  kernel.call "cpu" with {threads = 1} { kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  // expected-error @below {{routine 'cpu/banded' covers several layers, found 1}}
  kernel.call "cpu/banded" { kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f) }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  %y = kernel.buffer "y" : !f
  %z = kernel.buffer "z" : !f
  // expected-error @below {{routine 'cpu/rows' covers one layer, found 2}}
  kernel.call "cpu/rows" {
    kernel.layer "a" = softmax ins(%x : !f) outs(%y : !f)
    kernel.layer "b" = softmax ins(%y : !f) outs(%z : !f)
  }
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  // expected-error @below {{must be at a multiple of 64 bytes}}
  %y = kernel.buffer "y" {place = #kernel.place<offset = 8>} : !f
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  // expected-error @below {{with no pixel_stride}}
  %y = kernel.buffer "y" {place = #kernel.place<offset = 0, pixel_stride = 4>} : !f
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 attributes {arena_bytes = 64} {
  %x = kernel.input "x" : !f
  // expected-error @below {{has 8 bytes, but its place has 0}}
  %y = kernel.buffer "y" {place = #kernel.place<offset = 64>} : !f
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  // expected-error @below {{has 8 bytes, but its place has 4}}
  %y = kernel.buffer "y" {place = #kernel.place<owner = "x", offset = 4>} : !f
}

// -----

!f = !kernel.buffer<2xf32>
kernel.entry @f threads 1 {
  %x = kernel.input "x" : !f
  // expected-error @below {{has 8 bytes, but its place has 0}}
  %y = kernel.buffer "y" {place = #kernel.place<owner = "nobody", offset = 0>} : !f
}
