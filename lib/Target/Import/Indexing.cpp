//===- Indexing.cpp - Ops that read indices -------------------------------===//

#include "tune/Target/Import/Indexing.h"

#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"

#include <algorithm>

namespace tune::importer {

/// Constant indices are checked now, and computed ones when the model runs.
static Status checkIndices(const Value &indices, int64_t size) {
  if (indices.type != rt::ElementType::I32 &&
      indices.type != rt::ElementType::I64)
    return makeError("the indices have type ", rt::toString(indices.type),
                     ", expected i32 or i64");
  if (!indices.isComputed())
    for (int64_t index : toInts(indices))
      if (index < -size || index >= size)
        return makeError("index ", index, " is outside an axis of size ", size);
  return {};
}

Result<Value> buildGather(GraphBuilder &builder, const Value &input,
                          const Value &indices, int64_t axis) {
  int64_t size = input.shape[axis];
  TUNE_TRY(checkIndices(indices, size));
  rt::Shape shape = input.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(),
               indices.shape.end());
  TUNE_TRY(checkHostShape(shape));
  if (rt::elementCount(shape) == 0)
    return makeEmpty(input.type, shape);
  if (indices.isComputed() || indices.size() > 1)
    return builder.helper(op::Gather{axis}, {&input, &indices});

  // Passes see through a slice more easily.
  int64_t index = toInts(indices)[0];
  TUNE_ASSIGN(slice, sliceAxis(builder, input, axis,
                               index < 0 ? index + size : index, 1));
  return builder.reshape(slice, shape);
}

Result<Value> buildGatherElements(GraphBuilder &builder, const Value &input,
                                  const Value &indices, int64_t axis) {
  TUNE_TRY(checkIndices(indices, input.shape[axis]));
  if (indices.size() == 0)
    return makeEmpty(input.type, indices.shape);
  return builder.helper(op::GatherElements{axis}, {&input, &indices});
}

namespace {
/// A tensor whose batch and indexed axes are joined into its first, and the
/// row of it that each position stands for.
struct Rows {
  Value table;
  Value numbers;
};
} // namespace

static Result<Rows> findRows(GraphBuilder &builder, const Value &input,
                             const Value &indices, int64_t batchAxes) {
  int64_t last = std::ssize(indices.shape) - 1;
  if (batchAxes < 0 || batchAxes > last || indices.shape[last] < 1 ||
      batchAxes + indices.shape[last] > std::ssize(input.shape) ||
      !std::equal(input.shape.begin(), input.shape.begin() + batchAxes,
                  indices.shape.begin()))
    return makeError("indices of shape ", rt::formatShape(indices.shape),
                     " with ", batchAxes, " batch axes do not fit shape ",
                     rt::formatShape(input.shape));
  int64_t end = batchAxes + indices.shape[last];

  rt::Shape batchShape(indices.shape.size(), 1);
  std::copy_n(input.shape.begin(), batchAxes, batchShape.begin());
  TUNE_TRY(checkFoldedShape(batchShape));
  Value numbers = makeInts(rt::ElementType::I64, batchShape,
                           countUp(rt::elementCount(batchShape),
                                   countElements(input.shape, batchAxes, end)));
  for (int64_t axis = batchAxes; axis < end; ++axis) {
    // Looking an offset up, unlike multiplying, checks the index and lets it
    // be negative.
    int64_t size = input.shape[axis];
    TUNE_TRY(checkFoldedShape({size}));
    Value offsets =
        makeInts(rt::ElementType::I64, {size},
                 countUp(size, countElements(input.shape, axis + 1, end)));
    TUNE_ASSIGN(index, sliceAxis(builder, indices, last, axis - batchAxes, 1));
    TUNE_ASSIGN(offset, buildGather(builder, offsets, index, 0));
    TUNE_ASSIGN(sum, axis == 0 ? offset
                               : buildBinary(builder, BinaryKind::Add, numbers,
                                             offset));
    numbers = sum;
  }

  rt::Shape shape(input.shape.begin() + end - 1, input.shape.end());
  shape[0] = countElements(input.shape, 0, end);
  TUNE_ASSIGN(table, builder.reshape(input, shape));
  TUNE_ASSIGN(flat, builder.reshape(numbers, {indices.shape.begin(),
                                              indices.shape.end() - 1}));
  return Rows{table, flat};
}

Result<Value> buildGatherNd(GraphBuilder &builder, const Value &input,
                            const Value &indices, int64_t batchAxes) {
  TUNE_ASSIGN(rows, findRows(builder, input, indices, batchAxes));
  return buildGather(builder, rows.table, rows.numbers, 0);
}

Result<Value> buildScatterNd(GraphBuilder &builder, const Value &input,
                             const Value &indices, const Value &updates) {
  if (indices.isComputed())
    return makeError(
        "the indices depend on the model's inputs, expected constants");
  TUNE_ASSIGN(rows, findRows(builder, input, indices, 0));
  rt::Shape shape = rows.table.shape;
  rt::Shape expected = rows.numbers.shape;
  expected.insert(expected.end(), shape.begin() + 1, shape.end());
  if (updates.shape != expected)
    return makeError("the updates have shape ", rt::formatShape(updates.shape),
                     ", expected ", rt::formatShape(expected));

  // Append the updates to the rows, and gather the rows that remain.
  int64_t count = shape[0];
  TUNE_TRY(checkFoldedShape({count}));
  Ints sources = countUp(count);
  int64_t source = count;
  for (int64_t row : toInts(rows.numbers))
    sources[row] = source++;
  shape[0] = rows.numbers.size();
  TUNE_ASSIGN(added, builder.reshape(updates, shape));
  TUNE_ASSIGN(all, buildConcat(builder, {rows.table, added}, 0));
  TUNE_ASSIGN(kept,
              buildGather(builder, all,
                          makeInts(rt::ElementType::I64, {count}, sources), 0));
  return builder.reshape(kept, input.shape);
}

Result<Value> buildOneHot(GraphBuilder &builder, const Value &indices,
                          int64_t depth, int64_t axis) {
  TUNE_TRY(checkFoldedShape({depth}));
  rt::Shape shape = indices.shape;
  shape.insert(shape.begin() + axis, 1);
  rt::Shape along(shape.size(), 1);
  along[axis] = depth;
  TUNE_ASSIGN(wide, buildCast(builder, indices, rt::ElementType::I64));
  TUNE_ASSIGN(column, builder.reshape(wide, shape));
  return buildCompare(builder, CompareKind::Equal, column,
                      makeInts(rt::ElementType::I64, along, countUp(depth)));
}

} // namespace tune::importer
