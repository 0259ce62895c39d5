//===- ExportTarget.h - What another runtime can express --------*- C++ -*-===//
//
// A plan for another runtime is built and measured by that runtime's rules, so
// its budget holds there.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TUNING_PLAN_EXPORTTARGET_H
#define TUNE_TUNING_PLAN_EXPORTTARGET_H

#include "tune/Tuning/Plan/PrecisionSet.h"

namespace tune::tuning {

struct PlanInputs;

enum class ExportTarget : uint8_t { None, LiteRt, OnnxRuntime, One };

/// Empty stands for none.
Result<ExportTarget> parseExportTarget(std::string_view name);
/// What messages call it, such as "LiteRT".
std::string_view describe(ExportTarget target);

/// Whether its files are TFLite or circle, whose ops are nearly the same.
inline bool hasTFLiteOps(ExportTarget target) {
  return target == ExportTarget::LiteRt || target == ExportTarget::One;
}

/// Whether every integer layer stores integers, also for readers of f32.
inline bool roundsEveryResult(ExportTarget target) {
  return target != ExportTarget::None;
}

/// Those of `precisions` that the target has for some op.
PrecisionSet keepExpressible(ExportTarget target, PrecisionSet precisions);

/// Why the target cannot run a layer at an integer precision that we can run it
/// at; empty if it can.
std::string findTargetObstacle(ExportTarget target, const rt::Graph &graph,
                               const rt::Layer &layer, rt::Precision precision,
                               const PlanInputs &inputs);

/// Whether the target gives an integer layer's result the parameters of its
/// input, although it computes new values.
bool sharesParameters(ExportTarget target, const rt::Graph &graph,
                      const rt::Layer &layer);

/// The parameters that the target prescribes for an op's result in u8 or i16;
/// empty if they are free.
rt::Quantization findFixedParameters(ExportTarget target, const rt::Op &op,
                                     rt::ElementType type);

/// No scale of an activation or weight is smaller in a layer whose activations
/// have this type.
float findLeastScale(ExportTarget target, rt::ElementType type);

/// Changes the ranges to those that give the fixed parameters, and no scale
/// below the least.
void fitRangesToTarget(const rt::Graph &graph, PlanInputs &inputs);

/// Whether the one window of a pool is its whole input.
bool isGlobalPool(const rt::Graph &graph, const rt::Layer &layer);

/// The pads that TFLite's SAME gives a window over an image: top, left, bottom
/// and right. `extents` include any dilation.
std::vector<int64_t> findSamePads(const rt::Shape &image,
                                  std::span<const int64_t> extents,
                                  std::span<const int64_t> strides);

/// Those of a window's `pads` that some position of it reaches.
std::vector<int64_t> findReachedPads(const rt::Shape &image,
                                     const rt::Shape &result,
                                     std::span<const int64_t> extents,
                                     std::span<const int64_t> strides,
                                     std::span<const int64_t> pads);

/// How TFLite can give a pool its padding.
enum class PoolPadding : uint8_t {
  /// By the op's own SAME, which an average does not count.
  Same,
  /// By padding the input, if at all.
  Explicit,
  /// Only by that and a factor for each position.
  Corrected
};
PoolPadding classifyPadding(const rt::Graph &graph, const rt::Layer &pool);

} // namespace tune::tuning

template <>
inline constexpr auto tune::enumNames<tune::tuning::ExportTarget> =
    tune::makeNames("", "litert", "onnxruntime", "one");

#endif // TUNE_TUNING_PLAN_EXPORTTARGET_H
