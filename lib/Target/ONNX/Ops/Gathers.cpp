//===- Gathers.cpp - Ops that pick elements by position -------------------===//

#include "OpTable.h"
#include "Positions.h"
#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/SizeValues.h"

namespace tune::importer {
namespace {

template <auto Build>
Result<Value> importGather(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(axis, node.axis(0, node.input(0).shape.size()));
  return Build(builder, node.input(0), node.input(1), axis);
}

Result<Value> importGatherNd(Node &node, GraphBuilder &builder) {
  return buildGatherNd(builder, node.input(0), node.input(1),
                       node.opset < 12 ? 0 : node.integer("batch_dims", 0));
}

Result<ScatterKind> readReduction(Node &node) {
  const std::string name =
      node.opset < 16
          ? "none"
          : node.attribute<std::string>("reduction").value_or("none");
  if (name == "none")
    return ScatterKind::Replace;
  if (const std::optional<ScatterKind> kind = parseEnum<ScatterKind>(name);
      kind && kind != ScatterKind::Replace)
    return *kind;
  return makeError("'reduction' is '", name,
                   "', expected none, add, mul, min or max");
}

Result<Value> importScatterNd(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(kind, readReduction(node));
  return buildScatterNd(builder, node.input(0), node.input(1), node.input(2),
                        kind);
}

Result<Value> importScatterElements(Node &node, GraphBuilder &builder) {
  TUNE_ASSIGN(kind, readReduction(node));
  TUNE_ASSIGN(axis, node.axis(0, node.input(0).shape.size()));
  return buildScatterElements(builder, node.input(0), node.input(1),
                              node.input(2), axis, kind);
}

/// Writes each item's update into its cache, from that item's position on.
Term importTensorScatter(Node &node, GraphBuilder &builder) {
  const Value &cache = node.input(0), &update = node.input(1);
  TUNE_ASSIGN(axis, node.axis(-2, cache.shape.size()));
  const std::string mode =
      node.attribute<std::string>("mode").value_or("linear");
  if (mode != "linear" && mode != "circular")
    return makeError("'mode' is '", mode, "', expected linear or circular");
  Shape expected = cache.shape;
  if (update.shape.size() == expected.size())
    expected[axis] = update.shape[axis];
  if (axis == 0 || update.shape != expected ||
      expected[axis].peek() > cache.shape[axis].peek())
    return makeError("cannot write shape ", formatShape(update.shape),
                     " into shape ", formatShape(cache.shape), " along axis ",
                     axis);
  Composer c(builder);
  Term places = countAlong(builder, expected[axis], axis, expected.size());
  if (const Value *starts = node.optionalInput(2)) {
    if (starts->shape != Shape{expected[0]})
      return makeError("the write indices have shape ",
                       formatShape(starts->shape), ", expected ", expected[0]);
    Shape column(expected.size(), 1);
    column[0] = expected[0];
    places = c.add(c.reshape(*starts, column), places);
  }
  if (update.isEmpty())
    return cache;
  places = mode == "circular"
               ? c.binary(BinaryKind::Mod, places, c.size(cache.shape[axis]))
               : forbidNegative(builder, places, cache.shape[axis]);
  return c.apply(op::Scatter{ScatterKind::Replace, axis},
                 {cache, places, update});
}

Term importReverseSequence(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0), &given = node.input(1);
  const int64_t batch = node.integer("batch_axis", 1),
                time = node.integer("time_axis", 0);
  if (std::min(batch, time) != 0 || std::max(batch, time) != 1)
    return makeError("'batch_axis' is ", batch, " and 'time_axis' ", time,
                     ", expected 0 and 1 in either order");
  const Shape &shape = input.shape;
  if (shape.size() < 2 || given.shape != Shape{shape[batch]})
    return makeError("lengths of shape ", formatShape(given.shape),
                     " do not fit shape ", formatShape(shape));
  if (input.isEmpty())
    return input;
  Composer c(builder);
  Shape along = {1, 1};
  along[batch] = shape[batch];
  const Term lengths =
      c.reshape(expectBelow(builder, given, shape[time] + 1), along);
  std::vector<Term> places = {countAlong(builder, shape[0], 0, 2),
                              countAlong(builder, shape[1], 1, 2)};
  places[time] =
      c.select(c.less(places[time], lengths),
               c.sub(c.sub(lengths, c.size(1)), places[time]), places[time]);
  Shape rows(shape.begin() + 1, shape.end());
  rows[0] *= shape[0];
  return c.apply(op::Gather{0},
                 {c.reshape(input, rows),
                  c.add(c.mul(places[0], c.size(shape[1])), places[1])});
}

/// An odd element is taken from the end, or added there.
Term importCenterCropPad(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  const size_t rank = input.shape.size();
  TUNE_ASSIGN(sizes, node.sizesInput(1));
  const Ints axes =
      node.attribute<Ints>("axes").value_or(countUp(std::ssize(input.shape)));
  TUNE_TRY(normalizeAxes(axes, rank));
  if (sizes.size() != axes.size() || !checkHostShape(sizes))
    return makeError("the shape is ", formatInts(sizes), ", expected ",
                     axes.size(), " sizes");
  Shape starts(rank, 0), kept = input.shape, before(rank, 0), after(rank, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = *normalizeAxis(axes[i], rank);
    kept[axis] = minOf(input.shape[axis], sizes[i]);
    starts[axis] = divideDown(input.shape[axis] - kept[axis], 2);
    before[axis] = divideDown(sizes[i] - kept[axis], 2);
    after[axis] = sizes[i] - kept[axis] - before[axis];
  }
  TUNE_ASSIGN(cropped, buildSlice(builder, input, starts, kept, Ints(rank, 1)));
  return buildPad(builder, cropped, before, after);
}

Result<Value> importOneHot(Node &node, GraphBuilder &builder) {
  const Value &values = node.input(2);
  if (values.shape != Shape{2})
    return makeError("the values have shape ", formatShape(values.shape),
                     ", expected 2");
  TUNE_TRY(checkOneElement(node.input(1)));
  Composer c(builder);
  TUNE_ASSIGN(depth,
              c.reshape(c.cast(node.input(1), rt::ElementType::I64), {}));
  TUNE_ASSIGN(classes, builder.readElement(depth, 0, usualGuess));
  TUNE_ASSIGN(indices, buildCast(builder, node.input(0), rt::ElementType::I64));
  TUNE_ASSIGN(axis, node.axis(-1, indices.shape.size() + 1));
  if (node.opset >= 11) {
    TUNE_ASSIGN(isNegative, buildCompare(builder, CompareKind::Less, indices,
                                         makeScalar(indices.type, 0)));
    TUNE_ASSIGN(fromEnd, buildBinary(builder, BinaryKind::Add, indices, depth));
    TUNE_ASSIGN(fromFront, buildSelect(builder, isNegative, fromEnd, indices));
    indices = fromFront;
  }
  TUNE_ASSIGN(marks, buildOneHot(builder, indices, classes, axis));
  TUNE_ASSIGN(off, sliceAxis(builder, values, 0, 0, 1));
  TUNE_ASSIGN(on, sliceAxis(builder, values, 0, 1, 1));
  return buildSelect(builder, marks, on, off);
}

Result<Value> importTrilu(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  if (input.shape.size() < 2)
    return makeError("the input has rank ", input.shape.size(),
                     ", expected at least 2");
  TUNE_ASSIGN(diagonal, node.optionalInput(1) ? node.sizeInput(1) : Dim(0));
  TUNE_ASSIGN(kept, buildDiagonalTest(
                        builder,
                        node.flag("upper", true) ? CompareKind::LessEqual
                                                 : greaterEqual,
                        input.shape.end()[-2], input.shape.back(), diagonal));
  return buildSelect(builder, kept, input, makeScalar(input.type, 0));
}

} // namespace

void addGatherOps(OpTable &table) {
  table["CenterCropPad"] = {2,
                            importCenterCropPad,
                            18,
                            "A shape that does not depend on data",
                            {{1, "shape"}}};
  table["Gather"] = {2, importGather<buildGather>};
  table["GatherElements"] = {2, importGather<buildGatherElements>, 11};
  table["GatherND"] = {2, importGatherNd, 11};
  table["OneHot"] = {3, importOneHot, 9};
  table["ReverseSequence"] = {2, importReverseSequence, 10};
  table["Scatter"] = {3, importScatterElements, 9};
  table["ScatterElements"] = {3, importScatterElements, 11};
  table["ScatterND"] = {3, importScatterNd, 11};
  table["TensorScatter"] = {2, importTensorScatter, 24};
  table["Trilu"] = {1, importTrilu, 14, "Constant k", {{1, "k"}}};
}

} // namespace tune::importer
