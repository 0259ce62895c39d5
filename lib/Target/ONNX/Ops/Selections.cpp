//===- Selections.cpp - Ops that keep as many elements as the data says ---===//

#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Indexing.h"

namespace tune::importer {
namespace {

using enum rt::ElementType;

Result<Value> importNonZero(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  return toCoordinates(builder, findNonZero(builder, input),
                       input.shape.empty() ? Shape{1} : input.shape);
}

Result<Value> importCompress(Node &node, GraphBuilder &builder) {
  const Value &input = node.input(0);
  const bool isFlat = !node.attribute<int64_t>("axis");
  TUNE_ASSIGN(source, isFlat ? builder.reshape(input, {input.size()}) : input);
  TUNE_ASSIGN(axis, node.axis(0, source.shape.size()));
  TUNE_ASSIGN(positions, findNonZero(builder, node.input(1)));
  return buildGather(builder, source, positions, axis);
}

Result<Value> importSuppression(Node &node, GraphBuilder &builder) {
  Composer c(builder);
  auto inputOr = [&](size_t index, const Value &fallback) {
    return node.optionalInput(index) ? node.input(index) : fallback;
  };
  Term corners = node.input(0);
  if (node.flag("center_point_box") && corners->shape.size() == 3) {
    const Term centres = c.slice(corners, 2, 0, 2),
               halves = c.mul(c.slice(corners, 2, 2, 2), makeScalar(0.5F));
    corners = c.join({c.sub(centres, halves), c.add(centres, halves)}, 2);
  }
  TUNE_ASSIGN(kept, buildSuppression(builder, corners, node.input(1),
                                     inputOr(2, makeScalar(I64, 0)),
                                     inputOr(3, makeScalar(0)),
                                     inputOr(4, makeScalar(-INFINITY))));
  if (kept.isEmpty())
    return makeEmpty(I64, {0, 3});
  TUNE_ASSIGN(places, findNonZero(builder, c.less(makeScalar(I64, -1), kept)));
  if (places.isEmpty())
    return makeEmpty(I64, {0, 3});
  const Term boxes =
      c.apply(op::Gather{0}, {c.reshape(kept, {kept.size()}), places});
  return c.transpose(
      c.join({c.slice(toCoordinates(builder, places, kept.shape), 0, 0, 2),
              c.reshape(boxes, {1, places.size()})},
             0),
      {1, 0});
}

} // namespace

void addSelectionOps(OpTable &table) {
  table["Compress"] = {2, importCompress, 9};
  table["NonMaxSuppression"] = {2, importSuppression, 10};
  table["NonZero"] = {1, importNonZero, 9};
}

} // namespace tune::importer
