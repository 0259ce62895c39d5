//===- View.cpp - A reshape or slice that moves no data -------------------===//

#include "Routines/Variants.h"
#include "tune/Runtime/Geometry.h"

#include <cstring>

namespace tune::rt {
namespace {

/// The element at which the result starts, if it is one run of the operand.
std::optional<int64_t> findStart(const Site &site) {
  if (site.layer().op.is(OpKind::Reshape))
    return 0;
  if (!site.layer().op.is(OpKind::Slice))
    return std::nullopt;
  const Shape &from = site.operand(0).shape, &to = site.result().shape;
  const auto &slice = site.layer().op.as<op::Slice>();
  int64_t start = 0, stride = 1, length = 1;
  for (size_t axis = from.size(); axis-- > 0;) {
    if (to[axis] > 1 && (slice.steps[axis] != 1 || length != stride))
      return std::nullopt;
    start += slice.starts[axis] * stride;
    stride *= from[axis];
    length *= to[axis];
  }
  return start;
}

class ViewStep final : public Step {
public:
  explicit ViewStep(const Site &site)
      : Step(site), bytes(site.result().byteSize()) {
    viewOffset = *findStart(site) * outputBytes;
  }

  void compute(const Workspace &workspace, const Tile &tile) const override {
    // A model's output is the caller's buffer, which it may not have shared.
    const std::byte *from = workspace.tensor(inputs[0]) + *viewOffset;
    if (workspace.tensor(output) != from)
      std::memcpy(workspace.tensor(output), from, bytes);
  }

private:
  size_t bytes;
};

} // namespace

const Variant viewVariant = {
    .name = "view",
    .applies = [](const Site &site) { return findStart(site).has_value(); },
    .bind = bindAs<ViewStep>,
    .mostSplit = Split::None};

} // namespace tune::rt
