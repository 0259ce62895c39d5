//===- Random.cpp - Ops that draw random numbers --------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/DataSizes.h"
#include "tune/Target/Import/Reductions.h"

namespace tune::tflite {
namespace {

using namespace importer;
using enum rt::ElementType;

/// Ops with the same seeds draw the same numbers. One with none goes by its
/// name.
Term draw(Operation &op, RandomKind kind, const Shape &shape) {
  TUNE_TRY(checkFoldedShape(shape));
  if (hasNoElements(shape))
    return makeEmpty(F32, shape);
  const auto &options = op.options<schema::RandomOptions>();
  const std::string source = options.seed() == 0 && options.seed2() == 0
                                 ? op.builder.currentTarget()
                                 : concat(options.seed(), " ", options.seed2());
  // FNV-1a, since std::hash differs between hosts.
  uint64_t seed = 0xCBF29CE484222325U;
  for (unsigned char byte : source)
    seed = (seed ^ byte) * 0x100000001B3U;
  return op.apply(op::Random{kind, shape},
                  {makeInts(I64, {}, {static_cast<int64_t>(seed >> 11)})});
}

OpHandler random(RandomKind kind) {
  return {1,
          [=](Operation &op) -> Term {
            TUNE_ASSIGN(shape, op.readSizesInput(0, usualGuess));
            return draw(op, kind, shape);
          },
          "Not LiteRT's numbers"};
}

/// A draw's class is the count of the cumulative probabilities that it reaches.
Term importMultinomial(Operation &op) {
  const Value &logits = op.input(0);
  TUNE_TRY(expectRank(logits, 2));
  const Dim batch = logits.shape[0], classes = logits.shape[1];
  TUNE_ASSIGN(count, op.readSizeInput(1, usualGuess));
  TUNE_ASSIGN(chances, buildSoftmax(op.builder, logits, 1));
  const Term sums =
      op.reshape(op.apply(op::CumSum{1}, {chances}), {batch, 1, classes});
  const Term draws = op.mul(draw(op, RandomKind::Uniform, {batch, count, 1}),
                            op.slice(sums, 2, classes - 1, 1));
  const Term above =
      op.reduce(ReduceKind::Sum, op.cast(op.less(draws, sums), I32), {2});
  const Term drawn =
      op.sub(op.size(classes, I32),
             op.binary(BinaryKind::Max, above, makeScalar(I32, 1)));
  return op.cast(op.reshape(drawn, {batch, count}), op.outputType());
}

} // namespace

void addRandomOps(OpTable &table) {
  table[Opcode::MULTINOMIAL] = {2, importMultinomial, "Not LiteRT's numbers"};
  table[Opcode::RANDOM_STANDARD_NORMAL] = random(RandomKind::Normal);
  table[Opcode::RANDOM_UNIFORM] = random(RandomKind::Uniform);
}

} // namespace tune::tflite
