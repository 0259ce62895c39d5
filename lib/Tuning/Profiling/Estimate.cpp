//===- Estimate.cpp - Costs for a runtime that we cannot time -------------===//

#include "tune/Tuning/Profiling/Profile.h"

namespace tune::tuning {
namespace {

/// In multiply-accumulates: storing an element, and converting one.
constexpr int64_t workOfElement = 8, workOfConversion = 2;

int64_t countWork(const rt::Graph &graph, const rt::Layer &layer) {
  return rt::countMacs(graph, layer) +
         workOfElement * graph.tensors[layer.outputs[0]].size();
}

/// For each unit of work. ONE's devices are made for integers, and other
/// runtimes compute what is 16 bits wide in float.
int64_t priceOf(rt::Precision precision, ExportTarget target) {
  const rt::PrecisionInfo &info = infoOf(precision);
  if (info.isWide())
    return target == ExportTarget::One ? 4 : 9;
  if (info.isStatic())
    return 2;
  return info.scalesRows() ? 3 : target == ExportTarget::One ? 32 : 8;
}

} // namespace

Profile estimateProfile(const rt::Graph &graph, const Candidates &candidates,
                        ExportTarget target) {
  const std::vector<Timings> none(graph.tensors.size());
  Profile profile{{}, none, none, none, target};
  auto cost = [](std::string_view routine, int64_t amount) {
    return Timing{{{std::string(routine), {}}}, false, amount};
  };
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    Timings &timings = profile.layers.emplace_back();
    const std::string &variant = candidates[i].variant;
    for (rt::Precision precision : candidates[i].members())
      timings.push_back(
          cost(variant.empty() ? toString(precision) : variant,
               countWork(graph, graph.layers[i]) * priceOf(precision, target)));
  }
  const int64_t price = priceOf(rt::Precision::F32, ExportTarget::None);
  const std::vector<StorageOptions> storage =
      listStorageOptions(graph, candidates, target);
  for (size_t id = 0; id < storage.size(); ++id)
    for (auto [from, to] : storage[id].conversions)
      (profile.*Profile::conversions(from, to))[id].push_back(
          cost(toString(rt::conversionPrecision(from, to)),
               graph.tensors[id].size() * workOfConversion * price));
  return profile;
}

double findByteShare(const rt::Graph &graph,
                     std::span<const rt::Precision> precisions) {
  double all = 0, bytes = 0;
  for (size_t i = 0; i < precisions.size(); ++i) {
    const auto work = static_cast<double>(countWork(graph, graph.layers[i]));
    all += work;
    bytes += rt::elementSize(infoOf(precisions[i]).factors) == 1 ? work : 0;
  }
  return all > 0 ? bytes / all : 0;
}

} // namespace tune::tuning
