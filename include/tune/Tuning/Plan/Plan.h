//===- Plan.h - A float graph at given precisions ---------------*- C++ -*-===//
//
// The passes and every trial quantize through these functions, so what is
// measured is what is deployed.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_PLAN_PLAN_H
#define TUNE_TUNING_PLAN_PLAN_H

#include "tune/Quant/Parameters.h"
#include "tune/Quant/TransformLayer.h"
#include "tune/Tuning/Plan/Source.h"
#include "tune/Tuning/Plan/Storage.h"

namespace tune::tuning {

using quantization::Granularity;

/// What quantizing a graph takes besides precisions. All but `ranges` may be
/// empty.
struct PlanInputs {
  Ranges ranges;
  Sources sources;
  /// One for each layer.
  std::vector<Granularity> granularities;
  /// Where there is one, it takes the place of the range for i16.
  Ranges wideRanges;
  /// See quantization::largestWeight().
  int weightBits = 8;
  /// By a layer's name, what it does to its input if its precision scales rows.
  std::map<std::string, InputTransform> transforms;
  /// By a layer's name, and whether it has taken its transform.
  std::map<std::pair<std::string, bool>, quantization::Rounding> roundings;
  /// By a layer's name, the mean square of each of its inputs after the
  /// transform.
  std::map<std::string, std::vector<float>> importances;
  /// The runtime whose rules the plan follows.
  ExportTarget target = ExportTarget::None;
};

/// Quantizes layer number `index` of a float graph, which is `layer` in `plan`,
/// as `inputs` say. See quantization::quantizeLayer().
Status quantizeInPlan(rt::Graph &plan, rt::Layer &layer, size_t index,
                      rt::Precision precision, const PlanInputs &inputs);

/// For each of `integerTypes`, one entry for each tensor.
using Parameters = std::map<rt::ElementType, std::vector<rt::Quantization>>;

/// The parameters of each computed tensor that has a range, or that an integer
/// layer writes with its input's; empty for the others. What a concat alone
/// reads takes the concat's parameters, which spares it a second rounding.
Parameters chooseParameters(const rt::Graph &floats,
                            std::span<const rt::Precision> precisions,
                            const PlanInputs &inputs);

/// A float graph with its layers quantized and its conversions added, to run on
/// default routines. Tensors keep their numbers, in the type that their writers
/// store. Integer constants and converted copies come after them.
Result<rt::Graph> buildPlan(const rt::Graph &floats,
                            std::span<const rt::Precision> precisions,
                            const PlanInputs &inputs);
/// The same with parameters that need not follow from the ranges.
Result<rt::Graph> buildPlan(const rt::Graph &floats,
                            std::span<const rt::Precision> precisions,
                            const PlanInputs &inputs,
                            const Parameters &parameters);

/// `precision` wherever it exists and does no known harm, and else f32.
Result<std::vector<rt::Precision>>
choosePlainPrecisions(const rt::Graph &floats, const PlanInputs &inputs,
                      rt::Precision precision = rt::Precision::QInt8);

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_PLAN_H
