// RUN: tune-opt %s --tune-fuse --tune-fuse | FileCheck %s

!t = tensor<2x3x4xf32>
!rows = tensor<2x3x1xf32>
!columns = tensor<2x1x4xf32>

// CHECK-LABEL: @reciprocal
// CHECK-NEXT: tune.softmax "y" %arg0 absorbed ["max", "sub", "exp", "sum", "inverse"]
// CHECK-NEXT: return
func.func @reciprocal(%x: !t) -> !t {
  %one = tune.constant dense<1.0> : tensor<1x1x1xf32>
  %0 = tune.reduce "max" max %x axes [2] : (!t) -> !rows
  %1 = tune.binary "sub" sub %x, %0 : (!t, !rows) -> !t
  %2 = tune.math "exp" exp %1 : (!t) -> !t
  %3 = tune.reduce "sum" sum %2 axes [2] : (!t) -> !rows
  %4 = tune.binary "inverse" div %one, %3 : (tensor<1x1x1xf32>, !rows) -> !rows
  %5 = tune.binary "y" mul %4, %2 : (!rows, !t) -> !t
  return %5 : !t
}

// CHECK-LABEL: @inner_axis
// CHECK-NEXT: permutation [0, 2, 1]
// CHECK-NEXT: tune.softmax "y"
// CHECK-NEXT: permutation [0, 2, 1]
func.func @inner_axis(%x: !t) -> !t {
  %0 = tune.reduce "max" max %x axes [1] : (!t) -> !columns
  %1 = tune.binary "sub" sub %x, %0 : (!t, !columns) -> !t
  %2 = tune.math "exp" exp %1 : (!t) -> !t
  %3 = tune.reduce "sum" sum %2 axes [1] : (!t) -> !columns
  %4 = tune.binary "y" div %2, %3 : (!t, !columns) -> !t
  return %4 : !t
}

// CHECK-LABEL: @axes_differ
// CHECK-NOT: tune.softmax
func.func @axes_differ(%x: !t) -> !t {
  %0 = tune.reduce "max" max %x axes [1] : (!t) -> !columns
  %1 = tune.binary "sub" sub %x, %0 : (!t, !columns) -> !t
  %2 = tune.math "exp" exp %1 : (!t) -> !t
  %3 = tune.reduce "sum" sum %2 axes [2] : (!t) -> !rows
  %4 = tune.binary "y" div %2, %3 : (!t, !rows) -> !t
  return %4 : !t
}
