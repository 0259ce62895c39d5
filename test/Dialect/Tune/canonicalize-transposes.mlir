// RUN: tune-opt %s --canonicalize | FileCheck %s

!nhwc = tensor<1x4x5x6xf32>
!nchw = tensor<1x6x4x5xf32>

// CHECK-LABEL: @along_axes
// CHECK-NOT: transpose
// CHECK: tune.slice "s" %arg0 starts [0, 1, 0, 5] sizes [1, 2, 5, 3] steps [1, 1, 1, -2] :
// CHECK-NEXT: tune.pad "p" edge %{{.*}} before [0, 0, 2, 1] after [0, 1, 0, 0] :
// CHECK-NEXT: tune.cumsum "c" %{{.*}} axis 3 :
// CHECK-NEXT: tune.interpolate "i" {{.*}} axis 1
// CHECK-NEXT: return
func.func @along_axes(%x: !nhwc, %taps: tensor<2x2xi32>, %weights: tensor<2x2xf32>)
    -> tensor<1x2x7x4xf32> {
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] generated : (!nhwc) -> !nchw
  %s = tune.slice "s" %t starts [0, 5, 1, 0] sizes [1, 3, 2, 5] steps [1, -2, 1, 1]
      : (!nchw) -> tensor<1x3x2x5xf32>
  %p = tune.pad "p" edge %s before [0, 1, 0, 2] after [0, 0, 1, 0]
      : (tensor<1x3x2x5xf32>) -> tensor<1x4x3x7xf32>
  %c = tune.cumsum "c" %p axis 1 : (tensor<1x4x3x7xf32>) -> tensor<1x4x3x7xf32>
  %i = tune.interpolate "i" %c, %taps, %weights axis 2
      : (tensor<1x4x3x7xf32>, tensor<2x2xi32>, tensor<2x2xf32>) -> tensor<1x4x2x7xf32>
  %u = tune.transpose "u" %i permutation [0, 2, 3, 1] generated
      : (tensor<1x4x2x7xf32>) -> tensor<1x2x7x4xf32>
  return %u : tensor<1x2x7x4xf32>
}

// CHECK-LABEL: @other_types
// CHECK-NOT: transpose
// CHECK: tune.cast "n" %arg0 to i32
// CHECK-NEXT: tune.math "a" abs
// CHECK-NEXT: tune.compare "c" less
// CHECK-NEXT: tune.select "s" {{.*}} -> tensor<1x4x5x6xf32>
// CHECK-NEXT: return
func.func @other_types(%x: !nhwc) -> !nhwc {
  %limit = tune.constant dense<[[[[1, 2, 3, 4, 5]]]]> : tensor<1x1x1x5xi32>
  %zero = tune.constant dense<0.0> : tensor<1x1x1x1xf32>
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] generated : (!nhwc) -> !nchw
  %n = tune.cast "n" %t to i32 : (!nchw) -> tensor<1x6x4x5xi32>
  %a = tune.math "a" abs %n : (tensor<1x6x4x5xi32>) -> tensor<1x6x4x5xi32>
  %c = tune.compare "c" less %a, %limit
      : (tensor<1x6x4x5xi32>, tensor<1x1x1x5xi32>) -> tensor<1x6x4x5xi1>
  %s = tune.select "s" %c, %zero, %t : (tensor<1x6x4x5xi1>, tensor<1x1x1x1xf32>, !nchw) -> !nchw
  %u = tune.transpose "u" %s permutation [0, 2, 3, 1] generated : (!nchw) -> !nhwc
  return %u : !nhwc
}

// CHECK-LABEL: @gather_changes_the_rank
// CHECK-NEXT: tune.gather "a" %arg0, %arg1 axis 1 :
// CHECK-NEXT: permutation [0, 2, 1]
// CHECK-NEXT: tune.gather "b" %arg0, %arg2 axis 1 :
// CHECK-NEXT: permutation [0, 4, 1, 2, 3]
func.func @gather_changes_the_rank(%x: !nhwc, %one: tensor<i64>, %many: tensor<2x3xi64>)
    -> (tensor<1x6x5xf32>, tensor<1x6x2x3x5xf32>) {
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] generated : (!nhwc) -> !nchw
  %a = tune.gather "a" %t, %one axis 2 : (!nchw, tensor<i64>) -> tensor<1x6x5xf32>
  %b = tune.gather "b" %t, %many axis 2 : (!nchw, tensor<2x3xi64>) -> tensor<1x6x2x3x5xf32>
  return %a, %b : tensor<1x6x5xf32>, tensor<1x6x2x3x5xf32>
}

// CHECK-LABEL: @concat_copies_the_smaller_part
// CHECK-NEXT: %[[Z:.*]] = tune.transpose {{.*}} %arg1 permutation [0, 2, 3, 1]
// CHECK-NEXT: tune.concat "c" %[[Z]], %arg0 axis 3
// CHECK-NEXT: return
func.func @concat_copies_the_smaller_part(%x: !nhwc, %z: tensor<1x2x4x5xf32>)
    -> tensor<1x4x5x8xf32> {
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] generated : (!nhwc) -> !nchw
  %c = tune.concat "c" %z, %t axis 1 : (tensor<1x2x4x5xf32>, !nchw) -> tensor<1x8x4x5xf32>
  %u = tune.transpose "u" %c permutation [0, 2, 3, 1] generated
      : (tensor<1x8x4x5xf32>) -> tensor<1x4x5x8xf32>
  return %u : tensor<1x4x5x8xf32>
}

// CHECK-LABEL: @concat_does_not_copy_half
// CHECK-NEXT: tune.transpose "t"
// CHECK-NEXT: tune.concat "c" {{.*}} axis 1
// CHECK-NEXT: return
func.func @concat_does_not_copy_half(%x: !nhwc, %z: !nchw) -> tensor<1x12x4x5xf32> {
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] : (!nhwc) -> !nchw
  %c = tune.concat "c" %z, %t axis 1 : (!nchw, !nchw) -> tensor<1x12x4x5xf32>
  return %c : tensor<1x12x4x5xf32>
}

// CHECK-LABEL: @image_to_tokens
// CHECK-NEXT: tune.reshape "r" %arg0 shape [1, 20, 6]
// CHECK-NEXT: return
func.func @image_to_tokens(%x: !nhwc) -> tensor<1x20x6xf32> {
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] generated : (!nhwc) -> !nchw
  %r = tune.reshape "r" %t shape [1, 6, 20] : (!nchw) -> tensor<1x6x20xf32>
  %u = tune.transpose "u" %r permutation [0, 2, 1] : (tensor<1x6x20xf32>) -> tensor<1x20x6xf32>
  return %u : tensor<1x20x6xf32>
}

// CHECK-LABEL: @flatten_stops_a_transpose
// CHECK-NEXT: tune.transpose "t"
// CHECK-NEXT: tune.reshape "r"
func.func @flatten_stops_a_transpose(%x: !nhwc) -> tensor<1x120xf32> {
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] : (!nhwc) -> !nchw
  %r = tune.reshape "r" %t shape [1, 120] : (!nchw) -> tensor<1x120xf32>
  return %r : tensor<1x120xf32>
}

// CHECK-LABEL: @channel_shuffle
// CHECK-NEXT: tune.reshape "a" %arg0 shape [1, 4, 5, 2, 3]
// CHECK-NEXT: tune.transpose {{.*}} permutation [0, 1, 2, 4, 3]
// CHECK-NEXT: tune.reshape "u" {{.*}} shape [1, 4, 5, 6]
// CHECK-NEXT: return
func.func @channel_shuffle(%x: !nhwc) -> !nhwc {
  %t = tune.transpose "t" %x permutation [0, 3, 1, 2] generated : (!nhwc) -> !nchw
  %a = tune.reshape "a" %t shape [1, 2, 3, 4, 5] : (!nchw) -> tensor<1x2x3x4x5xf32>
  %b = tune.transpose "b" %a permutation [0, 2, 1, 3, 4]
      : (tensor<1x2x3x4x5xf32>) -> tensor<1x3x2x4x5xf32>
  %c = tune.reshape "c" %b shape [1, 6, 4, 5] : (tensor<1x3x2x4x5xf32>) -> !nchw
  %u = tune.transpose "u" %c permutation [0, 2, 3, 1] generated : (!nchw) -> !nhwc
  return %u : !nhwc
}
