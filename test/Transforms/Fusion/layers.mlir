// RUN: tune-opt %s --tune-fuse -o %t && FileCheck %s < %t
// RUN: tune-opt %t --tune-fuse | diff %t -

!x = tensor<3x2xf32>
!w = tensor<2x2xf32>
!row = tensor<1x2xf32>
!one = tensor<1x1xf32>

// CHECK-LABEL: @scale_and_shift
// CHECK-DAG: %[[W:.*]] = tune.constant dense<{{\[}}[-1.000000e+00, -2.000000e+00], [-6.000000e+00, -8.000000e+00]]>
// CHECK-DAG: %[[B:.*]] = tune.constant dense<[2.000000e+00, 1.000000e+00]>
// CHECK: tune.matmul "f" %arg0, %[[W]] bias %[[B]] absorbed ["a", "c", "d", "e"] :
// CHECK-NEXT: return
func.func @scale_and_shift(%x: !x) -> !x {
  %w = tune.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !w
  %row = tune.constant dense<[[2.0, 4.0]]> : !row
  %two = tune.constant dense<2.0> : !one
  %a = tune.matmul "a" %x, %w : (!x, !w) -> !x
  %b = tune.binary "b" mul %row, %a generated : (!row, !x) -> !x
  %c = tune.binary "c" add %b, %row : (!x, !row) -> !x
  %d = tune.binary "d" sub %c, %two : (!x, !one) -> !x
  %e = tune.binary "e" div %d, %two : (!x, !one) -> !x
  %f = tune.binary "f" sub %two, %e : (!one, !x) -> !x
  return %f : !x
}

// The residual is computed after the matmul that absorbs the sum.
// CHECK-LABEL: @residual_and_activation
// CHECK-NEXT: %[[R:.*]] = tune.softmax
// CHECK-NEXT: tune.matmul "c" %arg0, %arg1 residual %[[R]] activation hard_swish absorbed ["a", "b"] :
// CHECK-NEXT: return
func.func @residual_and_activation(%x: !x, %w: !w) -> !x {
  %a = tune.matmul "a" %x, %w : (!x, !w) -> !x
  %r = tune.softmax "r" %x : (!x) -> !x
  %b = tune.binary "b" add %r, %a : (!x, !x) -> !x
  %c = tune.unary "c" %b activation hard_swish : (!x) -> !x
  return %c : !x
}

// CHECK-LABEL: @broadcast_is_no_residual
// CHECK-NEXT: tune.matmul "a"
// CHECK-NEXT: tune.binary "c" add {{.*}} activation hard_swish absorbed ["b"] :
func.func @broadcast_is_no_residual(%x: !x, %w: !w, %r: !row) -> !x {
  %a = tune.matmul "a" %x, %w : (!x, !w) -> !x
  %b = tune.binary "b" add %a, %r : (!x, !row) -> !x
  %c = tune.unary "c" %b activation hard_swish : (!x) -> !x
  return %c : !x
}

// CHECK-LABEL: @nothing_fuses
// CHECK-NOT: absorbed
// CHECK: return
func.func @nothing_fuses(%x: !x) -> (!x, !x) {
  %w = tune.constant dense<1.0> : !w
  %row = tune.constant dense<[[2.0, 4.0]]> : !row
  %zero = tune.constant dense<[[2.0, 0.0]]> : !row
  %column = tune.constant dense<[[1.0], [2.0], [3.0]]> : tensor<3x1xf32>
  // An output.
  %a = tune.matmul "a" %x, %w : (!x, !w) -> !x
  %b = tune.unary "b" %a activation hard_swish : (!x) -> !x
  // Read twice.
  %c = tune.matmul "c" %b, %w : (!x, !w) -> !x
  %d = tune.binary "d" add %c, %c : (!x, !x) -> !x
  // After an activation.
  %e = tune.matmul "e" %d, %w activation hard_swish : (!x, !w) -> !x
  %f = tune.binary "f" add %e, %row : (!x, !row) -> !x
  // The residual would not be scaled.
  %g = tune.matmul "g" %f, %w residual %x : (!x, !w, !x) -> !x
  %h = tune.binary "h" mul %g, %row : (!x, !row) -> !x
  // Not finite, not linear, and not by channel.
  %i = tune.matmul "i" %h, %w : (!x, !w) -> !x
  %j = tune.binary "j" div %i, %zero : (!x, !row) -> !x
  %k = tune.matmul "k" %j, %w : (!x, !w) -> !x
  %l = tune.binary "l" div %row, %k : (!row, !x) -> !x
  %m = tune.matmul "m" %l, %w : (!x, !w) -> !x
  %n = tune.binary "n" mul %m, %column : (!x, tensor<3x1xf32>) -> !x
  %o = tune.softmax "o" %n : (!x) -> !x
  // Already decided on.
  %p = tune.matmul "p" %o, %w {tune.precision = "cpu"} : (!x, !w) -> !x
  %q = tune.unary "q" %p activation hard_swish : (!x) -> !x
  return %a, %q : !x, !x
}

!q = tensor<2x!quant.uniform<u8:f32, 0.5>>

// CHECK-LABEL: @quantized
// CHECK-NEXT: tune.binary "a"
// CHECK-NEXT: tune.unary "b"
func.func @quantized(%x: !q) -> tensor<2xf32> {
  %a = tune.binary "a" add %x, %x : (!q, !q) -> tensor<2xf32>
  %b = tune.unary "b" %a activation hard_swish : (tensor<2xf32>) -> tensor<2xf32>
  return %b : tensor<2xf32>
}
