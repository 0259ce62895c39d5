// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-assign-routines --tune-assign-routines | FileCheck %s

// The pair that starts first is faster than its parts, but the later one saves
// more.
// CHECK-LABEL: @groups
// CHECK-SAME: tune.target = {isa = "avx2", threads = 2 : i64}
// CHECK: "a" {{.*}}tune.call = {parameters = {rows = 4 : i64}, routine = "cpu/tiled"}
// CHECK: "b" {{.*}}tune.call = {layers = 2 : i64, routine = "cpu/pair"}
// CHECK-NOT: tune.call
!t = tensor<8xf32>
func.func @groups(%x: !t) -> !t attributes {tune.target = {isa = "avx2", threads = 2}} {
  %0 = tune.unary "a" %x {tune.timings = [
      {routine = "cpu/tiled", parameters = {rows = 2}, ns = 60}, {routine = "cpu/tiled", parameters = {rows = 4}, ns = 50},
      {routine = "cpu:qint8/tiled", ns = 1}, {routine = "cpu/pair", layers = 2, ns = 90}]} : (!t) -> !t
  %1 = tune.unary "b" %0 {tune.timings = [{routine = "cpu/one", ns = 50}, {routine = "cpu/pair", layers = 2, ns = 70}]} : (!t) -> !t
  %2 = tune.unary "c" %1 {tune.timings = [{routine = "cpu/one", ns = 50}]} : (!t) -> !t
  return %2 : !t
}

// -----

// A group would hide an output.
// CHECK-LABEL: @not_a_chain
// CHECK: "a" {{.*}}tune.call = {routine = "cpu/one"}
// CHECK: "b" {{.*}}tune.call = {routine = "cpu/one"}
!t = tensor<8xf32>
func.func @not_a_chain(%x: !t) -> (!t, !t) {
  %0 = tune.unary "a" %x {tune.timings = [{routine = "cpu/one", ns = 50}, {routine = "cpu/pair", layers = 2, ns = 1}]} : (!t) -> !t
  %1 = tune.unary "b" %0 {tune.timings = [{routine = "cpu/one", ns = 50}]} : (!t) -> !t
  return %0, %1 : !t, !t
}

// -----

// CHECK-LABEL: @result_type
// CHECK-SAME: tune.target = {isa = "", threads = 1 : i64}
// CHECK: "not timed" {{.*}}tune.call = {routine = "cpu:qint8"}
// CHECK: "a" {{.*}}tune.call = {routine = "cpu:qint8/for_f32"}
!t = tensor<8xf32>
!q = tensor<8x!quant.uniform<u8:f32, 0.5>>
func.func @result_type(%x: !t) -> !t {
  %0 = tune.quantize "not timed" %x : (!t) -> !q
  %1 = tune.unary "a" %0 {tune.timings = [
      {routine = "cpu:qint8/for_u8", ns = 10}, {routine = "cpu:qint8/for_f32", writes_f32, ns = 20}]} : (!q) -> !t
  return %1 : !t
}

// -----

// expected-error @below {{layer 'a' is to run at cpu:qint8 but has the types of cpu; run tune-quantize first}}
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tune.unary "a" %x {tune.precision = "cpu:qint8"} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
