// A small CNN in TOSA, with an op in the middle that tune does not take.

!image = tensor<1x16x16x3xf32>
!map = tensor<1x8x8x8xf32>
!one = tensor<1xf32>
!shift = tensor<1xi8>

func.func @model(%image: !image) -> tensor<1x8xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : !one} : () -> !one
  %none = "tosa.const"() {values = dense<0> : !shift} : () -> !shift

  // Made-up weights: ops on constants alone count as constants.
  %outputs = "tosa.const"() {values = dense<[[[[1.3]]], [[[2.9]]], [[[4.1]]], [[[5.3]]], [[[6.7]]], [[[7.9]]], [[[9.7]]], [[[11.3]]]]> : tensor<8x1x1x1xf32>} : () -> tensor<8x1x1x1xf32>
  %taps = "tosa.const"() {values = dense<[[[[1.0], [2.0], [3.0]], [[4.0], [5.0], [6.0]], [[7.0], [8.0], [9.0]]]]> : tensor<1x3x3x1xf32>} : () -> tensor<1x3x3x1xf32>
  %colours = "tosa.const"() {values = dense<[[[[0.0, 2.0, 5.0]]]]> : tensor<1x1x1x3xf32>} : () -> tensor<1x1x1x3xf32>
  %inputs = tosa.transpose %outputs {perms = array<i32: 1, 2, 3, 0>} : (tensor<8x1x1x1xf32>) -> tensor<1x1x1x8xf32>
  %angles = tosa.mul %outputs, %taps, %none : (tensor<8x1x1x1xf32>, tensor<1x3x3x1xf32>, !shift) -> tensor<8x3x3x1xf32>
  %angles1 = tosa.add %angles, %colours : (tensor<8x3x3x1xf32>, tensor<1x1x1x3xf32>) -> tensor<8x3x3x3xf32>
  %angles2 = tosa.mul %angles, %inputs, %none : (tensor<8x3x3x1xf32>, tensor<1x1x1x8xf32>, !shift) -> tensor<8x3x3x8xf32>
  %weights1 = tosa.sin %angles1 : (tensor<8x3x3x3xf32>) -> tensor<8x3x3x3xf32>
  %weights2 = tosa.sin %angles2 : (tensor<8x3x3x8xf32>) -> tensor<8x3x3x8xf32>
  %bias = "tosa.const"() {values = dense<[0.5, -0.5, 0.25, -0.25, 1.0, -1.0, 0.0, 0.75]> : tensor<8xf32>} : () -> tensor<8xf32>

  %0 = tosa.conv2d %image, %weights1, %bias, %zero, %zero
      {acc_type = f32, pad = array<i64: 0, 1, 0, 1>, stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>}
      : (!image, tensor<8x3x3x3xf32>, tensor<8xf32>, !one, !one) -> !map
  %1 = tosa.clamp %0 {min_val = 0.0 : f32, max_val = 6.0 : f32} : (!map) -> !map

  %foreign = math.atan %1 : !map

  %2 = tosa.conv2d %foreign, %weights2, %bias, %zero, %zero
      {acc_type = f32, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (!map, tensor<8x3x3x8xf32>, tensor<8xf32>, !one, !one) -> !map
  %3 = tosa.add %2, %1 : (!map, !map) -> !map
  %4 = tosa.clamp %3 {min_val = 0.0 : f32, max_val = 6.0 : f32} : (!map) -> !map
  %5 = tosa.avg_pool2d %4, %zero, %zero
      {acc_type = f32, kernel = array<i64: 8, 8>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (!map, !one, !one) -> tensor<1x1x1x8xf32>
  %shape = tosa.const_shape {values = dense<[1, 8]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %6 = tosa.reshape %5, %shape : (tensor<1x1x1x8xf32>, !tosa.shape<2>) -> tensor<1x8xf32>
  return %6 : tensor<1x8xf32>
}
