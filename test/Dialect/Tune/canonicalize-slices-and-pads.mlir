// RUN: tune-opt %s --canonicalize | FileCheck %s

!ints = tensor<2x9xi64>
!image = tensor<1x4x4x2xf32>
!padded = tensor<1x5x6x2xf32>
!weights = tensor<2x1x1x2xf32>

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: !ints) -> !ints {
  %a = tune.slice "a" %x starts [0, 0] sizes [2, 9] steps [1, 1] : (!ints) -> !ints
  %b = tune.pad "b" reflect %a before [0, 0] after [0, 0] : (!ints) -> !ints
  %c = tune.cast "c" %b to i64 : (!ints) -> !ints
  %d = tune.concat "d" %c axis 0 : (!ints) -> !ints
  return %d : !ints
}

// CHECK-LABEL: @reversing_and_repeating_are_no_identities
// CHECK-NEXT: tune.slice "a"
// CHECK-NEXT: tune.slice "b"
func.func @reversing_and_repeating_are_no_identities(%x: !ints) -> (!ints, !ints) {
  %a = tune.slice "a" %x starts [0, 8] sizes [2, 9] steps [1, -1] : (!ints) -> !ints
  %b = tune.slice "b" %x starts [0, 0] sizes [2, 9] steps [0, 1] : (!ints) -> !ints
  return %a, %b : !ints, !ints
}

// CHECK-LABEL: @slices_compose
// CHECK-NEXT: tune.slice "b" %arg0 starts [1, 6] sizes [1, 2] steps [1, -4] absorbed ["a"] :
// CHECK-NEXT: return
func.func @slices_compose(%x: !ints) -> tensor<1x2xi64> {
  %a = tune.slice "a" %x starts [0, 8] sizes [2, 4] steps [1, -2] : (!ints) -> tensor<2x4xi64>
  %b = tune.slice "b" %a starts [1, 1] sizes [1, 2] steps [1, 2]
      : (tensor<2x4xi64>) -> tensor<1x2xi64>
  return %b : tensor<1x2xi64>
}

// CHECK-LABEL: @activation_passes_a_crop
// CHECK-NEXT: tune.unary "y" %arg0
// CHECK-NEXT: tune.slice
func.func @activation_passes_a_crop(%x: !padded) -> !image {
  %a = tune.slice "a" %x starts [0, 1, 1, 0] sizes [1, 4, 4, 2] steps [1, 1, 1, 1]
      : (!padded) -> !image
  %y = tune.unary "y" %a activation tanh : (!image) -> !image
  return %y : !image
}

// CHECK-LABEL: @zeros_before_a_conv
// CHECK-NEXT: %[[T:.*]] = tune.transpose {{.*}} %arg0 permutation [0, 2, 3, 1]
// CHECK-NEXT: tune.conv "y" %[[T]], %arg1 pads [2, 0, 0, 2] absorbed ["p"] :
// CHECK-NEXT: return
func.func @zeros_before_a_conv(%x: tensor<1x2x4x4xf32>, %w: !weights) -> tensor<1x6x6x2xf32> {
  %p = tune.pad "p" constant %x before [0, 0, 1, 0] after [0, 0, 0, 2]
      : (tensor<1x2x4x4xf32>) -> tensor<1x2x5x6xf32>
  %t = tune.transpose "t" %p permutation [0, 2, 3, 1] generated : (tensor<1x2x5x6xf32>) -> !padded
  %y = tune.conv "y" %t, %w pads [1, 0, 0, 0] : (!padded, !weights) -> tensor<1x6x6x2xf32>
  return %y : tensor<1x6x6x2xf32>
}

// CHECK-LABEL: @zeros_before_an_average
// CHECK-NEXT: tune.pool "y" average %arg0 window [3, 3] pads [2, 0, 0, 2] counted_pads [1, 0, 0, 2]
// CHECK-NEXT: return
func.func @zeros_before_an_average(%x: !image) -> !image {
  %p = tune.pad "p" constant %x before [0, 1, 0, 0] after [0, 0, 2, 0] : (!image) -> !padded
  %y = tune.pool "y" average %p window [3, 3] pads [1, 0, 0, 0] : (!padded) -> !image
  return %y : !image
}

// CHECK-LABEL: @other_pads_stay
// CHECK-NOT: pads [
// CHECK: return
func.func @other_pads_stay(%x: !image, %thin: tensor<1x4x4x1xf32>, %w: !weights)
    -> (!padded, !padded, !padded, !padded, !padded) {
  %ones = tune.pad "ones" constant %x before [0, 1, 0, 0] after [0, 0, 2, 0] value 1.0
      : (!image) -> !padded
  %edge = tune.pad "edge" edge %x before [0, 1, 0, 0] after [0, 0, 2, 0] : (!image) -> !padded
  %deep = tune.pad "deep" constant %thin before [0, 1, 0, 1] after [0, 0, 2, 0]
      : (tensor<1x4x4x1xf32>) -> !padded
  %zero = tune.pad "zero" constant %x before [0, 1, 0, 0] after [0, 0, 2, 0] : (!image) -> !padded
  %a = tune.conv "a" %ones, %w : (!padded, !weights) -> !padded
  %b = tune.conv "b" %edge, %w : (!padded, !weights) -> !padded
  %c = tune.conv "c" %deep, %w : (!padded, !weights) -> !padded
  %d = tune.pool "d" max %zero window [1, 1] : (!padded) -> !padded
  %e = tune.pool "e" average %zero window [1, 1] : (!padded) -> !padded
  return %a, %b, %c, %d, %e : !padded, !padded, !padded, !padded, !padded
}
