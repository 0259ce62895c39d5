//===- Curves.cpp - The activations that are made of exponentials ---------===//
//
// Every instruction set takes the same steps, and so gives the same bits.
// Errors stay below 3e-7 times (1 + |x|).
//
//===----------------------------------------------------------------------===//

#include "Kernels/Exponential.h"
#include "Kernels/Families.h"
#include "Kernels/Finish.h"

namespace tune::rt::TUNE_ISA {
namespace {

TUNE_INLINE Floats absolute(Floats x) {
  return bitCast<Floats>(bitCast<Ints>(x) & INT32_MAX);
}

/// Replaces each value by 1 + 2 to that power.
template <int Count>
TUNE_INLINE void raiseTwoAndAddOne(Floats (&values)[Count]) {
  Floats wholes[Count];

#ifdef __AVX512DQ__
  // The same bits in fewer steps.
  TUNE_FOR_BATCH(i) {
    const Floats rest = _mm512_reduce_ps(values[i], _MM_FROUND_NO_EXC);
    wholes[i] = values[i] - rest;
    values[i] = rest;
  }
  raiseTwoNearZero<false>(values);
  TUNE_FOR_BATCH(i) values[i] = _mm512_scalef_ps(values[i], wholes[i]) + 1.0F;
#else
  // Half the power, so that it overflows only where the result does.
  constexpr float shift = roundingShift + 126;
  TUNE_FOR_BATCH(i) {
    values[i] = min(splat(129.0F), max(splat(-126.0F), values[i]));
    wholes[i] = values[i] + shift;
    values[i] -= wholes[i] - shift;
  }
  raiseTwoNearZero<false>(values);
  TUNE_FOR_BATCH(i) {
    const auto half = bitCast<Floats>(bitCast<UInts>(wholes[i]) << 23);
    values[i] = multiplyAdd(values[i] * half, splat(2.0F), splat(1.0F));
  }
#endif
}

template <int Count>
TUNE_INLINE void hyperbolicTangent(Floats (&x)[Count]) {
  Floats series[Count], powers[Count];
  TUNE_FOR_BATCH(i) {
    series[i] = x[i] * x[i];
    powers[i] = x[i] * (2 * log2OfE);
  }
  // Near 0 the quotient would cancel, so the series stands in.
  polynomial(series, series, 62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3,
             1.0F);
  raiseTwoAndAddOne(powers);
  TUNE_FOR_BATCH(i)
  x[i] = absolute(x[i]) < 0.3F ? x[i] * series[i] : 1.0F - 2.0F / powers[i];
}

/// The polynomial fits the logarithm of the normal distribution's tail, so no
/// division is needed. It reaches -127 at `farthest`.
template <int Count>
TUNE_INLINE void gelu(Floats (&x)[Count]) {
  constexpr float farthest = 12.9512F;
  Floats distance[Count], tail[Count];
  TUNE_FOR_BATCH(i) distance[i] = min(absolute(x[i]), splat(farthest));
  polynomial(tail, distance, 2.39836283e-5F, -6.93606975e-4F, 7.84581694e-3F,
             -0.0530696951F, -0.459010698F, -1.15112876F, -1.0F);
  raiseTwo(tail);
  TUNE_FOR_BATCH(i)
  x[i] = multiplyAdd(-distance[i], tail[i], max(splat(0.0F), x[i]));
}

template <OutputStage::Curve Curve, int Count>
TUNE_INLINE void applySmooth(Floats (&x)[Count]) {
  if constexpr (Curve == OutputStage::Tanh) {
    hyperbolicTangent(x);
  } else if constexpr (Curve == OutputStage::Gelu) {
    gelu(x);
  } else {
    // The others are a sigmoid, or x times one.
    Floats powers[Count];
    TUNE_FOR_BATCH(i)
    powers[i] = x[i] * (Curve == OutputStage::GeluTanh
                            ? multiplyAdd(x[i] * x[i], splat(-0.102943240F),
                                          splat(-2.30220820F))
                            : splat(-log2OfE));
    raiseTwoAndAddOne(powers);
    TUNE_FOR_BATCH(i)
    x[i] = (Curve == OutputStage::Sigmoid ? splat(1.0F) : x[i]) / powers[i];
  }
}

template <OutputStage::Curve Curve, int Count>
TUNE_INLINE void applyToBatch(Floats *values, float step, float inverseStep) {
  Floats batch[Count];
  TUNE_FOR_BATCH(i) batch[i] = values[i];
  // A step of 1 changes nothing.
  if (step != 1)
    TUNE_FOR_BATCH(i) batch[i] *= step;
  applySmooth<Curve>(batch);
  if (inverseStep != 1)
    TUNE_FOR_BATCH(i) batch[i] *= inverseStep;
  TUNE_FOR_BATCH(i) values[i] = batch[i];
}

/// A short batch takes nearly as long as a full one, so the last two are even.
template <OutputStage::Curve Curve>
void applyInSteps(const OutputStage &stage, Floats *values, int count) {
  // Each size adds code.
  constexpr bool isCommon =
      Curve == OutputStage::Silu || Curve == OutputStage::Gelu;
  constexpr int most = isPortable ? 2
                       : isCommon ? 2 * batchVectors
                                  : batchVectors;
  const float step = stage.step, inverseStep = stage.inverseStep;
  TUNE_NO_UNROLL
  for (int size = 0; count > 0; count -= size, values += size) {
    size = count <= most ? count : min(most, count / 2);
    withConstant<most>(size, [&](auto constant) {
      applyToBatch<Curve, decltype(constant)::value>(values, step, inverseStep);
    });
  }
}

float smoothCurve(const OutputStage &stage, float value) {
  Floats values = splat(value);
  applyRareCurve(stage, &values, 1);
  return values[0];
}

/// Unlike raiseTwo(), this keeps its precision over all of an f32's range.
TUNE_INLINE Floats exponential(Floats x) {
  x = min(splat(89.0F), max(splat(-104.0F), x));
  Floats twos = x * log2OfE + roundingShift - roundingShift;
  // ln 2 in two parts, the first short enough for an exact product.
  Floats rest[] = {(x - twos * 0.693359375F + twos * 2.12194440e-4F) * log2OfE};
  raiseTwo(rest);
  // Two factors, since one could lie beyond the exponents of a normal f32.
  Floats half = twos * 0.5F + roundingShift - roundingShift;
  auto power = [](Floats whole) {
    return bitCast<Floats>(bitCast<UInts>(whole + (roundingShift + 127)) << 23);
  };
  return rest[0] * power(half) * power(twos - half);
}

template <typename Function>
TUNE_INLINE void mapValues(const float *from, float *to, int64_t count,
                           const Function &function) {
  TUNE_NO_UNROLL
  for (int64_t done = 0; done < count; done += lanes) {
    const int64_t bytes = (count - done) * 4;
    const Floats values =
        function(bytes >= vectorBytes ? load<Floats>(from + done)
                                      : loadPart<Floats>(from + done, bytes));
    if (bytes >= vectorBytes)
      store(to + done, values);
    else
      storePart(to + done, values, bytes);
  }
}

void exponentials(const float *from, float *to, int64_t count) {
  mapValues(from, to, count, [](Floats x) { return exponential(x); });
}

/// With x = m 2^e and m near 1, log m = 2 atanh((m - 1) / (m + 1)).
void logarithms(const float *from, float *to, int64_t count) {
  mapValues(from, to, count, [](Floats x) {
    constexpr int32_t rootOfHalf = 0x3F3504F3;
    const Ints isTiny = x < 0x1p-126F;
    const Ints bits = bitCast<Ints>(isTiny ? x * 0x1p24F : x) & INT32_MAX;
    const Ints exponent = (bits - rootOfHalf) >> 23;
    const auto mantissa = bitCast<Floats>(bits - exponent * (1 << 23));
    const Floats ratio = (mantissa - 1) / (mantissa + 1);
    Floats series[] = {ratio * ratio};
    polynomial(series, series, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F);
    const Floats result = multiplyAdd(toFloats(exponent - (isTiny & 24)),
                                      splat(0.693147181F), series[0] * ratio);
    return x > 0    ? (x < __builtin_inff() ? result : x)
           : x == 0 ? splat(-__builtin_inff())
                    : splat(__builtin_nanf(""));
  });
}

/// Half turns are taken off in f64, and Taylor's series has the rest.
bool sines(const float *from, float *to, int64_t count, int quarters) {
  using Doubles = double __attribute__((vector_size(2 * vectorBytes)));
  constexpr double pi = 3.14159265358979323846, shift = 0x1.8p52;
  Floats largest = {};
  mapValues(from, to, count, [&](Floats x) {
    largest = max(absolute(x), largest);
    const Doubles angle =
        __builtin_convertvector(absolute(x) <= largestAngle ? x : Floats{},
                                Doubles) +
        quarters * pi / 2;
    const Doubles turns = (angle * (1 / pi) + shift) - shift;
    const Floats rest = __builtin_convertvector(angle - turns * pi, Floats),
                 square = rest * rest;
    Floats series[] = {square};
    polynomial(series, series, 1.0F / 6227020800.0F, -1.0F / 39916800,
               1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6);
    const UInts sign = bitCast<UInts>(__builtin_convertvector(turns, Ints))
                       << 31;
    return isNan(x) ? x
                    : bitCast<Floats>(bitCast<UInts>(multiplyAdd(
                                          series[0] * square, rest, rest)) ^
                                      sign);
  });
  bool isBeyond = false;
  for (int i = 0; i < lanes; ++i)
    isBeyond |= largest[i] > largestAngle;
  return isBeyond;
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
    return applyInSteps<OutputStage::Sigmoid>(stage, values, count);
  case OutputStage::Tanh:
    return applyInSteps<OutputStage::Tanh>(stage, values, count);
  case OutputStage::Silu:
    return applyInSteps<OutputStage::Silu>(stage, values, count);
  case OutputStage::Gelu:
    return applyInSteps<OutputStage::Gelu>(stage, values, count);
  case OutputStage::GeluTanh:
    return applyInSteps<OutputStage::GeluTanh>(stage, values, count);
  case OutputStage::Straight:
  case OutputStage::HardSwish:
    return;
  }
}

void addCurves(KernelTable &table) {
  table.smoothCurve = smoothCurve;
  table.exponentials = exponentials;
  table.logarithms = logarithms;
  table.sines = sines;
}

} // namespace tune::rt::TUNE_ISA
