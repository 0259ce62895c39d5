#!/usr/bin/env bash
# Usage: offload.sh PREFIX
# Offloads the parts of a model that tune supports, and compares the program's
# results with those of the whole model under upstream's lowering.

# shellcheck source=examples/mlir/common.sh
source "$(dirname "$0")/common.sh"

run "$here/model.mlir" >whole.txt
with_tune tune-partition <"$here/model.mlir" >partitioned.mlir

# Float subgraphs first. While they run, they record their inputs.
with_tune 'tune-offload{output=float}' <partitioned.mlir >offloaded.mlir
rm -rf records
TUNE_SUBGRAPH_DIR=float TUNE_RECORD_DIR=records run offloaded.mlir >float.txt
compare whole.txt float.txt 90

# The records calibrate the same subgraphs. The program does not change.
with_tune 'tune-offload{output=int8 data=records routines=cpu:qint8}' <partitioned.mlir |
  cmp - offloaded.mlir
TUNE_SUBGRAPH_DIR=int8 run offloaded.mlir >int8.txt
compare whole.txt int8.txt 30
"$prefix/bin/tune" inspect int8/subgraph1.tuned | grep 'conv.*cpu:qint8'
