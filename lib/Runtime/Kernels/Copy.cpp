//===- Copy.cpp - Widening and transposing copies -------------------------===//
//
// Plain loops, which the compiler vectorises for each instruction set.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"

namespace tune::rt::TUNE_ISA {
namespace {

void widen(const uint8_t *__restrict from, int16_t *__restrict to,
           int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    to[i] = from[i];
}

/// A few planes, such as an image's colours, into pixels.
template <typename T, int Rows>
void interleave(const T *__restrict from, T *__restrict to, int64_t columns,
                int64_t begin, int64_t end) {
  for (int64_t column = begin; column < end; ++column) {
    TUNE_UNROLL
    for (int row = 0; row < Rows; ++row)
      to[column * Rows + row] = from[row * columns + column];
  }
}

template <typename T>
void transposeAs(const T *__restrict from, T *__restrict to, int64_t rows,
                 int64_t columns, int64_t begin, int64_t end) {
  if (rows <= 4)
    return withConstant<4>(rows, [&](auto count) {
      interleave<T, decltype(count)::value>(from, to, columns, begin, end);
    });
  // Few enough lines on either side to share a cache set without eviction.
  constexpr int64_t block = 8;
  for (int64_t left = begin; left < end; left += 8 * block)
    for (int64_t top = 0; top < rows; top += block)
      for (int64_t column = left; column < min(left + 8 * block, end); ++column)
        for (int64_t row = top; row < min(top + block, rows); ++row)
          to[column * rows + row] = from[row * columns + column];
}

void transpose(const char *from, char *to, int64_t rows, int64_t columns,
               int64_t begin, int64_t end, int elementBytes) {
  if (elementBytes == 1)
    return transposeAs(from, to, rows, columns, begin, end);
  if (elementBytes == 2)
    return transposeAs(reinterpret_cast<const uint16_t *>(from),
                       reinterpret_cast<uint16_t *>(to), rows, columns, begin,
                       end);
  transposeAs(reinterpret_cast<const uint32_t *>(from),
              reinterpret_cast<uint32_t *>(to), rows, columns, begin, end);
}

} // namespace

void addCopy(KernelTable &table) {
  table.widen = widen;
  table.transpose = transpose;
}

} // namespace tune::rt::TUNE_ISA
