//===- Axes.cpp - Ops that combine values along axes, in plain loops ------===//

#include "Routines/Indices.h"
#include "Routines/Reference/Reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tune::rt::reference {
namespace {

Procedure make(const Site &site, const op::Pool &op) {
  Pool pool = *readPool(op, site.operand(0).shape);
  Reader input(site, 0);
  double steps = stepOf(site.operand(0)) / stepOf(site.result());
  return forEachElement(site, [=](const Workspace &space, int64_t index) {
    const Window &window = pool.window;
    int64_t channels = window.inputChannels, outputPixel = index / channels;
    double sum = 0, most = -INFINITY;
    forEachTap(window, outputPixel, [&](int64_t, int64_t pixel) {
      double value = input(space, pixel * channels + index % channels);
      sum += value;
      most = value > most || std::isnan(value) ? value : most;
    });
    if (pool.isMax)
      return static_cast<float>(most);
    int64_t divisor =
        pool.divisor(outputPixel / window.x.output % window.y.output,
                     outputPixel % window.x.output);
    return static_cast<float>(sum) * static_cast<float>(steps / divisor);
  });
}

template <typename T>
T combine(ReduceKind kind, T total, T value) {
  // Unsigned integers wrap.
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  switch (kind) {
  case ReduceKind::Max:
    return value > total || std::isnan(value) ? value : total;
  case ReduceKind::Min:
    return value < total || std::isnan(value) ? value : total;
  case ReduceKind::Product:
    return static_cast<Wrapping>(total) * static_cast<Wrapping>(value);
  case ReduceKind::Mean:
  case ReduceKind::Sum:
    break;
  }
  return static_cast<Wrapping>(total) + static_cast<Wrapping>(value);
}

Procedure make(const Site &site, const op::Reduce &op) {
  ReduceKind kind = op.kind;
  Reader input(site, 0);
  Shape kept = site.result().shape, reduced = input.shape;
  for (size_t axis = 0; axis < kept.size(); ++axis)
    reduced[axis] /= kept[axis];
  int64_t count = elementCount(reduced);
  auto fold = [=](int64_t index, const auto &read) {
    int64_t base = indexOf(positionOf(index, kept), input.shape);
    auto total = read(base);
    for (int64_t i = 1; i < count; ++i)
      total =
          combine(kind, total,
                  read(base + indexOf(positionOf(i, reduced), input.shape)));
    return total;
  };
  if (isIntegral(site))
    return forEachElement(site, [=](const Workspace &space, int64_t index) {
      return fold(index, [&](int64_t at) { return input.integer(space, at); });
    });
  auto divisor = static_cast<double>(kind == ReduceKind::Mean ? count : 1);
  float multiplier =
      multiplierFor(stepOf(site.operand(0)) / divisor, site.result());
  return forEachElement(site, [=](const Workspace &space, int64_t index) {
    double total = fold(index, [&](int64_t at) { return input(space, at); });
    return input.isDouble() ? total / divisor
                            : static_cast<float>(total) * multiplier;
  });
}

Procedure make(const Site &site, const op::CumSum &op) {
  Reader input(site, 0);
  AxisView view(input.shape, op.axis);
  return {[=, write = Writer(site)](const Workspace &space) {
    for (int64_t line = 0; line < view.outer * view.inner; ++line) {
      double real = 0;
      uint64_t whole = 0;
      for (int64_t i = 0; i < view.size; ++i) {
        int64_t index = view.index(line / view.inner, i, line % view.inner);
        if (input.isFloat())
          write(space, index, real += input(space, index));
        else
          write.integer(space, index, whole += input.integer(space, index));
      }
    }
  }};
}

Procedure make(const Site &site, const op::Scatter &op) {
  Reader input(site, 0), updates(site, 2), result = input;
  result.id = site.layer().outputs[0];
  Indices indices(site, input.shape[op.axis]);
  const ReduceKind kind = op.kind == ScatterKind::Mul   ? ReduceKind::Product
                          : op.kind == ScatterKind::Min ? ReduceKind::Min
                          : op.kind == ScatterKind::Max ? ReduceKind::Max
                                                        : ReduceKind::Sum;
  return {[=, write = Writer(site), indexShape = site.operand(1).shape,
           bytes = site.result().byteSize()](const Workspace &space) {
    if (!indices.check(space))
      return;
    std::copy_n(space.tensor(input.id), bytes, space.tensor(result.id));
    for (int64_t i = 0, count = elementCount(updates.shape); i < count; ++i) {
      Position position = positionOf(i, updates.shape);
      position[op.axis] = indices.at(space, indexOf(position, indexShape));
      const int64_t to = indexOf(position, input.shape);
      if (op.kind == ScatterKind::Replace)
        write.copy(space, to, updates.address(space, i));
      else if (input.isFloat())
        write(space, to, combine(kind, result(space, to), updates(space, i)));
      else
        write.integer(space, to,
                      combine(kind, result.integer(space, to),
                              updates.integer(space, i)));
    }
  }};
}

Procedure make(const Site &site, const op::Softmax &) {
  Reader input(site, 0);
  return {[=, write = Writer(site)](const Workspace &space) {
    int64_t length = input.shape.back();
    for (int64_t first = 0; first < write.count; first += length) {
      double most = -INFINITY, sum = 0;
      for (int64_t i = first; i < first + length; ++i)
        most = std::max(most, input(space, i));
      for (int64_t i = first; i < first + length; ++i)
        sum += std::exp(input(space, i) - most);
      for (int64_t i = first; i < first + length; ++i)
        write(space, i, std::exp(input(space, i) - most) / sum);
    }
  }};
}

Procedure make(const Site &site, const op::Norm &op) {

  Reader input(site, 0), scale(site, 1), shift(site, 2);
  return {[=, write = Writer(site)](const Workspace &space) {
    int64_t length = input.shape.back();
    for (int64_t first = 0; first < write.count; first += length) {
      double mean = 0, variance = 0;
      for (int64_t i = 0; op.kind == NormKind::Layer && i < length; ++i)
        mean += input(space, first + i) / length;
      for (int64_t i = 0; i < length; ++i)
        variance += std::pow(input(space, first + i) - mean, 2) / length;
      for (int64_t i = 0; i < length; ++i) {
        double value =
            (input(space, first + i) - mean) / std::sqrt(variance + op.epsilon);
        value *= scale.isPresent() ? scale(space, i) : 1;
        value += shift.isPresent() ? shift(space, i) : 0;
        write(space, first + i, value);
      }
    }
  }};
}

Procedure make(const Site &site, const op::TopK &op) {
  Reader input(site, 0);
  bool largest = op.largest;
  int64_t length = input.shape.back(), count = site.result().shape.back();
  const std::vector<TensorId> &results = site.layer().outputs;
  TensorId values = results.size() > 1 ? results[1] : noTensor;
  size_t bytes = elementSize(site.operand(0).type);
  auto run = [=, write = Writer(site)](const Workspace &space) {
    auto *order = reinterpret_cast<int64_t *>(space.scratch(0));
    for (int64_t row = 0; row < write.count / count; ++row) {
      // NaN ranks above every number.
      auto below = [&](int64_t a, int64_t b) {
        a += row * length;
        b += row * length;
        if (!input.isFloat())
          return input.integer(space, a) < input.integer(space, b);
        double x = input(space, a), y = input(space, b);
        return x < y || (std::isnan(y) && !std::isnan(x));
      };
      std::iota(order, order + length, 0);
      std::partial_sort(
          order, order + count, order + length, [&](int64_t a, int64_t b) {
            return below(a, b) == below(b, a) ? a < b : below(b, a) == largest;
          });
      for (int64_t i = 0; i < count; ++i) {
        write.integer(space, row * count + i, order[i]);
        if (values != noTensor)
          std::copy_n(input.address(space, row * length + order[i]), bytes,
                      space.tensor(values) + (row * count + i) * bytes);
      }
    }
  };
  return {run, length * sizeof(int64_t)};
}

Procedure make(const Site &site, const op::Interpolate &op) {
  Reader input(site, 0), coefficients(site, 2);
  AxisView view(input.shape, op.axis);
  Indices indices(site, view.size);
  int64_t positions = coefficients.shape[0], taps = coefficients.shape[1];
  Procedure sum =
      forEachElement(site, [=](const Workspace &space, int64_t index) {
        int64_t line = index / view.inner, first = line % positions * taps;
        double total = 0;
        for (int64_t tap = first; tap < first + taps; ++tap)
          total +=
              coefficients(space, tap) *
              input(space, view.index(line / positions, indices.at(space, tap),
                                      index % view.inner));
        return static_cast<float>(total);
      });
  return {[=](const Workspace &space) {
    if (indices.check(space))
      sum.run(space);
  }};
}

} // namespace

Procedure makeAxes(const Site &site) {
  return site.layer().op.visitIn<OpFamily::Axes, Procedure>(
      [&](const auto &op) { return make(site, op); });
}

} // namespace tune::rt::reference
