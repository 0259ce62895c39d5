//===- Curve.cpp - Time against error, for reports ------------------------===//

#include "Curve.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {

Result<std::vector<SearchPoint>> estimateCurve(const SearchProblem &problem,
                                               const Sensitivity &sensitivity,
                                               const Precisions &fastest,
                                               const SearchPoint &measured) {
  constexpr int mostPoints = 24;
  constexpr double stepDecibels = 1.5;
  const rt::Graph &graph = problem.leadGraph();
  std::vector<NoiseModel> noises;
  noises.reserve(sensitivity.quantities.size());
  for (const auto &[quantity, model] : sensitivity.quantities)
    noises.push_back(model);
  const std::vector<NoiseModel> &followed =
      measured.kl ? sensitivity.divergences : noises;
  auto findWorst = [&](std::span<const NoiseModel> models,
                       const Precisions &precisions) {
    std::vector<Storage> storage =
        planStorage(graph, precisions, {}, problem.lead().inputs.target);
    double worst = 0;
    for (const NoiseModel &model : models)
      worst = std::max(worst, model.ofPlan(precisions, storage));
    return worst;
  };
  const double shift =
      std::isfinite(measured.sqnr)
          ? measured.sqnr + 10 * std::log10(findWorst(noises, fastest))
          : 0;
  const double first = findWorst(followed, fastest);
  double noise = first;
  std::vector<SearchPoint> points;
  while (noise > 0 && std::ssize(points) < mostPoints) {
    std::vector<NoiseModel> limits;
    for (const NoiseModel &model : followed)
      limits.emplace_back(graph).add(model,
                                     std::pow(10, stepDecibels / 10) / noise);
    auto next = findFastestWithin(graph, problem.lead().candidates,
                                  problem.lead().profile, limits, 0);
    TUNE_TRY(next);
    if (!*next)
      break;
    const Precisions &precisions = (*next)->precisions;
    noise = findWorst(followed, precisions);
    points.push_back({(*next)->nanoseconds,
                      shift - 10 * std::log10(findWorst(noises, precisions))});
    if (measured.kl)
      points.back().kl =
          std::isfinite(*measured.kl) ? *measured.kl * noise / first : noise;
  }
  return points;
}

} // namespace tune::tuning
