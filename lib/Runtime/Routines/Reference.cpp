//===- Reference.cpp - Every op in plain loops ----------------------------===//
//
// These define the results: a fast integer routine gives the same bits. Sums
// are taken in f64, which is exact for integers and rounds once for floats.
//
//===----------------------------------------------------------------------===//

#include "OpAttributes.h"
#include "Routines/Requantize.h"
#include "Routines/Variants.h"

#include <array>
#include <cmath>
#include <cstring>
#include <functional>

namespace tune::rt {
namespace {

/// Reads elements as counts of steps, with the zero point taken off.
class Reader {
public:
  Reader(const Site &site, size_t operand) : id(site.layer().inputs[operand]) {
    if (const Tensor *tensor = site.optionalOperand(operand)) {
      type = tensor->type;
      zeroPoint = type == ElementType::U8 ? tensor->quantization.zeroPoint : 0;
    }
  }

  bool isPresent() const { return id != noTensor; }

  double operator()(const Workspace &workspace, int64_t index) const {
    switch (type) {
    case ElementType::U8:
      return workspace.tensor<uint8_t>(id)[index] - zeroPoint;
    case ElementType::I8:
      return workspace.tensor<int8_t>(id)[index];
    case ElementType::I32:
      return workspace.tensor<int32_t>(id)[index];
    default:
      return workspace.tensor<float>(id)[index];
    }
  }

private:
  TensorId id;
  ElementType type = ElementType::F32;
  int32_t zeroPoint = 0;
};

/// One element of the result, in its steps, before the output stage.
using Formula = std::function<float(const Workspace &, int64_t index)>;

using Position = std::array<int64_t, maxRank>;

Position positionOf(int64_t index, const Shape &shape) {
  Position position = {};
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return position;
}

/// Axes of size 1 broadcast.
int64_t indexOf(const Position &position, const Shape &shape) {
  int64_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    index = index * shape[axis] + position[axis] % shape[axis];
  return index;
}

/// Calls `visit(tap, pixel)` for each tap that lies inside the image.
template <typename Visit>
void forEachTap(const Window &window, int64_t outputPixel, const Visit &visit) {
  const WindowAxis &y = window.y, &x = window.x;
  int64_t image = outputPixel / x.output / y.output;
  for (int64_t i = 0; i < y.taps; ++i) {
    int64_t row = y.start(outputPixel / x.output % y.output) + i * y.dilation;
    for (int64_t j = 0; j < x.taps; ++j) {
      int64_t column = x.start(outputPixel % x.output) + j * x.dilation;
      if (row >= 0 && row < y.input && column >= 0 && column < x.input)
        visit(i * x.taps + j, (image * y.input + row) * x.input + column);
    }
  }
}

float multiplierOf(const Site &site, size_t operand) {
  const Tensor *tensor = site.optionalOperand(operand);
  return tensor ? multiplierFor(stepOf(*tensor), site.result()) : 0;
}

Formula weighted(const Site &site) {
  Window window = weightedWindow(site.graph, site.layer());
  Reader input(site, 0), weights(site, 1), bias(site, 2), residual(site, 3);
  float residualMultiplier = multiplierOf(site, 3);
  std::vector<float> multipliers(window.outputChannels);
  for (int64_t channel = 0; channel < window.outputChannels; ++channel)
    multipliers[channel] = multiplierFor(stepOf(site.operand(0)) *
                                             stepOf(site.operand(1), channel),
                                         site.result());

  return [=](const Workspace &space, int64_t index) {
    int64_t channel = index % window.outputChannels;
    int64_t count = window.groupInputs();
    int64_t first = channel / window.groupOutputs() * count;
    double sum = bias.isPresent() ? bias(space, channel) : 0;
    forEachTap(
        window, index / window.outputChannels, [&](int64_t tap, int64_t pixel) {
          for (int64_t i = 0; i < count; ++i)
            sum += input(space, pixel * window.inputChannels + first + i) *
                   weights(space, channel * window.depth() + tap * count + i);
        });
    float value = static_cast<float>(sum) * multipliers[channel];
    if (residual.isPresent())
      value += static_cast<float>(residual(space, index)) * residualMultiplier;
    return value;
  };
}

Formula pool(const Site &site) {
  Pool pool = *readPool(site.operand(0).shape, site.layer().attributes);
  Reader input(site, 0);
  return [=](const Workspace &space, int64_t index) {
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
    return static_cast<float>(sum) * static_cast<float>(1.0 / divisor);
  };
}

Formula reduce(const Site &site) {
  Shape source = site.operand(0).shape, kept = site.result().shape;
  Shape reduced = source;
  for (size_t axis = 0; axis < source.size(); ++axis)
    reduced[axis] /= kept[axis];
  int64_t count = elementCount(reduced);
  float multiplier =
      multiplierFor(stepOf(site.operand(0)) / count, site.result());
  Reader input(site, 0);
  return [=](const Workspace &space, int64_t index) {
    Position base = positionOf(index, kept);
    double sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      Position position = positionOf(i, reduced);
      for (size_t axis = 0; axis < source.size(); ++axis)
        position[axis] += base[axis];
      sum += input(space, indexOf(position, source));
    }
    return static_cast<float>(sum) * multiplier;
  };
}

/// Also reshape and dequantize.
Formula unary(const Site &site) {
  Reader input(site, 0);
  if (readActivation(site.layer().attributes)->kind == Activation::Sigmoid) {
    double step = stepOf(site.operand(0)), resultStep = stepOf(site.result());
    return [=](const Workspace &space, int64_t index) {
      double real = input(space, index) * step;
      return static_cast<float>(1 / (1 + std::exp(-real)) / resultStep);
    };
  }
  float multiplier = multiplierOf(site, 0);
  return [=](const Workspace &space, int64_t index) {
    return static_cast<float>(input(space, index)) * multiplier;
  };
}

Formula quantize(const Site &site) {
  Reader input(site, 0);
  float scale = site.result().quantization.scale();
  return [=](const Workspace &space, int64_t index) {
    return static_cast<float>(input(space, index)) / scale;
  };
}

Formula binary(const Site &site) {
  BinaryKind kind = *readBinaryKind(site.layer().attributes);
  Reader lhs(site, 0), rhs(site, 1);
  Shape lhsShape = site.operand(0).shape, rhsShape = site.operand(1).shape;
  Shape shape = site.result().shape;
  float lhsMultiplier = multiplierOf(site, 0);
  float rhsMultiplier = multiplierOf(site, 1);
  float productMultiplier = multiplierFor(
      stepOf(site.operand(0)) * stepOf(site.operand(1)), site.result());
  return [=](const Workspace &space, int64_t index) {
    Position position = positionOf(index, shape);
    auto a = static_cast<float>(lhs(space, indexOf(position, lhsShape)));
    auto b = static_cast<float>(rhs(space, indexOf(position, rhsShape)));
    switch (kind) {
    case BinaryKind::Add:
      return a * lhsMultiplier + b * rhsMultiplier;
    case BinaryKind::Sub:
      return a * lhsMultiplier - b * rhsMultiplier;
    case BinaryKind::Mul:
      return a * b * productMultiplier;
    default:
      return a / b;
    }
  };
}

Formula transpose(const Site &site) {
  auto permutation = *readIntegers(site.layer().attributes, "permutation");
  Shape source = site.operand(0).shape, shape = site.result().shape;
  Reader input(site, 0);
  return [=](const Workspace &space, int64_t index) {
    Position to = positionOf(index, shape), from = {};
    for (size_t axis = 0; axis < shape.size(); ++axis)
      from[permutation[axis]] = to[axis];
    return static_cast<float>(input(space, indexOf(from, source)));
  };
}

Formula formulaOf(const Site &site) {
  static const std::map<std::string_view, Formula (*)(const Site &)> formulas =
      {{"conv", weighted},   {"matmul", weighted},     {"pool", pool},
       {"reduce", reduce},   {"unary", unary},         {"binary", binary},
       {"reshape", unary},   {"transpose", transpose}, {"quantize", quantize},
       {"dequantize", unary}};
  return formulas.at(site.layer().op)(site);
}

class FormulaStep final : public Step {
public:
  explicit FormulaStep(const Site &site)
      : formula(formulaOf(site)), stage(outputStageOf(site)),
        output(site.layer().outputs[0]), count(site.result().size()) {}

  void run(const Workspace &workspace) const override {
    for (int64_t index = 0; index < count; ++index) {
      float value = formula(workspace, index);
      if (stage.curve == OutputStage::HardSwish)
        value *= std::clamp(value * stage.slope + 0.5F, 0.0F, 1.0F);
      else if (stage.curve == OutputStage::HardSigmoid)
        value = value * stage.slope + stage.offset;
      value = std::clamp(value, stage.low, stage.high);
      if (stage.writesFloat)
        workspace.tensor<float>(output)[index] = value;
      else
        workspace.tensor<uint8_t>(output)[index] =
            std::lrint(std::isnan(value) ? stage.low : value) + stage.zeroPoint;
    }
  }

private:
  Formula formula;
  OutputStage stage;
  TensorId output;
  int64_t count;
};

class SoftmaxStep final : public Step {
public:
  explicit SoftmaxStep(const Site &site)
      : input(site.layer().inputs[0]), output(site.layer().outputs[0]),
        count(site.result().size()), length(site.result().shape.back()) {}

  void run(const Workspace &workspace) const override {
    for (int64_t first = 0; first < count; first += length) {
      const float *from = workspace.tensor<float>(input) + first;
      float *to = workspace.tensor<float>(output) + first;
      float most = *std::max_element(from, from + length);
      double sum = 0;
      for (int64_t i = 0; i < length; ++i)
        sum += to[i] = std::exp(from[i] - most);
      for (int64_t i = 0; i < length; ++i)
        to[i] /= static_cast<float>(sum);
    }
  }

private:
  TensorId input, output;
  int64_t count, length;
};

} // namespace

const Variant referenceVariant = {
    .name = "reference",
    .applies = [](const Site &) { return true; },
    .create = [](const Site &site,
                 const Parameters &) -> std::unique_ptr<Step> {
      if (site.layer().op == "softmax")
        return std::make_unique<SoftmaxStep>(site);
      return std::make_unique<FormulaStep>(site);
    }};

} // namespace tune::rt
