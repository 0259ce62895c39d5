//===- Scatter.cpp - Updates of whole rows --------------------------------===//

#include "Routines/Indices.h"
#include "Routines/Variants.h"

#include <algorithm>
#include <cmath>

namespace tune::rt {
namespace {

template <typename Combine>
void combineRow(const float *__restrict from, float *__restrict to,
                int64_t count, Combine combine) {
  for (int64_t i = 0; i < count; ++i)
    to[i] = combine(to[i], from[i]);
}

class ScatterStep final : public Step {
public:
  explicit ScatterStep(const Site &site)
      : Step(site), kind(site.layer().op.as<op::Scatter>().kind),
        view(site.operand(0).shape, *site.layer().op.axis()),
        indices(site, view.size) {}

  Work work() const override { return {view.outer}; }

  bool start(const Workspace &workspace) const override {
    return indices.check(workspace);
  }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    const int64_t rowBytes = view.inner * static_cast<int64_t>(outputBytes);
    for (int64_t i = tile.rows.begin; i < tile.rows.end; ++i) {
      char *rows = workspace.tensor<char>(output) + i * view.size * rowBytes;
      const char *updates =
          workspace.tensor<char>(inputs[2]) + i * indices.count * rowBytes;
      std::copy_n(workspace.tensor<char>(inputs[0]) + i * view.size * rowBytes,
                  view.size * rowBytes, rows);
      for (int64_t at = 0; at < indices.count; ++at)
        update(updates + at * rowBytes,
               rows + indices.at(workspace, at) * rowBytes);
    }
  }

private:
  void update(const char *row, char *target) const {
    const auto *from = reinterpret_cast<const float *>(row);
    auto *to = reinterpret_cast<float *>(target);
    switch (kind) {
    case ScatterKind::Add:
      return combineRow(from, to, view.inner, std::plus());
    case ScatterKind::Mul:
      return combineRow(from, to, view.inner, std::multiplies());
    case ScatterKind::Min:
      return combineRow(from, to, view.inner, [](float total, float value) {
        return value < total || std::isnan(value) ? value : total;
      });
    case ScatterKind::Max:
      return combineRow(from, to, view.inner, [](float total, float value) {
        return value > total || std::isnan(value) ? value : total;
      });
    case ScatterKind::Replace:
      std::copy_n(row, view.inner * outputBytes, target);
    }
  }

  ScatterKind kind;
  AxisView view;
  Indices indices;
};

/// The indices vary along the axis alone.
bool scattersRows(const Site &site) {
  if (!isOp<OpKind::Scatter>(site))
    return false;
  const Op &op = site.layer().op;
  const Shape &updates = site.operand(2).shape;
  Shape column(updates.size(), 1);
  column[*op.axis()] = updates[*op.axis()];
  return site.operand(1).shape == column &&
         (op.is(ScatterKind::Replace) ||
          site.result().type == ElementType::F32);
}

} // namespace

const Variant scatterVariant = {
    .name = "scatter", .applies = scattersRows, .bind = bindAs<ScatterStep>};

} // namespace tune::rt
