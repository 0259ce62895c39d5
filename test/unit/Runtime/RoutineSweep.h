//===- RoutineSweep.h - Fast routines against the reference -----*- C++ -*-===//
//
// Sizes fall below, on and above every vector width and register tile.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_TEST_UNIT_RUNTIME_ROUTINESWEEP_H
#define TUNE_TEST_UNIT_RUNTIME_ROUTINESWEEP_H

#include "GraphMaker.h"
#include "Harness.h"
#include "tune/Runtime/Ops.h"

#include <cfloat>
#include <gtest/gtest.h>
#include <numeric>

namespace tune::rt::test {

inline const Integers channelCounts = {1,  2,  3,  4,  5,  7,  8,  9,
                                       15, 16, 17, 24, 31, 32, 33, 47,
                                       48, 63, 64, 65, 80, 130};

class Routines : public testing::TestWithParam<Precision> {
protected:
  /// Checks `cases` graphs, each made by `make`.
  template <typename Make>
  void sweep(std::string_view variant, unsigned cases, const Make &make) {
    for (unsigned seed = 0; seed < cases && !HasFailure(); ++seed) {
      SCOPED_TRACE(concat("seed ", seed));
      GraphMaker maker(GetParam(), seed);
      maker.rescales = true;
      make(maker);
      Graph graph = maker.finish();
      checkRoutines(graph, randomInputs(graph, seed), variant,
                    {oddRoutine(maker, variant)}, sampleOfRuns(seed));
    }
  }

  /// Parameters that no listing would give, some of them out of range.
  Routine oddRoutine(GraphMaker &maker, std::string_view variant) {
    return {concat(toString(GetParam()), "/", variant),
            {{"rows", maker.oneOf({-1, 1, 2, 3, 5, INT64_MAX})},
             {"vectors", maker.between(0, 5)},
             {"tile", maker.between(1, 5)},
             {"split", maker.between(1, 3)},
             {"threads", maker.between(2, 4)},
             {"staged", maker.between(0, 1)},
             {"retired", 1}}};
  }

  static Attributes randomWindow(GraphMaker &maker, bool dilated) {
    auto pair = [&](const Integers &values) {
      return Integers{maker.oneOf(values), maker.oneOf(values)};
    };
    Attributes attributes = {{"strides", pair({1, 1, 2, 2, 3, 5})}};
    if (dilated && maker.chance(0.3))
      attributes["dilations"] = pair({1, 2, 3});
    if (maker.chance(0.7))
      attributes["pads"] = Integers{maker.between(0, 3), maker.between(0, 3),
                                    maker.between(0, 3), maker.between(0, 3)};
    return attributes;
  }

  static TensorId randomConv(GraphMaker &maker, int64_t groups, int64_t inputs,
                             int64_t outputs) {
    Attributes attributes = randomWindow(maker, true);
    attributes["groups"] = Integers{groups};
    Shape weights = {groups * outputs, maker.oneOf({1, 1, 2, 3, 3, 5}),
                     maker.oneOf({1, 1, 2, 3, 3, 4, 5, 7}), inputs};
    Integers dilations = attributes.contains("dilations")
                             ? std::get<Integers>(attributes["dilations"])
                             : Integers{1, 1};
    Shape image = {maker.oneOf({1, 1, 2}),
                   (weights[1] - 1) * dilations[0] + maker.between(1, 7),
                   (weights[2] - 1) * dilations[1] + maker.between(1, 11),
                   groups * inputs};
    return maker.weighted("conv", maker.input(image), weights, attributes);
  }

  static Shape randomShape(GraphMaker &maker) {
    Shape shape(maker.between(1, 4));
    for (int64_t &size : shape)
      size = maker.between(1, 5);
    shape.back() = maker.oneOf(channelCounts);
    return shape;
  }

  static void randomMatmul(GraphMaker &maker) {
    int64_t depth = maker.oneOf(channelCounts);
    Shape shape = {maker.between(1, 2), maker.between(1, 13), depth};
    shape.erase(shape.begin(), shape.begin() + maker.between(0, 2));
    maker.weighted("matmul", maker.input(shape),
                   {maker.oneOf(channelCounts), depth});
  }
};

using FloatRoutines = Routines;
using DynamicRoutines = Routines;
using BlockRoutines = Routines;
/// What has no 16-bit form.
using NarrowRoutines = Routines;
using WideRoutines = Routines;

} // namespace tune::rt::test

#endif // TUNE_TEST_UNIT_RUNTIME_ROUTINESWEEP_H
