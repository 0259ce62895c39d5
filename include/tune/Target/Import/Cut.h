//===- Cut.h - The part of a model to import --------------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_CUT_H
#define TUNE_TARGET_IMPORT_CUT_H

#include "tune/Support/Result.h"

#include <map>
#include <string>
#include <vector>

namespace tune {

struct Cut {
  /// From `--output-tensor`: the tensors that take the place of the outputs.
  /// Inputs that they do not need are then left out.
  std::vector<std::string> outputs;
  /// From `--input-value`: by input, its elements with commas between.
  std::map<std::string, std::string> values;

  /// Checks that all that it names is among these.
  Status check(const std::vector<std::string> &inputs,
               const std::vector<std::string> &tensors) const;
};

} // namespace tune

#endif // TUNE_TARGET_IMPORT_CUT_H
