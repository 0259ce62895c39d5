//===- Options.cpp - What every importer is told --------------------------===//

#include "tune/Target/Import/Options.h"

using namespace mlir;
using namespace tune;

static Status addInputShape(ImportOptions &options, StringRef argument) {
  // The name may hold an equals sign; the shape cannot.
  auto [name, sizes] = argument.rsplit('=');
  SmallVector<StringRef> parts;
  sizes.split(parts, 'x');
  rt::Shape shape;
  bool valid = !name.empty();
  for (StringRef part : parts)
    valid &= !part.getAsInteger(10, shape.emplace_back());
  if (!valid || !rt::isValidShape(shape))
    return makeError(
        "--input-shape is '", argument,
        "', expected a name and positive sizes, such as image=1x3x224x224");
  if (!options.inputShapes.emplace(name, shape).second)
    return makeError("--input-shape names '", name, "' twice");
  return {};
}

Status tune::addShapes(ImportOptions &options,
                       ArrayRef<std::string> inputShapes,
                       ArrayRef<std::string> dims) {
  for (const std::string &shape : inputShapes)
    TUNE_TRY(addInputShape(options, shape));
  for (const std::string &dim : dims)
    TUNE_TRY(addDim(options.dims, dim));
  return {};
}

Status tune::addCut(ImportOptions &options, ArrayRef<std::string> outputs,
                    ArrayRef<std::string> values) {
  options.cut.outputs = outputs;
  for (StringRef argument : values) {
    auto [name, text] = argument.rsplit('=');
    if (name.empty() || text.empty())
      return makeError("--input-value is '", argument,
                       "', expected a name and values, such as rate=16000");
    if (!options.cut.values.emplace(name, text).second)
      return makeError("--input-value names '", name, "' twice");
  }
  return {};
}

Status tune::addStates(ImportOptions &options, ArrayRef<std::string> states) {
  for (StringRef argument : states) {
    auto [input, output] = argument.split('=');
    if (input.empty() || output.empty())
      return makeError("--state is '", argument,
                       "', expected an input and an output, such as h=next_h");
    for (const rt::State &other : options.states)
      if (other.input == input || other.output == output)
        return makeError("--state names '",
                         other.input == input ? input : output, "' twice");
    options.states.push_back({input.str(), output.str()});
  }
  return {};
}
