//===- Auto.cpp - Choosing range estimators by trial ----------------------===//
//
// One method is chosen for the whole model, and then others are tried on each
// kind of tensor. Single tensors are not tried: any change rounds everything
// after it anew, and that chance outweighs what one tensor gains.
//
//===----------------------------------------------------------------------===//

#include "Auto.h"

#include "Trials.h"
#include "tune/Runtime/State.h"
#include "tune/Solver/RangeEstimator.h"
#include "tune/Support/Progress.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::tuning {
namespace {

constexpr const char *unclipped = "minmax";

/// From the most clipping to none. Squared error takes clipping too lightly,
/// since rounding errors cancel out in later sums and clipping errors do not.
constexpr const char *ladder[] = {"mse:clip-weight=0.25", "mse",
                                  "mse:clip-weight=4", "mse:clip-weight=16",
                                  unclipped};
/// What stands unless the samples speak against it. It came within 0.3 dB of
/// the best of these on ResNet-18, ResNet-50 and MiniLM.
constexpr const char *prior = ladder[2];
/// Methods that clip by other rules.
constexpr const char *others[] = {
    "histogram_percentile:min-percentile=0.01,max-percentile=99.99",
    "percentile:min-percentile=50,max-percentile=50", "entropy"};

/// With fewer samples a gain is chance, which other samples do not confirm.
constexpr size_t minGroups = 4;
constexpr size_t maxKinds = 6;
constexpr size_t peakSampleCount = 4;

double meanOf(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) /
         static_cast<double>(values.size());
}

/// The gain in dB, less its standard error: above 0 if it is hardly chance.
double findSureGain(const TrialScore &score, const TrialScore &over) {
  std::vector<double> gains(score.groups.size());
  std::ranges::transform(score.groups, over.groups, gains.begin(),
                         std::minus());
  double mean = meanOf(gains), count = static_cast<double>(gains.size());
  double squares = 0;
  for (double gain : gains)
    squares += (gain - mean) * (gain - mean);
  return mean - std::sqrt(squares / (count - 1) / count);
}

/// Mean error hardly notices when a few peaks are cut off.
bool losesPeaks(const TrialScore &score, const TrialScore &whole) {
  for (size_t i = 0; i < score.worstErrors.size(); ++i)
    if (score.worstErrors[i] > std::max(2 * whole.worstErrors[i], 0.05))
      return true;
  return false;
}

/// Tensors that share their parameters, and what goes on around them.
struct Family {
  std::set<std::string> names;
  std::string writer = "input";
  std::set<std::string> readers;
  bool isOutput = false;
  bool isRounded = false;
};

Result<std::vector<Family>> findFamilies(const rt::Graph &graph,
                                         const PlanInputs &inputs) {
  auto precisions = choosePlainPrecisions(graph, inputs);
  TUNE_TRY(precisions);
  std::vector<std::string> names = nameRangedTensors(graph);
  std::vector<Family> families(names.size());
  std::vector<size_t> heads(names.size());
  std::iota(heads.begin(), heads.end(), 0);
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const rt::Layer &layer = graph.layers[i];
    if (integerResultOf(layer) == IntegerResult::SameAsInput)
      heads[layer.outputs[0]] = heads[layer.inputs[0]];
    else
      families[layer.outputs[0]].writer = concat(
          layer.op.name(), " ",
          layer.op.activation() ? toString(layer.op.activation().kind) : "");
    for (size_t operand = 0; operand < layer.inputs.size(); ++operand) {
      if (layer.inputs[operand] == rt::noTensor ||
          !isStatic((*precisions)[i]) ||
          roleOf(layer, operand) != OperandRole::Activation)
        continue;
      Family &family = families[heads[layer.inputs[operand]]];
      family.isRounded = true;
      if (!hasWeights(layer) && !layer.op.info().rearranges)
        family.readers.emplace(layer.op.name());
    }
  }
  for (const rt::Port &port : graph.outputs)
    families[heads[port.tensor]].isOutput = true;
  for (size_t id = 0; id < names.size(); ++id)
    if (!names[id].empty())
      families[heads[id]].names.insert(names[id]);
  return families;
}

class Chooser {
public:
  Chooser(Entries entries, Estimates &estimates, const AutoOptions &options,
          RangeMethods &methods)
      : entries(entries), estimates(estimates), options(options),
        best(methods) {}

  Status choose(const SampleSet &set) {
    best.chosen = unclipped;
    TUNE_TRY(findKinds());
    if (kinds.empty())
      return {};
    Progress progress("choosing ranges", 2 + std::ssize(kinds));
    Result<RangeTrials> created = RangeTrials::create(
        entries, set, estimates,
        estimates.findPeakSamples(options.isSameData ? peakSampleCount : 0),
        options.jobs);
    TUNE_TRY(created);
    if (created->empty())
      return makeError(set.name(), ": no usable sample is left to try methods "
                                   "on; give more samples, or name a method");
    trials = &*created;
    TUNE_TRY(progress.advance());
    TUNE_TRY(chooseForAll());
    TUNE_TRY(progress.advance());
    for (const std::set<std::string> &kind : kinds) {
      if (kinds.size() > 1)
        TUNE_TRY(chooseFor(kind));
      TUNE_TRY(progress.advance());
    }
    std::erase_if(best.tensors, [&](const auto &tensor) {
      return tensor.second == best.chosen;
    });
    return {};
  }

private:
  Result<std::vector<PlanInputs>> makeInputs(const RangeMethods &methods) {
    Result<RangeMap> ranges = estimates.estimate(methods);
    TUNE_TRY(ranges);
    std::vector<PlanInputs> inputs(options.inputs.begin(),
                                   options.inputs.end());
    for (size_t i = 0; i < entries.size(); ++i)
      assignRanges(entries[i].graph, *ranges, inputs[i]);
    return inputs;
  }

  /// Sorts the tensors that int8 rounds by the layers around them. Outputs are
  /// never clipped: no trial shows the harm, as they are written in f32.
  Status findKinds() {
    auto inputs = makeInputs(best);
    TUNE_TRY(inputs);
    std::map<std::string, std::set<std::string>> byContext;
    for (size_t i = 0; i < entries.size(); ++i) {
      auto families = findFamilies(entries[i].graph, (*inputs)[i]);
      TUNE_TRY(families);
      for (const Family &family : *families) {
        std::string context = family.writer;
        for (const std::string &reader : family.readers)
          context += " " + reader;
        for (const std::string &name : family.names)
          if (family.isOutput)
            best.tensors.emplace(name, unclipped);
          else if (family.isRounded && !best.tensors.contains(name))
            byContext[context].insert(name);
      }
    }
    for (auto &[context, names] : byContext)
      kinds.push_back(std::move(names));
    std::ranges::sort(kinds, [](const auto &first, const auto &second) {
      return first.size() != second.size() ? first.size() > second.size()
                                           : first < second;
    });
    while (kinds.size() > maxKinds) {
      kinds[maxKinds - 1].merge(kinds.back());
      kinds.pop_back();
    }
    return {};
  }

  Result<TrialScore> score(const RangeMethods &methods) {
    auto inputs = makeInputs(methods);
    TUNE_TRY(inputs);
    // Methods often agree.
    Ranges all;
    for (const PlanInputs &entry : *inputs)
      all.insert(all.end(), entry.ranges.begin(), entry.ranges.end());
    for (const auto &[ranges, known] : scores)
      if (ranges == all)
        return known;
    Result<TrialScore> measured = trials->run(*inputs);
    TUNE_TRY(measured);
    scores.emplace_back(std::move(all), *measured);
    return measured;
  }

  /// Takes the candidate that is the most surely better than `best`, if any is.
  Status takeBest(std::span<const RangeMethods> candidates) {
    Result<TrialScore> standing = score(best);
    TUNE_TRY(standing);
    if (standing->groups.size() < minGroups)
      return {};
    double most = 0;
    for (const RangeMethods &candidate : candidates) {
      Result<TrialScore> found = score(candidate);
      TUNE_TRY(found);
      double gain = findSureGain(*found, *standing);
      if (gain > most && !losesPeaks(*found, whole)) {
        most = gain;
        best = candidate;
      }
    }
    return {};
  }

  Status chooseForAll() {
    auto with = [&](const char *method) {
      RangeMethods methods = best;
      methods.chosen = method;
      return methods;
    };
    Result<TrialScore> ofWhole = score(with(unclipped));
    TUNE_TRY(ofWhole);
    whole = *ofWhole;
    Result<TrialScore> ofPrior = score(with(prior));
    TUNE_TRY(ofPrior);
    best.chosen = losesPeaks(*ofPrior, whole) ? unclipped : prior;

    std::vector<RangeMethods> candidates;
    std::ranges::transform(ladder, std::back_inserter(candidates), with);
    std::ranges::transform(others, std::back_inserter(candidates), with);
    return takeBest(candidates);
  }

  Status chooseFor(const std::set<std::string> &kind) {
    std::vector<RangeMethods> candidates;
    for (const char *method : {ladder[1], prior, unclipped}) {
      RangeMethods &methods = candidates.emplace_back(best);
      for (const std::string &name : kind)
        methods.tensors[name] = method;
    }
    return takeBest(candidates);
  }

  Entries entries;
  Estimates &estimates;
  const AutoOptions &options;
  RangeMethods &best;
  /// Sets of tensor names, the largest first.
  std::vector<std::set<std::string>> kinds;
  const RangeTrials *trials = nullptr;
  /// The score when nothing is clipped.
  TrialScore whole;
  std::vector<std::pair<Ranges, TrialScore>> scores;
};

} // namespace

std::string adaptMethod(const std::string &method, Entries entries) {
  return method == solver::autoMethod && rt::findLogits(entries.front().graph)
             ? unclipped
             : method;
}

Status chooseMethods(Entries entries, const SampleSet &set,
                     Estimates &estimates, const AutoOptions &options,
                     RangeMethods &methods) {
  return Chooser(entries, estimates, options, methods).choose(set);
}

} // namespace tune::tuning
