// RUN: tune-opt %s -split-input-file -verify-diagnostics

// The rule of each key in TuneAttrs.td.

// expected-error @below {{'min': a finite float}}
#a = #tune.range<min = 0xFF800000 : f32, max = 6.0 : f32>
// -----
// expected-error @below {{'min': a finite float}}
#a = #tune.range<min = 0x7FC00000 : f32, max = 6.0 : f32>
// -----
// expected-error @below {{'max': a finite float}}
#a = #tune.range<min = -1.0 : f32, max = 0x7F800000 : f32>
// -----
// expected-error @below {{'max': a finite float, at least the minimum}}
#a = #tune.range<min = -1.0 : f32, max = -2.0>
// -----
// expected-error @below {{'scale': a normal, positive f32}}
#a = #tune.qparams<scale = -0.5>
// -----
// expected-error @below {{'scale': a normal, positive f32}}
#a = #tune.qparams<scale = 0.0>
// -----
// expected-error @below {{'scale': a normal, positive f32}}
#a = #tune.qparams<scale = 1.0e-40>
// -----
// expected-error @below {{'zero_point': an integer from 0 to 255}}
#a = #tune.qparams<scale = 0.5, zero_point = -1>
// -----
// expected-error @below {{'zero_point': an integer from 0 to 255}}
#a = #tune.qparams<scale = 0.5, zero_point = 256>
// -----
// expected-error @below {{'zero_point': an integer from 0 to 255}}
#a = #tune.qparams<scale = 0.5, zero_point = 1 : i32>
// -----
// expected-error @below {{'type': float16, bfloat16, uint8, int8 or int16}}
#a = #tune.port<type = "float32", scale = 0.5, zero_point = -128>
// -----
// expected-error @below {{'scale': a normal, positive f32}}
#a = #tune.port<type = "int8", scale = -0.5, zero_point = -128>
// -----
// expected-error @below {{'scale': a normal, positive f32}}
#a = #tune.port<type = "int8", scale = 0.0, zero_point = -128>
// -----
// expected-error @below {{'scale': a normal, positive f32}}
#a = #tune.port<type = "int8", scale = 1.0e-40, zero_point = -128>
// -----
// expected-error @below {{'zero_point': an integer}}
#a = #tune.port<type = "int8", scale = 0.5, zero_point = 1.0>
// -----
// expected-error @below {{a scale and a zero point if, and only if, it holds integers}}
#a = #tune.port<type = "int8">
// -----
// expected-error @below {{a scale and a zero point if, and only if, it holds integers}}
#a = #tune.port<type = "int8", scale = 0.5>
// -----
// expected-error @below {{a scale and a zero point if, and only if, it holds integers}}
#a = #tune.port<type = "int8", zero_point = 0>
// -----
// expected-error @below {{a scale and a zero point if, and only if, it holds integers}}
#a = #tune.port<type = "float16", scale = 0.5>
// -----
// expected-error @below {{a scale and a zero point if, and only if, it holds integers}}
#a = #tune.port<type = "bfloat16", zero_point = 0>
// -----
// expected-error @below {{the zero point is -1, expected 0 to 255}}
#a = #tune.port<type = "uint8", scale = 0.5, zero_point = -1>
// -----
// expected-error @below {{the zero point is 256, expected 0 to 255}}
#a = #tune.port<type = "uint8", scale = 0.5, zero_point = 256>
// -----
// expected-error @below {{the zero point is -129, expected -128 to 127}}
#a = #tune.port<type = "int8", scale = 0.5, zero_point = -129>
// -----
// expected-error @below {{the zero point is 128, expected -128 to 127}}
#a = #tune.port<type = "int8", scale = 0.5, zero_point = 128>
// -----
// expected-error @below {{the zero point is 1, expected 0 to 0}}
#a = #tune.port<type = "int16", scale = 0.5, zero_point = 1>
// -----
// expected-error @below {{'routine': PRECISION[/VARIANT]}}
#a = #tune.call<routine = "gpu/fast">
// -----
// expected-error @below {{'parameters': a dictionary of integers}}
#a = #tune.call<routine = "cpu:qint8/direct", parameters = {rows = 4.0}>
// -----
// expected-error @below {{'layers': a number of layers}}
#a = #tune.call<routine = "cpu:qint8/direct", layers = 0>
// -----
// expected-error @below {{'layers': a number of layers}}
#a = #tune.call<routine = "cpu:qint8/direct", layers = 5>
// -----
// expected-error @below {{'routine': PRECISION[/VARIANT]}}
#a = #tune.timing<routine = "gpu/fast", ns = 70>
// -----
// expected-error @below {{'parameters': a dictionary of integers}}
#a = #tune.timing<routine = "cpu:qint8/direct", parameters = {rows = 4.0}, ns = 70>
// -----
// expected-error @below {{'layers': a number of layers}}
#a = #tune.timing<routine = "cpu:qint8/direct", layers = 0, ns = 70>
// -----
// expected-error @below {{'layers': a number of layers}}
#a = #tune.timing<routine = "cpu:qint8/direct", layers = 5, ns = 70>
// -----
// expected-error @below {{'writes_f32': true or false}}
#a = #tune.timing<routine = "cpu:qint8/direct", writes_f32 = 1, ns = 70>
// -----
// expected-error @below {{'ns': an integer, at least 0}}
#a = #tune.timing<routine = "cpu:qint8/direct", ns = -1>
// -----
// expected-error @below {{'isa': a string}}
#a = #tune.target<isa = 1, threads = 256>
// -----
// expected-error @below {{'threads': a thread count}}
#a = #tune.target<isa = "avx2", threads = 0>
// -----
// expected-error @below {{'threads': a thread count}}
#a = #tune.target<isa = "avx2", threads = 257>
// -----
// expected-error @below {{'structure': a string}}
#a = #tune.source<structure = 1, weights = "2b">
// -----
// expected-error @below {{'weights': a string}}
#a = #tune.source<structure = "1a", weights = 1>
// -----
// expected-error @below {{'scales': normal, positive f32 values}}
#a = #tune.weights<scales = array<f32>>
// -----
// expected-error @below {{'scales': normal, positive f32 values}}
#a = #tune.weights<scales = array<f32: 1.0, 0.0>>
// -----
// expected-error @below {{'scales': normal, positive f32 values}}
#a = #tune.weights<scales = array<f32: -1.0>>
// -----
// expected-error @below {{'zero_point': an integer from -128 to 127}}
#a = #tune.weights<scales = array<f32: 0.5>, zero_point = -129>
// -----
// expected-error @below {{'zero_point': an integer from -128 to 127}}
#a = #tune.weights<scales = array<f32: 0.5>, zero_point = 128>
// -----
// expected-error @below {{'bias': i32 values}}
#a = #tune.weights<scales = array<f32: 0.5>, bias = array<i64: 1>>
// -----
// expected-error @below {{'name': a string}}
#a = #tune.absorbed<name = 1>
// -----
// expected-error @below {{'qparams'}}
#a = #tune.absorbed<name = "a", qparams = 1>
// -----
// expected-error @below {{'range'}}
#a = #tune.absorbed<name = "a", range = 1>
// -----
// expected-error @below {{'method': a string}}
#a = #tune.calibration<method = 1, samples = 9>
// -----
// expected-error @below {{'samples': an integer, at least 0}}
#a = #tune.calibration<method = "auto", samples = -1>
// -----
// expected-error @below {{'chosen': a string}}
#a = #tune.calibration<method = "auto", samples = 9, chosen = 1>
// -----
// expected-error @below {{'tensors': a dictionary of strings}}
#a = #tune.calibration<method = "auto", samples = 9, tensors = {y = 1}>
// -----
// expected-error @below {{'skipped': ascending sample numbers}}
#a = #tune.calibration<method = "auto", samples = 9, skipped = array<i64: 3, 0>>
// -----
// expected-error @below {{'off_scale': ascending sample numbers}}
#a = #tune.calibration<method = "auto", samples = 9, off_scale = array<i64: 3, 0>>
// -----
// expected-error @below {{'samples': ascending sample numbers}}
#a = #tune.reference<samples = array<i64: 3, 0>, checksum = "3c", outputs = dense<1.0> : tensor<2xf32>>
// -----
// expected-error @below {{'samples': ascending sample numbers}}
#a = #tune.reference<samples = array<i64>, checksum = "3c", outputs = dense<1.0> : tensor<2xf32>>
// -----
// expected-error @below {{'samples': ascending sample numbers}}
#a = #tune.reference<samples = array<i64: -1>, checksum = "3c", outputs = dense<1.0> : tensor<2xf32>>
// -----
// expected-error @below {{'checksum': a string}}
#a = #tune.reference<samples = array<i64: 0, 3>, checksum = 1, outputs = dense<1.0> : tensor<2xf32>>
// -----
// expected-error @below {{'outputs': f32 elements}}
#a = #tune.reference<samples = array<i64: 0, 3>, checksum = "3c", outputs = dense<1> : tensor<2xi32>>
// -----
// expected-error @below {{'held_out': true or false}}
#a = #tune.reference<samples = array<i64: 0, 3>, checksum = "3c", outputs = dense<1.0> : tensor<2xf32>, held_out = 1>
// -----
// expected-error @below {{'step': a string}}
#a = #tune.recovery<step = 1>
// -----
// expected-error @below {{'kept': true or false}}
#a = #tune.recovery<step = "smooth", kept = 1>
// -----
// expected-error @below {{'gain': a float}}
#a = #tune.recovery<step = "smooth", gain = 1>
// -----
// expected-error @below {{'set_aside': an integer, at least 0}}
#a = #tune.hold_out<set_aside = -1, searched = 3, checked = 2>
// -----
// expected-error @below {{'searched': an integer, at least 0}}
#a = #tune.hold_out<set_aside = 5, searched = -1, checked = 2>
// -----
// expected-error @below {{'checked': an integer, at least 0}}
#a = #tune.hold_out<set_aside = 5, searched = 3, checked = -1>
// -----
// expected-error @below {{'validation': true or false}}
#a = #tune.hold_out<set_aside = 5, searched = 3, checked = 2, validation = 1>
// -----
// expected-error @below {{'name': a string}}
#a = #tune.metric<name = 1, max_loss = 0.5>
// -----
// expected-error @below {{'max_loss': a float}}
#a = #tune.metric<name = "wer", max_loss = 1>
// -----
// expected-error @below {{'lower_is_better': true or false}}
#a = #tune.metric<name = "wer", max_loss = 0.5, lower_is_better = 1>
// -----
// expected-error @below {{'samples': ascending sample numbers}}
#a = #tune.metric<name = "wer", max_loss = 0.5, samples = array<i64: 3, 0>>
// -----
// expected-error @below {{'float_scores': f64 values}}
#a = #tune.metric<name = "wer", max_loss = 0.5, float_scores = array<f32: 1.0>>
// -----
// expected-error @below {{'score': a float}}
#a = #tune.metric<name = "wer", max_loss = 0.5, score = 1>
// -----
// expected-error @below {{'loss': a float}}
#a = #tune.metric<name = "wer", max_loss = 0.5, loss = 1>
// -----
// expected-error @below {{'loss_low': a float}}
#a = #tune.metric<name = "wer", max_loss = 0.5, loss_low = 1>
// -----
// expected-error @below {{'loss_high': a float}}
#a = #tune.metric<name = "wer", max_loss = 0.5, loss_high = 1>
// -----
// expected-error @below {{'min_sqnr': a float}}
#a = #tune.budget<min_sqnr = 1>
// -----
// expected-error @below {{'min_agreement': a float}}
#a = #tune.budget<min_agreement = 1>
// -----
// expected-error @below {{'max_accuracy_drop': a float}}
#a = #tune.budget<max_accuracy_drop = 1>
// -----
// expected-error @below {{'qerror_ratio': a float}}
#a = #tune.budget<qerror_ratio = 1>
// -----
// expected-error @below {{'by_default': true or false}}
#a = #tune.budget<by_default = 1>
// -----
// expected-error @below {{'metric'}}
#a = #tune.budget<metric = 1>
// -----
// expected-error @below {{'verdict': a string}}
#a = #tune.budget<verdict = 1>
// -----
// expected-error @below {{'predicted_ms': a float}}
#a = #tune.point<predicted_ms = 1, sqnr = 30.0>
// -----
// expected-error @below {{'sqnr': a float}}
#a = #tune.point<predicted_ms = 1.0, sqnr = 1>
// -----
// expected-error @below {{'measured': true or false}}
#a = #tune.point<predicted_ms = 1.0, sqnr = 30.0, measured = 1>
// -----
// expected-error @below {{'meets': true or false}}
#a = #tune.point<predicted_ms = 1.0, sqnr = 30.0, meets = 1>
// -----
// expected-error @below {{'chosen': true or false}}
#a = #tune.point<predicted_ms = 1.0, sqnr = 30.0, chosen = 1>
// -----
// expected-error @below {{'reason': a string}}
#a = #tune.withheld<reason = 1, tensor = "x", layers = 2>
// -----
// expected-error @below {{'tensor': a string}}
#a = #tune.withheld<reason = "too few samples", tensor = 1, layers = 2>
// -----
// expected-error @below {{'layers': an integer, at least 0}}
#a = #tune.withheld<reason = "too few samples", tensor = "x", layers = -1>
// -----
// expected-error @below {{'method': a string}}
#a = #tune.search<method = 1>
// -----
// expected-error @below {{'predicted_ms': a float}}
#a = #tune.search<method = "budget", predicted_ms = 1>
// -----
// expected-error @below {{'float_ms': a float}}
#a = #tune.search<method = "budget", float_ms = 1>
// -----
// expected-error @below {{'speed_up': a float}}
#a = #tune.search<method = "budget", speed_up = 1>
// -----
// expected-error @below {{'speed_up_over_untuned': a float}}
#a = #tune.search<method = "budget", speed_up_over_untuned = 1>
// -----
// expected-error @below {{'qerror': a float}}
#a = #tune.search<method = "budget", qerror = 1>
// -----
// expected-error @below {{'qerror_target': a float}}
#a = #tune.search<method = "budget", qerror_target = 1>
// -----
// expected-error @below {{'used_checked': true or false}}
#a = #tune.search<method = "budget", used_checked = 1>
// -----
// expected-error @below {{'corrects_bias': true or false}}
#a = #tune.search<method = "budget", corrects_bias = 1>
// -----
// expected-error @below {{'withheld_ranges': a list}}
#a = #tune.search<method = "budget", withheld_ranges = [1]>
// -----
// expected-error @below {{'points': a list}}
#a = #tune.search<method = "budget", points = [1]>
// -----
// expected-error @below {{'labels': an integer, at least 0}}
#a = #tune.accuracy<labels = -1, reference = 0.75, tuned = 0.5, drop = 0.25, drop_interval = array<f64: 0.5, 2.0>>
// -----
// expected-error @below {{'reference': a float}}
#a = #tune.accuracy<labels = 8, reference = 1, tuned = 0.5, drop = 0.25, drop_interval = array<f64: 0.5, 2.0>>
// -----
// expected-error @below {{'tuned': a float}}
#a = #tune.accuracy<labels = 8, reference = 0.75, tuned = 1, drop = 0.25, drop_interval = array<f64: 0.5, 2.0>>
// -----
// expected-error @below {{'drop': a float}}
#a = #tune.accuracy<labels = 8, reference = 0.75, tuned = 0.5, drop = 1, drop_interval = array<f64: 0.5, 2.0>>
// -----
// expected-error @below {{'drop_interval': two f64 ends}}
#a = #tune.accuracy<labels = 8, reference = 0.75, tuned = 0.5, drop = 0.25, drop_interval = array<f64: 0.5>>
// -----
// expected-error @below {{'name': a string}}
#a = #tune.figures<name = 1, sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 0.25>
// -----
// expected-error @below {{'sqnr': a float}}
#a = #tune.figures<name = "y", sqnr = 1, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 0.25>
// -----
// expected-error @below {{'sqnr_interval': two f64 ends}}
#a = #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5>, cosine = 0.5, mean_absolute_error = 0.25>
// -----
// expected-error @below {{'variation_sqnr': a float}}
#a = #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, variation_sqnr = 1, cosine = 0.5, mean_absolute_error = 0.25>
// -----
// expected-error @below {{'variation_sqnr_interval': two f64 ends}}
#a = #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, variation_sqnr_interval = array<f64: 0.5>, cosine = 0.5, mean_absolute_error = 0.25>
// -----
// expected-error @below {{'cosine': a float}}
#a = #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 1, mean_absolute_error = 0.25>
// -----
// expected-error @below {{'mean_absolute_error': a float}}
#a = #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 1>
// -----
// expected-error @below {{'top1_agreement': a float}}
#a = #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 0.25, top1_agreement = 1>
// -----
// expected-error @below {{'top1_agreement_interval': two f64 ends}}
#a = #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 0.25, top1_agreement_interval = array<f64: 0.5>>
// -----
// expected-error @below {{'accuracy'}}
#a = #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 0.25, accuracy = 1>
// -----
// expected-error @below {{'parts': a list}}
#a = #tune.figures<name = "y", sqnr = 30.0, sqnr_interval = array<f64: 0.5, 2.0>, cosine = 0.5, mean_absolute_error = 0.25, parts = [1]>
// -----
// expected-error @below {{'milliseconds': a float}}
#a = #tune.verification<milliseconds = 1>
// -----
// expected-error @below {{'samples': an integer, at least 0}}
#a = #tune.verification<samples = -1>
// -----
// expected-error @below {{'held_out': true or false}}
#a = #tune.verification<held_out = 1>
// -----
// expected-error @below {{'ruined': true or false}}
#a = #tune.verification<ruined = 1>
// -----
// expected-error @below {{'outputs': a list}}
#a = #tune.verification<outputs = [1]>
// -----
// expected-error @below {{missing required parameter: ns}}
#a = #tune.timing<routine = "cpu">
// -----
// expected-error @below {{unknown struct parameter name: thread}}
#a = #tune.target<isa = "", thread = 1>
// -----
// expected-error @below {{duplicate or unknown struct parameter name: min_sqnr}}
#a = #tune.budget<min_sqnr = 1.0, min_sqnr = 2.0>
