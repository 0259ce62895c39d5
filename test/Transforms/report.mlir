// RUN: tune-opt %s --tune-report='output=%t.html title=a&b' -o %t.mlir
// RUN: FileCheck %s < %t.html
// RUN: tune-opt %s | diff - %t.mlir

// CHECK: <h1>a&#38;b</h1><p>avx2, 2 threads · default budget: SQNR of 30 dB</p>
// CHECK-SAME: <b>1.25 ms</b>{{.*}}<b>4.00×</b>{{.*}}<b>21.0 dB</b>

// Time runs from 0 at x = 62 to 4 at 936, and SQNR from 20 at y = 256 to 40 at 52.
// CHECK-SAME: class="budget" x1="62.0" y1="154.0"
// CHECK-SAME: class="frontier" points="171.2,256.0 280.5,52.0 936.0,22.0 "
// CHECK-SAME: class="estimated" cx="171.2" cy="256.0"
// CHECK-SAME: class="chosen" cx="280.5" cy="52.0"

// CHECK-SAME: On 9 held-out samples
// CHECK: >y</td>{{.*}}41.0<small> (40.0 to 42.0){{.*}}>90.00 → 87.50<
// CHECK: >[0:4]</td>{{.*}}>21.0</td>
// CHECK: >&#60;b&#62;</td>{{.*}}title="cpu/vector rows=4">vector</td>{{.*}}>2.5</td>{{.*}}>-1 to 6</td>{{.*}}>12.5</td>{{.*}}>faster in float<
// CHECK: >second</td>{{.*}}with the layer above

// RUN: not tune-opt %s --tune-report 2>&1 | FileCheck %s --check-prefix=FILE
// FILE: give it output=FILE
// RUN: not tune-opt %s --tune-lower-to-kernels --tune-report=output=%t.html 2>&1 | FileCheck %s --check-prefix=LATE
// LATE: run tune-report before tune-lower-to-kernels
// RUN: not tune-opt %S/Inputs/two-layers.mlir --tune-report=output=%t.html 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: layer 'dense' has no routine
// RUN: cp %S/Inputs/quantized.mlir %t.two.mlir && sed 's/@main/@other/; /^!q/d' %S/Inputs/quantized.mlir >> %t.two.mlir
// RUN: not tune-opt %t.two.mlir --tune-report=output=%t.html 2>&1 | FileCheck %s --check-prefix=SEVERAL
// SEVERAL: a report describes one model

!t = tensor<8xf32>
func.func @main(%x: !t) -> !t attributes {
    tune.target = #tune.target<isa = "avx2", threads = 2>,
    tune.budget = #tune.budget<min_sqnr = 30.0, by_default = true>,
    tune.search = #tune.search<method = "budget", predicted_ms = 1.0, float_ms = 4.0, points = [
      #tune.point<predicted_ms = 0.5, sqnr = 20.0>,
      #tune.point<predicted_ms = 1.0, sqnr = 40.0, measured = true, meets = true, chosen = true>,
      #tune.point<predicted_ms = 2.0, sqnr = 35.0, measured = true, meets = true>,
      #tune.point<predicted_ms = 4.0, sqnr = 0x7FF0000000000000 : f64, measured = true, meets = true>]>,
    tune.verification = #tune.verification<milliseconds = 1.25, samples = 9, held_out = true, outputs = [
      #tune.figures<name = "y", sqnr = 41.0, sqnr_interval = array<f64: 40.0, 42.0>, cosine = 0.9, mean_absolute_error = 0.1,
       accuracy = #tune.accuracy<labels = 40, reference = 0.9, tuned = 0.875, drop = 0.025, drop_interval = array<f64: 0.0, 0.1>>,
       parts = [#tune.figures<name = "[0:4]", sqnr = 21.0, sqnr_interval = array<f64: 0xFFF0000000000000, 0x7FF0000000000000>,
                 cosine = 0.8, mean_absolute_error = 0.2>]>]>} {
  %0 = tune.unary "<b>" %x {
    tune.range = #tune.range<min = -1.0, max = 6.0>, tune.sensitivity = {"cpu:qint8" = 12.5}, tune.float_reason = "faster in float",
    tune.call = #tune.call<routine = "cpu/vector", parameters = {rows = 4}, layers = 2>,
    tune.timings = [#tune.timing<routine = "cpu/vector", parameters = {rows = 4}, ns = 1000>,
                    #tune.timing<routine = "cpu/vector", parameters = {rows = 4}, layers = 2, ns = 2500>]} : (!t) -> !t
  %1 = tune.unary "second" %0 : (!t) -> !t
  return %1 : !t
}
