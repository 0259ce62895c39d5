// RUN: tune-opt %s -split-input-file --tune-fuse --tune-fuse | FileCheck %s
// RUN: tune-opt %s -split-input-file --tune-fuse --tune-assign-routines --tune-lower-to-kernels -o /dev/null

// Layers fuse within a branch.
// CHECK-LABEL: @branch
// CHECK-SAME: tune.symbols = {taken = 1 : i64}
// CHECK-NEXT: %[[TEST:.*]] = tune.read_size "block:read_size" %arg0 size "taken"
// CHECK-NEXT: %[[IF:.*]] = tune.begin "block:begin" if %[[TEST]]
// CHECK-NEXT: %[[A:.*]] = tune.unary "a" %arg1 activation tanh
// CHECK-NEXT: tune.end "block:end" %[[IF]]
// CHECK-NEXT: %[[ELSE:.*]] = tune.begin "block:begin_2" else %[[IF]]
// CHECK-NEXT: %[[B:.*]] = tune.binary {{.*}} mul %arg1, %arg1 activation sigmoid
// CHECK-NEXT: tune.end "block:end_2" %[[ELSE]]
// CHECK-NEXT: %[[Y:.*]] = tune.merge "block:merge" %[[IF]], %[[A]], %[[B]] shape [2]
// CHECK-NEXT: return %[[Y]]
!t = tensor<2xf32>
func.func @branch(%c: tensor<i1>, %x: !t) -> !t {
  %test = tensor.extract %c[] : tensor<i1>
  %y = scf.if %test -> !t {
    %a = tune.unary "a" %x activation tanh : (!t) -> !t
    scf.yield %a : !t
  } else {
    %square = tune.binary "square" mul %x, %x : (!t, !t) -> !t
    %b = tune.unary "b" %square activation sigmoid : (!t) -> !t
    scf.yield %b : !t
  }
  return %y : !t
}

// -----

// The casts of a value that grows become the sizes of its carry and its merge.
// CHECK-LABEL: @loop
// CHECK-NEXT: %[[LOOP:.*]] = tune.begin "grow:begin" while %arg0
// CHECK-NEXT: %[[CARRY:.*]] = tune.carry "grow:carry" %arg1 shape ["now"]
// CHECK-NEXT: %[[NEXT:.*]] = tune.concat "next" %[[CARRY]], %arg1
// CHECK-NEXT: tune.end "grow:end" %[[LOOP]], %arg0, %[[CARRY]], %[[NEXT]]
// CHECK-NEXT: %[[Y:.*]] = tune.merge "grow:merge" %[[LOOP]], %[[NEXT]], %arg1 shape ["last"]
// CHECK-NEXT: return %[[Y]]
!b = tensor<i1>
!t = tensor<2xf32>
!now = tensor<?xf32, #tune.open<"now">>
!next = tensor<?xf32, #tune.open<"now + 2">>
!last = tensor<?xf32, #tune.open<"last">>
func.func @loop(%c: !b, %x: !t) -> !last attributes {tune.symbols = {now = 4, last = 6}} {
  %first = tensor.cast %x : !t to !now
  %all = scf.while (%goes = %c, %value = %first) : (!b, !now) -> !now {
    %test = tensor.extract %goes[] : !b
    scf.condition(%test) %value : !now
  } do {
  ^bb0(%value: !now):
    %next = tune.concat "next" %value, %x axis 0 : (!now, !t) -> !next
    %carried = tensor.cast %next : !next to !now
    scf.yield %c, %carried : !b, !now
  } attributes {name = "grow"}
  %y = tensor.cast %all : !now to !last
  return %y : !last
}

// -----

// CHECK-LABEL: @nested
// CHECK: %[[LOOP:.*]] = tune.begin {{.*}} while
// CHECK: %[[CARRY:.*]] = tune.carry
// CHECK: %[[IF:.*]] = tune.begin {{.*}} if
// CHECK: %[[A:.*]] = tune.math "a" neg %[[CARRY]]
// CHECK: %[[EITHER:.*]] = tune.merge {{.*}} %[[IF]], %[[A]], %[[CARRY]]
// CHECK: tune.end {{.*}} %[[LOOP]], %arg0, %[[CARRY]], %[[EITHER]]
// CHECK-NOT: scf.
!b = tensor<i1>
!t = tensor<2xf32>
func.func @nested(%c: !b, %d: !b, %x: !t) -> !t {
  %y = scf.while (%goes = %c, %value = %x) : (!b, !t) -> !t {
    %test = tensor.extract %goes[] : !b
    scf.condition(%test) %value : !t
  } do {
  ^bb0(%value: !t):
    %test = tensor.extract %d[] : !b
    %either = scf.if %test -> !t {
      %a = tune.math "a" neg %value : (!t) -> !t
      scf.yield %a : !t
    } else {
      scf.yield %value : !t
    }
    scf.yield %c, %either : !b, !t
  }
  return %y : !t
}

// -----

// Fused with the sum, the product would be computed in each iteration.
// CHECK-LABEL: @invariant
// CHECK: tune.matmul "product"
// CHECK: tune.begin {{.*}} while
!b = tensor<i1>
!t = tensor<2xf32>
func.func @invariant(%c: !b, %x: !t) -> !t {
  %w = tune.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %product = tune.matmul "product" %x, %w : (!t, tensor<2x2xf32>) -> !t
  %y = scf.while (%goes = %c, %value = %x) : (!b, !t) -> !t {
    %test = tensor.extract %goes[] : !b
    scf.condition(%test) %value : !t
  } do {
  ^bb0(%value: !t):
    %sum = tune.binary "sum" add %product, %value : (!t, !t) -> !t
    scf.yield %c, %sum : !b, !t
  }
  return %y : !t
}
