//===- Expand.cpp - Cached attention as plain layers ----------------------===//

#include "StepBuilder.h"
#include "tune/Dialect/Tune/Unroll.h"

namespace tune {
namespace {

using mlir::Value;

rt::Shape shapeOf(Value value) {
  return llvm::cast<mlir::ShapedType>(value.getType()).getShape().vec();
}

class AttentionExpander : StepBuilder<CachedAttentionOp> {
public:
  explicit AttentionExpander(CachedAttentionOp source)
      : StepBuilder(source), op(source.getOp().as<op::CachedAttention>()),
        batch(source.getType().getDimSize(0)),
        queries(source.getType().getDimSize(1)),
        size(shapeOf(source.getQuery())[2] / op.heads),
        groups(shapeOf(source.getKey())[2] / size) {}

  Value run() {
    const Value query = reshape(rotate(split(source.getQuery(), op.heads)),
                                shapeOf(source.getQuery()));
    const Value key =
        join(source.getPastKey(), rotate(split(source.getKey(), groups)));
    const Value value =
        join(source.getPastValue(), split(source.getValue(), groups));
    return add(op::Attention{op.heads, op.scale},
               {query, key, value, source.getMask()});
  }

private:
  Value reshape(Value value, const rt::Shape &shape) {
    return add(op::Reshape{shape}, {value});
  }

  /// Gives batch x positions x heads x features.
  Value split(Value value, int64_t heads) {
    return reshape(value, {batch, queries, heads, shapeOf(value)[2] / heads});
  }

  Value rotate(Value heads) {
    if (!source.getCos())
      return heads;
    auto half = [&](int64_t start) {
      return add(op::Slice{{0, 0, 0, start},
                           {batch, queries, shapeOf(heads)[2], size / 2},
                           {1, 1, 1, 1}},
                 {heads});
    };
    auto times = [&](Value value, Value angles) {
      return add(
          op::Binary{BinaryKind::Mul},
          {value, reshape(angles, {shapeOf(angles)[0], queries, 1, size})});
    };
    const Value turned =
        add(op::Concat{3},
            {add(op::Math{MathKind::Neg}, {half(size / 2)}), half(0)});
    return add(op::Binary{BinaryKind::Add},
               {times(heads, source.getCos()), times(turned, source.getSin())});
  }

  /// All positions, with a copy of each head for each query head that it
  /// serves.
  Value join(Value past, Value heads) {
    if (past)
      heads =
          add(op::Concat{1}, {add(op::Transpose{{0, 2, 1, 3}}, {past}), heads});
    const int64_t keys = shapeOf(heads)[1], width = shapeOf(heads)[3];
    if (groups != op.heads)
      heads = add(op::Slice{{0, 0, 0},
                            {batch * keys * groups, op.heads / groups, width},
                            {1, 0, 1}},
                  {reshape(heads, {batch * keys * groups, 1, width})});
    return reshape(heads, {batch, keys, op.heads * width});
  }

  op::CachedAttention op;
  int64_t batch, queries, size, groups;
};

} // namespace

Status expandForExport(mlir::Operation *function, std::string_view target) {
  Status status;
  function->walk([&](LayerOpInterface layer) {
    if (const int64_t bits = layer.getOp().weightBits(); status && bits != 0)
      status = makeError("layer '", layer.getLayerName().str(),
                         "' has weights in blocks of ", bits,
                         " bits, which have no ", target);
  });
  TUNE_TRY(status);
  function->walk([](CachedAttentionOp op) {
    op.replaceAllUsesWith(AttentionExpander(op).run());
    op.erase();
  });
  return unrollRecurrentLayers(function);
}

} // namespace tune
