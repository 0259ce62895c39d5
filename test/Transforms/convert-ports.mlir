// RUN: tune-opt %s --split-input-file --verify-diagnostics --tune-convert-ports --tune-convert-ports \
// RUN:   | FileCheck %s

!q = tensor<4x!quant.uniform<u8:f32, 0.5:10>>

// CHECK-LABEL: @integer_layers_use_the_ports
// CHECK-SAME: %[[X:.*]]: tensor<4x!quant.uniform<u8:f32, 5.000000e-01:10>>
// CHECK-NEXT: %[[Y:.*]] = tune.binary "y" add %[[X]], %[[X]] {{.*}} -> tensor<4x!quant.uniform<u8:f32, 1.000000e+00:5>>
// CHECK-NEXT: return %[[Y]]
func.func @integer_layers_use_the_ports(%x: tensor<4xf32> {tune.port_type = "uint8"})
    -> (tensor<4xf32> {tune.port_type = "uint8"}) {
  %q = tune.quantize "q" %x : (tensor<4xf32>) -> !q
  %y = tune.binary "y" add %q, %q {tune.range = #tune.range<min = -5.0, max = 250.0>} : (!q, !q) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @ports_take_the_place_of_round_trips
// CHECK-NEXT: tune.dequantize "input0.dequantize"
// CHECK-NEXT: tune.softmax
// CHECK-NEXT: tune.quantize "output0.quantize" {{.*}} -> tensor<4x!quant.uniform<i8:f32, 5.000000e-01:-118>>
// CHECK-NEXT: return
func.func @ports_take_the_place_of_round_trips(%x: tensor<4xf32> {tune.port_type = "int8"})
    -> (tensor<4xf32> {tune.port_type = "int8"}) {
  %0 = tune.quantize "a" %x : (tensor<4xf32>) -> !q
  %1 = tune.dequantize "b" %0 : (!q) -> tensor<4xf32>
  %2 = tune.softmax "c" %1 : (tensor<4xf32>) -> tensor<4xf32>
  %3 = tune.quantize "d" %2 : (tensor<4xf32>) -> !q
  %4 = tune.dequantize "e" %3 : (!q) -> tensor<4xf32>
  return %4 : tensor<4xf32>
}

// CHECK-LABEL: @signed_ports_are_shifted
// CHECK-SAME: tensor<4x!quant.uniform<i8:f32, 5.000000e-01:-118>>
// CHECK-NEXT: tune.requantize "input0.requantize"
// CHECK-NEXT: tune.reshape
// CHECK-NEXT: tune.requantize "output0.requantize" {{.*}} -> tensor<4x!quant.uniform<i8:f32, 5.000000e-01:-118>>
// CHECK-NEXT: return
func.func @signed_ports_are_shifted(%x: tensor<4xf32> {tune.port_type = "int8"})
    -> (tensor<4xf32> {tune.port_type = "int8"}) {
  %q = tune.quantize "q" %x : (tensor<4xf32>) -> !q
  %r = tune.reshape "r" %q shape [4] : (!q) -> !q
  %y = tune.dequantize "y" %r : (!q) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @a_float_reader_keeps_its_input
// CHECK-NEXT: tune.quantize "q"
// CHECK-NEXT: %[[Y:.*]] = tune.binary "y" {{.*}} -> tensor<4xf32>
// CHECK-NEXT: tune.softmax "z" %[[Y]]
// CHECK-NEXT: tune.quantize "output0.quantize" %[[Y]]
func.func @a_float_reader_keeps_its_input(%x: tensor<4xf32>)
    -> (tensor<4xf32> {tune.port_type = "uint8"}, tensor<4xf32>) {
  %q = tune.quantize "q" %x : (tensor<4xf32>) -> !q
  %y = tune.binary "y" add %q, %q {tune.range = #tune.range<min = -5.0, max = 250.0>} : (!q, !q) -> tensor<4xf32>
  %z = tune.softmax "z" %y : (tensor<4xf32>) -> tensor<4xf32>
  return %y, %z : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @the_source_decides_by_default
// CHECK-SAME: tensor<4x!quant.uniform<i8:f32, 2.500000e-01:-3>>
// CHECK-NEXT: tune.dequantize "input0.dequantize"
// CHECK-NEXT: tune.softmax
// CHECK-NEXT: tune.cast "output0.cast" %{{.*}} to bf16
// CHECK-NEXT: return {{.*}} : tensor<4xbf16>, tensor<4xf32>
func.func @the_source_decides_by_default(
    %x: tensor<4xf32> {tune.source_port = #tune.port<type = "int8", scale = 0.25 : f32, zero_point = -3>})
    -> (tensor<4xf32> {tune.source_port = #tune.port<type = "bfloat16">},
        tensor<4xf32> {tune.source_port = #tune.port<type = "float16">, tune.port_type = "float32"}) {
  %y = tune.softmax "y" %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y, %y : tensor<4xf32>, tensor<4xf32>
}

// -----

// expected-error @+1 {{input 'input0' cannot be uint8, since it has no range: give calibration data}}
func.func @uncalibrated(%x: tensor<4xf32> {tune.port_type = "uint8"}) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}

// -----

// expected-error @+1 {{since it has no range: it is a mask or a constant}}
func.func @calibrated(%x: tensor<4xf32> {tune.port_type = "uint8"}) -> tensor<4xf32>
    attributes {tune.calibration = #tune.calibration<method = "minmax", samples = 1>} {
  return %x : tensor<4xf32>
}
