//===- Entry.h - One of a model's entry points ------------------*- C++ -*-===//

#ifndef TUNE_TUNING_ENTRY_H
#define TUNE_TUNING_ENTRY_H

#include "tune/Runtime/Graph.h"

namespace tune::tuning {

struct Entry {
  rt::Graph graph;
  /// For each input and axis, the name of its symbolic dimension: empty if it
  /// is fixed, and "?" if it has none.
  std::vector<std::vector<std::string>> axes;
  /// The dimensions that the entry point was made for a size of.
  std::vector<std::string> dims;
};

/// The entry points of one model, at least one. They differ in their sizes, and
/// layers of the same name compute the same thing.
using Entries = std::span<const Entry>;

/// What identifies a layer across entry points.
inline std::string sharedName(const rt::Layer &layer) {
  return concat(layer.op, " ", layer.name);
}

} // namespace tune::tuning

#endif // TUNE_TUNING_ENTRY_H
