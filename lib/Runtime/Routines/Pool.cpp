//===- Pool.cpp - Max and average pooling ---------------------------------===//

#include "Routines/ImageStep.h"
#include "Routines/Kernels.h"
#include "Routines/Requantize.h"

namespace tune::rt {
namespace {

Pool poolOf(const Site &site) {
  return *readPool(site.operand(0).shape, site.layer().attributes);
}

class PoolStep final : public ImageStep {
public:
  PoolStep(const Site &site, const Parameters &parameters)
      : ImageStep(site, poolOf(site).window, parameters, Split::Rows),
        pool(poolOf(site)),
        steps(stepOf(site.operand(0)) / stepOf(site.result())),
        kernel(pool.isMax ? kernelsFor(site.target.isa).windowMax
                          : kernelsFor(site.target.isa).windowSum),
        shape{.reads = elementOf(site.operand(0)),
              .rowStride = window.x.input * window.inputChannels,
              .channels = window.inputChannels,
              .zeroPoint = site.operand(0).quantization.zeroPoint,
              .stage = outputStageOf(site)} {}

private:
  void computeBand(const Band &band) const override {
    const WindowAxis &y = window.y, &x = window.x;
    int64_t pixelBytes = inputRowBytes / x.input;
    int64_t outputPixelBytes = outputRowBytes / x.output;
    WindowArgs args = shape;
    args.output = band.output;
    for (int64_t row = band.begin; row < band.end; ++row) {
      int64_t top = std::max<int64_t>(y.start(row), 0);
      args.rows = std::min(y.start(row) + y.taps, y.input) - top;
      const char *from =
          band.input + (top - band.firstInputRow) * inputRowBytes;
      for (int64_t column = 0; column < x.output; ++column) {
        int64_t left = std::max<int64_t>(x.start(column), 0);
        args.columns = std::min(x.start(column) + x.taps, x.input) - left;
        args.input = from + left * pixelBytes;
        if (!pool.isMax)
          args.multiplier =
              static_cast<float>(steps / pool.divisor(row, column));
        kernel(args);
        args.output += outputPixelBytes;
      }
    }
  }

  Pool pool;
  /// Of the result, in one step of the input.
  double steps;
  void (*kernel)(const WindowArgs &);
  /// The arguments that are the same for every pixel.
  WindowArgs shape;
};

bool applies(const Site &site) {
  if (site.layer().op != "pool")
    return false;
  Pool pool = poolOf(site);
  return pool.isMax || sumsFit(site, pool.window.y.taps * pool.window.x.taps);
}

} // namespace

std::unique_ptr<ImageStep> createPoolStep(const Site &site,
                                          const Parameters &parameters) {
  return std::make_unique<PoolStep>(site, parameters);
}

const Variant poolVariant = {.name = "window",
                             .applies = applies,
                             .create = createAs<PoolStep>,
                             .candidates = splitsAlone};

} // namespace tune::rt
