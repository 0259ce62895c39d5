//===- CachedAttention.cpp - Attention over a KV cache --------------------===//
//
// The queries that share a key head are the rows of one product, which stops at
// the last key that the mask lets them see. A decoder lends the step its cache.
// Otherwise each head is packed into scratch memory.
//
//===----------------------------------------------------------------------===//

#include "Routines/KvCache.h"
#include "Routines/Requantize.h"
#include "Routines/Variants.h"

namespace tune::rt {
namespace {

/// The values of so many positions fit a second-level cache.
constexpr int64_t mostFetched = 1024;

class CachedAttentionStep final : public Step {
public:
  explicit CachedAttentionStep(const Site &site)
      : Step(site), sizes(attentionOf(site.graph, site.layer())),
        layout(kernels, sizes, sizes.keys), group(sizes.heads / sizes.keyHeads),
        blockQueries(std::clamp<int64_t>(24 / group, 1, sizes.queries)),
        blocks(divideUp(sizes.queries, blockQueries)),
        scoreStride(layout.capacity + cacheLine / wordBytes),
        appends(site.layer().op.is(OpKind::CachedAttention)),
        zeros(layout.panelWidth + kernels.lanes) {
    if (const Tensor *mask = site.optionalOperand(3))
      for (int64_t axis = 2, stride = sizes.keys; axis >= 0;
           stride *= mask->shape[axis--])
        maskStrides[axis] = mask->shape[axis] == 1 ? 0 : stride;
    if (appends && inputs[Cos] != noTensor)
      angleStride = site.operand(Cos).shape[0] == 1 ? 0 : sizes.queries;
    const int64_t rows = group * blockQueries;
    for (int64_t row = 0; row < rows; ++row) {
      queryOffsets.push_back(row * sizes.keySize * wordBytes);
      scoreOffsets.push_back(row * scoreStride * wordBytes);
    }
    auto place = [&](int64_t floats) {
      return std::exchange(
          scratchBytes, scratchBytes + roundUp(floats * wordBytes, cacheLine));
    };
    place(std::max(rows, layout.panelWidth) * sizes.keySize);
    scoresOffset = place(rows * scoreStride);
    sumsOffset = place(rows * sizes.valueSize);
    factorsOffset = place(rows + kernels.lanes);
    headOffset = place(layout.headFloats());
  }

  Work work() const override { return {sizes.batch * sizes.keyHeads * blocks}; }

  bool start(const Workspace &workspace) const override {
    const KvCache *cache = workspace.cache;
    for (int64_t head = 0;
         cache && head < sizes.keyHeads && (appends || cache->length == 0);
         ++head)
      storeNew(workspace, 0, head, cache->layout, cache->head(head),
               cache->length, workspace.scratch(0));
    return true;
  }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    char *scratch = workspace.scratch(tile.thread);
    const KvCache *cache = workspace.cache;
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const int64_t first = row % blocks * blockQueries;
      Queries queries = {row / blocks / sizes.keyHeads,
                         row / blocks % sizes.keyHeads, first,
                         std::min(blockQueries, sizes.queries - first)};
      auto *own = reinterpret_cast<float *>(scratch + headOffset);
      if (!cache && (first == 0 || tile.startsAnewAt(row)))
        storeAll(workspace, queries.item, queries.head, own, scratch);
      attend(workspace, queries, cache ? cache->layout : layout,
             cache ? cache->head(queries.head) : own,
             cache && appends ? cache->length + sizes.queries : sizes.keys,
             scratch);
    }
  }

private:
  enum Operand : uint8_t {
    Query,
    Key,
    Value,
    Mask,
    PastKey,
    PastValue,
    Cos,
    Sin
  };

  /// Some positions of the heads that share key head `head`.
  struct Queries {
    int64_t item, head, first, count;
  };

  int64_t countNew() const { return appends ? sizes.queries : sizes.keys; }

  /// Copies one head of a position, through the rotary embedding.
  void turn(const Workspace &workspace, int64_t item, int64_t position,
            const float *from, float *__restrict to) const {
    if (!angleStride) {
      std::copy_n(from, sizes.keySize, to);
      return;
    }
    const int64_t half = sizes.keySize / 2,
                  at = (item * *angleStride + position) * sizes.keySize;
    const float *cos = workspace.tensor<float>(inputs[Cos]) + at,
                *sin = workspace.tensor<float>(inputs[Sin]) + at;
    for (int64_t i = 0, j = half; i < half; ++i, ++j) {
      to[i] = from[i] * cos[i] - from[j] * sin[i];
      to[j] = from[j] * cos[j] + from[i] * sin[j];
    }
  }

  void storeNew(const Workspace &workspace, int64_t item, int64_t head,
                const KvLayout &target, float *to, int64_t past,
                char *scratch) const {
    const int64_t count = countNew(),
                  row = item * count * sizes.keyHeads + head;
    auto *turned = reinterpret_cast<float *>(scratch);
    for (int64_t done = 0, part = 0; done < count; done += part) {
      part = std::min(count - done,
                      target.panelWidth - (past + done) % target.panelWidth);
      for (int64_t i = 0; i < part; ++i)
        turn(workspace, item, done + i,
             workspace.tensor<float>(inputs[Key]) +
                 (row + (done + i) * sizes.keyHeads) * sizes.keySize,
             turned + i * sizes.keySize);
      target.storeKeys(to, past + done, part, turned, sizes.keySize);
    }
    target.storeValues(to, past, count,
                       workspace.tensor<float>(inputs[Value]) +
                           row * sizes.valueSize,
                       sizes.keyHeads * sizes.valueSize);
  }

  void storeAll(const Workspace &workspace, int64_t item, int64_t head,
                float *to, char *scratch) const {
    const int64_t past = sizes.keys - countNew();
    if (past > 0)
      layout.storePast(to, past, item * sizes.keyHeads + head,
                       workspace.tensor<float>(inputs[PastKey]),
                       workspace.tensor<float>(inputs[PastValue]));
    storeNew(workspace, item, head, layout, to, past, scratch);
  }

  /// Leaves out the last keys if they have no weight for any of the queries.
  int64_t countSeen(const float *mask, int64_t count, int64_t keys) const {
    // Adding this, or less, leaves nothing of any real score.
    auto isOpen = [](float x) { return !(x <= -1e30F); };
    int64_t seen = 1;
    for (int64_t head = 0; head < (maskStrides[1] ? group : 1); ++head)
      for (int64_t query = maskStrides[2] ? count : 1; query-- > 0;) {
        const float *row =
            mask + head * maskStrides[1] + query * maskStrides[2];
        // This vectorizes, as searching would not.
        int32_t seesMore = 0;
        for (int64_t i = seen; i < keys; ++i)
          seesMore |= isOpen(row[i]);
        int64_t end = seesMore ? keys : seen;
        while (end > 0 && !isOpen(row[end - 1]))
          --end;
        // A row that is masked throughout weighs all keys alike.
        seen = std::max(seen, end == 0 ? keys : end);
      }
    return seen;
  }

  void multiply(const void *left, const std::vector<int64_t> &offsets,
                int64_t rows, int64_t depth, const float *panel,
                int64_t channels, float *to, int64_t stride) const {
    kernels.floats.gemm(
        {.input = static_cast<const char *>(left),
         .pixelOffsets = offsets.data(),
         .runOffsets = offsets.data(),
         .pixels = rows,
         .runs = 1,
         .runWords = depth,
         .weights = reinterpret_cast<const char *>(panel),
         .vectors = kernels.floats.gemmVectors,
         .channels = channels,
         .epilogue = {.stage = plainFloats,
                      .bias = reinterpret_cast<const char *>(zeros.data()),
                      .output = reinterpret_cast<char *>(to),
                      .channels = stride}});
  }

  void attend(const Workspace &workspace, const Queries &queries,
              const KvLayout &packed, const float *head, int64_t keys,
              char *scratch) const {
    auto floatsAt = [&](size_t offset) {
      return reinterpret_cast<float *>(scratch + offset);
    };
    float *turned = floatsAt(0), *scores = floatsAt(scoresOffset),
          *sums = floatsAt(sumsOffset), *factors = floatsAt(factorsOffset);
    const auto [item, keyHead, first, count] = queries;
    const int64_t rows = group * count,
                  origin = (item * sizes.queries + first) * sizes.heads +
                           keyHead * group;
    for (int64_t row = 0; row < rows; ++row)
      turn(workspace, item, first + row % count,
           workspace.tensor<float>(inputs[Query]) +
               (origin + row % count * sizes.heads + row / count) *
                   sizes.keySize,
           turned + row * sizes.keySize);
    const auto *mask = workspace.tensor<float>(inputs[Mask]);
    if (mask) {
      mask += item * maskStrides[0] + keyHead * group * maskStrides[1] +
              first * maskStrides[2];
      keys = countSeen(mask, count, keys);
    }

    for (int64_t at = 0; at < keys; at += packed.panelWidth) {
      // One token is bound by memory, of which two streams get more than one.
      if (sizes.queries == 1)
        for (int64_t i = 0, end = std::min(packed.panelWidth, keys - at) *
                                  packed.valueWidth(0);
             i < end && at < mostFetched; i += cacheLine / wordBytes)
          __builtin_prefetch(
              head + packed.valuesAt(0) + at * packed.valueWidth(0) + i, 0, 2);
      multiply(turned, queryOffsets, rows, sizes.keySize,
               head + packed.keysAt(at), packed.panelWidth, scores + at,
               scoreStride);
    }
    // Rows whose masks and results lie evenly go together.
    const int64_t each = count == 1 ? group : count;
    for (int64_t row = 0; row < rows; row += each)
      kernels.weighRows(
          {.scores = scores + row * scoreStride,
           .scoreStride = scoreStride,
           .rows = each,
           .length = keys,
           .isPadded = true,
           .mask = mask ? mask + row / count * maskStrides[1] : nullptr,
           .maskStride = maskStrides[count == 1 ? 1 : 2],
           .scale = sizes.scale,
           .weights = reinterpret_cast<char *>(scores + row * scoreStride),
           .weightStride = scoreStride * wordBytes,
           .totals = factors + row});
    // A query that may see no key gives zeros.
    for (float &factor : std::span(factors, rows))
      factor = factor == 0 ? 0 : 1 / factor;

    for (int64_t at = 0; at < sizes.valueSize; at += packed.panelWidth)
      multiply(scores, scoreOffsets, rows, keys, head + packed.valuesAt(at),
               std::min(packed.panelWidth, sizes.valueSize - at), sums + at,
               sizes.valueSize);
    for (int64_t row = 0; row < rows; row += each)
      kernels.elementwise(
          {.kind = ElementwiseArgs::Multiply,
           .reads = Element::F32,
           .a = {.data = reinterpret_cast<char *>(sums + row * sizes.valueSize),
                 .rowStride = sizes.valueSize},
           .b = {.data = reinterpret_cast<char *>(factors + row),
                 .rowStride = 1,
                 .isSplat = true},
           .productMultiplier = 1,
           .rows = each,
           .columns = sizes.valueSize,
           .stage = plainFloats,
           .output = workspace.tensor<char>(output) +
                     (origin + row / count) * sizes.valueSize * wordBytes,
           .outputStride = (count == 1 ? 1 : sizes.heads) * sizes.valueSize});
  }

  const Attention sizes;
  const KvLayout layout;
  /// The query heads for each key head.
  const int64_t group;
  const int64_t blockQueries, blocks, scoreStride;
  /// If not, a cache holds the keys and values of its first run.
  const bool appends;
  const std::vector<float> zeros;
  /// In elements; 0 where the mask broadcasts.
  int64_t maskStrides[3] = {};
  /// Positions from one item's angles to the next, if there are any.
  std::optional<int64_t> angleStride;
  std::vector<int64_t> queryOffsets, scoreOffsets;
  size_t scoresOffset, sumsOffset, factorsOffset, headOffset;
};

bool cachedApplies(const Site &site) {
  if (!site.layer().op.is(OpKind::Attention))
    return site.layer().op.is(OpKind::CachedAttention);
  const Tensor *mask = site.optionalOperand(3);
  return site.isFloat() &&
         (!mask || mask->shape[3] == site.operand(1).shape[1]);
}

} // namespace

const Variant cachedVariant = {.name = "cached",
                               .applies = cachedApplies,
                               .bind = bindAs<CachedAttentionStep>};

} // namespace tune::rt
