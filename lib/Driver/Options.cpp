//===- Options.cpp - Options that several commands take -------------------===//

#include "Options.h"

#include "tune/Runtime/Isa.h"

#include <charconv>

namespace tune::driver {

std::vector<Option>
joinOptions(std::initializer_list<std::vector<Option>> groups) {
  std::vector<Option> options;
  for (const std::vector<Option> &group : groups)
    options.insert(options.end(), group.begin(), group.end());
  return options;
}

std::vector<Option> shapeOptions() {
  return {{.name = "--input-shape",
           .value = "NAME=SHAPE",
           .help = "Such as image=1x3x224x224; repeatable",
           .repeatable = true},
          {.name = "--dim",
           .value = "NAME=SIZES",
           .help = "An entry point for each size, as in sequence=16,32; "
                   "repeatable",
           .repeatable = true}};
}

std::vector<Option> dataOptions(data::DataUse use) {
  std::vector<Option> options;
  for (const data::ReadOptionInfo &info : data::readOptionTable())
    if (info.isOfferedFor(use))
      options.push_back(
          {concat("--", info.name), concat(info.value), concat(info.help)});
  return options;
}

std::vector<Option> runOptions() {
  return {{"--jobs", "N", "Threads that run samples (default: all cores)"},
          {"--json", "", "Print the summary as JSON"}};
}

Status readCount(const Arguments &arguments, const std::string &name,
                 int &count) {
  if (!arguments.has(name))
    return {};
  std::string text = arguments.get(name);
  const char *end = text.data() + text.size();
  auto [rest, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc() || rest != end || count < 1 ||
      count > rt::maxThreads)
    return makeError(name, " is '", text, "', expected 1 to ", rt::maxThreads);
  return {};
}

} // namespace tune::driver
