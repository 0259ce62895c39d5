//===- Ops.h - TOSA ops as layers -------------------------------*- C++ -*-===//

#ifndef TUNE_LIB_CONVERSION_TOSA_OPS_H
#define TUNE_LIB_CONVERSION_TOSA_OPS_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::tosa_import {

/// An op that has passed TOSA's verifier, with static shapes.
struct Node {
  /// Without "tosa.".
  std::string op;
  /// A shape is an i64 constant.
  std::vector<importer::Value> operands;
  /// An enumeration is its case's name.
  rt::Attributes attributes;
  rt::Tensor result;
};

bool isSupported(std::string_view op);

/// Adds the layers of a supported op, and names one after the builder's target.
Result<importer::Value> importNode(importer::GraphBuilder &builder,
                                   const Node &node);

} // namespace tune::tosa_import

#endif // TUNE_LIB_CONVERSION_TOSA_OPS_H
