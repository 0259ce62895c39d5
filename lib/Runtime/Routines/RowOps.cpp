//===- RowOps.cpp - Softmax and norms, row by row -------------------------===//

#include "Routines/Kernels.h"
#include "Routines/Split.h"
#include "tune/Runtime/Geometry.h"

namespace tune::rt {
namespace {

class RowStep final : public Step {
public:
  RowStep(const Site &site, const Parameters &parameters)
      : kernels(kernelsFor(site.target.isa)), inputs(site.layer().inputs),
        output(site.layer().outputs[0]), length(site.result().shape.back()),
        rows(site.result().size() / length),
        threads(threadsFor(site, parameters)) {
    if (const auto *own = site.layer().op.getIf<op::Norm>())
      norm = *own;
  }

  void run(const Workspace &workspace) const override {
    workspace.pool.run(threads, [&](int part) {
      Share share(rows, part, threads);
      const float *from =
          workspace.tensor<float>(inputs[0]) + share.begin * length;
      float *to = workspace.tensor<float>(output) + share.begin * length;
      if (norm)
        return kernels.normalize(
            {from, to, share.size(), length, workspace.tensor<float>(inputs[1]),
             workspace.tensor<float>(inputs[2]), norm->kind == NormKind::Layer,
             norm->epsilon});
      kernels.softmax(from, to, share.size(), length);
    });
  }

private:
  const KernelTable &kernels;
  std::vector<TensorId> inputs;
  TensorId output;
  int64_t length, rows;
  int threads;
  /// None for softmax.
  std::optional<op::Norm> norm;
};

} // namespace

const Variant rowVariant = {.name = "rows",
                            .applies =
                                [](const Site &site) {
                                  return site.layer().op.is(OpKind::Softmax,
                                                            OpKind::Norm);
                                },
                            .create = createAs<RowStep>,
                            .candidates = splitsAlone};

} // namespace tune::rt
