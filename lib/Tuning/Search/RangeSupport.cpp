//===- RangeSupport.cpp - Ranges that the samples cannot vouch for --------===//

#include "tune/Tuning/Search/RangeSupport.h"

#include "Outrun.h"
#include "tune/Runtime/BatchAxis.h"
#include "tune/Runtime/State.h"
#include "tune/Tuning/Analysis/Masks.h"
#include "tune/Tuning/Calibration/TensorNames.h"
#include "tune/Tuning/Evaluation/FindState.h"
#include "tune/Tuning/Evaluation/HeldOut.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <ranges>

namespace tune::tuning {
namespace {

/// Such as an attention mask of ones, which is what it will be in use. Integer
/// zeros alone may as well be a state.
bool holdsFlags(const rt::Tensor &tensor, std::span<const float> values) {
  return tensor.type == rt::ElementType::Bool ||
         (tensor.type != rt::ElementType::F32 && !values.empty() &&
          std::ranges::min(values) >= 0 && std::ranges::max(values) == 1);
}

/// The items in each sample, if the first input has a batch axis.
int64_t countItems(const rt::Graph &graph) {
  if (graph.inputs.empty())
    return 1;
  const rt::Shape &shape = graph.tensors[graph.inputs.front().tensor].shape;
  return shape.size() > 1 && rt::traceBatch(graph, 0) ? shape.front() : 1;
}

/// For each tensor, whether one of `marks` is or follows from it.
std::vector<bool> markSources(const rt::Graph &graph, std::vector<bool> marks) {
  for (const rt::Layer &layer : std::views::reverse(graph.layers))
    for (rt::TensorId id : layer.inputs)
      if (id != rt::noTensor && anyResult(marks, layer))
        marks[id] = true;
  return marks;
}

/// For each tensor, whether a state's next value is or follows from it.
std::vector<bool> markSources(const rt::Graph &graph, const rt::State &state) {
  std::vector<bool> marks(graph.tensors.size());
  marks[graph.outputs[*rt::findPort(graph.outputs, state.output)].tensor] =
      true;
  return markSources(graph, std::move(marks));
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
          roleOf(layer, i) != OperandRole::Plain)
        setResults(marks, layer, true);
  return marks;
}

/// Takes static precisions out of a problem's candidates, and keeps the
/// account.
class Withholder {
public:
  explicit Withholder(SearchProblem &problem) : problem(problem) {}

  /// `mark` says for an entry point which tensors must not be rounded. The
  /// account blames `name`, or for Outrun the first of those.
  void withhold(WithheldRanges::Cause cause, const std::string &name,
                const std::function<std::vector<bool>(size_t entry)> &mark,
                bool sparesI16 = false) {
    for (size_t entry = 0; entry < problem.entries.size(); ++entry) {
      const rt::Graph &graph = problem.entries[entry].graph;
      const Dataflow flow = analyzeDataflow(graph);
      const std::vector<bool> marks = mark(entry);
      const std::vector<std::string> names = nameTensors(graph);
      for (size_t id = 0; id < marks.size(); ++id)
        for (size_t reader : flow[id].roundingReaders)
          if (marks[id] && !graph.tensors[id].isConstant())
            take(cause, cause == WithheldRanges::Outrun ? names[id] : name,
                 graph.layers[reader], problem.facts[entry].candidates[reader],
                 sparesI16);
    }
  }

  /// Leaves f32 alone to the layers that lead to a state's output.
  void
  withholdAll(const rt::State &state,
              WithheldRanges::Cause cause = WithheldRanges::UncheckedState) {
    for (size_t entry = 0; entry < problem.entries.size(); ++entry) {
      const rt::Graph &graph = problem.entries[entry].graph;
      const std::vector<bool> marks = markSources(graph, state);
      for (size_t i = 0; i < graph.layers.size(); ++i)
        if (LayerCandidates &open = problem.facts[entry].candidates[i];
            anyResult(marks, graph.layers[i]) && open.members().size() > 1 &&
            open.contains(rt::Precision::F32)) {
          open = {{rt::Precision::F32}, ""};
          note(cause, state.input, graph.layers[i], open);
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
            const rt::Layer &layer, LayerCandidates &open, bool sparesI16) {
    const PrecisionSet before = open;
    for (rt::Precision precision : before.members())
      if (isStatic(precision) && before.hasNonStatic() &&
          !(sparesI16 && rt::activationType(precision) == rt::ElementType::I16))
        open.erase(precision);
    if (open != before)
      note(cause, name, layer, open);
  }

  void note(WithheldRanges::Cause cause, const std::string &name,
            const rt::Layer &layer, LayerCandidates &open) {
    if (open.members() == std::vector{rt::Precision::F32})
      open.floatReason = withholdingReasons[cause];
    if (account.empty() || account.back().cause != cause)
      account.push_back({cause, name});
    account.back().layers += counted.insert(sharedName(layer)).second;
  }

  SearchProblem &problem;
  std::set<std::string> counted;
};

/// The tensors that lead to an output, and to none that vouches for them. One
/// that fires has seen events. For an output that is merely constant, such as a
/// flag beside a result, any other that varies will do.
std::vector<bool> markUnfired(const JudgedGraph &judged, size_t output,
                              bool holdsEvents,
                              std::span<const RareEvents::Finding> findings) {
  const rt::Graph &graph = judged.graph;
  std::vector<bool> silent(graph.tensors.size()), firing = silent;
  silent[graph.outputs[output].tensor] = true;
  for (size_t i = 0; i < std::min(findings.size(), graph.outputs.size()); ++i)
    if (findings[i] == RareEvents::Fires ||
        (findings[i] == RareEvents::Ordinary && !holdsEvents &&
         i < judged.standIns.size()))
      firing[graph.outputs[i].tensor] = true;
  silent = markSources(graph, std::move(silent));
  firing = markSources(graph, std::move(firing));
  for (size_t id = 0; id < silent.size(); ++id)
    silent[id] = silent[id] && !firing[id];
  return silent;
}

void withholdSilent(Withholder &withholder, const RangeSurvey &survey) {
  std::vector<RareEvents::Finding> findings;
  findings.reserve(survey.outputs.size());
  for (const RareEvents &output : survey.outputs)
    findings.push_back(output.conclude());
  auto isSilent = [&](size_t i) { return findings[i] == RareEvents::Silent; };
  const JudgedGraph &lead = survey.judged.back();
  for (size_t i = 0; i < lead.standIns.size(); ++i) {
    const bool holdsEvents =
        isSilent(i) || std::ranges::any_of(lead.standIns[i], isSilent);
    if (holdsEvents || findings[i] == RareEvents::Constant)
      withholder.withhold(WithheldRanges::SilentOutput,
                          lead.graph.outputs[i].name, [&](size_t entry) {
                            return markUnfired(survey.judged[entry], i,
                                               holdsEvents, findings);
                          });
  }
}

} // namespace

Result<std::vector<size_t>> findConstantInputs(Entries entries,
                                               const data::Samples &data) {
  Result<SampleSet> set = SampleSet::open(entries, data);
  TUNE_TRY(set);
  auto reader = set->createReader();
  TUNE_TRY(reader);
  const std::vector<int64_t> samples = set->pick(mostSurveyed);
  const rt::Graph &lead = entries.back().graph;
  // Its caches are empty and its masks are ones, as they are in use.
  if (set->holdsSequences())
    return std::vector<size_t>();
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
                  holdsFlags(tensor, values);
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

Result<std::vector<WithheldRanges>>
withholdRanges(SearchProblem &problem, const Budget &budget,
               std::optional<RangeSurvey> &survey) {
  Withholder withholder(problem);
  // No trial shows what error does on its way round a loop that is not run.
  const rt::Graph &lead = problem.leadGraph();
  if (budget.byDefault)
    for (const rt::State &state : listLikelyStates(lead))
      withholder.withholdAll(state);
  if (!isStream(lead) && !rt::findLogits(lead))
    for (const rt::State &state : lead.states)
      withholder.withholdAll(state);
  if (isStream(lead)) {
    auto lasting = listLastingStates(
        problem.entries,
        problem.validation.empty() ? problem.data : problem.validation,
        budget.minSqnr.value_or(defaultMinSqnr) - 5);
    TUNE_TRY(lasting);
    for (const rt::State &state : *lasting)
      withholder.withholdAll(state, WithheldRanges::LastingState);
  }
  if (!withholder.hasAnyLeft())
    return std::move(withholder.account);
  auto counts =
      countSamples(problem.entries, problem.data, problem.validation, false);
  TUNE_TRY(counts);
  const bool holdsOut = problem.entries.front().holdOut.searched > 0;
  const int64_t items = (counts->calibration + counts->validation) *
                        countItems(problem.leadGraph());
  // A decoder's ranges come from a few sequences, and its first position
  // outruns any.
  if (rt::findLogits(problem.leadGraph()) ||
      (budget.byDefault && (!holdsOut || items < fewestSamplesForRanges))) {
    withholder.withhold(WithheldRanges::FewSamples, "", [&](size_t entry) {
      return std::vector(problem.entries[entry].graph.tensors.size(), true);
    });
    return std::move(withholder.account);
  }

  // The steps of a stream are too alike to vouch for a range, and what one
  // clips stays in the state.
  if (budget.byDefault)
    for (const rt::State &state : lead.states)
      withholder.withhold(
          WithheldRanges::FedBack, state.input, [&](size_t entry) {
            return markSources(problem.entries[entry].graph, state);
          });

  auto constant = findConstantInputs(problem.entries, problem.data.empty()
                                                          ? problem.validation
                                                          : problem.data);
  TUNE_TRY(constant);
  for (size_t input : *constant)
    withholder.withhold(
        WithheldRanges::ConstantInput, problem.leadGraph().inputs[input].name,
        [&](size_t entry) {
          return markValuesFrom(problem.entries[entry].graph, input);
        });
  if (!withholder.hasAnyLeft())
    return std::move(withholder.account);

  Result<RangeSurvey> surveyed = surveyRanges(problem);
  TUNE_TRY(surveyed);
  survey = std::move(*surveyed);
  withholdSilent(withholder, *survey);
  auto outrun = findOutrun(problem, *survey, budget);
  TUNE_TRY(outrun);
  for (const auto *names : {&outrun->any, &outrun->narrow})
    withholder.withhold(
        WithheldRanges::Outrun, "",
        [&](size_t entry) {
          std::vector<bool> marks;
          for (const std::string &name : survey->names[entry])
            marks.push_back(names->contains(name));
          return marks;
        },
        /*sparesI16=*/names == &outrun->narrow);
  return std::move(withholder.account);
}

} // namespace tune::tuning
