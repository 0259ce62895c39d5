//===- FuseLayers.cpp - Merging a layer into the one before it ------------===//

#include "Algebra.h"
#include "Patterns.h"
#include "Replacement.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "llvm/ADT/SetVector.h"

#include <cmath>

using namespace mlir;
using namespace tune;
using namespace tune::fusion;

namespace {

/// A layer that its only reader can be merged into, and its operands to be.
class Host {
public:
  static std::optional<Host> match(Value value) {
    auto layer = getAbsorbable<LayerOpInterface>(value);
    if (!layer || isa<UnaryOp>(layer) || hasActivation(layer) ||
        !layer.getOp().setActivation({}))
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
    rt::Op fused = layer.getOp();
    fused.setActivation(reader.getOp().activation());
    return replaceByLayer(rewriter, reader, fused, operands);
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

    const auto shape = cast<ShapedType>(weights.getType()).getShape();
    const int64_t channels = shape.front();
    std::optional<rt::Tensor> oldBias =
        bias ? getFloatConstant(bias)
             : rt::Tensor{.shape = {channels},
                          .data = rt::ownData(std::vector<float>(channels))};
    auto newBias =
        oldBias ? mapChannels(*oldBias, map->scale, map->shift) : std::nullopt;
    if (!newBias)
      return failure();

    if (newWeights)
      weights = createFloatConstant(rewriter, op.getLoc(), shape, *newWeights);
    if (bias || llvm::any_of(*newBias, [](float x) { return x != 0; }))
      bias = createFloatConstant(rewriter, op.getLoc(), channels, *newBias);
    return host->absorb(rewriter, op);
  }
};

struct FoldIntoNorm : LayerPattern<BinaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    std::optional<ScaleAndShift> map = matchScaleAndShift(op);
    auto norm = map ? getAbsorbable<NormOp>(map->input) : NormOp();
    if (!norm || hasActivation(op))
      return failure();
    const int64_t channels = norm.getType().getShape().back();
    if (ShapedType::isDynamic(channels))
      return failure();
    auto mapped = [&](Value operand, float absent, ArrayRef<double> shift) {
      std::optional<rt::Tensor> old =
          operand ? getFloatConstant(operand)
                  : rt::Tensor{.shape = {channels},
                               .data = rt::ownData(
                                   std::vector<float>(channels, absent))};
      return old ? mapChannels(*old, map->scale, shift) : std::nullopt;
    };
    auto scale = mapped(norm.getScale(), 1, 0.0);
    auto shift = mapped(norm.getShift(), 0, map->shift);
    if (!scale || !shift)
      return failure();
    auto build = [&](ArrayRef<float> values, float absent) -> Value {
      if (llvm::all_of(values, [&](float x) { return x == absent; }))
        return {};
      return createFloatConstant(rewriter, op.getLoc(), channels, values);
    };
    return replaceByLayer(
        rewriter, op, norm.getOp(),
        {norm.getInput(), build(*scale, 1), build(*shift, 0)});
  }
};

/// Whether a norm reads or writes `sum`, or a tensor that only other sums and
/// rearranging keep from it. Such a stream has outliers that u8 cannot hold,
/// and an int8 layer rounds its residual to u8.
bool isResidualStream(BinaryOp sum) {
  // A stream's norms are close by. Without a bound, each step of a recurrent
  // layer would visit all the others.
  constexpr size_t mostVisited = 256;
  auto carries = [](Operation *op) {
    return op && (isa<ReshapeOp, TransposeOp, SliceOp>(op) ||
                  (isa<BinaryOp>(op) &&
                   getBinary(op->getResult(0), BinaryKind::Add)));
  };
  llvm::SetVector<Value> stream;
  stream.insert(sum);
  for (size_t next = 0; next < stream.size(); ++next) {
    Operation *writer = stream[next].getDefiningOp();
    if (isa_and_present<ConstantOp>(writer))
      continue;
    if (isa_and_present<NormOp>(writer))
      return true;
    if (carries(writer))
      stream.insert_range(writer->getOperands());
    for (Operation *reader : stream[next].getUsers()) {
      if (isa<NormOp>(reader))
        return true;
      if (carries(reader))
        stream.insert(reader->getResult(0));
      if (stream.size() > mostVisited)
        return false;
    }
  }
  return false;
}

/// Other runtimes round before a residual or a curved activation.
bool isExported(Operation *op) {
  auto function = op->getParentOfType<FunctionOpInterface>();
  return function && function->hasAttr(annotation::exportTarget);
}

struct FuseResidual : LayerPattern<BinaryOp> {
  FuseResidual(MLIRContext *context, bool isDecoder)
      : LayerPattern(context), isDecoder(isDecoder) {}

  /// A decoder's matmuls are quantized dynamically, and add in f32.
  bool isDecoder;

  LogicalResult rewriteLayer(BinaryOp op,
                             PatternRewriter &rewriter) const override {
    if (op.getKind() != BinaryKind::Add ||
        !areAlike(op.getLhs(), op.getRhs()) || isExported(op))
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
    return chosen && (isDecoder || !isResidualStream(op))
               ? chosen->absorb(rewriter, op)
               : failure();
  }
};

struct FuseActivation : LayerPattern<UnaryOp> {
  using LayerPattern::LayerPattern;

  LogicalResult rewriteLayer(UnaryOp op,
                             PatternRewriter &rewriter) const override {
    if (!op.getOp().is(ActivationKind::None, ActivationKind::Clamp) &&
        isExported(op))
      return failure();
    std::optional<Host> host = Host::match(op.getInput());
    return host ? host->absorb(rewriter, op) : failure();
  }
};

} // namespace

void fusion::addFusionPatterns(RewritePatternSet &patterns, bool isDecoder) {
  MLIRContext *context = patterns.getContext();
  patterns.add<FoldIntoWeights, FoldIntoNorm>(context);
  patterns.add<FuseResidual>(context, isDecoder);
  patterns.add<FuseActivation>(context);
}
