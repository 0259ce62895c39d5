//===- KvCache.cpp - Keys and values, packed for their products -----------===//

#include "Routines/KvCache.h"

#include "Routines/Step.h"

namespace tune::rt {

KvLayout::KvLayout(const KernelTable &kernels, const Attention &sizes,
                   int64_t positions)
    : kernels(&kernels), keySize(sizes.keySize), valueSize(sizes.valueSize),
      paddedValueSize(roundUp(valueSize, kernels.lanes)),
      panelWidth(kernels.floats.gemmVectors / 2 * 2 * kernels.lanes),
      capacity(roundUp(positions, panelWidth)) {}

void KvLayout::storeKeys(float *head, int64_t first, int64_t count,
                         const float *from, int64_t stride) const {
  for (int64_t at = first, end = first + count, done = 1; at < end;
       at += done, from += done * stride) {
    float *to = head + keysAt(at - at % panelWidth) + at % panelWidth;
    done = at % panelWidth == 0 && end - at >= panelWidth ? panelWidth : 1;
    if (done > 1)
      kernels->packLines({.from = reinterpret_cast<const char *>(from),
                          .channels = panelWidth,
                          .length = keySize,
                          .stride = stride,
                          .depth = 1,
                          .to = reinterpret_cast<char *>(to)});
    else
      for (int64_t i = 0; i < keySize; ++i)
        to[i * panelWidth] = from[i];
  }
}

void KvLayout::storeValues(float *head, int64_t first, int64_t count,
                           const float *from, int64_t stride) const {
  for (int64_t feature = 0; feature < valueSize; feature += panelWidth)
    kernels->copyLines({reinterpret_cast<const char *>(from + feature),
                        reinterpret_cast<char *>(head + valuesAt(feature) +
                                                 first * valueWidth(feature)),
                        count,
                        std::min(panelWidth, valueSize - feature) * wordBytes,
                        stride * wordBytes, valueWidth(feature) * wordBytes});
}

void KvCache::copy(bool keys, float *to) const {
  const int64_t width = layout.panelWidth;
  for (int64_t index = 0; index < sizes.keyHeads; ++index)
    for (int64_t at = 0; at < length; ++at)
      for (int64_t i = 0; i < (keys ? sizes.keySize : sizes.valueSize); ++i)
        *to++ = head(
            index)[keys
                       ? layout.keysAt(at - at % width) + i * width + at % width
                       : layout.valuesAt(i - i % width) +
                             at * layout.valueWidth(i - i % width) + i % width];
}

Status KvCache::reserve(std::span<KvCache> caches) {
  std::vector<KvCache *> full;
  std::vector<size_t> bytes;
  for (KvCache &cache : caches)
    if (cache.sizes.keys > cache.layout.capacity) {
      full.push_back(&cache);
      bytes.push_back(cache.sizes.keyHeads *
                      cache.layout.fittedTo(cache.sizes).headFloats() *
                      sizeof(float));
    }
  auto blocks = allocateBlocks(bytes);
  TUNE_TRY(blocks);
  for (size_t index = 0; index < full.size(); ++index) {
    KvCache &cache = *full[index];
    const KvCache old =
        std::exchange(cache, {cache.sizes, cache.layout.fittedTo(cache.sizes),
                              (*blocks)[index], cache.length});
    const KvLayout &layout = old.layout;
    for (int64_t i = 0; i < old.sizes.keyHeads && old.length > 0; ++i) {
      std::copy_n(old.head(i),
                  layout.keysAt(roundUp(old.length, layout.panelWidth)),
                  cache.head(i));
      for (int64_t at = 0; at < layout.valueSize; at += layout.panelWidth)
        std::copy_n(old.head(i) + layout.valuesAt(at),
                    old.length * layout.valueWidth(at),
                    cache.head(i) + cache.layout.valuesAt(at));
    }
  }
  return {};
}

} // namespace tune::rt
