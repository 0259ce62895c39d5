// The annotations as release 0.1.0 printed them mean what they meant then.

// RUN: split-file %s %t && cd %t
// RUN: tune-opt errors.mlir -split-input-file -verify-diagnostics

// RUN: tune-opt entry.mlir --tune-lower-to-kernels -o kernels.mlir
// RUN: FileCheck %s --check-prefix=ENTRY < kernels.mlir
// RUN: tune-opt entry.mlir --mlir-print-op-generic | tune-opt --tune-lower-to-kernels | diff - kernels.mlir

// RUN: tune-opt generic.mlir --tune-attach-qparams --tune-quantize --tune-assign-routines \
// RUN:   | FileCheck %s --check-prefix=GENERIC

// RUN: tune-opt scales.mlir --tune-quantize | FileCheck %s --check-prefix=SCALES
// RUN: tune-opt ranges.mlir --tune-attach-qparams | FileCheck %s --check-prefix=RANGES
// RUN: tune-opt ports.mlir --tune-convert-ports | FileCheck %s --check-prefix=PORTS
// RUN: tune-opt source.mlir --tune-select-mpq --tune-attach-qparams --tune-quantize \
// RUN:   | FileCheck %s --check-prefix=SOURCE
// RUN: tune-opt absorbed.mlir --tune-fuse | FileCheck %s --check-prefix=ABSORBED

// The checksum and outputs are of the samples that this reads.
// RUN: tune-opt reference.mlir --tune-verify='data=random time=false' | FileCheck %s --check-prefix=REFERENCE

//--- entry.mlir
// ENTRY: kernel.entry @main tuned_for "avx2" threads 2
// ENTRY-SAME: #tune.budget<min_sqnr = 3.000000e+01 : f64, min_agreement = 9.900000e+01 : f64, max_accuracy_drop = 1.000000e+00 : f64,
// ENTRY-SAME:   qerror_ratio = 5.000000e-01 : f64, by_default = [[YES:true|unit]],
// ENTRY-SAME:   metric = #tune.metric<name = "wer", max_loss = 5.000000e-01 : f64, lower_is_better = [[YES]], samples = array<i64: 0, 3>,
// ENTRY-SAME:     float_scores = array<f64: 1.000000e+00>, score = 2.000000e+00 : f64, loss = 3.000000e+00 : f64,
// ENTRY-SAME:     loss_low = 1.000000e+00 : f64, loss_high = 4.000000e+00 : f64>, verdict = "met">
// ENTRY-SAME: #tune.calibration<method = "auto", samples = 9 : i64, chosen = "mse", tensors = {a = "minmax"}, skipped = array<i64: 7>, off_scale = array<i64: 8>>
// ENTRY-SAME: #tune.hold_out<set_aside = 5 : i64, searched = 3 : i64, checked = 2 : i64, validation = [[YES]]>
// ENTRY-SAME: [#tune.recovery<step = "smooth", kept = [[YES]], gain = 5.500000e+00 : f64>, #tune.recovery<step = "equalize">]
// ENTRY-SAME: #tune.search<method = "budget", predicted_ms = 1.000000e+00 : f64, float_ms = 4.000000e+00 : f64,
// ENTRY-SAME:   qerror = 2.000000e+00 : f64, qerror_target = 3.000000e+00 : f64, used_checked = [[YES]], corrects_bias = false,
// ENTRY-SAME:   points = [#tune.point<predicted_ms = 5.000000e-01 : f64, sqnr = 2.000000e+01 : f64>,
// ENTRY-SAME:     #tune.point<predicted_ms = 1.000000e+00 : f64, sqnr = 4.000000e+01 : f64, measured = [[YES]], meets = [[YES]], chosen = [[YES]]>]>
// ENTRY-SAME: #tune.verification<milliseconds = 1.250000e+00 : f64, samples = 9 : i64, held_out = [[YES]],
// ENTRY-SAME:   outputs = [#tune.figures<name = "y", sqnr = 4.100000e+01 : f64, sqnr_interval = array<f64: 4.000000e+01, 4.200000e+01>,
// ENTRY-SAME:     cosine = 5.000000e-01 : f64, mean_absolute_error = 2.500000e-01 : f64,
// ENTRY-SAME:     top1_agreement = 7.500000e-01 : f64, top1_agreement_interval = array<f64: 5.000000e-01, 1.000000e+00>,
// ENTRY-SAME:     accuracy = #tune.accuracy<labels = 8 : i64, reference = 7.500000e-01 : f64, tuned = 5.000000e-01 : f64,
// ENTRY-SAME:       drop = 2.500000e-01 : f64, drop_interval = array<f64: 0.000000e+00, 5.000000e-01>>,
// ENTRY-SAME:     parts = [#tune.figures<name = "[0:4]", sqnr = 2.100000e+01 : f64, {{[^#]*}}>]>]>
// ENTRY: kernel.call "cpu/banded" with {rows = 4 : i64}
// ENTRY-NEXT: "a"
// ENTRY-NEXT: "b"
!t = tensor<8xf32>
func.func @main(%x: !t) -> !t attributes {
    tune.target = {isa = "avx2", threads = 2},
    tune.budget = {
      min_sqnr = 30.0, min_agreement = 99.0, max_accuracy_drop = 1.0, qerror_ratio = 0.5, by_default, verdict = "met",
      metric = {name = "wer", max_loss = 0.5, lower_is_better, samples = array<i64: 0, 3>, float_scores = array<f64: 1.0>,
                score = 2.0, loss = 3.0, loss_low = 1.0, loss_high = 4.0}},
    tune.calibration = {method = "auto", samples = 9, chosen = "mse", tensors = {a = "minmax"},
                        skipped = array<i64: 7>, off_scale = array<i64: 8>},
    tune.hold_out = {set_aside = 5, searched = 3, checked = 2, validation},
    tune.recovery = [{step = "smooth", kept, gain = 5.5}, {step = "equalize"}],
    tune.search = {
      method = "budget", predicted_ms = 1.0, float_ms = 4.0, qerror = 2.0, qerror_target = 3.0, used_checked, corrects_bias = false,
      points = [{predicted_ms = 0.5, sqnr = 20.0}, {predicted_ms = 1.0, sqnr = 40.0, measured, meets, chosen}]},
    tune.verification = {milliseconds = 1.25, samples = 9, held_out, outputs = [
      {name = "y", sqnr = 41.0, sqnr_interval = array<f64: 40.0, 42.0>, cosine = 0.5, mean_absolute_error = 0.25,
       top1_agreement = 0.75, top1_agreement_interval = array<f64: 0.5, 1.0>,
       accuracy = {labels = 8, float = 0.75, tuned = 0.5, drop = 0.25, drop_interval = array<f64: 0.0, 0.5>},
       parts = [{name = "[0:4]", sqnr = 21.0, sqnr_interval = array<f64: 20.0, 22.0>, cosine = 0.8, mean_absolute_error = 0.2}]}]}} {
  %0 = tune.unary "a" %x {tune.call = {routine = "cpu/banded", parameters = {rows = 4}, layers = 2}} : (!t) -> !t
  %1 = tune.unary "b" %0 : (!t) -> !t
  return %1 : !t
}

//--- generic.mlir
// GENERIC: tune.quantize {{.*}}<u8:f32, 2.000000e+00:5>>
// GENERIC: "a" {{.*}}tune.call = #tune.call<routine = "cpu:qint8/for_f32", parameters = {rows = 2 : i64}>
!t = tensor<8xf32>
"func.func"() <{sym_name = "main", function_type = (!t) -> !t, arg_attrs = [{tune.range = array<f32: -10.0, 500.0>}]}> ({
^bb0(%x: !t):
  %0 = "tune.unary"(%x) <{name = "a"}> {tune.precision = "cpu:qint8", tune.timings = [
      {routine = "cpu:qint8/for_u8", ns = 10},
      {routine = "cpu:qint8/for_f32", parameters = {rows = 4}, writes_f32, ns = 30},
      {routine = "cpu:qint8/for_f32", parameters = {rows = 2}, writes_f32, ns = 20}]} : (!t) -> !t
  "func.return"(%0) : (!t) -> ()
}) : () -> ()

//--- scales.mlir
// SCALES: tune.quantize {{.*}}[#tune.timing<routine = "cpu:qint8", ns = 1 : i64>]{{.*}}<u8:f32, 5.000000e-01:9>>
// SCALES-DAG: tune.dequantize {{.*}}[#tune.timing<routine = "cpu:qint8", ns = 2 : i64>]
// SCALES-DAG: tune.requantize {{.*}}[#tune.timing<routine = "cpu:qint16", ns = 3 : i64>]{{.*}}<i16:f32, 2.500000e-01>>
!t = tensor<8xf32>
#q = {scale = 0.5 : f32, zero_point = 9}
func.func @main(%x: !t {tune.qparams = #q, tune.quantize_timings = [{routine = "cpu:qint8", ns = 1}]}) -> (!t, !t, !t) {
  %0 = tune.unary "a" %x {tune.precision = "cpu:qint8", tune.qparams = #q, tune.wide_qparams = {scale = 0.25 : f32},
      tune.dequantize_timings = [{routine = "cpu:qint8", ns = 2}],
      tune.requantize_timings = [{routine = "cpu:qint16", ns = 3}]} : (!t) -> !t
  %1 = tune.unary "b" %0 {tune.precision = "cpu:qint8"} : (!t) -> !t
  %2 = tune.unary "c" %0 {tune.precision = "cpu:qint16"} : (!t) -> !t
  %3 = tune.unary "d" %0 {tune.precision = "cpu"} : (!t) -> !t
  return %1, %2, %3 : !t, !t, !t
}

//--- ranges.mlir
// RANGES: %arg0: {{.*}}tune.wide_qparams = #tune.qparams<scale = 2.000000e+00 : f32>
// RANGES-SAME: %arg1: {{.*}}tune.qparams = #tune.qparams<scale = 1.000000e+00 : f32, zero_point = 5 : i64>
!t = tensor<8xf32>
func.func @main(%x: !t {tune.range = array<f32: 0.0, 1.0>, tune.wide_range = array<f32: -65534.0, 3.0>},
                %y: !t {tune.source_range = array<f32: -5.0, 250.0>}) -> (!t, !t) {
  %0 = tune.unary "a" %x {tune.precision = "cpu:qint16"} : (!t) -> !t
  %1 = tune.unary "b" %y {tune.precision = "cpu:qint8"} : (!t) -> !t
  return %0, %1 : !t, !t
}

//--- ports.mlir
// PORTS: @main(%arg0: tensor<4x!quant.uniform<i8:f32, 2.500000e-01:-3>> {{.*}} -> (tensor<4xbf16>
!t = tensor<4xf32>
func.func @main(%x: !t {tune.source_port = {type = "int8", scale = 0.25 : f32, zero_point = -3}})
    -> (!t {tune.source_port = {type = "bfloat16"}}) {
  %0 = tune.softmax "y" %x : (!t) -> !t
  return %0 : !t
}

//--- source.mlir
// SOURCE: tune.quantize {{.*}}<u8:f32, 5.000000e-01:7>>
// SOURCE: dense<{{\[}}[-128, 13], [3, 4]]> {{.*}}{1.000000e+00:3,2.000000e+00:3}>>
// SOURCE-NEXT: dense<[-9, 100000001]>
// SOURCE: dense<{{\[}}[101, 104]]> {{.*}}<u8:f32, 2.500000e-01:100>>
!t = tensor<1x2xf32>
#q = {scale = 0.5 : f32, zero_point = 7}
func.func @main(%x: !t {tune.source_qparams = #q}) -> !t {
  %w = tune.constant dense<[[-131.0, 10.0], [0.0, 2.0]]> : tensor<2x2xf32>
  %b = tune.constant dense<[-4.5, 1.0e8]> : tensor<2xf32>
  %c = tune.constant dense<[[0.25, 1.0]]> : !t
  %0 = tune.matmul "dense" %x, %w bias %b {tune.source_qparams = #q, tune.source_weights =
      {scales = array<f32: 1.0, 2.0>, zero_point = 3, bias = array<i32: -9, 100000001>}}
      : (!t, tensor<2x2xf32>, tensor<2xf32>) -> !t
  %1 = tune.binary "sum" add %0, %c {tune.source_qparams = #q,
      tune.source_constants = [{scale = 0.25 : f32, zero_point = 100}]} : (!t, !t) -> !t
  return %1 : !t
}

//--- absorbed.mlir
// ABSORBED: tune.matmul "sum"
// ABSORBED-SAME: #tune.absorbed<name = "inner", qparams = #tune.qparams<scale = 5.000000e-01 : f32, zero_point = 7 : i64>,
// ABSORBED-SAME:   range = #tune.range<min = -3.000000e+00 : f32, max = 3.000000e+00 : f32>>
// ABSORBED-SAME: #tune.absorbed<name = "dense", range = #tune.range<min = -1.000000e+00 : f32, max = 1.000000e+00 : f32>>
!t = tensor<2x2xf32>
func.func @main(%x: !t) -> !t {
  %w = tune.constant dense<3.0> : !t
  %0 = tune.matmul "dense" %x, %w absorbed ["inner"] {tune.source_range = array<f32: -1.0, 1.0>, tune.source_absorbed = [
      {name = "inner", qparams = {scale = 0.5 : f32, zero_point = 7}, range = array<f32: -3.0, 3.0>}]} : (!t, !t) -> !t
  %1 = tune.binary "sum" add %0, %x {tune.source_range = array<f32: -2.0, 2.0>} : (!t, !t) -> !t
  return %1 : !t
}

//--- reference.mlir
// The model gives 1 where 2 was recorded, which is 6 dB.
// REFERENCE: #tune.verification<samples = 2 : i64, held_out = true, {{.*}}outputs = [#tune.figures<name = "output0", sqnr = 6.02
!t = tensor<1xf32>
func.func @main(%x: !t) -> !t attributes {
    tune.read_options = {"random-count" = "2"},
    tune.reference = {samples = array<i64: 0, 1>, checksum = "d770644cbdd71567", outputs = dense<2.0> : tensor<2xf32>, held_out}} {
  %0 = tune.softmax "y" %x {tune.call = {routine = "cpu"}} : (!t) -> !t
  return %0 : !t
}

//--- errors.mlir
// A host reads this one, so it is still a dictionary.
func.func private @f(tensor<2xi8> {tune.storage = {type = "uint8", scale = 0.5 : f32, zero_point = 3}})

// -----

// expected-error @below {{'tune.range': failed to verify 'max': a finite float, at least the minimum}}
func.func private @f(tensor<2xf32> {tune.range = array<f32: 2.0, 1.0>})

// -----

// expected-error @below {{'max': a finite float}}
func.func private @f(tensor<2xf32> {tune.range = array<f32: 0.0, 0x7F800000>})

// -----

// expected-error @below {{expected #tune.range}}
func.func private @f(tensor<2xf32> {tune.range = array<f32: 0.0, 1.0, 2.0>})

// -----

// expected-error @below {{'tune.qparams': failed to verify 'zero_point': an integer from 0 to 255}}
func.func private @f(tensor<2xf32> {tune.qparams = {scale = 1.0 : f32, zero_point = 300}})

// -----

// expected-error @below {{expected #tune.qparams with no zero point}}
func.func private @f(tensor<2xf32> {tune.wide_qparams = {scale = 1.0 : f32, zero_point = 3}})

// -----

// expected-error @below {{'tune.quantize_timings': failed to verify 'ns'}}
func.func private @f(tensor<2xf32> {tune.quantize_timings = [{routine = "cpu:qint8"}]})

// -----

// expected-error @below {{'tune.source_port': a port has a scale and a zero point}}
func.func private @f(tensor<2xf32> {tune.source_port = {type = "int8"}})

// -----

// expected-error @below {{'tune.target': unknown key 'thread'; did you mean 'threads'?}}
func.func private @f() attributes {tune.target = {isa = "", thread = 1}}

// -----

// expected-error @below {{'tune.call': failed to verify 'routine': PRECISION[/VARIANT]}}
func.func private @f() attributes {tune.call = {routine = "gpu/fast"}}

// -----

// expected-error @below {{'zero_point': an integer from -128 to 127}}
func.func private @f() attributes {tune.source_weights = {scales = array<f32: 1.0>, zero_point = 128}}

// -----

// expected-error @below {{'tune.budget': unknown key 'max_los'; did you mean 'max_loss'?}}
func.func private @f() attributes {tune.budget = {metric = {name = "wer", max_los = 1.0}}}

// -----

// expected-error @below {{'tune.search': failed to verify 'sqnr': a float}}
func.func private @f() attributes {tune.search = {method = "time", points = [{predicted_ms = 1.0, sqnr = "high"}]}}

// -----

// expected-error @below {{expected a list of #tune.recovery}}
func.func private @f() attributes {tune.recovery = [{step = "smooth"}, "equalize"]}
