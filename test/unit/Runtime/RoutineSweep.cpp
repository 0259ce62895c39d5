//===- RoutineSweep.cpp - The precisions that each sweep takes ------------===//

#include "RoutineSweep.h"

namespace tune::rt::test {
namespace {

std::string nameOf(const testing::TestParamInfo<Precision> &info) {
  std::string_view name = toString(info.param);
  return std::string(name.substr(name.find(':') + 1));
}

INSTANTIATE_TEST_SUITE_P(, FloatRoutines, testing::Values(Precision::F32));
INSTANTIATE_TEST_SUITE_P(, DynamicRoutines,
                         testing::Values(Precision::QInt8Dyn,
                                         Precision::QInt16Dyn),
                         nameOf);
INSTANTIATE_TEST_SUITE_P(, BlockRoutines,
                         testing::Values(Precision::QInt4Dyn,
                                         Precision::QInt5Dyn,
                                         Precision::QInt6Dyn,
                                         Precision::QInt8x32Dyn),
                         nameOf);
INSTANTIATE_TEST_SUITE_P(, NarrowRoutines, testing::ValuesIn(staticPrecisions),
                         nameOf);
INSTANTIATE_TEST_SUITE_P(, WideRoutines,
                         testing::Values(Precision::QInt16x8,
                                         Precision::QInt16),
                         nameOf);
INSTANTIATE_TEST_SUITE_P(, Routines,
                         testing::Values(Precision::F32, Precision::QInt8,
                                         Precision::QInt16x8,
                                         Precision::QInt16),
                         nameOf);

} // namespace
} // namespace tune::rt::test
