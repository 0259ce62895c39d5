//===- SampleRunner.h - Running a graph on samples in parallel --*- C++ -*-===//

#ifndef TUNE_TUNING_EVALUATION_SAMPLERUNNER_H
#define TUNE_TUNING_EVALUATION_SAMPLERUNNER_H

#include "tune/Runtime/Session.h"
#include "tune/Tuning/Evaluation/FloatMemo.h"
#include "tune/Tuning/Evaluation/SampleSet.h"

#include <functional>

namespace tune::tuning {

/// The real numbers that the elements of an activation stand for.
std::vector<float> toFloats(const rt::Tensor &tensor, const void *data);

/// Follows one sample through its run.
class SampleVisitor : public rt::Observer {
public:
  /// What it needs of a run. A FloatMemo may have all but the calls.
  enum class Needs : uint8_t { Outputs, Moments, Calls };
  virtual Needs needs() const { return Needs::Calls; }

  /// Set before the calls below: the sample's number, and each tensor's
  /// padding.
  int64_t sample = 0;
  std::vector<Padding> padding;
  /// If it needs them, set before commit(): those of each f32 input and result
  /// without its padding, in the order in which they came.
  TensorMoments moments;

  /// Runs alongside other samples, like afterCall().
  virtual void beforeRun(const PortBuffers &inputs) {}
  void afterCall(size_t call, rt::TensorId tensor, const void *data) override {}
  /// Runs for one sample at a time, in their order.
  virtual Status commit(const PortBuffers &outputs) = 0;
};

using VisitorFactory = std::function<std::unique_ptr<SampleVisitor>()>;

/// Runs `samples`, which all belong to `entry`, each on one thread and `jobs`
/// at a time (0: one for each core). An error is that of the first that fails.
Status runSamples(const SampleSet &set, size_t entry,
                  std::span<const int64_t> samples, int jobs,
                  const std::string &task, const VisitorFactory &makeVisitor);
/// The same on `graph`, which has the inputs and tensor numbers of the entry
/// point's, such as a plan of it.
Status runSamples(const SampleSet &set, const rt::Graph &graph,
                  std::span<const int64_t> samples, int jobs,
                  const std::string &task, const VisitorFactory &makeVisitor);

} // namespace tune::tuning

#endif // TUNE_TUNING_EVALUATION_SAMPLERUNNER_H
