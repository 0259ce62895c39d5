//===- Slices.cpp - Cutting, joining, padding and repeating ---------------===//

#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

#include <algorithm>
#include <numeric>

namespace tune::importer {
namespace {

/// A list in which elements may depend on data. Those are 0 in `sizes`.
struct MixedList {
  std::optional<Shape> sizes;
  std::vector<bool> isData;
  const Value *value = nullptr;

  Term at(Composer &c, size_t index) const {
    return c.slice(c.reshape(*value, {value->size()}), 0,
                   static_cast<int64_t>(index), 1);
  }
};

Result<MixedList> readMixed(Node &node, GraphBuilder &builder,
                            std::string_view name, size_t index,
                            int64_t since) {
  MixedList list;
  if (node.opset >= since)
    list.value = node.optionalInput(index);
  if (!list.value || !node.isData(index, builder) ||
      rt::isReal(list.value->type) || list.value->size().peek() > 64) {
    TUNE_ASSIGN(sizes, node.movedInts(name, index, since));
    return MixedList{sizes, std::vector<bool>(sizes ? sizes->size() : 0),
                     list.value};
  }
  list.sizes.emplace();
  for (const auto &[top, bottom] : listElements(*list.value)) {
    list.isData.push_back(bottom != 1);
    list.sizes->push_back(bottom == 1 ? top : Dim(0));
  }
  return list;
}

Result<Value> importSlice(Node &node, GraphBuilder &builder) {
  Value input = node.input(0);
  TUNE_ASSIGN(first, readMixed(node, builder, "starts", 1, 10));
  TUNE_ASSIGN(limits, readMixed(node, builder, "ends", 2, 10));
  const std::optional<Shape> &starts = first.sizes, &ends = limits.sizes;
  TUNE_ASSIGN(listedAxes, node.movedInts("axes", 3, 10));
  TUNE_ASSIGN(listedSteps, node.opset < 10 ? std::optional<Shape>()
                                           : node.movedInts("steps", 4, 10));
  if (!starts || !ends)
    return makeError("'starts' or 'ends' is missing");
  size_t count = starts->size(), rank = input.shape.size();
  Ints axes = listedAxes.value_or(countUp(std::ssize(*starts)));
  Ints steps = listedSteps.value_or(Ints(count, 1));
  if (ends->size() != count || axes.size() != count || steps.size() != count)
    return makeError("'starts', 'ends', 'axes' and 'steps' differ in length");
  TUNE_TRY(normalizeAxes(axes, rank));

  Shape allStarts(rank, 0), sizes = input.shape;
  Ints allSteps(rank, 1);
  for (size_t i = 0; i < count; ++i) {
    int64_t axis = *normalizeAxis(axes[i], rank);
    const Dim size = sizes[axis];
    if (steps[i] == 0)
      return makeError("a step is 0");
    if (size.is(0))
      continue;
    // A longer step selects the same, and could overflow.
    int64_t step = std::clamp(steps[i], -rt::maxElements, rt::maxElements);
    if (Composer c(builder); first.isData[i] || limits.isData[i]) {
      TUNE_ASSIGN(part, buildReadSlice(builder, input, axis, first.at(c, i),
                                       limits.at(c, i), step));
      input = part;
      sizes[axis] = part.shape[axis];
      continue;
    }
    const Dim last = step > 0 ? size : size - 1;
    const Dim start = clampPosition((*starts)[i], size, 0, last);
    sizes[axis] = countSteps(
        start, clampPosition((*ends)[i], size, step > 0 ? 0 : -1, last), step);
    allStarts[axis] = start;
    allSteps[axis] = step;
  }
  return buildSlice(builder, input, allStarts, sizes, allSteps);
}

Result<Shape> readSplitSizes(Node &node, const Dim &total) {
  auto count = static_cast<int64_t>(node.outputPlaces());
  TUNE_ASSIGN(listed, node.movedInts("split", 1, 13));
  Shape sizes = listed.value_or(Shape());
  if (sizes.empty() && node.opset < 18) {
    sizes.assign(count, total / count);
  } else if (sizes.empty()) {
    if (int64_t wanted = node.integer("num_outputs", count); wanted != count)
      return makeError("'num_outputs' is ", wanted, ", but the node has ",
                       count, " outputs");
    const Dim each = (total + count - 1) / count;
    for (int64_t i = 0; i < count; ++i)
      sizes.push_back(minOf(maxOf(total - i * each, 0), each));
  }
  auto fits = [&](const Dim &size) {
    return size.peek() >= 0 && size.peek() <= total.peek();
  };
  if (std::ssize(sizes) != count || !std::ranges::all_of(sizes, fits) ||
      std::accumulate(sizes.begin(), sizes.end(), Dim()) != total)
    return makeError("cannot split ", total, " elements into ", count,
                     " outputs of sizes ", formatInts(sizes));
  return sizes;
}

/// By sizes that depend on data.
Result<Value> importReadSplit(Node &node, GraphBuilder &builder, int64_t axis) {
  const Value &input = node.input(0), &sizes = node.input(1);
  const auto count = static_cast<int64_t>(node.outputPlaces());
  if (rt::isReal(sizes.type) || sizes.shape != Shape{count})
    return makeError("the sizes are ", formatShape(sizes.shape), " ",
                     rt::toString(sizes.type), ", expected ", count,
                     " integers");
  Composer c(builder);
  const Term lengths = c.cast(sizes, rt::ElementType::I64);
  TUNE_TRY(c.apply(
      op::ReadSize{Shape{input.shape[axis]}},
      {c.reduce(ReduceKind::Sum, c.math(MathKind::Abs, lengths), {0})}));
  Term start = c.size(0);
  for (int64_t index = 0; index < count; ++index) {
    if (node.hasOutput(index))
      builder.setTarget(node.outputName(index));
    const Term length = c.reshape(c.slice(lengths, 0, index, 1), {});
    TUNE_ASSIGN(part, input.shape[axis].is(0)
                          ? input
                          : takeRange(builder, input, axis, start, length));
    if (node.hasOutput(index)) {
      builder.claim(part);
      node.setOutput(index, part);
    }
    start = c.add(start, length);
  }
  return node.hasOutput(0) ? *node.output(0) : input;
}

Result<Value> importSplit(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  TUNE_ASSIGN(axis, node.axis(0, input.shape.size()));
  if (node.opset >= 13 && node.isData(1, builder))
    return importReadSplit(node, builder, axis);
  TUNE_ASSIGN(sizes, readSplitSizes(node, input.shape[axis]));
  Dim start = 0;
  for (size_t index = 0; index < sizes.size(); start += sizes[index++]) {
    if (!node.hasOutput(index))
      continue;
    builder.setTarget(node.outputName(index));
    TUNE_ASSIGN(part, sliceAxis(builder, input, axis, start, sizes[index]));
    builder.claim(part);
    node.setOutput(index, part);
  }
  return node.hasOutput(0) ? *node.output(0) : input;
}

Result<Value> importConcat(Node &node, GraphBuilder &builder) {
  if (!node.attribute<int64_t>("axis"))
    return makeError("'axis' is missing");
  TUNE_ASSIGN(parts, node.allInputs());
  TUNE_ASSIGN(axis, node.axis(0, parts[0].shape.size()));
  return buildConcat(builder, parts, axis);
}

Result<Value> importExpand(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(shape, node.isData(1, builder)
                         ? readExpansion(builder, node.input(0), node.input(1))
                         : node.sizesInput(1));
  return buildExpand(builder, node.input(0), shape);
}

Result<Value> importTile(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(repeats, node.isData(1, builder)
                           ? readSizes(builder, node.input(1), 3)
                           : node.sizesInput(1));
  return buildTile(builder, node.input(0), repeats);
}

Result<Value> importPad(Node &node, GraphBuilder &builder) {
  Value input = node.input(0);
  size_t rank = input.shape.size();
  std::string mode = node.attribute<std::string>("mode").value_or("constant");
  std::optional<PadKind> kind = parseEnum<PadKind>(mode);
  if (!kind || (kind == PadKind::Wrap && node.opset < 19))
    return makeError(
        "'mode' is '", mode,
        "', expected constant, edge, reflect or, from opset 19 on, wrap");

  TUNE_ASSIGN(listed, readMixed(node, builder, "pads", 1, 11));
  TUNE_ASSIGN(axes, node.opset >= 18 && node.optionalInput(3)
                        ? node.intsInput(3)
                        : countUp(std::ssize(input.shape)));
  TUNE_TRY(normalizeAxes(axes, rank));
  Shape pads = listed.sizes.value_or(Shape()), before(rank), after(rank);
  if (pads.size() != 2 * axes.size())
    return makeError("'pads' has ", pads.size(), " values, expected ",
                     2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    int64_t axis = *normalizeAxis(axes[i], rank);
    if (Composer c(builder);
        listed.isData[i] || listed.isData[i + axes.size()]) {
      TUNE_ASSIGN(padded, buildReadPad(builder, input, axis, listed.at(c, i),
                                       listed.at(c, i + axes.size()), *kind,
                                       node.optionalInput(2)));
      input = padded;
      continue;
    }
    before[axis] = pads[i];
    after[axis] = pads[i + axes.size()];
  }

  if (node.opset >= 11)
    return buildPad(builder, input, before, after, *kind,
                    node.optionalInput(2));
  TUNE_ASSIGN(fill, buildCast(builder, makeFloats({}, {node.real("value", 0)}),
                              input.type));
  return buildPad(builder, input, before, after, *kind, &fill);
}

template <auto Build, int64_t ModeSince>
Result<Value> importBlocks(Node &node, GraphBuilder &builder) {
  std::string mode = "DCR";
  if (node.opset >= ModeSince)
    mode = node.attribute<std::string>("mode").value_or(mode);
  if (mode != "DCR" && mode != "CRD")
    return makeError("'mode' is '", mode, "', expected DCR or CRD");
  return Build(builder, node.input(0),
               {.size = node.integer("blocksize", 0),
                .channelsLast = false,
                .blockFirst = mode == "DCR"});
}

} // namespace

void addSliceOps(OpTable &table) {
  table["Concat"] = {1, importConcat};
  table["DepthToSpace"] = {1, importBlocks<buildDepthToSpace, 11>};
  table["Expand"] = {2, importExpand, 8};
  table["Pad"] = {1, importPad, oldestOpset, "Constant axes", {{3, "axes"}}};
  table["Slice"] = {1,
                    importSlice,
                    oldestOpset,
                    "Constant axes and steps",
                    {{3, "axes"}, {4, "steps"}}};
  table["SpaceToDepth"] = {1, importBlocks<buildSpaceToDepth, 28>};
  table["Split"] = {1, importSplit};
  table["Tile"] = {2, importTile};
}

} // namespace tune::importer
