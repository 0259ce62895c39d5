// RUN: tune-opt %s | tune-opt | FileCheck %s
// RUN: tune-opt %s --mlir-print-op-generic | tune-opt | FileCheck %s
// RUN: tune-opt %s --emit-bytecode | tune-opt | FileCheck %s

func.func @recurrent_rnn_relu(%arg0: tensor<2x1x3xf32>, %arg1: tensor<3x3xf32>, %arg2: tensor<1x3xf32>) {
  // CHECK: tune.recurrent "y" rnn_relu %arg0, %arg1, %arg2 reverse 1 :
  %0 = tune.recurrent "y" rnn_relu %arg0, %arg1, %arg2 reverse 1
      : (tensor<2x1x3xf32>, tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<2x1x3xf32>
  return
}

func.func @recurrent_gru(
    %arg0: tensor<2x1x3xf32>, %arg1: tensor<3x1xf32>, %arg2: tensor<1x1xf32>,
    %arg3: tensor<3xf32>, %arg4: tensor<1xi32>) {
  // CHECK: tune.recurrent "y" gru %arg0, %arg1, %arg2 bias %arg3 lengths %arg4 :
  %0 = tune.recurrent "y" gru %arg0, %arg1, %arg2 bias %arg3 lengths %arg4
      : (tensor<2x1x3xf32>, tensor<3x1xf32>, tensor<1x1xf32>, tensor<3xf32>, tensor<1xi32>) -> tensor<2x1x1xf32>
  return
}

func.func @recurrent_lstm(
    %arg0: tensor<2x1x4xf32>, %arg1: tensor<4x1xf32>, %arg2: tensor<1x1xf32>,
    %arg3: tensor<1x1xf32>) {
  // CHECK: tune.recurrent "y" lstm %arg0, %arg1, %arg2 cell %arg3 cell_clip 2.500000e+00 :
  %0 = tune.recurrent "y" lstm %arg0, %arg1, %arg2 cell %arg3 cell_clip 2.500000e+00
      : (tensor<2x1x4xf32>, tensor<4x1xf32>, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<3x1x1xf32>
  return
}

func.func @scatter_max(%arg0: tensor<2x3xf32>, %arg1: tensor<1x4xi64>, %arg2: tensor<2x4xf32>) {
  // CHECK: tune.scatter "y" max %arg0, %arg1, %arg2 axis 1 :
  %0 = tune.scatter "y" max %arg0, %arg1, %arg2 axis 1
      : (tensor<2x3xf32>, tensor<1x4xi64>, tensor<2x4xf32>) -> tensor<2x3xf32>
  return
}

func.func @binary_xor(%arg0: tensor<2xi32>, %arg1: tensor<1xi32>) {
  // CHECK: tune.binary "y" xor %arg0, %arg1 :
  %0 = tune.binary "y" xor %arg0, %arg1
      : (tensor<2xi32>, tensor<1xi32>) -> tensor<2xi32>
  return
}

func.func @nonzero(%arg0: tensor<4xi1>) {
  // CHECK: tune.nonzero "y" %arg0 :
  %0 = tune.nonzero "y" %arg0
      : (tensor<4xi1>) -> tensor<5xi64>
  return
}

func.func @nms(%arg0: tensor<1x5x4xf32>, %arg1: tensor<1x2x5xf32>, %arg2: tensor<2xf32>) {
  // CHECK: tune.nms "y" %arg0, %arg1, %arg2 k 3 :
  %0 = tune.nms "y" %arg0, %arg1, %arg2 k 3
      : (tensor<1x5x4xf32>, tensor<1x2x5xf32>, tensor<2xf32>) -> tensor<1x2x3xi64>
  return
}

func.func @random_uniform(%arg0: tensor<i64>) {
  // CHECK: tune.random "y" uniform %arg0 shape [2, 3] :
  %0 = tune.random "y" uniform %arg0 shape [2, 3]
      : (tensor<i64>) -> tensor<2x3xf32>
  return
}

func.func @read_size(%arg0: tensor<1xi32>) {
  // CHECK: tune.read_size "y" %arg0 size 0 :
  %0 = tune.read_size "y" %arg0 size 0
      : (tensor<1xi32>) -> tensor<1xi32>
  return
}

!flag = tensor<i1>
!some = tensor<?xf32, #tune.open<"found">>
!best = tensor<?xi64, #tune.open<"k">>
func.func @blocks(%arg0: !flag, %arg1: tensor<4xf32>, %arg2: tensor<i64>)
    attributes {tune.symbols = {found = 4, k = 2}} {
  // CHECK: tune.read_size "a" %arg2 size "k" :
  %0 = tune.read_size "a" %arg2 size "k" : (tensor<i64>) -> tensor<i64>
  // CHECK: tune.top_k "b" %arg1 k "k" :
  %1 = tune.top_k "b" %arg1 k "k" : (tensor<4xf32>) -> !best
  // CHECK: %[[LOOP:.*]] = tune.begin "c" while %arg0 :
  %2 = tune.begin "c" while %arg0 : (!flag) -> !flag
  // CHECK: %[[CARRY:.*]] = tune.carry "d" %arg1 shape ["found"] :
  %3 = tune.carry "d" %arg1 shape ["found"] : (tensor<4xf32>) -> !some
  // CHECK: tune.end "e" %[[LOOP]], %arg0, %[[CARRY]], %arg1 :
  %4 = tune.end "e" %2, %arg0, %3, %arg1 : (!flag, !flag, !some, tensor<4xf32>) -> !flag
  // CHECK: tune.merge "f" %[[LOOP]], %arg1, %arg1 shape [4] :
  %5 = tune.merge "f" %2, %arg1, %arg1 shape [4] : (!flag, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}
