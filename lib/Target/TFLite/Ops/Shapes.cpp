//===- Shapes.cpp - Reshaping, joining and repeating ----------------------===//

#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Reductions.h"

#include <algorithm>

namespace tune::tflite {
namespace {

using namespace importer;

Result<Shape> findNewShape(Operation &op) {
  if (const Value *shape = op.optionalInput(1);
      shape && shape->shape.size() == 1)
    return op.isData(1) ? readNewShape(op.builder, op.input(0), *shape,
                                       /*zeroCopies=*/false)
                        : op.sizesInput(1);
  auto sizes = toVector(op.options<schema::ReshapeOptions>().new_shape());
  // This is how old files spell a scalar.
  if (sizes == std::vector{0} && op.input(0).size() == 1)
    return Shape();
  return Shape(sizes.begin(), sizes.end());
}

Term importReshape(Operation &op) {
  const Value &input = op.input(0);
  TUNE_ASSIGN(given, findNewShape(op));
  Shape shape = given;
  if (!inferOpenSize(shape, input.size()))
    return makeError("cannot reshape ", formatShape(input.shape), " to ",
                     formatInts(given));
  return op.reshape(input, shape);
}

Term importSqueeze(Operation &op) {
  const Shape &shape = op.input(0).shape;
  auto listed = toVector(op.options<schema::SqueezeOptions>().squeeze_dims());
  TUNE_ASSIGN(axes,
              normalizeAxes({listed.begin(), listed.end()}, shape.size()));
  for (int64_t axis : axes)
    if (shape[axis] != 1)
      return makeError("axis ", axis, " has size ", shape[axis],
                       ", expected 1");
  for (int64_t axis = 0; listed.empty() && axis < std::ssize(shape); ++axis)
    if (shape[axis] == 1)
      axes.push_back(axis);
  return dropAxes(op.builder, op.input(0), axes);
}

Term addAxis(Operation &op, const Value &value, int64_t given) {
  TUNE_ASSIGN(axis, normalizeAxis(given, value.shape.size() + 1));
  Shape shape = value.shape;
  shape.insert(shape.begin() + axis, 1);
  return op.reshape(value, shape);
}

Term importExpandDims(Operation &op) {
  TUNE_ASSIGN(axis, op.intInput(1));
  return addAxis(op, op.input(0), axis);
}

Term importTranspose(Operation &op) {
  size_t rank = op.input(0).shape.size();
  TUNE_ASSIGN(permutation, op.intsInput(1));
  TUNE_TRY(normalizeAxes(permutation, rank));
  if (permutation.size() != rank)
    return makeError("the permutation is ", formatInts(permutation),
                     ", expected ", rank, " axes");
  for (int64_t &axis : permutation)
    axis = *normalizeAxis(axis, rank);
  return op.transpose(op.input(0), permutation);
}

Term join(Operation &op, const std::vector<Value> &parts, int64_t given) {
  TUNE_ASSIGN(axis, normalizeAxis(given, parts.front().shape.size()));
  return buildConcat(op.builder, parts, axis);
}

Term importConcatenation(Operation &op) {
  const auto &options = op.options<schema::ConcatenationOptions>();
  TUNE_TRY(expectNoActivation(options.fused_activation_function()));
  std::vector<Value> parts(op.inputCount());
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i] = op.input(i);
  return join(op, parts, options.axis());
}

Term importPack(Operation &op) {
  int64_t axis = op.options<schema::PackOptions>().axis();
  std::vector<Value> parts;
  for (size_t i = 0; i < op.inputCount(); ++i) {
    TUNE_ASSIGN(part, addAxis(op, op.input(i), axis));
    parts.push_back(part);
  }
  return join(op, parts, axis);
}

Term importTile(Operation &op) {
  TUNE_ASSIGN(repeats, op.readSizesInput(1, /*guess=*/3));
  return buildTile(op.builder, op.input(0), repeats);
}

Term importBroadcastTo(Operation &op) {
  if (op.isData(1)) {
    TUNE_ASSIGN(sizes, readExpansion(op.builder, op.input(0), op.input(1)));
    return buildExpand(op.builder, op.input(0), sizes);
  }
  TUNE_ASSIGN(shape, op.sizesInput(1));
  TUNE_ASSIGN(value, buildExpand(op.builder, op.input(0), shape));
  if (value.shape != shape)
    return makeError("cannot broadcast ", formatShape(op.input(0).shape),
                     " to ", formatInts(shape));
  return value;
}

} // namespace

void addShapeOps(OpTable &table) {
  table[Opcode::BROADCAST_TO] = {2, importBroadcastTo};
  table[Opcode::CONCATENATION] = {1, importConcatenation, "No fused activation",
                                  variadic};
  table[Opcode::EXPAND_DIMS] = {2, importExpandDims, "Constant axis"};
  table[Opcode::PACK] = {1, importPack, {}, variadic};
  table[Opcode::RESHAPE] = {1, importReshape, {}, 1};
  table[Opcode::SQUEEZE] = {1, importSqueeze};
  table[Opcode::TILE] = {2, importTile};
  table[Opcode::TRANSPOSE] = {2, importTranspose, "Constant permutation"};
}

} // namespace tune::tflite
