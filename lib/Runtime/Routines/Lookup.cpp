//===- Lookup.cpp - Gather and interpolate, a run of elements at a time ---===//

#include "Routines/Indices.h"
#include "Routines/Requantize.h"
#include "Routines/Variants.h"
#include "tune/Runtime/Blocks.h"
#include "tune/Runtime/Geometry.h"

#include <cstring>

namespace tune::rt {
namespace {

class LookupStep final : public Step {
public:
  explicit LookupStep(const Site &site)
      : Step(site), view(site.operand(0).shape, *site.layer().op.axis()),
        indices(site, view.size),
        taps(site.layer().op.is(OpKind::Interpolate) ? site.operand(1).shape[1]
                                                     : 0),
        runBytes(view.inner * outputBytes), stage(outputStageOf(site)),
        bits(site.layer().op.weightBits()) {
    if (bits != 0)
      runBytes = countWeights(view.inner, bits) * outputBytes;
    else if (site.precision().scalesRows())
      table = &site.tables->at(inputs[0]);
    else if (!taps && site.operand(1).isConstant())
      findSpans(site.operand(1));
  }

  Work work() const override { return {view.outer * positions()}; }

  bool start(const Workspace &workspace) const override {
    return !spans.empty() || indices.check(workspace);
  }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    if (!spans.empty())
      return copySpans(workspace, tile.rows);
    int64_t count = positions(), position = tile.rows.begin % count;
    const char *from = workspace.tensor<char>(inputs[0]) +
                       tile.rows.begin / count * view.size * runBytes;
    char *to = workspace.tensor<char>(output) + tile.rows.begin * runBytes;
    for (int64_t left = tile.rows.size(); left > 0; --left, to += runBytes) {
      if (taps)
        blend(workspace, reinterpret_cast<const float *>(from), position,
              reinterpret_cast<float *>(to));
      else if (bits != 0)
        widenBlocks(reinterpret_cast<const uint8_t *>(from) +
                        indices.at(workspace, position) * view.inner,
                    bits,
                    {reinterpret_cast<float *>(to), runBytes / sizeof(float)});
      else if (table)
        dequantizeRow(from, indices.at(workspace, position), to);
      else
        copyRun(from + indices.at(workspace, position) * runBytes, to);
      if (++position == count) {
        position = 0;
        from += view.size * runBytes;
      }
    }
  }

private:
  int64_t positions() const { return indices.count / (taps ? taps : 1); }

  /// Positions that follow on in the input too.
  struct Span {
    int64_t position, index, count;
  };

  /// Leaves none unless the indices are in range, and the spans long enough to
  /// pay.
  void findSpans(const Tensor &constant) {
    constexpr int64_t leastLength = 8;
    for (int64_t i = 0; i < indices.count; ++i) {
      const int64_t index = constant.type == ElementType::I32
                                ? constant.values<int32_t>()[i]
                                : constant.values<int64_t>()[i];
      if (spans.empty() || spans.back().index + spans.back().count != index)
        spans.push_back({i, index, 0});
      ++spans.back().count;
      if (index < 0 || index >= view.size ||
          std::ssize(spans) * leastLength > indices.count) {
        spans = std::vector<Span>();
        return;
      }
    }
  }

  void copySpans(const Workspace &workspace, Range rows) const {
    for (int64_t outer = rows.begin / indices.count;
         outer * indices.count < rows.end; ++outer)
      for (const Span &span : spans) {
        const int64_t start = outer * indices.count + span.position;
        const int64_t first = std::max(start, rows.begin),
                      end = std::min(start + span.count, rows.end);
        if (first < end)
          std::memcpy(workspace.tensor(output) + first * runBytes,
                      workspace.tensor(inputs[0]) +
                          (outer * view.size + span.index + first - start) *
                              runBytes,
                      (end - first) * runBytes);
      }
  }

  /// A channel shuffle moves single elements, for which a call would dominate.
  void copyRun(const char *from, char *to) const {
    if (runBytes == 1)
      *to = *from;
    else if (runBytes == 4)
      std::memcpy(to, from, 4);
    else
      std::memcpy(to, from, runBytes);
  }

  void dequantizeRow(const char *from, int64_t row, char *to) const {
    kernels.elementwise({.kind = ElementwiseArgs::Scale,
                         .reads = Element::I8,
                         .a = {.data = from + row * view.inner,
                               .zeroPoint = table->zeroPoint,
                               .multiplier = table->scale(row)},
                         .rows = 1,
                         .columns = view.inner,
                         .stage = stage,
                         .output = to});
  }

  void blend(const Workspace &workspace, const float *from, int64_t position,
             float *__restrict to) const {
    const float *coefficients = workspace.tensor<float>(inputs[2]);
    if (view.inner == 1) {
      float sum = 0;
      for (int64_t tap = position * taps; tap < (position + 1) * taps; ++tap)
        sum += coefficients[tap] * from[indices.at(workspace, tap)];
      *to = sum;
      return;
    }
    std::fill_n(to, view.inner, 0.0F);
    for (int64_t tap = position * taps; tap < (position + 1) * taps; ++tap) {
      const float *source = from + indices.at(workspace, tap) * view.inner;
      for (int64_t i = 0; i < view.inner; ++i)
        to[i] += coefficients[tap] * source[i];
    }
  }

  AxisView view;
  Indices indices;
  /// 0 for a gather.
  int64_t taps;
  int64_t runBytes;
  OutputStage stage;
  /// 0, but for a table in blocks.
  int64_t bits;
  /// Null, but for a table of i8 with f32 results.
  const Quantization *table = nullptr;
  std::vector<Span> spans;
};

} // namespace

const Variant lookupVariant = {.name = "lookup",
                               .applies =
                                   isOp<OpKind::Gather, OpKind::Interpolate>,
                               .bind = bindAs<LookupStep>};

} // namespace tune::rt
