// RUN: tune-opt %s -split-input-file -verify-diagnostics

// expected-error @below {{'tune.range' is array<f32: 2.000000e+00, 1.000000e+00>, expected a finite f32 minimum and maximum}}
func.func private @f(tensor<2xf32> {tune.range = array<f32: 2.0, 1.0>})

// -----

// expected-error @below {{expected a finite f32 minimum and maximum}}
func.func private @f(tensor<2xf32> {tune.range = array<f32: 0.0, 0x7F800000>})

// -----

// expected-error @below {{'tune.qparams.zero_point' is 300 : i64, expected an i64 from 0 to 255}}
func.func private @f(tensor<2xf32> {tune.qparams = {scale = 1.0 : f32, zero_point = 300}})

// -----

// expected-error @below {{'tune.quantize_timings[0]' lacks 'ns'}}
func.func private @f(tensor<2xf32> {tune.quantize_timings = [{routine = "cpu:qint8"}]})

// -----

// expected-error @below {{unknown attribute 'tune.target.thread'; did you mean 'threads'?}}
func.func private @f() attributes {tune.target = {isa = "", thread = 1}}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{unknown attribute 'tune.precison'; did you mean 'tune.precision'?}}
  %0 = tune.softmax "y" %x {tune.precison = "cpu"} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{'tune.call.routine' is "gpu/fast", expected PRECISION[/VARIANT]}}
  %0 = tune.softmax "y" %x {tune.call = {routine = "gpu/fast"}} : (tensor<2xf32>) -> tensor<2xf32>
  return
}
