//===- Packing.cpp - One block of weights for several plans ---------------===//

#include "Packing.h"

#include <set>

namespace tune::rt {
namespace {

bool isPacked(OperandRole role) {
  return role == OperandRole::Weights || role == OperandRole::Bias;
}

/// Equal for steps whose packed bytes are equal.
std::string packingKey(const Step &step, const Site &site) {
  std::string key = step.packingLayout();
  auto describe = [&](TensorId id, OperandRole role) {
    const Tensor &tensor = site.graph.tensors[id];
    const std::vector<float> &scales = tensor.quantization.scales;
    key += concat(";", static_cast<int>(role), toString(tensor.type), ",",
                  tensor.quantization.zeroPoint, ",", scales.size(), ",");
    if (isPacked(role))
      key += concat(reinterpret_cast<uintptr_t>(tensor.data.get()), ",",
                    formatShape(tensor.shape), ",");
    for (float scale : scales)
      key.append(reinterpret_cast<const char *>(&scale), sizeof scale);
  };
  site.forEachOperand(describe);
  for (TensorId id : site.results())
    describe(id, OperandRole::Activation);
  return key;
}

struct Job {
  size_t plan;
  Step &step;
  Site site;
  size_t offset;
  /// Whether it is the first with its key.
  bool packs;
};

size_t keptBytes(std::span<const Plan> plans) {
  std::set<const void *> seen;
  size_t bytes = 0;
  for (const Plan &plan : plans)
    for (const Tensor &tensor : plan.graph.tensors)
      if (tensor.isConstant() && seen.insert(tensor.data.get()).second)
        bytes += tensor.byteSize();
  return bytes;
}

} // namespace

Status packWeights(std::span<Plan> plans) {
  std::vector<Job> jobs;
  std::vector<std::vector<int>> readers;
  std::map<std::string, size_t> offsets;
  size_t bytes = 0;
  for (Plan &plan : plans) {
    std::vector<int> &counts = readers.emplace_back(plan.graph.tensors.size());
    for (const Port &port : plan.graph.outputs)
      ++counts[port.tensor];
    std::vector<Site> sites = plan.sites();
    for (size_t i = 0; i < sites.size(); ++i) {
      sites[i].forEachOperand([&](TensorId id, OperandRole) { ++counts[id]; });
      Step &step = *plan.steps[i];
      if (step.packedBytes() == 0)
        continue;
      auto [entry, isNew] = offsets.emplace(packingKey(step, sites[i]), bytes);
      jobs.push_back(
          {readers.size() - 1, step, sites[i], entry->second, isNew});
      bytes += isNew ? roundUp(step.packedBytes(), cacheLine) : 0;
    }
  }
  auto block = allocateBlock(bytes);
  TUNE_TRY(block);

  // Steps that only share go first, or they would hold every constant to the
  // end.
  for (bool packing : {false, true}) {
    for (const Job &job : jobs) {
      if (job.packs != packing)
        continue;
      if (packing)
        job.step.pack(job.site, block->get() + job.offset);
      job.step.attach(block->get() + job.offset);
      job.site.forEachOperand([&](TensorId id, OperandRole role) {
        if (isPacked(role) && --readers[job.plan][id] == 0)
          plans[job.plan].graph.tensors[id].data.reset();
      });
    }
  }
  bytes += keptBytes(plans);
  for (Plan &plan : plans) {
    plan.packed = *block;
    plan.weightBytes = bytes;
  }
  return {};
}

} // namespace tune::rt
