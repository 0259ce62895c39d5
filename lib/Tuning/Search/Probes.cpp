//===- Probes.cpp - Changing one tensor of a float run --------------------===//

#include "Probes.h"

#include "tune/Runtime/State.h"
#include "tune/Support/Parallel.h"
#include "tune/Support/Progress.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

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
  /// As the comparer keeps them.
  std::vector<std::vector<float>> outputs;
  /// Whether it is the step of a stream after the one before.
  bool continues = false;
};

/// One thread's. The second keeps the run that the first changes.
struct Runners {
  PieceRunner main;
  std::optional<PieceRunner> stream;
};

/// Sums each row's error over its own power. A norm follows, and a decoder's
/// first position is often thousands of times larger than the others.
double weighRows(std::span<const float> error, std::span<const float> expected,
                 size_t width) {
  double sum = 0;
  for (size_t at = 0; at < error.size(); at += width) {
    const std::span own = error.subspan(at, width),
                    row = expected.subspan(at, width);
    sum += dot(own, own) / (dot(row, row) + 1e-30);
  }
  return sum;
}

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

Status prepareProbes(const rt::Graph &graph, size_t layer, size_t count,
                     const PlanInputs &inputs, std::span<LayerProbe> probes) {
  const rt::TensorId result = graph.layers[layer].outputs[0];
  for (LayerProbe &probe : probes) {
    auto piece =
        probe.precision
            ? Piece::prepare(
                  buildLayerPlan(graph, layer, *probe.precision, inputs),
                  externalInputs(graph, layer, count), result)
            : Piece::prepare(buildRoundingPlan(graph, result, inputs), {result},
                             result);
    TUNE_TRY(piece);
    probe.piece = std::move(*piece);
  }
  return {};
}

/// For each tensor, whether a heavy layer depends on it.
std::vector<bool> findProductFeeders(const rt::Graph &graph) {
  std::vector<bool> feeds(graph.tensors.size());
  for (const rt::Layer &layer : std::views::reverse(graph.layers))
    for (rt::TensorId id : layer.inputs)
      if (id != rt::noTensor && (isHeavy(layer) || anyResult(feeds, layer)))
        feeds[id] = true;
  return feeds;
}

class Prober {
public:
  /// The last outputs of `graph` are the next values of `stateInputs`.
  Prober(const rt::Graph &graph, const OutputComparer *comparer,
         std::vector<size_t> stateInputs)
      : graph(graph), comparer(comparer), stateInputs(std::move(stateInputs)) {}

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
                    bool isFirst, Runners &runners) const {
    PieceRunner &runner = runners.main;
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
      if (!probes[i].standIn &&
          !(run.continues && followOwnStates(probes[i], run, runners)))
        follow(probes[i], results[i], run, run.values, runner);
    return {};
  }

  /// The same for a decoder, whose layers are too large to keep at all
  /// precisions and to follow from each.
  Status probeSparingly(size_t layer, const PlanInputs &inputs,
                        std::span<LayerProbe> probes, const FloatRun &run,
                        bool isFirst, PieceRunner &runner) const {
    const rt::TensorId id = graph.layers[layer].outputs[0];
    const rt::Tensor &tensor = graph.tensors[id];
    const std::vector<float> expected =
        unpad(id, toFloats(tensor, run.values[id]), run);
    if (expected.empty())
      return {};
    const size_t width =
        tensor.shape.empty()
            ? 1
            : tensor.shape.back() -
                  std::ranges::count(run.padding[id].back(), true);
    if (isFirst)
      TUNE_TRY(prepareProbes(graph, layer, 1, inputs, probes));
    std::vector<std::vector<float>> results(probes.size());
    std::vector<double> noises(probes.size());
    for (size_t i = 0; i < probes.size(); ++i) {
      if (probes[i].standIn)
        continue;
      auto result = runner.runAlone(probes[i].piece, run.values);
      TUNE_TRY(result);
      std::vector<float> error = unpad(id, *result, run);
      std::ranges::transform(error, expected, error.begin(), std::minus());
      noises[i] = weighRows(error, expected, width);
      results[i] = std::move(*result);
    }
    // The last product is cheap to follow, and a softmax ignores what the
    // errors of a row have in common.
    const size_t noisiest = std::ranges::max_element(noises) - noises.begin();
    const bool followsAll = !feedsProduct[id] || noises[noisiest] == 0;
    const double before = probes[noisiest].noise;
    for (size_t i = 0; i < probes.size(); ++i) {
      LayerProbe &probe = probes[i];
      probe.signal +=
          static_cast<double>(expected.size()) / static_cast<double>(width);
      probe.noise +=
          probe.standIn ? noises[noisiest] * probe.noise / before : noises[i];
      if (isFirst && !followsAll && i != noisiest) {
        probe.standIn = noisiest;
        probe.piece.program.reset();
      }
      if (comparer && !probe.standIn)
        follow(probe, results[i], run, run.values, runner);
    }
    return {};
  }

private:
  std::vector<float> unpad(rt::TensorId id, std::span<const float> all,
                           const FloatRun &run) const {
    return hasPadding(run.padding[id])
               ? dropPadding(all, graph.tensors[id].shape, run.padding[id])
               : std::vector(all.begin(), all.end());
  }

  /// False if it has none, or the model fails on them.
  bool followOwnStates(LayerProbe &probe, const FloatRun &run,
                       Runners &runners) const {
    if (probe.states.empty())
      return false;
    std::vector<const void *> inputs;
    inputs.reserve(graph.inputs.size());
    for (const rt::Port &port : graph.inputs)
      inputs.push_back(run.values[port.tensor]);
    for (size_t i = 0; i < stateInputs.size(); ++i)
      inputs[stateInputs[i]] = probe.states[i].data();
    auto values = runners.stream->runAll(inputs, run.values.sizes);
    auto result =
        values ? runners.main.runAlone(probe.piece, *values) : values.error();
    if (!result)
      return false;
    removeOffsets(probe, *result);
    follow(probe, *result, run, *values, runners.main);
    return true;
  }

  void follow(LayerProbe &probe, std::span<const float> result,
              const FloatRun &run, const TensorValues &values,
              PieceRunner &runner) const {
    Result<TensorValues> outputs =
        runner.runChanged(values, probe.piece.output, result.data());
    PortBuffers states;
    for (size_t i = run.outputs.size(); outputs && i < outputs->size(); ++i) {
      const auto *bytes = static_cast<const std::byte *>((*outputs)[i]);
      states.emplace_back(
          bytes, bytes + graph.tensors[graph.outputs[i].tensor].byteSize());
    }
    // An output may lie in the states before.
    std::swap(states, probe.states);
    probe.errors.resize(run.outputs.size());
    for (size_t i = 0; i < run.outputs.size(); ++i) {
      rt::TensorId id = graph.outputs[i].tensor;
      // A change that makes the model fail, as by an index out of range, is as
      // bad as any can be.
      std::vector<float> actual =
          outputs ? toFloats(graph.tensors[id], (*outputs)[i])
                  : std::vector<float>(graph.tensors[id].size(), NAN);
      comparer->compareKept(i, run.outputs[i], actual, run.padding[id],
                            probe.errors[i]);
    }
  }

  const rt::Graph &graph;
  const OutputComparer *comparer;
  std::vector<size_t> stateInputs;
  std::vector<bool> feedsProduct = findProductFeeders(graph);
};

} // namespace

bool onlyMovesData(const rt::Layer &layer) {
  return integerResultOf(layer) == IntegerResult::SameAsInput;
}

Probes listProbes(const rt::Graph &graph, const Candidates &candidates,
                  ExportTarget target) {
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
    const bool isShared =
        use.roundingReaders.size() > 1 && !use.isReadPlain &&
        std::ranges::any_of(use.roundingReaders, [&](size_t reader) {
          return candidates[reader].contains(rt::Precision::QInt8);
        });
    if (!moves && candidates[i].contains(rt::Precision::QInt8) &&
        (isShared || roundsEveryResult(target)))
      probes[i].emplace_back();
  }
  return probes;
}

double estimateWork(const rt::Graph &graph, const Probes &probes) {
  // What an element and a call cost, in multiply-accumulates.
  constexpr int64_t perElement = 30, perCall = 20000;
  const size_t mostFollowed = rt::findLogits(graph) ? 1 : SIZE_MAX;
  double rest = 0, total = 0;
  for (size_t i = graph.layers.size(); i-- > 0;) {
    const rt::Layer &layer = graph.layers[i];
    rest += static_cast<double>(rt::countMacs(graph, layer) + perCall +
                                perElement *
                                    graph.tensors[layer.outputs[0]].size());
    total +=
        rest * static_cast<double>(std::min(probes[i].size(), mostFollowed));
  }
  return total;
}

Status runProbes(const SampleSet &set, const rt::Graph &judged,
                 std::span<const int64_t> samples,
                 std::span<const int64_t> biasSamples, const PlanInputs &inputs,
                 const OutputComparer *comparer, int jobs, Probes &probes) {
  rt::Graph graph = judged;
  std::vector<size_t> stateInputs;
  if (const rt::Graph &own = set.graph(set.entryOf(samples.front()));
      isStream(own))
    for (const rt::State &state : own.states) {
      stateInputs.push_back(*rt::findPort(own.inputs, state.input));
      graph.outputs.push_back(
          own.outputs[*rt::findPort(own.outputs, state.output)]);
    }
  const size_t count = graph.layers.size();
  const size_t threads = std::max<size_t>(
      std::min<size_t>(jobs > 0 ? jobs : countUsableCores(), count), 1);
  std::vector<Piece> layers(count);
  const std::vector<size_t> units = listUnits(graph);
  const bool isDecoder = set.holdsSequences();
  TUNE_TRY(
      forEachIndexOnThreads(count, threads, [&](size_t i, size_t) -> Status {
        if (units[i] == 0)
          return {};
        auto piece = Piece::prepare(extractPiece(graph, i, units[i]),
                                    externalInputs(graph, i, units[i]),
                                    graph.layers[i].outputs[0]);
        TUNE_TRY(piece);
        layers[i] = std::move(*piece);
        return isDecoder ? Status()
                         : prepareProbes(graph, i, units[i], inputs, probes[i]);
      }));
  // The last one keeps the float run, which all the others read.
  std::vector<Runners> runners;
  while (runners.size() <= threads) {
    Result<PieceRunner> runner = PieceRunner::create(graph, layers);
    TUNE_TRY(runner);
    runners.push_back({std::move(*runner)});
    if (stateInputs.empty())
      continue;
    Result<PieceRunner> second = PieceRunner::create(graph, layers);
    TUNE_TRY(second);
    runners.back().stream.emplace(std::move(*second));
  }
  auto reader = set.createReader();
  TUNE_TRY(reader);
  Ports ports(graph, graph.inputs);
  const Prober prober(graph, comparer, stateInputs);
  Progress progress("measuring sensitivity",
                    (biasSamples.size() + samples.size()) * count);
  auto runFloat = [&](int64_t sample) -> Result<FloatRun> {
    auto padding = set.read(**reader, sample, ports);
    TUNE_TRY(padding);
    Result<TensorValues> values =
        runners.back().main.runAll(ports.pointers, set.sizesOf(sample));
    if (!values)
      return makeError(set.name(), ": sample ", sample, ", ",
                       values.error().message);
    FloatRun run{std::move(*values), std::move(*padding)};
    for (size_t i = 0; comparer && i < judged.outputs.size(); ++i) {
      const rt::TensorId id = graph.outputs[i].tensor;
      comparer->keep(i, toFloats(graph.tensors[id], run.values[id]),
                     run.padding[id], run.outputs.emplace_back());
    }
    return run;
  };

  for (int64_t sample : isDecoder ? biasSamples.first(0) : biasSamples) {
    Result<FloatRun> run = runFloat(sample);
    TUNE_TRY(run);
    TUNE_TRY(
        forEachIndexOnThreads(count, threads, [&](size_t i, size_t thread) {
          Status status =
              probes[i].empty() || !hasWeights(graph.layers[i])
                  ? Status()
                  : prober.addOffsets(probes[i], *run, runners[thread].main);
          return status ? progress.advance() : status;
        }));
  }
  for (int64_t sample : samples) {
    Result<FloatRun> run = runFloat(sample);
    TUNE_TRY(run);
    run->continues = set.continuesStream(sample) &&
                     std::ranges::binary_search(samples, sample - 1);
    TUNE_TRY(
        forEachIndexOnThreads(count, threads, [&](size_t i, size_t thread) {
          Status status =
              probes[i].empty() ? Status()
              : isDecoder ? prober.probeSparingly(i, inputs, probes[i], *run,
                                                  probes[i][0].signal == 0,
                                                  runners[thread].main)
                          : prober.probeLayer(probes[i], *run,
                                              sample == samples.front(),
                                              runners[thread]);
          return status ? progress.advance() : status;
        }));
  }
  return {};
}

} // namespace tune::tuning
