//===- Walk.h - Running many samples one layer at a time --------*- C++ -*-===//

#ifndef TUNE_LIB_RECOVERY_WALK_H
#define TUNE_LIB_RECOVERY_WALK_H

#include "tune/Recovery/Recovery.h"
#include "tune/Tuning/Evaluation/SampleSet.h"

#include <functional>

namespace tune::recovery {

/// Calls `work` with 0 to `count` - 1 on up to `jobs` threads, and gives the
/// error of the first that fails.
Status forEachIndex(size_t count, int jobs,
                    const std::function<Status(size_t)> &work);

/// Some samples on their way through the plan of one entry point. It holds the
/// tensors that are still to be read, so a layer can be changed in the light of
/// what it gets from the layers before it.
class Walk {
public:
  /// Takes those of `samples` that run on `entry`.
  static Result<Walk> start(const tuning::SampleSet &set, size_t entry,
                            std::span<const int64_t> samples, rt::Graph plan,
                            int jobs);

  struct Sample {
    int64_t number;
    rt::Symbols sizes;
    /// For the tensors of the float graph.
    std::vector<tuning::Padding> padding;
    std::map<rt::TensorId, std::vector<std::byte>> tensors;
  };

  /// Runs up to the layer with this tuning::sharedName(). False if there is
  /// none ahead, or no sample.
  Result<bool> advanceTo(const std::string &name);

  /// Runs the next layer. Its result is held at least until the one after.
  Status step();

  /// The next layer, whose constants may be replaced.
  rt::Layer &layer() { return plan.layers[next]; }
  /// That layer as a graph of its own.
  rt::Graph extractLayer() const;

  /// Runs a variant of extractLayer(), and passes each sample's index and
  /// result to `take`, on any thread.
  Status tryLayer(const rt::Graph &piece,
                  const std::function<void(size_t, tuning::Ports &)> &take);

  rt::Graph plan;
  std::vector<Sample> samples;

private:
  size_t next = 0;
  int jobs = 0;
  /// For each tensor, the number of layers that have run once it is dead.
  std::vector<size_t> lifetimes;
  /// See tuning::listUnits().
  std::vector<size_t> units;
};

/// One for the plan of each entry point.
Result<std::vector<Walk>> startWalks(const tuning::SampleSet &set,
                                     std::span<const int64_t> samples,
                                     const Model &model, int jobs);

/// The same for the float model.
Result<std::vector<Walk>> startFloatWalks(const tuning::SampleSet &set,
                                          std::span<const int64_t> samples,
                                          Model model, int jobs);

/// Those of `walks` that have the layer with this tuning::sharedName() ahead,
/// once they stand before it.
Result<std::vector<Walk *>> advanceAll(std::span<Walk> walks,
                                       const std::string &name);

/// The tuning::sharedName() of each conv and matmul with integer weights, in
/// the order in which they run.
std::vector<std::string> listIntegerLayers(const Model &model);

/// Those of them whose weights are theirs alone.
std::vector<std::string> listUnsharedLayers(const Model &model);

/// Gives a layer `weights`, unless they are null, and adds `biasChange` to its
/// bias: in every entry point of `model`, and quantized in each of `walks`.
Status updateLayer(Model &model, std::span<Walk> walks, const std::string &name,
                   const std::shared_ptr<const void> &weights,
                   std::span<const double> biasChange);

} // namespace tune::recovery

#endif // TUNE_LIB_RECOVERY_WALK_H
