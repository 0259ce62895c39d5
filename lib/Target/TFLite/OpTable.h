//===- OpTable.h - The TFLite and circle ops that import --------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_OPTABLE_H
#define TUNE_LIB_TARGET_TFLITE_OPTABLE_H

#include "Operation.h"

namespace tune::tflite {

/// As `optionalInputs`: any number, none of which may be left out.
constexpr size_t variadic = SIZE_MAX;

/// How LiteRT reads 8-bit weights in input 1 of an op that computes floats. Its
/// kernels take each byte as signed, for which old converters wrote UINT8.
enum class Hybrid : uint8_t {
  None,
  /// It refuses a zero point other than 0, so such weights are what they say.
  Symmetric,
  IgnoresZeroPoints
};

struct OpHandler {
  /// So many inputs at the front must be given.
  size_t requiredInputs;
  /// Adds helper layers; the last one then takes the output's name.
  std::function<Term(Operation &op)> import;
  /// What is refused, for the page of supported ops: a short Markdown phrase
  /// with no full stop, or nothing.
  std::string_view limits = {};
  size_t optionalInputs = 0;
  Hybrid hybrid = Hybrid::None;
};

using OpTable = std::map<Opcode, OpHandler>;

const OpTable &opTable();

void addArithmeticOps(OpTable &table);
void addConstantOps(OpTable &table);
void addDenseOps(OpTable &table);
void addFunctionOps(OpTable &table);
void addImageOps(OpTable &table);
void addIndexingOps(OpTable &table);
void addNormOps(OpTable &table);
void addReductionOps(OpTable &table);
void addShapeOps(OpTable &table);
void addSlicingOps(OpTable &table);
void addWindowOps(OpTable &table);

/// Applies an op's fused activation.
Term activate(Operation &op, const Term &value,
              schema::ActivationFunctionType activation);

/// For the ops that have the option, but whose LiteRT kernels reject it.
Status expectNoActivation(schema::ActivationFunctionType activation);

Status expectRank(const Value &value, size_t rank);

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_OPTABLE_H
