//===- FiguresAttr.cpp - Measured errors in the IR ------------------------===//

#include "tune/Bridge/FiguresAttr.h"

using namespace mlir;
using namespace tune;

std::vector<FiguresAttr::Fields>
tune::encodeFigures(ArrayRef<solver::Figures> outputs) {
  auto split = [](const std::optional<solver::Estimate> &estimate, auto &value,
                  std::vector<double> &interval) {
    if (!estimate)
      return;
    value = estimate->value;
    interval = {estimate->low, estimate->high};
  };
  std::vector<FiguresAttr::Fields> list;
  for (const solver::Figures &figures : outputs) {
    FiguresAttr::Fields own{.name = figures.name,
                            .cosine = figures.cosine,
                            .meanAbsoluteError = figures.meanAbsoluteError,
                            .parts = encodeFigures(figures.parts)};
    split(figures.sqnr, own.sqnr, own.sqnrInterval);
    split(figures.klDivergence, own.kl, own.klInterval);
    split(figures.variationSqnr, own.variationSqnr, own.variationSqnrInterval);
    split(figures.top1Agreement, own.top1Agreement, own.top1AgreementInterval);
    if (const auto &accuracy = figures.accuracy) {
      own.accuracy = {accuracy->labels, accuracy->reference, accuracy->actual};
      split(accuracy->drop, own.accuracy->drop, own.accuracy->dropInterval);
    }
    list.push_back(std::move(own));
  }
  return list;
}

std::vector<solver::Figures>
tune::decodeFigures(ArrayRef<FiguresAttr::Fields> outputs) {
  auto join = [](std::optional<double> value, ArrayRef<double> ends) {
    return value && !ends.empty()
               ? std::optional(solver::Estimate{*value, ends[0], ends[1]})
               : std::nullopt;
  };
  std::vector<solver::Figures> list;
  for (const FiguresAttr::Fields &own : outputs) {
    list.push_back({own.name, *join(own.sqnr, own.sqnrInterval), own.cosine,
                    own.meanAbsoluteError,
                    join(own.top1Agreement, own.top1AgreementInterval),
                    std::nullopt, decodeFigures(own.parts),
                    join(own.variationSqnr, own.variationSqnrInterval),
                    join(own.kl, own.klInterval)});
    if (const auto &accuracy = own.accuracy)
      list.back().accuracy = {accuracy->labels, accuracy->reference,
                              accuracy->tuned,
                              *join(accuracy->drop, accuracy->dropInterval)};
  }
  return list;
}
