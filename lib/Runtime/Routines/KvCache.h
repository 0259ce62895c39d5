//===- KvCache.h - Keys and values, packed for their products ---*- C++ -*-===//

#ifndef TUNE_LIB_RUNTIME_ROUTINES_KVCACHE_H
#define TUNE_LIB_RUNTIME_ROUTINES_KVCACHE_H

#include "Memory.h"
#include "Routines/Kernels.h"
#include "tune/Runtime/Geometry.h"

namespace tune::rt {

/// One head is panels of keys, each [feature][position], and then panels of the
/// values' features, each [position][feature]. So both are weights for `gemm`,
/// and a new position moves no other.
class KvLayout {
public:
  KvLayout(const KernelTable &kernels, const Attention &sizes,
           int64_t positions);

  KvLayout fittedTo(const Attention &sizes) const {
    return {*kernels, sizes, sizes.keys};
  }
  int64_t headFloats() const { return capacity * (keySize + paddedValueSize); }
  /// Of the panel that starts at this position, or feature.
  int64_t keysAt(int64_t position) const { return position * keySize; }
  int64_t valuesAt(int64_t feature) const {
    return capacity * (keySize + feature);
  }
  int64_t valueWidth(int64_t feature) const {
    return std::min(panelWidth, paddedValueSize - feature);
  }

  /// The first `count` positions, from head `index` of tensors of heads.
  void storePast(float *head, int64_t count, int64_t index, const float *keys,
                 const float *values) const {
    storeKeys(head, 0, count, keys + index * count * keySize, keySize);
    storeValues(head, 0, count, values + index * count * valueSize, valueSize);
  }
  /// Strides count elements from one position to the next.
  void storeKeys(float *head, int64_t first, int64_t count, const float *from,
                 int64_t stride) const;
  void storeValues(float *head, int64_t first, int64_t count, const float *from,
                   int64_t stride) const;

  const KernelTable *kernels;
  int64_t keySize, valueSize, paddedValueSize, panelWidth;
  /// Whole panels.
  int64_t capacity;
};

/// What one layer has attended to in earlier runs.
struct KvCache {
  /// Gives each room for its `sizes`, and keeps their content. They share large
  /// pages.
  static Status reserve(std::span<KvCache> caches);
  /// The keys or the values, as heads x positions x features.
  void copy(bool keys, float *to) const;
  float *head(int64_t index) const {
    return reinterpret_cast<float *>(block.get()) + index * layout.headFloats();
  }

  Attention sizes;
  KvLayout layout;
  Block block;
  /// Its owner moves it on after a run.
  int64_t length = 0;
};

} // namespace tune::rt

#endif // TUNE_LIB_RUNTIME_ROUTINES_KVCACHE_H
