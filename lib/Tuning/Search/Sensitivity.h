//===- Sensitivity.h - What each layer adds to the error --------*- C++ -*-===//

#ifndef TUNE_LIB_TUNING_SEARCH_SENSITIVITY_H
#define TUNE_LIB_TUNING_SEARCH_SENSITIVITY_H

#include "tune/Tuning/Evaluation/Verification.h"
#include "tune/Tuning/Search/Search.h"

namespace tune::tuning {

/// An output, with the name of a part or an empty one for the whole.
using Quantity = std::pair<size_t, std::string>;

/// For the graph of the leading entry point.
struct Sensitivity {
  /// Noise over signal. Has every whole output.
  std::map<Quantity, NoiseModel> quantities;
  /// The same at each layer's own result.
  NoiseModel local;
  /// For each output, the square of the mean absolute error. It ranks layers
  /// otherwise than noise does if a few elements have most of that.
  std::vector<NoiseModel> absolute;
  /// For each output, its KL divergence, if that was measured.
  std::vector<NoiseModel> divergences;

  /// That of the whole output if the part is not known.
  const NoiseModel &of(const Quantity &quantity) const;
  /// The SQNR of the worst quantity, as SearchResult gives it.
  std::map<std::string, std::map<rt::Precision, double>>
  listDecibels(const rt::Graph &graph) const;
};

/// Runs each layer alone at each of its candidates, on the float model's
/// activations, and then the float layers that depend on it. `references` say
/// which parts the outputs have. With `addsSearched`, the calibration samples
/// that steer the search take the place of fitted ones.
Result<Sensitivity> measureSensitivity(const SearchProblem &problem,
                                       std::span<const Reference> references,
                                       bool addsSearched,
                                       bool measuresDivergence);

/// Only the errors at the layers' own results, which is much cheaper.
Result<NoiseModel> measureLocalNoise(const SearchProblem &problem);

} // namespace tune::tuning

#endif // TUNE_LIB_TUNING_SEARCH_SENSITIVITY_H
