//===- Calibration.cpp - Ranges from samples ------------------------------===//

#include "tune/Tuning/Calibration.h"

#include "SampleRunner.h"
#include "tune/Tuning/Masks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::tuning {
namespace {

struct Statistics {
  const rt::Graph &graph;
  const std::string &data;
  std::string_view method;
  std::vector<bool> masks;
  std::map<rt::TensorId, std::unique_ptr<solver::RangeEstimator>> estimators;
  int64_t samples = 0;
};

Status checkMask(std::span<const float> values) {
  auto bad =
      std::ranges::find_if(values, [](float x) { return std::isnan(x); });
  if (bad != values.end())
    return makeError("element ", bad - values.begin(), " is NaN");
  return {};
}

/// Gathers one sample's statistics apart, so that they merge in a fixed order.
class RangeVisitor : public SampleVisitor {
public:
  explicit RangeVisitor(Statistics &total) : total(total) {}

  void beforeRun(const PortBuffers &inputs) override {
    for (size_t i = 0; i < inputs.size(); ++i)
      observe(total.graph.inputs[i].tensor, inputs[i].data());
  }

  void afterCall(size_t call, rt::TensorId tensor, const void *data) override {
    observe(tensor, data);
  }

  Status commit(const PortBuffers &outputs) override {
    if (!outcome)
      return makeError(total.data, ": sample ", total.samples, ", ",
                       outcome.error().message);
    for (auto &[id, estimator] : estimators) {
      if (std::unique_ptr<solver::RangeEstimator> &sum = total.estimators[id])
        sum->merge(*estimator);
      else
        sum = std::move(estimator);
    }
    ++total.samples;
    return {};
  }

private:
  void observe(rt::TensorId id, const void *data) {
    const rt::Tensor &tensor = total.graph.tensors[id];
    if (!outcome || tensor.type != rt::ElementType::F32)
      return;
    std::span values(static_cast<const float *>(data), tensor.size());
    if (!total.masks[id])
      estimators[id] = std::move(*solver::createRangeEstimator(total.method));
    Status status =
        total.masks[id] ? checkMask(values) : estimators[id]->observe(values);
    if (!status)
      outcome =
          makeError("tensor '", tensor.name, "': ", status.error().message);
  }

  Statistics &total;
  decltype(Statistics::estimators) estimators;
  Status outcome;
};

} // namespace

Result<Calibration> calibrate(const rt::Graph &graph, const std::string &data,
                              std::string_view method, int jobs) {
  TUNE_TRY(solver::createRangeEstimator(method));
  auto source = data::openSamples(data);
  TUNE_TRY(source);
  Result<int64_t> count = countSamples(graph, **source);
  TUNE_TRY(count);
  std::vector<int64_t> samples(*count);
  std::iota(samples.begin(), samples.end(), 0);

  // Tuned routines would make ranges depend on timing, and hide the tensors
  // inside a group.
  rt::Graph untuned = graph;
  untuned.calls.clear();
  Statistics total{untuned, data, method, findMasks(graph)};
  TUNE_TRY(runSamples(untuned, **source, samples, jobs, "calibrating",
                      [&] { return std::make_unique<RangeVisitor>(total); }));

  Calibration calibration{Ranges(graph.tensors.size()), *count};
  for (const auto &[id, estimator] : total.estimators)
    calibration.ranges[id] = estimator->range();
  return calibration;
}

} // namespace tune::tuning
