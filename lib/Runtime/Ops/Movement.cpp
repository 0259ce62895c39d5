//===- Movement.cpp - The rules of ops that move data ---------------------===//

#include "Ops/Rules.h"

#include <algorithm>

namespace tune::rt {
namespace {

Result<Shape> reshapeShape(OperandShapes operands,
                           const Attributes &attributes) {
  auto shape = readIntegers(attributes, "shape");
  TUNE_TRY(shape);
  if (!isValidShape(*shape) ||
      elementCount(*shape) != elementCount(*operands[0]))
    return makeError("cannot reshape ", formatShape(*operands[0]), " to ",
                     formatShape(*shape));
  return shape;
}

Result<Shape> transposeShape(OperandShapes operands,
                             const Attributes &attributes) {
  auto permutation = readIntegers(attributes, "permutation");
  TUNE_TRY(permutation);
  const Shape &input = *operands[0];
  bool valid = permutation->size() == input.size();
  for (int64_t axis = 0; axis < std::ssize(input); ++axis)
    valid &= std::count(permutation->begin(), permutation->end(), axis) == 1;
  if (!valid)
    return makeError("'permutation' must hold each of the input's ",
                     input.size(), " axes once");
  Shape result;
  for (int64_t axis : *permutation)
    result.push_back(input[axis]);
  return result;
}

Result<Shape> sliceShape(OperandShapes operands, const Attributes &attributes) {
  auto slice = readSlice(*operands[0], attributes);
  TUNE_TRY(slice);
  return slice->sizes;
}

Result<Shape> padShape(OperandShapes operands, const Attributes &attributes) {
  Shape result = *operands[0];
  auto pad = readPad(result.size(), attributes);
  TUNE_TRY(pad);
  for (size_t axis = 0; axis < result.size(); ++axis)
    result[axis] += pad->before[axis] + pad->after[axis];
  return result;
}

/// Every range holds 0, but maybe no other value.
bool padHasIntegerForm(const Attributes &attributes) {
  auto value = readFloat(attributes, "value", 0);
  return value && *value == 0;
}

Result<Shape> concatShape(OperandShapes operands,
                          const Attributes &attributes) {
  Shape result = *operands[0];
  auto axis = readAxis(attributes, result);
  TUNE_TRY(axis);
  for (const Shape *shape : operands.subspan(1)) {
    Shape expected = result;
    if (shape->size() == result.size())
      expected[*axis] = (*shape)[*axis];
    if (*shape != expected)
      return makeError("shapes ", formatShape(*operands[0]), " and ",
                       formatShape(*shape), " differ outside axis ", *axis);
    result[*axis] += expected[*axis];
  }
  return result;
}

Result<Shape> gatherShape(OperandShapes operands,
                          const Attributes &attributes) {
  Shape result = *operands[0];
  auto axis = readAxis(attributes, result);
  TUNE_TRY(axis);
  result.insert(result.erase(result.begin() + *axis), operands[1]->begin(),
                operands[1]->end());
  return result;
}

Result<Shape> gatherElementsShape(OperandShapes operands,
                                  const Attributes &attributes) {
  const Shape &input = *operands[0], &indices = *operands[1];
  auto axis = readAxis(attributes, input);
  TUNE_TRY(axis);
  bool fits = indices.size() == input.size();
  for (int64_t i = 0; fits && i < std::ssize(input); ++i)
    fits = i == *axis || indices[i] <= input[i];
  if (!fits)
    return makeError("the indices have shape ", formatShape(indices),
                     ", which outside axis ", *axis, " does not lie within ",
                     formatShape(input));
  return indices;
}

Result<ElementType> gatherType(OperandTypes types, const Attributes &) {
  if (types[1] != ElementType::I32 && types[1] != ElementType::I64)
    return makeError("the indices have type ", toString(*types[1]),
                     ", expected i32 or i64");
  return *types[0];
}

} // namespace

void addMovementOps(std::vector<OpInfo> &ops) {
  using enum IntegerResult;
  const std::vector<OperandInfo> single = {{"input"}};
  const std::vector<OperandInfo> indexed = {{"input"},
                                            {"indices", OperandRole::Plain}};
  ops.push_back(
      {"reshape", single, {"shape"}, SameAsInput, reshapeShape, allAlike});
  ops.push_back({"transpose",
                 single,
                 {"permutation"},
                 SameAsInput,
                 transposeShape,
                 allAlike});
  ops.push_back({"slice",
                 single,
                 {"starts", "sizes", "steps"},
                 SameAsInput,
                 sliceShape,
                 allAlike});
  ops.push_back({"pad",
                 single,
                 {"before", "after", "kind", "value"},
                 SameAsInput,
                 padShape,
                 allAlike,
                 padHasIntegerForm});
  ops.push_back({.name = "concat",
                 .operands = {{"inputs"}},
                 .attributes = {"axis"},
                 .integerResult = Requantized,
                 .shapeRule = concatShape,
                 .typeRule = allAlike,
                 .isVariadic = true});
  ops.push_back(
      {"gather", indexed, {"axis"}, SameAsInput, gatherShape, gatherType});
  ops.push_back({"gather_elements",
                 indexed,
                 {"axis"},
                 SameAsInput,
                 gatherElementsShape,
                 gatherType});
}

} // namespace tune::rt
