//===- Curves.cpp - Exponentials, and the activations made of them --------===//
//
// Every operation rounds on its own, with no fused multiply-add, so that all
// instruction sets give the same bits. Errors stay below 3e-7 times (1 + |x|).
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"

namespace tune::rt::TUNE_ISA {
namespace {

/// Horner's rule, from the highest power down.
template <typename... Rest>
TUNE_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  Floats sum = splat(first);
  ((sum = sum * x + rest), ...);
  return sum;
}

/// 0 or infinity where the result would not be a normal f32.
TUNE_INLINE Floats exponential(Floats x) {
  constexpr float limit = 87.3F;
  // Adding this rounds to a whole number, which lands in the last bits.
  constexpr float shift = 12582912.0F;
  Floats shifted = x * 1.44269504F + shift, twos = shifted - shift;
  // ln 2 in two parts, the first short enough for an exact product.
  Floats rest = x - twos * 0.693359375F + twos * 2.12194440e-4F;
  Floats result = polynomial(rest, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6,
                             0.5F, 1.0F, 1.0F) *
                  bitCast<Floats>((bitCast<UInts>(shifted) + 127) << 23);
  result = x < -limit ? splat(0.0F) : result;
  return x > limit ? splat(__builtin_inff()) : result;
}

TUNE_INLINE Floats absolute(Floats x) {
  return bitCast<Floats>(bitCast<Ints>(x) & INT32_MAX);
}

TUNE_INLINE Floats hyperbolicTangent(Floats x) {
  // Near 0 the quotient would cancel, so the series stands in.
  Floats series = x * polynomial(x * x, 62.0F / 2835, -17.0F / 315, 2.0F / 15,
                                 -1.0F / 3, 1.0F);
  return absolute(x) < 0.3F ? series
                            : 1.0F - 2.0F / (exponential(x + x) + 1.0F);
}

/// The normal distribution's tail is formula 7.1.26 of Abramowitz and Stegun.
TUNE_INLINE Floats gelu(Floats x) {
  Floats t = 1.0F / (absolute(x) * 0.23164189F + 1.0F);
  Floats tail = polynomial(t, 0.530702715F, -0.726576014F, 0.710706871F,
                           -0.142248368F, 0.127414796F) *
                t * exponential(x * x * -0.5F);
  return x * (x < 0.0F ? tail : 1.0F - tail);
}

template <typename Curve>
TUNE_INLINE void applyInSteps(const OutputStage &stage, Floats *values,
                              int count, const Curve &curve) {
  float step = stage.step, inverseStep = stage.inverseStep;
  for (int i = 0; i < count; ++i)
    values[i] = curve(values[i] * step) * inverseStep;
}

float smoothCurve(const OutputStage &stage, float value) {
  Floats values = splat(value);
  applyRareCurve(stage, &values, 1);
  return values[0];
}

float exponentials(const float *from, float *to, int64_t count) {
  int64_t whole = count / lanes * lanes;
  Floats last = splat(-__builtin_inff());
  for (int64_t i = whole; i < count; ++i)
    last[i - whole] = from[i];
  Floats most = last;
  for (int64_t i = 0; i < whole; i += lanes)
    most = max(load<Floats>(from + i), most);
  float top = most[0];
  for (int i = 1; i < lanes; ++i)
    top = max<float>(most[i], top);

  Floats sums = last = exponential(last - top);
  for (int64_t i = 0; i < whole; i += lanes) {
    Floats values = exponential(load<Floats>(from + i) - top);
    store(to + i, values);
    sums += values;
  }
  if (whole < count)
    storePart(to + whole, last, (count - whole) * 4);
  return sumOfLanes(sums);
}

} // namespace

void applyRareCurve(const OutputStage &stage, Floats *values, int count) {
  switch (stage.curve) {
  case OutputStage::LeakyRelu:
    for (int i = 0; i < count; ++i)
      values[i] = values[i] < 0.0F ? values[i] * stage.slope : values[i];
    return;
  case OutputStage::HardSigmoid:
    for (int i = 0; i < count; ++i)
      values[i] = values[i] * stage.slope + stage.offset;
    return;
  case OutputStage::Sigmoid:
    return applyInSteps(stage, values, count, [](Floats x) {
      return 1.0F / (exponential(-x) + 1.0F);
    });
  case OutputStage::Tanh:
    return applyInSteps(stage, values, count,
                        [](Floats x) { return hyperbolicTangent(x); });
  case OutputStage::Silu:
    return applyInSteps(stage, values, count,
                        [](Floats x) { return x / (exponential(-x) + 1.0F); });
  case OutputStage::Gelu:
    return applyInSteps(stage, values, count, [](Floats x) { return gelu(x); });
  default:
    return applyInSteps(stage, values, count, [](Floats x) {
      Floats twiceTheAngle = x * (x * x * 0.0713548163F + 1.59576912F);
      return x / (exponential(-twiceTheAngle) + 1.0F);
    });
  }
}

void addCurves(KernelTable &table) {
  table.smoothCurve = smoothCurve;
  table.exponentials = exponentials;
}

} // namespace tune::rt::TUNE_ISA
