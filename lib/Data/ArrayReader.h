//===- ArrayReader.h - Slices of a stored array -----------------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_ARRAYREADER_H
#define TUNE_LIB_DATA_ARRAYREADER_H

#include "NpyHeader.h"

namespace tune::data {

/// Reads a non-empty array of a supported type as slices along its first
/// axis, each in row-major order and of `sliceSize` elements or all that are
/// left.
class ArrayReader {
public:
  ArrayReader(std::unique_ptr<ByteStream> stream, NpyHeader header,
              int64_t sliceSize);

  Status read(int64_t slice, rt::ElementType type, void *result);

private:
  size_t bytesOf(int64_t firstSlice, int64_t slices) const;
  Status loadRowMajor(int64_t slice);
  Status loadColumnMajor(int64_t slice);

  std::unique_ptr<ByteStream> stream;
  NpyHeader header;
  size_t totalBytes, sliceBytes;
  /// Stored elements of `windowCount` slices from `windowFirst` on, row-major.
  std::vector<char> window;
  int64_t windowFirst = 0;
  int64_t windowCount = 0;
};

} // namespace tune::data

#endif // TUNE_LIB_DATA_ARRAYREADER_H
