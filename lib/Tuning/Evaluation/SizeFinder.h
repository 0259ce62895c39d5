//===- SizeFinder.h - The sizes that a model reads from samples -*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_EVALUATION_SIZEFINDER_H
#define TUNE_LIB_TUNING_EVALUATION_SIZEFINDER_H

#include "tune/Data/SampleSource.h"
#include "tune/Runtime/Session.h"
#include "tune/Tuning/Analysis/Entry.h"
#include "tune/Tuning/Evaluation/SampleSet.h"

namespace tune::tuning {

/// Runs only the samples that the entry point has no sizes for.
class SizeFinder {
public:
  SizeFinder(const Entry &entry, std::span<const data::InputSpec> specs)
      : found(entry.foundSizes), graph(entry.graph), specs(specs) {}

  /// All symbols for a sample. Those of loops keep the graph's sizes. With
  /// `byShapes`, samples of the same shapes are taken to have the same.
  Result<rt::Symbols> find(data::SampleReader &reader, int64_t sample,
                           bool byShapes = false);

  /// See Entry::foundSizes.
  std::map<std::string, rt::Symbols> found;

private:
  Result<rt::Symbols> run(std::span<const rt::Shape> shapes,
                          std::span<void *const> inputs);

  const rt::Graph &graph;
  std::span<const data::InputSpec> specs;
  std::shared_ptr<const rt::Program> program;
  std::optional<rt::Session> session;
};

/// For how many of `samples` a plan, left to itself, takes another branch or
/// finds another size than the float model, or fails.
Result<int64_t> countDepartures(const SampleSet &set, const rt::Graph &plan,
                                std::span<const int64_t> samples);

/// `shapes` along the graph's open axes, and its own along the others.
std::vector<rt::Shape> fitShapes(const rt::Graph &graph,
                                 std::vector<rt::Shape> shapes);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_EVALUATION_SIZEFINDER_H
