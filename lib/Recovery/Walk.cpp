//===- Walk.cpp - Running many samples one layer at a time ----------------===//

#include "Walk.h"

#include "tune/Tuning/Analysis/Frames.h"

#include "Layers.h"
#include "Samples.h"
#include "tune/Quant/QuantizeLayer.h"
#include "tune/Runtime/Session.h"
#include "tune/Support/Parallel.h"
#include "tune/Tuning/Analysis/Drift.h"

#include <algorithm>

namespace tune::recovery {
namespace {

size_t countThreads(size_t tasks, int jobs) {
  size_t wanted = jobs > 0 ? jobs : countUsableCores();
  return std::max<size_t>(std::min(wanted, tasks), 1);
}

bool hasOneSetOfWeights(const Model &model, const std::string &name) {
  const rt::Tensor *first = nullptr;
  for (const tuning::Entry &entry : model.entries) {
    std::optional<size_t> index = findLayer(entry.graph, name);
    if (!index)
      continue;
    const rt::Layer &layer = entry.graph.layers[*index];
    const rt::Tensor &own = entry.graph.tensors[layer.inputs[Weights]];
    if (!hasConstantParameters(entry.graph, layer))
      return false;
    if (first &&
        (own.shape != first->shape ||
         (own.data != first->data &&
          !std::ranges::equal(own.values<float>(), first->values<float>()))))
      return false;
    first = &own;
  }
  return true;
}

} // namespace

Status forEachIndex(size_t count, int jobs,
                    const std::function<Status(size_t)> &work) {
  return forEachIndexOnThreads(
      count, countThreads(count, jobs),
      [&](size_t index, size_t) { return work(index); });
}

Result<Walk> Walk::start(const tuning::SampleSet &set, size_t entry,
                         std::span<const int64_t> samples, rt::Graph plan,
                         int jobs) {
  Walk walk;
  walk.jobs = jobs;
  TUNE_TRY(set.fitToFrames(plan));
  auto reader = set.createReader();
  TUNE_TRY(reader);
  for (int64_t number : samplesOf(set, entry, samples)) {
    tuning::Ports inputs(plan, plan.inputs);
    auto padding = set.read(**reader, number, inputs);
    TUNE_TRY(padding);
    walk.samples.push_back({number, set.sizesOf(number), std::move(*padding)});
    for (size_t i = 0; i < plan.inputs.size(); ++i)
      walk.samples.back().tensors[plan.inputs[i].tensor] =
          std::move(inputs.buffers[i]);
  }
  for (const tuning::TensorFlow &flow : tuning::analyzeDataflow(plan))
    walk.lifetimes.push_back(flow.readers.empty() ? 0
                                                  : flow.readers.back() + 1);
  walk.units = tuning::listUnits(plan);
  walk.plan = std::move(plan);
  return walk;
}

rt::Graph Walk::extractLayer() const {
  return tuning::extractPiece(plan, next, units[next]);
}

Status
Walk::tryLayer(const rt::Graph &piece,
               const std::function<void(size_t, tuning::Ports &)> &take) {
  auto program = tuning::prepareOnHost(piece);
  TUNE_TRY(program);
  std::vector<rt::TensorId> ids =
      tuning::externalInputs(plan, next, units[next]);
  const size_t stride = countThreads(samples.size(), jobs);
  return forEachIndex(stride, jobs, [&](size_t first) -> Status {
    auto session =
        tuning::FramedSession::create(*program, rt::NanInputs::Ignore);
    TUNE_TRY(session);
    for (size_t i = first; i < samples.size(); i += stride) {
      std::vector<const void *> inputs;
      inputs.reserve(ids.size());
      for (rt::TensorId id : ids)
        inputs.push_back(samples[i].tensors.at(id).data());
      tuning::Ports outputs(piece, piece.outputs);
      if (Status status =
              session->run(samples[i].sizes, inputs, outputs.pointers);
          !status)
        return makeError("sample ", samples[i].number, ", ",
                         status.error().message);
      take(i, outputs);
    }
    return {};
  });
}

Status Walk::step() {
  const std::vector<rt::TensorId> stored =
      tuning::storedResults(plan, next, units[next]);
  auto keep = [&](size_t index, tuning::Ports &results) {
    auto &tensors = samples[index].tensors;
    std::erase_if(tensors, [&](const auto &held) {
      return lifetimes[held.first] <= next + units[next];
    });
    for (size_t i = 0; i < stored.size(); ++i)
      tensors[stored[i]] = std::move(results.buffers[i]);
  };
  TUNE_TRY(tryLayer(extractLayer(), keep));
  next += units[next];
  return {};
}

Result<bool> Walk::advanceTo(const std::string &name) {
  std::optional<size_t> target = findLayer(plan, name);
  if (!target || *target < next || units[*target] == 0 || samples.empty())
    return false;
  while (next < *target)
    TUNE_TRY(step());
  return true;
}

Result<std::vector<Walk>> startWalks(const tuning::SampleSet &set,
                                     std::span<const int64_t> samples,
                                     const Model &model, int jobs) {
  Result<std::vector<rt::Graph>> plans = buildPlans(model);
  TUNE_TRY(plans);
  std::vector<Walk> walks;
  for (rt::Graph &plan : *plans) {
    Result<Walk> walk =
        Walk::start(set, walks.size(), samples, std::move(plan), jobs);
    TUNE_TRY(walk);
    walks.push_back(std::move(*walk));
  }
  return walks;
}

Result<std::vector<Walk>> startFloatWalks(const tuning::SampleSet &set,
                                          std::span<const int64_t> samples,
                                          Model model, int jobs) {
  for (std::vector<rt::Precision> &precisions : model.precisions)
    std::ranges::fill(precisions, rt::Precision::F32);
  return startWalks(set, samples, model, jobs);
}

Result<std::vector<Walk *>> advanceAll(std::span<Walk> walks,
                                       const std::string &name) {
  std::vector<Walk *> arrived;
  for (Walk &walk : walks) {
    Result<bool> found = walk.advanceTo(name);
    TUNE_TRY(found);
    if (*found)
      arrived.push_back(&walk);
  }
  return arrived;
}

std::vector<std::string> listIntegerLayers(const Model &model) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (size_t entry = model.entries.size(); entry-- > 0;) {
    const std::vector<rt::Layer> &layers = model.entries[entry].graph.layers;
    const std::vector<bool> grows =
        tuning::findGrowingTensors(model.entries[entry].graph);
    for (size_t i = 0; i < layers.size(); ++i)
      if (tuning::hasWeights(layers[i]) && !grows[layers[i].inputs[Input]] &&
          seen.insert(tuning::sharedName(layers[i])).second &&
          model.precisions[entry][i] != rt::Precision::F32)
        names.push_back(tuning::sharedName(layers[i]));
  }
  // What is fitted to a layer holds only where it has the same weights.
  std::erase_if(names, [&](const std::string &name) {
    return !hasOneSetOfWeights(model, name);
  });
  return names;
}

std::vector<std::string> listUnsharedLayers(const Model &model) {
  std::vector<std::string> names = listIntegerLayers(model);
  std::erase_if(names, [&](const std::string &name) {
    return sharesWeights(model, name);
  });
  return names;
}

Status updateLayer(Model &model, std::span<Walk> walks, const std::string &name,
                   const std::shared_ptr<const void> &weights,
                   std::span<const double> biasChange) {
  for (size_t entry = 0; entry < walks.size(); ++entry) {
    rt::Graph &graph = model.entries[entry].graph;
    std::optional<size_t> index = findLayer(graph, name);
    if (!index)
      continue;
    rt::Layer &layer = graph.layers[*index];
    std::vector<float> bias = readOperand(graph, layer, Bias);
    for (size_t c = 0; c < bias.size(); ++c)
      bias[c] = static_cast<float>(bias[c] + biasChange[c]);
    writeOperand(graph, layer, Bias, rt::ownData(std::move(bias)));
    if (weights)
      writeOperand(graph, layer, Weights, weights);

    rt::Graph &plan = walks[entry].plan;
    rt::Layer &planned = plan.layers[*findLayer(plan, name)];
    // It is quantized anew, from floats.
    planned.op = layer.op;
    for (size_t i = 0; i < layer.inputs.size(); ++i)
      if (rt::TensorId id = layer.inputs[i];
          id != rt::noTensor && graph.tensors[id].isConstant())
        planned.inputs[i] = plan.addTensor(graph.tensors[id]);
    if (planned.precision != rt::Precision::F32)
      TUNE_TRY(tuning::quantizeInPlan(plan, planned, *index, planned.precision,
                                      model.inputs[entry]));
  }
  coverNewTensors(model);
  return {};
}

} // namespace tune::recovery
