// RUN: tune-opt %s --tune-fuse -o %t && FileCheck %s < %t
// RUN: tune-opt %t --tune-fuse | diff %t -

!x = tensor<1x3x8xf32>
!split = tensor<1x3x2x4xf32>
!heads = tensor<1x2x3x4xf32>
!values = tensor<1x2x4x3xf32>
!s = tensor<1x2x3x3xf32>
!flags = tensor<1x2x3x3xi1>
!mask = tensor<1x1x1x3xf32>
!keep = tensor<1x1x1x3xi1>
!c = tensor<1x1x1x1xf32>

// CHECK-LABEL: @heads_scale_mask_and_guard
// CHECK-NEXT: tune.attention "o" %arg0, %arg0, %arg1 mask %arg2 heads 2 scale 1.250000e-01 absorbed [{{.*}}"s", "d", "m", "p", "nan", "g"
// CHECK-NEXT: return
func.func @heads_scale_mask_and_guard(%x: !x, %y: !x, %mask: !mask) -> !x {
  %half = tune.constant dense<0.5> : !c
  %four = tune.constant dense<4.0> : !c
  %zero = tune.constant dense<0.0> : !c
  %xs = tune.reshape "xs" %x shape [1, 3, 2, 4] : (!x) -> !split
  %k = tune.transpose "k" %xs permutation [0, 2, 1, 3] : (!split) -> !heads
  %q = tune.binary "q" mul %k, %half : (!heads, !c) -> !heads
  %ys = tune.reshape "ys" %y shape [1, 3, 2, 4] : (!x) -> !split
  %v = tune.transpose "v" %ys permutation [0, 2, 3, 1] : (!split) -> !values
  %s = tune.batch_matmul "s" %q, %k : (!heads, !heads) -> !s
  %d = tune.binary "d" div %s, %four : (!s, !c) -> !s
  %m = tune.binary "m" add %mask, %d : (!mask, !s) -> !s
  %p = tune.softmax "p" %m : (!s) -> !s
  %nan = tune.compare "nan" not_equal %p, %p : (!s, !s) -> !flags
  %g = tune.select "g" %nan, %zero, %p : (!flags, !c, !s) -> !s
  %o = tune.batch_matmul "o" %g, %v : (!s, !values) -> !heads
  %t = tune.transpose "t" %o permutation [0, 2, 1, 3] : (!heads) -> !split
  %r = tune.reshape "r" %t shape [1, 3, 8] : (!split) -> !x
  return %r : !x
}

// CHECK-LABEL: @select_becomes_a_mask
// CHECK: %[[M:.*]] = tune.select "o:select" %arg2, {{.*}} -> tensor<1x1x1x3xf32>
// CHECK: tune.attention "o" {{.*}} mask %[[M]] heads 2
func.func @select_becomes_a_mask(%q: !heads, %v: !values, %keep: !keep) -> !heads {
  %fill = tune.constant dense<0xFF800000> : !c
  %s = tune.batch_matmul "s" %q, %q : (!heads, !heads) -> !s
  %m = tune.select "m" %keep, %s, %fill : (!keep, !s, !c) -> !s
  %p = tune.softmax "p" %m : (!s) -> !s
  %o = tune.batch_matmul "o" %p, %v : (!s, !values) -> !heads
  return %o : !heads
}

// CHECK-LABEL: @near_misses
// CHECK-NOT: tune.attention
// CHECK: return
func.func @near_misses(%q: !heads, %v: !values, %keep: !keep, %mask: !mask)
    -> (!heads, !s, !heads, !heads, !heads, !heads, !heads) {
  %one = tune.constant dense<1.0> : !c
  %mild = tune.constant dense<-1.0e4> : !c
  %low = tune.constant dense<-1.0e9> : !c
  // The probabilities are an output.
  %s0 = tune.batch_matmul "s0" %q, %q : (!heads, !heads) -> !s
  %p0 = tune.softmax "p0" %s0 : (!s) -> !s
  %o0 = tune.batch_matmul "o0" %p0, %v : (!s, !values) -> !heads
  // A fill that a score could reach.
  %s1 = tune.batch_matmul "s1" %q, %q : (!heads, !heads) -> !s
  %m1 = tune.select "m1" %keep, %s1, %mild : (!keep, !s, !c) -> !s
  %p1 = tune.softmax "p1" %m1 : (!s) -> !s
  %o1 = tune.batch_matmul "o1" %p1, %v : (!s, !values) -> !heads
  // A fill that another mask could outdo.
  %s2 = tune.batch_matmul "s2" %q, %q : (!heads, !heads) -> !s
  %a2 = tune.binary "a2" add %s2, %mask : (!s, !mask) -> !s
  %m2 = tune.select "m2" %keep, %a2, %low : (!keep, !s, !c) -> !s
  %p2 = tune.softmax "p2" %m2 : (!s) -> !s
  %o2 = tune.batch_matmul "o2" %p2, %v : (!s, !values) -> !heads
  // A mask that multiplies.
  %s3 = tune.batch_matmul "s3" %q, %q : (!heads, !heads) -> !s
  %m3 = tune.binary "m3" mul %s3, %mask : (!s, !mask) -> !s
  %p3 = tune.softmax "p3" %m3 : (!s) -> !s
  %o3 = tune.batch_matmul "o3" %p3, %v : (!s, !values) -> !heads
  // A guard that gives 1.
  %s4 = tune.batch_matmul "s4" %q, %q : (!heads, !heads) -> !s
  %p4 = tune.softmax "p4" %s4 : (!s) -> !s
  %n4 = tune.compare "n4" not_equal %p4, %p4 : (!s, !s) -> !flags
  %g4 = tune.select "g4" %n4, %one, %p4 : (!flags, !c, !s) -> !s
  %o4 = tune.batch_matmul "o4" %g4, %v : (!s, !values) -> !heads
  // The softmax runs over the queries.
  %s5 = tune.batch_matmul "s5" %q, %q : (!heads, !heads) -> !s
  %p5 = tune.softmax "p5" %s5 : (!s) -> !s
  %t5 = tune.transpose "t5" %p5 permutation [0, 1, 3, 2] : (!s) -> !s
  %o5 = tune.batch_matmul "o5" %t5, %v : (!s, !values) -> !heads
  return %o0, %p0, %o1, %o2, %o3, %o4, %o5 : !heads, !s, !heads, !heads, !heads, !heads, !heads
}

!pair = tensor<1x3x2xf32>
!part = tensor<1x3x1xf32>

// CHECK-LABEL: @projection_is_split
// CHECK-DAG: %[[WQ:.*]] = tune.constant dense<{{\[}}[1.000000e+00, 2.000000e+00]]>
// CHECK-DAG: %[[WK:.*]] = tune.constant dense<{{\[}}[3.000000e+00, 4.000000e+00]]>
// CHECK: %[[Q:.*]] = tune.matmul "q" %arg0, %[[WQ]] absorbed ["qk"]
// CHECK: %[[K:.*]] = tune.matmul "k" %arg0, %[[WK]] :
// CHECK: tune.attention "o" %[[Q]], %[[K]], %[[K]]
func.func @projection_is_split(%x: !pair) -> !part {
  %w = tune.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %qk = tune.matmul "qk" %x, %w : (!pair, tensor<2x2xf32>) -> !pair
  %q = tune.slice "q" %qk starts [0, 0, 0] sizes [1, 3, 1] steps [1, 1, 1] : (!pair) -> !part
  %k = tune.slice "k" %qk starts [0, 0, 1] sizes [1, 3, 1] steps [1, 1, 1] : (!pair) -> !part
  %o = tune.attention "o" %q, %k, %k heads 1 scale 1.0 : (!part, !part, !part) -> !part
  return %o : !part
}
