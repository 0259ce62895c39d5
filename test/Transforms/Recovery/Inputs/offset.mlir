// With a step of 1, both small weights round down, and the inputs are positive.
func.func @main(%x: tensor<1x8x2xf32> {tune.name = "x"}) -> (tensor<1x8x1xf32> {tune.name = "y"}) {
  %w0 = tune.constant dense<[[0.0, 0.0], [1.0, 0.0], [1.0, 0.0]]> : tensor<3x2xf32>
  %w1 = tune.constant dense<[[127.0, 10.4, 20.4]]> : tensor<1x3xf32>
  %0 = tune.matmul "hidden" %x, %w0 : (tensor<1x8x2xf32>, tensor<3x2xf32>) -> tensor<1x8x3xf32>
  %1 = tune.matmul "y" %0, %w1 : (tensor<1x8x3xf32>, tensor<1x3xf32>) -> tensor<1x8x1xf32>
  return %1 : tensor<1x8x1xf32>
}
