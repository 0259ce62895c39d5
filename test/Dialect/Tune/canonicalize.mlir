// RUN: tune-opt %s --canonicalize | FileCheck %s

!nhwc = tensor<1x4x5x3xf32>
!nchw = tensor<1x3x4x5xf32>
!last = tensor<1x1x1x3xf32>
!first = tensor<1x3x1x1xf32>

// CHECK-LABEL: @constants
// CHECK-NEXT: %[[C:.*]] = tune.constant dense<[1.000000e+00, 3.000000e+00, 2.000000e+00, 4.000000e+00]>
// CHECK-NEXT: return %[[C]]
func.func @constants() -> tensor<4xf32> {
  %c = tune.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %t = tune.transpose "t" %c permutation [1, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %r = tune.reshape "r" %t shape [4] : (tensor<2x2xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @identities
// CHECK-NEXT: tune.softmax "s" %arg0 absorbed [
// CHECK-DAG: "a"
// CHECK-DAG: "b"
// CHECK-DAG: "c"
// CHECK-DAG: "d"
// CHECK-NEXT: return
func.func @identities(%x: !last) -> !last {
  %s = tune.softmax "s" %x : (!last) -> !last
  %a = tune.reshape "a" %s shape [1, 1, 1, 3] : (!last) -> !last
  %b = tune.transpose "b" %a permutation [0, 1, 2, 3] : (!last) -> !last
  %c = tune.unary "c" %b activation clamp(-inf, inf) : (!last) -> !last
  %d = tune.reduce "d" mean %c axes [1, 2] : (!last) -> !last
  return %d : !last
}

// CHECK-LABEL: @transposes_compose
// CHECK-NEXT: tune.transpose "b" %arg0 permutation [0, 3, 2, 1] :
// CHECK-NEXT: return
func.func @transposes_compose(%x: !nhwc) -> tensor<1x3x5x4xf32> {
  %a = tune.transpose "a" %x permutation [0, 3, 1, 2] : (!nhwc) -> !nchw
  %b = tune.transpose "b" %a permutation [0, 1, 3, 2] : (!nchw) -> tensor<1x3x5x4xf32>
  return %b : tensor<1x3x5x4xf32>
}

// CHECK-LABEL: @unit_transpose_is_a_reshape
// CHECK-NEXT: tune.reshape "b" %arg0 shape [1, 3] :
// CHECK-NEXT: return
func.func @unit_transpose_is_a_reshape(%x: !last) -> tensor<1x3xf32> {
  %a = tune.transpose "a" %x permutation [0, 3, 1, 2] : (!last) -> !first
  %b = tune.reshape "b" %a shape [1, 3] : (!first) -> tensor<1x3xf32>
  return %b : tensor<1x3xf32>
}

// CHECK-LABEL: @squeeze_excite
// CHECK-NEXT: %[[C:.*]] = tune.constant {{.*}} : tensor<1x1x1x3xf32>
// CHECK-NEXT: %[[MEAN:.*]] = tune.reduce "mean" mean %arg0 axes [1, 2] :
// CHECK-NEXT: %[[SUM:.*]] = tune.binary "sum" add %[[MEAN]], %[[C]] :
// CHECK-NEXT: %[[GATE:.*]] = tune.unary "gate" %[[SUM]] activation sigmoid :
// CHECK-NEXT: %[[Y:.*]] = tune.binary "y" mul %[[GATE]], %arg0 :
// CHECK-NEXT: return %[[Y]]
func.func @squeeze_excite(%x: !nhwc) -> !nhwc {
  %c = tune.constant dense<[[[[1.0]], [[2.0]], [[3.0]]]]> : !first
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] generated : (!nhwc) -> !nchw
  %mean = tune.reduce "mean" mean %t axes [2, 3] : (!nchw) -> !first
  %sum = tune.binary "sum" add %mean, %c : (!first, !first) -> !first
  %gate = tune.unary "gate" %sum activation sigmoid : (!first) -> !first
  %y = tune.binary "y" mul %gate, %t : (!first, !nchw) -> !nchw
  %u = tune.transpose "u" %y permutation [0, 2, 3, 1] generated : (!nchw) -> !nhwc
  return %u : !nhwc
}

// CHECK-LABEL: @residual_is_the_input
// CHECK-NEXT: %[[T:.*]] = tune.transpose "t"
// CHECK-NEXT: %[[P:.*]] = tune.pool "p"
// CHECK-NEXT: tune.binary "y" add %[[T]], %[[P]] :
func.func @residual_is_the_input(%x: !nchw) -> !nchw {
  %t = tune.transpose "t" %x permutation [0, 2, 3, 1] generated : (!nchw) -> !nhwc
  %p = tune.pool "p" max %t window [1, 1] : (!nhwc) -> !nhwc
  %u = tune.transpose "u" %p permutation [0, 3, 1, 2] generated : (!nhwc) -> !nchw
  %y = tune.binary "y" add %x, %u : (!nchw, !nchw) -> !nchw
  return %y : !nchw
}

// CHECK-LABEL: @sinking_would_add_a_transpose
// CHECK-NEXT: tune.transpose "t"
// CHECK-NEXT: tune.binary "y"
// CHECK-NEXT: return
func.func @sinking_would_add_a_transpose(%x: !nhwc, %z: !nchw) -> !nchw {
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] : (!nhwc) -> !nchw
  %y = tune.binary "y" add %t, %z : (!nchw, !nchw) -> !nchw
  return %y : !nchw
}

// CHECK-LABEL: @generated_names_are_new
// CHECK-NEXT: tune.unary "y"
// CHECK-NEXT: tune.transpose "y:transpose_2" {{.*}} generated
func.func @generated_names_are_new(%x: !nhwc {tune.name = "y:transpose"}) -> !nchw {
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] : (!nhwc) -> !nchw
  %y = tune.unary "y" %t activation sigmoid : (!nchw) -> !nchw
  return %y : !nchw
}

// CHECK-LABEL: @annotated_layers_stay
// CHECK-NEXT: tune.transpose "t"
// CHECK-NEXT: tune.unary "y"
func.func @annotated_layers_stay(%x: !nhwc) -> !nchw {
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] : (!nhwc) -> !nchw
  %y = tune.unary "y" %t activation sigmoid {tune.precision = "cpu"} : (!nchw) -> !nchw
  return %y : !nchw
}
