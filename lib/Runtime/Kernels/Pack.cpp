//===- Pack.cpp - The right side of a matrix product ----------------------===//
//
// Packed layout: one panel, as [word][vector][lane], with zeros wherever the
// source ends. Weights are packed at load, keys and values at run time.
//
//===----------------------------------------------------------------------===//

#include "Kernels/Families.h"
#include "Kernels/Finish.h"
#include "Kernels/Shuffles.h"

namespace tune::rt::TUNE_ISA {
namespace {

using SignedBytes = int8_t __attribute__((vector_size(vectorBytes)));
using HalfBytes = int8_t __attribute__((vector_size(vectorBytes / 2)));

/// A vector of words from one line, of which `count` elements are left.
template <int Depth, bool Partial>
TUNE_INLINE Ints readWords(const PackArgs &args, const char *from,
                           int64_t count) {
  auto flip = static_cast<int8_t>(args.isUnsigned ? -128 : 0);
  if constexpr (Depth == 1) {
    return bitCast<Ints>(loadFloats<Partial>(from, count));
  } else if constexpr (Depth == 2) {
    HalfBytes bytes =
        Partial ? loadPart<HalfBytes>(from, count) : load<HalfBytes>(from);
    return bitCast<Ints>(__builtin_convertvector(bytes ^ flip, Shorts) -
                         static_cast<int16_t>(args.zeroPoint + flip));
  } else {
    return bitCast<Ints>((Partial ? loadPart<SignedBytes>(from, count)
                                  : load<SignedBytes>(from)) ^
                         flip);
  }
}

/// `lanes` lines by `lanes` words, from element `at` on.
template <int Depth, bool Partial>
TUNE_INLINE void packSquare(const PackArgs &args, int64_t first, int64_t at,
                            char *to, int64_t wordStride) {
  constexpr int64_t elementBytes = Depth == 1 ? 4 : 1;
  int64_t count = args.length - at;
  Ints square[lanes];
  TUNE_UNROLL
  for (int i = 0; i < lanes; ++i)
    square[i] =
        first + i >= args.channels
            ? Ints{}
            : readWords<Depth, Partial>(
                  args,
                  args.from + ((first + i) * args.stride + at) * elementBytes,
                  count);
  transposeWords(square);
  TUNE_UNROLL
  for (int i = 0; i < lanes; ++i) {
    int64_t left = count - i * Depth;
    if (!Partial || left >= Depth)
      store(to + i * wordStride, square[i]);
    else if (left > 0)
      store(to + i * wordStride, square[i] & ((1 << left * 32 / Depth) - 1));
  }
}

template <int Depth>
void packLinesAs(const PackArgs &shared) {
  const PackArgs args = shared;
  int64_t wordStride = (args.channels + lanes - 1) / lanes * vectorBytes;
  for (int64_t first = 0; first < args.channels; first += lanes) {
    char *to = args.to + first * wordBytes;
    int64_t at = 0;
    for (; at + lanes * Depth <= args.length;
         at += lanes * Depth, to += lanes * wordStride)
      packSquare<Depth, false>(args, first, at, to, wordStride);
    if (at < args.length)
      packSquare<Depth, true>(args, first, at, to, wordStride);
  }
}

void packLines(const PackArgs &args) {
  (args.depth == 1   ? packLinesAs<1>
   : args.depth == 2 ? packLinesAs<2>
                     : packLinesAs<4>)(args);
}

/// What lies past the last channel meets no result, so it need not be 0.
template <bool Partial>
TUNE_INLINE Ints readAcross(const PackArgs &args, int64_t at, int64_t first) {
  int64_t index = at * args.stride + first, count = args.channels - first;
  if (args.depth == 1)
    return bitCast<Ints>(loadFloats<Partial>(args.from + index * 4, count));
  auto read = [&](int64_t offset) {
    return bitCast<UInts>(loadBytes<Partial>(args.from + offset, count) -
                          args.zeroPoint);
  };
  UInts word = read(index) & UINT16_MAX;
  return bitCast<Ints>(
      at + 1 < args.length ? word | read(index + args.stride) << 16 : word);
}

void packAcross(const PackArgs &shared) {
  const PackArgs args = shared;
  char *to = args.to;
  for (int64_t at = 0; at < args.length; at += args.depth)
    for (int64_t first = 0; first < args.channels;
         first += lanes, to += vectorBytes)
      store(to, first + lanes <= args.channels
                    ? readAcross<false>(args, at, first)
                    : readAcross<true>(args, at, first));
}

} // namespace

void addPack(KernelTable &table) {
  table.packLines = packLines;
  table.packAcross = packAcross;
}

} // namespace tune::rt::TUNE_ISA
