// DEFINE: %{passes} = --pass-pipeline='builtin.module(tune-import-tosa,tune-fuse,tune-lower-to-linalg,linalg-fuse-elementwise-ops)'
// RUN: mlir-opt %s --load-dialect-plugin=%plugin %{passes} | FileCheck %s
// RUN: mlir-opt %s --load-dialect-plugin=%plugin --load-pass-plugin=%plugin %{passes} | FileCheck %s

// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
// CHECK: math.exp
// CHECK-NEXT: math.tanh
!t = tensor<4xf32>
func.func @main(%x: !t) -> !t {
  %0 = tune.math "a" exp %x : (!t) -> !t
  %1 = tosa.tanh %0 : (!t) -> !t
  return %1 : !t
}
