//===- Products.cpp - Products of matrices --------------------------------===//

#include "tune/Target/Import/Products.h"

#include "tune/Target/Import/Elementwise.h"
#include "tune/Target/Import/Movement.h"
#include "tune/Target/Import/Reductions.h"

namespace tune::importer {

Result<Value> swapLastAxes(GraphBuilder &builder, const Value &input) {
  int64_t last = std::ssize(input.shape) - 1;
  return last < 1 ? input : moveAxis(builder, input, last, last - 1);
}

static Dim rowCount(const Value &value) { return value.shape.end()[-2]; }

/// Whether it can be the weights of a matmul.
static bool isConstantMatrix(const Value &value) {
  return !value.isComputed() && value.type == rt::ElementType::F32 &&
         value.size() == rowCount(value) * value.shape.back();
}

static Result<Value> applyWeights(GraphBuilder &builder, const Value &input,
                                  const Value &matrix) {
  TUNE_ASSIGN(weights,
              builder.reshape(matrix, {rowCount(matrix), matrix.shape.back()}));
  return builder.helper(op::MatMul(), {&input, &weights});
}

Result<Value> buildRowProducts(GraphBuilder &builder, const Value &lhs,
                               const Value &rhs) {
  for (const Value *operand : {&lhs, &rhs})
    if (!rt::isReal(operand->type))
      return makeError("an operand has type ", rt::toString(operand->type),
                       ", expected f32 or f64");
  if (lhs.shape.back() != rhs.shape.back())
    return makeError("cannot multiply rows of ", lhs.shape.back(),
                     " elements by columns of ", rhs.shape.back());
  TUNE_ASSIGN(shape, broadcastShapes({lhs.shape.begin(), lhs.shape.end() - 2},
                                     {rhs.shape.begin(), rhs.shape.end() - 2}));
  shape.insert(shape.end(), {rowCount(lhs), rowCount(rhs)});
  if (lhs.isEmpty() || rhs.isEmpty())
    return buildExpand(builder, makeScalar(lhs.type, 0), shape);

  TUNE_ASSIGN(left, builder.reshape(lhs, withRank(lhs.shape, shape.size())));
  TUNE_ASSIGN(right, builder.reshape(rhs, withRank(rhs.shape, shape.size())));
  if (isConstantMatrix(right))
    return applyWeights(builder, left, right);
  if (!isConstantMatrix(left))
    return builder.helper(op::BatchMatMul(), {&left, &right});
  TUNE_ASSIGN(swapped, applyWeights(builder, right, left));
  return swapLastAxes(builder, swapped);
}

Result<Value> buildMatMul(GraphBuilder &builder, const Value &lhs,
                          const Value &rhs) {
  if (lhs.shape.empty() || rhs.shape.empty())
    return makeError("an operand is a scalar, expected at least one axis");
  bool rowVector = lhs.shape.size() == 1, columnVector = rhs.shape.size() == 1;
  TUNE_ASSIGN(rows,
              rowVector ? builder.reshape(lhs, withRank(lhs.shape, 2)) : lhs);
  TUNE_ASSIGN(columns, columnVector
                           ? builder.reshape(rhs, withRank(rhs.shape, 2))
                           : swapLastAxes(builder, rhs));
  TUNE_ASSIGN(product, buildRowProducts(builder, rows, columns));
  Ints added;
  if (rowVector)
    added.push_back(std::ssize(product.shape) - 2);
  if (columnVector)
    added.push_back(std::ssize(product.shape) - 1);
  return dropAxes(builder, product, added);
}

} // namespace tune::importer
