// RUN: tune-opt %s -split-input-file --tune-fuse --tune-fuse | FileCheck %s

// A clamp and its parameters pass a transpose, and join the layer's own clamp.
// CHECK-LABEL: @merged
// CHECK: tune.matmul "relu" {{.*}} activation clamp(0.000000e+00, 1.250000e+02) absorbed ["dense"]
// CHECK-SAME: tune.source_qparams = #tune.qparams<scale = 5.000000e-01 : f32, zero_point = 5 : i64>
// CHECK-SAME: tune.source_weights = #tune.weights<scales = array<f32: 1.000000e+00>
// CHECK-NEXT: tune.transpose
// CHECK-NEXT: return
!t = tensor<2x2xf32>
func.func @merged(%x: !t) -> !t {
  %w = tune.constant dense<3.0> : !t
  %0 = tune.matmul "dense" %x, %w {tune.source_weights = #tune.weights<scales = array<f32: 1.0>, zero_point = 0>} : (!t, !t) -> !t
  %1 = tune.transpose "t" %0 permutation [1, 0] generated : (!t) -> !t
  %2 = tune.unary "relu" %1 activation clamp(0.0, inf) : (!t) -> !t
  %3 = tune.unary "q" %2 activation clamp(-2.5, 125.0) generated
      {tune.source_qparams = #tune.qparams<scale = 0.5 : f32, zero_point = 5>} : (!t) -> !t
  return %3 : !t
}

// -----

// The range of "dense" implies a ReLU, which a fused residual would lose.
// CHECK-LABEL: @implied_relu
// CHECK: tune.matmul "dense" %arg0, %{{[0-9]+}} activation clamp(0.000000e+00, 2.550000e+02)
// CHECK-NEXT: tune.binary "sum" add
!t = tensor<2x2xf32>
func.func @implied_relu(%x: !t) -> !t {
  %w = tune.constant dense<3.0> : !t
  %0 = tune.matmul "dense" %x, %w : (!t, !t) -> !t
  %1 = tune.unary "q" %0 activation clamp(0.0, 255.0) generated
      {tune.source_qparams = #tune.qparams<scale = 1.0 : f32, zero_point = 0>} : (!t) -> !t
  %2 = tune.binary "sum" add %1, %x : (!t, !t) -> !t
  return %2 : !t
}

// -----

// CHECK-LABEL: @weights_stay
// CHECK: tune.constant dense<3.000000e+00>
// CHECK: tune.matmul "dense"
// CHECK-NEXT: tune.binary "scaled" mul
!t = tensor<2x2xf32>
func.func @weights_stay(%x: !t) -> !t {
  %w = tune.constant dense<3.0> : !t
  %c = tune.constant dense<0.3> : tensor<1x2xf32>
  %0 = tune.matmul "dense" %x, %w {tune.source_weights = #tune.weights<scales = array<f32: 1.0>, zero_point = 0>} : (!t, !t) -> !t
  %1 = tune.binary "scaled" mul %0, %c : (!t, tensor<1x2xf32>) -> !t
  return %1 : !t
}

// -----

// CHECK-LABEL: @recorded
// CHECK: tune.matmul "sum" {{.*}} residual %arg0 absorbed ["dense"]
// CHECK-SAME: tune.source_absorbed = [#tune.absorbed<name = "dense", range = #tune.range<min = -1.000000e+00 : f32, max = 1.000000e+00 : f32>>]
// CHECK-SAME: tune.source_range = #tune.range<min = -2.000000e+00 : f32, max = 2.000000e+00 : f32>
!t = tensor<2x2xf32>
func.func @recorded(%x: !t) -> !t {
  %w = tune.constant dense<3.0> : !t
  %0 = tune.matmul "dense" %x, %w {tune.source_range = #tune.range<min = -1.0 : f32, max = 1.0 : f32>} : (!t, !t) -> !t
  %1 = tune.binary "sum" add %0, %x {tune.source_range = #tune.range<min = -2.0 : f32, max = 2.0 : f32>} : (!t, !t) -> !t
  return %1 : !t
}

// -----

// A layer that takes no clamp loses it only if it cannot reach it.
// CHECK-LABEL: @reachable
// CHECK-NEXT: tune.softmax "wide" %arg0 {tune.source_qparams
// CHECK-NEXT: tune.softmax "narrow" %arg0 :
// CHECK-NEXT: tune.unary "q1"
!t = tensor<4xf32>
func.func @reachable(%x: !t) -> (!t, !t) {
  %0 = tune.softmax "wide" %x : (!t) -> !t
  %1 = tune.unary "q0" %0 activation clamp(0.0, 0.99609375) generated
      {tune.source_qparams = #tune.qparams<scale = 0.00390625 : f32, zero_point = 0>} : (!t) -> !t
  %2 = tune.softmax "narrow" %x : (!t) -> !t
  %3 = tune.unary "q1" %2 activation clamp(0.0, 0.498046875) generated
      {tune.source_qparams = #tune.qparams<scale = 0.001953125 : f32, zero_point = 0>} : (!t) -> !t
  return %1, %3 : !t, !t
}

// -----

// Readers that each round a tensor alike share one copy; one that reads it
// unrounded must not see the clamp.
// CHECK-LABEL: @readers
// CHECK-NEXT: %[[SUM:.*]] = tune.binary "sum" add %arg0, %arg0 :
// CHECK-NEXT: %[[Q:.*]] = tune.unary "q0"
// CHECK-NEXT: return %[[Q]], %[[Q]], %[[SUM]]
!t = tensor<4xf32>
#q = #tune.qparams<scale = 1.0 : f32, zero_point = 0>
func.func @readers(%x: !t) -> (!t, !t, !t) {
  %0 = tune.binary "sum" add %x, %x : (!t, !t) -> !t
  %1 = tune.unary "q0" %0 activation clamp(0.0, 255.0) {tune.source_qparams = #q} : (!t) -> !t
  %2 = tune.unary "q1" %0 activation clamp(0.0, 255.0) {tune.source_qparams = #q} : (!t) -> !t
  return %1, %2, %0 : !t, !t, !t
}
