//===- Products.cpp - The rules of ops that sum products ------------------===//

#include "Ops/Rules.h"

namespace tune::rt {
namespace {

/// Checks what follows the products in a conv or matmul.
Result<Shape> checkTail(Shape result, OperandShapes operands,
                        const Attributes &attributes) {
  const Shape *bias = operands[2], *residual = operands[3];
  if (bias && *bias != Shape{result.back()})
    return makeError("the bias has shape ", formatShape(*bias), ", expected ",
                     result.back());
  if (residual && *residual != result)
    return makeError("the residual has shape ", formatShape(*residual),
                     ", expected ", formatShape(result));
  TUNE_TRY(readActivation(attributes));
  return result;
}

Result<Shape> convShape(OperandShapes operands, const Attributes &attributes) {
  auto window = readConvWindow(*operands[0], *operands[1], attributes);
  TUNE_TRY(window);
  return checkTail(window->outputShape(), operands, attributes);
}

Result<Shape> matmulShape(OperandShapes operands,
                          const Attributes &attributes) {
  Shape result = *operands[0];
  const Shape &weights = *operands[1];
  if (weights.size() != 2)
    return makeError("the weight tensor has rank ", weights.size(),
                     ", expected 2");
  if (result.empty() || result.back() != weights[1])
    return makeError("the input has shape ", formatShape(result),
                     ", but the weights expect a last dimension of ",
                     weights[1]);
  result.back() = weights[0];
  return checkTail(std::move(result), operands, attributes);
}

Result<Shape> batchMatmulShape(OperandShapes operands, const Attributes &) {
  const Shape &lhs = *operands[0], &rhs = *operands[1];
  if (lhs.size() < 2 || rhs.size() < 2 || lhs.back() != rhs.back())
    return makeError("the operands have shapes ", formatShape(lhs), " and ",
                     formatShape(rhs), ", expected ...xMxK and ...xNxK");
  auto result =
      broadcast({lhs.begin(), lhs.end() - 2}, {rhs.begin(), rhs.end() - 2});
  TUNE_TRY(result);
  result->push_back(lhs.end()[-2]);
  result->push_back(rhs.end()[-2]);
  return result;
}

Result<Shape> attentionShape(OperandShapes operands,
                             const Attributes &attributes) {
  auto read = readAttention(*operands[0], *operands[1], *operands[2],
                            operands[3], attributes);
  TUNE_TRY(read);
  return Shape{read->batch, read->queries, read->heads * read->valueSize};
}

int64_t weightedMacs(const Shape &, const Shape &weights, const Shape &result) {
  return elementCount(result) * (elementCount(weights) / weights[0]);
}

} // namespace

void addProductOps(std::vector<OpInfo> &ops) {
  const std::vector<OperandInfo> weighted = {
      {"input"},
      {"weights", OperandRole::Weights},
      {"bias", OperandRole::Bias, true},
      {"residual", OperandRole::Activation, true}};
  ops.push_back({.name = "conv",
                 .operands = weighted,
                 .attributes = {"strides", "dilations", "pads", "groups",
                                "activation", "activation_args"},
                 .integerResult = IntegerResult::Requantized,
                 .shapeRule = convShape,
                 .typeRule = allFloat,
                 .macRule = weightedMacs});
  ops.push_back({.name = "matmul",
                 .operands = weighted,
                 .attributes = {"activation", "activation_args"},
                 .integerResult = IntegerResult::Requantized,
                 .shapeRule = matmulShape,
                 .typeRule = allFloat,
                 .macRule = weightedMacs});
  ops.push_back(
      {.name = "batch_matmul",
       .operands = {{"lhs"}, {"rhs"}},
       .integerResult = IntegerResult::Requantized,
       .shapeRule = batchMatmulShape,
       .typeRule = allReal,
       .macRule = [](const Shape &lhs, const Shape &, const Shape &result) {
         return elementCount(result) * lhs.back();
       }});
  ops.push_back({.name = "attention",
                 .operands = {{"query"},
                              {"key"},
                              {"value"},
                              {"mask", OperandRole::Plain, true}},
                 .attributes = {"heads", "scale"},
                 .integerResult = IntegerResult::Requantized,
                 .shapeRule = attentionShape,
                 .typeRule = allFloat,
                 .macRule = [](const Shape &query, const Shape &key,
                               const Shape &result) {
                   return (elementCount(query) + elementCount(result)) * key[1];
                 }});
}

} // namespace tune::rt
