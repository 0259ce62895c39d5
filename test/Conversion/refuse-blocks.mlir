// RUN: split-file %s %t
// RUN: not tune-opt %t/matmul.mlir --tune-lower-to-linalg 2>&1 | FileCheck %s -DBITS=4 -DTARGET="lowering to linalg"
// RUN: not tune-opt %t/gather.mlir --tune-lower-to-linalg 2>&1 | FileCheck %s -DBITS=5 -DTARGET="lowering to linalg"
// RUN: not tune-translate --export-onnx %t/matmul.mlir -o %t/out.onnx 2>&1 | FileCheck %s -DBITS=4 -DTARGET="export to ONNX"
// RUN: not tune-translate --export-onnx %t/gather.mlir -o %t/out.onnx 2>&1 | FileCheck %s -DBITS=5 -DTARGET="export to ONNX"

// CHECK: layer 'y' has weights in blocks of [[BITS]] bits, which have no [[TARGET]]

//--- matmul.mlir
func.func @main(%x: tensor<2x32xf32>) -> tensor<2x3xf32> {
  %w = tune.constant dense<0> : tensor<3x18xui8>
  %y = tune.matmul "y" %x, %w weight_bits 4 : (tensor<2x32xf32>, tensor<3x18xui8>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

//--- gather.mlir
func.func @main(%i: tensor<2xi32>) -> tensor<2x32xf32> {
  %w = tune.constant dense<0> : tensor<3x22xui8>
  %y = tune.gather "y" %w, %i axis 0 weight_bits 5 : (tensor<3x22xui8>, tensor<2xi32>) -> tensor<2x32xf32>
  return %y : tensor<2x32xf32>
}
