//===- Calibration.cpp - Ranges from samples ------------------------------===//

#include "tune/Tuning/Calibration.h"

#include "SampleRunner.h"
#include "tune/Solver/RangeEstimator.h"
#include "tune/Tuning/Masks.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

/// By the name that a tensor has in every entry point.
using Estimators =
    std::map<std::string, std::unique_ptr<solver::RangeEstimator>>;

std::vector<std::string> nameTensors(const rt::Graph &graph) {
  std::vector<std::string> names(graph.tensors.size());
  for (const rt::Port &port : graph.inputs)
    names[port.tensor] = "input " + port.name;
  for (const rt::Layer &layer : graph.layers)
    names[layer.outputs[0]] = sharedName(layer);
  return names;
}

/// The calibration of one entry point.
struct Task {
  const rt::Graph &graph;
  const std::string &data;
  std::string_view method;
  std::vector<std::string> names;
  std::vector<bool> masks;
  Estimators &total;
};

/// Only minus infinity masks a score, so a sample may hold no other.
Status checkMask(std::span<const float> values, bool isInput) {
  auto bad = std::ranges::find_if(values, [&](float value) {
    return std::isnan(value) || (isInput && value == INFINITY);
  });
  if (bad != values.end())
    return makeError("element ", bad - values.begin(), " is ",
                     std::isnan(*bad) ? "NaN" : "infinite");
  return {};
}

/// Gathers one sample's statistics apart, so that they merge in a fixed order.
class RangeVisitor : public SampleVisitor {
public:
  explicit RangeVisitor(const Task &task) : task(task) {}

  void beforeRun(const PortBuffers &inputs) override {
    for (size_t i = 0; i < inputs.size(); ++i)
      observe(task.graph.inputs[i].tensor, inputs[i].data(), /*isInput=*/true);
  }

  void afterCall(size_t call, rt::TensorId tensor, const void *data) override {
    observe(tensor, data, /*isInput=*/false);
  }

  Status commit(const PortBuffers &outputs) override {
    if (!outcome)
      return makeError(task.data, ": sample ", sample, ", ",
                       outcome.error().message);
    for (auto &[name, estimator] : estimators) {
      if (std::unique_ptr<solver::RangeEstimator> &sum = task.total[name])
        sum->merge(*estimator);
      else
        sum = std::move(estimator);
    }
    return {};
  }

private:
  void observe(rt::TensorId id, const void *data, bool isInput) {
    const rt::Tensor &tensor = task.graph.tensors[id];
    if (!outcome || tensor.type != rt::ElementType::F32)
      return;
    std::span<const float> values(static_cast<const float *>(data),
                                  tensor.size());
    std::vector<float> unpadded;
    if (hasPadding(padding[id])) {
      unpadded = dropPadding(values, tensor.shape, padding[id]);
      values = unpadded;
    }
    Status status;
    if (task.masks[id]) {
      status = checkMask(values, isInput);
    } else {
      auto &estimator = estimators[task.names[id]];
      estimator = std::move(*solver::createRangeEstimator(task.method));
      status = estimator->observe(values);
    }
    if (!status)
      outcome = makeError("tensor '", tensor.name, "'",
                          unpadded.empty() ? "" : " without its padding", ": ",
                          status.error().message);
  }

  const Task &task;
  Estimators estimators;
  Status outcome;
};

} // namespace

Result<Calibration> calibrate(Entries entries, const std::string &data,
                              std::string_view method, int jobs) {
  TUNE_TRY(solver::createRangeEstimator(method));
  Result<SampleSet> set = SampleSet::open(entries, data);
  TUNE_TRY(set);
  std::vector<std::vector<int64_t>> samples(entries.size());
  for (int64_t sample : set->pick(INT64_MAX))
    samples[set->entryOf(sample)].push_back(sample);

  Estimators total;
  for (size_t i = 0; i < entries.size(); ++i) {
    const rt::Graph &graph = entries[i].graph;
    Task task{graph, data, method, nameTensors(graph), findMasks(graph), total};
    TUNE_TRY(runSamples(*set, i, samples[i], jobs, "calibrating",
                        [&] { return std::make_unique<RangeVisitor>(task); }));
  }

  Calibration calibration{{}, set->count()};
  for (const Entry &entry : entries) {
    Ranges &ranges = calibration.ranges.emplace_back();
    for (const std::string &name : nameTensors(entry.graph))
      ranges.push_back(total.contains(name) ? total[name]->range()
                                            : std::nullopt);
  }
  return calibration;
}

} // namespace tune::tuning
