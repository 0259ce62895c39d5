// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-select-mpq=routines=cpu,cpu:qint8 --tune-select-mpq=routines=cpu,cpu:qint8 | FileCheck %s

// int8 saves 30 on "narrow", but quantizing for it costs 40.
// CHECK-LABEL: @conversions_cost_more
// CHECK: "narrow" {{.*}}tune.float_reason = "faster in float", tune.precision = "cpu",
// CHECK: "between" {{.*}}tune.float_reason = "no int8 routine", tune.precision = "cpu",
// CHECK: "wide" {{.*}}tune.precision = "cpu:qint8",
!t = tensor<8xf32>
#r = #tune.range<min = -1.0, max = 1.0>
#convert = [#tune.timing<routine = "cpu:qint8", ns = 40>]
func.func @conversions_cost_more(%x: !t {tune.range = #r, tune.quantize_timings = #convert}) -> !t {
  %0 = tune.unary "narrow" %x {tune.range = #r, tune.timings = [
      #tune.timing<routine = "cpu", ns = 50>, #tune.timing<routine = "cpu:qint8", writes_f32 = true, ns = 20>]} : (!t) -> !t
  %1 = tune.softmax "between" %0 {tune.range = #r, tune.quantize_timings = #convert} : (!t) -> !t
  %2 = tune.unary "wide" %1 {tune.range = #r, tune.timings = [
      #tune.timing<routine = "cpu", ns = 500>, #tune.timing<routine = "cpu:qint8", writes_f32 = true, ns = 200>]} : (!t) -> !t
  return %2 : !t
}

// -----

// Neither reader pays for the conversion alone, but together they do.
// CHECK-LABEL: @two_readers
// CHECK: "a" {{.*}}tune.precision = "cpu:qint8",
// CHECK: "b" {{.*}}tune.precision = "cpu:qint8",
!t = tensor<8xf32>
#r = #tune.range<min = -1.0, max = 1.0>
#saves30 = [#tune.timing<routine = "cpu", ns = 50>, #tune.timing<routine = "cpu:qint8", writes_f32 = true, ns = 20>]
func.func @two_readers(%x: !t {tune.range = #r, tune.quantize_timings = [#tune.timing<routine = "cpu:qint8", ns = 40>]}) -> (!t, !t) {
  %0 = tune.unary "a" %x {tune.range = #r, tune.timings = #saves30} : (!t) -> !t
  %1 = tune.unary "b" %x {tune.range = #r, tune.timings = #saves30} : (!t) -> !t
  return %0, %1 : !t, !t
}

// -----

// One by one the layers are faster in float; one int8 routine for both wins.
// CHECK-LABEL: @group
// CHECK: "a" {{.*}}tune.precision = "cpu:qint8",
// CHECK: "b" {{.*}}tune.precision = "cpu:qint8",
!t = tensor<8xf32>
#r = #tune.range<min = -1.0, max = 1.0>
#convert = [#tune.timing<routine = "cpu:qint8", ns = 10>]
func.func @group(%x: !t {tune.range = #r, tune.quantize_timings = #convert}) -> !t {
  %0 = tune.unary "a" %x {tune.range = #r, tune.quantize_timings = #convert, tune.timings = [
      #tune.timing<routine = "cpu", ns = 50>, #tune.timing<routine = "cpu:qint8", ns = 60>, #tune.timing<routine = "cpu:qint8", writes_f32 = true, ns = 60>,
      #tune.timing<routine = "cpu:qint8/pair", layers = 2, writes_f32 = true, ns = 80>]} : (!t) -> !t
  %1 = tune.unary "b" %0 {tune.range = #r, tune.timings = [
      #tune.timing<routine = "cpu", ns = 50>, #tune.timing<routine = "cpu:qint8", writes_f32 = true, ns = 60>]} : (!t) -> !t
  return %1 : !t
}

// -----

// "a" is fast only when it writes u8, which it does only for an int8 reader,
// and that reader is slow.
// CHECK-LABEL: @storage_rule
// CHECK: "a" {{.*}}tune.precision = "cpu",
// CHECK: "b" {{.*}}tune.precision = "cpu",
!t = tensor<8xf32>
#r = #tune.range<min = -1.0, max = 1.0>
#convert = [#tune.timing<routine = "cpu:qint8", ns = 1>]
func.func @storage_rule(%x: !t {tune.range = #r, tune.quantize_timings = #convert}) -> !t {
  %0 = tune.unary "a" %x {tune.range = #r, tune.quantize_timings = #convert, tune.dequantize_timings = #convert,
      tune.timings = [#tune.timing<routine = "cpu", ns = 50>, #tune.timing<routine = "cpu:qint8", ns = 10>,
                      #tune.timing<routine = "cpu:qint8", writes_f32 = true, ns = 90>]} : (!t) -> !t
  %1 = tune.unary "b" %0 {tune.range = #r, tune.timings = [
      #tune.timing<routine = "cpu", ns = 50>, #tune.timing<routine = "cpu:qint8", writes_f32 = true, ns = 500>]} : (!t) -> !t
  return %1 : !t
}

// -----

// CHECK-LABEL: @not_calibrated
// CHECK: "a" {{.*}}tune.float_reason = "not calibrated", tune.precision = "cpu"}
func.func @not_calibrated(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tune.unary "a" %x : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

#r = #tune.range<min = -1.0, max = 1.0>
// expected-error @below {{there is no timing for cpu on layer 'a'; run tune-profile first}}
func.func @not_profiled(%x: tensor<8xf32> {tune.range = #r}) -> tensor<8xf32> {
  %0 = tune.unary "a" %x {tune.range = #r} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
