"""Usage: nested-loops.py DEPTH. Prints a function of that many loops, one inside the other."""

import sys

depth = int(sys.argv[1])
print("!b = tensor<i1>\nfunc.func @main(%c: !b) -> !b {")
for i in range(depth):
    print(f'%b{i} = tune.begin "b{i}" while %c : (!b) -> !b')
for i in reversed(range(depth)):
    print(f'%e{i} = tune.end "e{i}" %b{i}, %c : (!b, !b) -> !b')
print("return %c : !b\n}")
