//===- Reductions.cpp - Ops that work along axes --------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Reductions.h"

#include <set>

namespace tune::tflite {
namespace {

using namespace importer;

Term reduce(Operation &op, ReduceKind kind) {
  TUNE_ASSIGN(listed, op.intsInput(1));
  // An axis may be listed twice.
  std::set<int64_t> axes;
  for (int64_t given : listed) {
    TUNE_ASSIGN(axis, normalizeAxis(given, op.input(0).shape.size()));
    axes.insert(axis);
  }
  return buildReduce(op.builder, kind, op.input(0), {axes.begin(), axes.end()},
                     op.options<schema::ReducerOptions>().keep_dims());
}

OpHandler reduction(ReduceKind kind) {
  return {2, [=](Operation &op) { return reduce(op, kind); }, "Constant axes"};
}

Term findExtreme(Operation &op, bool largest) {
  TUNE_ASSIGN(axis, op.axisInput(1, op.input(0).shape.size()));
  TUNE_ASSIGN(best, buildTopIndices(op.builder, op.input(0), axis, 1, largest));
  TUNE_ASSIGN(indices, dropAxes(op.builder, best, {axis}));
  return buildCast(op.builder, indices, op.outputType());
}

OpHandler extreme(bool largest) {
  return {2, [=](Operation &op) { return findExtreme(op, largest); },
          "Constant axis"};
}

Term importTopK(Operation &op) {
  const Value &input = op.input(0);
  if (op.outputCount() != 2)
    return makeError("it has ", op.outputCount(), " outputs, expected 2");
  TUNE_ASSIGN(axis, normalizeAxis(-1, input.shape.size()));
  TUNE_ASSIGN(count, op.readSizeInput(
                         1, std::min(input.shape[axis].peek(), usualGuess)));
  TUNE_ASSIGN(indices, buildTopIndices(op.builder, input, axis, count,
                                       /*largest=*/true));
  return op.forEachOutput([&](size_t output) {
    return output == 0 ? buildGatherElements(op.builder, input, indices, axis)
                       : buildCast(op.builder, indices, op.outputType(1));
  });
}

Term importCumSum(Operation &op) {
  const auto &options = op.options<schema::CumsumOptions>();
  TUNE_ASSIGN(axis, op.axisInput(1, op.input(0).shape.size()));
  return buildCumSum(op.builder, op.input(0), axis, options.exclusive(),
                     options.reverse());
}

} // namespace

void addReductionOps(OpTable &table) {
  table[Opcode::ARG_MAX] = extreme(/*largest=*/true);
  table[Opcode::ARG_MIN] = extreme(/*largest=*/false);
  table[Opcode::CUMSUM] = {2, importCumSum, "Constant axis"};
  table[Opcode::MEAN] = reduction(ReduceKind::Mean);
  table[Opcode::REDUCE_ALL] = reduction(ReduceKind::Min);
  table[Opcode::REDUCE_ANY] = reduction(ReduceKind::Max);
  table[Opcode::REDUCE_MAX] = reduction(ReduceKind::Max);
  table[Opcode::REDUCE_MIN] = reduction(ReduceKind::Min);
  table[Opcode::REDUCE_PROD] = reduction(ReduceKind::Product);
  table[Opcode::SUM] = reduction(ReduceKind::Sum);
  table[Opcode::TOPK_V2] = {2, importTopK};
}

} // namespace tune::tflite
