// RUN: tune-opt %s --tune-fuse | FileCheck %s

!x = tensor<2x2xf32>
!c = tensor<1x1xf32>

// CHECK-LABEL: @times_hard_sigmoid
// CHECK-NEXT: tune.unary "b" %arg0 activation hard_swish absorbed ["a"] :
// CHECK-NEXT: return
func.func @times_hard_sigmoid(%x: !x) -> !x {
  %a = tune.unary "a" %x activation hard_sigmoid(0.166666672, 0.5) : (!x) -> !x
  %b = tune.binary "b" mul %a, %x : (!x, !x) -> !x
  return %b : !x
}

// CHECK-LABEL: @gate_divided_first
// CHECK-NEXT: tune.unary "d" %arg0 activation hard_swish absorbed ["a", "b", "c"] :
// CHECK-NEXT: return
func.func @gate_divided_first(%x: !x) -> !x {
  %three = tune.constant dense<3.0> : !c
  %six = tune.constant dense<6.0> : !c
  %a = tune.binary "a" add %x, %three : (!x, !c) -> !x
  %b = tune.unary "b" %a activation clamp(0.0, 6.0) : (!x) -> !x
  %c = tune.binary "c" div %b, %six : (!x, !c) -> !x
  %d = tune.binary "d" mul %x, %c : (!x, !x) -> !x
  return %d : !x
}

// CHECK-LABEL: @product_divided
// CHECK-NEXT: tune.unary "d" %arg0 activation hard_swish absorbed ["a", "b", "c"] :
// CHECK-NEXT: return
func.func @product_divided(%x: !x) -> !x {
  %three = tune.constant dense<3.0> : !c
  %six = tune.constant dense<6.0> : !c
  %a = tune.binary "a" add %three, %x : (!c, !x) -> !x
  %b = tune.unary "b" %a activation clamp(0.0, 6.0) : (!x) -> !x
  %c = tune.binary "c" mul %x, %b : (!x, !x) -> !x
  %d = tune.binary "d" div %c, %six : (!x, !c) -> !x
  return %d : !x
}

// CHECK-LABEL: @input_scaled
// CHECK-NEXT: tune.unary "d" %arg0 activation hard_swish absorbed ["a", "b", "c"] :
// CHECK-NEXT: return
func.func @input_scaled(%x: !x) -> !x {
  %three = tune.constant dense<3.0> : !c
  %sixth = tune.constant dense<0.166667> : !c
  %a = tune.binary "a" add %x, %three : (!x, !c) -> !x
  %b = tune.unary "b" %a activation clamp(0.0, 6.0) : (!x) -> !x
  %c = tune.binary "c" mul %sixth, %x : (!c, !x) -> !x
  %d = tune.binary "d" mul %c, %b : (!x, !x) -> !x
  return %d : !x
}

// CHECK-LABEL: @unit_clamp
// CHECK-NEXT: tune.unary "c" %arg0 activation hard_sigmoid(0.166666672, 5.000000e-01) absorbed ["a", "b"] :
func.func @unit_clamp(%x: !x) -> !x {
  %six = tune.constant dense<6.0> : !c
  %half = tune.constant dense<0.5> : !c
  %a = tune.binary "a" div %x, %six : (!x, !c) -> !x
  %b = tune.binary "b" add %a, %half : (!x, !c) -> !x
  %c = tune.unary "c" %b activation clamp(0.0, 1.0) : (!x) -> !x
  return %c : !x
}

// CHECK-LABEL: @shift_is_not_taken_for_a_bias
// CHECK: tune.matmul "d" %arg0, %{{[0-9]+}} activation hard_sigmoid(0.166666672, 5.000000e-01) absorbed
func.func @shift_is_not_taken_for_a_bias(%x: !x) -> !x {
  %w = tune.constant dense<1.0> : !x
  %three = tune.constant dense<3.0> : !c
  %six = tune.constant dense<6.0> : !c
  %a = tune.matmul "a" %x, %w : (!x, !x) -> !x
  %b = tune.binary "b" add %a, %three : (!x, !c) -> !x
  %c = tune.unary "c" %b activation clamp(0.0, 6.0) : (!x) -> !x
  %d = tune.binary "d" div %c, %six : (!x, !c) -> !x
  return %d : !x
}

// CHECK-LABEL: @other_divisor
// CHECK-NOT: activation hard_swish
// CHECK: return
func.func @other_divisor(%x: !x) -> !x {
  %three = tune.constant dense<3.0> : !c
  %five = tune.constant dense<5.0> : !c
  %a = tune.binary "a" add %x, %three : (!x, !c) -> !x
  %b = tune.unary "b" %a activation clamp(0.0, 6.0) : (!x) -> !x
  %c = tune.binary "c" mul %x, %b : (!x, !x) -> !x
  %d = tune.binary "d" div %c, %five : (!x, !c) -> !x
  return %d : !x
}

// CHECK-LABEL: @other_slope
// CHECK-NOT: activation hard_swish
// CHECK: return
func.func @other_slope(%x: !x) -> !x {
  %a = tune.unary "a" %x activation hard_sigmoid(0.2, 0.5) : (!x) -> !x
  %b = tune.binary "b" mul %a, %x : (!x, !x) -> !x
  return %b : !x
}

// CHECK-LABEL: @other_input
// CHECK-NOT: activation hard_swish
// CHECK: return
func.func @other_input(%x: !x) -> !x {
  %three = tune.constant dense<3.0> : !c
  %a = tune.binary "a" add %x, %three : (!x, !c) -> !x
  %b = tune.unary "b" %a activation hard_sigmoid(0.166666672, 0.5) : (!x) -> !x
  %c = tune.binary "c" mul %b, %x : (!x, !x) -> !x
  return %c : !x
}

// CHECK-LABEL: @gate_is_read_again
// CHECK-NOT: activation hard_swish
// CHECK: return
func.func @gate_is_read_again(%x: !x) -> !x {
  %a = tune.unary "a" %x activation hard_sigmoid(0.166666672, 0.5) : (!x) -> !x
  %b = tune.binary "b" mul %a, %x : (!x, !x) -> !x
  %c = tune.binary "c" add %a, %b : (!x, !x) -> !x
  return %c : !x
}

// CHECK-LABEL: @sum_with_its_own_clamp
// CHECK-NEXT: tune.unary "c" %arg0 activation hard_swish absorbed ["a", "b"] :
func.func @sum_with_its_own_clamp(%x: !x) -> !x {
  %three = tune.constant dense<3.0> : !c
  %six = tune.constant dense<6.0> : !c
  %a = tune.binary "a" add %x, %three activation clamp(0.0, 6.0) : (!x, !c) -> !x
  %b = tune.binary "b" mul %x, %a : (!x, !x) -> !x
  %c = tune.binary "c" div %b, %six : (!x, !c) -> !x
  return %c : !x
}

// CHECK-LABEL: @leaky
// CHECK-NEXT: tune.unary "a" %arg0 activation leaky_relu(2.500000e-01) :
// CHECK-NEXT: tune.unary "c" %{{.*}} activation leaky_relu(2.500000e-01) absorbed ["b"] :
// CHECK-NEXT: tune.unary "f" %{{.*}} activation leaky_relu(2.500000e-01) absorbed ["d", "e"] :
func.func @leaky(%x: !x) -> !x {
  %slope = tune.constant dense<0.25> : !c
  %zero = tune.constant dense<0.0> : !c
  %a = tune.binary "a" prelu %x, %slope : (!x, !c) -> !x
  %b = tune.binary "b" mul %a, %slope : (!x, !c) -> !x
  %c = tune.binary "c" max %b, %a : (!x, !x) -> !x
  %d = tune.compare "d" less %c, %zero : (!x, !c) -> tensor<2x2xi1>
  %e = tune.binary "e" mul %c, %slope : (!x, !c) -> !x
  %f = tune.select "f" %d, %e, %c : (tensor<2x2xi1>, !x, !x) -> !x
  return %f : !x
}

// An ONNX Clip has the last finite float where it names no bound.
// CHECK-LABEL: @leaky_of_clips
// CHECK-NEXT: tune.unary "d" %arg0 activation leaky_relu(2.500000e-01)
func.func @leaky_of_clips(%x: !x) -> !x {
  %slope = tune.constant dense<0.25> : !c
  %a = tune.unary "a" %x activation clamp(0.0, 3.40282347E+38) : (!x) -> !x
  %b = tune.unary "b" %x activation clamp(-3.40282347E+38, 0.0) : (!x) -> !x
  %c = tune.binary "c" mul %b, %slope : (!x, !c) -> !x
  %d = tune.binary "d" add %a, %c : (!x, !x) -> !x
  return %d : !x
}

// CHECK-LABEL: @doubles_stay_apart
// CHECK-NEXT: tune.binary "a"
// CHECK-NEXT: tune.unary "b"
func.func @doubles_stay_apart(%x: tensor<2xf64>) -> tensor<2xf64> {
  %a = tune.binary "a" add %x, %x : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xf64>
  %b = tune.unary "b" %a activation sigmoid : (tensor<2xf64>) -> tensor<2xf64>
  return %b : tensor<2xf64>
}

// CHECK-LABEL: @not_leaky
// CHECK-NOT: leaky_relu
// CHECK: return
func.func @not_leaky(%x: !x) -> !x {
  %slopes = tune.constant dense<[[0.25, 0.5]]> : tensor<1x2xf32>
  %two = tune.constant dense<2.0> : !c
  %zero = tune.constant dense<0.0> : !c
  %a = tune.binary "a" prelu %x, %slopes : (!x, tensor<1x2xf32>) -> !x
  %b = tune.binary "b" mul %a, %two : (!x, !c) -> !x
  %c = tune.binary "c" max %b, %a : (!x, !x) -> !x
  %d = tune.compare "d" less %c, %zero : (!x, !c) -> tensor<2x2xi1>
  %e = tune.binary "e" mul %c, %two : (!x, !c) -> !x
  %f = tune.select "f" %d, %c, %e : (tensor<2x2xi1>, !x, !x) -> !x
  return %f : !x
}

// CHECK-LABEL: @bounds
// CHECK-NEXT: tune.unary "b" %arg0 activation clamp(0.000000e+00, 6.000000e+00) absorbed ["a"] :
// CHECK-NEXT: return
func.func @bounds(%x: !x) -> !x {
  %zero = tune.constant dense<0.0> : !c
  %six = tune.constant dense<6.0> : !c
  %a = tune.binary "a" max %zero, %x : (!c, !x) -> !x
  %b = tune.binary "b" min %a, %six : (!x, !c) -> !x
  return %b : !x
}

// CHECK-LABEL: @integers
// CHECK-NOT: activation
// CHECK: return
func.func @integers(%x: tensor<2xi32>) -> tensor<2xi32> {
  %zero = tune.constant dense<0> : tensor<1xi32>
  %a = tune.binary "a" max %x, %zero : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return %a : tensor<2xi32>
}
