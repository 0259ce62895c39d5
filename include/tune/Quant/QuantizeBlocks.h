//===- QuantizeBlocks.h - Float weights to blocks ---------------*- C++ -*-===//

#ifndef TUNE_QUANT_QUANTIZEBLOCKS_H
#define TUNE_QUANT_QUANTIZEBLOCKS_H

#include "tune/Runtime/Tensor.h"

namespace tune::quantization {

/// A finite f32 matrix as rows of blocks (Runtime/Blocks.h). Each block's scale
/// minimises the squared error, weighted by its columns' `importance`: the mean
/// squares of the inputs that they meet. If that is empty, all count alike.
/// Weights that already lie on a grid that fits keep their integers.
rt::Tensor quantizeBlocks(const rt::Tensor &weights, int bits,
                          std::span<const float> importance);

} // namespace tune::quantization

#endif // TUNE_QUANT_QUANTIZEBLOCKS_H
