//===- Pick.cpp - The best values, the boxes to keep, and set bits --------===//

#include "Routines/Boxes.h"
#include "Routines/Variants.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

namespace tune::rt {
namespace {

/// Keys ascend from the best value, and among equal ones by position. NaN ranks
/// above every number.
uint64_t makeKey(float value, int64_t position, bool largest) {
  auto bits = std::isnan(value) ? uint32_t{INT32_MAX}
                                : std::bit_cast<uint32_t>(value + 0.0F);
  bits ^= bits >> 31 ? UINT32_MAX : 1U << 31;
  return uint64_t{largest ? ~bits : bits} << 32 | position;
}

int64_t positionOf(uint64_t key) { return key & UINT32_MAX; }

class PickStep final : public Step {
public:
  explicit PickStep(const Site &site)
      : Step(site), op(site.layer().op),
        length(site.operand(op.is(OpKind::Nms)).shape.back()),
        count(site.result().shape.back()), rows(site.result().size() / count),
        rowsPerItem(rows / site.result().shape.front()),
        values(site.layer().outputs.size() > 1 ? site.layer().outputs[1]
                                               : noTensor) {
    scratchBytes = op.is(OpKind::NonZero)
                       ? 0
                       : length * sizeof(uint64_t) + count * sizeof(Rectangle);
  }

  Work work() const override { return {rows}; }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    auto *keys = reinterpret_cast<uint64_t *>(workspace.scratch(tile.thread));
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      int64_t *picked = workspace.tensor<int64_t>(output) + row * count;
      if (op.is(OpKind::TopK))
        rank(workspace, row, keys, picked);
      else if (op.is(OpKind::Nms))
        suppress(workspace, row, keys, picked);
      else
        listSetBits(workspace.tensor<uint8_t>(inputs[0]), picked);
    }
  }

private:
  void rank(const Workspace &workspace, int64_t row, uint64_t *keys,
            int64_t *picked) const {
    const float *from = workspace.tensor<float>(inputs[0]) + row * length;
    const bool largest = op.as<op::TopK>().largest;
    for (int64_t i = 0; i < length; ++i)
      keys[i] = makeKey(from[i], i, largest);
    if (count == 1)
      keys[0] = *std::min_element(keys, keys + length);
    else
      std::partial_sort(keys, keys + count, keys + length);
    for (int64_t i = 0; i < count; ++i) {
      picked[i] = positionOf(keys[i]);
      if (values != noTensor)
        workspace.tensor<float>(values)[row * count + i] = from[picked[i]];
    }
  }

  /// The candidates lie in a heap, since few of them may be needed.
  void suppress(const Workspace &workspace, int64_t row, uint64_t *keys,
                int64_t *picked) const {
    const float *corners =
        workspace.tensor<float>(inputs[0]) + row / rowsPerItem * length * 4;
    const float *scores = workspace.tensor<float>(inputs[1]) + row * length;
    const float overlap = workspace.tensor<float>(inputs[2])[0],
                least = workspace.tensor<float>(inputs[2])[1];
    auto *kept = reinterpret_cast<Rectangle *>(keys + length);
    uint64_t *end = keys;
    for (int64_t i = 0; i < length; ++i)
      if (scores[i] > least)
        *end++ = ~makeKey(scores[i], i, true);
    std::make_heap(keys, end);
    int64_t found = 0;
    while (end != keys && found < count) {
      std::pop_heap(keys, end--);
      const int64_t position = positionOf(~*end);
      const Rectangle box(corners + 4 * position);
      if (std::any_of(kept, kept + found, [&](const Rectangle &better) {
            return better.covers(box, overlap);
          }))
        continue;
      std::construct_at(kept + found, box);
      picked[found++] = position;
    }
    std::fill(picked + found, picked + count, -1);
  }

  void listSetBits(const uint8_t *bits, int64_t *picked) const {
    int64_t found = 0;
    for (int64_t i = 0; i < length; ++i) {
      picked[found] = i;
      found += bits[i] != 0;
    }
    std::fill(picked + found, picked + length, 0);
    picked[length] = found;
  }

  Op op;
  int64_t length, count, rows, rowsPerItem;
  TensorId values;
};

bool picks(const Site &site) {
  return isOp<OpKind::Nms, OpKind::NonZero>(site) ||
         (isOp<OpKind::TopK>(site) && site.operand(0).type == ElementType::F32);
}

} // namespace

const Variant pickVariant = {
    .name = "pick", .applies = picks, .bind = bindAs<PickStep>};

} // namespace tune::rt
