//===- SizeValues.h - Tensors that hold sizes -------------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_SIZEVALUES_H
#define TUNE_TARGET_IMPORT_SIZEVALUES_H

#include "tune/Target/Import/Elementwise.h"

namespace tune::importer {

/// The elements of a value, if they are whole numbers that are constant or
/// known as formulas.
std::optional<Shape> toSizes(const Value &value);

/// Each element of a value of a fixed shape, as far as it is known.
std::vector<Ratio> listElements(const Value &value);

/// Whether only a run can tell some of its elements.
bool isReadFromData(const Value &value, const SizeTracer &tracer);

/// What is known of the elements that a layer would give, if each operand is
/// small and the op is one that models use on shapes.
std::optional<std::vector<Ratio>> foldSizes(const rt::Op &op,
                                            const Operands &operands,
                                            const Value &result,
                                            FoldingBudget &budget);

/// 0, 1, ..., `count` - 1 as i64.
Result<Value> buildCount(GraphBuilder &builder, const Dim &count);

/// A range in the type of `start`, if a bound is an open size and all three are
/// whole numbers.
std::optional<Result<Value>> buildOpenRange(GraphBuilder &builder,
                                            const Value &start,
                                            const Value &limit,
                                            const Value &step);

/// A bool matrix that compares the row plus `diagonal` with the column.
Result<Value> buildDiagonalTest(GraphBuilder &builder, Comparison kind,
                                const Dim &rows, const Dim &columns,
                                const Dim &diagonal);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_SIZEVALUES_H
