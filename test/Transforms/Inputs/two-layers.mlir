// y = relu(x0 + 2 x1, x0 - x1 + 1), then a softmax, which has no int8 routine.
func.func @main(%x: tensor<1x2xf32> {tune.name = "x"}) -> (tensor<1x2xf32> {tune.name = "y"}) {
  %w = tune.constant dense<[[1.0, 2.0], [1.0, -1.0]]> : tensor<2x2xf32>
  %b = tune.constant dense<[0.0, 1.0]> : tensor<2xf32>
  %0 = tune.matmul "dense" %x, %w bias %b activation clamp(0.0, inf) absorbed ["product"]
      : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %1 = tune.softmax "y" %0 : (tensor<1x2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}
