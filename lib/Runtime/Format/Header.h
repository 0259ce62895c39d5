//===- Header.h - The start of a `.tuned` file ------------------*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_FORMAT_HEADER_H
#define TUNE_LIB_RUNTIME_FORMAT_HEADER_H

#include "Memory.h"

#include <bit>
#include <cstddef>

namespace tune::rt {

static_assert(std::endian::native == std::endian::little,
              "the file is little-endian and is read in place");

/// The metadata follows, and then, from the next multiple of 64, the blobs.
struct FileHeader {
  char identifier[8];
  uint64_t version;
  /// XXH3-64 of every byte after this field.
  uint64_t checksum;
  uint64_t fileBytes;
  uint64_t metadataBytes;
};

constexpr char fileIdentifier[8] = {'T', 'U', 'N', 'E', 'D', '\r', '\n', '\0'};
constexpr size_t checksumStart = offsetof(FileHeader, fileBytes);
constexpr int64_t blobAlignment = 64;

constexpr uint64_t dataStart(uint64_t metadataBytes) {
  return roundUp(sizeof(FileHeader) + metadataBytes, blobAlignment);
}

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_FORMAT_HEADER_H
