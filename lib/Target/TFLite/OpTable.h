//===- OpTable.h - The TFLite and circle ops that import --------*- C++ -*-===//

#ifndef TUNE_LIB_TARGET_TFLITE_OPTABLE_H
#define TUNE_LIB_TARGET_TFLITE_OPTABLE_H

#include "Operation.h"

#include <variant>

namespace tune::tflite {

/// As `optionalInputs`: any number, none of which may be left out.
constexpr size_t variadic = SIZE_MAX;

/// How LiteRT reads 8-bit weights in input 1 of an op that computes floats. Its
/// kernels take each byte as signed, for which old converters wrote UINT8.
enum class Hybrid : uint8_t {
  None,
  /// It refuses a zero point other than 0, so such weights are what they say.
  Symmetric,
  IgnoresZeroPoints,
  /// As Symmetric, in every input but the first.
  AllSymmetric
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
  /// The optional inputs that may be variable tensors. Those start at zero, so
  /// the handler sees them as left out.
  std::set<size_t> states = {};
  /// Names a form of the op that is not supported, or gives nothing.
  std::function<std::string_view(const schema::Operator &)> findRefusedForm =
      {};
};

/// A builtin op, or the name of a custom one.
using OpKey = std::variant<Opcode, std::string_view>;
using OpTable = std::map<OpKey, OpHandler>;

/// Null if the op is not supported.
const OpHandler *findHandler(const ModelFile &file, const schema::Operator &op);

void addArithmeticOps(OpTable &table);
void addConstantOps(OpTable &table);
void addControlFlowOps(OpTable &table);
void addDenseOps(OpTable &table);
void addDetectionOps(OpTable &table);
void addFunctionOps(OpTable &table);
void addImageOps(OpTable &table);
void addIndexingOps(OpTable &table);
void addNormOps(OpTable &table);
void addRandomOps(OpTable &table);
void addRecurrentOps(OpTable &table);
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
