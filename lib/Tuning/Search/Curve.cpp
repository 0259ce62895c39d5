//===- Curve.cpp - Time against error, for reports ------------------------===//

#include "Curve.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {

Result<std::vector<SearchPoint>> estimateCurve(const SearchProblem &problem,
                                               const Sensitivity &sensitivity,
                                               const Precisions &fastest,
                                               double sqnr) {
  constexpr int mostPoints = 24;
  constexpr double stepDecibels = 1.5;
  const rt::Graph &graph = problem.leadGraph();
  auto worstNoise = [&](const Precisions &precisions) {
    std::vector<Storage> storage = planStorage(graph, precisions);
    double worst = 0;
    for (const auto &[quantity, model] : sensitivity.quantities)
      worst = std::max(worst, model.ofPlan(precisions, storage));
    return worst;
  };
  double noise = worstNoise(fastest);
  const double shift = std::isfinite(sqnr) ? sqnr + 10 * std::log10(noise) : 0;

  std::vector<SearchPoint> points;
  while (noise > 0 && std::ssize(points) < mostPoints) {
    std::vector<NoiseModel> limits;
    for (const auto &[quantity, model] : sensitivity.quantities)
      limits.emplace_back(graph).add(model,
                                     std::pow(10, stepDecibels / 10) / noise);
    auto next = findFastestWithin(graph, problem.lead().candidates,
                                  problem.lead().profile, limits, 0);
    TUNE_TRY(next);
    if (!*next)
      break;
    noise = worstNoise((*next)->precisions);
    points.push_back({(*next)->nanoseconds, shift - 10 * std::log10(noise)});
  }
  return points;
}

} // namespace tune::tuning
