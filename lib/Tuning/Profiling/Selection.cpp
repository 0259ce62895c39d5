//===- Selection.cpp - The fastest plan for a profile ---------------------===//

#include "tune/Tuning/Profiling/Selection.h"

#include "tune/Runtime/Routines.h"
#include "tune/Solver/Assignment.h"

#include <algorithm>
#include <numeric>

namespace tune::tuning {
namespace {

/// Tensors of integers count as F32, which nothing converts.
enum StoredAs : solver::Format {
  F32,
  U8,
  I16,
  /// The f32 result of an integer layer, which no layer may read in that
  /// layer's own type: for such a reader it would have written that.
  F32NotForU8,
  F32NotForI16,
};

StoredAs formatOf(rt::ElementType type) {
  return type == rt::ElementType::U8    ? U8
         : type == rt::ElementType::I16 ? I16
                                        : F32;
}

/// The first of the fastest timings of one case, or null.
const Timing *findFastest(const Timings &timings, rt::Precision precision,
                          size_t count, bool writesFloat) {
  const Timing *best = nullptr;
  for (const Timing &timing : timings)
    if (rt::precisionOfRoutine(timing.call.routine.name) == precision &&
        timing.call.layerCount == count && timing.writesFloat == writesFloat &&
        (!best || timing.nanoseconds < best->nanoseconds))
      best = &timing;
  return best;
}

solver::AssignmentProblem startProblem(const rt::Graph &graph) {
  solver::AssignmentProblem problem;
  problem.layerCount = static_cast<int>(graph.layers.size());
  for (const rt::Layer &layer : graph.layers)
    problem.layerNames.push_back(layer.name);
  return problem;
}

solver::Candidate cover(size_t first, size_t count, const Timing *timing) {
  solver::Candidate candidate;
  candidate.layers.resize(count);
  std::iota(candidate.layers.begin(), candidate.layers.end(), first);
  candidate.cost = timing ? static_cast<double>(timing->nanoseconds) : 0;
  return candidate;
}

bool hasChoice(const LayerCandidates &layer) {
  return layer.members().size() > 1;
}

Error missingTiming(std::string_view what, std::string_view name) {
  return makeError("there is no timing for ", what, " '", name,
                   "'; run tune-profile first, with the same routines");
}

/// States the choice of precisions, with the storage rule, for the solver.
class PrecisionProblem {
public:
  PrecisionProblem(const rt::Graph &graph, const Candidates &candidates,
                   const Profile &profile, const Penalties &penalties)
      : graph(graph), candidates(candidates), profile(profile),
        penalties(penalties), flow(analyzeDataflow(graph)),
        storage(listStorageOptions(graph, candidates, profile.target)),
        problem(startProblem(graph)) {}

  Result<PrecisionChoice> solve() {
    for (size_t first = 0; first < graph.layers.size(); ++first)
      for (size_t count = 1;
           count <= rt::maxLayersPerCall && isGroup(graph, flow, first, count);
           ++count)
        for (rt::Precision precision :
             commonPrecisions(graph, candidates, first, count))
          TUNE_TRY(addGroup(first, count, precision));
    for (size_t id = 0; id < graph.tensors.size(); ++id)
      TUNE_TRY(addTensor(id));

    Result<solver::Assignment> answer = solver::solveAssignment(problem);
    TUNE_TRY(answer);
    PrecisionChoice choice{std::vector<rt::Precision>(graph.layers.size()),
                           answer->exact, answer->cost};
    for (int chosen : answer->candidates) {
      for (int layer : problem.candidates[chosen].layers) {
        choice.precisions[layer] =
            precisionInCall(graph, graph.layers[layer], precisions[chosen],
                            problem.candidates[chosen].layers.size());
        choice.nanoseconds -= penaltyOf(layer, choice.precisions[layer]);
      }
    }
    return choice;
  }

private:
  double penaltyOf(size_t layer, rt::Precision precision) const {
    return penalties.empty() || !penalties[layer].contains(precision)
               ? 0
               : penalties[layer].at(precision);
  }

  Status addGroup(size_t first, size_t count, rt::Precision precision) {
    const rt::ElementType own = rt::activationType(precision);
    for (bool writesFloat : {false, true}) {
      std::vector<solver::TensorUse> writes;
      bool isPossible = isStatic(precision) || !writesFloat;
      for (rt::TensorId result : storedResults(graph, first, count)) {
        const StorageOptions &may = storage[result];
        if (isStatic(precision))
          isPossible &=
              (writesFloat ? may.writesFloat : may.writesOwn).contains(own);
        writes.push_back({result, !writesFloat               ? formatOf(own)
                                  : flow[result].isReadPlain ? F32
                                  : formatOf(own) == U8      ? F32NotForU8
                                                             : F32NotForI16});
      }
      if (isPossible)
        TUNE_TRY(addCase(first, count, precision, writesFloat, writes));
    }
    return {};
  }

  Status addCase(size_t first, size_t count, rt::Precision precision,
                 bool writesFloat,
                 const std::vector<solver::TensorUse> &writes) {
    auto add = [&](const Timing *timing, rt::TensorId readInFloat) {
      solver::Candidate candidate = cover(first, count, timing);
      for (int layer : candidate.layers)
        candidate.cost +=
            penaltyOf(layer, precisionInCall(graph, graph.layers[layer],
                                             precision, count));
      auto isInside = [&](size_t reader) {
        return reader >= first && reader < first + count;
      };
      // Plain operands are served like model outputs, whoever reads them.
      for (rt::TensorId input : externalInputs(graph, first, count))
        if (std::ranges::any_of(flow[input].roundingReaders, isInside))
          candidate.reads.push_back(
              {input, input == readInFloat
                          ? F32
                          : formatOf(rt::activationType(precision))});
      candidate.writes = writes;
      problem.candidates.push_back(std::move(candidate));
      precisions.push_back(precision);
    };

    const Timing *timing =
        findFastest(profile.layers[first], precision, count, writesFloat);
    if (!timing && count == 1 && hasChoice(candidates[first]))
      return missingTiming(concat(toString(precision), " on layer"),
                           graph.layers[first].name);
    if (timing || count == 1)
      add(timing, rt::noTensor);
    // The same, with the quantization of its input.
    rt::TensorId input = graph.layers[first].inputs[0];
    if (const Timing *whole = findFastest(profile.quantize[input], precision,
                                          count + 1, writesFloat))
      add(whole, input);
    return {};
  }

  Status addTensor(size_t id) {
    solver::TensorCosts &costs = problem.tensors.emplace_back();
    if (!flow[id].writer)
      costs.inputFormat = F32;
    if (flow[id].isReadPlain)
      costs.outputFormat = F32;
    for (auto [from, to] : storage[id].conversions) {
      const Timing *timing =
          findFastest((profile.*Profile::conversions(from, to))[id],
                      rt::conversionPrecision(from, to), 1, false);
      if (!timing)
        return missingTiming(from == rt::ElementType::F32 ? "quantizing"
                             : to == rt::ElementType::F32 ? "dequantizing"
                                                          : "requantizing",
                             graph.tensors[id].name);
      costs.conversion[formatOf(from)][formatOf(to)] =
          static_cast<double>(timing->nanoseconds);
    }
    costs.conversion[F32NotForU8][F32] = costs.conversion[F32NotForI16][F32] =
        0;
    costs.conversion[F32NotForU8][I16] = costs.conversion[F32][I16];
    costs.conversion[F32NotForI16][U8] = costs.conversion[F32][U8];
    return {};
  }

  const rt::Graph &graph;
  const Candidates &candidates;
  const Profile &profile;
  const Penalties &penalties;
  Dataflow flow;
  std::vector<StorageOptions> storage;
  solver::AssignmentProblem problem;
  /// One for each of the problem's candidates.
  std::vector<rt::Precision> precisions;
};

} // namespace

Result<PrecisionChoice> choosePrecisions(const rt::Graph &graph,
                                         const Candidates &candidates,
                                         const Profile &profile,
                                         const Penalties &penalties) {
  if (std::ranges::any_of(candidates, hasChoice))
    return PrecisionProblem(graph, candidates, profile, penalties).solve();
  PrecisionChoice choice;
  for (const LayerCandidates &layer : candidates)
    choice.precisions.push_back(layer.members().front());
  return choice;
}

Penalties priceRounding(const rt::Graph &graph, const Sources &sources,
                        const Profile &profile) {
  std::vector<bool> rounded = findRoundedTensors(graph, sources);
  Penalties penalties(graph.layers.size());
  for (size_t i = 0; i < penalties.size(); ++i) {
    rt::TensorId result = graph.layers[i].outputs[0];
    if (!rounded[result])
      continue;
    for (const auto *list : {&profile.quantize, &profile.dequantize}) {
      const Timing *timing =
          findFastest((*list)[result], rt::Precision::QInt8, 1, false);
      for (rt::Precision precision : rt::allPrecisions)
        if (timing && precision != rt::Precision::QInt8)
          penalties[i][precision] += static_cast<double>(timing->nanoseconds);
    }
  }
  return penalties;
}

Result<double> predictNanoseconds(const rt::Graph &graph,
                                  std::span<const rt::Precision> precisions,
                                  const Profile &profile) {
  Candidates candidates;
  for (rt::Precision precision : precisions)
    candidates.push_back({{precision}, ""});
  Result<PrecisionChoice> choice =
      PrecisionProblem(graph, candidates, profile, {}).solve();
  TUNE_TRY(choice);
  return choice->nanoseconds;
}

Result<std::vector<rt::Call>> chooseCalls(const rt::Graph &graph,
                                          std::span<const Timings> timings) {
  Dataflow flow = analyzeDataflow(graph);
  solver::AssignmentProblem problem = startProblem(graph);
  std::vector<rt::Call> offered;
  for (size_t first = 0; first < graph.layers.size(); ++first) {
    for (size_t count = 1;
         count <= rt::maxLayersPerCall && isGroup(graph, flow, first, count);
         ++count) {
      const rt::Layer &last = graph.layers[first + count - 1];
      const auto layers = std::span(graph.layers).subspan(first, count);
      const rt::Precision precision = precisionOfCall(layers);
      auto differs = [&](const rt::Layer &layer) {
        return layer.precision !=
               precisionInCall(graph, layer, precision, count);
      };
      if (std::ranges::any_of(layers, differs) ||
          (count > 1 && isConversion(last)))
        break;
      std::set<rt::ElementType> types;
      for (rt::TensorId result : storedResults(graph, first, count))
        types.insert(graph.tensors[result].type);
      if (count > 1 && types.size() > 1)
        break;
      bool writesFloat =
          isStatic(precision) && !isConversion(last) &&
          graph.tensors[last.outputs[0]].type == rt::ElementType::F32;
      const Timing *timing =
          findFastest(timings[first], precision, count, writesFloat);
      // The writer of a quantized output was timed while that was f32.
      if (!timing && !writesFloat &&
          (count == 1 || flow[last.outputs[0]].isOutput))
        timing = findFastest(timings[first], precision, count, true);
      if (!timing && count > 1)
        continue;
      problem.candidates.push_back(cover(first, count, timing));
      offered.push_back(
          timing ? timing->call
                 : rt::Call{{std::string(toString(precision)), {}}, 1});
    }
  }
  Result<solver::Assignment> answer = solver::solveAssignment(problem);
  TUNE_TRY(answer);
  std::vector<rt::Call> calls;
  for (int chosen : answer->candidates)
    calls.push_back(offered[chosen]);
  return calls;
}

} // namespace tune::tuning
