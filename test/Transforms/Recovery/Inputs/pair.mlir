// The first channel of "hidden" is 100 times as large as the second.
func.func @main(%x: tensor<1x8x2xf32> {tune.name = "x"}) -> (tensor<1x8x2xf32> {tune.name = "y"}) {
  %w0 = tune.constant dense<[[100.0, 31.0], [-0.2, 1.0]]> : tensor<2x2xf32>
  %w1 = tune.constant dense<[[0.01, 0.7], [-0.004, 1.0]]> : tensor<2x2xf32>
  %0 = tune.matmul "hidden" %x, %w0 activation clamp(0.0, inf) absorbed ["product"]
      : (tensor<1x8x2xf32>, tensor<2x2xf32>) -> tensor<1x8x2xf32>
  %1 = tune.matmul "y" %0, %w1 : (tensor<1x8x2xf32>, tensor<2x2xf32>) -> tensor<1x8x2xf32>
  return %1 : tensor<1x8x2xf32>
}
