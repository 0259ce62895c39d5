//===- Sensitivity.cpp - What each layer adds to the error ----------------===//

#include "Sensitivity.h"

#include "Probes.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

constexpr int64_t mostSamples = 32;
constexpr int64_t fewestSamples = 2;
constexpr int64_t localSamples = 8;
constexpr int64_t mostBiasSamples = 16;
/// With fewer, the mean would take much of the noise with it.
constexpr size_t fewestBiasSamples = 4;
/// In multiply-accumulates: about half a minute of one core.
constexpr double affordableWork = 1e12;
/// A decoder's are large, and the first tokens of a few sequences stand for
/// all.
constexpr double affordableDecoderWork = 3e12;
constexpr int64_t fewestSequences = 4, fewestTokens = 16, mostTokens = 256;
/// A stream's small layers take far longer than their products do.
constexpr double affordableStreamWork = 1e11;
constexpr int64_t fewestSteps = 8, mostSteps = 256;
/// These stand for an infinite error, and keep sums finite.
constexpr double mostNoise = 1e6;
constexpr double mostError = 1e30;

double relativeNoise(const solver::OutputError &error) {
  return std::min(std::pow(10, -error.sqnr() / 10), mostNoise);
}

double squaredError(const solver::OutputError &error) {
  // This way round, a NaN gives the bound.
  return std::pow(std::min(mostError, error.meanAbsoluteError()), 2);
}

/// Averages what the entry points measured, by the names of their layers.
class Collector {
public:
  explicit Collector(const rt::Graph &lead)
      : lead(lead), samples(lead.layers.size()), result{{}, NoiseModel(lead)} {
    for (size_t i = 0; i < lead.layers.size(); ++i)
      byName[sharedName(lead.layers[i])] = i;
    const size_t outputs = withoutStateOutputs(lead).outputs.size();
    for (size_t i = 0; i < outputs; ++i)
      result.quantities.try_emplace({i, ""}, lead);
    result.absolute.assign(outputs, NoiseModel(lead));
    result.divergences = result.absolute;
  }

  void add(const rt::Graph &graph, const Probes &probes, size_t count) {
    for (size_t i = 0; i < probes.size(); ++i) {
      auto found = byName.find(sharedName(graph.layers[i]));
      if (found == byName.end())
        continue;
      size_t layer = found->second;
      samples[layer] += count;
      double weight = static_cast<double>(count) / samples[layer];
      for (const LayerProbe &probe : probes[i])
        add(layer, probe, probes[i], weight);
    }
  }

  /// A layer that no sample ran, or that changed nothing that could be seen,
  /// still has to rank somewhere: it gets a small share by its own error.
  Sensitivity finish(const Candidates &candidates) {
    for (size_t i = 0; i < samples.size(); ++i)
      for (rt::Precision precision : candidates[i].members())
        if (samples[i] == 0 && precision != rt::Precision::F32)
          result.local.layers[i][precision] = 1;
    double local = total(result.local);
    auto fillIn = [&](NoiseModel &model) {
      if (double measured = total(model); local > 0)
        model.add(result.local,
                  (measured > 0 ? 1e-4 * std::min(measured, 1e-2) : 1e-12) /
                      local);
    };
    for (auto &[quantity, model] : result.quantities)
      fillIn(model);
    std::ranges::for_each(result.absolute, fillIn);
    std::ranges::for_each(result.divergences, fillIn);
    return std::move(result);
  }

private:
  static double total(const NoiseModel &model) {
    double sum = 0;
    for (const auto &layer : model.layers)
      for (auto [precision, share] : layer)
        sum += share;
    return sum;
  }

  void add(size_t layer, const LayerProbe &probe,
           std::span<const LayerProbe> all, double weight) {
    auto note = [&](NoiseModel &model, double noise) {
      double &mean = probe.precision && !(isStatic(*probe.precision) &&
                                          onlyMovesData(lead.layers[layer]))
                         ? model.layers[layer][*probe.precision]
                         : model.widenings[lead.layers[layer].outputs[0]];
      mean += weight * (noise - mean);
    };
    note(result.local,
         probe.noise > 0 ? std::min(probe.noise / probe.signal, 1.0) : 0);
    const LayerProbe &run = probe.standIn ? all[*probe.standIn] : probe;
    double scale = probe.standIn ? probe.noise / run.noise : 1;
    for (size_t output = 0; output < run.errors.size(); ++output) {
      auto noteAt = [&](const std::string &part,
                        const solver::OutputError &error) {
        note(result.quantities.try_emplace({output, part}, lead).first->second,
             scale * relativeNoise(error));
      };
      noteAt("", run.errors[output]);
      for (const auto &[name, error] : run.errors[output].parts())
        noteAt(name, error);
      note(result.absolute[output], scale * squaredError(run.errors[output]));
      if (const auto nats = run.errors[output].klDivergence())
        note(result.divergences[output],
             scale * std::min(nats->value, mostNoise));
    }
  }

  const rt::Graph &lead;
  std::map<std::string, size_t> byName;
  /// For each layer, how many have run it.
  std::vector<double> samples;
  Sensitivity result;
};

/// The length to cut a decoder's sequences to.
int64_t countAffordableTokens(const SampleSet &set, const Probes &probes) {
  const size_t entry = set.entryOf(0);
  int64_t longest = 1;
  for (int64_t sample = 0; sample < set.count(); ++sample)
    longest = std::max(longest, set.countTokens(sample));
  const double tokens =
      static_cast<double>(longest) * affordableDecoderWork /
      (fewestSequences * estimateWork(set.graph(entry), probes) + 1);
  return std::llround(std::clamp<double>(tokens, fewestTokens, mostTokens));
}

/// With no references, it measures local errors alone.
Result<Sensitivity> measure(const SearchProblem &problem,
                            std::span<const Reference> references,
                            bool addsSearched, bool measuresDivergence) {
  bool hasData = !problem.data.empty();
  const data::Samples &data = hasData ? problem.data : problem.validation;
  auto set = SampleSet::open(problem.entries, data);
  TUNE_TRY(set);
  std::vector<Probes> probes;
  probes.reserve(problem.entries.size());
  for (size_t i = 0; i < problem.entries.size(); ++i)
    probes.push_back(listProbes(problem.entries[i].graph,
                                problem.facts[i].candidates,
                                problem.facts[i].inputs.target));
  const bool isDecoder = set->holdsSequences();
  if (isDecoder) {
    set = SampleSet::open(problem.entries, data,
                          countAffordableTokens(*set, probes.back()));
    TUNE_TRY(set);
  }
  const double affordable = isDecoder ? affordableDecoderWork : affordableWork;
  auto pick = [&](int64_t most) {
    return hasData ? set->pick(most)
                   : set->pickHeldOut(SampleUse::Search, true, most);
  };
  double work = 0;
  std::vector<int64_t> picked = pick(mostSamples);
  for (int64_t sample : picked)
    work += estimateWork(set->graph(set->entryOf(sample)),
                         probes[set->entryOf(sample)]);
  if (references.empty())
    picked = pick(localSamples);
  else if (work > affordable)
    picked = pick(std::max<int64_t>(
        std::llround(static_cast<double>(picked.size()) * affordable / work),
        fewestSamples));

  // Error builds up in a state, so it takes steps that follow each other.
  if (!references.empty() && isStream(problem.leadGraph())) {
    const auto steps = std::llround(std::clamp<double>(
        static_cast<double>(picked.size()) * affordableStreamWork / (work + 1),
        fewestSteps, mostSteps));
    picked = pick(INT64_MAX);
    picked.erase(picked.begin(),
                 picked.begin() +
                     std::max<int64_t>(std::ssize(picked) - steps, 0) / 2);
    picked.resize(std::min<int64_t>(std::ssize(picked), steps));
  } else if (addsSearched && hasData && problem.validation.empty() &&
             problem.entries.front().holdOut.searched > 0) {
    std::vector<int64_t> searched =
        set->pickHeldOut(SampleUse::Search, false, std::ssize(picked));
    picked = pick(std::ssize(picked) - std::ssize(searched));
    picked.insert(picked.end(), searched.begin(), searched.end());
    std::ranges::sort(picked);
  }

  std::vector<int64_t> pickedForBias;
  if (!references.empty() && problem.correctsBias && problem.correctsBias())
    pickedForBias = pick(mostBiasSamples);

  Collector collector(problem.leadGraph());
  for (size_t i = 0; i < problem.entries.size(); ++i) {
    std::vector<int64_t> samples = picked, biasSamples = pickedForBias;
    auto isOthers = [&](int64_t sample) { return set->entryOf(sample) != i; };
    std::erase_if(samples, isOthers);
    std::erase_if(biasSamples, isOthers);
    if (samples.empty())
      continue;
    if (biasSamples.size() < fewestBiasSamples)
      biasSamples.clear();
    const JudgedGraph judged = exposeStandIns(set->graph(i));
    std::optional<OutputComparer> comparer;
    // A decoder's references are of longer sequences.
    if (!references.empty()) {
      comparer.emplace(judged, isDecoder ? std::span<const float>()
                                         : references[i].outputs);
      comparer->measuresDivergence = measuresDivergence;
    }
    // Each entry point's packed weights go before the next one's come.
    Probes own = std::move(probes[i]);
    TUNE_TRY(runProbes(*set, judged.graph, samples, biasSamples,
                       problem.facts[i].inputs, comparer ? &*comparer : nullptr,
                       problem.jobs, own));
    for (std::vector<LayerProbe> &layer : own)
      for (LayerProbe &probe : layer)
        if (!probe.errors.empty())
          probe.errors = comparer->conclude(std::move(probe.errors));
    collector.add(judged.graph, own, samples.size());
  }
  return collector.finish(problem.lead().candidates);
}

} // namespace

const NoiseModel &Sensitivity::of(const Quantity &quantity) const {
  auto found = quantities.find(quantity);
  return found != quantities.end() ? found->second
                                   : quantities.at({quantity.first, ""});
}

std::map<std::string, std::map<rt::Precision, double>>
Sensitivity::listDecibels(const rt::Graph &graph) const {
  std::map<std::string, std::map<rt::Precision, double>> all;
  for (const auto &[quantity, model] : quantities) {
    for (size_t i = 0; i < graph.layers.size(); ++i) {
      const rt::Layer &layer = graph.layers[i];
      std::map<rt::Precision, double> shares = model.layers[i];
      if (double share = model.widenings[layer.outputs[0]];
          share > 0 && onlyMovesData(layer))
        shares[rt::Precision::QInt8] = share;
      for (auto [precision, share] : shares) {
        double &worst = all[sharedName(layer)]
                            .try_emplace(precision, INFINITY)
                            .first->second;
        worst = std::min(worst, -10 * std::log10(share));
      }
    }
  }
  return all;
}

Result<Sensitivity> measureSensitivity(const SearchProblem &problem,
                                       std::span<const Reference> references,
                                       bool addsSearched,
                                       bool measuresDivergence) {
  return measure(problem, references, addsSearched, measuresDivergence);
}

Result<NoiseModel> measureLocalNoise(const SearchProblem &problem) {
  Result<Sensitivity> sensitivity = measure(problem, {}, false, false);
  TUNE_TRY(sensitivity);
  return std::move(sensitivity->local);
}

} // namespace tune::tuning
