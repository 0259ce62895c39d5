//===- Constants.cpp - Ops that are evaluated during import ---------------===//

#include "OpTable.h"
#include "TensorReader.h"

#include "tune/Dialect/Tune/Layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::importer {
namespace {

/// Assembles a constant from runs of other constants' elements.
class Assembler {
public:
  void append(const Value &source, int64_t first, int64_t count) {
    size_t size = rt::elementSize(source.type);
    const auto *begin =
        static_cast<const char *>(source.data.get()) + first * size;
    bytes.insert(bytes.end(), begin, begin + count * size);
  }

  Value finish(rt::ElementType type, rt::Shape shape) {
    // operator new aligns the bytes for every element type.
    return makeConstant(type, std::move(shape), std::move(bytes));
  }

private:
  std::vector<char> bytes;
};

int64_t countBefore(const rt::Shape &shape, int64_t axis) {
  return rt::elementCount(std::span(shape).first(axis));
}

int64_t countAfter(const rt::Shape &shape, int64_t axis) {
  return rt::elementCount(std::span(shape).subspan(axis + 1));
}

/// A position that may count from the end, brought into low..high.
int64_t clampPosition(int64_t position, int64_t size, int64_t low,
                      int64_t high) {
  return std::clamp(position < 0 ? position + size : position, low, high);
}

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

Result<Value> importConstantOfShape(Node &node, GraphBuilder &) {
  Result<Ints> shape = node.intsInput(0);
  TUNE_TRY(shape);
  TUNE_TRY(checkFoldedShape(*shape));
  Value fill = node.attribute<Value>("value").value_or(makeFloats({1}, {0}));
  if (fill.size() != 1)
    return makeError("'value' has ", fill.size(), " elements, expected 1");
  return Value{copyStrided(fill, *shape, Ints(shape->size(), 0))};
}

Result<Value> importShape(Node &node, GraphBuilder &) {
  const rt::Shape &shape = node.input(0).shape;
  int64_t rank = std::ssize(shape), start = 0, end = rank;
  if (node.opset >= 15) {
    start = clampPosition(node.integer("start", 0), rank, 0, rank);
    end = clampPosition(node.integer("end", rank), rank, start, rank);
  }
  return makeInts(rt::ElementType::I64, {end - start},
                  Ints(shape.begin() + start, shape.begin() + end));
}

Result<Value> buildCast(Node &node, GraphBuilder &builder,
                        rt::ElementType type) {
  // These concern 8-bit floats only.
  node.ignore("saturate");
  node.ignore("round_mode");
  if (type == node.input(0).type)
    return builder.rename(node.input(0), node.input(0).shape);
  Result<Value> input = node.constantInput(0);
  TUNE_TRY(input);

  if (input->type != rt::ElementType::F32) {
    Ints integers = toInts(*input);
    if (type == rt::ElementType::F32)
      return makeFloats(input->shape, {integers.begin(), integers.end()});
    return makeInts(type, input->shape, integers);
  }
  Ints integers;
  for (float real : input->values<float>()) {
    if (type != rt::ElementType::Bool && !(std::abs(real) < 0x1p63F))
      return makeError("cannot cast ", real, " to an integer");
    integers.push_back(
        type == rt::ElementType::Bool ? real != 0 : static_cast<int64_t>(real));
  }
  Value result = makeInts(type, input->shape, integers);
  if (toInts(result) != integers)
    return makeError("'", input->name, "' does not fit in ",
                     rt::toString(type));
  return result;
}

Result<Value> importCast(Node &node, GraphBuilder &builder) {
  Result<rt::ElementType> type = toElementType(node.integer("to", 0));
  TUNE_TRY(type);
  return buildCast(node, builder, *type);
}

Result<Value> importCastLike(Node &node, GraphBuilder &builder) {
  return buildCast(node, builder, node.input(1).type);
}

Result<Value> importExpand(Node &node, GraphBuilder &) {
  Result<Value> input = node.constantInput(0);
  TUNE_TRY(input);
  Result<Ints> shape = node.intsInput(1);
  TUNE_TRY(shape);
  return expandConstant(*input, *shape);
}

template <bool Up>
Result<Value> importRounding(Node &node, GraphBuilder &) {
  Result<Value> input = node.floatsInput(0);
  TUNE_TRY(input);
  return mapFloats(*input,
                   [](float x) { return Up ? std::ceil(x) : std::floor(x); });
}

Result<Value> importConcat(Node &node, GraphBuilder &) {
  std::optional<int64_t> given = node.attribute<int64_t>("axis");
  if (!given)
    return makeError("'axis' is missing");
  const Value &first = node.input(0);
  Result<int64_t> axis = normalizeAxis(*given, first.shape.size());
  TUNE_TRY(axis);

  std::vector<Value> parts;
  rt::Shape shape = first.shape;
  shape[*axis] = 0;
  for (size_t index = 0; index < node.inputCount(); ++index) {
    Result<Value> part = node.constantInput(index);
    TUNE_TRY(part);
    rt::Shape expected = first.shape;
    if (part->shape.size() == expected.size())
      expected[*axis] = part->shape[*axis];
    if (part->type != first.type || part->shape != expected)
      return makeError("'", part->name, "' does not match '", first.name,
                       "' in type or shape");
    shape[*axis] += expected[*axis];
    parts.push_back(*part);
  }
  TUNE_TRY(checkFoldedShape(shape));

  Assembler result;
  for (int64_t outer = 0, count = countBefore(shape, *axis); outer < count;
       ++outer) {
    for (const Value &part : parts) {
      int64_t run = part.size() / count;
      result.append(part, outer * run, run);
    }
  }
  return result.finish(first.type, shape);
}

Result<Value> importGather(Node &node, GraphBuilder &) {
  Result<Value> data = node.constantInput(0);
  TUNE_TRY(data);
  Result<Ints> indices = node.intsInput(1);
  TUNE_TRY(indices);
  Result<int64_t> axis =
      normalizeAxis(node.integer("axis", 0), data->shape.size());
  TUNE_TRY(axis);
  int64_t size = data->shape[*axis];
  for (int64_t &index : *indices) {
    if (index < -size || index >= size)
      return makeError("index ", index, " is outside an axis of size ", size);
    index += index < 0 ? size : 0;
  }

  rt::Shape shape = data->shape;
  const rt::Shape &indexShape = node.input(1).shape;
  shape.insert(shape.erase(shape.begin() + *axis), indexShape.begin(),
               indexShape.end());
  TUNE_TRY(checkFoldedShape(shape));
  Assembler result;
  int64_t run = countAfter(data->shape, *axis);
  for (int64_t outer = 0, count = countBefore(data->shape, *axis);
       outer < count; ++outer)
    for (int64_t index : *indices)
      result.append(*data, (outer * size + index) * run, run);
  return result.finish(data->type, shape);
}

Result<Value> importSlice(Node &node, GraphBuilder &) {
  Result<Value> data = node.constantInput(0);
  auto starts = node.movedInts("starts", 1, 10);
  auto ends = node.movedInts("ends", 2, 10);
  auto listedAxes = node.movedInts("axes", 3, 10);
  auto listedSteps =
      node.opset < 10 ? std::optional<Ints>() : node.movedInts("steps", 4, 10);
  TUNE_TRY(data);
  for (const auto *list : {&starts, &ends, &listedAxes, &listedSteps})
    TUNE_TRY(*list);
  if (!*starts || !*ends)
    return makeError("'starts' or 'ends' is missing");
  size_t count = (*starts)->size();
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  axes = listedAxes->value_or(axes);
  Ints steps = listedSteps->value_or(Ints(count, 1));
  if ((*ends)->size() != count || axes.size() != count || steps.size() != count)
    return makeError("'starts', 'ends', 'axes' and 'steps' differ in length");
  TUNE_TRY(normalizeAxes(axes, data->shape.size()));

  rt::Shape shape = data->shape;
  Ints strides = rowMajorStrides(shape);
  int64_t offset = 0;
  for (size_t i = 0; i < count; ++i) {
    int64_t axis = *normalizeAxis(axes[i], shape.size());
    int64_t size = shape[axis];
    if (steps[i] == 0)
      return makeError("a step is 0");
    if (size == 0)
      continue;
    // A longer step selects the same, and could overflow.
    int64_t step = std::clamp(steps[i], -size, size);
    int64_t last = step > 0 ? size : size - 1;
    int64_t start = clampPosition((**starts)[i], size, 0, last);
    int64_t end = clampPosition((**ends)[i], size, step > 0 ? 0 : -1, last);
    shape[axis] =
        std::max<int64_t>(0, (end - start + step + (step > 0 ? -1 : 1)) / step);
    offset += start * strides[axis];
    strides[axis] *= step;
  }
  return Value{copyStrided(*data, shape, strides, offset)};
}

} // namespace

void addConstantOps(OpTable &table) {
  auto onHost = [](OpHandler handler) {
    handler.constantOnly = true;
    return handler;
  };
  table["Cast"] = {1, importCast};
  table["CastLike"] = {.requiredInputs = 2,
                       .import = importCastLike,
                       .sinceOpset = 15,
                       .valueInputs = 1};
  table["Ceil"] = onHost({1, importRounding</*Up=*/true>});
  table["Concat"] = onHost({1, importConcat});
  table["Constant"] = {0, importConstant};
  table["ConstantOfShape"] = onHost({1, importConstantOfShape, 9});
  table["Expand"] = onHost({2, importExpand, 8});
  table["Floor"] = onHost({1, importRounding</*Up=*/false>});
  table["Gather"] = onHost({2, importGather});
  table["Shape"] = {
      .requiredInputs = 1, .import = importShape, .valueInputs = 0};
  table["Slice"] = onHost({1, importSlice});
}

} // namespace tune::importer
