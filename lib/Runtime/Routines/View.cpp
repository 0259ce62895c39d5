//===- View.cpp - A reshape that moves no data ----------------------------===//

#include "Routines/Variants.h"

#include <cstring>

namespace tune::rt {
namespace {

class ViewStep final : public Step {
public:
  ViewStep(const Site &site, const Parameters &)
      : input(site.layer().inputs[0]), output(site.layer().outputs[0]),
        bytes(site.result().byteSize()) {}

  bool isView() const override { return true; }

  void run(const Workspace &workspace) const override {
    // A model's output is the caller's buffer, so it cannot be shared.
    if (workspace.tensor(output) != workspace.tensor(input))
      std::memcpy(workspace.tensor(output), workspace.tensor(input), bytes);
  }

private:
  TensorId input, output;
  size_t bytes;
};

} // namespace

const Variant viewVariant = {
    .name = "view",
    .applies = [](const Site &site) { return site.layer().op == "reshape"; },
    .create = createAs<ViewStep>};

} // namespace tune::rt
