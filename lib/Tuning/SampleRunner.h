//===- SampleRunner.h - Running a graph on samples in parallel --*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SAMPLERUNNER_H
#define TUNE_LIB_TUNING_SAMPLERUNNER_H

#include "tune/Data/SampleSource.h"
#include "tune/Runtime/Session.h"

#include <functional>

namespace tune::tuning {

/// One buffer for each port.
using PortBuffers = std::vector<std::vector<std::byte>>;

/// The elements of a tensor that is not quantized.
std::vector<float> toFloats(const rt::Tensor &tensor, const void *data);

/// Follows one sample through its run.
class SampleVisitor : public rt::Observer {
public:
  /// Runs alongside other samples, like afterCall().
  virtual void beforeRun(const PortBuffers &inputs) {}
  void afterCall(size_t call, rt::TensorId tensor, const void *data) override {}
  /// Runs for one sample at a time, in their order.
  virtual Status commit(const PortBuffers &outputs) = 0;
};

using VisitorFactory = std::function<std::unique_ptr<SampleVisitor>()>;

/// Checks that `source` suits the inputs of `graph`, and counts its samples.
Result<int64_t> countSamples(const rt::Graph &graph,
                             const data::SampleSource &source);

/// Runs `graph` on `samples`, each on one thread and `jobs` at a time (0: one
/// for each core). An error is that of the first sample that fails.
Status runSamples(const rt::Graph &graph, const data::SampleSource &source,
                  std::span<const int64_t> samples, int jobs,
                  const std::string &task, const VisitorFactory &makeVisitor);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SAMPLERUNNER_H
