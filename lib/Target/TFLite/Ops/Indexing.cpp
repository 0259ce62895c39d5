//===- Indexing.cpp - Ops that read indices -------------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

#include <algorithm>

namespace tune::tflite {
namespace {

using namespace importer;

/// Gathers where input and indices share their first `batchAxes` axes.
Term gatherInBatches(Operation &op, const Value &input, const Value &indices,
                     int64_t axis, int64_t batchAxes) {
  const Shape &in = input.shape;
  if (batchAxes < 0 || batchAxes > std::min(axis, std::ssize(indices.shape)) ||
      !std::equal(in.begin(), in.begin() + batchAxes, indices.shape.begin()))
    return makeError("indices of shape ", formatShape(indices.shape), " with ",
                     batchAxes, " batch axes do not fit axis ", axis,
                     " of shape ", formatShape(in));
  const Dim batches = countElements(in, 0, batchAxes);
  const Dim outer = countElements(in, batchAxes, axis);
  const Dim inner = countElements(in, axis + 1, std::ssize(in));
  const Dim count =
      countElements(indices.shape, batchAxes, std::ssize(indices.shape));
  TUNE_ASSIGN(table, op.reshape(input, {batches, outer, in[axis], inner}));
  TUNE_ASSIGN(column, op.reshape(indices, {batches, 1, count, 1}));
  TUNE_ASSIGN(each,
              buildExpand(op.builder, column, {batches, outer, count, inner}));
  Shape shape = in;
  shape.insert(shape.erase(shape.begin() + axis),
               indices.shape.begin() + batchAxes, indices.shape.end());
  return op.reshape(buildGatherElements(op.builder, table, each, 2), shape);
}

Term importGather(Operation &op) {
  const auto &options = op.options<schema::GatherOptions>();
  const Value &input = op.input(0), &indices = op.input(1);
  TUNE_ASSIGN(axis, normalizeAxis(options.axis(), input.shape.size()));
  int64_t batchAxes = options.batch_dims();
  if (batchAxes < 0)
    batchAxes += std::ssize(indices.shape);
  return batchAxes == 0 ? buildGather(op.builder, input, indices, axis)
                        : gatherInBatches(op, input, indices, axis, batchAxes);
}

Term importGatherNd(Operation &op) {
  return buildGatherNd(op.builder, op.input(0), op.input(1));
}

Term importEmbeddingLookup(Operation &op) {
  TUNE_TRY(normalizeAxis(0, op.input(1).shape.size()));
  return buildGather(op.builder, op.input(1), op.input(0), 0);
}

Term importOneHot(Operation &op) {
  TUNE_ASSIGN(axis, normalizeAxis(op.options<schema::OneHotOptions>().axis(),
                                  op.input(0).shape.size() + 1));
  TUNE_ASSIGN(depth, op.readSizeInput(1, usualGuess));
  TUNE_TRY(checkOneElement(op.input(2)));
  TUNE_TRY(checkOneElement(op.input(3)));
  return op.select(buildOneHot(op.builder, op.input(0), depth, axis),
                   op.reshape(op.input(2), {}), op.reshape(op.input(3), {}));
}

Term importWhere(Operation &op) {
  const Value &mask = op.input(0);
  TUNE_TRY(normalizeAxis(0, mask.shape.size()));
  return op.transpose(
      toCoordinates(op.builder, findNonZero(op.builder, mask), mask.shape),
      {1, 0});
}

/// Updates of one place add up.
Term importScatterNd(Operation &op) {
  const Value &updates = op.input(1);
  TUNE_ASSIGN(shape, op.readSizesInput(2, usualGuess));
  TUNE_ASSIGN(zeros,
              buildExpand(op.builder, makeScalar(updates.type, 0), shape));
  return buildScatterNd(op.builder, zeros, op.input(0), updates,
                        updates.type == rt::ElementType::Bool
                            ? ScatterKind::Max
                            : ScatterKind::Add);
}

/// `whole` with the op's update in it, where the two agree before `axis`. A
/// start is clamped so that the update fits.
Term updateFrom(Operation &op, const Value &whole, int64_t axis) {
  const Value &update = op.input(1);
  const int64_t rank = std::ssize(whole.shape);
  while (axis < rank && whole.shape[axis].is(update.shape[axis]))
    ++axis;
  if (axis == rank)
    return update;
  const Dim size = update.shape[axis], room = whole.shape[axis] - size;
  if (room < 0)
    return makeError("an update of shape ", formatShape(update.shape),
                     " does not fit in ", formatShape(op.input(0).shape));
  TUNE_ASSIGN(given,
              op.cast(op.slice(op.input(2), 0, axis, 1), rt::ElementType::I64));
  if (const std::optional<Shape> known = toSizes(given)) {
    const Dim start = minOf(maxOf(known->front(), 0), room);
    TUNE_ASSIGN(front, op.slice(whole, axis, 0, start));
    TUNE_ASSIGN(old, op.slice(whole, axis, start, size));
    TUNE_ASSIGN(middle, updateFrom(op, old, axis + 1));
    TUNE_ASSIGN(back, op.slice(whole, axis, start + size, room - start));
    return buildConcat(op.builder, {front, middle, back}, axis);
  }
  const Term start =
      op.binary(BinaryKind::Min, op.binary(BinaryKind::Max, given, op.size(0)),
                op.size(room));
  TUNE_ASSIGN(positions,
              size.is(1) ? start : op.add(start, buildCount(op.builder, size)));
  TUNE_ASSIGN(old, buildGather(op.builder, whole, positions, axis));
  Shape along(rank, 1);
  along[axis] = size;
  return op.apply(
      op::Scatter{ScatterKind::Replace, axis},
      {whole, op.reshape(positions, along), updateFrom(op, old, axis + 1)});
}

Term importUpdateSlice(Operation &op) {
  const Value &whole = op.input(0), &update = op.input(1),
              &starts = op.input(2);
  TUNE_TRY(checkSameType(whole, update));
  if (update.shape.size() != whole.shape.size() || rt::isReal(starts.type) ||
      starts.shape != Shape{std::ssize(whole.shape)})
    return makeError("the update has shape ", formatShape(update.shape),
                     " and the starts ", formatShape(starts.shape),
                     ", expected ", whole.shape.size(),
                     " axes and as many integers");
  return update.isEmpty() ? whole : updateFrom(op, whole, 0);
}

} // namespace

void addIndexingOps(OpTable &table) {
  table[Opcode::DYNAMIC_UPDATE_SLICE] = {3, importUpdateSlice};
  table[Opcode::EMBEDDING_LOOKUP] = {
      2, importEmbeddingLookup, {}, 0, Hybrid::Symmetric};
  table[Opcode::GATHER] = {2, importGather};
  table[Opcode::GATHER_ND] = {2, importGatherNd};
  table[Opcode::ONE_HOT] = {4, importOneHot};
  table[Opcode::SCATTER_ND] = {3, importScatterNd};
  table[Opcode::WHERE] = {1, importWhere};
}

} // namespace tune::tflite
