// Two inputs and three outputs.

!vector = tensor<1x4xf32>

func.func @main(%a: !vector {tune.name = "a"}, %b: !vector {tune.name = "b"})
    -> (!vector {tune.name = "sum"}, !vector {tune.name = "difference"},
        !vector {tune.name = "product"}) {
  %0 = tune.binary "sum" add %a, %b : (!vector, !vector) -> !vector
  %1 = tune.binary "difference" sub %a, %b : (!vector, !vector) -> !vector
  %2 = tune.binary "product" mul %a, %b : (!vector, !vector) -> !vector
  return %0, %1, %2 : !vector, !vector, !vector
}
