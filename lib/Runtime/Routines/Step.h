//===- Step.h - A routine bound to its layers -------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_STEP_H
#define TUNE_LIB_RUNTIME_ROUTINES_STEP_H

#include "ThreadPool.h"
#include "tune/Runtime/Isa.h"
#include "tune/Runtime/Ops.h"

namespace tune::rt {

/// What steps have worked out from their weights, for other entry points to
/// use.
using Findings = std::map<std::string, std::shared_ptr<const void>>;

/// The layers that a routine is asked to run, and where.
struct Site {
  const Graph &graph;
  std::span<const Layer> layers;
  Target target;
  /// Null, or shared by steps that are created together.
  Findings *findings = nullptr;

  const Layer &layer() const { return layers.front(); }
  const Tensor &operand(size_t index) const {
    return graph.tensors[layer().inputs[index]];
  }
  /// Null for an operand that is left out.
  const Tensor *optionalOperand(size_t index) const {
    return layer().inputs[index] == noTensor ? nullptr : &operand(index);
  }
  const Tensor &result() const {
    return graph.tensors[layers.back().outputs.front()];
  }
  bool isFloat() const { return layer().precision == Precision::F32; }
  const PrecisionInfo &precision() const { return infoOf(layer().precision); }
  bool isWide() const { return precision().isWide(); }
  Site only(size_t first, size_t count = 1) const {
    return {graph, layers.subspan(first, count), target, findings};
  }
  /// The results that are stored: those that the next layer does not take over.
  std::vector<TensorId> results() const {
    std::vector<TensorId> stored;
    for (size_t i = 0; i < layers.size(); ++i)
      if (TensorId id = layers[i].outputs.front();
          i + 1 == layers.size() || layers[i + 1].inputs.front() != id)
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
  ThreadPool &pool;
  std::byte *scratchBase;
  size_t scratchStride;
  Status &status;
  /// Any thread sets it on meeting a NaN among the floats of an integer layer.
  std::atomic<bool> &metNan;

  /// Ends the run after this step. Only the calling thread may do so.
  template <typename... Parts>
  void fail(const Parts &...parts) const {
    if (status)
      status = makeError(parts...);
  }

  template <typename T = std::byte>
  T *tensor(TensorId id) const {
    return id == noTensor ? nullptr : reinterpret_cast<T *>(tensors[id]);
  }
  std::byte *scratch(int part) const {
    return scratchBase + part * scratchStride;
  }
};

/// The part of a result that is a copy of one operand.
struct Slot {
  TensorId operand;
  /// In bytes.
  size_t offset;
  /// Elements from one index of the last axis but one to the next, or 0 if the
  /// part is contiguous.
  int64_t pixelStride;
};

/// One call of a prepared program. It keeps no reference to the graph, and
/// running it changes nothing but the workspace.
class Step {
public:
  virtual ~Step() = default;

  /// If this is not 0, the step reads weights and bias in pack() alone.
  virtual size_t packedBytes() const { return 0; }
  /// All that the packed bytes depend on, but for constants and scales.
  virtual std::string packingLayout() const { return {}; }
  /// Fills `packed`, which is zeroed and aligned.
  virtual void pack(const Site &site, std::byte *packed) const {}
  /// Tells the step where its packed bytes are, for as long as it lives.
  virtual void attach(const std::byte *packed) {}
  /// For each thread.
  virtual size_t scratchBytes() const { return 0; }

  /// Where the result may lie in the first operand's memory, in bytes.
  virtual std::optional<size_t> viewOffset() const { return std::nullopt; }
  /// Where operands may lie in the result's memory.
  virtual std::vector<Slot> slots() const { return {}; }
  /// Makes the step write its pixels `stride` elements apart, and nothing
  /// between them, if it can.
  virtual bool spreadPixels(int64_t stride) { return false; }

  virtual void run(const Workspace &workspace) const = 0;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_STEP_H
