!t = tensor<1x2xf32>
#q = #tune.qparams<scale = 0.5, zero_point = 7>
func.func @main(%x: !t {tune.name = "x", tune.source_qparams = #q}) -> (!t {tune.name = "y"}) {
  %0 = tune.unary "y" %x {tune.source_qparams = #q} : (!t) -> !t
  return %0 : !t
}
