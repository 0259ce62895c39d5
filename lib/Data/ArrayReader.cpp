//===- ArrayReader.cpp - Slices of a stored array -------------------------===//

#include "ArrayReader.h"

#include <algorithm>
#include <cstring>

namespace tune::data {

/// In Fortran order every slice is spread over the whole array, so one pass
/// gathers as many as fit in this much memory.
static constexpr size_t maxWindowBytes = size_t{16} << 20;

/// Where an element of a column-major array lies in the row-major one.
static size_t toRowMajor(size_t index, std::span<const int64_t> shape) {
  size_t result = 0;
  for (int64_t size : shape) {
    result = result * size + index % size;
    index /= size;
  }
  return result;
}

ArrayReader::ArrayReader(std::unique_ptr<ByteStream> stream, NpyHeader header,
                         int64_t sliceSize)
    : stream(std::move(stream)), header(std::move(header)),
      totalBytes(rt::elementCount(this->header.shape) * this->header.type.size),
      sliceBytes(sliceSize * this->header.type.size) {}

size_t ArrayReader::bytesOf(int64_t firstSlice, int64_t slices) const {
  return std::min(slices * sliceBytes, totalBytes - firstSlice * sliceBytes);
}

Status ArrayReader::read(int64_t slice, rt::ElementType type, void *result) {
  if (slice < windowFirst || slice >= windowFirst + windowCount) {
    windowCount = 0;
    TUNE_TRY(header.fortranOrder && header.shape.size() > 1
                 ? loadColumnMajor(slice)
                 : loadRowMajor(slice));
  }
  return convertElements(
      header.type,
      std::span(window).subspan((slice - windowFirst) * sliceBytes,
                                bytesOf(slice, 1)),
      type, result);
}

Status ArrayReader::loadRowMajor(int64_t slice) {
  window.resize(bytesOf(slice, 1));
  TUNE_TRY(stream->read(header.dataOffset + slice * sliceBytes, window));
  windowFirst = slice;
  windowCount = 1;
  return {};
}

Status ArrayReader::loadColumnMajor(int64_t slice) {
  int64_t capacity = std::max<size_t>(maxWindowBytes / sliceBytes, 1);
  int64_t first = slice - slice % capacity;
  window.resize(bytesOf(first, capacity));

  // A row is one index of the first axis, and a column one index of the rest.
  size_t size = header.type.size;
  size_t rows = header.shape.front();
  std::span<const int64_t> rowShape = std::span(header.shape).subspan(1);
  size_t columns = rt::elementCount(rowShape);
  size_t rowsPerSlice = sliceBytes / size / columns;
  std::vector<char> run(window.size() / columns);
  for (size_t column = 0; column < columns; ++column) {
    TUNE_TRY(stream->read(header.dataOffset +
                              (column * rows + first * rowsPerSlice) * size,
                          run));
    char *target = &window[toRowMajor(column, rowShape) * size];
    for (size_t offset = 0; offset < run.size(); offset += size)
      std::memcpy(target + offset * columns, &run[offset], size);
  }
  windowFirst = first;
  windowCount = capacity;
  return {};
}

} // namespace tune::data
