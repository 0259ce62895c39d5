//===- Dense.cpp - Products of matrices -----------------------------------===//

#include "OpTable.h"

#include "tune/Target/Import/Products.h"

namespace tune::tflite {
namespace {

using namespace importer;

Term applyWeights(Operation &op, const Value &rows, const Value &weights,
                  const std::optional<Value> &bias) {
  if (bias && !bias->isComputed() && !weights.isComputed())
    return op.apply(op::MatMul(), {rows, weights, *bias});
  Term product = weights.isComputed() && rows.shape.size() > 1
                     ? buildRowProducts(op.builder, rows, weights)
                     : op.apply(op::MatMul(), {rows, weights});
  return bias ? op.add(product, *bias) : product;
}

Term importFullyConnected(Operation &op) {
  const auto &options = op.options<schema::FullyConnectedOptions>();
  const Value &input = op.input(0), &weights = op.input(1);
  if (options.weights_format() != 0)
    return makeError("'weights_format' is ", options.weights_format(),
                     ", expected 0: shuffled weights are not supported");
  if (sizeOf(options.quant_spec()) != 0)
    return makeError("'quant_spec' is not supported");
  TUNE_TRY(expectRank(weights, 2));
  int64_t depth = weights.shape[1];
  if (options.keep_num_dims()
          ? input.shape.empty() || input.shape.back() != depth
          : input.size() % depth != 0)
    return makeError("the input has shape ", formatShape(input.shape),
                     ", expected rows of ", depth, " elements");
  TUNE_ASSIGN(bias, op.biasInput(2, 0, 1));
  TUNE_ASSIGN(rows, options.keep_num_dims()
                        ? input
                        : op.reshape(input, {input.size() / depth, depth}));
  return activate(op, applyWeights(op, rows, weights, bias),
                  options.fused_activation_function());
}

Term importBatchMatMul(Operation &op) {
  const auto &options = op.options<schema::BatchMatMulOptions>();
  const Value &x = op.input(0), &y = op.input(1);
  if (x.shape.size() < 2 || y.shape.size() < 2)
    return makeError("the operands have shapes ", formatShape(x.shape), " and ",
                     formatShape(y.shape), ", expected at least 2 axes each");
  TUNE_ASSIGN(lhs, options.adj_x() ? swapLastAxes(op.builder, x) : x);
  TUNE_ASSIGN(rhs, options.adj_y() ? y : swapLastAxes(op.builder, y));
  return buildRowProducts(op.builder, lhs, rhs);
}

} // namespace

void addDenseOps(OpTable &table) {
  table[Opcode::BATCH_MATMUL] = {
      2, importBatchMatMul, {}, 0, Hybrid::Symmetric};
  table[Opcode::FULLY_CONNECTED] = {
      2, importFullyConnected, "No shuffled weights", 1, Hybrid::Symmetric};
}

} // namespace tune::tflite
