// RUN: tune-opt %s --tune-fuse -o %t && FileCheck %s < %t
// RUN: tune-opt %t --tune-fuse | diff %t -

!x = tensor<2x2xf32>
!stat = tensor<2x1xf32>
!row = tensor<1x2xf32>
!c = tensor<1x1xf32>

// CHECK-LABEL: @layer_norm
// CHECK-DAG: %[[SCALE:.*]] = tune.constant dense<[2.000000e+00, 3.000000e+00]>
// CHECK-DAG: %[[SHIFT:.*]] = tune.constant dense<2.500000e-01> : tensor<2xf32>
// CHECK: tune.norm "i" layer %arg0 scale %[[SCALE]] shift %[[SHIFT]] epsilon 2.500000e-01 absorbed ["a", "b", "c", "d", "e", "f", "g", "h"] :
// CHECK-NEXT: return
func.func @layer_norm(%x: !x) -> !x {
  %two = tune.constant dense<2.0> : !c
  %eps = tune.constant dense<0.25> : !c
  %scale = tune.constant dense<[[2.0, 3.0]]> : !row
  %a = tune.reduce "a" mean %x axes [1] : (!x) -> !stat
  %b = tune.binary "b" sub %x, %a : (!x, !stat) -> !x
  %c = tune.binary "c" pow %b, %two : (!x, !c) -> !x
  %d = tune.reduce "d" mean %c axes [1] : (!x) -> !stat
  %e = tune.binary "e" add %d, %eps : (!stat, !c) -> !stat
  %f = tune.math "f" sqrt %e : (!stat) -> !stat
  %g = tune.binary "g" div %b, %f : (!x, !stat) -> !x
  %h = tune.binary "h" mul %g, %scale : (!x, !row) -> !x
  %i = tune.binary "i" add %h, %eps : (!x, !c) -> !x
  return %i : !x
}

// CHECK-LABEL: @rms_norm_whose_statistic_is_an_output
// CHECK: tune.reduce "b" mean
// CHECK-NEXT: tune.norm "f" rms %arg0 epsilon 2.500000e-01 absorbed ["c", "d", "e"] :
func.func @rms_norm_whose_statistic_is_an_output(%x: !x) -> (!x, !stat) {
  %one = tune.constant dense<1.0> : !c
  %eps = tune.constant dense<0.25> : !c
  %a = tune.binary "a" mul %x, %x : (!x, !x) -> !x
  %b = tune.reduce "b" mean %a axes [1] : (!x) -> !stat
  %c = tune.binary "c" add %b, %eps : (!stat, !c) -> !stat
  %d = tune.math "d" sqrt %c : (!stat) -> !stat
  %e = tune.binary "e" div %one, %d : (!c, !stat) -> !stat
  %f = tune.binary "f" mul %e, %x : (!stat, !x) -> !x
  return %f, %b : !x, !stat
}

// CHECK-LABEL: @near_misses
// CHECK-NOT: tune.norm
// CHECK: return
func.func @near_misses(%x: !x, %y: !x) -> (!x, !x, !x, !x, !x) {
  %eps = tune.constant dense<0.25> : !c
  %square = tune.binary "square" mul %x, %x : (!x, !x) -> !x
  %mean = tune.reduce "mean" mean %square axes [1] : (!x) -> !stat
  %variance = tune.binary "variance" add %mean, %eps : (!stat, !c) -> !stat
  %root = tune.math "root" sqrt %variance : (!stat) -> !stat
  // Another tensor's deviation.
  %a = tune.binary "a" div %y, %root : (!x, !stat) -> !x
  // Times the deviation.
  %b = tune.binary "b" mul %x, %root : (!x, !stat) -> !x
  // The deviations of rows divide columns.
  %turned = tune.reshape "turned" %root shape [1, 2] : (!stat) -> !row
  %c = tune.binary "c" div %x, %turned : (!x, !row) -> !x
  // Epsilon is outside the root.
  %d0 = tune.math "d0" sqrt %mean : (!stat) -> !stat
  %d1 = tune.binary "d1" add %d0, %eps : (!stat, !c) -> !stat
  %d = tune.binary "d" div %x, %d1 : (!x, !stat) -> !x
  // A sum is no mean.
  %e0 = tune.reduce "e0" sum %square axes [1] : (!x) -> !stat
  %e1 = tune.binary "e1" add %e0, %eps : (!stat, !c) -> !stat
  %e2 = tune.math "e2" sqrt %e1 : (!stat) -> !stat
  %e = tune.binary "e" div %x, %e2 : (!x, !stat) -> !x
  return %a, %b, %c, %d, %e : !x, !x, !x, !x, !x
}

// CHECK-LABEL: @residual_stream
// CHECK-NOT: residual %
// CHECK: tune.binary "b" add
// CHECK: tune.binary "e" add
func.func @residual_stream(%x: !x, %w: !x) -> !x {
  %a = tune.matmul "a" %x, %w : (!x, !x) -> !x
  %b = tune.binary "b" add %a, %x : (!x, !x) -> !x
  %c = tune.norm "c" layer %b epsilon 0.25 : (!x) -> !x
  %d = tune.matmul "d" %c, %w : (!x, !x) -> !x
  %e = tune.binary "e" add %d, %b : (!x, !x) -> !x
  return %e : !x
}
