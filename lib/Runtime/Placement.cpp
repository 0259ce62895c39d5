//===- Placement.cpp - Where each tensor of a plan lies -------------------===//
//
// The result of a reshape or slice lies inside its operand, and the operands of
// a concat lie inside its result. Those steps copy what is not in place, so
// sharing is never needed, only faster.
//
//===----------------------------------------------------------------------===//

#include "ArenaLayout.h"
#include "Plan.h"
#include "tune/Runtime/OpenSizes.h"

namespace tune::rt {
namespace {

class Placer {
public:
  explicit Placer(Plan &plan)
      : plan(plan), homes(plan.homes), sites(plan.sites()),
        uses(plan.graph.tensors.size()) {
    for (TensorId id = 0; id < std::ssize(uses); ++id)
      homes.push_back({id});
    for (const Port &port : plan.graph.outputs)
      uses[port.tensor].isOutput = true;
    for (size_t i = 0; i < sites.size(); ++i) {
      sites[i].forEachOperand(
          [&](TensorId id, OperandRole) { ++uses[id].readers; });
      for (TensorId id : sites[i].results()) {
        uses[id].writer = plan.steps[i].get();
        uses[id].isStored = true;
      }
    }
    for (const Stretch &stretch : plan.stretches)
      for (const Link &link : stretch.links)
        uses[link.result().id].isStored = !link.result().isBuffered;
  }

  void run() {
    for (size_t i = 0; i < sites.size(); ++i) {
      if (!plan.steps[i])
        continue;
      TensorId result = sites[i].layers.back().outputs[0];
      if (std::optional<size_t> offset = plan.steps[i]->viewOffset)
        placeView(result, sites[i].layer().inputs[0], *offset);
      for (const Slot &slot : plan.steps[i]->slots)
        placeInSlot(slot, result);
    }
    for (TensorId id = 0; id < std::ssize(homes); ++id)
      resolve(id);
    layOut();
  }

private:
  struct Use {
    /// Null if a stretch writes it.
    Step *writer = nullptr;
    int readers = 0;
    /// Whether a run writes all of it into one piece of memory.
    bool isStored = false;
    bool isOutput = false;
  };

  const Tensor &tensor(TensorId id) const { return plan.graph.tensors[id]; }

  /// Makes the owner of `id` one that has no owner itself.
  const Home &resolve(TensorId id) {
    Home &home = homes[id];
    while (homes[home.owner].owner != home.owner) {
      home.offset += homes[home.owner].offset;
      home.owner = homes[home.owner].owner;
    }
    return home;
  }

  /// Moves `id`, with all that shares its memory, into `to`. That takes memory
  /// that is ours to place, and of which `id` is the whole.
  void move(TensorId id, const Home &to) {
    TensorId owner = resolve(id).owner;
    if (owner != to.owner && uses[owner].isStored && !uses[owner].isOutput &&
        tensor(owner).byteSize() == tensor(id).byteSize())
      homes[owner] = to;
  }

  void placeView(TensorId result, TensorId source, size_t offset) {
    if (!uses[result].isOutput) {
      const Home &home = resolve(source);
      homes[result] = {home.owner, home.offset + offset};
    } else if (tensor(result).byteSize() == tensor(source).byteSize()) {
      move(source, {result});
    }
  }

  void placeInSlot(const Slot &slot, TensorId result) {
    const Home home = {result, slot.offset, slot.pixelStride};
    const Use &use = uses[slot.operand];
    if (slot.pixelStride == 0)
      move(slot.operand, home);
    // No step can read pixels that lie apart.
    else if (use.writer && use.readers == 1 && !use.isOutput &&
             use.writer->spreadPixels(slot.pixelStride))
      homes[slot.operand] = home;
  }

  void layOut() {
    std::vector<Lifetime> lifetimes;
    std::vector<std::optional<size_t>> buffers(homes.size());
    const std::vector<bool> settled = findSettledTensors(plan.graph);
    // The first ones are the stretches' line buffers.
    lifetimes.resize(plan.stretches.size());
    plan.runsOnce.resize(sites.size());
    for (size_t i = 0; i < plan.order.size(); ++i) {
      auto note = [&](TensorId id, OperandRole = {}) {
        TensorId owner = homes[id].owner;
        if (!uses[owner].isStored || uses[owner].isOutput)
          return;
        if (!buffers[owner]) {
          buffers[owner] = lifetimes.size();
          lifetimes.push_back({tensor(owner).byteSize(), i, i});
        }
        Lifetime &life = lifetimes[*buffers[owner]];
        life.last = std::max(life.last, i);
        if (settled[id])
          life = {life.bytes, 0, plan.order.size() - 1};
      };
      const size_t turn = plan.order[i];
      if (const Stretch *stretch = plan.stretchAt(turn)) {
        lifetimes[turn - sites.size()] = {stretch->bytes, i, i};
        for (const Link &link : stretch->links)
          for (const Rows &rows : link.tensors)
            if (rows.id != noTensor)
              note(rows.id);
        continue;
      }
      sites[turn].forEachOperand(note);
      plan.runsOnce[turn] = true;
      for (TensorId id : sites[turn].results()) {
        note(id);
        if (!settled[id] || uses[homes[id].owner].isOutput)
          plan.runsOnce[turn] = false;
      }
    }

    ArenaLayout layout = layOutArena(lifetimes);
    for (size_t id = 0; id < homes.size(); ++id)
      if (buffers[id])
        homes[id].arenaOffset = layout.offsets[*buffers[id]];
    for (size_t i = 0; i < plan.stretches.size(); ++i)
      plan.stretches[i].arenaOffset = layout.offsets[i];
    plan.tensorBytes = layout.bytes;
  }

  Plan &plan;
  std::vector<Home> &homes;
  std::vector<Site> sites;
  std::vector<Use> uses;
};

} // namespace

void placeTensors(Plan &plan) { Placer(plan).run(); }

} // namespace tune::rt
