//===- SizeFinder.h - The sizes that a model reads from samples -*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_EVALUATION_SIZEFINDER_H
#define TUNE_LIB_TUNING_EVALUATION_SIZEFINDER_H

#include "tune/Data/SampleSource.h"
#include "tune/Runtime/Session.h"
#include "tune/Tuning/Analysis/Entry.h"

namespace tune::tuning {

/// Runs only the samples that the entry point has no sizes for.
class SizeFinder {
public:
  explicit SizeFinder(const Entry &entry)
      : found(entry.foundSizes), graph(entry.graph) {}

  /// All symbols for a sample. Those of loops keep the graph's sizes.
  Result<rt::Symbols> find(data::SampleReader &reader, int64_t sample);

  /// See Entry::foundSizes.
  std::map<std::string, rt::Symbols> found;

private:
  Result<rt::Symbols> run(std::span<const rt::Shape> shapes,
                          std::span<void *const> inputs);

  const rt::Graph &graph;
  std::shared_ptr<const rt::Program> program;
  std::optional<rt::Session> session;
};

/// `shapes` along the graph's open axes, and its own along the others.
std::vector<rt::Shape> fitShapes(const rt::Graph &graph,
                                 std::vector<rt::Shape> shapes);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_EVALUATION_SIZEFINDER_H
