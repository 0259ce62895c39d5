//===- FuseLayers.cpp - Merging a layer into the one before it ------------===//

#include "Patterns.h"

#include "tune/Dialect/Tune/RuntimeBridge.h"

#include <cmath>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

std::optional<ScaleAndShift> fusion::matchScaleAndShift(BinaryOp op) {
  bool constantFirst = !op.getRhs().getDefiningOp<ConstantOp>();
  ScaleAndShift map{op.getOperand(constantFirst ? 1 : 0), {1}, {0}};
  std::optional<rt::Tensor> constant =
      getFloatConstant(op.getOperand(constantFirst ? 0 : 1));
  if (!constant || map.input.getType() != op.getType() ||
      (!constant->shape.empty() && constant->size() != constant->shape.back()))
    return std::nullopt;

  std::span<const float> floats = constant->values<float>();
  std::vector<double> values(floats.begin(), floats.end());
  StringRef kind = op.getKind();
  if (kind == "add") {
    map.shift = values;
  } else if (kind == "mul") {
    map.scale = values;
  } else if (kind == "sub" && constantFirst) {
    map.scale = {-1};
    map.shift = values;
  } else if (kind == "sub") {
    llvm::transform(values, values.begin(), std::negate());
    map.shift = values;
  } else if (kind == "div" && !constantFirst) {
    llvm::transform(values, values.begin(), [](double x) { return 1 / x; });
    map.scale = values;
  } else {
    return std::nullopt;
  }
  if (!llvm::all_of(values, [](double x) { return std::isfinite(x); }))
    return std::nullopt;
  return map;
}

void fusion::replaceChain(PatternRewriter &rewriter,
                          ArrayRef<Operation *> earlier, Operation *last,
                          StringRef op, ArrayRef<Value> operands,
                          const rt::Attributes &attributes) {
  // Built where `last` is, so that every operand of the chain is available.
  LayerOpInterface fused =
      createSuccessor(rewriter, last, op, operands, attributes);
  absorbNames(fused, earlier);
  rewriter.replaceOp(last, fused);
  for (Operation *absorbed : llvm::reverse(earlier))
    rewriter.eraseOp(absorbed);
}

namespace {

/// A layer that its only reader can be merged into, and its operands to be.
class Host {
public:
  static std::optional<Host> match(Value value) {
    auto layer = getAbsorbable<LayerOpInterface>(value);
    if (!layer || isa<UnaryOp>(layer) || hasActivation(layer) ||
        !llvm::is_contained(layer.getOpInfo().attributes, "activation"))
      return std::nullopt;
    return Host(layer);
  }

  /// Null if the op takes no such operand; points to null if it is left out.
  Value *operand(std::string_view name) {
    for (auto [info, value] : llvm::zip(layer.getOpInfo().operands, operands))
      if (info.name == name)
        return &value;
    return nullptr;
  }

  bool runsAfter(const Host &other) const {
    return layer->getBlock() == other.layer->getBlock() &&
           other.layer->isBeforeInBlock(layer);
  }

  /// Replaces both layers by one, with the activation of `reader`.
  LogicalResult absorb(PatternRewriter &rewriter, LayerOpInterface reader) {
    rt::Attributes attributes = layer.getLayerAttributes();
    for (const auto &[name, value] : reader.getLayerAttributes())
      if (name.starts_with("activation"))
        attributes[name] = value;
    replaceChain(rewriter, layer.getOperation(), reader, layer.getOpInfo().name,
                 operands, attributes);
    return success();
  }

private:
  explicit Host(LayerOpInterface layer)
      : layer(layer), operands(layer.getLayerOperands()) {}

  LayerOpInterface layer;
  SmallVector<Value> operands;
};

/// Maps each value of `tensor` by its channel, the first axis. Gives nothing if
/// a result is not finite, where the order of operations would matter.
std::optional<std::vector<float>> mapChannels(const rt::Tensor &tensor,
                                              ArrayRef<double> scale,
                                              ArrayRef<double> shift) {
  std::span<const float> values = tensor.values<float>();
  std::vector<float> mapped(values.size());
  size_t run = values.size() / tensor.shape[0];
  for (size_t channel = 0; channel < tensor.shape[0]; ++channel) {
    double factor = scale[channel % scale.size()];
    double addend = shift[channel % shift.size()];
    for (size_t i = channel * run; i < (channel + 1) * run; ++i) {
      mapped[i] = static_cast<float>(values[i] * factor + addend);
      if (!std::isfinite(mapped[i]))
        return std::nullopt;
    }
  }
  return mapped;
}

struct FoldIntoWeights : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    std::optional<ScaleAndShift> map = matchScaleAndShift(op);
    std::optional<Host> host = map ? Host::match(map->input) : std::nullopt;
    if (!host || !host->operand("weights"))
      return failure();
    Value &weights = *host->operand("weights");
    Value &bias = *host->operand("bias");

    std::optional<std::vector<float>> newWeights;
    if (llvm::any_of(map->scale, [](double x) { return x != 1; })) {
      std::optional<rt::Tensor> oldWeights = getFloatConstant(weights);
      if (!oldWeights || *host->operand("residual") ||
          map->input.getDefiningOp()->hasAttr(annotation::sourceWeights))
        return failure();
      newWeights = mapChannels(*oldWeights, map->scale, 0.0);
      if (!newWeights)
        return failure();
    }

    int64_t channels = getShape(op).back();
    std::optional<rt::Tensor> oldBias =
        bias ? getFloatConstant(bias)
             : rt::Tensor{.shape = {channels},
                          .data = rt::ownData(std::vector<float>(channels))};
    auto newBias =
        oldBias ? mapChannels(*oldBias, map->scale, map->shift) : std::nullopt;
    if (!newBias)
      return failure();

    if (newWeights)
      weights = createFloatConstant(rewriter, op.getLoc(), getShape(weights),
                                    *newWeights);
    if (bias || llvm::any_of(*newBias, [](float x) { return x != 0; }))
      bias = createFloatConstant(rewriter, op.getLoc(), channels, *newBias);
    return host->absorb(rewriter, op);
  }
};

struct FuseResidual : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    if (op.getKind() != "add" || op.getLhs().getType() != op.getRhs().getType())
      return failure();
    std::optional<Host> chosen;
    for (unsigned side : {0, 1}) {
      std::optional<Host> host = Host::match(op.getOperand(side));
      Value other = op.getOperand(1 - side);
      Value *residual = host ? host->operand("residual") : nullptr;
      // A constant that is no bias may be a mask, which must not share the
      // precision of the layer.
      if (!residual || *residual || other.getDefiningOp<ConstantOp>())
        continue;
      *residual = other;
      // Taking the later of two keeps the order in which layers run.
      if (!chosen || host->runsAfter(*chosen))
        chosen = host;
    }
    return chosen ? chosen->absorb(rewriter, op) : failure();
  }
};

struct FuseActivation : LayerPattern<UnaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(UnaryOp op,
                             PatternRewriter &rewriter) const override {
    std::optional<Host> host = Host::match(op.getInput());
    if (!host || op.getActivation() == "sigmoid")
      return failure();
    return host->absorb(rewriter, op);
  }
};

} // namespace

void fusion::addFusionPatterns(RewritePatternSet &patterns) {
  patterns.add<FoldIntoWeights, FuseResidual, FuseActivation>(
      patterns.getContext());
  addSourceClampPatterns(patterns);
}
