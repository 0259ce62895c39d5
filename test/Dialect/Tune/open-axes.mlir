// RUN: tune-opt %s | tune-opt | FileCheck %s
// RUN: tune-opt %s --emit-bytecode | tune-opt | FileCheck %s
// RUN: tune-opt %s --tune-fuse | FileCheck %s --check-prefix=FUSED
// RUN: tune-opt %s --tune-fuse --tune-assign-routines --tune-lower-to-kernels | tune-opt \
// RUN:   | FileCheck %s --check-prefix=KERNEL
// RUN: tune-opt %s --tune-lower-to-linalg | FileCheck %s --check-prefix=LINALG --implicit-check-not=tune.open

!image = tensor<?x?x8x2xf32, #tune.open<"n", "h">>
// Two spellings of one formula give one type.
!half = tensor<?x?x4x4xf32, #tune.open<"n", "(h - 1) / 2 + 1">>
!same = tensor<?x?x4x4xf32, #tune.open<"n", "(1 + h) / 2">>
!rows = tensor<?x?xf32, #tune.open<"n", "16 * ((h + 1) / 2)">>

// CHECK: tune.conv {{.*}} -> tensor<?x?x4x4xf32, #tune.open<"n", "(h + 1) / 2">>
// CHECK: shape ["n", "16 * ((h + 1) / 2)"]
// CHECK: tune.sizes ["h - 1"] : tensor<1xi64>

// FUSED: tune.conv "relu" {{.*}} activation clamp
// FUSED-NOT: tune.unary
// FUSED: tune.reshape "flat"
// FUSED-NOT: tune.reshape

// KERNEL: kernel.entry @main {{.*}}tune.conditions = {"2 <= h" = "the source"}{{.*}}tune.symbols = {h = 7 : i64, n = 2 : i64}
// KERNEL: kernel.input "x" : !kernel.buffer<?x?x8x2xf32
// KERNEL: kernel.layer "relu" = conv

// LINALG: func.func @main({{.*}}: tensor<2x7x8x2xf32> {{.*}}) -> (tensor<2x64xf32> {{.*}}, tensor<1xi32>
// LINALG: arith.constant dense<6> : tensor<1xi32>
func.func @main(%x: !image {tune.name = "x"}) -> (!rows {tune.name = "y"}, tensor<1xi32> {tune.name = "last"})
    attributes {tune.symbols = {n = 2, h = 7}, tune.conditions = {"2 <= h" = "the source"}} {
  %w = tune.constant dense<0.5> : tensor<4x3x3x2xf32>
  %0 = tune.conv "conv" %x, %w strides [2, 2] pads [1, 1, 1, 1] : (!image, tensor<4x3x3x2xf32>) -> !half
  %1 = tune.unary "relu" %0 activation clamp(0.0, inf) : (!same) -> !same
  %2 = tune.reshape "pixels" %1 shape ["n", "(h + 1) / 2", 16]
      : (!same) -> tensor<?x?x16xf32, #tune.open<"n", "(h + 1) / 2">>
  %3 = tune.reshape "flat" %2 shape ["n", "(h + 1) / 2 * 16"]
      : (tensor<?x?x16xf32, #tune.open<"n", "(h + 1) / 2">>) -> !rows
  %4 = tune.sizes ["h - 1"] : tensor<1xi64>
  %5 = tune.cast "wide" %4 to f64 : (tensor<1xi64>) -> tensor<1xf64>
  %6 = tune.cast "last" %5 to i32 : (tensor<1xf64>) -> tensor<1xi32>
  return %3, %6 : !rows, tensor<1xi32>
}
