//===- Rules.h - What the rules of ops share --------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_OPS_RULES_H
#define TUNE_LIB_RUNTIME_OPS_RULES_H

#include "tune/Runtime/Geometry.h"
#include "tune/Runtime/Ops.h"

namespace tune::rt {

inline Status checkRange(std::string_view name, int64_t value, int64_t least,
                         int64_t most) {
  if (value < least || value > most)
    return makeError("'", name, "' holds ", value, ", expected ", least, " to ",
                     most);
  return {};
}

/// `count` integers of at least `least`.
inline Status checkList(std::string_view name, std::span<const int64_t> values,
                        size_t count, int64_t least) {
  if (values.size() != count)
    return makeError("'", name, "' has ", values.size(), " values, expected ",
                     count);
  for (int64_t value : values)
    TUNE_TRY(checkRange(name, value, least, maxElements));
  return {};
}

/// Each operand is a pointer or an optional.
template <typename Operands>
Status checkPresence(const OpInfo &op, const Operands &operands) {
  if (op.isVariadic ? operands.size() < op.operands.size()
                    : operands.size() != op.operands.size())
    return makeError("found ", operands.size(), " operands, expected ",
                     op.operands.size());
  for (size_t i = 0; i < operands.size(); ++i)
    if (!operands[i] && !op.operandAt(i).optional)
      return makeError("operand '", op.operandAt(i).name, "' is missing");
  return {};
}

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_OPS_RULES_H
