//===- Products.cpp - Ops that sum products -------------------------------===//

#include "Layer.h"

#include "tune/Runtime/Geometry.h"
#include "tune/Runtime/Rounding.h"

#include <cfloat>

namespace tune::lowering {
namespace {

/// The sums of products of the first two operands, which `reads` stand for.
Array contract(const Layer &layer, const rt::Shape &shape, const Ints &inner,
               const std::vector<Read> &reads) {
  return layer.emitter.accumulate(shape, inner, reads, layer.zero(),
                                  [&](Scalar total, Elements x) {
                                    Scalar a = layer.steps(0, x[0]);
                                    return total + a * layer.steps(1, x[1]);
                                  });
}

Array channelMultipliers(const Layer &layer) {
  const rt::Tensor &weights = layer.operand(1);
  std::vector<float> multipliers(weights.shape[0]);
  for (size_t channel = 0; channel < multipliers.size(); ++channel)
    multipliers[channel] = rt::multiplierFor(rt::stepOf(layer.operand(0)) *
                                                 rt::stepOf(weights, channel),
                                             layer.result());
  return layer.emitter.constant({weights.shape[0]}, multipliers);
}

Array outputFactors(const Layer &layer) {
  std::span<const float> factors = layer.layer().op.outputFactors();
  return factors.empty()
             ? Array()
             : layer.emitter.constant({std::ssize(factors)},
                                      {factors.begin(), factors.end()});
}

/// Bias, requantization, residual and activation.
Array finishSums(const Layer &layer, const Array &sums) {
  Array multipliers = layer.isFloat() ? Array() : channelMultipliers(layer);
  return layer.emitter.map(
      {sums, layer.operands[2], multipliers, layer.operands[3],
       outputFactors(layer)},
      [&](Elements x) {
        Scalar value = convert(x[1].isValue() ? x[0] + x[1] : x[0], Type::F32);
        if (x[2].isValue())
          value = value * x[2];
        if (x[3].isValue())
          value = value + times(layer.real(3, x[3]), layer.multiplier(3));
        return layer.finish(value, x[4]);
      });
}

/// The same for inputs that were scaled at run time, by `scales`.
Array finishScaledSums(const Layer &layer, const Array &sums,
                       const Array &scales) {
  return layer.emitter.map(
      {sums, channelMultipliers(layer), scales, layer.operands[2],
       layer.operands[3], outputFactors(layer)},
      [&](Elements x) {
        Scalar value = convert(x[0], Type::F32) * x[1] * x[2];
        for (const Scalar &added : x.subspan(3, 2))
          value = added.isValue() ? value + added : value;
        return layer.finish(value, x[5]);
      });
}

/// For the largest finite magnitudes of what `read` reaches.
Array findLineScales(Emitter &emitter, const rt::Shape &shape,
                     const Ints &inner, const Read &read) {
  const Array peaks = emitter.accumulate(
      shape, inner, {read}, emitter.constant(Type::F32, 0),
      [](Scalar peak, Elements x) {
        const Scalar size = call("math.absf", {x[0]});
        return choose(lessOrEqual(size, FLT_MAX), max(peak, size), peak);
      });
  return emitter.map(
      {peaks}, [](Elements x) { return max(x[0] / rt::lineLevels, FLT_MIN); });
}

/// `scales` for each window of `read`, but NaN where that is not all finite.
Array spoilWindows(Emitter &emitter, const Array &scales,
                   const rt::Shape &shape, const Ints &inner,
                   const Read &read) {
  const Array zeros = emitter.accumulate(
      shape, inner, {read}, emitter.constant(Type::F32, 0),
      [](Scalar total, Elements x) { return total + x[0] * 0; });
  return emitter.map({scales, zeros}, [](Elements x) { return x[0] + x[1]; });
}

/// A value in steps of a scale, rounded once.
Scalar roundToLine(Elements x) {
  constexpr double shift = 0x1.8p23;
  const Scalar steps = call("math.fma", {x[0], 1 / x[1], shift}) - shift;
  return convert(
      call("arith.minnumf",
           {call("arith.maxnumf", {steps, -rt::lineLevels}), rt::lineLevels}),
      Type::I16);
}

Array dynamicMatmul(const Layer &layer, const Array &rows);

Array lower(const Layer &layer, const op::Conv &) {
  Emitter &emitter = layer.emitter;
  rt::Window window = rt::weightedWindow(layer.graph, layer.layer());
  const rt::WindowAxis &y = window.y, &x = window.x;
  Array input = emitter.pad(layer.operands[0], {0, y.padBefore, x.padBefore, 0},
                            {0, y.padAfter, x.padAfter, 0},
                            layer.operand(0).quantization.zeroPoint);

  const rt::PrecisionInfo &precision = infoOf(layer.layer().precision);
  if (precision.scaling == rt::Scaling::PerRow) {
    Array windows = emitter.generate(
        {window.batch, y.output, x.output, y.taps, x.taps,
         window.inputChannels},
        {{input,
          {0, {1, y.stride, 3, y.dilation}, {2, x.stride, 4, x.dilation}, 5}}},
        [](Elements x) { return x[0]; });
    return dynamicMatmul(layer,
                         emitter.reshape(windows, {window.batch, y.output,
                                                   x.output, window.depth()}));
  }

  // Each of groups, outputs and inputs of a group has a loop if it matters, so
  // plain and depthwise convs have the nests that linalg recognises.
  bool hasGroups = window.groups > 1;
  bool hasOutputs = !hasGroups || window.groupOutputs() > 1;
  bool hasInputs = !hasGroups || window.groupInputs() > 1;
  rt::Shape shape = {window.batch, y.output, x.output};
  Ints inner = {y.taps, x.taps};
  int64_t taps = 3 + hasGroups + hasOutputs;
  std::vector<Subscript> imageAt = {
      0, {1, y.stride, taps, y.dilation}, {2, x.stride, taps + 1, x.dilation}};
  Array scales;
  if (precision.scalesLines()) {
    // Each output row has its own copy of the rows that it reads.
    const int64_t width = input.shape[2];
    scales = findLineScales(emitter, {window.batch, y.output, 1, 1},
                            {y.span(), width, window.inputChannels},
                            {input, {0, {1, y.stride, 4, 1}, 5, 6}});
    const Read windows = {
        input,
        {0, {1, y.stride, 4, y.dilation}, {2, x.stride, 5, x.dilation}, 6}};
    input = emitter.generate(
        {window.batch, y.output, y.taps, width, window.inputChannels},
        {{input, {0, {1, y.stride, 2, y.dilation}, 3, 4}},
         {scales, {0, 1, 2, 3}}},
        roundToLine);
    scales =
        spoilWindows(emitter, scales, {window.batch, y.output, x.output, 1},
                     {y.taps, x.taps, window.inputChannels}, windows);
    imageAt = {0, 1, taps, imageAt.back()};
  }
  rt::Shape imageShape(input.shape.begin(), input.shape.end() - 1), weightShape;
  std::vector<Subscript> weightAt;
  auto inImage = [&](int64_t size, int64_t loop) {
    imageShape.push_back(size);
    imageAt.emplace_back(loop);
  };
  auto inWeights = [&](int64_t size, int64_t loop) {
    weightShape.push_back(size);
    weightAt.emplace_back(loop);
  };
  if (hasGroups) {
    shape.push_back(window.groups);
    inImage(window.groups, 3);
    inWeights(window.groups, 3);
  }
  if (hasOutputs) {
    shape.push_back(window.groupOutputs());
    inWeights(window.groupOutputs(), taps - 1);
  }
  inWeights(y.taps, taps);
  inWeights(x.taps, taps + 1);
  if (hasInputs) {
    inner.push_back(window.groupInputs());
    inImage(window.groupInputs(), taps + 2);
    inWeights(window.groupInputs(), taps + 2);
  }
  Array sums =
      contract(layer, shape, inner,
               {{emitter.reshape(input, imageShape), imageAt},
                {emitter.reshape(layer.operands[1], weightShape), weightAt}});
  sums = emitter.reshape(sums, layer.result().shape);
  return precision.scalesLines() ? finishScaledSums(layer, sums, scales)
                                 : finishSums(layer, sums);
}

/// The rows of `input` times the weights.
std::vector<Read> rowsAndWeights(const Layer &layer, const Array &input) {
  int64_t rank = std::ssize(input.shape);
  Read rows = aligned(input, rank);
  rows.at.back() = rank;
  const Array &weights = layer.operands[1];
  return {rows,
          {weights.shape.size() == 2
               ? weights
               : layer.emitter.reshape(weights,
                                       {weights.shape[0], input.shape.back()}),
           {rank - 1, rank}}};
}

Array transformInput(const Layer &layer, Array rows) {
  Emitter &emitter = layer.emitter;
  const InputTransform transform = layer.layer().op.inputTransform();

  const rt::Shape shape = rows.shape;
  if (transform)
    rows = emitter.map(
        {rows, emitter.constant({shape.back()}, transform.factors),
         emitter.constant({shape.back()}, transform.offsets)},
        [](Elements x) { return call("math.fma", {x[0], x[1], x[2]}); });
  for (int64_t distance = 1; distance < transform.rotation; distance *= 2)
    rows =
        emitter.generate(shape, {aligned(rows, shape.size())}, [&](Elements x) {
          std::vector<Scalar> position = emitter.counters(shape.size());
          Scalar isFirst = equal(position.back() & distance, 0);
          position.back() = position.back() ^ distance;
          Scalar other = emitter.element(rows, position), sum = other + x[0];
          return choose(isFirst, sum, other - x[0]);
        });
  return rows;
}

Array dynamicMatmul(const Layer &layer, const Array &rows) {
  Emitter &emitter = layer.emitter;
  const Array input = transformInput(layer, rows);
  Ints last = {std::ssize(input.shape) - 1};
  Scalar zero = emitter.constant(Type::F32, 0);
  Array low = reduceAxes(emitter, input, last, zero, [](Scalar a, Scalar b) {
    return call("arith.minnumf", {a, b});
  });
  Array high = reduceAxes(emitter, input, last, zero, max);
  auto roundWithin = [](Scalar value, Scalar least, Scalar most) {
    return call(
        "math.roundeven",
        {call("arith.minnumf", {call("arith.maxnumf", {value, least}), most})});
  };
  Array scales = emitter.map({low, high}, [](Elements x) {
    Scalar top = x[1] / 255;
    return max(top - x[0] / 255, FLT_MIN);
  });
  Array zeroPoints = emitter.map({low, scales}, [&](Elements x) {
    return roundWithin(-x[0] / x[1], 0, 255);
  });
  Array steps = emitter.map({input, scales, zeroPoints}, [&](Elements x) {
    Scalar value = call("math.fma", {x[0], 1 / x[1], x[2]});
    return convert(roundWithin(value, 0, 255) - x[2], Type::I16);
  });
  Array sums = contract(layer, layer.result().shape, {input.shape.back()},
                        rowsAndWeights(layer, steps));
  return finishScaledSums(layer, sums, scales);
}

Array lineMatmul(const Layer &layer) {
  const Array &input = layer.operands[0];
  rt::Shape rows = input.shape;
  const int64_t depth = std::exchange(rows.back(), 1);
  const Read read = rowsAndWeights(layer, input).front();
  const Array scales = findLineScales(layer.emitter, rows, {depth}, read);
  const Array steps = layer.emitter.map({input, scales}, roundToLine);
  return finishScaledSums(
      layer,
      contract(layer, layer.result().shape, {depth},
               rowsAndWeights(layer, steps)),
      spoilWindows(layer.emitter, scales, rows, {depth}, read));
}

Array lower(const Layer &layer, const op::MatMul &) {
  if (infoOf(layer.layer().precision).scalesLines())
    return lineMatmul(layer);
  if (infoOf(layer.layer().precision).scalesRows())
    return dynamicMatmul(layer, layer.operands[0]);
  const Array &input = layer.operands[0];
  return finishSums(layer,
                    contract(layer, layer.result().shape, {input.shape.back()},
                             rowsAndWeights(layer, input)));
}

double productStep(const Layer &layer) {
  return rt::stepOf(layer.operand(0)) * rt::stepOf(layer.operand(1));
}

/// expandForExport() has replaced it.
Array lower(const Layer &,
            const rt::OneOf<op::CachedAttention, op::Recurrent> auto &) {
  __builtin_unreachable();
}

Array lower(const Layer &layer, const op::BatchMatMul &) {
  const rt::Shape &shape = layer.result().shape;
  int64_t rank = std::ssize(shape);
  Read lhs = aligned(layer.operands[0], rank);
  Read rhs = aligned(layer.operands[1], rank);
  rhs.at[rank - 2] = rank - 1;
  lhs.at.back() = rhs.at.back() = rank;
  Array sums = contract(layer, shape, {lhs.array.shape.back()}, {lhs, rhs});
  if (layer.isFloat())
    return sums;
  float multiplier = rt::multiplierFor(productStep(layer), layer.result());
  return layer.emitter.map({sums}, [&](Elements x) {
    return layer.finish(times(convert(x[0], Type::F32), multiplier));
  });
}

/// Only the scores are exact: the kernels round the weights in their own way.
Array lower(const Layer &layer, const op::Attention &) {
  Emitter &emitter = layer.emitter;
  rt::Attention sizes = rt::attentionOf(layer.graph, layer.layer());
  auto byHead = [&](size_t index) {
    const rt::Shape &shape = layer.operand(index).shape;
    return emitter.reshape(
        layer.operands[index],
        {shape[0], shape[1], sizes.heads, shape[2] / sizes.heads});
  };
  Array products = contract(
      layer, {sizes.batch, sizes.heads, sizes.queries, sizes.keys},
      {sizes.keySize}, {{byHead(0), {0, 2, 1, 4}}, {byHead(1), {0, 3, 1, 4}}});
  auto multiplier = static_cast<float>(productStep(layer) * sizes.scale);
  Array scores = emitter.map({products, layer.operands[3]}, [&](Elements x) {
    Scalar score = times(convert(x[0], Type::F32), multiplier);
    return x[1].isValue() ? score + x[1] : score;
  });
  Array peaks = reduceAxes(emitter, scores, {3},
                           emitter.constant(Type::F32, -INFINITY), max);
  // A query that may see no key gives zeros.
  Array weights = emitter.map({scores, peaks}, [&](Elements x) {
    Scalar power = call("math.exp", {x[0] - x[1]});
    return choose(equal(x[1], -INFINITY), 0, power);
  });
  Scalar zero = emitter.constant(Type::F32, 0);
  Array totals = reduceAxes(emitter, weights, {3}, zero, std::plus());

  rt::Shape shape = {sizes.batch, sizes.queries, sizes.heads, sizes.valueSize};
  Array sums = emitter.accumulate(
      shape, {sizes.keys}, {{weights, {0, 2, 1, 4}}, {byHead(2), {0, 4, 2, 3}}},
      zero, [&](Scalar total, Elements x) {
        return total + x[0] * layer.real(2, x[1]);
      });
  // The peak's weight is 1, so a total is less only if it is 0.
  Array result = emitter.generate(
      shape, {aligned(sums, 4), {totals, {0, 2, 1, 3}}}, [&](Elements x) {
        return layer.finish(times(x[0] / max(x[1], 1), layer.multiplier(2)));
      });
  return emitter.reshape(result, layer.result().shape);
}

} // namespace

Array lowerProducts(const Layer &layer) {
  return layer.layer().op.visitIn<OpFamily::Products, Array>(
      [&](const auto &op) { return lower(layer, op); });
}

} // namespace tune::lowering
