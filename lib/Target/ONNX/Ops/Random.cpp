//===- Random.cpp - Ops that draw pseudo-random values --------------------===//

#include "OpTable.h"
#include "TensorReader.h"

#include "tune/Support/Hash.h"
#include "tune/Target/Import/Composer.h"
#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Reductions.h"

#include <bit>
#include <cmath>

namespace tune::importer {
namespace {

using enum rt::ElementType;

/// Nodes with no seed get one from their names, so that they are independent.
int64_t readSeed(Node &node) {
  if (const std::optional<float> seed = node.attribute<float>("seed"))
    return std::bit_cast<uint32_t>(*seed);
  uint64_t seed = 0;
  for (char digit : hashBytes(node.outputName(0)))
    seed = seed * 131 + digit;
  return static_cast<int64_t>(seed);
}

Term draw(Node &node, GraphBuilder &builder, RandomKind kind,
          const Shape &shape, rt::ElementType type) {
  const Value seed = makeInts(I64, {}, {readSeed(node)});
  if (!rt::isReal(type))
    return makeError("cannot draw values of type ", rt::toString(type),
                     ", expected floats");
  TUNE_TRY(checkHostShape(shape));
  if (hasNoElements(shape))
    return makeEmpty(type, shape);
  return Composer(builder).cast(
      builder.helper(op::Random{kind, shape}, {&seed}), type);
}

Result<rt::ElementType> readType(Node &node, rt::ElementType fallback) {
  const std::optional<int64_t> given = node.attribute<int64_t>("dtype");
  return given ? toElementType(*given) : fallback;
}

Term drawScaled(Node &node, GraphBuilder &builder, RandomKind kind,
                const Shape &shape, rt::ElementType fallback) {
  const bool isNormal = kind == RandomKind::Normal;
  const float offset = node.real(isNormal ? "mean" : "low", 0),
              scale = isNormal ? node.real("scale", 1)
                               : node.real("high", 1) - offset;
  if (!std::isfinite(offset) || !std::isfinite(scale))
    return makeError("the parameters of the distribution are not finite");
  TUNE_ASSIGN(type, readType(node, fallback));
  Composer c(builder);
  Term values = draw(node, builder, kind, shape, type);
  if (scale != 1)
    values = c.mul(values, makeScalar(scale));
  return offset == 0 ? values : c.add(values, makeScalar(offset));
}

OpHandler shapedOp(RandomKind kind) {
  return {0, [=](Node &node, GraphBuilder &builder) -> Term {
            const std::optional<Ints> shape = node.attribute<Ints>("shape");
            if (!shape)
              return makeError("'shape' is missing");
            return drawScaled(node, builder, kind, *shape, F32);
          }};
}

OpHandler likeOp(RandomKind kind) {
  return {.requiredInputs = 1,
          .import =
              [=](Node &node, GraphBuilder &builder) {
                return drawScaled(node, builder, kind, node.input(0).shape,
                                  node.input(0).type);
              },
          .valueInputs = 0};
}

Term importBernoulli(Node &node, GraphBuilder &builder) {
  const Value &chances = node.input(0);
  TUNE_ASSIGN(type, readType(node, chances.type));
  Composer c(builder);
  return c.cast(c.less(draw(node, builder, RandomKind::Uniform, chances.shape,
                            chances.type),
                       chances),
                type);
}

/// Inverts the cumulative distribution: a class is the number of running sums
/// that a uniform value has reached.
Term importMultinomial(Node &node, GraphBuilder &builder) {
  const Value &logits = node.input(0);
  if (logits.shape.size() != 2 || logits.isEmpty())
    return makeError("the input has shape ", formatShape(logits.shape),
                     ", expected 2 axes, none empty");
  TUNE_ASSIGN(type, readType(node, I32));
  if (type != I32 && type != I64)
    return makeError("'dtype' is ", rt::toString(type),
                     ", expected i32 or i64");
  const int64_t count = node.integer("sample_size", 1);
  if (count < 1)
    return makeError("'sample_size' is ", count, ", expected at least 1");
  Composer c(builder);
  const Dim batch = logits.shape[0], classes = logits.shape[1];
  TUNE_ASSIGN(sums, c.reshape(c.apply(op::CumSum{1},
                                      {buildSoftmax(builder, logits, 1)}),
                              {batch, 1, classes}));
  const Term uniform =
      draw(node, builder, RandomKind::Uniform, {batch, count, 1}, logits.type);
  // The last sum may fall short of 1.
  TUNE_ASSIGN(places, c.mul(uniform, c.slice(sums, 2, classes - 1, 1)));
  const Term reached =
      buildCompare(builder, CompareKind::LessEqual, sums, places);
  return c.reshape(c.reduce(ReduceKind::Sum, c.cast(reached, type), {2}),
                   {batch, count});
}

} // namespace

void addRandomOps(OpTable &table) {
  table["Bernoulli"] = {1, importBernoulli, 15};
  table["Multinomial"] = {1, importMultinomial};
  table["RandomNormal"] = shapedOp(RandomKind::Normal);
  table["RandomNormalLike"] = likeOp(RandomKind::Normal);
  table["RandomUniform"] = shapedOp(RandomKind::Uniform);
  table["RandomUniformLike"] = likeOp(RandomKind::Uniform);
}

} // namespace tune::importer
