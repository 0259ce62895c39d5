//===- Variables.h - Resource variables -------------------------*- C++ -*-===//
//
// A variable goes by its name in all graphs. The import follows its value from
// op to op, so these ops make no layers. One that lasts from run to run becomes
// a state.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_TARGET_TFLITE_VARIABLES_H
#define TUNE_LIB_TARGET_TFLITE_VARIABLES_H

#include "ModelFile.h"

#include <map>
#include <set>

namespace tune::tflite {

/// Each with what is refused, as in OpHandler::limits.
constexpr std::pair<Opcode, std::string_view> variableOps[] = {
    {Opcode::ASSIGN_VARIABLE,
     "Not within `IF` or `WHILE`; the variable keeps its shape"},
    {Opcode::CALL_ONCE, "It gives variables constant values"},
    {Opcode::READ_VARIABLE, "Not within `IF` or `WHILE`"},
    {Opcode::VAR_HANDLE, ""}};

bool isVariableOp(Opcode code);

/// The variables that the tensors of one graph stand for.
class Handles {
public:
  explicit Handles(const ModelFile &file);

  /// The variable that an op reads or assigns. Null if its first input is no
  /// handle.
  const std::string *find(const schema::Operator &op) const;

private:
  std::map<int32_t, std::string> names;
};

/// What stands for a variable tensor among the variables' names.
inline std::string nameVariableTensor(int32_t index) {
  return concat("tensor ", index);
}

/// A variable that a run reads first and assigns later, or the variable tensor
/// of a recurrent op that takes one step.
struct Carried {
  std::string variable;
  /// The tensor that its first read writes, or that it is.
  int32_t tensor;
  /// The names of its ports.
  std::string input, output;
};

/// Those among some `operators` of the first graph. Their ports get names that
/// are not yet `taken`. `tensorNames` has one for each tensor.
std::vector<Carried>
findCarried(const ModelFile &file,
            const std::vector<const schema::Operator *> &operators,
            const std::vector<std::string> &tensorNames,
            std::set<std::string> taken);

} // namespace tune::tflite

#endif // TUNE_LIB_TARGET_TFLITE_VARIABLES_H
