// The index is out of range whether the input is 0 or 1.
!i = tensor<1xi64>
#call = #tune.call<routine = "cpu">
func.func @main(%x: tensor<2xf32>, %i: !i) -> tensor<1xf32> {
  %five = tune.constant dense<5> : !i
  %0 = tune.binary "index" add %i, %five {tune.call = #call} : (!i, !i) -> !i
  %1 = tune.gather "y" %x, %0 axis 0 {tune.call = #call} : (tensor<2xf32>, !i) -> tensor<1xf32>
  return %1 : tensor<1xf32>
}
