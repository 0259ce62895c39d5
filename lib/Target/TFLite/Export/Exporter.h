//===- Exporter.h - Layers as TFLite and circle ops -------------*- C++ -*-===//
//
// Both formats keep our layouts. A layer's u8 activations and i8 weights become
// one type, with zero points that are shifted to match: u8 for ONE, and i8 for
// LiteRT unless a source's weights have zero points.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_TARGET_TFLITE_EXPORT_EXPORTER_H
#define TUNE_LIB_TARGET_TFLITE_EXPORT_EXPORTER_H

#include "Builder.h"

#include "tune/Tuning/Analysis/Dataflow.h"
#include "tune/Tuning/Plan/ExportTarget.h"

namespace tune::tflite {

inline std::string_view nameFormat(tuning::ExportTarget target) {
  return target == tuning::ExportTarget::One ? "circle" : "TFLite";
}

/// What the translation of one layer works with.
class Exporter : public Builder {
public:
  /// `plan` must be verified.
  Exporter(const rt::Graph &plan, tuning::ExportTarget target)
      : plan(plan), flow(tuning::analyzeDataflow(plan)), target(target) {}

  /// Fills `graph`, or names all layers that have no export.
  Status run();

  const rt::Layer &layer() const { return *current; }
  bool has(size_t operand) const {
    return current->inputs[operand] != rt::noTensor;
  }
  const rt::Tensor &operand(size_t index) const {
    return plan.tensors[current->inputs[index]];
  }
  /// In the file's type.
  rt::Tensor result() const {
    return restate(plan.tensors[current->outputs[0]]);
  }
  bool isQuantized() const { return infoOf(current->precision).isStatic(); }

  /// A tensor of the plan in the file's type.
  rt::Tensor restate(rt::Tensor tensor) const;
  Value valueOf(rt::TensorId id);
  Value read(size_t index) { return valueOf(current->inputs[index]); }
  /// Likewise, but narrow integers and bool come as i32, since few kernels take
  /// them.
  Value readWide(size_t index);
  /// Takes a result that was computed on such operands back to its type.
  Value narrow(Value value) { return cast(value, result().type); }
  /// Gives the value of a result after the first.
  void setFurther(size_t index, Value value) {
    values[current->outputs[index]] = value;
  }

  /// Notes that the layer has no export, with `how` after the name of its op,
  /// and gives a stand-in for its result.
  Value refuse(std::string_view how = "");
  /// Whether `format` has any parameters that the target prescribes for `op`.
  bool hasFixedParameters(const rt::Op &op, const rt::Tensor &format) const;

  const rt::Graph &plan;
  const tuning::Dataflow flow;
  const tuning::ExportTarget target;

private:
  rt::ElementType chooseByte(rt::ElementType usual) const;
  Value translateLayer();
  void addOutput(const rt::Port &port);

  const rt::Layer *current = nullptr;
  /// The type of the current layer's 8-bit tensors.
  rt::ElementType byte = rt::ElementType::U8;
  /// The computed tensors, as they were written.
  std::map<rt::TensorId, Value> values;
  /// Any tensor, as it was read while `byte` had that value.
  std::map<std::pair<rt::TensorId, rt::ElementType>, Value> copies;
};

/// One for each family of ops. They give the layer's result.
Value translateProducts(Exporter &e);
Value translateAxes(Exporter &e);
Value translateElementwise(Exporter &e);
Value translateMovement(Exporter &e);

/// The layer's activation, if an op can have it fused.
Fused findFused(const Exporter &e);
/// Applies the layer's activation, unless it has been `fused`.
Value activate(Exporter &e, Value value, Fused fused = Fused::NONE);
/// The indices of operand 1, from 0, for an axis of this size.
Value readIndices(Exporter &e, int64_t size);

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_EXPORT_EXPORTER_H
