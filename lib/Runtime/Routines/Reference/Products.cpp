//===- Products.cpp - Ops that sum products, in plain loops ---------------===//

#include "Routines/Kernels.h"
#include "Routines/Reference/Reference.h"
#include "Routines/Requantize.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "tune/Runtime/Blocks.h"

namespace tune::rt::reference {
namespace {

std::vector<float> channelMultipliers(const Site &site) {
  std::vector<float> multipliers(site.operand(1).shape[0]);
  for (size_t channel = 0; channel < multipliers.size(); ++channel)
    multipliers[channel] = multiplierFor(stepOf(site.operand(0)) *
                                             stepOf(site.operand(1), channel),
                                         site.result());
  return multipliers;
}

/// Where inputs are scaled at run time, the bias and the residual are f32.
float addScaledTerms(const Workspace &space, float value, const Reader &bias,
                     int64_t channel, const Reader &residual, int64_t index) {
  value += bias.isPresent() ? static_cast<float>(bias(space, channel)) : 0;
  return residual.isPresent()
             ? value + static_cast<float>(residual(space, index))
             : value;
}

Procedure dynamicMatmul(const Site &site) {
  Reader input(site, 0), weights(site, 1), bias(site, 2), residual(site, 3);
  const Window window = weightedWindow(site.graph, site.layer());
  int64_t channels = weights.shape[0], depth = window.depth();
  auto run = [=, write = Writer(site),
              transform = site.layer().op.inputTransform(),
              multipliers = channelMultipliers(site)](const Workspace &space) {
    auto *steps = reinterpret_cast<int32_t *>(space.scratch(0));
    const std::span values(reinterpret_cast<float *>(steps + depth), depth);
    for (int64_t row = 0; row < write.count / channels; ++row) {
      std::ranges::fill(values, 0);
      forEachTap(window, row, [&](int64_t tap, int64_t pixel) {
        const int64_t count = window.inputChannels;
        std::copy_n(space.tensor<float>(input.id) + pixel * count, count,
                    &values[tap * count]);
      });
      transform.apply(values);
      float low = 0, high = 0;
      for (float value : values) {
        low = std::min(low, value);
        high = std::isnan(value) ? value : std::max(high, value);
      }
      // Divided first, since the difference could overflow.
      const float scale = std::max(high / 255 - low / 255, FLT_MIN);
      const float zeroPoint =
          std::nearbyint(std::fmin(std::fmax(-low / scale, 0.0F), 255.0F));
      for (int64_t i = 0; i < depth; ++i)
        steps[i] =
            std::lrint(std::fmin(
                std::fmax(std::fma(values[i], 1 / scale, zeroPoint), 0.0F),
                255.0F)) -
            std::lrint(zeroPoint);

      for (int64_t channel = 0; channel < channels; ++channel) {
        int64_t sum = 0, index = row * channels + channel;
        for (int64_t i = 0; i < depth; ++i)
          sum += steps[i] * weights.integer(space, channel * depth + i);
        write(space, index,
              addScaledTerms(
                  space, static_cast<float>(sum) * multipliers[channel] * scale,
                  bias, channel, residual, index));
      }
    }
  };
  return {run, 2 * depth * sizeof(int32_t)};
}

Procedure lineMatmul(const Site &site) {
  Reader input(site, 0), weights(site, 1), bias(site, 2), residual(site, 3);
  const Window window = weightedWindow(site.graph, site.layer());
  auto run = [=, write = Writer(site),
              multipliers = channelMultipliers(site)](const Workspace &space) {
    const WindowAxis &y = window.y;
    const float *values = space.tensor<float>(input.id);
    const int64_t length = window.x.input * window.inputChannels,
                  count = window.groupInputs(),
                  channels = window.outputChannels;
    for (int64_t line = 0, index = 0; index < write.count; ++line) {
      const int64_t top = y.start(line % y.output);
      const int64_t begin = std::clamp<int64_t>(top, 0, y.input),
                    rows = std::clamp(top + y.span(), begin, y.input) - begin;
      const float scale = lineScaleFor(
          std::span(values + (line / y.output * y.input + begin) * length,
                    rows * length));
      for (const int64_t end = index + window.x.output * channels; index < end;
           ++index) {
        const int64_t channel = index % channels,
                      first = channel / window.groupOutputs() * count;
        double sum = 0;
        forEachTap(window, index / channels, [&](int64_t tap, int64_t pixel) {
          const std::span own(values + pixel * window.inputChannels,
                              window.inputChannels);
          if (!std::ranges::all_of(own,
                                   [](float x) { return std::isfinite(x); }))
            sum = NAN;
          // The product is exact in f64, so it is rounded once.
          for (int64_t i = 0; i < count; ++i)
            sum += std::nearbyint(double{own[first + i]} * (1 / scale)) *
                   weights(space, channel * window.depth() + tap * count + i);
        });
        write(space, index,
              addScaledTerms(
                  space, static_cast<float>(sum) * multipliers[channel] * scale,
                  bias, channel, residual, index));
      }
    }
  };
  return {run};
}

Procedure blockMatmul(const Site &site) {
  Reader input(site, 0), weights(site, 1), bias(site, 2), residual(site, 3);
  const int64_t channels = weights.shape[0], depth = input.shape.back(),
                bits = site.precision().blockBits;
  auto run = [=, write = Writer(site),
              transform =
                  site.layer().op.inputTransform()](const Workspace &space) {
    const std::span values(reinterpret_cast<float *>(space.scratch(0)), depth);
    float *scales = values.data() + depth;
    for (int64_t row = 0; row < write.count / channels; ++row) {
      std::copy_n(space.tensor<float>(input.id) + row * depth, depth,
                  values.begin());
      transform.apply(values);
      for (int64_t at = 0; at < depth; at += blockLength) {
        float top = 0;
        for (float value : values.subspan(at, blockLength))
          top = std::isnan(value) ? value : std::max(top, std::abs(value));
        scales[at] = std::max(top / 127, FLT_MIN);
        for (float &value : values.subspan(at, blockLength))
          value = std::nearbyint(std::fmax(value / scales[at], -127.0F));
      }
      const auto *next = space.tensor<uint8_t>(weights.id);
      for (int64_t channel = 0; channel < channels; ++channel) {
        const int64_t index = row * channels + channel;
        float total =
            bias.isPresent() ? static_cast<float>(bias(space, channel)) : 0;
        for (int64_t at = 0; at < depth;
             at += blockLength, next += WeightBlock::bytes(bits)) {
          const WeightBlock block = WeightBlock::read(next, bits);
          float sum = 0;
          for (int64_t i = 0; i < blockLength; ++i)
            sum += values[at + i] * static_cast<float>(block.steps[i]);
          total = std::fma(sum, widenBF16(block.scale) * scales[at], total);
        }
        if (residual.isPresent())
          total += static_cast<float>(residual(space, index));
        write(space, index, total);
      }
    }
  };
  return {run, 2 * depth * sizeof(float)};
}

Procedure make(const Site &site, const OneOf<op::Conv, op::MatMul> auto &) {
  if (site.precision().blockBits > 0)
    return blockMatmul(site);
  if (site.precision().scalesLines())
    return lineMatmul(site);
  if (site.precision().scalesRows())
    return dynamicMatmul(site);
  Window window = weightedWindow(site.graph, site.layer());
  Reader input(site, 0), weights(site, 1), bias(site, 2), residual(site, 3);
  float residualMultiplier = multiplierOf(site, 3);
  std::vector<float> multipliers = channelMultipliers(site);
  int64_t count = window.groupInputs(), depth = window.depth();
  return forEachElement(site, [=](const Workspace &space, int64_t index) {
    int64_t channel = index % window.outputChannels;
    int64_t first = channel / window.groupOutputs() * count;
    double sum = bias.isPresent() ? bias(space, channel) : 0;
    forEachTap(
        window, index / window.outputChannels, [&](int64_t tap, int64_t pixel) {
          for (int64_t i = 0; i < count; ++i)
            sum += input(space, pixel * window.inputChannels + first + i) *
                   weights(space, channel * depth + tap * count + i);
        });
    float value = static_cast<float>(sum) * multipliers[channel];
    if (residual.isPresent())
      value += static_cast<float>(residual(space, index)) * residualMultiplier;
    return value;
  });
}

Procedure make(const Site &site, const op::BatchMatMul &) {
  Reader lhs(site, 0), rhs(site, 1);
  Shape shape = site.result().shape;
  float multiplier = multiplierFor(
      stepOf(site.operand(0)) * stepOf(site.operand(1)), site.result());
  return forEachElement(site, [=](const Workspace &space, int64_t index) {
    size_t last = shape.size() - 1;
    Position left = positionOf(index, shape), right = left;
    right[last - 1] = left[last];
    left[last] = right[last] = 0;
    int64_t a = indexOf(left, lhs.shape), b = indexOf(right, rhs.shape);
    double sum = 0;
    for (int64_t i = 0; i < lhs.shape[last]; ++i)
      sum += lhs(space, a + i) * rhs(space, b + i);
    return lhs.isDouble() ? sum : static_cast<float>(sum) * multiplier;
  });
}

Procedure make(const Site &site, const op::Recurrent &op) {
  Reader input(site, 0), weights(site, 1), hidden(site, 2), cell(site, 3),
      bias(site, 4), lengths(site, 5);
  const int64_t steps = input.shape[0], batch = input.shape[1],
                units = weights.shape[1];
  auto run = [=, write = Writer(site)](const Workspace &space) {
    auto *state = reinterpret_cast<double *>(space.scratch(0));
    double *memory = state + units, *reset = memory + units,
           *next = reset + units;
    auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
    for (int64_t item = 0; item < batch; ++item) {
      for (int64_t i = 0; i < units; ++i) {
        state[i] = hidden(space, item * units + i);
        memory[i] = cell.isPresent() ? cell(space, item * units + i) : 0;
      }
      for (int64_t count = 0; count < steps; ++count) {
        const int64_t step = op.reverse ? steps - 1 - count : count,
                      row = step * batch + item;
        auto given = [&](int64_t gate, int64_t unit) {
          return input(space, row * input.shape[2] + gate * units + unit);
        };
        auto product = [&](int64_t gate, int64_t unit, const double *with) {
          double sum = bias.isPresent() ? bias(space, gate * units + unit) : 0;
          for (int64_t i = 0; i < units; ++i)
            sum += weights(space, (gate * units + unit) * units + i) * with[i];
          return sum;
        };
        auto sum = [&](int64_t gate, int64_t unit) {
          return given(gate, unit) + product(gate, unit, state);
        };
        const bool moves =
            !lengths.isPresent() || step < lengths.integer(space, item);
        for (int64_t i = 0;
             i < units && op.kind == RecurrentKind::GruResetFirst; ++i)
          reset[i] = sigmoid(sum(1, i)) * state[i];
        for (int64_t i = 0; i < units && moves; ++i) {
          if (op.kind == RecurrentKind::Lstm) {
            memory[i] = sigmoid(sum(2, i)) * memory[i] +
                        sigmoid(sum(0, i)) * std::tanh(sum(3, i));
            if (op.cellClip > 0)
              memory[i] =
                  std::clamp<double>(memory[i], -op.cellClip, op.cellClip);
            next[i] = sigmoid(sum(1, i)) * std::tanh(memory[i]);
          } else if (countGates(op.kind) == 3) {
            const double fresh = std::tanh(
                given(2, i) + (op.kind == RecurrentKind::Gru
                                   ? sigmoid(sum(1, i)) * product(2, i, state)
                                   : product(2, i, reset)));
            next[i] = fresh + sigmoid(sum(0, i)) * (state[i] - fresh);
          } else {
            next[i] = op.kind == RecurrentKind::Rnn ? std::tanh(sum(0, i))
                                                    : std::max(sum(0, i), 0.0);
          }
        }
        std::copy_n(next, moves ? units : 0, state);
        for (int64_t i = 0; i < units; ++i)
          write(space, row * units + i, state[i]);
      }
      for (int64_t i = 0; i < units && cell.isPresent(); ++i)
        write(space, (steps * batch + item) * units + i, memory[i]);
    }
  };
  return {run, 4 * units * sizeof(double)};
}

/// Replaces scores by weights in proportion to their exponentials. They and
/// `spare` have read slack.
void toWeights(std::span<float> scores, bool isFloat, int16_t *spare) {
  if (isFloat) {
    float most = *std::max_element(scores.begin(), scores.end());
    for (float &score : scores)
      score = std::exp(score - most);
    return;
  }
  float total;
  kernelsFor(Isa::Portable)
      .weighRows({.scores = scores.data(),
                  .rows = 1,
                  .length = std::ssize(scores),
                  .isPadded = true,
                  .levels = attentionLevels(scores.size()),
                  .weights = reinterpret_cast<char *>(spare),
                  .totals = &total});
  std::copy_n(spare, scores.size(), scores.begin());
}

/// One operand of attention, as heads of positions.
struct Heads {
  /// With the rotary embedding, if there is one.
  double operator()(const Workspace &space, int64_t item, int64_t head,
                    int64_t position, int64_t i) const {
    const int64_t earlier = past.isPresent() ? past.shape[2] : 0;
    if (position < earlier)
      return past(space, indexOf({item, head, position, i}, past.shape));
    auto at = [&](const Reader &from, int64_t feature) {
      return from(space,
                  indexOf({item, position - earlier, feature}, from.shape));
    };
    const double value = at(own, head * size + i);
    if (!cos.isPresent())
      return value;
    const double other = at(own, head * size + (i + size / 2) % size);
    return value * at(cos, i) + (i < size / 2 ? -other : other) * at(sin, i);
  }

  int64_t size;
  Reader own, past, cos, sin;
};

Procedure make(const Site &site,
               const OneOf<op::Attention, op::CachedAttention> auto &) {
  Attention sizes = attentionOf(site.graph, site.layer());
  const Reader mask(site, 3), cos(site, 6), sin(site, 7), none(site, 8);
  const Heads query = {sizes.keySize, {site, 0}, none, cos, sin},
              key = {sizes.keySize, {site, 1}, {site, 4}, cos, sin},
              value = {sizes.valueSize, {site, 2}, {site, 5}, none, none};
  auto scoreMultiplier = static_cast<float>(
      stepOf(site.operand(0)) * stepOf(site.operand(1)) * sizes.scale);
  float valueMultiplier = multiplierOf(site, 2);
  int32_t keyShift =
      site.isFloat() ? 0 : site.operand(1).quantization.zeroPoint - keyCentre;
  size_t rowBytes = sizes.keys * sizeof(float) + readSlack;
  auto run = [=, write = Writer(site),
              isFloat = site.isFloat()](const Workspace &space) {
    std::span scores(reinterpret_cast<float *>(space.scratch(0)), sizes.keys);
    // One head of one query at a time.
    for (int64_t row = 0; row < write.count / sizes.valueSize; ++row) {
      int64_t head = row % sizes.heads,
              position = row / sizes.heads % sizes.queries;
      int64_t batch = row / sizes.heads / sizes.queries;
      const int64_t keyHead = head / (sizes.heads / sizes.keyHeads);
      for (int64_t s = 0; s < sizes.keys; ++s) {
        double sum = 0;
        for (int64_t i = 0; i < sizes.keySize; ++i)
          sum += query(space, batch, head, position, i) *
                 (key(space, batch, keyHead, s, i) + keyShift);
        scores[s] = static_cast<float>(sum) * scoreMultiplier;
        if (mask.isPresent())
          scores[s] += static_cast<float>(
              mask(space, indexOf({batch, head, position, s}, mask.shape)));
      }
      // A query that may see no key gives zeros.
      bool seesNothing = std::ranges::all_of(
          scores, [](float score) { return score == -INFINITY; });
      toWeights(scores, isFloat,
                reinterpret_cast<int16_t *>(space.scratch(0) + rowBytes));
      for (int64_t i = 0; i < sizes.valueSize; ++i) {
        double sum = 0, total = 0;
        for (int64_t s = 0; s < sizes.keys && !seesNothing; ++s) {
          sum += scores[s] * value(space, batch, keyHead, s, i);
          total += scores[s];
        }
        write(
            space, row * sizes.valueSize + i,
            static_cast<float>(sum) *
                (total == 0 ? 0 : valueMultiplier / static_cast<float>(total)));
      }
    }
  };
  return {run, 2 * rowBytes};
}

} // namespace

Procedure makeProducts(const Site &site) {
  return site.layer().op.visitIn<OpFamily::Products, Procedure>(
      [&](const auto &op) { return make(site, op); });
}

} // namespace tune::rt::reference
