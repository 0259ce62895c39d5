//===- Step.h - A routine bound to its layers -------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_STEP_H
#define TUNE_LIB_RUNTIME_ROUTINES_STEP_H

#include "Routines/Kernels.h"
#include "Tiles.h"
#include "tune/Runtime/Ops.h"

#include <atomic>

namespace tune::rt {

class Packing;
struct KvCache;

/// The scales of the tables whose rows are dequantized as they are looked up.
using TableScales = std::map<TensorId, Quantization>;

/// The layers that a routine is asked to run, and where.
struct Site {
  const Graph &graph;
  std::span<const Layer> layers;
  Target target;
  /// When binding, the packed weights of each layer, or null for it.
  const Packing *const *packings = nullptr;
  const TableScales *tables = nullptr;

  const Layer &layer() const { return layers.front(); }
  const Tensor &operand(size_t index) const {
    return graph.tensors[layer().inputs[index]];
  }
  /// Null for an operand that is left out.
  const Tensor *optionalOperand(size_t index) const {
    return index >= layer().inputs.size() || layer().inputs[index] == noTensor
               ? nullptr
               : &operand(index);
  }
  const Tensor &result() const {
    return graph.tensors[layers.back().outputs.front()];
  }
  bool isFloat() const { return layer().precision == Precision::F32; }
  const PrecisionInfo &precision() const { return infoOf(layer().precision); }
  bool isWide() const { return precision().isWide(); }
  Site only(size_t first, size_t count = 1) const {
    return {graph, layers.subspan(first, count), target,
            packings ? packings + first : nullptr, tables};
  }
  /// The results that are stored: those that the next layer does not take over.
  std::vector<TensorId> results() const {
    std::vector<TensorId> stored;
    for (size_t i = 0; i < layers.size(); ++i)
      for (TensorId id : layers[i].outputs)
        if (i + 1 == layers.size() || layers[i + 1].inputs.front() != id)
          stored.push_back(id);
    return stored;
  }

  /// Calls `visit(tensor, role)` for the operands of every layer.
  template <typename Visit>
  void forEachOperand(const Visit &visit) const {
    for (const Layer &each : layers)
      for (size_t i = 0; i < each.inputs.size(); ++i)
        if (each.inputs[i] != noTensor)
          visit(each.inputs[i], each.op.info().operandAt(i).role);
  }
};

/// What a session lends to a step while it runs.
struct Workspace {
  /// The data of each tensor, by id.
  std::byte *const *tensors;
  char *scratchBase;
  size_t scratchStride;
  Status &status;
  /// Any thread sets it on meeting a NaN among the floats of an integer layer.
  std::atomic<bool> &metNan;
  /// How many runs the session has made before this one.
  uint64_t runs = 0;
  /// Null, or what takes the place of an attention layer's earlier keys and
  /// values.
  const KvCache *cache = nullptr;

  /// Ends the run after this step. Only the caller's thread may do so: in
  /// Step::start(), or in a step of one tile.
  template <typename... Parts>
  void fail(const Parts &...parts) const {
    if (status)
      status = makeError(parts...);
  }

  template <typename T = std::byte>
  T *tensor(TensorId id) const {
    return id == noTensor ? nullptr : reinterpret_cast<T *>(tensors[id]);
  }
  char *scratch(int thread) const {
    return scratchBase + thread * scratchStride;
  }
};

/// The part of a result that is a copy of one operand.
struct Slot {
  TensorId operand;
  /// As in a Home.
  size_t offset;
  int64_t pixelStride;
};

/// One call, bound to its sizes. It keeps no reference to the graph, and
/// running it changes nothing but the workspace.
class Step {
public:
  explicit Step(const Site &site)
      : kernels(kernelsFor(site.target.isa)), inputs(site.layer().inputs),
        output(site.layers.back().outputs[0]),
        inputBytes(elementSize(site.operand(0).type)),
        outputBytes(elementSize(site.result().type)) {}
  virtual ~Step() = default;

  virtual Work work() const { return {}; }
  /// Makes the step write its pixels `stride` elements apart, and nothing
  /// between them, if it can.
  virtual bool spreadPixels(int64_t stride) { return false; }

  /// Comes before the tiles of a run, and says whether to compute them.
  virtual bool start(const Workspace &workspace) const { return true; }
  virtual void compute(const Workspace &workspace, const Tile &tile) const = 0;

  Tiles tiles;
  /// For each thread.
  size_t scratchBytes = 0;
  /// Where the result may lie in the first operand's memory, in bytes.
  std::optional<size_t> viewOffset;
  /// Where operands may lie in the result's memory.
  std::vector<Slot> slots;

protected:
  const KernelTable &kernels;
  /// The first layer's operands, and the last one's result.
  const std::vector<TensorId> inputs;
  const TensorId output;
  /// Of an element of the first operand, and of the result.
  const int64_t inputBytes, outputBytes;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_STEP_H
