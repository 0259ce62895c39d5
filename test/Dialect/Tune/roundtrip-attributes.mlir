// RUN: tune-opt %s | tune-opt | FileCheck %s
// RUN: tune-opt %s --mlir-print-op-generic | tune-opt | FileCheck %s
// RUN: tune-opt %s --emit-bytecode | tune-opt | FileCheck %s

// Each attribute with all of its keys, and with only those that it needs.

// CHECK-LABEL: @range()
// CHECK-SAME: #tune.range<min = -1.000000e+00 : f32, max = 6.000000e+00 : f32>
func.func private @range() attributes {forms = [
  #tune.range<min = -1.0 : f32, max = 6.0 : f32>]}

// CHECK-LABEL: @qparams()
// CHECK-SAME: #tune.qparams<scale = 5.000000e-01 : f32, zero_point = 255 : i64>
// CHECK-SAME: #tune.qparams<scale = 5.000000e-01 : f32>
func.func private @qparams() attributes {forms = [
  #tune.qparams<scale = 0.5 : f32, zero_point = 255>,
  #tune.qparams<scale = 0.5 : f32>]}

// CHECK-LABEL: @port()
// CHECK-SAME: #tune.port<type = "int8", scale = 5.000000e-01 : f32, zero_point = -128 : i64>
// CHECK-SAME: #tune.port<type = "float16">
// CHECK-SAME: #tune.port<type = "uint8", scale = 5.000000e-01 : f32, zero_point = 255 : i64>
// CHECK-SAME: #tune.port<type = "int16", scale = 5.000000e-01 : f32, zero_point = 0 : i64>
func.func private @port() attributes {forms = [
  #tune.port<type = "int8", scale = 0.5 : f32, zero_point = -128>,
  #tune.port<type = "float16">,
  #tune.port<type = "uint8", scale = 0.5 : f32, zero_point = 255>,
  #tune.port<type = "int16", scale = 0.5 : f32, zero_point = 0>]}

// CHECK-LABEL: @call()
// CHECK-SAME: #tune.call<routine = "cpu:qint8/direct", parameters = {rows = 4 : i64}, layers = 2 : i64>
// CHECK-SAME: #tune.call<routine = "cpu:qint8/direct">
func.func private @call() attributes {forms = [
  #tune.call<routine = "cpu:qint8/direct", parameters = {rows = 4}, layers = 2>,
  #tune.call<routine = "cpu:qint8/direct">]}

// CHECK-LABEL: @timing()
// CHECK-SAME: #tune.timing<routine = "cpu:qint8/direct", parameters = {rows = 4 : i64}, layers = 2 : i64, writes_f32 = true, ns = 70 : i64>
// CHECK-SAME: #tune.timing<routine = "cpu:qint8/direct", ns = 70 : i64>
func.func private @timing() attributes {forms = [
  #tune.timing<routine = "cpu:qint8/direct", parameters = {rows = 4}, layers = 2, writes_f32 = true, ns = 70>,
  #tune.timing<routine = "cpu:qint8/direct", ns = 70>]}

// CHECK-LABEL: @target()
// CHECK-SAME: #tune.target<isa = "avx2", threads = 256 : i64>
func.func private @target() attributes {forms = [
  #tune.target<isa = "avx2", threads = 256>]}

// CHECK-LABEL: @source()
// CHECK-SAME: #tune.source<structure = "1a", weights = "2b">
func.func private @source() attributes {forms = [
  #tune.source<structure = "1a", weights = "2b">]}

// CHECK-LABEL: @weights()
// CHECK-SAME: #tune.weights<scales = array<f32: 5.000000e-01>, zero_point = -128 : i64, bias = array<i32: -9>>
// CHECK-SAME: #tune.weights<scales = array<f32: 5.000000e-01>>
func.func private @weights() attributes {forms = [
  #tune.weights<scales = array<f32: 0.5>, zero_point = -128, bias = array<i32: -9>>,
  #tune.weights<scales = array<f32: 0.5>>]}

// CHECK-LABEL: @absorbed()
// CHECK-SAME: #tune.absorbed<name = "a", qparams = #tune.qparams<scale = 5.000000e-01 : f32>, range = #tune.range<min = -1.000000e+00 : f32, max = 6.000000e+00 : f32>>
// CHECK-SAME: #tune.absorbed<name = "a">
func.func private @absorbed() attributes {forms = [
  #tune.absorbed<name = "a", qparams = #tune.qparams<scale = 0.5 : f32>, range = #tune.range<min = -1.0 : f32, max = 6.0 : f32>>,
  #tune.absorbed<name = "a">]}

// CHECK-LABEL: @calibration()
// CHECK-SAME: #tune.calibration<method = "auto", samples = 9 : i64, chosen = "mse", tensors = {y = "minmax"}, skipped = array<i64: 0, 3>, off_scale = array<i64: 0, 3>>
// CHECK-SAME: #tune.calibration<method = "auto", samples = 9 : i64>
func.func private @calibration() attributes {forms = [
  #tune.calibration<method = "auto", samples = 9, chosen = "mse", tensors = {y = "minmax"}, skipped = array<i64: 0, 3>, off_scale = array<i64: 0, 3>>,
  #tune.calibration<method = "auto", samples = 9>]}

// CHECK-LABEL: @reference()
// CHECK-SAME: #tune.reference<samples = array<i64: 0, 3>, checksum = "3c", outputs = dense<1.000000e+00> : tensor<2xf32>, held_out = true>
// CHECK-SAME: #tune.reference<samples = array<i64: 0, 3>, checksum = "3c", outputs = dense<1.000000e+00> : tensor<2xf32>>
func.func private @reference() attributes {forms = [
  #tune.reference<samples = array<i64: 0, 3>, checksum = "3c", outputs = dense<1.0> : tensor<2xf32>, held_out = true>,
  #tune.reference<samples = array<i64: 0, 3>, checksum = "3c", outputs = dense<1.0> : tensor<2xf32>>]}

// CHECK-LABEL: @recovery()
// CHECK-SAME: #tune.recovery<step = "smooth", kept = true, gain = 5.500000e+00 : f64>
// CHECK-SAME: #tune.recovery<step = "smooth">
func.func private @recovery() attributes {forms = [
  #tune.recovery<step = "smooth", kept = true, gain = 5.5>,
  #tune.recovery<step = "smooth">]}

// CHECK-LABEL: @hold_out()
// CHECK-SAME: #tune.hold_out<set_aside = 5 : i64, searched = 3 : i64, checked = 2 : i64, validation = true>
// CHECK-SAME: #tune.hold_out<set_aside = 5 : i64, searched = 3 : i64, checked = 2 : i64>
func.func private @hold_out() attributes {forms = [
  #tune.hold_out<set_aside = 5, searched = 3, checked = 2, validation = true>,
  #tune.hold_out<set_aside = 5, searched = 3, checked = 2>]}

// CHECK-LABEL: @metric()
// CHECK-SAME: #tune.metric<name = "wer", max_loss = 5.000000e-01 : f64, lower_is_better = true, samples = array<i64: 0, 3>, float_scores = array<f64: 1.000000e+00>, score = 2.000000e+00 : f64, loss = 3.000000e+00 : f64, loss_low = 1.000000e+00 : f64, loss_high = 4.000000e+00 : f64>
// CHECK-SAME: #tune.metric<name = "wer", max_loss = 5.000000e-01 : f64>
func.func private @metric() attributes {forms = [
  #tune.metric<name = "wer", max_loss = 0.5, lower_is_better = true, samples = array<i64: 0, 3>, float_scores = array<f64: 1.0>, score = 2.0, loss = 3.0, loss_low = 1.0, loss_high = 4.0>,
  #tune.metric<name = "wer", max_loss = 0.5>]}

// CHECK-LABEL: @budget()
// CHECK-SAME: #tune.budget<min_sqnr = 3.000000e+01 : f64, min_agreement = 9.900000e+01 : f64, max_accuracy_drop = 1.000000e+00 : f64, qerror_ratio = 5.000000e-01 : f64, by_default = true, metric = #tune.metric<name = "wer", max_loss = 5.000000e-01 : f64>, verdict = "met">
// CHECK-SAME: #tune.budget<>
func.func private @budget() attributes {forms = [
  #tune.budget<min_sqnr = 30.0, min_agreement = 99.0, max_accuracy_drop = 1.0, qerror_ratio = 0.5, by_default = true, metric = #tune.metric<name = "wer", max_loss = 0.5>, verdict = "met">,
  #tune.budget<>]}

// CHECK-LABEL: @point()
// CHECK-SAME: #tune.point<predicted_ms = 1.000000e+00 : f64, sqnr = 3.000000e+01 : f64, measured = true, meets = true, chosen = true>
// CHECK-SAME: #tune.point<predicted_ms = 1.000000e+00 : f64, sqnr = 3.000000e+01 : f64>
func.func private @point() attributes {forms = [
  #tune.point<predicted_ms = 1.0, sqnr = 30.0, measured = true, meets = true, chosen = true>,
  #tune.point<predicted_ms = 1.0, sqnr = 30.0>]}

// CHECK-LABEL: @withheld()
// CHECK-SAME: #tune.withheld<reason = "too few samples", tensor = "x", layers = 2 : i64>
func.func private @withheld() attributes {forms = [
  #tune.withheld<reason = "too few samples", tensor = "x", layers = 2>]}

// CHECK-LABEL: @search()
// CHECK-SAME: #tune.search<method = "budget", predicted_ms = 1.000000e+00 : f64, float_ms = 2.000000e+00 : f64, speed_up = 3.000000e+00 : f64, speed_up_over_untuned = 4.000000e+00 : f64, qerror = 5.000000e+00 : f64, qerror_target = 6.000000e+00 : f64, used_checked = true, corrects_bias = false, withheld_ranges = [#tune.withheld<reason = "too few samples", tensor = "x", layers = 2 : i64>], points = [#tune.point<predicted_ms = 1.000000e+00 : f64, sqnr = 3.000000e+01 : f64>]>
// CHECK-SAME: #tune.search<method = "budget">
func.func private @search() attributes {forms = [
  #tune.search<method = "budget", predicted_ms = 1.0, float_ms = 2.0, speed_up = 3.0, speed_up_over_untuned = 4.0, qerror = 5.0, qerror_target = 6.0, used_checked = true, corrects_bias = false, withheld_ranges = [#tune.withheld<reason = "too few samples", tensor = "x", layers = 2>], points = [#tune.point<predicted_ms = 1.0, sqnr = 30.0>]>,
  #tune.search<method = "budget">]}

// CHECK-LABEL: @accuracy()
// CHECK-SAME: #tune.accuracy<labels = 8 : i64, reference = 7.500000e-01 : f64, tuned = 5.000000e-01 : f64, drop = 2.500000e-01 : f64, drop_interval = array<f64: 5.000000e-01, 2.000000e+00>>
func.func private @accuracy() attributes {forms = [
  #tune.accuracy<labels = 8, reference = 0.75, tuned = 0.5, drop = 0.25, drop_interval = array<f64: 0.5, 2.0>>]}

// CHECK-LABEL: @figures()
// CHECK-SAME: #tune.figures<name = "y", sqnr = 3.000000e+01 : f64, sqnr_interval = array<f64: 5.000000e-01, 2.000000e+00>, variation_sqnr = 2.000000e+01 : f64, variation_sqnr_interval = array<f64: 5.000000e-01, 2.000000e+00>, cosine = 5.000000e-01 : f64, mean_absolute_error = 2.500000e-01 : f64, top1_agreement = 1.000000e+00 : f64, top1_agreement_interval = array<f64: 5.000000e-01, 2.000000e+00>, accuracy = #tune.accuracy<labels = 8 : i64, reference = 7.500000e-01 : f64, tuned = 5.000000e-01 : f64, drop = 2.500000e-01 : f64, drop_interval = array<f64: 5.000000e-01, 2.000000e+00>>, parts = [#tune.figures<name = "y", sqnr = 3.000000e+01 : f64, sqnr_interval = array<f64: 5.000000e-01, 2.000000e+00>, cosine = 5.000000e-01 : f64, mean_absolute_error = 2.500000e-01 : f64>]>
// CHECK-SAME: #tune.figures<name = "y", sqnr = 3.000000e+01 : f64, sqnr_interval = array<f64: 5.000000e-01, 2.000000e+00>, cosine = 5.000000e-01 : f64, mean_absolute_error = 2.500000e-01 : f64>
func.func private @figures() attributes {forms = [
  #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, variation_sqnr = 20.0, variation_sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 0.25, top1_agreement = 1.0, top1_agreement_interval = array<f64: 0.5, 2.0>, accuracy = #tune.accuracy<labels = 8, reference = 0.75, tuned = 0.5, drop = 0.25, drop_interval = array<f64: 0.5, 2.0>>, parts = [#tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 0.25>]>,
  #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 0.25>]}

// CHECK-LABEL: @verification()
// CHECK-SAME: #tune.verification<milliseconds = 1.500000e+00 : f64, samples = 9 : i64, held_out = true, ruined = true, outputs = [#tune.figures<name = "y", sqnr = 3.000000e+01 : f64, sqnr_interval = array<f64: 5.000000e-01, 2.000000e+00>, cosine = 5.000000e-01 : f64, mean_absolute_error = 2.500000e-01 : f64>]>
// CHECK-SAME: #tune.verification<>
func.func private @verification() attributes {forms = [
  #tune.verification<milliseconds = 1.5, samples = 9, held_out = true, ruined = true, outputs = [#tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 0.25>]>,
  #tune.verification<>]}

// Keys may come in any order.
// CHECK-LABEL: @order()
// CHECK-SAME: #tune.target<isa = "avx2", threads = 2 : i64>
func.func private @order() attributes {tune.target = #tune.target<threads = 2, isa = "avx2">}
