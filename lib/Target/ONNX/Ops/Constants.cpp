//===- Constants.cpp - Constants, shapes and ranges -----------------------===//

#include "OpTable.h"

#include "TensorReader.h"
#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

#include <algorithm>
#include <cmath>

namespace tune::importer {
namespace {

Result<Value> importConstant(Node &node, GraphBuilder &) {
  if (auto tensor = node.attribute<Value>("value"))
    return *tensor;
  if (auto real = node.attribute<float>("value_float"))
    return makeFloats({}, {*real});
  if (auto reals = node.attribute<std::vector<float>>("value_floats"))
    return makeFloats({std::ssize(*reals)}, *reals);
  if (auto integer = node.attribute<int64_t>("value_int"))
    return makeInts(rt::ElementType::I64, {}, {*integer});
  if (auto integers = node.attribute<Ints>("value_ints"))
    return makeInts(rt::ElementType::I64, {std::ssize(*integers)}, *integers);
  return makeError("expected a dense tensor or numbers as the value");
}

Result<Value> importConstantOfShape(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(shape, node.isData(0, builder) ? readSizes(builder, node.input(0))
                                             : node.sizesInput(0));
  TUNE_TRY(checkFoldedShape(shape));
  Value fill = node.attribute<Value>("value").value_or(makeFloats({1}, {0}));
  if (fill.size() != 1)
    return makeError("'value' has ", fill.size(), " elements, expected 1");
  fill.shape.clear();
  return buildExpand(builder, fill, shape);
}

Result<Value> importShape(Node &node, GraphBuilder &builder) {
  const Shape &shape = node.input(0).shape;
  int64_t rank = std::ssize(shape), start = 0, end = rank;
  if (node.opset >= 15) {
    start = clampPosition(node.integer("start", 0), rank, 0, rank);
    end = clampPosition(node.integer("end", rank), rank, start, rank);
  }
  return builder.addSizes({end - start},
                          Shape(shape.begin() + start, shape.begin() + end));
}

Result<Value> importSize(Node &node, GraphBuilder &builder) {
  return builder.addSizes({}, {node.input(0).size()});
}

Result<Value> importEyeLike(Node &node, GraphBuilder &builder) {
  const Shape &shape = node.input(0).shape;
  if (shape.size() != 2)
    return makeError("the input has rank ", shape.size(), ", expected 2");
  TUNE_TRY(checkFoldedShape(shape));
  std::optional<int64_t> given = node.attribute<int64_t>("dtype");
  TUNE_ASSIGN(type, given ? toElementType(*given) : node.input(0).type);
  int64_t diagonal = node.integer("k", 0);
  return Composer(builder).cast(buildDiagonalTest(builder, CompareKind::Equal,
                                                  shape[0], shape[1], diagonal),
                                type);
}

/// How many steps of a range lie before its limit.
template <typename T>
Result<int64_t> countRange(T start, T limit, T step) {
  T count = std::ceil((limit - start) / step);
  if (step == 0 || !(count <= rt::maxElements))
    return makeError("the range does not end within ", rt::maxElements,
                     " steps");
  auto steps = static_cast<int64_t>(std::max<T>(count, 0));
  TUNE_TRY(checkFoldedShape({steps}));
  return steps;
}

Result<Value> makeFloatRange(Node &node) {
  TUNE_ASSIGN(start, node.realInput(0, 0));
  TUNE_ASSIGN(limit, node.realInput(1, 0));
  TUNE_ASSIGN(step, node.realInput(2, 0));
  TUNE_ASSIGN(count, countRange(start, limit, step));
  std::vector<double> elements(count);
  for (int64_t i = 0; i < count; ++i)
    elements[i] = start + static_cast<double>(i) * step;
  return makeReals(node.input(0).type, {count}, std::move(elements));
}

Result<Value> importRange(Node &node, GraphBuilder &builder) {
  if (node.opset >= 27)
    node.ignore("stash_type"); // Nothing is computed in 16 bits.
  if (auto open =
          buildOpenRange(builder, node.input(0), node.input(1), node.input(2)))
    return *open;
  if (node.isData(0, builder) || node.isData(1, builder) ||
      node.isData(2, builder))
    return buildReadRange(builder, node.input(0), node.input(1), node.input(2));
  rt::ElementType type = node.input(0).type;
  if (rt::isReal(type))
    return makeFloatRange(node);
  TUNE_ASSIGN(start, node.intInput(0));
  TUNE_ASSIGN(limit, node.intInput(1));
  TUNE_ASSIGN(step, node.intInput(2));
  TUNE_ASSIGN(count, countRange<long double>(start, limit, step));
  Ints elements(count, start);
  for (int64_t i = 1; i < count; ++i)
    elements[i] = elements[i - 1] + step;
  return makeInts(type, {count}, elements);
}

} // namespace

void addConstantOps(OpTable &table) {
  table["Constant"] = {0, importConstant, oldestOpset, "Not sparse"};
  table["ConstantOfShape"] = {1, importConstantOfShape, 9};
  table["EyeLike"] = {.requiredInputs = 1,
                      .import = importEyeLike,
                      .sinceOpset = 9,
                      .valueInputs = 0};
  table["Range"] = {3, importRange, 11};
  table["Shape"] = {
      .requiredInputs = 1, .import = importShape, .valueInputs = 0};
  table["Size"] = {.requiredInputs = 1, .import = importSize, .valueInputs = 0};
}

} // namespace tune::importer
