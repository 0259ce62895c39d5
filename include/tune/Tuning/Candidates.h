//===- Candidates.h - The precisions open to each layer ---------*- C++ -*-===//

#ifndef TUNE_TUNING_CANDIDATES_H
#define TUNE_TUNING_CANDIDATES_H

#include "tune/Tuning/Storage.h"

namespace tune::tuning {

struct PrecisionSet {
  bool f32 = false;
  bool qint8 = false;

  bool contains(rt::Precision precision) const {
    return precision == rt::Precision::F32 ? f32 : qint8;
  }
};

/// Parses names such as "cpu:qint8". No names mean all precisions.
Result<PrecisionSet> parsePrecisions(std::span<const std::string> names);

struct LayerCandidates : PrecisionSet {
  /// Why int8 is not among them.
  std::string floatReason;
};

/// One entry for each layer; each holds at least one precision.
using Candidates = std::vector<LayerCandidates>;

/// For each layer, the precision that it must take, if any.
using Pins = std::vector<std::optional<rt::Precision>>;

/// What each layer of a float graph may run at. A pin outranks `wanted`, and
/// fails if it cannot hold. Where int8 cannot be had, f32 is always open.
Result<Candidates> listCandidates(const rt::Graph &graph, const Ranges &ranges,
                                  PrecisionSet wanted, const Pins &pins);

/// What may happen to a tensor, whichever candidates are chosen.
struct StorageOptions {
  bool integerLayerWritesU8 = false;
  bool integerLayerWritesF32 = false;
  bool quantized = false;
  bool dequantized = false;
};

/// One entry for each tensor.
std::vector<StorageOptions> listStorageOptions(const rt::Graph &graph,
                                               const Candidates &candidates);

} // namespace tune::tuning

#endif // TUNE_TUNING_CANDIDATES_H
