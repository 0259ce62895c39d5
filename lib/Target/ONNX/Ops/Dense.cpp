//===- Dense.cpp - Gemm and MatMul ----------------------------------------===//

#include "OpTable.h"

#include <algorithm>
#include <numeric>

namespace tune::importer {
namespace {

Result<Value> scaled(GraphBuilder &builder, const Value &value, float factor) {
  if (factor == 1)
    return value;
  return buildBinary(builder, "mul", value, makeFloats({}, {factor}),
                     /*isLast=*/false);
}

Result<Value> swapLastAxes(GraphBuilder &builder, const Value &value) {
  Ints permutation(value.shape.size());
  std::iota(permutation.begin(), permutation.end(), 0);
  if (permutation.size() >= 2)
    std::iter_swap(permutation.end() - 2, permutation.end() - 1);
  return builder.transpose(value, permutation);
}

/// `value`, which must be a matrix, transposed if asked.
Result<Value> matrix(GraphBuilder &builder, const Value &value,
                     bool transposed) {
  if (value.shape.size() != 2)
    return makeError("'", value.name, "' has rank ", value.shape.size(),
                     ", expected 2");
  return transposed ? swapLastAxes(builder, value) : value;
}

Result<Value> importGemm(Node &node, GraphBuilder &builder) {
  const Value &a = node.input(0);
  bool transposeA = node.flag("transA");
  // From opset 29 on, A may have any rank.
  Result<Value> input = node.opset < 29 ? matrix(builder, a, transposeA)
                        : transposeA    ? swapLastAxes(builder, a)
                                        : a;
  TUNE_TRY(input);
  Result<Value> weights = matrix(builder, node.input(1), !node.flag("transB"));
  TUNE_TRY(weights);
  weights = scaled(builder, *weights, node.real("alpha", 1));
  TUNE_TRY(weights);
  float beta = node.real("beta", 1);
  const Value *c = node.optionalInput(2);
  if (!c || beta == 0)
    return builder.layer("matmul", {&*input, &*weights});

  Result<Value> addend = scaled(builder, *c, beta);
  TUNE_TRY(addend);
  if (!c->isComputed() && c->shape == rt::Shape{weights->shape[0]})
    return builder.layer("matmul", {&*input, &*weights, &*addend});
  Result<Value> product = builder.helper("matmul", {&*input, &*weights});
  TUNE_TRY(product);
  Result<Value> sum =
      buildBinary(builder, "add", *product, *addend, /*isLast=*/true);
  if (sum && sum->shape != product->shape)
    return makeError("'", c->name, "' has shape ", rt::formatShape(c->shape),
                     ", which does not broadcast to ",
                     rt::formatShape(product->shape));
  return sum;
}

Result<Value> importMatMul(Node &node, GraphBuilder &builder) {
  Result<Value> rhs = node.floatsInput(1);
  TUNE_TRY(rhs);
  bool isVector = rhs->shape.size() == 1;
  Result<Value> weights = isVector ? builder.reshape(*rhs, {1, rhs->size()})
                                   : matrix(builder, *rhs, /*transposed=*/true);
  TUNE_TRY(weights);
  Result<Value> product = builder.layer("matmul", {&node.input(0), &*weights});
  if (!product || !isVector)
    return product;
  return builder.reshape(*product,
                         {product->shape.begin(), product->shape.end() - 1});
}

} // namespace

void addDenseOps(OpTable &table) {
  table["Gemm"] = {2, importGemm};
  table["MatMul"] = {2, importMatMul};
}

} // namespace tune::importer
