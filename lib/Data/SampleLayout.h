//===- SampleLayout.h - How an array divides into samples -------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_SAMPLELAYOUT_H
#define TUNE_LIB_DATA_SAMPLELAYOUT_H

#include "tune/Data/SampleSource.h"

namespace tune::data {

struct SampleLayout {
  /// The input's shape, with no symbolic dimension.
  rt::Shape shape;
  int64_t count = 0;
  /// The items that the last sample lacks of a whole batch.
  int64_t lacking = 0;

  rt::Shape shapeOf(int64_t sample) const;
};

/// Finds the samples for `input` in an array of shape `stored`: along an extra
/// first axis, or along the input's batch axis. Errors do not name the array.
Result<SampleLayout> findSamples(const rt::Shape &stored,
                                 const InputSpec &input);

/// The shape for `input` of an array that is one sample. It may lack a first
/// axis of size 1, or have one more.
Result<rt::Shape> findOneSample(const rt::Shape &stored,
                                const InputSpec &input);

/// The items in all batches of a reader of `inputs`, or else its samples.
int64_t countItems(const SampleReader &reader,
                   std::span<const InputSpec> inputs);

/// If there is a label for each item, repeats the last of each short batch.
std::vector<int64_t> fillLabels(std::vector<int64_t> labels,
                                const SampleReader &reader,
                                std::span<const InputSpec> inputs);

/// With "?" for a symbolic dimension.
std::string formatSymbolic(const rt::Shape &shape);

/// Grows each axis to hold `shape`, if the ranks agree.
void widen(rt::Shape &largest, const rt::Shape &shape);

} // namespace tune::data

#endif // TUNE_LIB_DATA_SAMPLELAYOUT_H
