// RUN: tune-opt %s --tune-fuse -o %t && FileCheck %s < %t
// RUN: tune-opt %t --tune-fuse | diff %t -

!q = tensor<2x3x16xf32>
!k = tensor<2x3x8xf32>
!split = tensor<2x3x2x4xf32>
!new = tensor<2x2x3x4xf32>
!past = tensor<2x2x5x4xf32>
!all = tensor<2x2x8x4xf32>
!keys = tensor<2x8x16xf32>
!mask = tensor<2x1x3x8xf32>

// CHECK-LABEL: @grouped
// CHECK: %[[ALL:.*]] = tune.concat "all" %arg2
// CHECK-NEXT: %[[O:.*]] = tune.cached_attention "o" %arg0, %arg1, %arg1 mask %arg3 past_key %arg2 past_value %arg2 heads 4 scale 5.000000e-01
// CHECK-NEXT: return %[[O]], %[[ALL]]
func.func @grouped(%q: !q, %k: !k, %pk: !past, %mask: !mask) -> (!q, !all) {
  %ks = tune.reshape "ks" %k shape [2, 3, 2, 4] : (!k) -> !split
  %kt = tune.transpose "kt" %ks permutation [0, 2, 1, 3] : (!split) -> !new
  %all = tune.concat "all" %pk, %kt axis 2 : (!past, !new) -> !all
  %t = tune.transpose "t" %all permutation [0, 2, 1, 3] : (!all) -> tensor<2x8x2x4xf32>
  %one = tune.reshape "one" %t shape [32, 1, 4] : (tensor<2x8x2x4xf32>) -> tensor<32x1x4xf32>
  %two = tune.slice "two" %one starts [0, 0, 0] sizes [32, 2, 4] steps [1, 0, 1] : (tensor<32x1x4xf32>) -> tensor<32x2x4xf32>
  %keys = tune.reshape "keys" %two shape [2, 8, 16] : (tensor<32x2x4xf32>) -> !keys
  %o = tune.attention "o" %q, %keys, %keys mask %mask heads 4 scale 0.5 : (!q, !keys, !keys, !mask) -> !q
  return %o, %all : !q, !all
}

// A key head serves heads that are no neighbours.
// CHECK-LABEL: @tiled
// CHECK: tune.attention "o"
func.func @tiled(%q: !q, %k: !k, %pk: !past, %mask: !mask) -> (!q, !all) {
  %ks = tune.reshape "ks" %k shape [2, 3, 2, 4] : (!k) -> !split
  %kt = tune.transpose "kt" %ks permutation [0, 2, 1, 3] : (!split) -> !new
  %all = tune.concat "all" %pk, %kt axis 2 : (!past, !new) -> !all
  %t = tune.transpose "t" %all permutation [0, 2, 1, 3] : (!all) -> tensor<2x8x2x4xf32>
  %one = tune.reshape "one" %t shape [16, 1, 8] : (tensor<2x8x2x4xf32>) -> tensor<16x1x8xf32>
  %two = tune.slice "two" %one starts [0, 0, 0] sizes [16, 2, 8] steps [1, 0, 1] : (tensor<16x1x8xf32>) -> tensor<16x2x8xf32>
  %keys = tune.reshape "keys" %two shape [2, 8, 16] : (tensor<16x2x8xf32>) -> !keys
  %o = tune.attention "o" %q, %keys, %keys mask %mask heads 4 scale 0.5 : (!q, !keys, !keys, !mask) -> !q
  return %o, %all : !q, !all
}

// The past comes last.
// CHECK-LABEL: @new_first
// CHECK: tune.attention "o"
func.func @new_first(%q: !q, %k: !k, %pk: !past, %mask: !mask) -> (!q, !all) {
  %ks = tune.reshape "ks" %k shape [2, 3, 2, 4] : (!k) -> !split
  %kt = tune.transpose "kt" %ks permutation [0, 2, 1, 3] : (!split) -> !new
  %all = tune.concat "all" %kt, %pk axis 2 : (!new, !past) -> !all
  %t = tune.transpose "t" %all permutation [0, 2, 1, 3] : (!all) -> tensor<2x8x2x4xf32>
  %one = tune.reshape "one" %t shape [32, 1, 4] : (tensor<2x8x2x4xf32>) -> tensor<32x1x4xf32>
  %two = tune.slice "two" %one starts [0, 0, 0] sizes [32, 2, 4] steps [1, 0, 1] : (tensor<32x1x4xf32>) -> tensor<32x2x4xf32>
  %keys = tune.reshape "keys" %two shape [2, 8, 16] : (tensor<32x2x4xf32>) -> !keys
  %o = tune.attention "o" %q, %keys, %keys mask %mask heads 4 scale 0.5 : (!q, !keys, !keys, !mask) -> !q
  return %o, %all : !q, !all
}

// This is no cache, and attention keeps its int8 routines.
// CHECK-LABEL: @computed
// CHECK: tune.attention "o"
func.func @computed(%q: !q, %k: !k, %pk: !past, %mask: !mask) -> (!q, !all) {
  %p = tune.unary "p" %pk activation tanh : (!past) -> !past
  %ks = tune.reshape "ks" %k shape [2, 3, 2, 4] : (!k) -> !split
  %kt = tune.transpose "kt" %ks permutation [0, 2, 1, 3] : (!split) -> !new
  %all = tune.concat "all" %p, %kt axis 2 : (!past, !new) -> !all
  %t = tune.transpose "t" %all permutation [0, 2, 1, 3] : (!all) -> tensor<2x8x2x4xf32>
  %one = tune.reshape "one" %t shape [32, 1, 4] : (tensor<2x8x2x4xf32>) -> tensor<32x1x4xf32>
  %two = tune.slice "two" %one starts [0, 0, 0] sizes [32, 2, 4] steps [1, 0, 1] : (tensor<32x1x4xf32>) -> tensor<32x2x4xf32>
  %keys = tune.reshape "keys" %two shape [2, 8, 16] : (tensor<32x2x4xf32>) -> !keys
  %o = tune.attention "o" %q, %keys, %keys mask %mask heads 4 scale 0.5 : (!q, !keys, !keys, !mask) -> !q
  return %o, %all : !q, !all
}

// The mask broadcasts along the keys.
// CHECK-LABEL: @narrow_mask
// CHECK: tune.attention "o"
func.func @narrow_mask(%q: !q, %k: !k, %pk: !past, %mask: tensor<2x1x3x1xf32>) -> (!q, !all) {
  %ks = tune.reshape "ks" %k shape [2, 3, 2, 4] : (!k) -> !split
  %kt = tune.transpose "kt" %ks permutation [0, 2, 1, 3] : (!split) -> !new
  %all = tune.concat "all" %pk, %kt axis 2 : (!past, !new) -> !all
  %t = tune.transpose "t" %all permutation [0, 2, 1, 3] : (!all) -> tensor<2x8x2x4xf32>
  %one = tune.reshape "one" %t shape [32, 1, 4] : (tensor<2x8x2x4xf32>) -> tensor<32x1x4xf32>
  %two = tune.slice "two" %one starts [0, 0, 0] sizes [32, 2, 4] steps [1, 0, 1] : (tensor<32x1x4xf32>) -> tensor<32x2x4xf32>
  %keys = tune.reshape "keys" %two shape [2, 8, 16] : (tensor<32x2x4xf32>) -> !keys
  %o = tune.attention "o" %q, %keys, %keys mask %mask heads 4 scale 0.5 : (!q, !keys, !keys, tensor<2x1x3x1xf32>) -> !q
  return %o, %all : !q, !all
}

// Equal masks are shared, but not with a branch that may not have run.
// CHECK-LABEL: @masks
// CHECK: tune.begin {{.*}} if
// CHECK-NEXT: %[[INNER:.*]] = tune.math "m0"
// CHECK-NEXT: tune.cached_attention "a" {{.*}} mask %[[INNER]]
// CHECK: tune.merge
// CHECK-NEXT: %[[OUTER:.*]] = tune.math "m1" neg %arg2 absorbed ["m2"]
// CHECK-NEXT: tune.cached_attention "b" {{.*}} mask %[[OUTER]]
// CHECK-NEXT: tune.cached_attention "c" {{.*}} mask %[[OUTER]]
!square = tensor<1x1x3x3xf32>
func.func @masks(%flag: tensor<i1>, %q: !q, %mask: !square) -> !q {
  %test = tensor.extract %flag[] : tensor<i1>
  %x = scf.if %test -> !q {
    %m0 = tune.math "m0" neg %mask : (!square) -> !square
    %a = tune.cached_attention "a" %q, %q, %q mask %m0 heads 4 scale 0.5 : (!q, !q, !q, !square) -> !q
    scf.yield %a : !q
  } else {
    scf.yield %q : !q
  }
  %m1 = tune.math "m1" neg %mask : (!square) -> !square
  %b = tune.cached_attention "b" %x, %x, %x mask %m1 heads 4 scale 0.5 : (!q, !q, !q, !square) -> !q
  %m2 = tune.math "m2" neg %mask : (!square) -> !square
  %c = tune.cached_attention "c" %b, %b, %b mask %m2 heads 4 scale 0.5 : (!q, !q, !q, !square) -> !q
  return %c : !q
}

// CHECK-LABEL: @flattened
// CHECK: %[[Y:.*]] = tune.matmul "y" %arg0, {{.*}} absorbed ["flat", "product"]
// CHECK-NEXT: return %[[Y]]
func.func @flattened(%x: !k) -> !q {
  %w = tune.constant dense<1.0> : tensor<16x8xf32>
  %flat = tune.reshape "flat" %x shape [6, 8] : (!k) -> tensor<6x8xf32>
  %product = tune.matmul "product" %flat, %w : (tensor<6x8xf32>, tensor<16x8xf32>) -> tensor<6x16xf32>
  %y = tune.reshape "y" %product shape [2, 3, 16] : (tensor<6x16xf32>) -> !q
  return %y : !q
}
