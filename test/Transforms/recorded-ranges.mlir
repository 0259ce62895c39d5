// RUN: tune-opt %s --tune-select-mpq=routines=cpu:qint8 --tune-attach-qparams | FileCheck %s
// RUN: tune compile %s -o %t.tuned --routines cpu:qint8 | FileCheck %s --check-prefix=SUMMARY

// A recorded range serves where no calibrated one does, and clamps nothing.
// CHECK: %arg0: {{.*}}tune.qparams = {scale = 1.000000e+00 : f32, zero_point = 5 : i64}
// CHECK: "first" {{.*}}tune.qparams = {scale = 2.000000e+00 : f32, zero_point = 0 : i64}
// SUMMARY: layers 2 int8, 0 float
// SUMMARY: ranges recorded in the source
!t = tensor<2x2xf32>
func.func @main(%x: !t {tune.source_range = array<f32: -5.0, 250.0>}) -> !t
    attributes {tune.calibration = {method = "recorded", samples = 0}} {
  %w = tune.constant dense<3.0> : !t
  %0 = tune.matmul "first" %x, %w
      {tune.source_range = array<f32: 0.0, 1.0>, tune.range = array<f32: 0.0, 510.0>} : (!t, !t) -> !t
  %1 = tune.matmul "second" %0, %w {tune.source_range = array<f32: 0.0, 1.0>} : (!t, !t) -> !t
  return %1 : !t
}
