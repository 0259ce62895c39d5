// RUN: tune-opt %s --tune-select-mpq=routines=cpu,cpu:qint8dyn | FileCheck %s

// Alone, @short would keep both layers in float and @long neither.
// CHECK-LABEL: @short
// CHECK: "a" {{.*}}tune.precision = "cpu:qint8dyn"
// CHECK: "b" {{.*}}"faster in float"
// CHECK-LABEL: @long
// CHECK: "a" {{.*}}tune.precision = "cpu:qint8dyn"
// CHECK: "b" {{.*}}"faster in float"
!s = tensor<1x2xf32>
!l = tensor<2x2xf32>
#loses5 = [#tune.timing<routine = "cpu", ns = 50>, #tune.timing<routine = "cpu:qint8dyn", ns = 55>]
#loses30 = [#tune.timing<routine = "cpu", ns = 50>, #tune.timing<routine = "cpu:qint8dyn", ns = 80>]
#saves10 = [#tune.timing<routine = "cpu", ns = 90>, #tune.timing<routine = "cpu:qint8dyn", ns = 80>]
func.func @short(%x: !s) -> !s attributes {tune.dims = {rows = 1}} {
  %w = tune.constant dense<1.0> : !l
  %0 = tune.matmul "a" %x, %w {tune.timings = #loses5} : (!s, !l) -> !s
  %1 = tune.matmul "b" %0, %w {tune.timings = #loses30} : (!s, !l) -> !s
  return %1 : !s
}
func.func @long(%x: !l) -> !l attributes {tune.dims = {rows = 2}} {
  %w = tune.constant dense<1.0> : !l
  %0 = tune.matmul "a" %x, %w {tune.timings = #saves10} : (!l, !l) -> !l
  %1 = tune.matmul "b" %0, %w {tune.timings = #saves10} : (!l, !l) -> !l
  return %1 : !l
}
