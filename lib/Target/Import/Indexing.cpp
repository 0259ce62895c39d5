//===- Indexing.cpp - Ops that read indices -------------------------------===//

#include "tune/Target/Import/Indexing.h"

#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

#include <algorithm>

namespace tune::importer {

/// Constant indices are checked now, and computed ones when the model runs.
static Status checkIndices(const Value &indices, const Dim &size) {
  if (indices.type != rt::ElementType::I32 &&
      indices.type != rt::ElementType::I64)
    return makeError("the indices have type ", rt::toString(indices.type),
                     ", expected i32 or i64");
  if (!indices.isComputed())
    for (int64_t index : toInts(indices))
      if (index < -size.peek() || index >= size.peek())
        return makeError("index ", index, " is outside an axis of size ", size);
  return {};
}

Result<Value> buildGather(GraphBuilder &builder, const Value &input,
                          const Value &indices, int64_t axis) {
  const Dim size = input.shape[axis];
  TUNE_TRY(checkIndices(indices, size));
  Shape shape = input.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(),
               indices.shape.end());
  TUNE_TRY(checkHostShape(shape));
  if (hasNoElements(shape))
    return makeEmpty(input.type, shape);
  if (indices.isComputed() || indices.size() > 1)
    return builder.helper(op::Gather{axis}, {&input, &indices});

  // Passes see through a slice more easily.
  int64_t index = toInts(indices)[0];
  TUNE_ASSIGN(slice, sliceAxis(builder, input, axis,
                               index < 0 ? index + size : Dim(index), 1));
  return builder.reshape(slice, shape);
}

Result<Value> buildGatherElements(GraphBuilder &builder, const Value &input,
                                  const Value &indices, int64_t axis) {
  TUNE_TRY(checkIndices(indices, input.shape[axis]));
  if (indices.isEmpty())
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
    return makeError("indices of shape ", formatShape(indices.shape), " with ",
                     batchAxes, " batch axes do not fit shape ",
                     formatShape(input.shape));
  int64_t end = batchAxes + indices.shape[last];

  Shape batchShape(indices.shape.size(), 1);
  std::copy_n(input.shape.begin(), batchAxes, batchShape.begin());
  TUNE_TRY(checkFoldedShape(batchShape));
  Composer c(builder);
  auto countBy = [&](const Dim &count, const Dim &step) {
    return c.mul(buildCount(builder, count), c.size(step));
  };
  TUNE_ASSIGN(numbers,
              c.reshape(countBy(countElements(batchShape),
                                countElements(input.shape, batchAxes, end)),
                        batchShape));
  for (int64_t axis = batchAxes; axis < end; ++axis) {
    // Looking an offset up, unlike multiplying, checks the index and lets it
    // be negative.
    TUNE_ASSIGN(offsets, countBy(input.shape[axis],
                                 countElements(input.shape, axis + 1, end)));
    TUNE_ASSIGN(index, sliceAxis(builder, indices, last, axis - batchAxes, 1));
    TUNE_ASSIGN(offset, buildGather(builder, offsets, index, 0));
    TUNE_ASSIGN(sum, axis == 0 ? offset
                               : buildBinary(builder, BinaryKind::Add, numbers,
                                             offset));
    numbers = sum;
  }

  Shape shape(input.shape.begin() + end - 1, input.shape.end());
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
                             const Value &indices, const Value &updates,
                             ScatterKind kind) {
  TUNE_ASSIGN(rows, findRows(builder, input, indices, 0));
  Shape shape = rows.table.shape;
  Shape expected = rows.numbers.shape;
  expected.insert(expected.end(), shape.begin() + 1, shape.end());
  if (updates.shape != expected)
    return makeError("the updates have shape ", formatShape(updates.shape),
                     ", expected ", formatShape(expected));

  if (updates.isEmpty())
    return input;
  if (kind != ScatterKind::Replace || rows.numbers.isComputed() ||
      shape[0].isOpen()) {
    Composer c(builder);
    Shape column(shape.size(), 1);
    column[0] = shape[0] = rows.numbers.size();
    return c.reshape(c.apply(op::Scatter{kind, 0},
                             {rows.table, c.reshape(rows.numbers, column),
                              c.reshape(updates, shape)}),
                     input.shape);
  }

  // Append the updates to the rows, and gather the rows that remain. Unlike a
  // scatter, both have integer forms.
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

Result<Value> buildScatterElements(GraphBuilder &builder, const Value &input,
                                   const Value &indices, const Value &updates,
                                   int64_t axis, ScatterKind kind) {
  if (indices.shape != updates.shape ||
      indices.shape.size() != input.shape.size())
    return makeError("indices and updates have shapes ",
                     formatShape(indices.shape), " and ",
                     formatShape(updates.shape), ", expected one of rank ",
                     input.shape.size());
  TUNE_TRY(checkIndices(indices, input.shape[axis]));
  if (updates.isEmpty())
    return input;
  Composer c(builder);
  // The indices may cover only the start of another axis.
  for (int64_t other = 0; other < std::ssize(input.shape); ++other) {
    const Dim &size = input.shape[other], &covered = updates.shape[other];
    if (other == axis || covered == size)
      continue;
    TUNE_ASSIGN(front, c.slice(input, other, 0, covered));
    return c.join(
        {buildScatterElements(builder, front, indices, updates, axis, kind),
         c.slice(input, other, covered, size - covered)},
        other);
  }
  return builder.helper(op::Scatter{kind, axis}, {&input, &indices, &updates});
}

Result<Value> buildOneHot(GraphBuilder &builder, const Value &indices,
                          const Dim &depth, int64_t axis) {
  TUNE_ASSIGN(classes, buildCount(builder, depth));
  Shape shape = indices.shape;
  shape.insert(shape.begin() + axis, 1);
  Shape along(shape.size(), 1);
  along[axis] = depth;
  TUNE_ASSIGN(wide, buildCast(builder, indices, rt::ElementType::I64));
  TUNE_ASSIGN(column, builder.reshape(wide, shape));
  TUNE_ASSIGN(row, builder.reshape(classes, along));
  return buildCompare(builder, CompareKind::Equal, column, row);
}

} // namespace tune::importer
