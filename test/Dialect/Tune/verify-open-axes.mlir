// RUN: tune-opt %s -split-input-file -verify-diagnostics

// expected-error @+1 {{found 'n +', expected a formula with a symbol}}
!x = tensor<?xf32, #tune.open<"n +">>

// -----

// expected-error @+1 {{found '2 * 3', expected a formula with a symbol}}
!x = tensor<?xf32, #tune.open<"2 * 3">>

// -----

func.func @no_formula(%x: tensor<?xf32>) {
  // expected-error @+1 {{expected a plain tensor of static shape, or with #tune.open}}
  %0 = tune.unary "y" %x activation clamp(0.0, inf) : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

!x = tensor<?xf32, #tune.open<"m">>
func.func @unknown_symbol(%x: !x) attributes {tune.symbols = {n = 4}} {
  // expected-error @+1 {{expected formulas of the symbols in 'tune.symbols'}}
  %0 = tune.unary "y" %x activation clamp(0.0, inf) : (!x) -> !x
  return
}

// -----

// Both are 4 at the function's sizes.
!x = tensor<?xf32, #tune.open<"n">>
func.func @right_at_one_size(%x: !x) attributes {tune.symbols = {n = 2}} {
  // expected-error @+1 {{the result has shape (n + 2), expected (2 * n)}}
  %0 = tune.concat "y" %x, %x axis 0 : (!x, !x) -> tensor<?xf32, #tune.open<"n + 2">>
  return
}

// -----

func.func @too_few() attributes {tune.symbols = {n = 2}} {
  // expected-error @+1 {{has 1 elements, expected 2}}
  %0 = tune.sizes ["n"] : tensor<2xi64>
  return
}

// -----

func.func @no_value() attributes {tune.symbols = {n = 2}} {
  // expected-error @+1 {{has a formula with no value at the sizes of 'tune.symbols'}}
  %0 = tune.sizes ["m"] : tensor<1xi64>
  return
}

// -----

// expected-error @+1 {{a dictionary of sizes}}
func.func @no_size() attributes {tune.symbols = {n = -1}} {
  return
}
