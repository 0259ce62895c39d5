// RUN: tune-opt %s -split-input-file -verify-diagnostics

func.func @f(%a: tensor<4x4x2xf32>, %b: tensor<2x1x1x2xf32>) {
  // expected-error @+1 {{the input has rank 3, expected 4}}
  %0 = tune.conv "y" %a, %b : (tensor<4x4x2xf32>, tensor<2x1x1x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{the weight tensor has rank 2, expected 4}}
  %0 = tune.conv "y" %a, %b : (tensor<1x4x4x2xf32>, tensor<2x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>, %b: tensor<2x1x1x3xf32>) {
  // expected-error @+1 {{the input has 2 channels, but the weights expect 3}}
  %0 = tune.conv "y" %a, %b : (tensor<1x4x4x2xf32>, tensor<2x1x1x3xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>, %b: tensor<3x1x1x1xf32>) {
  // expected-error @+1 {{3 output channels do not divide into 2 groups}}
  %0 = tune.conv "y" %a, %b groups 2 : (tensor<1x4x4x2xf32>, tensor<3x1x1x1xf32>) -> tensor<1x4x4x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>, %b: tensor<2x1x1x2xf32>) {
  // expected-error @+1 {{'strides' has 1 values, expected 2}}
  %0 = tune.conv "y" %a, %b strides [1] : (tensor<1x4x4x2xf32>, tensor<2x1x1x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>, %b: tensor<2x1x1x2xf32>) {
  // expected-error @+1 {{'dilations' holds 0}}
  %0 = tune.conv "y" %a, %b dilations [0, 1] : (tensor<1x4x4x2xf32>, tensor<2x1x1x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>, %b: tensor<2x1x1x2xf32>) {
  // expected-error @+1 {{'pads' holds -1}}
  %0 = tune.conv "y" %a, %b pads [0, 0, 0, -1] : (tensor<1x4x4x2xf32>, tensor<2x1x1x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>, %b: tensor<2x3x3x2xf32>) {
  // expected-error @+1 {{the window spans 5 positions}}
  %0 = tune.conv "y" %a, %b dilations [2, 2] : (tensor<1x4x4x2xf32>, tensor<2x3x3x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>, %b: tensor<2x1x1x2xf32>, %c: tensor<3xf32>) {
  // expected-error @+1 {{the bias has shape 3, expected 2}}
  %0 = tune.conv "y" %a, %b bias %c : (tensor<1x4x4x2xf32>, tensor<2x1x1x2xf32>, tensor<3xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>, %b: tensor<2x1x1x2xf32>, %c: tensor<1x1x1x2xf32>) {
  // expected-error @+1 {{the residual has shape 1x1x1x2}}
  %0 = tune.conv "y" %a, %b residual %c : (tensor<1x4x4x2xf32>, tensor<2x1x1x2xf32>, tensor<1x1x1x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>, %b: tensor<2x1x1x2xf32>) {
  // expected-error @+1 {{'y': the result has shape 1x4x4x2, expected 1x2x2x2}}
  %0 = tune.conv "y" %a, %b strides [2, 2] : (tensor<1x4x4x2xf32>, tensor<2x1x1x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) {
  // expected-error @+1 {{the weights expect a last dimension of 4}}
  %0 = tune.matmul "y" %a, %b : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<4x3xf32>, %c: tensor<3xf32>) {
  // expected-error @+1 {{the bias has shape 3, expected 4}}
  %0 = tune.matmul "y" %a, %b bias %c : (tensor<2x3xf32>, tensor<4x3xf32>, tensor<3xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<4x3xf32>, %c: tensor<4xf32>) {
  // expected-error @+1 {{the residual has shape 4, expected 2x4}}
  %0 = tune.matmul "y" %a, %b residual %c : (tensor<2x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>) {
  // expected-error @+1 {{'kind' is 'median'}}
  %0 = tune.pool "y" median %a window [1, 1] : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<2x2xf32>) {
  // expected-error @+1 {{the input has rank 2}}
  %0 = tune.pool "y" max %a window [1, 1] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>) {
  // expected-error @+1 {{'window' holds 0}}
  %0 = tune.pool "y" max %a window [0, 1] : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>) {
  // expected-error @+1 {{the window spans 5 positions}}
  %0 = tune.pool "y" max %a window [5, 1] : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>) {
  // expected-error @+1 {{wholly in the padding}}
  %0 = tune.pool "y" max %a window [1, 1] pads [1, 0, 0, 0] : (tensor<1x4x4x2xf32>) -> tensor<1x5x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x4x4x2xf32>) {
  // expected-error @+1 {{'counted_pads' exceeds 'pads'}}
  %0 = tune.pool "y" average %a window [1, 1] counted_pads [1, 0, 0, 0] : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{'kind' is 'median'}}
  %0 = tune.reduce "y" median %a axes [0] : (tensor<2xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{'axes' is empty}}
  %0 = tune.reduce "y" mean %a axes [] : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2x2xf32>) {
  // expected-error @+1 {{'axes' must ascend}}
  %0 = tune.reduce "y" mean %a axes [1, 0] : (tensor<2x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{stay below the rank}}
  %0 = tune.reduce "y" mean %a axes [1] : (tensor<2xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{'activation' is 'relu'}}
  %0 = tune.unary "y" %a activation relu : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{'activation_args' has 1 values, expected 2}}
  %0 = tune.unary "y" %a activation clamp(0.0) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{low bound is not at or below}}
  %0 = tune.unary "y" %a activation clamp(1.0, 0.0) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{must be finite}}
  %0 = tune.unary "y" %a activation hard_sigmoid(inf, 0.0) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{'kind' is 'nand'}}
  %0 = tune.binary "y" nand %a, %b : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{do not broadcast at equal rank}}
  %0 = tune.binary "y" add %a, %b : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{shapes 2 and 3 do not broadcast}}
  %0 = tune.binary "y" add %a, %b : (tensor<2xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%a: tensor<f32>) {
  // expected-error @+1 {{the input is a scalar}}
  %0 = tune.softmax "y" %a : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @f(%a: tensor<4xf32>) {
  // expected-error @+1 {{cannot reshape 4 to 3}}
  %0 = tune.reshape "y" %a shape [3] : (tensor<4xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%a: tensor<4xf32>) {
  // expected-error @+1 {{cannot reshape 4 to -2x-2}}
  %0 = tune.reshape "y" %a shape [-2, -2] : (tensor<4xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @f(%a: tensor<2x2xf32>) {
  // expected-error @+1 {{'permutation' must hold each}}
  %0 = tune.transpose "y" %a permutation [0, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{has an empty name}}
  %0 = tune.softmax "" %a : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<?xf32>) {
  // expected-error @+1 {{expected a plain tensor of static shape, or with #tune.open}}
  %0 = tune.softmax "y" %a : (tensor<?xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<0xf32>) {
  // expected-error @+1 {{input: found shape 0}}
  %0 = tune.softmax "y" %a : (tensor<0xf32>) -> tensor<0xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf16>) {
  // expected-error @+1 {{an operand has type f16, which only a cast takes}}
  %0 = tune.reshape "y" %a shape [2] : (tensor<2xf16>) -> tensor<2xf16>
  return
}

// -----

func.func @f(%a: tensor<2xbf16>) {
  // expected-error @+1 {{found a cast from bf16 to i32, but 16-bit floats go to and from f32 alone}}
  %0 = tune.cast "y" %a to i32 : (tensor<2xbf16>) -> tensor<2xi32>
  return
}

// -----

func.func @f(%a: tensor<2xf80>) {
  // expected-error @+1 {{input: element type f80 is not supported}}
  %0 = tune.softmax "y" %a : (tensor<2xf80>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{the result has type f32, expected u8}}
  %0 = tune.quantize "y" %a : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

!q = tensor<2x!quant.uniform<u8:f32, 0.5>>
func.func @f(%a: !q) {
  // expected-error @+1 {{operand 'input' has type u8, expected f32}}
  %0 = tune.quantize "y" %a : (!q) -> !q
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{operand 'input' has type f32, expected u8}}
  %0 = tune.dequantize "y" %a : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

!q = tensor<2x!quant.uniform<u8:f32, 0.5>>
func.func @f(%a: !q) {
  // expected-error @+1 {{the result has type u8, expected f32}}
  %0 = tune.dequantize "y" %a : (!q) -> !q
  return
}

// -----

!q = tensor<2x!quant.uniform<u8:f32, 0.5>>
func.func @f(%a: !q, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{operand 'weights' has type f32, expected i8}}
  %0 = tune.matmul "y" %a, %b : (!q, tensor<2x2xf32>) -> !q
  return
}

// -----

!q = tensor<2x!quant.uniform<u8:f32, 0.5>>
func.func @f(%a: !q) {
  // expected-error @+1 {{has no cpu:qint8 form}}
  %0 = tune.softmax "y" %a : (!q) -> !q
  return
}

// -----

!q = tensor<2x!quant.uniform<u8:f32, 0.5>>
func.func @f(%a: !q) {
  // expected-error @+1 {{must keep its input's type}}
  %0 = tune.reshape "y" %a shape [2] : (!q) -> tensor<2xf32>
  return
}

// -----

!q = tensor<2x!quant.uniform<u8:f32, 0.1>>
func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{is not an f32 value}}
  %0 = tune.quantize "y" %a : (tensor<2xf32>) -> !q
  return
}

// -----

!q = tensor<2x!quant.uniform<u8:f32, 0.5:300>>
func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{zero point 300 is outside 0..255}}
  %0 = tune.quantize "y" %a : (tensor<2xf32>) -> !q
  return
}

// -----

!q = tensor<2x!quant.uniform<u8<1:255>:f32, 0.5:1>>
func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{narrows its storage type}}
  %0 = tune.quantize "y" %a : (tensor<2xf32>) -> !q
  return
}

// -----

!q = tensor<1x2x!quant.uniform<u8:f32:1, {0.5, 1.0}>>
func.func @f(%a: tensor<1x2xf32>) {
  // expected-error @+1 {{scales lie along axis 1}}
  %0 = tune.quantize "y" %a : (tensor<1x2xf32>) -> !q
  return
}

// -----

!q = tensor<3x!quant.uniform<u8:f32:0, {0.5, 1.0}>>
func.func @f(%a: tensor<3xf32>) {
  // expected-error @+1 {{found 2 scales for shape 3}}
  %0 = tune.quantize "y" %a : (tensor<3xf32>) -> !q
  return
}

// -----

!q = tensor<2x!quant.uniform<u8:f32:0, {0.5:1, 1.0:2}>>
func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{zero points differ}}
  %0 = tune.quantize "y" %a : (tensor<2xf32>) -> !q
  return
}

// -----

// expected-error @+1 {{has a payload of type 'tensor<2xi32>', expected 'tensor<2xi8>'}}
%0 = tune.constant dense<1> : tensor<2xi32> -> tensor<2x!quant.uniform<i8:f32, 0.5>>

// -----

// expected-error @+1 {{neither dense nor a dense_resource}}
%0 = tune.constant sparse<[[0]], [1.0]> : tensor<2xf32>

// -----

// expected-error @+1 {{resource 'absent' has no data}}
%0 = tune.constant dense_resource<absent> : tensor<2xf32>

// -----

// expected-error @+1 {{resource 'short' has 4 bytes, expected 8}}
%0 = tune.constant dense_resource<short> : tensor<2xf32>
{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}

// -----

// expected-error @+1 {{'tune.name' is 1 : i64, expected a string}}
func.func @f(%a: tensor<2xf32> {tune.name = 1}) {
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<3x2xf32>) {
  // expected-error @+1 {{expected ...xMxK and ...xNxK}}
  %0 = tune.batch_matmul "y" %a, %b : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x2x3xf32>, %b: tensor<3x2x3xf32>) {
  // expected-error @+1 {{do not broadcast}}
  %0 = tune.batch_matmul "y" %a, %b : (tensor<2x2x3xf32>, tensor<3x2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x4xf32>, %b: tensor<1x2x4xf32>, %c: tensor<1x2x4xf32>) {
  // expected-error @+1 {{for 3 heads}}
  %0 = tune.attention "y" %a, %b, %c heads 3 scale 1.0 : (tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x4xf32>, %b: tensor<1x2x4xf32>, %c: tensor<1x2x4xf32>, %d: tensor<1x1x1x3xf32>) {
  // expected-error @+1 {{does not broadcast to 1x2x2x2}}
  %0 = tune.attention "y" %a, %b, %c mask %d heads 2 scale 1.0 : (tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x1x1x3xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @f(%a: tensor<1x2x4xf32>, %b: tensor<1x2x4xf32>, %c: tensor<1x2x4xf32>) {
  // expected-error @+1 {{'scale' must be finite}}
  %0 = tune.attention "y" %a, %b, %c heads 2 scale inf : (tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> tensor<1x2x4xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xi64>) {
  // expected-error @+1 {{has type i64, expected f32}}
  %0 = tune.reduce "y" mean %a axes [0] : (tensor<2x3xi64>) -> tensor<1x3xi64>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{'axis' holds 2, expected 0 to 1}}
  %0 = tune.cumsum "y" %a axis 2 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{expected one of layer, rms}}
  %0 = tune.norm "y" batch %a epsilon 0.0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{not negative}}
  %0 = tune.norm "y" rms %a epsilon -1.0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{has shape 2, expected 3}}
  %0 = tune.norm "y" rms %a shift %b epsilon 0.0 : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{'k' holds 4, expected 1 to 3}}
  %0 = tune.top_k "y" %a k 4 : (tensor<2x3xf32>) -> tensor<2x3xi64>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{result 1 has shape 2x3, expected 2x1}}
  %0:2 = tune.top_k "y" %a k 1 : (tensor<2x3xf32>) -> (tensor<2x1xi64>, tensor<2x3xf32>)
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{result 1 has type i64, expected f32}}
  %0:2 = tune.top_k "y" %a k 1 : (tensor<2x3xf32>) -> (tensor<2x1xi64>, tensor<2x1xi64>)
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{'largest' holds 2}}
  %0 = tune.top_k "y" %a k 3 largest 2 : (tensor<2x3xf32>) -> tensor<2x3xi64>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x2xi32>, %c: tensor<2x3xf32>) {
  // expected-error @+1 {{expected one of rank 2}}
  %0 = tune.interpolate "y" %a, %b, %c axis 0 : (tensor<2x3xf32>, tensor<2x2xi32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xi64>, %c: tensor<2x3xf32>) {
  // expected-error @+1 {{have type i64, expected i32}}
  %0 = tune.interpolate "y" %a, %b, %c axis 0 : (tensor<2x3xf32>, tensor<2x3xi64>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{'kind' is 'cbrt'}}
  %0 = tune.math "y" cbrt %a : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xi64>) {
  // expected-error @+1 {{has type i64, expected f32}}
  %0 = tune.math "y" exp %a : (tensor<2x3xi64>) -> tensor<2x3xi64>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xi64>) {
  // expected-error @+1 {{types f32 and i64}}
  %0 = tune.binary "y" add %a, %b : (tensor<2x3xf32>, tensor<2x3xi64>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xi64>, %b: tensor<2x3xi64>) {
  // expected-error @+1 {{has type i64, expected f32}}
  %0 = tune.binary "y" add %a, %b activation tanh : (tensor<2x3xi64>, tensor<2x3xi64>) -> tensor<2x3xi64>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @+1 {{'kind' is 'greater'}}
  %0 = tune.compare "y" greater %a, %b : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @+1 {{the result has type f32, expected bool}}
  %0 = tune.compare "y" less %a, %b : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>, %c: tensor<2x3xf32>) {
  // expected-error @+1 {{the condition has type f32}}
  %0 = tune.select "y" %a, %b, %c : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xi1>, %b: tensor<2x3xf32>, %c: tensor<2x3xi64>) {
  // expected-error @+1 {{types f32 and i64}}
  %0 = tune.select "y" %a, %b, %c : (tensor<2x3xi1>, tensor<2x3xf32>, tensor<2x3xi64>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{'to' is 'f80'}}
  %0 = tune.cast "y" %a to f80 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf64>, %b: tensor<2x3xf32>) {
  // expected-error @+1 {{an operand has type f64, expected f32}}
  %0 = tune.batch_matmul "y" %a, %b : (tensor<2x3xf64>, tensor<2x3xf32>) -> tensor<2x2xf64>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{'steps' has 1 values, expected 2}}
  %0 = tune.slice "y" %a starts [0, 0] sizes [2, 3] steps [1] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{runs from 1 to -1 along axis 1}}
  %0 = tune.slice "y" %a starts [0, 1] sizes [2, 3] steps [1, -1] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{'kind' is 'mirror'}}
  %0 = tune.pad "y" mirror %a before [0, 0] after [0, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{'before' holds -1}}
  %0 = tune.pad "y" edge %a before [-1, 0] after [1, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x!quant.uniform<u8:f32, 0.5>>) {
  // expected-error @+1 {{has no cpu:qint8 form}}
  %0 = tune.pad "y" constant %a before [0] after [0] value 1.0 : (tensor<2x!quant.uniform<u8:f32, 0.5>>) -> tensor<2x!quant.uniform<u8:f32, 0.5>>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{operand 'inputs' is missing}}
  %0 = tune.concat "y" axis 0 : () -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{differ outside axis 0}}
  %0 = tune.concat "y" %a, %b axis 0 : (tensor<2x3xf32>, tensor<2x2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{expected i32 or i64}}
  %0 = tune.gather "y" %a, %b axis 0 : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x4xi64>) {
  // expected-error @+1 {{does not lie within 2x3}}
  %0 = tune.gather_elements "y" %a, %b axis 0 : (tensor<2x3xf32>, tensor<2x4xi64>) -> tensor<2x4xf32>
  return
}
