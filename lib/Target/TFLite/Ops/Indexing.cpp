//===- Indexing.cpp - Ops that read indices -------------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"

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
  TUNE_ASSIGN(depth, op.intInput(1));
  TUNE_TRY(checkOneElement(op.input(2)));
  TUNE_TRY(checkOneElement(op.input(3)));
  return op.select(buildOneHot(op.builder, op.input(0), depth, axis),
                   op.reshape(op.input(2), {}), op.reshape(op.input(3), {}));
}

} // namespace

void addIndexingOps(OpTable &table) {
  table[Opcode::EMBEDDING_LOOKUP] = {
      2, importEmbeddingLookup, {}, 0, Hybrid::Symmetric};
  table[Opcode::GATHER] = {2, importGather};
  table[Opcode::GATHER_ND] = {2, importGatherNd};
  table[Opcode::ONE_HOT] = {4, importOneHot, "Constant depth"};
}

} // namespace tune::tflite
