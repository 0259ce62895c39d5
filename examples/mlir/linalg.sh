#!/usr/bin/env bash
# Usage: linalg.sh PREFIX
# Quantizes a model, hands it to LLVM as linalg, and checks that the result has
# the bits of tune's own kernels.

# shellcheck source=examples/mlir/common.sh
source "$(dirname "$0")/common.sh"

# tune is to have the whole model here, so the foreign op goes.
sed 's/math.atan %1 : !map/tosa.identity %1 : (!map) -> !map/' "$here/model.mlir" |
  with_tune 'tune-import-tosa, tune-fuse, tune-calibrate{data=random},
    tune-select-mpq{routines=cpu:qint8}, tune-attach-qparams, tune-quantize' >quantized.mlir
grep -q 'tune.conv.*quant.uniform<u8' quantized.mlir

with_tune tune-lower-to-linalg <quantized.mlir >linalg.mlir
run linalg.mlir >linalg.txt

with_tune 'tune-partition, tune-offload{output=kernels}' <quantized.mlir >kernels.mlir
TUNE_SUBGRAPH_DIR=kernels run kernels.mlir >kernels.txt

cmp linalg.txt kernels.txt
echo "all $(wc -l <linalg.txt) values have the same bits"
