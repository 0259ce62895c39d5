//===- Graph.cpp - Names of precisions and routines -----------------------===//

#include "tune/Runtime/Graph.h"

namespace tune::rt {

std::string_view toString(Precision precision) {
  constexpr std::string_view names[] = {"cpu", "cpu:qint8", "cpu:qint8dyn"};
  return names[static_cast<size_t>(precision)];
}

std::optional<Precision> parsePrecision(std::string_view name) {
  for (Precision precision : allPrecisions)
    if (toString(precision) == name)
      return precision;
  return std::nullopt;
}

ElementType activationType(Precision precision) {
  return precision == Precision::QInt8 ? ElementType::U8 : ElementType::F32;
}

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
