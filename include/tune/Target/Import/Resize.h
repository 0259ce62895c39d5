//===- Resize.h - Resampling along any axes ---------------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_RESIZE_H
#define TUNE_TARGET_IMPORT_RESIZE_H

#include "tune/Target/Import/GraphBuilder.h"

namespace tune::importer {

/// The choices are those of ONNX's Resize.
struct ResizeOptions {
  enum class Filter : uint8_t { Nearest, Linear, Cubic };
  /// Where in the input an output position lies.
  enum class Coordinates : uint8_t {
    HalfPixel,
    HalfPixelSymmetric,
    /// As HalfPixel, but a sole output lies at 0.
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    /// (position + 0.5) / scale.
    TfHalfPixel,
    /// As AlignCorners, within each axis's crop.
    Crop
  };
  enum class Rounding : uint8_t {
    HalfDown,
    HalfUp,
    Floor,
    Ceil,
    /// Floor on an axis that grows, and Ceil on one that shrinks.
    ByScale
  };

  Filter filter = Filter::Nearest;
  Coordinates coordinates = Coordinates::HalfPixel;
  Rounding rounding = Rounding::HalfDown;
  float cubicCoefficient = -0.75F;
  /// Whether taps outside the input are dropped, or else repeat its edge.
  bool excludeOutside = false;
  /// Whether the filter widens on an axis that shrinks.
  bool antialias = false;
  /// What a crop gives outside the input.
  float outsideValue = 0;
};

struct ResizedAxis {
  int64_t axis = 0;
  Dim size = 1;
  /// Output positions for each input position; 0 takes it from the sizes.
  float scale = 0;
  /// As fractions of the input.
  float cropStart = 0, cropEnd = 1;
  /// In place of `scale`, an f32 scalar that is computed.
  std::optional<Value> computedScale;
};

/// Resamples distinct `axes` one by one. The result takes the name of the
/// builder's target.
Result<Value> buildResize(GraphBuilder &builder, const Value &input,
                          std::vector<ResizedAxis> axes,
                          const ResizeOptions &options);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_RESIZE_H
