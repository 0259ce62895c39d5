//===- RangeSupport.cpp - Ranges that the samples cannot vouch for --------===//

#include "tune/Tuning/RangeSupport.h"

#include "../SampleRunner.h"
#include "Outrun.h"
#include "tune/Tuning/HeldOut.h"
#include "tune/Tuning/Masks.h"

#include <algorithm>
#include <ranges>

namespace tune::tuning {
namespace {

/// Such as an attention mask of ones, which is what it will be in use.
bool holdsFlags(const rt::Tensor &tensor, const void *data) {
  return tensor.type != rt::ElementType::F32 &&
         std::ranges::all_of(toFloats(tensor, data), [](float value) {
           return value == 0 || value == 1;
         });
}

/// For each tensor, whether one of `marks` is or follows from it.
std::vector<bool> markSources(const rt::Graph &graph, std::vector<bool> marks) {
  for (const rt::Layer &layer : std::views::reverse(graph.layers))
    for (rt::TensorId id : layer.inputs)
      if (id != rt::noTensor && marks[layer.outputs[0]])
        marks[id] = true;
  return marks;
}

/// For each tensor, whether its values depend on those of an input. An index
/// only picks from a table, and a mask only hides scores.
std::vector<bool> markValuesFrom(const rt::Graph &graph, size_t input) {
  std::vector<bool> marks(graph.tensors.size());
  marks[graph.inputs[input].tensor] = true;
  const std::vector<bool> masks = findMasks(graph);
  for (const rt::Layer &layer : graph.layers)
    for (size_t i = 0; i < layer.inputs.size(); ++i)
      if (rt::TensorId id = layer.inputs[i];
          id != rt::noTensor && marks[id] && !masks[id] &&
          roleOf(layer, i) != rt::OperandRole::Plain)
        marks[layer.outputs[0]] = true;
  return marks;
}

/// Takes precisions out of a problem's candidates, and keeps the account.
class Withholder {
public:
  explicit Withholder(SearchProblem &problem) : problem(problem) {}

  /// `isUnsupported(entry, tensor, type)` says whether a tensor must not be
  /// read in an integer type. It gives the name to blame, or nothing.
  template <typename Test>
  void withhold(WithheldRanges::Cause cause, Test isUnsupported) {
    for (size_t entry = 0; entry < problem.entries.size(); ++entry) {
      const rt::Graph &graph = problem.entries[entry].graph;
      for (size_t i = 0; i < graph.layers.size(); ++i) {
        const rt::Layer &layer = graph.layers[i];
        LayerCandidates &open = problem.facts[entry].candidates[i];
        for (rt::Precision precision : open.members())
          for (size_t k = 0; k < layer.inputs.size(); ++k)
            if (const rt::TensorId id = layer.inputs[k];
                isStatic(precision) && open.hasNonStatic() &&
                id != rt::noTensor && !graph.tensors[id].isConstant() &&
                roleOf(layer, k) == rt::OperandRole::Activation)
              if (std::optional<std::string> name =
                      isUnsupported(entry, id, rt::activationType(precision)))
                take(cause, *name, layer, precision, open);
      }
    }
  }

  bool hasAnyLeft() const {
    return std::ranges::any_of(problem.facts, [](const SearchEntry &entry) {
      return std::ranges::any_of(entry.candidates, [](const auto &open) {
        return open.hasStatic() && open.hasNonStatic();
      });
    });
  }

  std::vector<WithheldRanges> account;

private:
  void take(WithheldRanges::Cause cause, const std::string &name,
            const rt::Layer &layer, rt::Precision precision,
            LayerCandidates &open) {
    open.erase(precision);
    if (open.members() == std::vector{rt::Precision::F32})
      open.floatReason = withholdingReasons[cause];
    if (account.empty() || account.back().cause != cause)
      account.push_back({cause, name});
    account.back().layers += counted.emplace(cause, sharedName(layer)).second;
  }

  SearchProblem &problem;
  std::set<std::pair<WithheldRanges::Cause, std::string>> counted;
};

/// Blames `name` for the tensors that `mark` gives for each entry point.
template <typename Mark>
void withholdMarked(Withholder &withholder, WithheldRanges::Cause cause,
                    const std::string &name, size_t entries, Mark mark) {
  std::vector<std::vector<bool>> marks;
  for (size_t entry = 0; entry < entries; ++entry)
    marks.push_back(mark(entry));
  withholder.withhold(
      cause, [&](size_t entry, rt::TensorId id, rt::ElementType) {
        return marks[entry][id] ? std::optional(name) : std::nullopt;
      });
}

/// The layers that also feed an output that fires have seen events.
void withholdSilent(Withholder &withholder, const RangeSurvey &survey) {
  std::vector<RareEvents::Finding> findings;
  for (const RareEvents &output : survey.outputs)
    findings.push_back(output.conclude());
  const JudgedGraph &lead = survey.judged.back();
  for (size_t i = 0; i < findings.size(); ++i) {
    if (findings[i] != RareEvents::Silent)
      continue;
    size_t blamed = i;
    for (size_t own = 0; own < lead.standIns.size(); ++own)
      if (std::ranges::count(lead.standIns[own], i) != 0)
        blamed = own;
    withholdMarked(withholder, WithheldRanges::SilentOutput,
                   lead.graph.outputs[blamed].name, survey.judged.size(),
                   [&](size_t entry) {
                     const rt::Graph &graph = survey.judged[entry].graph;
                     std::vector<bool> silent(graph.tensors.size()),
                         firing = silent;
                     for (size_t k = 0; k < graph.outputs.size(); ++k) {
                       const rt::TensorId id = graph.outputs[k].tensor;
                       silent[id] = silent[id] || k == blamed;
                       firing[id] = k < findings.size() &&
                                    findings[k] == RareEvents::Fires;
                     }
                     silent = markSources(graph, std::move(silent));
                     firing = markSources(graph, std::move(firing));
                     for (size_t id = 0; id < silent.size(); ++id)
                       silent[id] = silent[id] && !firing[id];
                     return silent;
                   });
  }
}

} // namespace

Result<std::vector<size_t>> findConstantInputs(Entries entries,
                                               const std::string &data) {
  Result<SampleSet> set = SampleSet::open(entries, data);
  TUNE_TRY(set);
  auto reader = set->createReader();
  TUNE_TRY(reader);
  const std::vector<int64_t> samples = set->pick(mostSurveyed);
  const rt::Graph &lead = entries.back().graph;
  std::vector<size_t> constant;
  std::vector<bool> varies(lead.inputs.size(), samples.size() < 2);
  std::vector<std::vector<float>> first(lead.inputs.size());
  for (size_t k = 0; k < samples.size() && std::ranges::count(varies, false);
       ++k) {
    const rt::Graph &graph = set->graph(set->entryOf(samples[k]));
    Ports ports(graph, graph.inputs);
    auto padding = set->read(**reader, samples[k], ports);
    TUNE_TRY(padding);
    for (size_t i = 0; i < varies.size(); ++i) {
      const rt::TensorId id = graph.inputs[i].tensor;
      const rt::Tensor &tensor = graph.tensors[id];
      std::vector<float> values = dropPadding(
          toFloats(tensor, ports.pointers[i]), tensor.shape, (*padding)[id]);
      // One value throughout is the same at any length.
      if (std::ranges::adjacent_find(values, std::not_equal_to()) ==
          values.end())
        values.resize(1, values.empty() ? 0 : values.front());
      varies[i] = varies[i] || (k > 0 && values != first[i]) ||
                  holdsFlags(tensor, ports.pointers[i]);
      if (k == 0)
        first[i] = std::move(values);
    }
  }
  const std::vector<bool> masks = findMasks(lead);
  for (size_t i = 0; i < varies.size(); ++i) {
    if (varies[i] || masks[lead.inputs[i].tensor])
      continue;
    const std::vector<bool> marks = markValuesFrom(lead, i);
    if (std::ranges::any_of(lead.layers, [&](const rt::Layer &layer) {
          return isHeavy(layer) && marks[layer.outputs[0]];
        }))
      constant.push_back(i);
  }
  return constant;
}

Result<std::vector<WithheldRanges>> withholdRanges(SearchProblem &problem,
                                                   const Budget &budget) {
  Withholder withholder(problem);
  if (!withholder.hasAnyLeft())
    return std::move(withholder.account);
  auto counts =
      countSamples(problem.entries, problem.data, problem.validation, false);
  TUNE_TRY(counts);
  if (budget.byDefault &&
      counts->calibration + counts->validation < fewestSamplesForRanges) {
    withholder.withhold(WithheldRanges::FewSamples,
                        [](size_t, rt::TensorId, rt::ElementType) {
                          return std::optional(std::string());
                        });
    return std::move(withholder.account);
  }

  auto constant = findConstantInputs(problem.entries, problem.data.empty()
                                                          ? problem.validation
                                                          : problem.data);
  TUNE_TRY(constant);
  for (size_t input : *constant)
    withholdMarked(withholder, WithheldRanges::ConstantInput,
                   problem.leadGraph().inputs[input].name,
                   problem.entries.size(), [&](size_t entry) {
                     return markValuesFrom(problem.entries[entry].graph, input);
                   });
  if (!withholder.hasAnyLeft())
    return std::move(withholder.account);

  Result<RangeSurvey> survey = surveyRanges(problem);
  TUNE_TRY(survey);
  withholdSilent(withholder, *survey);
  auto outrun = findOutrun(problem, *survey, budget);
  TUNE_TRY(outrun);
  withholder.withhold(WithheldRanges::Outrun, [&](size_t entry, rt::TensorId id,
                                                  rt::ElementType type) {
    const std::string &name = survey->names[entry][id];
    return outrun->contains({name, type}) ? std::optional(name) : std::nullopt;
  });
  return std::move(withholder.account);
}

} // namespace tune::tuning
