// RUN: tune-opt %s | tune-opt | FileCheck %s
// RUN: tune-opt %s --mlir-print-op-generic | tune-opt | FileCheck %s
// RUN: tune-opt %s --emit-bytecode | tune-opt | FileCheck %s

// CHECK-LABEL: @other_layers
func.func @other_layers(
    %arg0: tensor<1x2x4xf32>, %arg1: tensor<1x1x1x2xf32>, %arg2: tensor<4xf32>,
    %arg3: tensor<2x3xi64>, %arg4: tensor<2x3xi1>, %arg5: tensor<2x3xi32>,
    %arg6: tensor<2x3xf32>) {
  // CHECK: tune.attention "a" %arg0, %arg0, %arg0 mask %arg1 heads 2 scale 5.000000e-01 :
  %0 = tune.attention "a" %arg0, %arg0, %arg0 mask %arg1 heads 2 scale 5.000000e-01
      : (tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x1x1x2xf32>) -> tensor<1x2x4xf32>
  // CHECK: tune.batch_matmul "b" %arg0, %arg0 :
  %1 = tune.batch_matmul "b" %arg0, %arg0
      : (tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> tensor<1x2x2xf32>
  // CHECK: tune.norm "c" layer %arg0 shift %arg2 epsilon 2.500000e-01 :
  %2 = tune.norm "c" layer %arg0 shift %arg2 epsilon 2.500000e-01
      : (tensor<1x2x4xf32>, tensor<4xf32>) -> tensor<1x2x4xf32>
  // CHECK: tune.cumsum "d" %arg3 axis 1 :
  %3 = tune.cumsum "d" %arg3 axis 1
      : (tensor<2x3xi64>) -> tensor<2x3xi64>
  // CHECK: tune.top_k "e" %arg3 k 3 largest 0 :
  %4 = tune.top_k "e" %arg3 k 3 largest 0
      : (tensor<2x3xi64>) -> tensor<2x3xi64>
  // CHECK: %values = tune.top_k "pair" %arg3 k 1 : {{.*}} -> (tensor<2x1xi64>, tensor<2x1xi64>)
  %pair:2 = tune.top_k "pair" %arg3 k 1
      : (tensor<2x3xi64>) -> (tensor<2x1xi64>, tensor<2x1xi64>)
  // CHECK: tune.math "f" erf %arg0 :
  %5 = tune.math "f" erf %arg0
      : (tensor<1x2x4xf32>) -> tensor<1x2x4xf32>
  // CHECK: tune.compare "g" less %arg3, %arg3 :
  %6 = tune.compare "g" less %arg3, %arg3
      : (tensor<2x3xi64>, tensor<2x3xi64>) -> tensor<2x3xi1>
  // CHECK: tune.select "h" %arg4, %arg3, %arg3 :
  %7 = tune.select "h" %arg4, %arg3, %arg3
      : (tensor<2x3xi1>, tensor<2x3xi64>, tensor<2x3xi64>) -> tensor<2x3xi64>
  // CHECK: tune.cast "i" %arg4 to f32 :
  %8 = tune.cast "i" %arg4 to f32
      : (tensor<2x3xi1>) -> tensor<2x3xf32>
  // CHECK: tune.slice "j" %arg2 starts [3] sizes [2] steps [-2] :
  %9 = tune.slice "j" %arg2 starts [3] sizes [2] steps [-2]
      : (tensor<4xf32>) -> tensor<2xf32>
  // CHECK: tune.pad "k" constant %arg2 before [1] after [0] value -inf :
  %10 = tune.pad "k" constant %arg2 before [1] after [0] value -inf
      : (tensor<4xf32>) -> tensor<5xf32>
  // CHECK: tune.concat "l" %arg3, %arg3, %arg3 axis 0 :
  %11 = tune.concat "l" %arg3, %arg3, %arg3 axis 0
      : (tensor<2x3xi64>, tensor<2x3xi64>, tensor<2x3xi64>) -> tensor<6x3xi64>
  // CHECK: tune.gather "m" %arg2, %arg3 axis 0 :
  %12 = tune.gather "m" %arg2, %arg3 axis 0
      : (tensor<4xf32>, tensor<2x3xi64>) -> tensor<2x3xf32>
  // CHECK: tune.gather_elements "n" %arg4, %arg3 axis 1 :
  %13 = tune.gather_elements "n" %arg4, %arg3 axis 1
      : (tensor<2x3xi1>, tensor<2x3xi64>) -> tensor<2x3xi1>
  // CHECK: tune.interpolate "o" %arg2, %arg5, %arg6 axis 0 :
  %14 = tune.interpolate "o" %arg2, %arg5, %arg6 axis 0
      : (tensor<4xf32>, tensor<2x3xi32>, tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// CHECK-LABEL: @float(%arg0: tensor<1x8x8x4xf32> {tune.name = "x"})
func.func @float(%x: tensor<1x8x8x4xf32> {tune.name = "x"}) -> (tensor<2x1xf32> {tune.name = "y"}) {
  %w = tune.constant dense<1.0> : tensor<4x3x3x2xf32>
  // CHECK: tune.constant dense_resource<bias> : tensor<4xf32>
  %b = tune.constant dense_resource<bias> : tensor<4xf32>
  // CHECK: tune.conv "a" %arg0, %{{.*}} bias %{{.*}} residual %arg0 strides [1, 1] dilations [2, 2] pads [2, 2, 2, 2] groups 2 activation clamp(0.000000e+00, inf) absorbed ["p", "q"] {test.note = 1 : i64}
  %a = tune.conv "a" %x, %w bias %b residual %x strides [1, 1] dilations [2, 2] pads [2, 2, 2, 2]
      groups 2 activation clamp(0.0, inf) absorbed ["p", "q"] {test.note = 1}
      : (tensor<1x8x8x4xf32>, tensor<4x3x3x2xf32>, tensor<4xf32>, tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32>
  // CHECK: tune.pool "b" average %{{.*}} window [3, 3] strides [2, 2] pads [1, 1, 1, 1] counted_pads [1, 1, 0, 0] :
  %p = tune.pool "b" average %a window [3, 3] strides [2, 2] pads [1, 1, 1, 1] counted_pads [1, 1, 0, 0]
      : (tensor<1x8x8x4xf32>) -> tensor<1x4x4x4xf32>
  // CHECK: tune.reduce "c" mean %{{.*}} axes [1, 2] :
  %c = tune.reduce "c" mean %p axes [1, 2] : (tensor<1x4x4x4xf32>) -> tensor<1x1x1x4xf32>
  // CHECK: tune.unary "d" %{{.*}} activation hard_sigmoid(0.166666672, -5.000000e-01) :
  %d = tune.unary "d" %c activation hard_sigmoid(0.166666672, -0.5) : (tensor<1x1x1x4xf32>) -> tensor<1x1x1x4xf32>
  // CHECK: tune.binary "e" mul %{{.*}}, %{{.*}} activation clamp(-inf, 6.000000e+00) :
  %e = tune.binary "e" mul %c, %d activation clamp(-inf, 6.0) : (tensor<1x1x1x4xf32>, tensor<1x1x1x4xf32>) -> tensor<1x1x1x4xf32>
  // CHECK: tune.reshape "f" %{{.*}} shape [1, 4] :
  %f = tune.reshape "f" %e shape [1, 4] : (tensor<1x1x1x4xf32>) -> tensor<1x4xf32>
  %m = tune.constant dense<0.5> : tensor<2x4xf32>
  %r = tune.constant dense<0.5> : tensor<1x2xf32>
  // CHECK: tune.matmul "g" %{{[0-9]+}}, %{{[0-9]+}} residual %{{.*}} activation hard_swish :
  %g = tune.matmul "g" %f, %m residual %r activation hard_swish : (tensor<1x4xf32>, tensor<2x4xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  // CHECK: tune.softmax "h"
  %h = tune.softmax "h" %g : (tensor<1x2xf32>) -> tensor<1x2xf32>
  // CHECK: tune.transpose "y" %{{.*}} permutation [1, 0] :
  %y = tune.transpose "y" %h permutation [1, 0] : (tensor<1x2xf32>) -> tensor<2x1xf32>
  return %y : tensor<2x1xf32>
}

!x = tensor<1x2x!quant.uniform<u8:f32, 0.25:128>>
!w = tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 2.0}>>

// CHECK-LABEL: @quantized
func.func @quantized(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  // CHECK: tune.constant dense<3> : tensor<2x2xi8> -> tensor<2x2x!quant.uniform<i8:f32:0, {5.000000e-01,2.000000e+00}>>
  %w = tune.constant dense<3> : tensor<2x2xi8> -> !w
  // CHECK: tune.constant dense<-1> : tensor<1x2xi8> -> tensor<1x2x!quant.uniform<u8:f32, 2.500000e-01:128>>
  %r = tune.constant dense<255> : tensor<1x2xi8> -> !x
  // CHECK: tune.quantize "a"
  %a = tune.quantize "a" %x : (tensor<1x2xf32>) -> !x
  // CHECK: tune.matmul "b"
  %b = tune.matmul "b" %a, %w residual %r : (!x, !w, !x) -> !x
  // CHECK: tune.dequantize "c"
  %c = tune.dequantize "c" %b : (!x) -> tensor<1x2xf32>
  return %c : tensor<1x2xf32>
}

// CHECK: bias: "0x040000000000803F000000400000404000008040"
{-#
  dialect_resources: {
    builtin: {bias: "0x040000000000803F000000400000404000008040"}
  }
#-}
