//===- Axes.cpp - Ops that combine values along axes ----------------------===//

#include "Exporter.h"

#include <cmath>

namespace tune::tflite {
namespace {

/// Whether the first operand comes of a clamp that leaves nothing negative.
bool isRectified(const Exporter &e) {
  const rt::Layer *writer = tuning::writerOf(
      e.plan, e.flow,
      tuning::skipConversions(e.plan, e.flow, e.layer().inputs[0]));
  return writer && writer->op.is(ActivationKind::Clamp) &&
         writer->op.activation().args[0] >= 0;
}

/// What turns the average of each whole window into that of the part which
/// counts.
Value correctAverages(Exporter &e, const op::Pool &op) {
  const rt::Shape &image = e.operand(0).shape, shape = e.result().shape;
  auto factor = [&](size_t axis, int64_t position) {
    const int64_t start = position * op.strides[axis] - op.pads[axis];
    const int64_t counted =
        std::min(start + op.window[axis],
                 image[axis + 1] + op.countedPads[axis + 2]) -
        std::max(start, -op.countedPads[axis]);
    return static_cast<float>(op.window[axis]) / static_cast<float>(counted);
  };
  std::vector<float> factors;
  for (int64_t row = 0; row < shape[1]; ++row)
    for (int64_t column = 0; column < shape[2]; ++column)
      factors.push_back(factor(0, row) * factor(1, column));
  return e.floats(std::move(factors), {1, shape[1], shape[2], 1});
}

Value translate(Exporter &e, const op::Pool &op) {
  using enum tuning::PoolPadding;
  const bool isMax = op.kind == PoolKind::Max;
  Value input = e.read(0);
  // Unlike a pool, this may have a scale of its own.
  if (!isMax && tuning::isGlobalPool(e.plan, e.layer()))
    return e.reduce(Code::MEAN, input, {1, 2}, e.result());
  const tuning::PoolPadding padding =
      tuning::classifyPadding(e.plan, e.layer());
  if (padding != Same) {
    const Ints pads = tuning::findReachedPads(
        e.operand(0).shape, e.result().shape, op.window, op.strides, op.pads);
    // Delegates take only a pad of zeros.
    input = e.pad(input, {0, pads[0], pads[1], 0}, {0, pads[2], pads[3], 0},
                  isMax && !isRectified(e) ? -INFINITY : 0);
  }
  const Value pooled = e.add(
      isMax ? Code::MAX_POOL_2D : Code::AVERAGE_POOL_2D, {input}, e.result(),
      {schema::CreatePool2DOptions,
       padding == Same ? schema::Padding::SAME : schema::Padding::VALID,
       static_cast<int32_t>(op.strides[1]), static_cast<int32_t>(op.strides[0]),
       static_cast<int32_t>(op.window[1]), static_cast<int32_t>(op.window[0]),
       Fused::NONE});
  return padding == Corrected
             ? e.binary(Code::MUL, pooled, correctAverages(e, op))
             : pooled;
}

Value translate(Exporter &e, const op::Reduce &op) {
  // In the order of ReduceKind.
  constexpr std::array codes = {Code::MEAN, Code::SUM, Code::REDUCE_MAX,
                                Code::REDUCE_MIN, Code::REDUCE_PROD};
  const Value input = e.readWide(0);
  return e.narrow(e.reduce(codes[static_cast<size_t>(op.kind)], input, op.axes,
                           e.isQuantized() ? e.result() : e[input]));
}

Value translate(Exporter &e, const op::CumSum &op) {
  const Value input = e.readWide(0);
  return e.narrow(e.add(Code::CUMSUM,
                        {input, e.integers({op.axis}, rt::Shape())}, e[input],
                        {schema::CreateCumsumOptions, false, false}));
}

Value translate(Exporter &e, const op::Scatter &) { return e.refuse(); }

Value translate(Exporter &e, const op::Softmax &) {
  return e.unary(Code::SOFTMAX, e.read(0), {schema::CreateSoftmaxOptions, 1});
}

Value translate(Exporter &e, const op::Norm &op) {
  Value value = e.read(0);
  auto mean = [&](Value values) {
    return e.reduce(Code::MEAN, values, {std::ssize(e[values].shape) - 1},
                    e[values]);
  };
  if (op.kind == NormKind::Layer)
    value = e.binary(Code::SUB, value, mean(value));
  const Value square = e.withScalar(
      Code::ADD, mean(e.binary(Code::MUL, value, value)), op.epsilon);
  value = e.binary(Code::MUL, value, e.unary(Code::RSQRT, square));
  if (e.has(1))
    value = e.binary(Code::MUL, value, e.read(1));
  return e.has(2) ? e.binary(Code::ADD, value, e.read(2)) : value;
}

Value translate(Exporter &e, const op::TopK &op) {
  // For integers, -1 - x reverses the order and cannot overflow.
  auto turn = [&](Value value) {
    return op.largest ? value
           : e[value].type == rt::ElementType::F32
               ? e.unary(Code::NEG, value)
               : e.binary(Code::SUB, e.scalar(-1, value), value);
  };
  const Value input = turn(e.readWide(0));
  const rt::Shape shape = e.result().shape;
  const Value best =
      e.add(Code::TOPK_V2, {input, e.integers({shape.back()}, rt::Shape())},
            e.like(input, shape));
  const Value indices =
      e.define({e.stem + "/indices", rt::ElementType::I32, shape});
  e.graph.nodes.back().outputs.push_back(indices);
  if (e.layer().outputs.size() > 1)
    e.setFurther(1, e.cast(turn(best), e.operand(0).type));
  return e.narrow(indices);
}

/// Whether the table of an interpolation is RESIZE_BILINEAR's.
bool isBilinear(const Exporter &e, int64_t axis, bool alignsCorners,
                bool centresPixels) {
  const rt::Tensor &indices = e.operand(1), &weights = e.operand(2);
  if (!indices.isConstant() || !weights.isConstant() || indices.shape[1] != 2)
    return false;
  const int64_t count = indices.shape[0], size = e.operand(0).shape[axis];
  const int64_t less = alignsCorners && count > 1;
  const double step =
      static_cast<double>(size - less) / static_cast<double>(count - less);
  const double shift = centresPixels ? 0.5 : 0, tolerance = 1e-5;
  for (int64_t i = 0; i < count; ++i) {
    const int32_t *taps = &indices.values<int32_t>()[2 * i];
    const float *shares = &weights.values<float>()[2 * i];
    const double wanted =
        std::clamp<double>((static_cast<double>(i) + shift) * step - shift, 0,
                           static_cast<double>(size - 1));
    const double found = taps[0] + double{shares[1]} * (taps[1] - taps[0]);
    if (std::abs(taps[1] - taps[0]) > 1 || std::min(shares[0], shares[1]) < 0 ||
        std::abs(shares[0] + shares[1] - 1) > tolerance ||
        std::abs(found - wanted) > tolerance * (1 + wanted / 16))
      return false;
  }
  return true;
}

Value translate(Exporter &e, const op::Interpolate &op) {
  const rt::Shape shape = e.result().shape;
  if (shape.size() == 4 && (op.axis == 1 || op.axis == 2))
    for (auto [aligns, centres] :
         {std::pair{false, true}, {true, false}, {false, false}})
      if (isBilinear(e, op.axis, aligns, centres))
        return e.add(Code::RESIZE_BILINEAR,
                     {e.read(0), e.integers({shape[1], shape[2]})}, e.result(),
                     {schema::CreateResizeBilinearOptions, aligns, centres},
                     /*version=*/centres ? 3 : 1);
  const Value taps =
      e.gather(e.read(0), op.axis, readIndices(e, e.operand(0).shape[op.axis]));
  rt::Shape spread = e.operand(2).shape;
  spread.resize(shape.size() - op.axis + 1, 1);
  const Value terms = e.binary(Code::MUL, taps, e.reshape(e.read(2), spread));
  return e.reshape(e.reduce(Code::SUM, terms, {op.axis + 1}, e[terms]), shape);
}

} // namespace

Value translateAxes(Exporter &e) {
  return e.layer().op.visitIn<OpFamily::Axes, Value>(
      [&](const auto &op) { return translate(e, op); });
}

} // namespace tune::tflite
