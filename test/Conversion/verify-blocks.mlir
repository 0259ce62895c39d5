// RUN: tune-opt %s -split-input-file -verify-diagnostics --tune-lower-to-kernels

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'loop': its block lacks a begin or an end}}
func.func @main(%c: !b, %x: !t) -> !t {
  %loop = tune.begin "loop" while %c : (!b) -> !b
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'end': its block lacks a begin or an end}}
func.func @main(%c: !b, %x: !t) -> !t {
  %end = tune.end "end" %c : (!b) -> !b
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'if': its operands do not fit its block}}
func.func @main(%c: !b, %x: !t) -> !t {
  %if = tune.begin "if" if %c : (!b) -> !b
  %end = tune.end "end" %if : (!b) -> !b
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'else': its operands do not fit its block}}
func.func @main(%c: !b, %x: !t) -> !t {
  %else = tune.begin "else" else %c : (!b) -> !b
  %end = tune.end "end" %else : (!b) -> !b
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'merge': its operands do not fit its block}}
func.func @main(%c: !b, %x: !t) -> !t {
  %merge = tune.merge "merge" %c, %x, %x shape [2] : (!b, !t, !t) -> !t
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'merge': its operands do not fit its block}}
func.func @main(%c: !b, %x: !t) -> !t {
  %loop = tune.begin "loop" while %c : (!b) -> !b
  %merge = tune.merge "merge" %loop, %x, %x shape [2] : (!b, !t, !t) -> !t
  %end = tune.end "end" %loop, %c : (!b, !b) -> !b
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'end': its operands do not fit its block}}
func.func @main(%c: !b, %x: !t) -> !t {
  %loop = tune.begin "loop" while %c : (!b) -> !b
  %inner = tune.begin "inner" while %c : (!b) -> !b
  %end = tune.end "end" %loop, %c : (!b, !b) -> !b
  %last = tune.end "last" %inner, %c : (!b, !b) -> !b
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'end': its operands do not fit its block}}
func.func @main(%c: !b, %x: !t) -> !t {
  %loop = tune.begin "loop" while %c : (!b) -> !b
  %end = tune.end "end" %loop : (!b) -> !b
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'end': its operands do not fit its block}}
func.func @main(%c: !b, %x: !t) -> !t attributes {tune.symbols = {taken = 1}} {
  %test = tune.read_size "test" %c size "taken" : (!b) -> !b
  %if = tune.begin "if" if %test : (!b) -> !b
  %end = tune.end "end" %if, %c : (!b, !b) -> !b
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'end': it gives a next value to what is no carry of its loop}}
func.func @main(%c: !b, %x: !t) -> !t {
  %loop = tune.begin "loop" while %c : (!b) -> !b
  %end = tune.end "end" %loop, %c, %x, %x : (!b, !b, !t, !t) -> !b
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'end': it gives a next value to what is no carry of its loop}}
func.func @main(%c: !b, %x: !t) -> !t {
  %carry = tune.carry "carry" %x shape [2] : (!t) -> !t
  %loop = tune.begin "loop" while %c : (!b) -> !b
  %end = tune.end "end" %loop, %c, %carry, %x : (!b, !b, !t, !t) -> !b
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'z': it reads a tensor from inside a block}}
func.func @main(%c: !b, %x: !t) -> !t {
  %loop = tune.begin "loop" while %c : (!b) -> !b
  %y = tune.math "y" neg %x : (!t) -> !t
  %end = tune.end "end" %loop, %c : (!b, !b) -> !b
  %z = tune.math "z" neg %y : (!t) -> !t
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{layer 'merge': it reads a tensor from inside a block}}
func.func @main(%c: !b, %x: !t) -> !t attributes {tune.symbols = {taken = 1}} {
  %test = tune.read_size "test" %c size "taken" : (!b) -> !b
  %if = tune.begin "if" if %test : (!b) -> !b
  %y = tune.math "y" neg %x : (!t) -> !t
  %end = tune.end "end" %if : (!b) -> !b
  %merge = tune.merge "merge" %if, %x, %y shape [2] : (!b, !t, !t) -> !t
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
!n = tensor<i64>
!some = tensor<?xf32, #tune.open<"found">>
// expected-error @below {{layer 'y': it needs a size that has not been read}}
func.func @main(%c: !b, %x: !t, %n: !n) -> !t attributes {tune.symbols = {found = 2}} {
  %y = tune.slice "y" %x starts [0] sizes ["found"] steps [0] : (!t) -> !some
  %size = tune.read_size "size" %n size "found" : (!n) -> !n
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
!n = tensor<i64>
!some = tensor<?xf32, #tune.open<"found">>
// expected-error @below {{layer 'y': it needs a size that has not been read}}
func.func @main(%c: !b, %x: !t, %n: !n) -> !t attributes {tune.symbols = {found = 2}} {
  %loop = tune.begin "loop" while %c : (!b) -> !b
  %size = tune.read_size "size" %n size "found" : (!n) -> !n
  %end = tune.end "end" %loop, %c : (!b, !b) -> !b
  %y = tune.slice "y" %x starts [0] sizes ["found"] steps [0] : (!t) -> !some
  return %x : !t
}

// -----

!b = tensor<i1>
!t = tensor<2xf32>
// expected-error @below {{output 'output0' comes from inside a block}}
func.func @main(%c: !b, %x: !t) -> !t {
  %loop = tune.begin "loop" while %c : (!b) -> !b
  %y = tune.math "y" neg %x : (!t) -> !t
  %end = tune.end "end" %loop, %c : (!b, !b) -> !b
  return %y : !t
}
