// RUN: tune-opt %s --tune-fuse | FileCheck %s
// RUN: tune-opt %s --tune-fuse --tune-fuse | FileCheck %s

!x = tensor<2x5x4xf32>
!one = tensor<2x1x4xf32>
!w = tensor<4x4xf32>
!mask = tensor<2x1x5x5xf32>

// The projections keep all positions, since they share their input.
// CHECK-LABEL: @block
// CHECK: %[[ALL:.*]] = tune.matmul "q" %arg0, {{.*}} -> tensor<2x5x4xf32>
// CHECK-NEXT: %[[K:.*]] = tune.matmul "k" %arg0, {{.*}} -> tensor<2x5x4xf32>
// CHECK-NEXT: %[[Q:.*]] = tune.slice {{.*}} %[[ALL]] starts [0, 3, 0] sizes [2, 1, 4] {{.*}} generated
// CHECK-NEXT: %[[M:.*]] = tune.slice {{.*}} %arg1 starts [0, 0, 3, 0] sizes [2, 1, 1, 5]
// CHECK-NEXT: %[[A:.*]] = tune.attention "a" %[[Q]], %[[K]], %arg0 mask %[[M]] {{.*}} -> tensor<2x1x4xf32>
// CHECK-NEXT: %[[X:.*]] = tune.slice {{.*}} %arg0 starts [0, 3, 0]
// CHECK-NEXT: %[[S:.*]] = tune.binary "s" add %[[A]], %[[X]]
// CHECK-NEXT: tune.norm "n" layer %[[S]] {{.*}} absorbed ["y", "y:slice"] {{.*}} -> tensor<2x1x4xf32>
// CHECK-NEXT: return
func.func @block(%x: !x, %mask: !mask) -> !one {
  %w = tune.constant dense<0.5> : !w
  %q = tune.matmul "q" %x, %w : (!x, !w) -> !x
  %k = tune.matmul "k" %x, %w : (!x, !w) -> !x
  %a = tune.attention "a" %q, %k, %x mask %mask heads 2 scale 1.0 : (!x, !x, !x, !mask) -> !x
  %s = tune.binary "s" add %a, %x : (!x, !x) -> !x
  %n = tune.norm "n" layer %s epsilon 1.0e-5 : (!x) -> !x
  %y = tune.slice "y" %n starts [0, 3, 0] sizes [2, 1, 4] steps [1, 1, 1] : (!x) -> !one
  return %y : !one
}

// CHECK-LABEL: @broadcast_operand
// CHECK-NEXT: %[[X:.*]] = tune.slice {{.*}} %arg0
// CHECK-NEXT: tune.binary "p" mul %[[X]], %arg1
func.func @broadcast_operand(%x: !x, %gate: !one) -> !one {
  %p = tune.binary "p" mul %x, %gate : (!x, !one) -> !x
  %y = tune.slice "y" %p starts [0, 0, 0] sizes [2, 1, 4] steps [1, 1, 1] : (!x) -> !one
  return %y : !one
}

// CHECK-LABEL: @would_fuse
// CHECK: tune.matmul "p" {{.*}} -> tensor<2x5x4xf32>
func.func @would_fuse(%x: !x) -> !one {
  %w = tune.constant dense<0.5> : !w
  %p = tune.matmul "p" %x, %w : (!x, !w) -> !x
  %s = tune.slice "s" %p starts [0, 0, 0] sizes [2, 1, 4] steps [1, 1, 1] : (!x) -> !one
  %y = tune.unary "y" %s activation sigmoid : (!one) -> !one
  return %y : !one
}

// CHECK-LABEL: @two_positions
// CHECK-NEXT: tune.norm "n" {{.*}} -> tensor<2x5x4xf32>
func.func @two_positions(%x: !x) -> (!one, !one) {
  %n = tune.norm "n" layer %x epsilon 1.0e-5 : (!x) -> !x
  %y = tune.slice "y" %n starts [0, 0, 0] sizes [2, 1, 4] steps [1, 1, 1] : (!x) -> !one
  %z = tune.slice "z" %n starts [0, 1, 0] sizes [2, 1, 4] steps [1, 1, 1] : (!x) -> !one
  return %y, %z : !one, !one
}

// CHECK-LABEL: @also_an_output
// CHECK-NEXT: tune.norm "n" {{.*}} -> tensor<2x5x4xf32>
func.func @also_an_output(%x: !x) -> (!one, !x) {
  %n = tune.norm "n" layer %x epsilon 1.0e-5 : (!x) -> !x
  %y = tune.slice "y" %n starts [0, 0, 0] sizes [2, 1, 4] steps [1, 1, 1] : (!x) -> !one
  return %y, %n : !one, !x
}

// CHECK-LABEL: @axis_that_is_mixed
// CHECK-NEXT: tune.norm "n" {{.*}} -> tensor<2x5x4xf32>
func.func @axis_that_is_mixed(%x: !x) -> tensor<2x5x1xf32> {
  %n = tune.norm "n" layer %x epsilon 1.0e-5 : (!x) -> !x
  %y = tune.slice "y" %n starts [0, 0, 2] sizes [2, 5, 1] steps [1, 1, 1] : (!x) -> tensor<2x5x1xf32>
  return %y : tensor<2x5x1xf32>
}
