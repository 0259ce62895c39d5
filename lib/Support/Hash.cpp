//===- Hash.cpp - Hashes that files store ---------------------------------===//

#include "tune/Support/Hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cinttypes>
#include <cstdio>

std::string tune::hashBytes(std::string_view bytes) {
  char digits[17];
  std::snprintf(digits, sizeof digits, "%016" PRIx64,
                uint64_t{XXH3_64bits(bytes.data(), bytes.size())});
  return digits;
}
