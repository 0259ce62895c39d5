//===- SampleShapes.h - Sizes that samples give inputs ----------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_SAMPLESHAPES_H
#define TUNE_TARGET_IMPORT_SAMPLESHAPES_H

#include "tune/Runtime/Tensor.h"

#include <functional>
#include <map>

namespace tune {

/// An input as the model declares it, with -1 for each open dimension.
struct OpenInput {
  std::string name;
  rt::Shape shape;
  /// False once the model is known to mix values along the first axis.
  bool hasBatchAxis = true;
};

/// Gives the shapes of the sample arrays as stored, sample axis first, by name.
/// A sole array stands for a sole input whatever its name.
using SampleShapes =
    std::function<std::map<std::string, rt::Shape>(std::span<const OpenInput>)>;

} // namespace tune

#endif // TUNE_TARGET_IMPORT_SAMPLESHAPES_H
