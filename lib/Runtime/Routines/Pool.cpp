//===- Pool.cpp - Max and average pooling ---------------------------------===//

#include "Routines/ImageStep.h"
#include "Routines/Requantize.h"

namespace tune::rt {
namespace {

Pool poolOf(const Site &site) {
  return *readPool(site.layer().op.as<op::Pool>(), site.operand(0).shape);
}

class PoolStep final : public ImageStep {
public:
  explicit PoolStep(const Site &site)
      : ImageStep(site, poolOf(site).window), pool(poolOf(site)),
        steps(stepOf(site.operand(0)) / stepOf(site.result())),
        shape{.reads = elementOf(site.operand(0)),
              .rowStride = window.x.input * window.inputChannels,
              .channels = window.inputChannels,
              .zeroPoint = site.operand(0).quantization.zeroPoint,
              .stage = outputStageOf(site)} {
    const WindowAxis &x = window.x;
    int64_t width = std::max(x.extent(x.output), x.padBefore + x.input);
    scratchBytes =
        pool.isMax ? width * (inputRowBytes / x.input) + readSlack : 0;
  }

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
      if (pool.isMax) {
        kernels.maxRow({args.reads, from, args.rows, x.input, pixelBytes,
                        x.taps, x.stride, x.padBefore, x.output, band.scratch,
                        band.output + (row - band.begin) * outputRowBytes});
        continue;
      }
      for (int64_t column = 0; column < x.output; ++column) {
        int64_t left = std::max<int64_t>(x.start(column), 0);
        args.columns = std::min(x.start(column) + x.taps, x.input) - left;
        args.input = from + left * pixelBytes;
        args.multiplier = static_cast<float>(steps / pool.divisor(row, column));
        kernels.windowSum(args);
        args.output += outputPixelBytes;
      }
    }
  }

  Pool pool;
  /// Of the result, in one step of the input.
  double steps;
  /// The arguments that are the same for every pixel.
  WindowArgs shape;
};

bool poolApplies(const Site &site) {
  if (!site.layer().op.is(OpKind::Pool))
    return false;
  Pool pool = poolOf(site);
  const WindowAxis &x = pool.window.x;
  // The kernel for a maximum fills in a row's padding, and reads all of it.
  constexpr int64_t harmlessPadding = 64;
  return pool.isMax ? x.padBefore + x.padAfter <= 2 * x.input + harmlessPadding
                    : sumsFit(site, pool.window.y.taps * x.taps);
}

} // namespace

std::unique_ptr<ImageStep> bindPool(const Site &site) {
  return std::make_unique<PoolStep>(site);
}

const Variant poolVariant = {
    .name = "window", .applies = poolApplies, .bind = bindAs<PoolStep>};

} // namespace tune::rt
