// RUN: tune-opt %s --tune-fuse --tune-fuse | FileCheck %s

// The order of the stages. The other files here have the patterns of each.

!t = tensor<2x2xf32>

// Transposes cancel before layers are fused.
// CHECK-LABEL: @layout_first
// CHECK-NOT: tune.transpose
// CHECK: tune.matmul "relu" {{.*}} activation clamp(0.000000e+00, inf) absorbed ["dense"]
// CHECK-NEXT: return
func.func @layout_first(%x: !t) -> !t {
  %w = tune.constant dense<3.0> : !t
  %0 = tune.matmul "dense" %x, %w : (!t, !t) -> !t
  %1 = tune.transpose "there" %0 permutation [1, 0] generated : (!t) -> !t
  %2 = tune.unary "relu" %1 activation clamp(0.0, inf) : (!t) -> !t
  %3 = tune.transpose "back" %2 permutation [1, 0] generated : (!t) -> !t
  return %3 : !t
}

// The 3 belongs to the formula, and does not become a bias.
// CHECK-LABEL: @formulas_first
// CHECK: tune.matmul "y" %arg0, %{{[0-9]+}} activation hard_swish
// CHECK-NEXT: return
func.func @formulas_first(%x: !t) -> !t {
  %w = tune.constant dense<2.0> : !t
  %three = tune.constant dense<3.0> : tensor<1x1xf32>
  %six = tune.constant dense<6.0> : tensor<1x1xf32>
  %0 = tune.matmul "dense" %x, %w : (!t, !t) -> !t
  %1 = tune.binary "shifted" add %0, %three : (!t, tensor<1x1xf32>) -> !t
  %2 = tune.unary "clamped" %1 activation clamp(0.0, 6.0) : (!t) -> !t
  %3 = tune.binary "gate" div %2, %six : (!t, tensor<1x1xf32>) -> !t
  %4 = tune.binary "y" mul %0, %3 : (!t, !t) -> !t
  return %4 : !t
}

// Fusion would lose what a later pass has noted.
// CHECK-LABEL: @annotated
// CHECK: tune.matmul "dense" {{.*}}tune.range
// CHECK-NEXT: tune.unary "relu"
func.func @annotated(%x: !t) -> !t {
  %w = tune.constant dense<3.0> : !t
  %0 = tune.matmul "dense" %x, %w {tune.range = #tune.range<min = -1.0, max = 1.0>} : (!t, !t) -> !t
  %1 = tune.unary "relu" %0 activation clamp(0.0, inf) : (!t) -> !t
  return %1 : !t
}
