//===- Smooth.cpp - Moving outlier channels into weights ------------------===//

#include "Scales.h"
#include "tune/Tuning/Plan/PrecisionSet.h"

#include <algorithm>

namespace tune::recovery {
namespace {

/// The share of its readers' noise that a multiplication may leave. It costs
/// time, so it must do more than a change of constants.
constexpr double worthALayer = 0.7;

/// The layers that write an attention's query and key, and serve nothing else.
struct ScorePair {
  std::string query;
  std::string key;

  bool operator==(const ScorePair &) const = default;
};

std::vector<ScorePair> findScorePairs(const rt::Graph &graph) {
  tuning::Dataflow flow = tuning::analyzeDataflow(graph);
  auto findWriter = [&](const rt::Layer &reader, size_t operand) {
    rt::TensorId id = reader.inputs[operand];
    if (!flow[id].writer || flow[id].isOutput || flow[id].readers.size() != 1 ||
        std::ranges::count(reader.inputs, id) != 1)
      return std::string();
    const rt::Layer &writer = graph.layers[*flow[id].writer];
    bool isLinear = tuning::hasWeights(writer) && !writer.op.activation() &&
                    writer.inputs[Residual] == rt::noTensor &&
                    hasConstantParameters(graph, writer);
    return isLinear ? tuning::sharedName(writer) : std::string();
  };
  std::vector<ScorePair> pairs;
  for (const rt::Layer &layer : graph.layers) {
    if (!layer.op.is(OpKind::Attention))
      continue;
    ScorePair pair{findWriter(layer, 0), findWriter(layer, 1)};
    if (!pair.query.empty() && !pair.key.empty())
      pairs.push_back(std::move(pair));
  }
  return pairs;
}

/// Those that hold in every entry point.
std::vector<ScorePair> findScorePairs(tuning::Entries entries) {
  std::vector<ScorePair> pairs = findScorePairs(entries.front().graph);
  for (const tuning::Entry &entry : entries.subspan(1)) {
    std::vector<ScorePair> own = findScorePairs(entry.graph);
    std::erase_if(pairs, [&](const ScorePair &pair) {
      return std::ranges::count(own, pair) == 0;
    });
  }
  return pairs;
}

/// Scores stay the same if a channel of the query grows as that of the key
/// shrinks. Shifting the key adds the same to all scores of a query, which the
/// softmax ignores.
void balanceScores(const Survey &survey, const ScorePair &pair,
                   Rescaling &rescaling) {
  if (!survey.statistics.contains(pair.query) ||
      !survey.statistics.contains(pair.key))
    return;
  const Channels &queries = survey.statistics.at(pair.query).all;
  const Channels &keys = survey.statistics.at(pair.key).all;
  auto predict = [&](const Affine &query, const Affine &key) {
    const double queryStep = stepOf(queries, query);
    const double keyStep = stepOf(keys, key);
    double noise = 0;
    for (size_t c = 0; c < keys.size(); ++c)
      noise += std::pow(queryStep * query.scale(c), 2) * keys[c].variance() +
               std::pow(keyStep * key.scale(c), 2) * queries[c].energy();
    return noise;
  };

  double least = 0.9 * predict({}, {});
  for (double alpha : {0.0, 0.25, 0.5}) {
    Affine query, key;
    for (size_t c = 0; c < keys.size(); ++c) {
      double ratio = std::max(queries[c].max, -queries[c].min) /
                     (double{keys[c].max} - keys[c].min) * 2;
      ratio = std::isnormal(ratio) ? std::clamp(ratio, 1e-3, 1e3) : 1;
      query.scales.push_back(static_cast<float>(std::pow(ratio, alpha)));
      key.scales.push_back(1 / query.scales.back());
      key.shifts.push_back(keys[c].min / 2 + keys[c].max / 2);
    }
    if (double noise = predict(query, key); noise < least) {
      least = noise;
      rescaling.set({.tensors = {pair.query}, .writers = {pair.query}}, query);
      rescaling.set({.tensors = {pair.key}, .writers = {pair.key}}, key);
    }
  }
}

/// The tensors that are rounded for matmuls alone and are in none of `groups`,
/// each as a group with no writers.
std::vector<Group> findLoneInputs(const Model &model,
                                  std::span<const Group> groups) {
  std::set<std::string> excluded;
  for (const Group &group : groups)
    excluded.insert(group.tensors.begin(), group.tensors.end());
  std::set<std::string> layerNames;
  std::map<std::string, Group> byTensor;
  for (size_t entry = 0; entry < model.entries.size(); ++entry) {
    const rt::Graph &graph = model.entries[entry].graph;
    std::vector<std::string> names = nameTensors(graph);
    for (size_t i = 0; i < graph.layers.size(); ++i) {
      const rt::Layer &layer = graph.layers[i];
      layerNames.insert(layer.name);
      if (!tuning::isStatic(model.precisions[entry][i]))
        continue;
      // What was rounded before the multiplication stays rounded.
      if (tuning::integerResultOf(layer) == IntegerResult::SameAsInput)
        excluded.insert(names[layer.outputs[0]]);
      for (size_t operand = 0; operand < layer.inputs.size(); ++operand) {
        rt::TensorId id = layer.inputs[operand];
        if (id == rt::noTensor || graph.tensors[id].isConstant())
          continue;
        if (!layer.op.is(OpKind::MatMul) || operand != Input) {
          excluded.insert(names[id]);
          continue;
        }
        Group &group = byTensor[names[id]];
        group.rounded = {names[id]};
        group.readers.insert(tuning::sharedName(layer));
        group.channels = countChannels(graph.tensors[id]);
        group.canShift = false;
      }
    }
  }
  std::vector<Group> lone;
  std::set<std::string> readers;
  for (auto &[name, group] : byTensor) {
    // A matmul may read another tensor in another entry point.
    for (const std::string &reader : group.readers)
      if (!readers.insert(reader).second)
        return {};
    if (!excluded.contains(name) &&
        layerNames.insert(nameMultiplication(name)).second)
      lone.push_back(std::move(group));
  }
  return lone;
}

/// A recipe lacks the multiplications that were pruned. Those are made again,
/// since adding and pruning one leaves its mark on the last bits of weights.
bool isReplayed(const std::map<std::string, rt::Precision> &recipe,
                const Group &group, bool isWorthIt) {
  auto needsNone = [&](const std::string &reader) {
    auto found = recipe.find(ownName(reader));
    return found != recipe.end() && !tuning::isStatic(found->second);
  };
  return recipe.contains(nameMultiplication(*group.rounded.begin())) ||
         (isWorthIt && std::ranges::all_of(group.readers, needsNone));
}

} // namespace

Outcome smooth(const Model &model, const Options &options) {
  std::vector<Group> groups = findGroups(model.entries);
  std::vector<Group> loneInputs = findLoneInputs(model, groups);
  std::erase_if(groups,
                [](const Group &group) { return !group.isOfTransformer; });
  std::vector<ScorePair> pairs = findScorePairs(model.entries);
  auto isGiven = [&](const Group &group) {
    return hasGivenRange(group, options);
  };
  std::erase_if(groups, isGiven);
  std::erase_if(loneInputs, isGiven);
  std::erase_if(pairs, [&](const ScorePair &pair) {
    return isGiven({.tensors = {pair.query, pair.key}});
  });
  if (groups.empty() && loneInputs.empty() && pairs.empty())
    return std::optional<Model>();
  Result<Survey> survey = Survey::make(model, options, "smoothing");
  TUNE_TRY(survey);

  Rescaling rescaling;
  for (const ScorePair &pair : pairs)
    balanceScores(*survey, pair, rescaling);
  chooseScales(*survey, groups, rescaling);
  // Each is judged apart from the others, so that a recipe can leave any out.
  const Rescaling folded = rescaling;
  for (const Group &group : loneInputs) {
    std::optional<Choice> choice = chooseScales(*survey, group, folded);
    bool isWorthIt = choice && choice->after < worthALayer * choice->before;
    if (!(options.recipe ? isReplayed(*options.recipe, group, isWorthIt)
                         : isWorthIt))
      continue;
    rescaling.set(group, choice
                             ? choice->affine
                             : Affine{std::vector<float>(group.channels, 1)});
    rescaling.multiplied.insert(group.readers.begin(), group.readers.end());
  }
  return rescale(model, rescaling, options);
}

} // namespace tune::recovery
