//===- Losses.cpp - The losses of classifiers -----------------------------===//

#include "OpTable.h"
#include "Positions.h"

#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Indexing.h"
#include "tune/Target/Import/Reductions.h"

namespace tune::importer {
namespace {

Status checkLossInputs(Node &node) {
  const Value &scores = node.input(0), &labels = node.input(1);
  if (!rt::isReal(scores.type))
    return makeError("'", scores.name, "' has type ", rt::toString(scores.type),
                     ", expected floats");
  Shape expected = scores.shape;
  if (expected.size() > 1)
    expected.erase(expected.begin() + 1);
  if (scores.shape.size() < 2 || labels.shape != expected)
    return makeError("labels of shape ", formatShape(labels.shape),
                     " do not fit scores of shape ", formatShape(scores.shape));
  if (const Value *weights = node.optionalInput(2);
      weights && weights->shape != Shape{scores.shape[1]})
    return makeError("the weights have shape ", formatShape(weights->shape),
                     ", expected ", scores.shape[1]);
  return {};
}

Term buildLoss(Node &node, GraphBuilder &builder, const Value &logarithms) {
  const std::string reduction =
      node.attribute<std::string>("reduction").value_or("mean");
  if (reduction != "none" && reduction != "sum" && reduction != "mean")
    return makeError("'reduction' is '", reduction,
                     "', expected none, sum or mean");
  Composer c(builder);
  const Value &labels = node.input(1);
  const std::optional<int64_t> ignored =
      node.attribute<int64_t>("ignore_index");
  TUNE_ASSIGN(wide, c.cast(labels, rt::ElementType::I64));
  auto unlessIgnored = [&](const Term &value) -> Term {
    if (!ignored || !value)
      return value;
    return c.select(buildCompare(builder, CompareKind::Equal, wide,
                                 makeInts(wide.type, {}, {*ignored})),
                    makeScalar(value->type, 0), value);
  };
  TUNE_ASSIGN(classes, forbidNegative(builder, unlessIgnored(labels),
                                      logarithms.shape[1]));
  Shape shape = logarithms.shape;
  shape[1] = 1;
  TUNE_ASSIGN(column, c.reshape(classes, shape));
  Term losses =
      c.math(MathKind::Neg,
             c.reshape(buildGatherElements(builder, logarithms, column, 1),
                       labels.shape));
  const Value *weights = node.optionalInput(2);
  Term shares = makeScalar(logarithms.type, 1);
  if (weights) {
    shares = buildGather(builder, *weights, classes, 0);
    losses = c.mul(losses, shares);
  }
  losses = unlessIgnored(losses);
  if (reduction == "none")
    return losses;

  auto sum = [&](const Term &values) {
    return c.reshape(
        c.reduce(ReduceKind::Sum, values, countUp(std::ssize(labels.shape))),
        {});
  };
  if (reduction == "sum")
    return sum(losses);
  return c.div(sum(losses), weights || ignored
                                ? sum(unlessIgnored(shares))
                                : c.size(labels.size(), logarithms.type));
}

Term importLikelihoodLoss(Node &node, GraphBuilder &builder) {
  TUNE_TRY(checkLossInputs(node));
  return buildLoss(node, builder, node.input(0));
}

Term importCrossEntropyLoss(Node &node, GraphBuilder &builder) {
  TUNE_TRY(checkLossInputs(node));
  const std::string target = builder.currentTarget();
  if (node.hasOutput(1))
    builder.setTarget(node.outputName(1));
  TUNE_ASSIGN(logarithms, buildLogSoftmax(builder, node.input(0), 1));
  if (node.hasOutput(1))
    builder.claim(logarithms);
  node.setOutput(1, logarithms);
  if (!node.hasOutput(0))
    return makeError("output 0 is missing");
  builder.setTarget(target);
  return buildLoss(node, builder, logarithms);
}

} // namespace

void addLossOps(OpTable &table) {
  table["NegativeLogLikelihoodLoss"] = {2, importLikelihoodLoss, 12};
  table["SoftmaxCrossEntropyLoss"] = {2, importCrossEntropyLoss, 12};
}

} // namespace tune::importer
