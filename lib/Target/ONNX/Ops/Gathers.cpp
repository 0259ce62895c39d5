//===- Gathers.cpp - Ops that pick elements by position -------------------===//

#include "OpTable.h"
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

Result<Value> importOneHot(Node &node, GraphBuilder &builder) {
  const Value &values = node.input(2);
  if (values.shape != Shape{2})
    return makeError("the values have shape ", formatShape(values.shape),
                     ", expected 2");
  TUNE_ASSIGN(given, node.constantInput(1));
  TUNE_TRY(checkOneElement(given));
  TUNE_ASSIGN(depth, buildCast(builder, given, rt::ElementType::I64));
  depth.shape.clear();
  TUNE_ASSIGN(indices, buildCast(builder, node.input(0), rt::ElementType::I64));
  TUNE_ASSIGN(axis, node.axis(-1, indices.shape.size() + 1));
  if (node.opset >= 11) {
    TUNE_ASSIGN(isNegative, buildCompare(builder, CompareKind::Less, indices,
                                         makeScalar(indices.type, 0)));
    TUNE_ASSIGN(fromEnd, buildBinary(builder, BinaryKind::Add, indices, depth));
    TUNE_ASSIGN(fromFront, buildSelect(builder, isNegative, fromEnd, indices));
    indices = fromFront;
  }
  TUNE_ASSIGN(marks, buildOneHot(builder, indices, toInts(depth)[0], axis));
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
  table["Gather"] = {2, importGather<buildGather>};
  table["GatherElements"] = {2, importGather<buildGatherElements>, 11};
  table["GatherND"] = {2, importGatherNd, 11};
  table["OneHot"] = {3, importOneHot, 9, "Constant depth", {{1, "depth"}}};
  table["Scatter"] = {3, importScatterElements, 9};
  table["ScatterElements"] = {3, importScatterElements, 11};
  table["ScatterND"] = {3, importScatterNd, 11};
  table["Trilu"] = {1, importTrilu, 14, "Constant k", {{1, "k"}}};
}

} // namespace tune::importer
