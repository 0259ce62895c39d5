//===- Axes.cpp - Ops that combine values along axes ----------------------===//

#include "Layer.h"

#include "tune/Runtime/Geometry.h"
#include "tune/Runtime/Rounding.h"

namespace tune::lowering {
namespace {

/// The most terms of one f32 sum. Longer ones would drift, so they are taken in
/// blocks.
constexpr int64_t blockTerms = 1024;

/// Of `term` of each f32 along `axes`, which stay with size 1.
Array sumFloats(Emitter &emitter, Array array, const Ints &axes,
                std::function<Scalar(Scalar)> term = std::identity()) {
  const Scalar zero = emitter.constant(Type::F32, 0);
  const int64_t rank = std::ssize(array.shape);
  int64_t terms = 1;
  for (int64_t axis : axes)
    terms *= array.shape[axis];
  if (terms <= blockTerms)
    return reduceAxes(emitter, array, axes, zero,
                      [&](Scalar total, Scalar x) { return total + term(x); });
  for (int64_t axis : axes) {
    while (array.shape[axis] > 1) {
      rt::Shape shape = array.shape;
      const int64_t block = std::min(shape[axis], blockTerms);
      Ints before(rank, 0), after = before;
      after[axis] = (block - shape[axis] % block) % block;
      shape[axis] = (shape[axis] + after[axis]) / block;
      Read read = aligned(emitter.pad(array, before, after, 0), rank);
      read.at[axis] = {axis, block, rank, 1};
      array = emitter.accumulate(
          shape, {block}, {read}, zero,
          [&](Scalar total, Elements x) { return total + term(x[0]); });
      term = std::identity();
    }
  }
  return array;
}

Array lower(const Layer &layer, const op::Pool &op) {
  Emitter &emitter = layer.emitter;
  const rt::Tensor &input = layer.operand(0);
  rt::Pool pool = *rt::readPool(op, input.shape);
  const rt::WindowAxis &y = pool.window.y, &x = pool.window.x;
  Scalar filler = input.quantization.zeroPoint;
  if (pool.isMax)
    filler = layer.isFloat() ? Scalar(-INFINITY)
                             : Scalar(rt::truncateTo(input.type, -INFINITY));
  Read taps = {emitter.pad(layer.operands[0], {0, y.padBefore, x.padBefore, 0},
                           {0, y.padAfter, x.padAfter, 0}, filler),
               {0, {1, y.stride, 4, 1}, {2, x.stride, 5, 1}, 3}};
  const rt::Shape &shape = layer.result().shape;
  if (pool.isMax)
    return emitter.accumulate(shape, {y.taps, x.taps}, {taps},
                              emitter.constant(taps.array.type, filler),
                              [&](Scalar most, Elements v) {
                                return input.type == Type::U8
                                           ? call("arith.maxui", {most, v[0]})
                                           : max(most, v[0]);
                              });

  auto add = [&](Scalar total, Elements v) {
    return total + layer.steps(0, v[0]);
  };
  Ints window = {y.taps, x.taps};
  if (layer.isFloat() && y.taps * x.taps > blockTerms) {
    // Each row of the window is a block.
    rt::Shape rows = shape;
    rows[1] = taps.array.shape[1];
    taps = {emitter.accumulate(rows, {x.taps},
                               {{taps.array, {0, 1, {2, x.stride, 4, 1}, 3}}},
                               layer.zero(), add),
            {0, {1, y.stride, 4, 1}, 2, 3}};
    window.pop_back();
  }
  Array sums = emitter.accumulate(shape, window, {taps}, layer.zero(), add);
  double steps = rt::stepOf(input) / rt::stepOf(layer.result());
  std::vector<float> multipliers(y.output * x.output);
  for (int64_t pixel = 0; pixel < std::ssize(multipliers); ++pixel)
    multipliers[pixel] = static_cast<float>(
        steps / pool.divisor(pixel / x.output, pixel % x.output));
  return emitter.map(
      {sums, emitter.constant({y.output, x.output, 1}, multipliers)},
      [&](Elements v) {
        return layer.finish(convert(v[0], Type::F32) * v[1]);
      });
}

Array lower(const Layer &layer, const op::Reduce &op) {
  using Kind = ReduceKind;
  Emitter &emitter = layer.emitter;
  Kind kind = op.kind;
  Scalar start = kind == Kind::Product ? 1 : 0;
  if (kind == Kind::Max)
    start = layer.isIntegral() ? Scalar(INT64_MIN) : Scalar(-INFINITY);
  if (kind == Kind::Min)
    start = layer.isIntegral() ? Scalar(INT64_MAX) : Scalar(INFINITY);
  auto update = [&](Scalar total, Scalar x) {
    x = layer.steps(0, x);
    return kind == Kind::Max       ? max(total, x)
           : kind == Kind::Min     ? min(total, x)
           : kind == Kind::Product ? total * x
                                   : total + x;
  };
  const Ints axes = op.axes;
  Array totals =
      layer.sumType() == Type::F32 && (kind == Kind::Mean || kind == Kind::Sum)
          ? sumFloats(emitter, layer.operands[0], axes)
          : reduceAxes(emitter, layer.operands[0], axes,
                       emitter.constant(layer.sumType(), start), update);
  if (layer.isIntegral())
    return emitter.map({totals}, [&](Elements x) { return layer.wrap(x[0]); });
  if (kind != Kind::Mean)
    return totals;
  int64_t count = layer.operand(0).size() / layer.result().size();
  float multiplier =
      rt::multiplierFor(rt::stepOf(layer.operand(0)) / count, layer.result());
  return emitter.map({totals}, [&](Elements x) {
    return layer.finish(times(convert(x[0], Type::F32), multiplier));
  });
}

/// Linalg has no scan. Each round adds the sums that lie twice as far back.
Array lower(const Layer &layer, const op::CumSum &op) {
  Emitter &emitter = layer.emitter;
  const rt::Shape &shape = layer.result().shape;
  int64_t axis = op.axis;
  const Ints zeros(shape.size(), 0), ones(shape.size(), 1);
  Array sums = layer.operands[0];
  for (int64_t distance = 1; distance < shape[axis]; distance *= 2) {
    Ints kept = shape, before = zeros;
    kept[axis] -= distance;
    before[axis] = distance;
    Array earlier =
        emitter.pad(emitter.slice(sums, zeros, kept, ones), before, zeros, 0);
    sums = emitter.map({sums, earlier}, [&](Elements x) {
      return sums.type == Type::Bool ? x[0] | x[1] : x[0] + x[1];
    });
  }
  return sums;
}

/// Linalg has no scatter. Each element looks through the updates of its line.
Array lower(const Layer &layer, const op::Scatter &op) {
  Emitter &emitter = layer.emitter;
  const rt::Shape &shape = layer.result().shape;
  const int64_t rank = std::ssize(shape);
  std::vector<Read> reads;
  reads.reserve(layer.operands.size());
  for (const Array &array : layer.operands)
    reads.push_back(aligned(array, rank));
  reads[1].at[op.axis] = reads[2].at[op.axis] = rank;
  const Array totals = emitter.accumulate(
      shape, {layer.operand(2).shape[op.axis]}, reads, layer.zero(),
      [&](Scalar total, Elements x) {
        const Scalar old = choose(equal(emitter.counter(rank), 0),
                                  layer.steps(0, x[0]), total),
                     update = layer.steps(2, x[2]);
        const Scalar combined = op.kind == ScatterKind::Add   ? old + update
                                : op.kind == ScatterKind::Mul ? old * update
                                : op.kind == ScatterKind::Min ? min(old, update)
                                : op.kind == ScatterKind::Max ? max(old, update)
                                                              : update;
        const Scalar position = layer.position(x[1], shape[op.axis]);
        return choose(equal(position, emitter.counter(op.axis)), combined, old);
      });
  return layer.isIntegral()
             ? emitter.map({totals},
                           [&](Elements x) { return layer.wrap(x[0]); })
             : totals;
}

Array reduceRows(Emitter &emitter, const Array &rows, Scalar start,
                 const std::function<Scalar(Scalar, Scalar)> &update) {
  return reduceAxes(emitter, rows, {std::ssize(rows.shape) - 1},
                    emitter.constant(rows.type, start), update);
}

Array lower(const Layer &layer, const op::Softmax &) {
  Emitter &emitter = layer.emitter;
  const Array &input = layer.operands[0];
  Array powers =
      emitter.map({input, reduceRows(emitter, input, -INFINITY, max)},
                  [](Elements x) { return call("math.exp", {x[0] - x[1]}); });
  return emitter.map(
      {powers, sumFloats(emitter, powers, {std::ssize(input.shape) - 1})},
      [](Elements x) { return x[0] / x[1]; });
}

Array lower(const Layer &layer, const op::Norm &op) {
  Emitter &emitter = layer.emitter;

  Array rows = layer.operands[0];
  int64_t length = rows.shape.back();
  const Ints last = {std::ssize(rows.shape) - 1};
  if (op.kind == NormKind::Layer)
    rows = emitter.map({rows, sumFloats(emitter, rows, last)},
                       [&](Elements x) { return x[0] - x[1] / length; });
  Array squares =
      sumFloats(emitter, rows, last, [](Scalar x) { return x * x; });
  Array spreads = emitter.map({squares}, [&](Elements x) {
    return call("math.sqrt", {x[0] / length + op.epsilon});
  });
  return emitter.map({rows, spreads, layer.operands[1], layer.operands[2]},
                     [](Elements x) {
                       Scalar value = x[0] / x[1];
                       value = x[2].isValue() ? value * x[2] : value;
                       return x[3].isValue() ? value + x[3] : value;
                     });
}

/// An integer that orders floats as top_k does: NaN above all, and -0 as 0.
Scalar orderOf(Scalar value) {
  Scalar bits = bitCast(value + 0, Type::I32);
  Scalar isNegative = less(bits, 0);
  bits = choose(isNegative, bits ^ INT32_MAX, bits);
  return choose(differ(value, value), INT32_MAX, bits);
}

Array rankRows(const Layer &layer, const op::TopK &op) {
  Emitter &emitter = layer.emitter;
  bool largest = op.largest;
  Array keys = emitter.map({layer.operands[0]}, [&](Elements x) {
    Scalar key = x[0].isFloat() ? convert(orderOf(x[0]), Type::I64)
                                : layer.steps(0, x[0]);
    return largest ? key : key ^ -1;
  });
  const rt::Shape &shape = layer.result().shape;
  int64_t rank = std::ssize(shape), length = keys.shape.back();
  auto alongInnerLoop = [&](const Array &rows) {
    Read read = aligned(rows, rank);
    read.at.back() = rank;
    return read;
  };
  auto findFirst = [&](const std::vector<Read> &reads,
                       const Emitter::Formula &matches) {
    return emitter.accumulate(
        shape, {length}, reads, emitter.constant(Type::I64, length),
        [&](Scalar first, Elements x) {
          Scalar found = matches(x);
          return min(first, choose(found, emitter.counter(rank), length));
        });
  };
  if (shape.back() == 1)
    return findFirst({alongInnerLoop(keys),
                      aligned(reduceRows(emitter, keys, INT64_MIN, max), rank)},
                     [](Elements x) { return equal(x[0], x[1]); });

  // Linalg has no sort. An element's place is the count of those before it.
  Array places = emitter.accumulate(
      keys.shape, {length}, {aligned(keys, rank), alongInnerLoop(keys)},
      emitter.constant(Type::I64, 0), [&](Scalar count, Elements x) {
        Scalar own = emitter.counter(rank - 1), isBetter = less(x[0], x[1]);
        Scalar isEarlier = less(emitter.counter(rank), own);
        Scalar precedes = isBetter | (isEarlier & equal(x[0], x[1]));
        return count + convert(precedes, Type::I64, /*isUnsigned=*/true);
      });
  return findFirst({alongInnerLoop(places)}, [&](Elements x) {
    return equal(x[0], emitter.counter(rank - 1));
  });
}

Array lower(const Layer &layer, const op::TopK &op) {
  Array indices = rankRows(layer, op);
  if (layer.layer().outputs.size() > 1)
    layer.further.push_back(layer.emitter.map({indices}, [&](Elements x) {
      std::vector<Scalar> position =
          layer.emitter.counters(indices.shape.size());
      position.back() = x[0];
      return layer.emitter.element(layer.operands[0], position);
    }));
  return indices;
}

Array lower(const Layer &layer, const op::Interpolate &op) {
  Emitter &emitter = layer.emitter;
  const Array &input = layer.operands[0], &indices = layer.operands[1];
  int64_t axis = op.axis;
  int64_t rank = std::ssize(input.shape);
  return emitter.accumulate(
      layer.result().shape, {indices.shape[1]},
      {{indices, {axis, rank}}, {layer.operands[2], {axis, rank}}},
      layer.zero(), [&](Scalar total, Elements x) {
        std::vector<Scalar> position = emitter.counters(rank);
        position[axis] = layer.position(x[0], input.shape[axis]);
        return total + x[1] * emitter.element(input, position);
      });
}

} // namespace

Array lowerAxes(const Layer &layer) {
  return layer.layer().op.visitIn<OpFamily::Axes, Array>(
      [&](const auto &op) { return lower(layer, op); });
}

} // namespace tune::lowering
