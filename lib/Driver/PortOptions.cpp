//===- PortOptions.cpp - The types of inputs and outputs ------------------===//

#include "PortOptions.h"

#include "tune/Tuning/Plan/PortTypes.h"
#include "llvm/ADT/StringExtras.h"

namespace tune::driver {

std::vector<Option> portOptions() {
  return {{.name = "--input-type",
           .value = "[NAME=]TYPE",
           .help = "uint8, int8, int16, float32, float16 or bfloat16; "
                   "repeatable",
           .repeatable = true},
          {.name = "--output-type",
           .value = "[NAME=]TYPE",
           .help = "The same for outputs (default: as in the model)",
           .repeatable = true}};
}

static Status readTypes(const Arguments &arguments, const std::string &name,
                        std::vector<std::string> &types) {
  for (const std::string &list : arguments.all(name))
    for (llvm::StringRef item : llvm::split(list, ','))
      types.push_back(item.str());
  if (auto requests = tuning::parsePortRequests(types); !requests)
    return makeError(name, ": ", requests.error().message);
  return {};
}

Status readPortOptions(const Arguments &arguments, PipelineOptions &options) {
  TUNE_TRY(readTypes(arguments, "--input-type", options.inputTypes));
  return readTypes(arguments, "--output-type", options.outputTypes);
}

} // namespace tune::driver
