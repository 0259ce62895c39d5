//===- FindStretches.cpp - Which layers run in bands, and when ------------===//
//
// Cuts spread from the convs and pools to the layers around them. The graph
// then runs in phases, each of some whole calls and one stretch. A layer takes
// the earliest phase in which it has its operands.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"
#include "Routines/Indices.h"
#include "tune/Runtime/OpenSizes.h"

#include <numeric>

namespace tune::rt {
namespace {

class StretchFinder {
public:
  StretchFinder(Plan &plan, const Plan &whole)
      : plan(plan), whole(whole), graph(plan.graph), sites(plan.sites()),
        settled(findSettledTensors(graph)), layers(graph.layers.size()),
        flows(graph.tensors.size()), isBanded(sites.size()) {
    size_t index = 0;
    for (size_t call = 0; call < sites.size(); ++call)
      for (const Layer &layer : sites[call].layers) {
        for (TensorId id : layer.outputs)
          flows[id].writer = &layers[index];
        layers[index++].call = call;
      }
  }

  void run() {
    spreadCuts();
    chooseCalls();
    do
      assignPhases();
    while (dropIdleCalls());
    for (int phase = 0; phase <= lastPhase; ++phase)
      addPhase(phase);
  }

private:
  struct LayerPlan {
    size_t call = 0;
    /// Empty, or as for a Link.
    std::vector<Cut> cuts;
    std::vector<int64_t> sources;
    int phase = 0;
    /// Its place in its stretch.
    int32_t link = -1;
  };

  struct Flow {
    /// Null for an input or a constant.
    LayerPlan *writer = nullptr;
    bool isWanted = false, isBuffered = false;
  };

  const Shape &shapeOf(TensorId id) const { return graph.tensors[id].shape; }
  size_t indexOf(const Layer &layer) const {
    return &layer - graph.layers.data();
  }
  LayerPlan *writerOf(TensorId id) const {
    return id == noTensor ? nullptr : flows[id].writer;
  }

  /// Computes a settled tensor into `values`, which starts with the constants.
  bool evaluate(TensorId id, std::vector<std::byte *> &values,
                std::vector<Block> &memory) const {
    auto allocate = [&](size_t bytes) {
      Result<Block> block = allocateBlock(bytes);
      return block ? memory.emplace_back(*block).get() : nullptr;
    };
    std::vector<bool> isNeeded(values.size());
    isNeeded[id] = true;
    std::vector<size_t> calls;
    for (size_t call = sites.size(); call-- > 0;) {
      const std::vector<TensorId> results = sites[call].results();
      if (std::ranges::none_of(results, [&](int i) { return isNeeded[i]; }))
        continue;
      // Its step may be set to write into a concat.
      if (sites[call].layers.size() > 1 || sites[call].packings[0])
        return false;
      calls.push_back(call);
      sites[call].forEachOperand(
          [&](TensorId operand, OperandRole) { isNeeded[operand] = true; });
      for (TensorId result : results)
        if (values[result] = allocate(graph.tensors[result].byteSize());
            !values[result])
          return false;
    }
    Status status;
    std::atomic<bool> metNan;
    const Workspace workspace = {
        values.data(), reinterpret_cast<char *>(allocate(whole.scratchStride)),
        0, status, metNan};
    if (!workspace.scratchBase)
      return false;
    for (; !calls.empty() && status; calls.pop_back())
      if (const Step &step = *whole.steps[calls.back()]; step.start(workspace))
        step.compute(workspace, {step.tiles.rows, step.tiles.columns});
    return bool(status);
  }

  /// The rows that a resize reads. Empty unless they follow from the sizes.
  std::vector<int64_t> readSources(const Site &site, int64_t rows) const {
    std::vector<std::byte *> values;
    values.reserve(graph.tensors.size());
    for (const Tensor &tensor : graph.tensors)
      values.push_back(
          static_cast<std::byte *>(const_cast<void *>(tensor.data.get())));
    std::vector<Block> memory;
    Status status;
    std::atomic<bool> metNan;
    const Workspace workspace = {values.data(), nullptr, 0, status, metNan};
    const Indices indices(site, rows);
    if (const TensorId id = site.layer().inputs[1];
        !settled[id] || !evaluate(id, values, memory) ||
        !indices.check(workspace))
      return {};
    std::vector<int64_t> sources(indices.count);
    for (int64_t i = 0; i < indices.count; ++i)
      sources[i] = indices.at(workspace, i);
    return sources;
  }

  /// Gives a layer this cut of its result, if it has none and can take it.
  /// Unless it is null, the operand `known` must be read as it is written.
  void tryCut(const Layer &layer, const Cut &cut,
              const TensorId *known = nullptr) {
    LayerPlan &own = layers[indexOf(layer)];
    // A link may have a table of its rows.
    constexpr int64_t mostRows = 1 << 20;
    if (!own.cuts.empty() || cut.rows < 2 || cut.rows > mostRows ||
        settled[layer.outputs[0]])
      return;
    std::vector<Cut> cuts = cutOperands(graph, layer, cut);
    if (cuts.empty() ||
        (known && !writerOf(*known)->cuts.back().suits(
                      cuts[known - layer.inputs.data()], shapeOf(*known))))
      return;
    const bool looksUp = layer.op.is(OpKind::Gather, OpKind::Interpolate) &&
                         layer.op.axis() == cut.axis;
    if (layer.op.is(OpKind::Conv, OpKind::Pool) &&
        findVariant(graph.calls[own.call].routine.name) == &referenceVariant)
      return;
    if (looksUp)
      own.sources = readSources(sites[own.call], cuts[0].rows);
    if (looksUp && own.sources.empty())
      return;
    own.cuts = std::move(cuts);
    own.cuts.push_back(cut);
  }

  void spreadCuts() {
    auto isImage = [](const Layer &layer) {
      return layer.op.is(OpKind::Conv, OpKind::Pool);
    };
    for (const Layer &layer : graph.layers) {
      const Shape &shape = shapeOf(layer.outputs[0]);
      if (isImage(layer)) {
        tryCut(layer, {shape[0], shape[1], 1});
        continue;
      }
      for (const TensorId &id : layer.inputs) {
        if (!writerOf(id) || writerOf(id)->cuts.empty())
          continue;
        const Cut from = writerOf(id)->cuts.back();
        for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
          for (int64_t rows : {shape[axis], std::gcd(from.rows, shape[axis])})
            // More rows than the operand has would be short ones, unless the
            // layer makes them.
            if (rows <= from.rows ||
                (layer.op.is(OpKind::Gather, OpKind::Interpolate, OpKind::Pad,
                             OpKind::Slice) &&
                 shapeOf(id).size() == shape.size() &&
                 changesAxis(graph, layer, axis)))
              tryCut(layer, {from.images, rows, axis}, &id);
      }
    }
    for (size_t index = layers.size(); index-- > 0;)
      for (size_t i = 0; i + 1 < layers[index].cuts.size(); ++i) {
        const TensorId id = graph.layers[index].inputs[i];
        const Cut cut = layers[index].cuts[i];
        if (!writerOf(id) || cut.rows == 0)
          continue;
        // One that moves its rows must have an index in each.
        if (const Layer &layer = graph.layers[writerOf(id) - layers.data()];
            !isImage(layer))
          for (int64_t rows : {cut.rows, shapeOf(id)[cut.axis]})
            tryCut(layer, {cut.images, rows, cut.axis});
      }
  }

  /// Those with large tensors, and those that lead to them. What follows the
  /// last of them would only add line buffers.
  void chooseCalls() {
    const size_t largeBytes = 8 * plan.target.banding.bandBytes;
    auto isLarge = [&](TensorId id, const Cut &cut) {
      return cut.rows > 0 &&
             graph.tensors[id].byteSize() / cut.images >= largeBytes;
    };
    for (size_t call = sites.size(); call-- > 0;) {
      bool isCut = true, gains = false;
      for (const Layer &layer : sites[call].layers) {
        const std::vector<Cut> &cuts = layers[indexOf(layer)].cuts;
        const LayerPlan *writer = writerOf(layer.inputs[0]);
        isCut = isCut && !cuts.empty() &&
                (!writer || writer->call != call || streams(layer, 0));
        gains |= flows[layer.outputs[0]].isWanted;
        for (size_t i = 0; i < cuts.size(); ++i)
          gains |=
              isLarge(i + 1 < cuts.size() ? layer.inputs[i] : layer.outputs[0],
                      cuts[i]);
      }
      isBanded[call] = isCut && gains;
      if (isBanded[call])
        sites[call].forEachOperand(
            [&](TensorId id, OperandRole) { flows[id].isWanted = true; });
    }
  }

  /// Whether a layer can read an operand while it is being written. It and the
  /// writer have cuts.
  bool streams(const Layer &layer, size_t operand) const {
    const LayerPlan &own = layers[indexOf(layer)];
    const TensorId id = layer.inputs[operand];
    const LayerPlan &writer = *writerOf(id);
    return own.cuts.back().images == writer.cuts.back().images &&
           writer.cuts.back().suits(own.cuts[operand], shapeOf(id));
  }

  void assignPhases() {
    lastPhase = 0;
    for (size_t call = 0; call < sites.size(); ++call) {
      int phase = 0;
      for (const Layer &layer : sites[call].layers) {
        for (size_t i = 0; i < layer.inputs.size(); ++i)
          if (const LayerPlan *writer = writerOf(layer.inputs[i]);
              writer && writer->call != call)
            phase = std::max(phase, writer->phase + (isBanded[writer->call] &&
                                                     !(isBanded[call] &&
                                                       streams(layer, i))));
      }
      for (const Layer &layer : sites[call].layers)
        layers[indexOf(layer)].phase = phase;
      lastPhase = std::max(lastPhase, phase);
    }

    for (Flow &flow : flows)
      flow.isBuffered =
          flow.isWanted && flow.writer && isBanded[flow.writer->call];
    for (const Port &port : graph.outputs)
      flows[port.tensor].isBuffered = false;
    for (const Layer &layer : graph.layers)
      for (TensorId id : layer.inputs)
        if (const LayerPlan *writer = writerOf(id);
            writer && writer->phase != layers[indexOf(layer)].phase)
          flows[id].isBuffered = false;
  }

  /// A call whose tensors are all whole is better off as a step, which may be a
  /// view.
  bool dropIdleCalls() {
    bool dropped = false;
    for (size_t call = 0; call < sites.size(); ++call) {
      bool isIdle = isBanded[call];
      auto note = [&](TensorId id, OperandRole = {}) {
        isIdle &= !flows[id].isBuffered;
      };
      sites[call].forEachOperand(note);
      for (TensorId id : sites[call].results())
        note(id);
      if (isIdle)
        isBanded[call] = false;
      dropped |= isIdle;
    }
    return dropped;
  }

  void addPhase(int phase) {
    std::vector<Link> links;
    for (size_t call = 0; call < sites.size(); ++call) {
      const Site &site = sites[call];
      if (layers[indexOf(site.layer())].phase != phase)
        continue;
      if (!isBanded[call])
        plan.order.push_back(call);
      for (size_t i = 0; isBanded[call] && i < site.layers.size(); ++i) {
        LayerPlan &own = layers[indexOf(site.layers[i])];
        Link &link = links.emplace_back(site.only(i), graph.calls[call].routine,
                                        own.cuts, std::move(own.sources));
        link.layer = indexOf(site.layers[i]);
        link.call = call;
        for (Rows &rows : link.tensors)
          if (const LayerPlan *writer = writerOf(rows.id);
              writer && writer->phase == phase) {
            rows.writer = writer->link;
            rows.isBuffered = flows[rows.id].isBuffered;
            if (rows.isBuffered)
              rows.runBytes = rows.runBytes / writer->cuts.back().rows;
          }
        own.link = links.size() - 1;
      }
    }
    if (links.empty())
      return;
    plan.order.push_back(sites.size() + plan.stretches.size());
    plan.stretches.emplace_back(std::move(links));
  }

  Plan &plan;
  const Plan &whole;
  const Graph &graph;
  const std::vector<Site> sites;
  const std::vector<bool> settled;
  std::vector<LayerPlan> layers;
  std::vector<Flow> flows;
  /// For each call.
  std::vector<bool> isBanded;
  int lastPhase = 0;
};

} // namespace

void findStretches(Plan &plan, const Plan &whole) {
  // A schedule recurses through the links.
  constexpr size_t mostLayers = 4096;
  if (plan.graph.layers.size() <= mostLayers)
    StretchFinder(plan, whole).run();
}

} // namespace tune::rt
