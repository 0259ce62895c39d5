//===- Storage.h - The type in which each tensor is stored ------*- C++ -*-===//
//
// Precisions alone fix the storage, so routines never change integer results.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_PLAN_STORAGE_H
#define TUNE_TUNING_PLAN_STORAGE_H

#include "tune/Solver/Range.h"
#include "tune/Tuning/Analysis/Dataflow.h"
#include "tune/Tuning/Plan/ExportTarget.h"
#include "tune/Tuning/Plan/Source.h"

#include <set>

namespace tune::tuning {

/// One entry for each tensor.
using Ranges = std::vector<std::optional<solver::Range>>;

/// The types that a computed f32 tensor can have besides.
constexpr rt::ElementType integerTypes[] = {rt::ElementType::U8,
                                            rt::ElementType::I16};

struct Storage {
  /// As its writer stores it. F32 also for what is left as it is.
  rt::ElementType type = rt::ElementType::F32;
  /// The other types in which it is read. Conversions follow the writer.
  std::set<rt::ElementType> copies;
  /// Whether the other copies are made from the one in u8, as a quantized
  /// source asks. They may then include `type`.
  bool passesThroughU8 = false;

  bool existsAs(rt::ElementType wanted) const {
    return type == wanted || copies.contains(wanted);
  }
};

/// The storage of each tensor of a float graph, given each layer's precision.
/// A requantizing layer writes its own activation type if a layer reads that,
/// unless the result is a model output or a Plain operand; else it writes f32.
/// What `sources` round, an int8 layer always writes as u8, and for an export
/// target no integer layer writes f32.
/// Constants and tensors that are not f32 are never converted.
std::vector<Storage> planStorage(const rt::Graph &graph,
                                 std::span<const rt::Precision> precisions,
                                 const Sources &sources = {},
                                 ExportTarget target = ExportTarget::None);

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_STORAGE_H
