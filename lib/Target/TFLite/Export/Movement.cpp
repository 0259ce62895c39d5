//===- Movement.cpp - Ops that move data ----------------------------------===//

#include "Exporter.h"

#include "tune/Dialect/Tune/Layout.h"

namespace tune::tflite {
namespace {

/// The most axes that the kernels which slice take.
constexpr size_t mostSlicedAxes = 5;

Value translate(Exporter &e, const op::Reshape &) {
  return e.reshape(e.read(0), e.result().shape);
}

Value translate(Exporter &e, const op::Transpose &op) {
  return e.transpose(e.read(0), op.permutation);
}

Value translate(Exporter &e, const op::Slice &op) {
  Value value = e.read(0);
  Ints starts = op.starts, steps = op.steps, ends;
  const size_t rank = starts.size();
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t size = op.sizes[axis];
    if (size == 1)
      steps[axis] = 1;
    if (steps[axis] <= 0 ||
        (rank > mostSlicedAxes && size != e[value].shape[axis])) {
      Ints positions(size);
      for (int64_t i = 0; i < size; ++i)
        positions[i] = starts[axis] + i * steps[axis];
      value =
          e.gather(value, static_cast<int64_t>(axis), e.integers(positions));
      starts[axis] = 0;
      steps[axis] = 1;
    }
    ends.push_back(starts[axis] + (size - 1) * steps[axis] + 1);
  }
  if (steps == Ints(rank, 1))
    return e.slice(value, starts, op.sizes);
  return e.add(Code::STRIDED_SLICE,
               {value, e.integers(starts), e.integers(ends), e.integers(steps)},
               e.like(value, op.sizes),
               {schema::CreateStridedSliceOptions, 0, 0, 0, 0, 0, false});
}

Value translate(Exporter &e, const op::Pad &op) {
  if (op.kind == PadKind::Constant)
    return e.narrow(e.pad(e.readWide(0), op.before, op.after, op.value));
  Value value = e.read(0);
  for (int64_t axis = 0; axis < std::ssize(op.before); ++axis)
    if (op.before[axis] + op.after[axis] > 0)
      value = e.gather(
          value, axis,
          e.integers(listPaddedPositions(op.kind, e[value].shape[axis],
                                         op.before[axis], op.after[axis])));
  return value;
}

Value translate(Exporter &e, const op::Concat &op) {
  std::vector<Value> parts(e.layer().inputs.size());
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i] = e.convert(e.read(i), e.result());
  return e.concatenate(parts, op.axis);
}

/// Looks up before it dequantizes, or each run would dequantize the whole
/// table.
Value lookUpRows(Exporter &e, Value indices) {
  rt::Tensor table = e.operand(0);
  auto [scales, zeroPoint] = std::exchange(table.quantization, {});
  scales.resize(table.shape[0], scales[0]);
  Value rows =
      e.cast(e.gather(e.define(table), 0, indices), rt::ElementType::F32);
  if (zeroPoint != 0)
    rows = e.withScalar(Code::SUB, rows, zeroPoint);
  return e.binary(Code::MUL, rows,
                  e.gather(e.floats(scales, {table.shape[0], 1}), 0, indices));
}

Value translate(Exporter &e, const op::Gather &op) {
  const Value indices = readIndices(e, e.operand(0).shape[op.axis]);
  return infoOf(e.layer().precision).scalesRows()
             ? lookUpRows(e, indices)
             : e.gather(e.read(0), op.axis, indices);
}

/// A gather from all elements in a row.
Value translate(Exporter &e, const op::GatherElements &op) {
  const rt::Shape &shape = e.operand(0).shape, &picked = e.operand(1).shape;
  const Ints strides = rowMajorStrides(shape);
  Ints offsets = {0};
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
    for (int64_t offset : std::exchange(offsets, {}))
      for (int64_t i = 0; i < picked[axis]; ++i)
        offsets.push_back(offset + (axis == op.axis ? 0 : i * strides[axis]));
  const Value along = e.withScalar(Code::MUL, readIndices(e, shape[op.axis]),
                                   static_cast<double>(strides[op.axis]));
  const Value positions =
      e.binary(Code::ADD, along, e.integers(offsets, picked));
  return e.gather(e.reshape(e.read(0), {e.operand(0).size()}), 0, positions);
}

} // namespace

Value readIndices(Exporter &e, int64_t size) {
  const rt::Tensor &given = e.operand(1);
  if (!given.isConstant()) {
    const Value indices = e.cast(e.read(1), rt::ElementType::I32);
    const Value isNegative =
        e.compare(Code::LESS, indices, e.scalar(0, indices));
    return e.select(isNegative,
                    e.withScalar(Code::ADD, indices, static_cast<double>(size)),
                    indices);
  }
  Ints indices(given.size());
  for (int64_t i = 0; i < given.size(); ++i) {
    const int64_t index = given.type == rt::ElementType::I32
                              ? given.values<int32_t>()[i]
                              : given.values<int64_t>()[i];
    indices[i] = index < 0 ? index + size : index;
  }
  return e.integers(indices, given.shape);
}

Value translateMovement(Exporter &e) {
  return e.layer().op.visitIn<OpFamily::Movement, Value>(
      [&](const auto &op) { return translate(e, op); });
}

} // namespace tune::tflite
