// RUN: tune-opt %s --tune-select-ports='input-type=uint8 output-type=y=int8' | FileCheck %s
// RUN: tune-opt %s --tune-select-ports='input-type=float16,int64' | FileCheck %s --check-prefix=HALF

// DEFINE: %{refuse} = not tune-opt %s --tune-select-ports
// RUN: %{refuse}=input-type=uint9 2>&1 | FileCheck %s --check-prefix=TYPE
// TYPE: unknown port type 'uint9'
// RUN: %{refuse}=input-type=idz=int8 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: the model has no input 'idz', only 'x' and 'ids'
// RUN: %{refuse}=input-type=ids=int8 2>&1 | FileCheck %s --check-prefix=PLAIN
// PLAIN: input 'ids' holds plain int64 values, which cannot become int8
// RUN: %{refuse}=input-type=x=int32 2>&1 | FileCheck %s --check-prefix=REAL
// REAL: input 'x' holds real values, which cannot be int32
// RUN: %{refuse}=input-type=int8,int64,int8 2>&1 | FileCheck %s --check-prefix=COUNT
// COUNT: found 3 input types, expected one for all or one for each of 'x' and 'ids'
// RUN: %{refuse}=input-type==int8 2>&1 | FileCheck %s --check-prefix=EMPTY
// EMPTY: has no name, expected NAME=TYPE
// RUN: %{refuse}=input-type=x=int8,int64 2>&1 | FileCheck %s --check-prefix=MIXED
// MIXED: are mixed, expected a name with every type or none
// RUN: %{refuse}=input-type=x=int8,x=uint8 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: 'x' is given a type twice
// RUN: echo 'func.func @main(%%a: tensor<1xi64>, %%b: tensor<1xi64>) -> tensor<1xi64> { return %%a : tensor<1xi64> }' > %t.mlir
// RUN: not tune-opt %t.mlir --tune-select-ports=input-type=int8 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: no input holds real values

// RUN: tune-opt %s --tune-select-ports=recipe=%S/Inputs/recipe.json | FileCheck %s --check-prefix=HALF
// RUN: %{refuse}='recipe=%S/Inputs/recipe.json input-type=x=int8' 2>&1 | FileCheck %s --check-prefix=RECIPE
// RECIPE: the recipe was made for other input types

// RUN: tune-opt %S/Inputs/two-layers.mlir --tune-select-ports=input-type=float16 --tune-convert-ports \
// RUN:   --tune-select-ports=input-type=int8 2>&1 | FileCheck %s --check-prefix=DONE
// DONE: warning: the ports of 'main' are already converted

// RUN: not tune-opt %s --tune-select-ports=input-type=float16 --tune-attach-qparams --tune-quantize --tune-assign-routines 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LATE
// LATE: port 'x' is to be float16 but is float32; run tune-convert-ports first

// CHECK: tune.name = "x", tune.port_type = "uint8"
// CHECK-SAME: {tune.name = "ids"}
// CHECK-SAME: {tune.name = "y", tune.port_type = "int8"}
// CHECK-SAME: {tune.name = "z"}
// CHECK: tune.reshape "before" {{.*}}tune.precision = "cpu:qint8"
// CHECK: tune.reshape "y" {{.*}}tune.precision = "cpu:qint8"
// CHECK: tune.reshape "z" {{.*}}tune.precision = "cpu",

// HALF: tune.name = "x", tune.port_type = "float16"
// HALF: tune.reshape "before" {{.*}}tune.precision = "cpu",
func.func @main(%x: tensor<4xf32> {tune.name = "x", tune.range = #tune.range<min = 0.0, max = 1.0>},
                %ids: tensor<1xi64> {tune.name = "ids"})
    -> (tensor<4xf32> {tune.name = "y"}, tensor<4xf32> {tune.name = "z"}) {
  %a = tune.reshape "before" %x shape [2, 2]
      {tune.precision = "cpu", tune.range = #tune.range<min = 0.0, max = 1.0>}
      : (tensor<4xf32>) -> tensor<2x2xf32>
  %b = tune.binary "sum" add %a, %a
      {tune.precision = "cpu:qint8", tune.range = #tune.range<min = 0.0, max = 2.0>}
      : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = tune.reshape "y" %b shape [4]
      {tune.precision = "cpu", tune.range = #tune.range<min = 0.0, max = 2.0>}
      : (tensor<2x2xf32>) -> tensor<4xf32>
  %z = tune.reshape "z" %b shape [4]
      {tune.precision = "cpu", tune.range = #tune.range<min = 0.0, max = 2.0>}
      : (tensor<2x2xf32>) -> tensor<4xf32>
  return %y, %z : tensor<4xf32>, tensor<4xf32>
}
