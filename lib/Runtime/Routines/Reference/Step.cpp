//===- Step.cpp - Elements, and the reference variant ---------------------===//

#include "Routines/Reference/Reference.h"
#include "Routines/Variants.h"

#include <cmath>
#include <cstring>
#include <numbers>

namespace tune::rt {
namespace reference {
namespace {

double exactCurve(OutputStage::Curve curve, double x) {
  switch (curve) {
  case OutputStage::Sigmoid:
    return 1 / (1 + std::exp(-x));
  case OutputStage::Tanh:
    return std::tanh(x);
  case OutputStage::Silu:
    return x / (1 + std::exp(-x));
  case OutputStage::Gelu:
    return x / 2 * std::erfc(-x / std::numbers::sqrt2);
  case OutputStage::GeluTanh:
    return x / 2 *
           (1 + std::tanh(std::sqrt(2 / std::numbers::pi) *
                          (x + 0.044715 * x * x * x)));
  case OutputStage::Straight:
  case OutputStage::HardSwish:
  case OutputStage::HardSigmoid:
  case OutputStage::LeakyRelu:
    break;
  }
  __builtin_unreachable();
}

class ReferenceStep final : public Step {
public:
  explicit ReferenceStep(const Site &site)
      : Step(site),
        procedure(site.layer().op.is(OpFamily::Dynamic)
                      ? makeDynamic(site)
                      : byFamily(site.layer().op, makeProducts, makeAxes,
                                 makeElementwise, makeMovement)(site)) {
    scratchBytes = procedure.scratchBytes;
    site.forEachOperand([&](TensorId id, OperandRole) {
      const Tensor &tensor = site.graph.tensors[id];
      if (!site.isFloat() && tensor.type == ElementType::F32 &&
          !tensor.isConstant())
        floatsOfIntegerLayer.emplace_back(id, tensor.size());
    });
  }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    for (auto [id, size] : floatsOfIntegerLayer)
      for (float value : std::span(workspace.tensor<float>(id), size))
        if (std::isnan(value))
          workspace.metNan = true;
    procedure.run(workspace);
  }

private:
  Procedure procedure;
  /// With their sizes.
  std::vector<std::pair<TensorId, int64_t>> floatsOfIntegerLayer;
};

} // namespace

Reader::Reader(const Site &site, size_t operand)
    : id(site.optionalOperand(operand) ? site.layer().inputs[operand]
                                       : noTensor) {
  if (const Tensor *tensor = site.optionalOperand(operand)) {
    shape = tensor->shape;
    type = tensor->type;
    zeroPoint =
        tensor->quantization.empty() ? 0 : tensor->quantization.zeroPoint;
  }
}

Writer::Writer(const Site &site)
    : count(site.result().size()), shape(site.result().shape),
      id(site.layer().outputs[0]), type(site.result().type),
      isFloatLayer(site.isFloat()), stage(outputStageOf(site)),
      factors(site.layer().op.outputFactors().begin(),
              site.layer().op.outputFactors().end()) {}

template <typename T>
T Writer::activate(T value, int64_t index) const {
  // The stage has a sixth only as f32.
  T hardSlope = type == ElementType::F64 ? T{1} / 6 : stage.slope;
  if (stage.curve == OutputStage::HardSwish)
    value *= std::clamp<T>(value * hardSlope + 0.5F, 0, 1);
  else if (stage.curve == OutputStage::HardSigmoid)
    value = value * stage.slope + stage.offset;
  else if (stage.curve == OutputStage::LeakyRelu)
    value = value < 0 ? value * stage.slope : value;
  else if (stage.curve != OutputStage::Straight && isFloatLayer)
    value = static_cast<T>(exactCurve(stage.curve, value));
  else if (stage.curve != OutputStage::Straight)
    value =
        kernelsFor(Isa::Portable).smoothCurve(stage, static_cast<float>(value));
  if (!factors.empty())
    value = std::clamp<T>(value, stage.innerLow, stage.innerHigh) *
            factors[index % factors.size()];
  return std::clamp<T>(value, stage.low, stage.high);
}

void Writer::operator()(const Workspace &workspace, int64_t index,
                        double value) const {
  if (type == ElementType::F64) {
    workspace.tensor<double>(id)[index] = activate(value, index);
    return;
  }
  float single = activate(static_cast<float>(value), index);
  if (type == ElementType::F32)
    workspace.tensor<float>(id)[index] = single;
  else
    integer(workspace, index,
            std::lrint(std::isnan(single) ? stage.low : single) +
                stage.zeroPoint);
}

void Writer::integer(const Workspace &workspace, int64_t index,
                     int64_t value) const {
  if (type == ElementType::Bool)
    value = value != 0;
  // The low bytes come first.
  copy(workspace, index, &value);
}

void Writer::copy(const Workspace &workspace, int64_t index,
                  const void *from) const {
  size_t bytes = elementSize(type);
  std::memcpy(workspace.tensor(id) + index * bytes, from, bytes);
}

bool isIntegral(const Site &site) {
  return site.isFloat() && !isReal(site.operand(0).type);
}

float multiplierOf(const Site &site, size_t operand) {
  const Tensor *tensor = site.optionalOperand(operand);
  return tensor ? multiplierFor(stepOf(*tensor), site.result()) : 0;
}

Position positionOf(int64_t index, const Shape &shape) {
  Position position = {};
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return position;
}

int64_t indexOf(const Position &position, const Shape &shape) {
  int64_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    index = index * shape[axis] + (shape[axis] == 1 ? 0 : position[axis]);
  return index;
}

} // namespace reference

const Variant controlVariant = {
    .name = "control",
    .applies = [](const Site &site) { return site.layer().op.info().steers; },
    .bind = bindAs<reference::ReferenceStep>,
    .mostSplit = Split::None};

const Variant referenceVariant = {.name = "reference",
                                  .applies = [](const Site &) { return true; },
                                  .bind = bindAs<reference::ReferenceStep>,
                                  .mostSplit = Split::None};

} // namespace tune::rt
