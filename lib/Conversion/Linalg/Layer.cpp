//===- Layer.cpp - One layer as loop nests --------------------------------===//

#include "Layer.h"

#include "tune/Runtime/Rounding.h"

#include <algorithm>

namespace tune::lowering {

static Scalar widen(const rt::Tensor &tensor, Scalar stored, Type to) {
  Scalar wide =
      convert(stored, to, tensor.type == Type::U8 || tensor.type == Type::Bool);
  int32_t zeroPoint = tensor.quantization.zeroPoint;
  bool isByte = rt::elementSize(tensor.type) == 1;
  return isByte && zeroPoint != 0 ? wide - zeroPoint : wide;
}

Type Layer::sumType() const {
  if (isFloat())
    return isIntegral() ? Type::I64 : Type::F32;
  return operand(0).type == Type::I16 ? Type::I64 : Type::I32;
}

Scalar Layer::steps(size_t index, Scalar stored) const {
  return widen(operand(index), stored, sumType());
}

Scalar Layer::real(size_t index, Scalar stored) const {
  if (stored.isFloat())
    return stored;
  return convert(widen(operand(index), stored, Type::I32), Type::F32);
}

float Layer::multiplier(size_t index) const {
  return rt::multiplierFor(rt::stepOf(operand(index)), result());
}

Scalar Layer::wrap(Scalar value) const {
  return result().type == Type::Bool ? differ(value, 0)
                                     : convert(value, signless(result().type));
}

Scalar Layer::position(Scalar stored, int64_t size) const {
  const rt::Tensor &indices = operand(1);
  auto allFit = [&](auto values) {
    return std::ranges::all_of(
        values, [&](int64_t index) { return -size <= index && index < size; });
  };
  Scalar index = convert(stored, Type::I64);
  if (!indices.isConstant() ||
      !(indices.type == Type::I64 ? allFit(indices.values<int64_t>())
                                  : allFit(indices.values<int32_t>()))) {
    Scalar isAbove = lessOrEqual(-size, index);
    require(isAbove & less(index, size),
            concat("an index is outside an axis of size ", size));
  }
  Scalar isNegative = less(index, 0);
  return choose(isNegative, index + size, index);
}

void Layer::require(Scalar condition, std::string_view problem) const {
  emitter.require(condition, concat("layer '", layer().name, "': ", problem));
}

Array reduceAxes(Emitter &emitter, const Array &array, const Ints &axes,
                 Scalar start,
                 const std::function<Scalar(Scalar, Scalar)> &update) {
  rt::Shape shape = array.shape;
  Read read = aligned(array, shape.size());
  Ints inner;
  for (int64_t axis : axes) {
    read.at[axis] = std::ssize(shape) + std::ssize(inner);
    inner.push_back(std::exchange(shape[axis], 1));
  }
  return emitter.accumulate(
      shape, inner, {read}, start,
      [&](Scalar total, Elements x) { return update(total, x[0]); });
}

} // namespace tune::lowering
