//===- Entry.h - One of a model's entry points ------------------*- C++ -*-===//

#ifndef TUNE_TUNING_ANALYSIS_ENTRY_H
#define TUNE_TUNING_ANALYSIS_ENTRY_H

#include "tune/Data/SampleSource.h"
#include "tune/Runtime/Graph.h"
#include "tune/Support/Hash.h"

namespace tune::tuning {

/// Which samples are kept from what. The held-out samples are those that are
/// set aside or, if there are none, all of the validation data.
struct HoldOut {
  /// How many calibration samples nothing is fitted to.
  int64_t setAside = 0;
  /// How many held-out samples steer the search for precisions. The rest give
  /// the figures that are reported.
  int64_t searched = 0;
};

enum class SampleUse : uint8_t { Fit, Search, Check };

/// How an input or output holds its values.
struct PortFormat {
  rt::ElementType type = rt::ElementType::F32;
  rt::Quantization quantization;

  bool operator==(const PortFormat &) const = default;
};

struct Entry {
  rt::Graph graph;
  /// For each input and axis, the name of its symbolic dimension: empty if it
  /// is fixed, and "?" if it has none.
  std::vector<std::vector<std::string>> axes;
  /// The dimensions that the entry point was made for a size of.
  std::vector<std::string> dims;
  data::ReadOptions readOptions;
  HoldOut holdOut;
  /// Calibration samples that nothing is fitted to because they are not finite
  /// or are far off scale; ascending.
  std::vector<int64_t> leftOut;
  /// For each input that is f32 in `graph` but not in the deployed model, by
  /// its name, the other form in which samples may hold it.
  std::map<std::string, PortFormat> inputFormats;
  SourceIdentity source;
  /// The sizes that the float model reads from a sample, by the sample's hash.
  /// Every plan runs it at those, so that results can be compared.
  std::map<std::string, rt::Symbols> foundSizes;
};

/// The entry points of one model, at least one. They differ in their sizes, and
/// layers of the same name compute the same thing.
using Entries = std::span<const Entry>;

/// What identifies a layer across entry points.
inline std::string sharedName(const rt::Layer &layer) {
  return concat(layer.op.name(), " ", layer.name);
}

} // namespace tune::tuning

#endif // TUNE_TUNING_ANALYSIS_ENTRY_H
