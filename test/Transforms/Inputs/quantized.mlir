!q = tensor<1x2x!quant.uniform<u8:f32, 0.5>>
func.func @main(%x: tensor<1x2xf32> {tune.name = "x"}) -> (tensor<1x2xf32> {tune.name = "y"}) {
  %0 = tune.quantize "q" %x {tune.call = #tune.call<routine = "cpu:qint8">} : (tensor<1x2xf32>) -> !q
  %1 = tune.unary "y" %0 {tune.call = #tune.call<routine = "cpu:qint8">} : (!q) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}
