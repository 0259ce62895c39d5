//===- RangeSurvey.cpp - What all samples show of a model -----------------===//

#include "RangeSurvey.h"

#include "tune/Tuning/Calibration/TensorNames.h"
#include "tune/Tuning/Evaluation/SampleRunner.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tune::tuning {
namespace {

/// What the samples of one run share.
struct Visit {
  RangeSurvey &survey;
  bool isValidation;
  bool isFitted;
  size_t entry = 0;
};

/// An axis of size 1 can fold a decision away.
bool hasLeadsOutputs(const RangeSurvey &survey, size_t entry) {
  return survey.judged[entry].standIns == survey.judged.back().standIns;
}

class Visitor : public SampleVisitor {
public:
  explicit Visitor(const Visit &visit)
      : visit(visit), survey(visit.survey),
        graph(survey.judged[visit.entry].graph),
        names(survey.names[visit.entry]) {}

  Needs needs() const override { return Needs::Moments; }

  Status commit(const PortBuffers &buffers) override {
    for (const auto &[id, own] : moments) {
      if (names[id].empty() || !std::isfinite(own.squares))
        continue;
      RangeSurvey::Tensor &seen = survey.tensors[names[id]];
      seen.samples.push_back({visit.isValidation, visit.isFitted, sample});
      seen.moments.push_back(own);
      if (visit.isFitted)
        seen.fitted = solver::enclose(std::array{seen.fitted, own.extremes});
    }
    if (!hasLeadsOutputs(survey, visit.entry))
      return {};
    for (size_t i = 0; i < buffers.size(); ++i) {
      const rt::TensorId id = graph.outputs[i].tensor;
      std::vector<float> values;
      appendBlanked(toFloats(graph.tensors[id], buffers[i].data()),
                    graph.tensors[id].shape, padding[id], values);
      survey.outputs[i].add(visit.entry, values);
    }
    return {};
  }

private:
  const Visit &visit;
  RangeSurvey &survey;
  const rt::Graph &graph;
  const std::vector<std::string> &names;
};

Status run(const SampleSet &set, std::span<const int64_t> samples, Visit visit,
           int jobs) {
  for (const JudgedGraph &judged : visit.survey.judged) {
    std::vector<int64_t> own(samples.begin(), samples.end());
    std::erase_if(own,
                  [&](int64_t i) { return set.entryOf(i) != visit.entry; });
    TUNE_TRY(runSamples(set, judged.graph, own, jobs, "checking ranges",
                        [&] { return std::make_unique<Visitor>(visit); }));
    ++visit.entry;
  }
  return {};
}

} // namespace

Result<RangeSurvey> surveyRanges(const SearchProblem &problem) {
  RangeSurvey survey;
  for (const Entry &entry : problem.entries) {
    survey.judged.push_back(exposeStandIns(entry.graph));
    survey.names.push_back(nameRangedTensors(entry.graph));
  }
  survey.outputs.resize(survey.judged.back().graph.outputs.size());
  for (size_t entry = 0; entry < survey.judged.size(); ++entry) {
    const rt::Graph &graph = survey.judged[entry].graph;
    const Dataflow flow = analyzeDataflow(graph);
    if (hasLeadsOutputs(survey, entry))
      for (size_t i = 0; i < graph.outputs.size(); ++i)
        survey.outputs[i].watch(entry, graph, flow, graph.outputs[i].tensor);
  }

  for (bool isValidation : {false, true}) {
    const data::Samples &data =
        isValidation ? problem.validation : problem.data;
    if (data.empty())
      continue;
    Result<SampleSet> set = SampleSet::open(problem.entries, data);
    TUNE_TRY(set);
    std::set<int64_t> others;
    if (!isValidation) {
      survey.fitted = set->pick(mostSurveyed);
      TUNE_TRY(run(*set, survey.fitted, {survey, false, true}, problem.jobs));
      // One that was left out for being far off scale may be met in use too.
      others.insert(problem.offScale.begin(), problem.offScale.end());
    }
    for (SampleUse use : {SampleUse::Search, SampleUse::Check})
      if (isValidation || problem.entries.front().holdOut.setAside > 0)
        std::ranges::copy(set->pickHeldOut(use, isValidation, mostSurveyed / 2),
                          std::inserter(others, others.end()));
    TUNE_TRY(run(*set, std::vector(others.begin(), others.end()),
                 {survey, isValidation, false}, problem.jobs));
  }
  return survey;
}

} // namespace tune::tuning
