// RUN: tune-opt %s -split-input-file --tune-select-mpq=routines=cpu:qint8 --tune-attach-qparams --tune-quantize | FileCheck %s

// CHECK-LABEL: @encoder
// CHECK: "next" {{.*}}"integer or bool data"
// CHECK: "embed" {{.*}}"reads a table"
// CHECK: "inner sum" {{.*}}"residual stream"
// CHECK: "sum" {{.*}}"residual stream"
// CHECK: %[[Q:.*]] = tune.quantize "norm.quantize"
// CHECK: "bias" {{.*}}"holds a mask"
// CHECK: tune.attention "y" %[[Q]], %[[Q]], %[[Q]] mask {{.*}}"cpu:qint8"{{.*}} tensor<1x1x1x2xf32>) ->
!t = tensor<1x2x4xf32>
!i = tensor<1x2xi64>
!m = tensor<1x1x1x2xf32>
#r = #tune.range<min = -1.0, max = 1.0>
func.func @encoder(%ids: !i, %x: !t {tune.range = #r}, %hide: !m {tune.range = #r}) -> !t {
  %table = tune.constant dense<1.0> : tensor<9x4xf32>
  %low = tune.constant dense<-10000.0> : !m
  %0 = tune.binary "next" add %ids, %ids : (!i, !i) -> !i
  %1 = tune.gather "embed" %table, %0 axis 0 {tune.range = #r} : (tensor<9x4xf32>, !i) -> !t
  %2 = tune.binary "inner sum" add %1, %x {tune.range = #r} : (!t, !t) -> !t
  %3 = tune.binary "sum" add %2, %x {tune.range = #r} : (!t, !t) -> !t
  %4 = tune.norm "norm" layer %3 epsilon 0.5 {tune.range = #r} : (!t) -> !t
  %5 = tune.binary "bias" mul %hide, %low {tune.range = #r} : (!m, !m) -> !m
  %6 = tune.attention "y" %4, %4, %4 mask %5 heads 2 scale 0.5 {tune.range = #r} : (!t, !t, !t, !m) -> !t
  return %6 : !t
}

// -----

// One layer reads a tensor both rounded and as it is.
// CHECK-LABEL: @plain_and_rounded
// CHECK: %[[A:.*]] = tune.unary "a" {{.*}} -> tensor<1x2x2xf32>
// CHECK: %[[Q:.*]] = tune.quantize "a.quantize" %[[A]]
// CHECK: %[[M:.*]] = tune.reshape "m" %[[A]] {{.*}}"keeps an output unrounded"
// CHECK: tune.attention "y" %[[Q]], %[[Q]], %[[Q]] mask %[[M]]
!t = tensor<1x2x2xf32>
!m = tensor<1x1x2x2xf32>
#r = #tune.range<min = -1.0, max = 1.0>
func.func @plain_and_rounded(%x: !t {tune.range = #r}) -> (!t, !t) {
  %0 = tune.unary "a" %x {tune.range = #r} : (!t) -> !t
  %1 = tune.reshape "m" %0 shape [1, 1, 2, 2] {tune.range = #r} : (!t) -> !m
  %2 = tune.attention "y" %0, %0, %0 mask %1 heads 1 scale 0.5 {tune.range = #r} : (!t, !t, !t, !m) -> !t
  return %2, %0 : !t, !t
}

// -----

// CHECK-LABEL: @detector
// CHECK: "joined" {{.*}}tune.precision = "cpu:qint8"
// CHECK: "boxes" {{.*}}"cpu:qint8"{{.*}} -> tensor<1x2xf32>
// CHECK: "scores" {{.*}}"cpu:qint8"{{.*}} -> tensor<1x2xf32>
// CHECK: "both" {{.*}}"keeps an output unrounded"
// CHECK: "y" {{.*}}"keeps an output unrounded"
!t = tensor<1x2xf32>
!j = tensor<1x6xf32>
!w = tensor<2x6xf32>
#r = #tune.range<min = -1.0, max = 1.0>
func.func @detector(%x: !t {tune.range = #r}) -> tensor<4xf32> {
  %w = tune.constant dense<1.0> : !w
  %0 = tune.concat "joined" %x, %x, %x axis 1 {tune.range = #r} : (!t, !t, !t) -> !j
  %1 = tune.matmul "boxes" %0, %w {tune.range = #tune.range<min = 0.0, max = 640.0>} : (!j, !w) -> !t
  %2 = tune.matmul "scores" %0, %w {tune.range = #r} : (!j, !w) -> !t
  %3 = tune.concat "both" %1, %2 axis 1 {tune.range = #r} : (!t, !t) -> tensor<1x4xf32>
  %4 = tune.reshape "y" %3 shape [4] {tune.range = #r} : (tensor<1x4xf32>) -> tensor<4xf32>
  return %4 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @light_layers
// CHECK: "idle" {{.*}}"between float layers"
// CHECK: "idle too" {{.*}}"between float layers"
// CHECK: "useful" {{.*}}tune.precision = "cpu:qint8"
!t = tensor<2x2xf32>
#r = #tune.range<min = -1.0, max = 1.0>
func.func @light_layers(%x: !t {tune.range = #r}) -> !t {
  %w = tune.constant dense<1.0> : !t
  %0 = tune.binary "idle" mul %x, %x {tune.range = #r} : (!t, !t) -> !t
  %1 = tune.unary "idle too" %0 {tune.range = #r} : (!t) -> !t
  %2 = tune.softmax "float" %1 {tune.range = #r} : (!t) -> !t
  %3 = tune.matmul "dense" %2, %w {tune.range = #r} : (!t, !t) -> !t
  %4 = tune.binary "useful" mul %3, %3 {tune.range = #r} : (!t, !t) -> !t
  return %4 : !t
}

// -----

// CHECK-LABEL: @long_sums
// CHECK: "conv" {{.*}}tune.precision = "cpu:qint8"
// CHECK: "mean" {{.*}}"sums may overflow"
// CHECK: "pool" {{.*}}"sums may overflow"
// CHECK: "rows" {{.*}}tune.precision = "cpu:qint8"
!t = tensor<1x3000x3000x1xf32>
!one = tensor<1x1x1x1xf32>
!rows = tensor<1x3000x1x1xf32>
#r = #tune.range<min = -1.0, max = 1.0>
func.func @long_sums(%x: !t {tune.range = #r}) -> (!one, !one, !rows) {
  %w = tune.constant dense<1.0> : !one
  %0 = tune.conv "conv" %x, %w {tune.range = #r} : (!t, !one) -> !t
  %1 = tune.reduce "mean" mean %0 axes [1, 2] {tune.range = #r} : (!t) -> !one
  %2 = tune.pool "pool" average %0 window [3000, 3000] {tune.range = #r} : (!t) -> !one
  %3 = tune.reduce "rows" mean %0 axes [2] {tune.range = #r} : (!t) -> !rows
  return %1, %2, %3 : !one, !one, !rows
}
