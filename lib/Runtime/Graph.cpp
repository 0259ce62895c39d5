//===- Graph.cpp - Names of precisions and routines -----------------------===//

#include "tune/Runtime/Graph.h"

namespace tune::rt {

namespace {

using enum ElementType;

struct PrecisionInfo {
  std::string_view name;
  ElementType activations, weights, bias;
};

const PrecisionInfo &infoOf(Precision precision) {
  static constexpr PrecisionInfo infos[] = {{"cpu", F32, F32, F32},
                                            {"cpu:qint8", U8, I8, I32},
                                            {"cpu:qint8dyn", F32, I8, F32},
                                            {"cpu:qint16x8", I16, I8, I64},
                                            {"cpu:qint16", I16, I16, I64}};
  return infos[static_cast<size_t>(precision)];
}

} // namespace

std::string_view toString(Precision precision) {
  return infoOf(precision).name;
}

std::optional<Precision> parsePrecision(std::string_view name) {
  for (Precision precision : allPrecisions)
    if (toString(precision) == name)
      return precision;
  return std::nullopt;
}

ElementType activationType(Precision precision) {
  return infoOf(precision).activations;
}

ElementType weightType(Precision precision) {
  return infoOf(precision).weights;
}

ElementType biasType(Precision precision) { return infoOf(precision).bias; }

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
