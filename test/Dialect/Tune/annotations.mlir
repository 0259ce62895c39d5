// RUN: tune-opt %s -split-input-file -verify-diagnostics

// What each annotation holds, and where it may stand.

// expected-error @below {{'tune.range' is "wide", expected #tune.range}}
func.func private @f(tensor<2xf32> {tune.range = "wide"})

// -----

// expected-error @below {{'tune.wide_range' is "wide", expected #tune.range}}
func.func private @f(tensor<2xf32> {tune.wide_range = "wide"})

// -----

// expected-error @below {{'tune.source_range' is "wide", expected #tune.range}}
func.func private @f(tensor<2xf32> {tune.source_range = "wide"})

// -----

// expected-error @below {{'tune.qparams' is #tune.port<type = "float16">, expected #tune.qparams}}
func.func private @f(tensor<2xf32> {tune.qparams = #tune.port<type = "float16">})

// -----

// expected-error @below {{'tune.source_qparams' is #tune.port<type = "float16">, expected #tune.qparams}}
func.func private @f(tensor<2xf32> {tune.source_qparams = #tune.port<type = "float16">})

// -----

// expected-error @below {{'tune.wide_qparams' is #tune.qparams<scale = 5.000000e-01 : f32, zero_point = 1 : i64>, expected #tune.qparams with no zero point}}
func.func private @f(tensor<2xf32> {tune.wide_qparams = #tune.qparams<scale = 5.000000e-01 : f32, zero_point = 1 : i64>})

// -----

// expected-error @below {{'tune.quantize_timings' is [#tune.call<routine = "cpu">], expected a list of #tune.timing}}
func.func private @f(tensor<2xf32> {tune.quantize_timings = [#tune.call<routine = "cpu">]})

// -----

// expected-error @below {{'tune.dequantize_timings' is [#tune.call<routine = "cpu">], expected a list of #tune.timing}}
func.func private @f(tensor<2xf32> {tune.dequantize_timings = [#tune.call<routine = "cpu">]})

// -----

// expected-error @below {{'tune.requantize_timings' is [#tune.call<routine = "cpu">], expected a list of #tune.timing}}
func.func private @f(tensor<2xf32> {tune.requantize_timings = [#tune.call<routine = "cpu">]})

// -----

// expected-error @below {{'tune.name' is true, expected a string}}
func.func private @f() -> (tensor<2xf32> {tune.name = true})

// -----

// expected-error @below {{'tune.source_port' is "int8", expected #tune.port}}
func.func private @f() -> (tensor<2xf32> {tune.source_port = "int8"})

// -----

// expected-error @below {{'tune.storage' is "int8", expected #tune.port}}
func.func private @f() -> (tensor<2xf32> {tune.storage = "int8"})

// -----

// expected-error @below {{'tune.port_type' is "int32", expected float32, float16, bfloat16, uint8, int8 or int16}}
func.func private @f() -> (tensor<2xf32> {tune.port_type = "int32"})

// -----

// expected-error @below {{'tune.axes' is [1], expected a list of strings}}
func.func private @f(tensor<2xf32> {tune.axes = [1]})

// -----

// expected-error @below {{'tune.timings' is #tune.timing<routine = "cpu", ns = 1 : i64>, expected a list of #tune.timing}}
func.func private @f() attributes {tune.timings = #tune.timing<routine = "cpu", ns = 1 : i64>}

// -----

// expected-error @below {{'tune.pin' is "gpu/fast", expected PRECISION[/VARIANT]}}
func.func private @f() attributes {tune.pin = "gpu/fast"}

// -----

// expected-error @below {{'tune.sensitivity' is {cpu = "low"}, expected a dictionary of floats}}
func.func private @f() attributes {tune.sensitivity = {cpu = "low"}}

// -----

// expected-error @below {{'tune.precision' is "cpu/direct", expected a precision}}
func.func private @f() attributes {tune.precision = "cpu/direct"}

// -----

// expected-error @below {{'tune.granularity' is "channel", expected "tensor"}}
func.func private @f() attributes {tune.granularity = "channel"}

// -----

// expected-error @below {{'tune.float_reason' is true, expected a string}}
func.func private @f() attributes {tune.float_reason = true}

// -----

// expected-error @below {{'tune.call' is "cpu", expected #tune.call}}
func.func private @f() attributes {tune.call = "cpu"}

// -----

// expected-error @below {{'tune.rescaled' is true, expected no value}}
func.func private @f() attributes {tune.rescaled = true}

// -----

// expected-error @below {{'tune.source_weights' is true, expected #tune.weights}}
func.func private @f() attributes {tune.source_weights = true}

// -----

// expected-error @below {{'tune.source_constants' is [1], expected a list of #tune.qparams}}
func.func private @f() attributes {tune.source_constants = [1]}

// -----

// expected-error @below {{'tune.source_absorbed' is ["a"], expected a list of #tune.absorbed}}
func.func private @f() attributes {tune.source_absorbed = ["a"]}

// -----

// expected-error @below {{'tune.source' is "1a", expected #tune.source}}
func.func private @f() attributes {tune.source = "1a"}

// -----

// expected-error @below {{'tune.dims' is {rows = "a"}, expected a dictionary of sizes}}
func.func private @f() attributes {tune.dims = {rows = "a"}}

// -----

// expected-error @below {{'tune.dims' is {rows = 0 : i64}, expected a dictionary of sizes}}
func.func private @f() attributes {tune.dims = {rows = 0 : i64}}

// -----

// expected-error @below {{'tune.dims' is {rows = 1099511627776 : i64}, expected a dictionary of sizes}}
func.func private @f() attributes {tune.dims = {rows = 1099511627776 : i64}}

// -----

// expected-error @below {{'tune.weight_bits' is 6 : i64, expected 7 or 8}}
func.func private @f() attributes {tune.weight_bits = 6 : i64}

// -----

// expected-error @below {{'tune.fixed_inputs' is "a", expected a list of strings}}
func.func private @f() attributes {tune.fixed_inputs = "a"}

// -----

// expected-error @below {{'tune.read_options' is {labels = true}, expected a dictionary of strings}}
func.func private @f() attributes {tune.read_options = {labels = true}}

// -----

// expected-error @below {{'tune.calibration' is "mse", expected #tune.calibration}}
func.func private @f() attributes {tune.calibration = "mse"}

// -----

// expected-error @below {{'tune.reference' is true, expected #tune.reference}}
func.func private @f() attributes {tune.reference = true}

// -----

// expected-error @below {{'tune.hold_out' is true, expected #tune.hold_out}}
func.func private @f() attributes {tune.hold_out = true}

// -----

// expected-error @below {{'tune.budget' is true, expected #tune.budget}}
func.func private @f() attributes {tune.budget = true}

// -----

// expected-error @below {{'tune.search' is "time", expected #tune.search}}
func.func private @f() attributes {tune.search = "time"}

// -----

// expected-error @below {{'tune.target' is "avx2", expected #tune.target}}
func.func private @f() attributes {tune.target = "avx2"}

// -----

// expected-error @below {{'tune.recovery' is ["smooth"], expected a list of #tune.recovery}}
func.func private @f() attributes {tune.recovery = ["smooth"]}

// -----

// expected-error @below {{'tune.verification' is true, expected #tune.verification}}
func.func private @f() attributes {tune.verification = true}

// -----

// expected-error @below {{'tune.subgraph' is -1 : i64, expected a subgraph's number}}
func.func private @f() attributes {tune.subgraph = -1 : i64}

// -----

// expected-error @below {{'tune.subgraph' is 2147483647 : i64, expected a subgraph's number}}
func.func private @f() attributes {tune.subgraph = 2147483647 : i64}

// -----

// expected-error @below {{expected #tune.reference with its data}}
func.func private @f() attributes {tune.reference = #tune.reference<
    samples = array<i64: 0>, checksum = "", outputs = dense_resource<gone> : tensor<2xf32>>}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{unknown attribute 'tune.precison'; did you mean 'tune.precision'?}}
  %0 = tune.softmax "y" %x {tune.precison = "cpu"} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

// An annotation is unknown where it does not belong.
// expected-error @below {{unknown attribute 'tune.name'}}
func.func private @f() attributes {tune.name = "x"}

// -----

// expected-error @below {{unknown attribute 'tune.precision'}}
func.func private @f(tensor<2xf32> {tune.precision = "cpu"})

// -----

// expected-error @below {{unknown attribute 'tune.axes'}}
func.func private @f() -> (tensor<2xf32> {tune.axes = [""]})

// -----

// expected-error @below {{unknown attribute 'tune.range'}}
func.func private @f() -> (tensor<2xf32> {tune.range = #tune.range<min = 0.0, max = 1.0>})
