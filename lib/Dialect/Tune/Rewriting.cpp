//===- Rewriting.cpp - Rewriting layers without losing names --------------===//

#include "tune/Dialect/Tune/Rewriting.h"

#include "mlir/IR/TypeUtilities.h"
#include "tune/Dialect/Tune/RuntimeBridge.h"
#include "tune/Dialect/Tune/Source.h"

using namespace mlir;
using namespace tune;

bool tune::isRewritable(Operation *op) {
  // Patterns compute their constants in f32, and make ops that take no f64.
  auto isPlain = [](Type type) {
    Type element = getElementTypeOrSelf(type);
    return element.isIntOrFloat() && !element.isF64();
  };
  return isa<LayerOpInterface>(op) && op->getNumResults() == 1 &&
         !op->hasAttr("output_factors") &&
         llvm::all_of(op->getOperandTypes(), isPlain) &&
         llvm::all_of(op->getResultTypes(), isPlain) &&
         llvm::none_of(op->getDiscardableAttrs(), [](NamedAttribute named) {
           StringRef name = named.getName();
           return name.starts_with("tune.") &&
                  !name.starts_with(annotation::sourcePrefix);
         });
}

bool tune::isReadInLoop(Operation *op) {
  Operation *last = op;
  for (Operation *user : op->getUsers()) {
    if (user->getBlock() != op->getBlock())
      return true;
    last = last->isBeforeInBlock(user) ? user : last;
  }
  int depth = 0;
  for (Operation *next = op; next != last; next = next->getNextNode()) {
    auto end = dyn_cast<EndOp>(next);
    auto begin = dyn_cast_if_present<BeginOp>(
        end ? end.getInputs().front().getDefiningOp() : next);
    depth += begin && begin.getKind() == BlockKind::While ? (end ? -1 : 1) : 0;
  }
  return depth > 0;
}

SizeList tune::getShape(Value value) {
  return readShape(cast<RankedTensorType>(value.getType()));
}

bool tune::areAlike(Value first, Value second) {
  auto one = cast<ShapedType>(first.getType()),
       other = cast<ShapedType>(second.getType());
  return one.getShape() == other.getShape() &&
         one.getElementType() == other.getElementType();
}

std::optional<rt::Tensor> tune::getFloatConstant(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant || !constant.getType().getElementType().isF32())
    return std::nullopt;
  Result<rt::Tensor> tensor = readConstant(constant);
  return tensor ? std::optional(std::move(*tensor)) : std::nullopt;
}

void tune::markNameGenerated(LayerOpInterface layer) {
  layer->setAttr("generated", UnitAttr::get(layer->getContext()));
}

LayerOpInterface tune::createSuccessor(OpBuilder &builder, Operation *original,
                                       const rt::Op &op,
                                       ArrayRef<Value> operands) {
  auto source = cast<LayerOpInterface>(original);
  Result<LayerOpInterface> layer = createLayer(builder, original->getLoc(), op,
                                               source.getLayerName(), operands);
  assert(layer && "a pattern built an invalid layer");
  if (source.hasGeneratedName())
    markNameGenerated(*layer);
  if (Attribute absorbed = original->getAttr("absorbed"))
    (*layer)->setAttr("absorbed", absorbed);
  copySource(original, *layer);
  return *layer;
}

void tune::absorbNames(LayerOpInterface layer, ArrayRef<Operation *> absorbed) {
  SmallVector<StringRef> names;
  for (Operation *op : absorbed) {
    auto source = cast<LayerOpInterface>(op);
    names.append(source.getAbsorbedNames());
    if (!source.hasGeneratedName())
      names.push_back(source.getLayerName());
    absorbSource(layer, op);
  }
  names.append(layer.getAbsorbedNames());
  if (!names.empty())
    layer->setAttr("absorbed",
                   Builder(layer->getContext()).getStrArrayAttr(names));
}
