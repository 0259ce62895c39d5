//===- Profile.cpp - Measured times of routines ---------------------------===//

#include "tune/Tuning/Profiling/Profile.h"

#include "tune/Runtime/Routines.h"
#include "tune/Support/Progress.h"
#include "tune/Tuning/Analysis/Signature.h"
#include "tune/Tuning/Profiling/ProfileCache.h"
#include "tune/Tuning/Profiling/Sharing.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tune::tuning {
namespace {

/// How many timings are kept for each case.
constexpr size_t keptTimings = 3;

/// The constants that a run reads, and the activations at the point where most
/// are alive.
size_t estimateModelBytes(const rt::Graph &graph, const Dataflow &flow) {
  size_t constants = 0;
  std::vector<size_t> alive(graph.layers.size() + 1);
  for (const rt::Layer &layer : graph.layers) {
    // Of a table, such as a vocabulary's, only the rows that are looked up.
    size_t most = layer.op.is(OpKind::Gather)
                      ? graph.tensors[layer.outputs[0]].byteSize()
                      : SIZE_MAX;
    for (rt::TensorId id : layer.inputs)
      if (id != rt::noTensor && graph.tensors[id].isConstant())
        constants += std::min<size_t>(graph.tensors[id].byteSize(), most);
  }
  for (size_t id = 0; id < flow.size(); ++id) {
    if (graph.tensors[id].isConstant())
      continue;
    size_t first = flow[id].writer.value_or(0);
    size_t last = flow[id].readers.empty() ? first : flow[id].readers.back();
    for (size_t i = first; i <= last; ++i)
      alive[i] += graph.tensors[id].byteSize();
  }
  return constants + std::ranges::max(alive);
}

/// `graph` with every layer that may have `precision` quantized. Nothing
/// converts between its layers, so only pieces of it can run.
Result<rt::Graph> quantizeAll(rt::Graph graph, const PlanInputs &inputs,
                              const Candidates &candidates,
                              rt::Precision precision) {
  std::vector<rt::Precision> precisions;
  for (const LayerCandidates &layer : candidates)
    precisions.push_back(layer.contains(precision) ? precision
                                                   : rt::Precision::F32);
  if (isStatic(precision)) {
    std::vector<rt::Quantization> parameters = chooseParameters(
        graph, precisions, inputs)[rt::activationType(precision)];
    // Plain operands read a copy that stays as it is.
    for (rt::Layer &layer : graph.layers)
      for (size_t i = 0; i < layer.inputs.size(); ++i)
        if (rt::TensorId &id = layer.inputs[i];
            id != rt::noTensor && !parameters[id].empty() &&
            roleOf(layer, i) == OperandRole::Plain)
          id = graph.addTensor(graph.tensors[id]);
    for (size_t id = 0; id < parameters.size(); ++id) {
      if (parameters[id].empty())
        continue;
      graph.tensors[id].type = rt::activationType(precision);
      graph.tensors[id].quantization = parameters[id];
    }
  }
  for (size_t i = 0; i < precisions.size(); ++i)
    if (precisions[i] != rt::Precision::F32)
      TUNE_TRY(quantizeInPlan(graph, graph.layers[i], i, precision, inputs));
  return graph;
}

/// The model with as much of it as can be at one precision.
struct Version {
  rt::Graph graph;
  size_t bytes = 0;
};
using Versions = std::map<rt::Precision, Version>;

rt::Graph conversionPiece(const rt::Tensor &real, rt::ElementType from,
                          rt::ElementType to) {
  rt::Graph piece;
  piece.name = real.name;
  auto add = [&](rt::ElementType type) {
    return piece.addTensor(
        {real.name, type, real.shape,
         type == rt::ElementType::F32
             ? rt::Quantization()
             : quantization::activationParameters(-1, 1, type)});
  };
  piece.inputs.push_back({"input", add(from)});
  piece.outputs.push_back({"output", add(to)});
  piece.layers.push_back(makeConversion(piece, 0, 1));
  return piece;
}

/// Makes a piece take its first input in f32.
void prependQuantize(rt::Graph &piece, const rt::Tensor &real) {
  rt::TensorId rounded =
      std::exchange(piece.inputs[0].tensor, piece.addTensor(real));
  piece.layers.insert(piece.layers.begin(),
                      makeConversion(piece, piece.inputs[0].tensor, rounded));
}

class Profiler {
public:
  Profiler(const rt::Graph &floats, const Versions &versions,
           const Candidates &candidates, const Sources &sources,
           const Device &device, const rt::Target &target, bool keepEachPacking,
           ProfileCache *cache)
      : floats(floats), versions(versions), candidates(candidates),
        device(device), target(target), keepEachPacking(keepEachPacking),
        cache(cache), flow(analyzeDataflow(floats)),
        storage(listStorageOptions(floats, candidates)) {
    addRounding(sources);
  }

  Result<Profile> run() {
    Result<double> measured = cache ? 1.0 : device.timeYardstick(target);
    TUNE_TRY(measured);
    unit = *measured;
    Profile profile;
    profile.layers.resize(floats.layers.size());
    profile.quantize.resize(floats.tensors.size());
    profile.dequantize.resize(floats.tensors.size());
    profile.requantize.resize(floats.tensors.size());
    Progress progress("profiling", floats.layers.size() + 1);
    for (size_t first = 0; first < floats.layers.size(); ++first) {
      for (size_t count : listGroups(first))
        for (rt::Precision precision :
             commonPrecisions(floats, candidates, first, count))
          TUNE_TRY(timeGroup(first, count, precision, profile.layers[first]));
      TUNE_TRY(progress.advance());
    }
    for (size_t id = 0; id < floats.tensors.size(); ++id)
      for (auto [from, to] : storage[id].conversions)
        TUNE_TRY(time(conversionPiece(floats.tensors[id], from, to),
                      (profile.*Profile::conversions(from, to))[id]));
    TUNE_TRY(timeIntake(profile));
    TUNE_TRY(progress.advance());
    return profile;
  }

private:
  /// What a quantized source rounds is written as u8 in int8, and else takes a
  /// round trip through u8.
  void addRounding(const Sources &sources) {
    using enum rt::ElementType;
    std::vector<bool> rounded = findRoundedTensors(floats, sources);
    for (size_t i = 0; i < floats.layers.size(); ++i) {
      rt::TensorId result = floats.layers[i].outputs[0];
      if (!rounded[result] || !candidates[i].contains(rt::Precision::QInt8))
        continue;
      storage[result].writesOwn.insert(U8);
      if (candidates[i].members().size() > 1)
        storage[result].conversions.insert({{F32, U8}, {U8, F32}});
    }
  }

  /// The sizes of the groups to time from `first` on. Siblings gain by sharing,
  /// so as many as can be are timed together.
  std::vector<size_t> listGroups(size_t first) {
    std::vector<size_t> counts;
    while (counts.size() < rt::maxLayersPerCall &&
           isChain(floats, flow, first, counts.size() + 1))
      counts.push_back(counts.size() + 1);
    for (size_t count = rt::maxLayersPerCall;
         first >= siblingsEnd && count > counts.size(); --count) {
      if (areSiblings(floats, first, count)) {
        siblingsEnd = first + count;
        counts.push_back(count);
      }
    }
    return counts;
  }

  /// The first layers together with the quantization of the model's input.
  Status timeIntake(Profile &profile) {
    if (floats.layers.empty() || floats.inputs.empty())
      return {};
    rt::TensorId input = floats.layers[0].inputs[0];
    if (!leadsIntoFirstLayer(floats, flow, input))
      return {};
    for (auto [from, to] : storage[input].conversions) {
      rt::Precision precision = rt::conversionPrecision(from, to);
      for (size_t count = 1;
           count < rt::maxLayersPerCall && isChain(floats, flow, 0, count) &&
           candidates[count - 1].contains(precision);
           ++count)
        TUNE_TRY(timeGroup(0, count, precision, profile.quantize[input],
                           &floats.tensors[input]));
    }
    return {};
  }

  /// With `real`, the group starts by quantizing that.
  Status timeGroup(size_t first, size_t count, rt::Precision precision,
                   Timings &timings, const rt::Tensor *real = nullptr) {
    // Work on integers has no choice, and can fail on made-up values.
    for (const rt::Layer &layer :
         std::span(floats.layers).subspan(first, count))
      if (floats.tensors[layer.outputs[0]].type != rt::ElementType::F32 ||
          layer.op.info().steers)
        return {};
    // A layer that is pinned to a variant runs alone.
    for (const LayerCandidates &layer :
         std::span(candidates).subspan(first, count))
      if ((count > 1 || real) && !layer.variant.empty())
        return {};
    const std::string &variant = candidates[first].variant;
    rt::Graph piece = extractPiece(versions.at(precision).graph, first, count);
    if (real)
      prependQuantize(piece, *real);
    if (!isStatic(precision))
      return time(piece, timings, variant);

    std::vector<rt::TensorId> results = storedResults(floats, first, count);
    auto allMay = [&](auto write) {
      return std::ranges::all_of(results, [&](rt::TensorId id) {
        return (storage[id].*write).contains(rt::activationType(precision));
      });
    };
    Timings writingOwn;
    if (allMay(&StorageOptions::writesOwn))
      TUNE_TRY(time(piece, writingOwn, variant));
    timings.insert(timings.end(), writingOwn.begin(), writingOwn.end());
    if (!allMay(&StorageOptions::writesFloat))
      return {};
    for (size_t i = 0; i < results.size(); ++i)
      piece.tensors[piece.outputs[i].tensor] = floats.tensors[results[i]];
    return time(piece, timings, variant, /*writesFloat=*/true, writingOwn);
  }

  /// Appends the best routines for all of `piece` to `timings`. If any routines
  /// of `shortlist` apply, no others are tried.
  Status time(const rt::Graph &piece, Timings &timings,
              const std::string &variant = "", bool writesFloat = false,
              const Timings &shortlist = {}) {
    TUNE_TRY(rt::verify(piece));
    auto count = static_cast<uint32_t>(piece.layers.size());
    auto listed = device.listRoutines(piece, 0, count, target);
    TUNE_TRY(listed);
    std::vector<rt::Routine> &routines = *listed;
    if (!variant.empty()) {
      std::erase_if(routines, [&](const rt::Routine &routine) {
        return routine.name != variant;
      });
      // The reference routine is seldom listed.
      if (routines.empty())
        routines = {{variant, {}}};
    }
    auto isListed = [&](const rt::Routine &routine) {
      return std::ranges::any_of(shortlist, [&](const Timing &timing) {
        return timing.call.routine == routine;
      });
    };
    if (std::ranges::any_of(routines, isListed))
      std::erase_if(routines, std::not_fn(isListed));

    // Equal work shares its times, but not its list of routines, which can
    // depend on the weights.
    std::map<std::string, int64_t> &known = times[describeWork(piece)];
    std::vector<rt::Routine> untimed = routines;
    std::erase_if(untimed, [&](const rt::Routine &routine) {
      return known.contains(toString(routine));
    });
    if (!untimed.empty()) {
      size_t bytes = versions.at(precisionOfCall(piece.layers)).bytes;
      Result<std::vector<double>> measured =
          cache ? cache->time(piece, untimed, bytes)
                : device.timeRoutines(piece, untimed, target, bytes);
      TUNE_TRY(measured);
      for (size_t i = 0; i < untimed.size(); ++i)
        known[toString(untimed[i])] = std::llround((*measured)[i] * unit);
    }

    Timings best;
    for (const rt::Routine &routine : routines)
      best.push_back({{routine, count}, writesFloat, known[toString(routine)]});
    std::ranges::sort(best, {}, &Timing::nanoseconds);
    if (!keepEachPacking)
      best.resize(std::min(best.size(), keptTimings));
    std::set<std::string> packings;
    for (const Timing &timing : best)
      if (!keepEachPacking ||
          packings.insert(describePacking(timing.call.routine)).second)
        timings.push_back(timing);
    return {};
  }

  const rt::Graph &floats;
  const Versions &versions;
  const Candidates &candidates;
  const Device &device;
  rt::Target target;
  bool keepEachPacking;
  ProfileCache *cache;
  Dataflow flow;
  std::vector<StorageOptions> storage;
  /// The layer after the last group of siblings.
  size_t siblingsEnd = 0;
  /// The nanoseconds that a time of 1 from the cache or the device stands for.
  double unit = 1;
  /// Nanoseconds, by work and then by routine.
  std::map<std::string, std::map<std::string, int64_t>> times;
};

} // namespace

Result<Profile> profileGraph(const rt::Graph &graph, const PlanInputs &inputs,
                             const Candidates &candidates, const Device &device,
                             const rt::Target &target, bool keepEachPacking,
                             ProfileCache *cache) {
  Dataflow flow = analyzeDataflow(graph);
  Versions versions;
  for (rt::Precision precision : rt::allPrecisions) {
    if (infoOf(precision).scalesRows() &&
        std::ranges::none_of(candidates, [&](const LayerCandidates &open) {
          return open.contains(precision);
        }))
      continue;
    Result<rt::Graph> version =
        quantizeAll(graph, inputs, candidates, precision);
    TUNE_TRY(version);
    size_t bytes = estimateModelBytes(*version, flow);
    versions[precision] = {std::move(*version), bytes};
  }
  return Profiler(graph, versions, candidates, inputs.sources, device, target,
                  keepEachPacking, cache)
      .run();
}

} // namespace tune::tuning
