// RUN: tune-opt %s -split-input-file -verify-diagnostics

func.func @f(%a: tensor<2x1x3xf32>, %b: tensor<3x3xf32>, %c: tensor<1x3xf32>) {
  // expected-error @+1 {{'reverse' holds 2, expected 0 to 1}}
  %0 = tune.recurrent "y" rnn %a, %b, %c reverse 2
      : (tensor<2x1x3xf32>, tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<2x1x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x4xf32>, %b: tensor<4x1xf32>, %c: tensor<1x1xf32>, %d: tensor<1x1xf32>) {
  // expected-error @+1 {{'cell_clip' must not be negative}}
  %0 = tune.recurrent "y" lstm %a, %b, %c cell %d cell_clip -1.0
      : (tensor<2x1x4xf32>, tensor<4x1xf32>, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<3x1x1xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x4xf32>, %b: tensor<4x1xf32>, %c: tensor<1x1xf32>) {
  // expected-error @+1 {{lstm alone must have a cell, and gru alone a bias}}
  %0 = tune.recurrent "y" lstm %a, %b, %c
      : (tensor<2x1x4xf32>, tensor<4x1xf32>, tensor<1x1xf32>) -> tensor<3x1x1xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x3xf32>, %b: tensor<3x3xf32>, %c: tensor<1x3xf32>, %d: tensor<1x3xf32>) {
  // expected-error @+1 {{lstm alone must have a cell, and gru alone a bias}}
  %0 = tune.recurrent "y" rnn %a, %b, %c cell %d
      : (tensor<2x1x3xf32>, tensor<3x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<2x1x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x3xf32>, %b: tensor<3x1xf32>, %c: tensor<1x1xf32>) {
  // expected-error @+1 {{lstm alone must have a cell, and gru alone a bias}}
  %0 = tune.recurrent "y" gru %a, %b, %c
      : (tensor<2x1x3xf32>, tensor<3x1xf32>, tensor<1x1xf32>) -> tensor<2x1x1xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x3xf32>, %b: tensor<3x1xf32>, %c: tensor<1x1xf32>, %d: tensor<3xf32>) {
  // expected-error @+1 {{lstm alone must have a cell, and gru alone a bias}}
  %0 = tune.recurrent "y" gru_reset_first %a, %b, %c bias %d
      : (tensor<2x1x3xf32>, tensor<3x1xf32>, tensor<1x1xf32>, tensor<3xf32>) -> tensor<2x1x1xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<3x3xf32>, %c: tensor<1x3xf32>) {
  // expected-error @+1 {{the operands do not fit an input of shape 2x3 and 1 gates}}
  %0 = tune.recurrent "y" rnn %a, %b, %c
      : (tensor<2x3xf32>, tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<2x1x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x3xf32>, %b: tensor<3x1xf32>, %c: tensor<1x1xf32>) {
  // expected-error @+1 {{the operands do not fit an input of shape 2x1x3 and 1 gates}}
  %0 = tune.recurrent "y" rnn %a, %b, %c
      : (tensor<2x1x3xf32>, tensor<3x1xf32>, tensor<1x1xf32>) -> tensor<2x1x1xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x4xf32>, %b: tensor<4x1xf32>, %c: tensor<1x1xf32>) {
  // expected-error @+1 {{the operands do not fit an input of shape 2x1x4 and 3 gates}}
  %0 = tune.recurrent "y" gru_reset_first %a, %b, %c
      : (tensor<2x1x4xf32>, tensor<4x1xf32>, tensor<1x1xf32>) -> tensor<2x1x1xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x3xf32>, %b: tensor<3x3xf32>, %c: tensor<2x3xf32>) {
  // expected-error @+1 {{the operands do not fit an input of shape}}
  %0 = tune.recurrent "y" rnn %a, %b, %c
      : (tensor<2x1x3xf32>, tensor<3x3xf32>, tensor<2x3xf32>) -> tensor<2x1x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x4xf32>, %b: tensor<4x1xf32>, %c: tensor<1x1xf32>, %d: tensor<1x2xf32>) {
  // expected-error @+1 {{the operands do not fit an input of shape}}
  %0 = tune.recurrent "y" lstm %a, %b, %c cell %d
      : (tensor<2x1x4xf32>, tensor<4x1xf32>, tensor<1x1xf32>, tensor<1x2xf32>) -> tensor<3x1x1xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x3xf32>, %b: tensor<3x1xf32>, %c: tensor<1x1xf32>, %d: tensor<1xf32>) {
  // expected-error @+1 {{the operands do not fit an input of shape}}
  %0 = tune.recurrent "y" gru %a, %b, %c bias %d
      : (tensor<2x1x3xf32>, tensor<3x1xf32>, tensor<1x1xf32>, tensor<1xf32>) -> tensor<2x1x1xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x3xf32>, %b: tensor<3x3xf32>, %c: tensor<1x3xf32>, %d: tensor<2xi32>) {
  // expected-error @+1 {{the operands do not fit an input of shape}}
  %0 = tune.recurrent "y" rnn %a, %b, %c lengths %d
      : (tensor<2x1x3xf32>, tensor<3x3xf32>, tensor<1x3xf32>, tensor<2xi32>) -> tensor<2x1x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x3xf32>, %b: tensor<3x3xf32>, %c: tensor<1x3xf32>, %d: tensor<1xi64>) {
  // expected-error @+1 {{an operand has type i64, expected i32}}
  %0 = tune.recurrent "y" rnn %a, %b, %c lengths %d
      : (tensor<2x1x3xf32>, tensor<3x3xf32>, tensor<1x3xf32>, tensor<1xi64>) -> tensor<2x1x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x3xf32>, %b: tensor<3x3xi32>, %c: tensor<1x3xf32>) {
  // expected-error @+1 {{type i32, expected f32}}
  %0 = tune.recurrent "y" rnn %a, %b, %c
      : (tensor<2x1x3xf32>, tensor<3x3xi32>, tensor<1x3xf32>) -> tensor<2x1x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x1x4xf32>, %b: tensor<4x1xf32>, %c: tensor<1x1xf32>, %d: tensor<1x1xf32>) {
  // expected-error @+1 {{3x1x1}}
  %0 = tune.recurrent "y" lstm %a, %b, %c cell %d
      : (tensor<2x1x4xf32>, tensor<4x1xf32>, tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<2x1x1xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<1x1xi32>, %c: tensor<1x2xf32>) {
  // expected-error @+1 {{indices and updates have shapes 1x1 and 1x2, which do not fit 2x3 along axis 0}}
  %0 = tune.scatter "y" add %a, %b, %c axis 0
      : (tensor<2x3xf32>, tensor<1x1xi32>, tensor<1x2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xi32>, %c: tensor<1x3xf32>) {
  // expected-error @+1 {{indices and updates have shapes 2x3 and 1x3}}
  %0 = tune.scatter "y" add %a, %b, %c axis 0
      : (tensor<2x3xf32>, tensor<2x3xi32>, tensor<1x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<3xi32>, %c: tensor<3xf32>) {
  // expected-error @+1 {{indices and updates have shapes 3 and 3}}
  %0 = tune.scatter "y" add %a, %b, %c axis 0
      : (tensor<2x3xf32>, tensor<3xi32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>, %b: tensor<1xi32>, %c: tensor<1xf32>) {
  // expected-error @+1 {{'axis' holds 1}}
  %0 = tune.scatter "y" add %a, %b, %c axis 1 : (tensor<2xf32>, tensor<1xi32>, tensor<1xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>, %b: tensor<1xf32>, %c: tensor<1xf32>) {
  // expected-error @+1 {{expected i32 or i64}}
  %0 = tune.scatter "y" add %a, %b, %c axis 0 : (tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>, %b: tensor<1xi32>, %c: tensor<1xi32>) {
  // expected-error @+1 {{f32 and i32}}
  %0 = tune.scatter "y" add %a, %b, %c axis 0 : (tensor<2xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{an operand has type f32, expected integers}}
  %0 = tune.binary "y" xor %a, %b : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2x2xi1>) {
  // expected-error @+1 {{the input has rank 2, expected 1}}
  %0 = tune.nonzero "y" %a : (tensor<2x2xi1>) -> tensor<5xi64>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{an operand has type f32, expected bool}}
  %0 = tune.nonzero "y" %a : (tensor<2xf32>) -> tensor<3xi64>
  return
}

// -----

func.func @f(%a: tensor<1x5x4xf32>, %b: tensor<1x2x6xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{boxes, scores and thresholds have shapes 1x5x4, 1x2x6 and 2}}
  %0 = tune.nms "y" %a, %b, %c k 3
      : (tensor<1x5x4xf32>, tensor<1x2x6xf32>, tensor<2xf32>) -> tensor<1x2x3xi64>
  return
}

// -----

func.func @f(%a: tensor<1x5x4xf32>, %b: tensor<2x5xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{have shapes 1x5x4, 2x5 and 2}}
  %0 = tune.nms "y" %a, %b, %c k 3 : (tensor<1x5x4xf32>, tensor<2x5xf32>, tensor<2xf32>) -> tensor<1x2x3xi64>
  return
}

// -----

func.func @f(%a: tensor<1x5x4xf32>, %b: tensor<1x2x5xf32>, %c: tensor<1xf32>) {
  // expected-error @+1 {{have shapes 1x5x4, 1x2x5 and 1}}
  %0 = tune.nms "y" %a, %b, %c k 3
      : (tensor<1x5x4xf32>, tensor<1x2x5xf32>, tensor<1xf32>) -> tensor<1x2x3xi64>
  return
}

// -----

func.func @f(%a: tensor<1x5x4xf32>, %b: tensor<1x2x5xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{'k' holds 0}}
  %0 = tune.nms "y" %a, %b, %c k 0
      : (tensor<1x5x4xf32>, tensor<1x2x5xf32>, tensor<2xf32>) -> tensor<1x2x3xi64>
  return
}

// -----

func.func @f(%a: tensor<1x5x4xi32>, %b: tensor<1x2x5xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{type i32, expected f32}}
  %0 = tune.nms "y" %a, %b, %c k 3
      : (tensor<1x5x4xi32>, tensor<1x2x5xf32>, tensor<2xf32>) -> tensor<1x2x3xi64>
  return
}

// -----

func.func @f(%a: tensor<2xi64>) {
  // expected-error @+1 {{operand 0 has shape 2, expected one element}}
  %0 = tune.random "y" normal %a shape [3] : (tensor<2xi64>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%a: tensor<i32>) {
  // expected-error @+1 {{an operand has type i32, expected i64}}
  %0 = tune.random "y" normal %a shape [3] : (tensor<i32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi64>) {
  // expected-error @+1 {{operand 0 has shape 2, expected one element}}
  %0 = tune.read_size "y" %a size 1 : (tensor<2xi64>) -> tensor<2xi64>
  return
}

// -----

func.func @f(%a: tensor<f32>) {
  // expected-error @+1 {{an operand has type f32, expected integers}}
  %0 = tune.read_size "y" %a size 1 : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @f(%a: tensor<i64>) {
  // expected-error @+1 {{'size' holds -1}}
  %0 = tune.read_size "y" %a size -1 : (tensor<i64>) -> tensor<i64>
  return
}

// -----

func.func @f(%a: tensor<2xi1>) {
  // expected-error @+1 {{operand 0 has shape 2, expected one element}}
  %0 = tune.begin "y" while %a : (tensor<2xi1>) -> tensor<i1>
  return
}

// -----

func.func @f(%a: tensor<i64>) {
  // expected-error @+1 {{an operand has type i64, expected bool}}
  %0 = tune.begin "y" while %a : (tensor<i64>) -> tensor<i1>
  return
}

// -----

func.func @f(%a: tensor<i1>, %b: tensor<i1>, %c: tensor<2xf32>) {
  // expected-error @+1 {{expected a next value of the same rank for each carry}}
  %0 = tune.end "y" %a, %b, %c : (tensor<i1>, tensor<i1>, tensor<2xf32>) -> tensor<i1>
  return
}

// -----

func.func @f(%a: tensor<i1>, %b: tensor<i1>, %c: tensor<2xf32>, %d: tensor<f32>) {
  // expected-error @+1 {{expected a next value of the same rank for each carry}}
  %0 = tune.end "y" %a, %b, %c, %d : (tensor<i1>, tensor<i1>, tensor<2xf32>, tensor<f32>) -> tensor<i1>
  return
}

// -----

func.func @f(%a: tensor<i1>, %b: tensor<i1>, %c: tensor<2xf32>, %d: tensor<2xi32>) {
  // expected-error @+1 {{f32 and i32}}
  %0 = tune.end "y" %a, %b, %c, %d : (tensor<i1>, tensor<i1>, tensor<2xf32>, tensor<2xi32>) -> tensor<i1>
  return
}

// -----

func.func @f(%a: tensor<i1>, %b: tensor<2xi1>) {
  // expected-error @+1 {{operand 1 has shape 2, expected one element}}
  %0 = tune.end "y" %a, %b : (tensor<i1>, tensor<2xi1>) -> tensor<i1>
  return
}

// -----

func.func @f(%a: tensor<i32>) {
  // expected-error @+1 {{an operand has type i32, expected bool}}
  %0 = tune.end "y" %a : (tensor<i32>) -> tensor<i1>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @+1 {{an operand has rank 1, expected 2}}
  %0 = tune.carry "y" %a shape [1, 2] : (tensor<2xf32>) -> tensor<1x2xf32>
  return
}

// -----

func.func @f(%a: tensor<i1>, %b: tensor<2xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{an operand has rank 0, expected 1}}
  %0 = tune.merge "y" %a, %b, %c shape [2] : (tensor<i1>, tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi1>, %b: tensor<2xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{operand 0 has shape 2, expected one element}}
  %0 = tune.merge "y" %a, %b, %c shape [2] : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<i1>, %b: tensor<2xf32>, %c: tensor<2xi32>) {
  // expected-error @+1 {{f32 and i32}}
  %0 = tune.merge "y" %a, %b, %c shape [2] : (tensor<i1>, tensor<2xf32>, tensor<2xi32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<i32>, %b: tensor<2xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{an operand has type i32, expected bool}}
  %0 = tune.merge "y" %a, %b, %c shape [2] : (tensor<i32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<i64>) {
  // expected-error @+1 {{expected an integer or a formula}}
  %0 = tune.read_size "y" %a size "n +" : (tensor<i64>) -> tensor<i64>
  return
}
