// RUN: tune-opt %s --canonicalize | FileCheck %s --implicit-check-not=dead

!f = !kernel.buffer<2xf32>

// CHECK: kernel.input "unused"
// CHECK: kernel.layer "a"
// CHECK: kernel.layer "b"
// CHECK: kernel.output "y"
kernel.entry @main threads 1 {
  %x = kernel.input "x" : !f
  %unused = kernel.input "unused" : !f
  %c = kernel.constant "dead constant" dense<1.0> : tensor<2xf32> -> !f
  %a = kernel.buffer "a" : !f
  %b = kernel.buffer "b" : !f
  %d1 = kernel.buffer "dead 1" : !f
  %d2 = kernel.buffer "dead 2" : !f
  %d3 = kernel.buffer "dead 3" : !f
  kernel.call "cpu" { kernel.layer "a" = softmax ins(%x : !f) outs(%a : !f) }
  kernel.call "cpu" { kernel.layer "dead 1" = softmax ins(%c : !f) outs(%d1 : !f) }
  kernel.call "cpu" {
    kernel.layer "dead 2" = softmax ins(%d1 : !f) outs(%d2 : !f)
    kernel.layer "dead 3" = softmax ins(%d2 : !f) outs(%d3 : !f)
  }
  kernel.call "cpu" { kernel.layer "b" = softmax ins(%a : !f) outs(%b : !f) }
  kernel.output "y" %b : !f
}
