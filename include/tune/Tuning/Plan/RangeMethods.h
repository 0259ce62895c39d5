//===- RangeMethods.h - Where each range comes from -------------*- C++ -*-===//

#ifndef TUNE_TUNING_PLAN_RANGEMETHODS_H
#define TUNE_TUNING_PLAN_RANGEMETHODS_H

#include <map>
#include <string>

namespace tune::tuning {

/// Stands for the method of a range that came from the user's file.
constexpr std::string_view givenMethod = "given";

/// Methods are spelled as solver::normalizeMethod() gives them, and a tensor
/// has the name of its layer or input.
struct RangeMethods {
  /// What was asked for.
  std::string method;
  /// If that is `auto`, what it chose; empty until it has.
  std::string chosen;
  /// The tensors that have another method.
  std::map<std::string, std::string> tensors;

  const std::string &of(const std::string &tensor) const {
    auto found = tensors.find(tensor);
    if (found != tensors.end())
      return found->second;
    return chosen.empty() ? method : chosen;
  }
};

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_RANGEMETHODS_H
