//===- Dense.cpp - Gemm and MatMul ----------------------------------------===//

#include "OpTable.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Products.h"

namespace tune::importer {
namespace {

Result<Value> scaled(GraphBuilder &builder, const Value &value, float factor) {
  return factor == 1 ? value
                     : buildBinary(builder, BinaryKind::Mul, value,
                                   makeFloats({}, {factor}));
}

Status expectMatrix(const Value &value) {
  if (value.shape.size() != 2)
    return makeError("'", value.name, "' has rank ", value.shape.size(),
                     ", expected 2");
  return {};
}

/// alpha * input * weights, with the weights as N x K.
Result<Value> multiply(GraphBuilder &builder, const Value &input,
                       const Value &weights, float alpha) {
  if (input.shape.empty())
    return makeError("'", input.name,
                     "' is a scalar, expected at least one axis");
  bool isVector = input.shape.size() == 1;
  TUNE_ASSIGN(rows, isVector ? builder.reshape(input, withRank(input.shape, 2))
                             : input);
  // The factor costs nothing on a constant.
  TUNE_ASSIGN(left, scaled(builder, rows, weights.isComputed() ? alpha : 1));
  TUNE_ASSIGN(right,
              scaled(builder, weights, weights.isComputed() ? 1 : alpha));
  TUNE_ASSIGN(product, buildRowProducts(builder, left, right));
  return isVector ? builder.reshape(product, {weights.shape[0]}) : product;
}

Result<Value> importGemm(Node &node, GraphBuilder &builder) {
  const Value &a = node.input(0), &b = node.input(1);
  if (node.opset < 29)
    TUNE_TRY(expectMatrix(a));
  TUNE_TRY(expectMatrix(b));
  TUNE_ASSIGN(input, node.flag("transA") ? swapLastAxes(builder, a) : a);
  TUNE_ASSIGN(weights, node.flag("transB") ? b : swapLastAxes(builder, b));
  float alpha = node.real("alpha", 1), beta = node.real("beta", 1);
  const Value *c = node.optionalInput(2);
  if (!c || beta == 0)
    return multiply(builder, input, weights, alpha);

  TUNE_ASSIGN(addend, scaled(builder, *c, beta));
  if (!b.isComputed() && b.type == rt::ElementType::F32 && !b.isEmpty() &&
      !c->isComputed() && c->shape == Shape{weights.shape[0]} && !a.isEmpty()) {
    TUNE_ASSIGN(factors, scaled(builder, weights, alpha));
    return builder.layer(op::MatMul(), {&input, &factors, &addend});
  }
  TUNE_ASSIGN(product, multiply(builder, input, weights, alpha));
  TUNE_ASSIGN(sum, buildBinary(builder, BinaryKind::Add, product, addend));
  if (sum.shape != product.shape)
    return makeError("'", c->name, "' has shape ", formatShape(c->shape),
                     ", which does not broadcast to ",
                     formatShape(product.shape));
  return sum;
}

Result<Value> importMatMul(Node &node, GraphBuilder &builder) {
  return buildMatMul(builder, node.input(0), node.input(1));
}

} // namespace

void addDenseOps(OpTable &table) {
  table["Gemm"] = {2, importGemm, oldestOpset, "Floats"};
  table["MatMul"] = {2, importMatMul, oldestOpset, "Floats"};
}

} // namespace tune::importer
