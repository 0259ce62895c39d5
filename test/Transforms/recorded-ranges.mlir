// RUN: tune-opt %s --tune-select-mpq=routines=cpu:qint8 --tune-attach-qparams | FileCheck %s
// RUN: tune compile %s -o %t.tuned --routines cpu:qint8 | FileCheck %s --check-prefix=SUMMARY

// A recorded range serves where no calibrated one does, and clamps nothing.
// CHECK: %arg0: {{.*}}tune.qparams = #tune.qparams<scale = 1.000000e+00 : f32, zero_point = 5 : i64>
// CHECK: "first" {{.*}}tune.qparams = #tune.qparams<scale = 2.000000e+00 : f32>
// SUMMARY: layers 2 int8, 0 float
// SUMMARY: ranges recorded in the source
!t = tensor<2x2xf32>
func.func @main(%x: !t {tune.source_range = #tune.range<min = -5.0, max = 250.0>}) -> !t
    attributes {tune.calibration = #tune.calibration<method = "recorded", samples = 0>} {
  %w = tune.constant dense<3.0> : !t
  %0 = tune.matmul "first" %x, %w
      {tune.source_range = #tune.range<min = 0.0, max = 1.0>, tune.range = #tune.range<min = 0.0, max = 510.0>} : (!t, !t) -> !t
  %1 = tune.matmul "second" %0, %w {tune.source_range = #tune.range<min = 0.0, max = 1.0>} : (!t, !t) -> !t
  return %1 : !t
}
