//===- Builder.h - Ops with their results worked out ------------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_EXPORT_BUILDER_H
#define TUNE_LIB_TARGET_TFLITE_EXPORT_BUILDER_H

#include "FlatGraph.h"

namespace tune::tflite {

using Ints = std::vector<int64_t>;
using Fused = schema::ActivationFunctionType;

/// Adds tensors and ops to a graph. Unless a function is given a format, its
/// result has the type and parameters of its first value.
class Builder {
public:
  const rt::Tensor &operator[](Value value) const {
    return graph.tensors[value];
  }

  /// A computed tensor in the format of `value`.
  rt::Tensor like(Value value, rt::Shape shape) const;
  Value define(rt::Tensor tensor);
  /// Of `format`, the name and the data do not count.
  Value add(Code code, std::vector<Value> inputs, rt::Tensor format,
            Options options = {}, int version = 1);

  /// An i32 constant; without a shape, a list.
  Value integers(const Ints &values, std::optional<rt::Shape> shape = {});
  Value floats(std::vector<float> values, rt::Shape shape);
  /// The nearest constant to real `values` that `format` can hold.
  Value constant(std::span<const double> values, rt::Tensor format);
  /// The same for one number, in the format of `other`.
  Value scalar(double real, Value other) {
    return constant({&real, 1}, like(other, {}));
  }

  /// The same real values with the type and parameters of `format`.
  Value convert(Value value, const rt::Tensor &format);
  Value cast(Value value, rt::ElementType type);
  Value reshape(Value value, const rt::Shape &shape);
  Value transpose(Value value, const Ints &permutation);
  Value gather(Value value, int64_t axis, Value indices);
  Value slice(Value value, const Ints &starts, const rt::Shape &sizes);
  Value concatenate(const std::vector<Value> &parts, int64_t axis);
  Value pad(Value value, const Ints &before, const Ints &after,
            double fill = 0);
  /// The axes stay, with size 1.
  Value reduce(Code code, Value value, const Ints &axes,
               const rt::Tensor &format);

  Value unary(Code code, Value value, Options options = {});
  /// An op whose operands broadcast. Of `format`, the shape does not count.
  Value elementwise(Code code, std::vector<Value> operands, rt::Tensor format,
                    Fused fused = Fused::NONE);
  Value binary(Code code, Value lhs, Value rhs, Fused fused = Fused::NONE) {
    return elementwise(code, {lhs, rhs}, (*this)[lhs], fused);
  }
  Value withScalar(Code code, Value lhs, double rhs,
                   Fused fused = Fused::NONE) {
    return binary(code, lhs, scalar(rhs, lhs), fused);
  }
  Value compare(Code code, Value lhs, Value rhs) {
    return elementwise(code, {lhs, rhs}, {.type = rt::ElementType::Bool});
  }
  Value select(Value condition, Value lhs, Value rhs) {
    return elementwise(Code::SELECT_V2, {condition, lhs, rhs}, (*this)[lhs]);
  }

  FlatGraph graph;
  /// New tensors are named after it.
  std::string stem;
  /// Set to what the kernels lack, when something is added that they cannot
  /// run.
  std::string lacking;

private:
  void limitRank(size_t rank, size_t most);
};

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_EXPORT_BUILDER_H
