// The first channel of "normed" is 100 times as large as the second.
func.func @main(%x: tensor<1x8x2xf32> {tune.name = "x"}) -> (tensor<1x8x2xf32> {tune.name = "y"}) {
  %scale = tune.constant dense<[100.0, 1.0]> : tensor<2xf32>
  %w = tune.constant dense<[[0.01, 0.7], [-0.004, 1.0]]> : tensor<2x2xf32>
  %0 = tune.norm "normed" rms %x scale %scale epsilon 0.001
      : (tensor<1x8x2xf32>, tensor<2xf32>) -> tensor<1x8x2xf32>
  %1 = tune.matmul "y" %0, %w : (tensor<1x8x2xf32>, tensor<2x2xf32>) -> tensor<1x8x2xf32>
  return %1 : tensor<1x8x2xf32>
}
