//===- Storage.h - The type in which each tensor is stored ------*- C++ -*-===//
//
// Precisions alone fix the storage, so routines never change integer results.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_STORAGE_H
#define TUNE_TUNING_STORAGE_H

#include "tune/Solver/Range.h"
#include "tune/Tuning/Dataflow.h"
#include "tune/Tuning/PrecisionSet.h"

namespace tune::tuning {

/// One entry for each tensor.
using Ranges = std::vector<std::optional<solver::Range>>;

struct Storage {
  /// Whether its writer stores u8.
  bool integer = false;
  /// Whether a copy in the other type follows the writer.
  bool converted = false;
};

/// The storage of each tensor of a float graph, given each layer's precision.
/// A requantizing layer writes f32 if its result is a model output or a Plain
/// operand, or if no layer of a static precision reads it. Constants and
/// tensors that are not f32 are never converted.
std::vector<Storage> planStorage(const rt::Graph &graph,
                                 std::span<const rt::Precision> precisions);

/// The u8 parameters of each computed tensor that has a range, or that an
/// integer layer writes with its input's parameters; empty for the others.
std::vector<rt::Quantization>
chooseParameters(const rt::Graph &graph,
                 std::span<const rt::Precision> precisions,
                 const Ranges &ranges);

} // namespace tune::tuning

#endif // TUNE_TUNING_STORAGE_H
