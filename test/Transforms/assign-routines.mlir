// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-assign-routines --tune-assign-routines | FileCheck %s

// The pair that starts first is faster than its parts, but the later one saves
// more.
// CHECK-LABEL: @groups
// CHECK-SAME: tune.target = #tune.target<isa = "avx2", threads = 2 : i64>
// CHECK: "a" {{.*}}tune.call = #tune.call<routine = "cpu/tiled", parameters = {rows = 4 : i64}>
// CHECK: "b" {{.*}}tune.call = #tune.call<routine = "cpu/pair", layers = 2 : i64>
// CHECK-NOT: tune.call
!t = tensor<8xf32>
func.func @groups(%x: !t) -> !t attributes {tune.target = #tune.target<isa = "avx2", threads = 2>} {
  %0 = tune.unary "a" %x {tune.timings = [
      #tune.timing<routine = "cpu/tiled", parameters = {rows = 2}, ns = 60>, #tune.timing<routine = "cpu/tiled", parameters = {rows = 4}, ns = 50>,
      #tune.timing<routine = "cpu:qint8/tiled", ns = 1>, #tune.timing<routine = "cpu/pair", layers = 2, ns = 90>]} : (!t) -> !t
  %1 = tune.unary "b" %0 {tune.timings = [#tune.timing<routine = "cpu/one", ns = 50>, #tune.timing<routine = "cpu/pair", layers = 2, ns = 70>]} : (!t) -> !t
  %2 = tune.unary "c" %1 {tune.timings = [#tune.timing<routine = "cpu/one", ns = 50>]} : (!t) -> !t
  return %2 : !t
}

// -----

// A group would hide an output.
// CHECK-LABEL: @not_a_chain
// CHECK: "a" {{.*}}tune.call = #tune.call<routine = "cpu/one">
// CHECK: "b" {{.*}}tune.call = #tune.call<routine = "cpu/one">
!t = tensor<8xf32>
func.func @not_a_chain(%x: !t) -> (!t, !t) {
  %0 = tune.unary "a" %x {tune.timings = [#tune.timing<routine = "cpu/one", ns = 50>, #tune.timing<routine = "cpu/pair", layers = 2, ns = 1>]} : (!t) -> !t
  %1 = tune.unary "b" %0 {tune.timings = [#tune.timing<routine = "cpu/one", ns = 50>]} : (!t) -> !t
  return %0, %1 : !t, !t
}

// -----

// CHECK-LABEL: @result_type
// CHECK-SAME: tune.target = #tune.target<isa = "", threads = 1 : i64>
// CHECK: "not timed" {{.*}}tune.call = #tune.call<routine = "cpu:qint8">
// CHECK: "a" {{.*}}tune.call = #tune.call<routine = "cpu:qint8/for_f32">
!t = tensor<8xf32>
!q = tensor<8x!quant.uniform<u8:f32, 0.5>>
func.func @result_type(%x: !t) -> !t {
  %0 = tune.quantize "not timed" %x : (!t) -> !q
  %1 = tune.unary "a" %0 {tune.timings = [
      #tune.timing<routine = "cpu:qint8/for_u8", ns = 10>, #tune.timing<routine = "cpu:qint8/for_f32", writes_f32 = true, ns = 20>]} : (!q) -> !t
  return %1 : !t
}

// -----

// expected-error @below {{layer 'a' is to run at cpu:qint8 but has the types of cpu; run tune-quantize first}}
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tune.unary "a" %x {tune.precision = "cpu:qint8"} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// expected-error @below {{port 'input0' is to be float16 but is float32; run tune-convert-ports first}}
func.func @main(%x: tensor<8xf32> {tune.port_type = "float16"}) -> tensor<8xf32> {
  return %x : tensor<8xf32>
}

// -----

// DEFINE: %{opt} = tune-opt %S/Inputs/two-layers.mlir
// RUN: %{opt} --tune-assign-routines=threads=3 | FileCheck %s --check-prefix=UNTIMED
// UNTIMED: #tune.target<isa = "", threads = 3 : i64>
// RUN: not %{opt} --tune-assign-routines=threads=3 --tune-assign-routines=threads=2 2>&1 | FileCheck %s --check-prefix=PROFILE
// PROFILE: the profile was made for a thread count of 3, not 2
// RUN: not %{opt} --tune-assign-routines=threads=-1 2>&1 | FileCheck %s --check-prefix=THREADS
// THREADS: threads is -1, expected 0 to
// RUN: echo 'module {}' > %t.mlir
// RUN: not tune-opt %t.mlir --tune-assign-routines=save-recipe=%t.json 2>&1 | FileCheck %s --check-prefix=EMPTY
// EMPTY: no function to save a recipe for
