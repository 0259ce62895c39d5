//===- Figures.h - What is reported of an output's error --------*- C++ -*-===//

#ifndef TUNE_SOLVER_FIGURES_H
#define TUNE_SOLVER_FIGURES_H

#include "tune/Solver/OutputError.h"

namespace tune::solver {

/// The results of an OutputError, for an output or a part of one.
struct Figures {
  std::string name;
  Estimate sqnr;
  double cosine = 1;
  double meanAbsoluteError = 0;
  std::optional<Estimate> top1Agreement;
  std::optional<Accuracy> accuracy;
  std::vector<Figures> parts;
  std::optional<Estimate> variationSqnr;
  std::optional<Estimate> klDivergence;
};

inline Figures summarize(const std::string &name, const OutputError &error) {
  Figures figures{name,
                  error.sqnrEstimate(),
                  error.cosine(),
                  error.meanAbsoluteError(),
                  error.top1Agreement(),
                  error.accuracy(),
                  {},
                  error.variationSqnr(),
                  error.klDivergence()};
  for (const OutputError::Part &part : error.parts())
    figures.parts.push_back(summarize(part.name, part.error));
  return figures;
}

} // namespace tune::solver

#endif // TUNE_SOLVER_FIGURES_H
