//===- Copy.cpp - Widening, strided and transposing copies ----------------===//
//
// Mostly plain loops, which the compiler vectorises for each instruction set.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Shuffles.h"

namespace tune::rt::TUNE_ISA {
namespace {

void widen(const uint8_t *__restrict from, int16_t *__restrict to,
           int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    to[i] = from[i];
}

template <typename T>
void copyEveryOther(const T *__restrict from, T *__restrict to, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    to[i] = from[2 * i];
}

/// Lines of at least `Size` bytes, in pieces of that size. The last piece may
/// overlap the one before it.
template <int Size>
void copyInPieces(const CopyArgs &shared) {
  const CopyArgs args = shared;
  if constexpr (Size > 1)
    if (args.bytes < Size)
      return copyInPieces<Size / 2>(args);
  TUNE_NO_UNROLL
  for (int64_t line = 0, last = args.bytes - Size; line < args.count; ++line) {
    const char *from = args.from + line * args.fromStride;
    char *to = args.to + line * args.toStride;
    if constexpr (Size == vectorBytes) {
      TUNE_NO_UNROLL
      for (int64_t at = 0; at < last; at += Size)
        store(to + at, load<Bytes>(from + at));
    } else if constexpr (Size > 1) {
      __builtin_memcpy(to, from, Size);
    }
    __builtin_memcpy(to + last, from + last, Size);
  }
}

void copyLines(const CopyArgs &args) {
  bool takesEveryOther =
      args.toStride == args.bytes && args.fromStride == 2 * args.bytes;
  auto isAligned = [](const char *address) {
    return reinterpret_cast<uintptr_t>(address) % wordBytes == 0;
  };
  if (takesEveryOther && args.bytes == 1)
    copyEveryOther(args.from, args.to, args.count);
  else if (takesEveryOther && args.bytes == wordBytes && isAligned(args.from) &&
           isAligned(args.to))
    copyEveryOther(reinterpret_cast<const uint32_t *>(args.from),
                   reinterpret_cast<uint32_t *>(args.to), args.count);
  else
    copyInPieces<vectorBytes>(args);
}

/// The last squares may overlap those before them.
void transposeInSquares(const uint32_t *from, uint32_t *to, int64_t rows,
                        int64_t columns, int64_t begin, int64_t end) {
  for (int64_t nextLeft = begin; nextLeft < end; nextLeft += lanes) {
    for (int64_t nextTop = 0; nextTop < rows; nextTop += lanes) {
      int64_t left = min<int64_t>(nextLeft, end - lanes);
      int64_t top = min<int64_t>(nextTop, rows - lanes);
      Ints square[lanes];
      TUNE_UNROLL
      for (int i = 0; i < lanes; ++i)
        square[i] = load<Ints>(from + (top + i) * columns + left);
      transposeWords(square);
      TUNE_UNROLL
      for (int i = 0; i < lanes; ++i)
        store(to + (left + i) * rows + top, square[i]);
    }
  }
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
  (rows >= lanes && end - begin >= lanes
       ? transposeInSquares
       : transposeAs<uint32_t>)(reinterpret_cast<const uint32_t *>(from),
                                reinterpret_cast<uint32_t *>(to), rows, columns,
                                begin, end);
}

} // namespace

void addCopy(KernelTable &table) {
  table.widen = widen;
  table.copyLines = copyLines;
  table.transpose = transpose;
}

} // namespace tune::rt::TUNE_ISA
