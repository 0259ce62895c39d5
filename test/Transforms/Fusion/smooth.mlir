// RUN: tune-opt %s --tune-fuse | FileCheck %s

!x = tensor<2x2xf32>
!c = tensor<1x1xf32>

// CHECK-LABEL: @gelu
// CHECK-NEXT: tune.unary "e" %arg0 activation gelu absorbed ["a", "b", "c", "d"] :
// CHECK-NEXT: return
func.func @gelu(%x: !x) -> !x {
  %root = tune.constant dense<1.4140625> : !c
  %one = tune.constant dense<1.0> : !c
  %half = tune.constant dense<0.5> : !c
  %a = tune.binary "a" div %x, %root : (!x, !c) -> !x
  %b = tune.math "b" erf %a : (!x) -> !x
  %c = tune.binary "c" add %b, %one : (!x, !c) -> !x
  %d = tune.binary "d" mul %x, %c : (!x, !x) -> !x
  %e = tune.binary "e" mul %d, %half : (!x, !c) -> !x
  return %e : !x
}

// CHECK-LABEL: @gelu_tanh
// CHECK-NEXT: tune.unary "h" %arg0 activation gelu_tanh absorbed
// CHECK-NEXT: return
func.func @gelu_tanh(%x: !x) -> !x {
  %three = tune.constant dense<3.0> : !c
  %cubic = tune.constant dense<0.044715> : !c
  %linear = tune.constant dense<0.7978846> : !c
  %half = tune.constant dense<0.5> : !c
  %a = tune.binary "a" pow %x, %three : (!x, !c) -> !x
  %b = tune.binary "b" mul %a, %cubic : (!x, !c) -> !x
  %c = tune.binary "c" add %x, %b : (!x, !x) -> !x
  %d = tune.binary "d" mul %c, %linear : (!x, !c) -> !x
  %e = tune.unary "e" %d activation tanh : (!x) -> !x
  %f = tune.binary "f" mul %e, %half : (!x, !c) -> !x
  %g = tune.binary "g" add %f, %half : (!x, !c) -> !x
  %h = tune.binary "h" mul %g, %x : (!x, !x) -> !x
  return %h : !x
}

// CHECK-LABEL: @gated_silu
// CHECK-NEXT: tune.matmul "c" %arg0, %arg1 activation silu absorbed ["a", "b"] :
// CHECK-NEXT: tune.binary "d" mul
func.func @gated_silu(%x: !x, %w: !x) -> !x {
  %a = tune.matmul "a" %x, %w : (!x, !x) -> !x
  %b = tune.unary "b" %a activation sigmoid : (!x) -> !x
  %c = tune.binary "c" mul %a, %b : (!x, !x) -> !x
  %d = tune.binary "d" mul %c, %x : (!x, !x) -> !x
  return %d : !x
}

// CHECK-LABEL: @near_misses
// CHECK-NOT: activation {{gelu|silu}}
// CHECK: return
func.func @near_misses(%x: !x, %y: !x) -> (!x, !x, !x, !x) {
  %half = tune.constant dense<0.5> : !c
  %near = tune.constant dense<0.7> : !c
  %linear = tune.constant dense<0.7978846> : !c
  // Not 1 / sqrt(2).
  %a0 = tune.binary "a0" mul %x, %near : (!x, !c) -> !x
  %a1 = tune.math "a1" erf %a0 : (!x) -> !x
  %a2 = tune.binary "a2" mul %a1, %half : (!x, !c) -> !x
  %a3 = tune.binary "a3" add %a2, %half : (!x, !c) -> !x
  %a = tune.binary "a" mul %x, %a3 : (!x, !x) -> !x
  // No cubic term.
  %b0 = tune.binary "b0" mul %x, %linear : (!x, !c) -> !x
  %b1 = tune.unary "b1" %b0 activation tanh : (!x) -> !x
  %b2 = tune.binary "b2" mul %b1, %half : (!x, !c) -> !x
  %b3 = tune.binary "b3" add %b2, %half : (!x, !c) -> !x
  %b = tune.binary "b" mul %x, %b3 : (!x, !x) -> !x
  // Another tensor's gate.
  %c0 = tune.unary "c0" %y activation sigmoid : (!x) -> !x
  %c = tune.binary "c" mul %x, %c0 : (!x, !x) -> !x
  // Divided by the gate.
  %d0 = tune.unary "d0" %x activation sigmoid : (!x) -> !x
  %d = tune.binary "d" div %x, %d0 : (!x, !x) -> !x
  return %a, %b, %c, %d : !x, !x, !x, !x
}
