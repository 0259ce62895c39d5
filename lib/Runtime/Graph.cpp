//===- Graph.cpp - Names of routines --------------------------------------===//

#include "tune/Runtime/Graph.h"

namespace tune::rt {

std::string toString(const Routine &routine) {
  std::string text = routine.name;
  for (const auto &[name, value] : routine.parameters)
    text += concat(" ", name, "=", value);
  return text;
}

std::optional<Precision> precisionOfRoutine(std::string_view name) {
  return parsePrecision(name.substr(0, name.find('/')));
}

} // namespace tune::rt
