//===- Profile.cpp - Measured times of routines ---------------------------===//

#include "tune/Tuning/Profile.h"

#include "Signature.h"
#include "tune/Quant/QuantizeLayer.h"
#include "tune/Runtime/Routines.h"
#include "tune/Runtime/Timing.h"
#include "tune/Support/Progress.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

/// How many timings are kept for each case.
constexpr size_t keptTimings = 3;

/// The constants, and the activations at the point where most are alive.
size_t estimateModelBytes(const rt::Graph &graph, const Dataflow &flow) {
  size_t constants = 0;
  std::vector<size_t> alive(graph.layers.size() + 1);
  for (const rt::Layer &layer : graph.layers)
    for (rt::TensorId id : layer.inputs)
      if (id != rt::noTensor && graph.tensors[id].isConstant())
        constants += graph.tensors[id].byteSize();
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

/// `graph` with every layer that may be int8 quantized. Nothing converts
/// between its layers, so only pieces of it can run.
Result<rt::Graph> quantizeAll(rt::Graph graph, const Ranges &ranges,
                              const Candidates &candidates) {
  std::vector<rt::Precision> precisions;
  for (const LayerCandidates &layer : candidates)
    precisions.push_back(layer.qint8 ? rt::Precision::QInt8
                                     : rt::Precision::F32);
  std::vector<rt::Quantization> parameters =
      chooseParameters(graph, precisions, ranges);
  for (size_t id = 0; id < parameters.size(); ++id) {
    if (parameters[id].empty())
      continue;
    graph.tensors[id].type = rt::ElementType::U8;
    graph.tensors[id].quantization = parameters[id];
  }
  for (size_t i = 0; i < candidates.size(); ++i)
    if (candidates[i].qint8)
      TUNE_TRY(quantization::quantizeLayer(graph, graph.layers[i]));
  return graph;
}

rt::Graph conversionPiece(const rt::Tensor &from, const rt::Tensor &to) {
  rt::Graph piece;
  piece.name = from.name;
  piece.inputs.push_back({"input", piece.addTensor(from)});
  piece.outputs.push_back({"output", piece.addTensor(to)});
  piece.layers.push_back(makeConversion(from.name, 0, 1, to.type));
  return piece;
}

class Profiler {
public:
  Profiler(const rt::Graph &floats, const rt::Graph &integers,
           const Candidates &candidates, const rt::Target &target)
      : floats(floats), integers(integers), candidates(candidates),
        target(target), flow(analyzeDataflow(floats)),
        storage(listStorageOptions(floats, candidates)),
        floatBytes(estimateModelBytes(floats, flow)),
        integerBytes(estimateModelBytes(integers, flow)) {}

  Result<Profile> run() {
    Profile profile;
    profile.layers.resize(floats.layers.size());
    profile.quantize.resize(floats.tensors.size());
    profile.dequantize.resize(floats.tensors.size());
    Progress progress("profiling", floats.layers.size() + 1);
    for (size_t first = 0; first < floats.layers.size(); ++first) {
      for (size_t count = 1;
           count <= rt::maxLayersPerCall && isChain(floats, flow, first, count);
           ++count)
        TUNE_TRY(timeChain(first, count, profile.layers[first]));
      TUNE_TRY(progress.advance());
    }
    for (size_t id = 0; id < floats.tensors.size(); ++id) {
      const rt::Tensor &real = floats.tensors[id];
      const rt::Tensor &stored = integers.tensors[id];
      if (storage[id].quantized)
        TUNE_TRY(time(conversionPiece(real, stored), profile.quantize[id]));
      if (storage[id].dequantized)
        TUNE_TRY(time(conversionPiece(stored, real), profile.dequantize[id]));
    }
    TUNE_TRY(progress.advance());
    return profile;
  }

private:
  Status timeChain(size_t first, size_t count, Timings &timings) {
    auto chain = std::span(candidates).subspan(first, count);
    if (std::ranges::all_of(chain, &PrecisionSet::f32))
      TUNE_TRY(time(extractPiece(floats, first, count), timings));
    if (!std::ranges::all_of(chain, &PrecisionSet::qint8))
      return {};

    rt::TensorId result = floats.layers[first + count - 1].outputs[0];
    rt::Graph piece = extractPiece(integers, first, count);
    Timings writingU8;
    if (storage[result].integerLayerWritesU8)
      TUNE_TRY(time(piece, writingU8));
    timings.insert(timings.end(), writingU8.begin(), writingU8.end());
    if (!storage[result].integerLayerWritesF32)
      return {};
    piece.tensors[piece.outputs[0].tensor] = floats.tensors[result];
    return time(piece, timings, /*writesFloat=*/true, writingU8);
  }

  /// Appends the best routines for all of `piece` to `timings`. If any routines
  /// of `shortlist` apply, no others are tried.
  Status time(const rt::Graph &piece, Timings &timings,
              bool writesFloat = false, const Timings &shortlist = {}) {
    TUNE_TRY(rt::verify(piece));
    auto count = static_cast<uint32_t>(piece.layers.size());
    std::vector<rt::Routine> routines =
        rt::listRoutines(piece, 0, count, target);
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
      bool isFloat = piece.layers[0].precision == rt::Precision::F32;
      Result<std::vector<double>> measured = rt::timeRoutines(
          piece, untimed, target, isFloat ? floatBytes : integerBytes);
      TUNE_TRY(measured);
      for (size_t i = 0; i < untimed.size(); ++i)
        known[toString(untimed[i])] = std::llround((*measured)[i]);
    }

    Timings best;
    for (const rt::Routine &routine : routines)
      best.push_back({{routine, count}, writesFloat, known[toString(routine)]});
    std::ranges::sort(best, {}, &Timing::nanoseconds);
    best.resize(std::min(best.size(), keptTimings));
    timings.insert(timings.end(), best.begin(), best.end());
    return {};
  }

  const rt::Graph &floats;
  const rt::Graph &integers;
  const Candidates &candidates;
  rt::Target target;
  Dataflow flow;
  std::vector<StorageOptions> storage;
  size_t floatBytes;
  size_t integerBytes;
  /// Nanoseconds, by work and then by routine.
  std::map<std::string, std::map<std::string, int64_t>> times;
};

} // namespace

Result<Profile> profileGraph(const rt::Graph &graph, const Ranges &ranges,
                             const Candidates &candidates,
                             const rt::Target &target) {
  Result<rt::Graph> integers = quantizeAll(graph, ranges, candidates);
  TUNE_TRY(integers);
  return Profiler(graph, *integers, candidates, target).run();
}

} // namespace tune::tuning
