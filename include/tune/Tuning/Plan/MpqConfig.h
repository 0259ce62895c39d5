//===- MpqConfig.h - Precisions given by layer name -------------*- C++ -*-===//

#ifndef TUNE_TUNING_PLAN_MPQCONFIG_H
#define TUNE_TUNING_PLAN_MPQCONFIG_H

#include "tune/Support/Named.h"
#include "tune/Tuning/Plan/Candidates.h"
#include "tune/Tuning/Plan/Plan.h"

namespace tune::tuning {

struct NamedPrecision {
  std::string name;
  rt::Precision precision;
  std::optional<Granularity> granularity;
};

using NamedPrecisions = std::vector<NamedPrecision>;

/// For each layer, its own name and then those that it absorbed.
using LayerNames = std::vector<std::vector<std::string>>;

/// Whether `name`, among a layer's `names`, is that of a slice which fusion
/// moved before the layer. Its precision says nothing of the layer's.
bool isMovedSlice(std::span<const std::string> names, const std::string &name);

/// The content of a `.mpq.json` file.
struct MpqConfig {
  /// For the layers that are not named; int8 applies where it has a routine.
  rt::Precision defaultPrecision = rt::Precision::QInt8;
  std::optional<Granularity> defaultGranularity;
  /// The file's layer list, and then its alternates.
  std::vector<NamedPrecisions> lists;
};

/// "channel", or "tensor", which ONE calls "layer".
Result<Granularity> parseGranularity(std::string_view name);

Result<MpqConfig> parseMpqConfig(std::string_view text);
using MpqInput = Input<MpqConfig, parseMpqConfig>;

/// The one list of `config` whose names are all in `model`, which has the
/// layers of every entry point. Only the names in `layers`, those of one, are
/// kept.
Result<NamedPrecisions> selectList(const MpqConfig &config,
                                   const LayerNames &model,
                                   const LayerNames &layers);

/// Fails on a name that is unknown or repeated, and on two precisions for one
/// fused layer.
Result<Pins> resolveNames(const NamedPrecisions &list,
                          const LayerNames &layers);

/// For each layer, what `list` gives it or else `fallback`. Fails on two
/// granularities for one fused layer.
Result<std::vector<Granularity>>
resolveGranularities(const NamedPrecisions &list, const LayerNames &layers,
                     Granularity fallback);

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_MPQCONFIG_H
