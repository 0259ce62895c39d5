//===- OpenSizes.h - A graph at other sizes ---------------------*- C++ -*-===//
//
// A graph with open axes is a static graph whose shapes and attributes also
// have formulas. Kernels, calibration and the search see only the values.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_RUNTIME_OPENSIZES_H
#define TUNE_RUNTIME_OPENSIZES_H

#include "tune/Runtime/ControlFlow.h"

namespace tune::rt {

/// Gives each size that has a formula its value. False if one has none.
bool evaluate(std::span<int64_t> sizes, const Formulas &formulas,
              const Symbols &symbols);

/// "batch x 3 x (height / 2)" for an open shape, and else formatShape().
std::string formatOpenShape(const Tensor &tensor);

/// The symbols at which the inputs have these shapes. An error names the axis.
Result<Symbols> solveSymbols(const Graph &graph, std::span<const Shape> shapes);

/// Gives a verified graph, or a part of one, other sizes. Tensors may become
/// empty. An error names the axes and the rule that they break, and leaves the
/// graph unusable.
Status specialize(Graph &graph, Symbols symbols);

/// Its first half, which checks only the conditions and the inputs, and leaves
/// the layers as they are. Nothing is checked that depends on `unread`.
Status resizeTensors(Graph &graph, Symbols symbols,
                     const SymbolSet &unread = {});

/// Checks that each symbol is an axis of an input or is read, and that the
/// formulas give the graph's own sizes.
Status verifyFormulas(const Graph &graph);

/// For each tensor, whether it is the same in every run at these sizes: a
/// constant, or computed from constants by ops that are not Dynamic.
std::vector<bool> findSettledTensors(const Graph &graph);

} // namespace tune::rt

#endif // TUNE_RUNTIME_OPENSIZES_H
