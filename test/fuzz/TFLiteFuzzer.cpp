//===- TFLiteFuzzer.cpp - Imports TFLite and circle, and runs it ----------===//

#include "Harness.h"

#include <cstring>

namespace tune::fuzz {

void test(std::string_view bytes) {
  if (Result<rt::Model> model = loadTFLite(bytes))
    runIfSmall(std::move(*model));
}

/// Nearly every field is an aligned 32-bit number, and none may move.
std::optional<std::string> mutate(std::string_view bytes, Random &random) {
  if (bytes.size() < sizeof(int32_t))
    return std::nullopt;
  std::string changed(bytes);
  char *field = &changed[random() % (bytes.size() / 4) * 4];
  int32_t value = 0;
  std::memcpy(&value, field, sizeof value);
  value = static_cast<int32_t>(mutateNumber(value, random));
  std::memcpy(field, &value, sizeof value);
  return changed;
}

} // namespace tune::fuzz
