//===- Probes.cpp - Changing one tensor of a float run --------------------===//

#include "Probes.h"

#include "tune/Support/Parallel.h"
#include "tune/Support/Progress.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::tuning {
namespace {

/// A probe takes a stand-in whose error has this squared correlation with its
/// own, or this many times its power.
constexpr double alikeErrors = 0.7;
constexpr double negligibleError = 1000;

template <typename Values>
double dot(const Values &first, const Values &second) {
  double sum = 0;
  for (size_t i = 0; i < first.size(); ++i)
    if (double product = double{first[i]} * second[i]; std::isfinite(product))
      sum += product;
  return sum;
}

/// One sample's float run.
struct FloatRun {
  TensorValues values;
  std::vector<Padding> padding;
  std::vector<std::vector<float>> outputs;
};

void chooseStandIns(std::span<LayerProbe> probes,
                    std::span<const std::vector<float>> errors) {
  std::vector<size_t> order(probes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t i) { return std::pair(-probes[i].noise, i); });
  std::vector<size_t> followed;
  for (size_t i : order) {
    double own = probes[i].noise;
    for (size_t other : followed) {
      double theirs = probes[other].noise;
      double shared = dot(errors[i], errors[other]);
      if (theirs > 0 && (own * negligibleError <= theirs ||
                         shared * shared >= alikeErrors * own * theirs))
        probes[i].standIn = other;
    }
    if (!probes[i].standIn)
      followed.push_back(i);
  }
}

/// Where a rectifier gives 0, a small change of bias does nothing.
bool followsBias(float result) { return result != 0 && std::isfinite(result); }

void removeOffsets(const LayerProbe &probe, std::span<float> result) {
  const size_t width = probe.offsets.size();
  std::vector<float> means;
  means.reserve(width);
  for (auto [sum, count] : probe.offsets)
    means.push_back(static_cast<float>(count > 0 ? sum / count : 0));
  for (size_t row = 0; width > 0 && row < result.size(); row += width)
    for (size_t c = 0; c < width; ++c)
      result[row + c] -= followsBias(result[row + c]) ? means[c] : 0;
}

class Prober {
public:
  Prober(const rt::Graph &graph, const OutputComparer *comparer)
      : graph(graph), comparer(comparer) {}

  Status addOffsets(std::span<LayerProbe> probes, const FloatRun &run,
                    PieceRunner &runner) const {
    rt::TensorId id = probes.front().piece.output;
    const rt::Tensor &tensor = graph.tensors[id];
    const Padding &padding = run.padding[id];
    if (tensor.shape.empty() ||
        (!padding.empty() && std::ranges::count(padding.back(), true) != 0))
      return {};
    const size_t width = tensor.shape.back();
    const std::vector<float> expected =
        unpad(id, toFloats(tensor, run.values[id]), run);
    for (LayerProbe &probe : probes) {
      if (!probe.precision)
        continue;
      auto result = runner.runAlone(probe.piece, run.values);
      TUNE_TRY(result);
      const std::vector<float> actual = unpad(id, *result, run);
      probe.offsets.resize(width);
      for (size_t row = 0; row < actual.size(); row += width) {
        for (size_t c = 0; c < width; ++c) {
          double error = double{actual[row + c]} - expected[row + c];
          if (!std::isfinite(error))
            continue;
          probe.offsets[c].first += error;
          probe.offsets[c].second += followsBias(actual[row + c]);
        }
      }
    }
    return {};
  }

  Status probeLayer(std::span<LayerProbe> probes, const FloatRun &run,
                    bool isFirst, PieceRunner &runner) const {
    rt::TensorId id = probes.front().piece.output;
    const std::vector<float> expected =
        unpad(id, toFloats(graph.tensors[id], run.values[id]), run);
    const double signal = dot(expected, expected);
    std::vector<std::vector<float>> results, errors;
    for (LayerProbe &probe : probes) {
      auto result = runner.runAlone(probe.piece, run.values);
      TUNE_TRY(result);
      removeOffsets(probe, *result);
      std::vector<float> &error = errors.emplace_back(unpad(id, *result, run));
      std::ranges::transform(error, expected, error.begin(), std::minus());
      probe.signal += signal;
      probe.noise += dot(error, error);
      results.push_back(std::move(*result));
    }
    if (!comparer)
      return {};
    if (isFirst)
      chooseStandIns(probes, errors);
    for (size_t i = 0; i < probes.size(); ++i)
      if (!probes[i].standIn)
        follow(probes[i], results[i], run, runner);
    return {};
  }

private:
  std::vector<float> unpad(rt::TensorId id, std::span<const float> all,
                           const FloatRun &run) const {
    return hasPadding(run.padding[id])
               ? dropPadding(all, graph.tensors[id].shape, run.padding[id])
               : std::vector(all.begin(), all.end());
  }

  void follow(LayerProbe &probe, std::span<const float> result,
              const FloatRun &run, PieceRunner &runner) const {
    Result<TensorValues> outputs =
        runner.runChanged(run.values, probe.piece.output, result.data());
    probe.errors.resize(graph.outputs.size());
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      rt::TensorId id = graph.outputs[i].tensor;
      // A change that makes the model fail, as by an index out of range, is as
      // bad as any can be.
      std::vector<float> actual =
          outputs ? toFloats(graph.tensors[id], (*outputs)[i])
                  : std::vector<float>(run.outputs[i].size(), NAN);
      comparer->compare(i, run.outputs[i], actual, run.padding[id],
                        probe.errors[i]);
    }
  }

  const rt::Graph &graph;
  const OutputComparer *comparer;
};

Status preparePieces(const rt::Graph &graph, size_t layer, size_t count,
                     const PlanInputs &inputs, Piece &floats,
                     std::span<LayerProbe> probes) {
  std::vector<rt::TensorId> read = externalInputs(graph, layer, count);
  rt::TensorId result = graph.layers[layer].outputs[0];
  auto piece = Piece::prepare(extractPiece(graph, layer, count), read, result);
  TUNE_TRY(piece);
  floats = std::move(*piece);
  for (LayerProbe &probe : probes) {
    piece = probe.precision
                ? Piece::prepare(
                      buildLayerPlan(graph, layer, *probe.precision, inputs),
                      read, result)
                : Piece::prepare(buildRoundingPlan(graph, result, inputs),
                                 {result}, result);
    TUNE_TRY(piece);
    probe.piece = std::move(*piece);
  }
  return {};
}

} // namespace

bool onlyMovesData(const rt::Layer &layer) {
  return integerResultOf(layer) == IntegerResult::SameAsInput;
}

Probes listProbes(const rt::Graph &graph, const Candidates &candidates) {
  Dataflow flow = analyzeDataflow(graph);
  Probes probes(graph.layers.size());
  for (size_t i = 0; i < probes.size(); ++i) {
    const rt::Layer &layer = graph.layers[i];
    bool moves = onlyMovesData(layer);
    for (rt::Precision precision : candidates[i].members())
      if (moves && isStatic(precision) ? precision == rt::Precision::QInt8
                                       : precision != rt::Precision::F32)
        probes[i].push_back({precision});
    // One int8 reader makes an int8 layer round its result for all of them.
    const TensorFlow &use = flow[layer.outputs[0]];
    if (!moves && candidates[i].contains(rt::Precision::QInt8) &&
        use.roundingReaders.size() > 1 && !use.isReadPlain &&
        std::ranges::any_of(use.roundingReaders, [&](size_t reader) {
          return candidates[reader].contains(rt::Precision::QInt8);
        }))
      probes[i].emplace_back();
  }
  return probes;
}

double estimateWork(const rt::Graph &graph, const Probes &probes) {
  // What an element and a call cost, in multiply-accumulates.
  constexpr int64_t perElement = 30, perCall = 20000;
  double rest = 0, total = 0;
  for (size_t i = graph.layers.size(); i-- > 0;) {
    const rt::Layer &layer = graph.layers[i];
    rest += static_cast<double>(rt::countMacs(graph, layer) + perCall +
                                perElement *
                                    graph.tensors[layer.outputs[0]].size());
    total += rest * static_cast<double>(probes[i].size());
  }
  return total;
}

Status runProbes(const SampleSet &set, const rt::Graph &graph,
                 std::span<const int64_t> samples,
                 std::span<const int64_t> biasSamples, const PlanInputs &inputs,
                 const OutputComparer *comparer, int jobs, Probes &probes) {
  const size_t count = graph.layers.size();
  const size_t threads = std::max<size_t>(
      std::min<size_t>(jobs > 0 ? jobs : countUsableCores(), count), 1);
  std::vector<Piece> layers(count);
  const std::vector<size_t> units = listUnits(graph);
  TUNE_TRY(forEachIndexOnThreads(count, threads, [&](size_t i, size_t) {
    return units[i] == 0 ? Status()
                         : preparePieces(graph, i, units[i], inputs, layers[i],
                                         probes[i]);
  }));
  // The last one keeps the float run, which all the others read.
  std::vector<PieceRunner> runners;
  while (runners.size() <= threads) {
    Result<PieceRunner> runner = PieceRunner::create(graph, layers);
    TUNE_TRY(runner);
    runners.push_back(std::move(*runner));
  }
  auto reader = set.createReader();
  TUNE_TRY(reader);
  Ports ports(graph, graph.inputs);
  const Prober prober(graph, comparer);
  Progress progress("measuring sensitivity",
                    (biasSamples.size() + samples.size()) * count);
  auto runFloat = [&](int64_t sample) -> Result<FloatRun> {
    auto padding = set.read(**reader, sample, ports);
    TUNE_TRY(padding);
    Result<TensorValues> values =
        runners.back().runAll(ports.pointers, set.sizesOf(sample));
    if (!values)
      return makeError(set.name(), ": sample ", sample, ", ",
                       values.error().message);
    FloatRun run{std::move(*values), std::move(*padding)};
    for (const rt::Port &port : graph.outputs)
      run.outputs.push_back(
          toFloats(graph.tensors[port.tensor], run.values[port.tensor]));
    return run;
  };

  for (int64_t sample : biasSamples) {
    Result<FloatRun> run = runFloat(sample);
    TUNE_TRY(run);
    TUNE_TRY(
        forEachIndexOnThreads(count, threads, [&](size_t i, size_t thread) {
          Status status =
              probes[i].empty() || !hasWeights(graph.layers[i])
                  ? Status()
                  : prober.addOffsets(probes[i], *run, runners[thread]);
          return status ? progress.advance() : status;
        }));
  }
  for (int64_t sample : samples) {
    Result<FloatRun> run = runFloat(sample);
    TUNE_TRY(run);
    TUNE_TRY(
        forEachIndexOnThreads(count, threads, [&](size_t i, size_t thread) {
          Status status = probes[i].empty()
                              ? Status()
                              : prober.probeLayer(probes[i], *run,
                                                  sample == samples.front(),
                                                  runners[thread]);
          return status ? progress.advance() : status;
        }));
  }
  return {};
}

} // namespace tune::tuning
