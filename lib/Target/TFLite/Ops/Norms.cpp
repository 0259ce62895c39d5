//===- Norms.cpp - Softmax and normalizations -----------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/Reductions.h"
#include "tune/Target/Import/Window.h"

namespace tune::tflite {
namespace {

using namespace importer;

Result<int64_t> lastAxis(const Value &value) {
  return normalizeAxis(-1, value.shape.size());
}

Term importSoftmax(Operation &op) {
  float beta = op.options<schema::SoftmaxOptions>().beta();
  TUNE_ASSIGN(axis, lastAxis(op.input(0)));
  TUNE_ASSIGN(scores, beta == 1 ? op.input(0)
                                : op.mul(op.input(0), makeFloats({}, {beta})));
  return buildSoftmax(op.builder, scores, axis);
}

Term importLogSoftmax(Operation &op) {
  TUNE_ASSIGN(axis, lastAxis(op.input(0)));
  return buildLogSoftmax(op.builder, op.input(0), axis);
}

Term importL2Norm(Operation &op) {
  auto activation =
      op.options<schema::L2NormOptions>().fused_activation_function();
  TUNE_TRY(expectNoActivation(activation));
  const Value &x = op.input(0);
  TUNE_ASSIGN(axis, lastAxis(x));
  Term length =
      op.math(MathKind::Sqrt, op.reduce(ReduceKind::Sum, op.mul(x, x), {axis}));
  return op.div(x, op.binary(BinaryKind::Max, length, makeFloats({}, {1e-6F})));
}

Term importLocalResponseNorm(Operation &op) {
  const auto &options = op.options<schema::LocalResponseNormalizationOptions>();
  const Value &x = op.input(0);
  TUNE_TRY(expectRank(x, 4));
  if (options.radius() < 0)
    return makeError("'radius' is ", options.radius(), ", expected at least 0");
  int64_t channels = x.shape[3];
  int64_t r = std::min<int64_t>(options.radius(), channels - 1);
  TUNE_ASSIGN(squares,
              op.reshape(op.mul(x, x), {1, x.size() / channels, channels, 1}));
  WindowAxis along{.taps = 2 * r + 1,
                   .padBefore = r,
                   .padAfter = r,
                   .countedBefore = r,
                   .countedAfter = r};
  Term mean = op.reshape(
      buildPool(op.builder, squares, PoolKind::Average, {{}, along}), x.shape);
  float factor = options.alpha() * static_cast<float>(along.taps);
  Term base = op.add(op.mul(mean, makeFloats({}, {factor})),
                     makeFloats({}, {options.bias()}));
  return op.mul(x, op.pow(base, -options.beta()));
}

/// Applies a circle norm's scale and shift, inputs 1 and 2.
Term scaleAndShift(Operation &op, Term value) {
  int64_t channels = op.input(0).shape.back();
  for (size_t index : {1, 2}) {
    const Value *operand = op.optionalInput(index);
    if (!operand)
      continue;
    if (operand->size() != 1 && operand->size() != channels)
      return makeError("'", operand->name, "' has ", operand->size(),
                       " elements, expected 1 or ", channels);
    value = op.binary(index == 1 ? BinaryKind::Mul : BinaryKind::Add, value,
                      op.reshape(*operand, {operand->size()}));
  }
  return value;
}

Term importInstanceNorm(Operation &op) {
  const auto &options = op.options<schema::InstanceNormOptions>();
  const Value &x = op.input(0);
  TUNE_TRY(expectRank(x, 4));
  Term centred = op.sub(x, op.reduce(ReduceKind::Mean, x, {1, 2}));
  Term variance = op.reduce(ReduceKind::Mean, op.mul(centred, centred), {1, 2});
  Term spread = op.math(MathKind::Sqrt,
                        op.add(variance, makeFloats({}, {options.epsilon()})));
  return activate(op, scaleAndShift(op, op.div(centred, spread)),
                  options.fused_activation_function());
}

Term importRmsNorm(Operation &op) {
  float epsilon = op.options<schema::RmsNormOptions>().epsilon();
  TUNE_TRY(lastAxis(op.input(0)));
  return scaleAndShift(
      op, op.apply(op::Norm{NormKind::Rms, epsilon}, {op.input(0)}));
}

} // namespace

void addNormOps(OpTable &table) {
  table[Opcode::INSTANCE_NORM] = {3, importInstanceNorm, "circle only; 4 axes"};
  table[Opcode::L2_NORMALIZATION] = {1, importL2Norm, "No fused activation"};
  table[Opcode::LOCAL_RESPONSE_NORMALIZATION] = {1, importLocalResponseNorm};
  table[Opcode::LOG_SOFTMAX] = {1, importLogSoftmax};
  table[Opcode::RMS_NORM] = {2, importRmsNorm, "circle only", 1};
  table[Opcode::SOFTMAX] = {1, importSoftmax};
}

} // namespace tune::tflite
