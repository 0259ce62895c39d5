//===- PortValues.h - Real values at quantized and 16-bit ports -*- C++ -*-===//

#ifndef TUNE_DATA_PORTVALUES_H
#define TUNE_DATA_PORTVALUES_H

#include "tune/Data/SampleSource.h"

namespace tune::data {

/// Whether `port` holds real values in another type than f32.
bool isEncoded(const rt::Tensor &port);

/// The real values of `count` elements of a port that is encoded.
void decodeValues(const rt::Tensor &port, const void *stored, int64_t count,
                  float *reals);

/// The reverse, rounded as the runtime's conversions do. Integers saturate. A
/// NaN for them, or a finite value too large for a 16-bit float, is an error.
Status encodeValues(const rt::Tensor &port, std::span<const float> reals,
                    void *stored);

/// A reader for inputs that are deployed in the types and with the parameters
/// of `ports`. The type of each of `inputs` is its port's, or f32 if that is
/// encoded. Samples for such a port are real values if they are floats, and the
/// port's own if they have its type. Other integers are refused. Where a source
/// has no types, the size decides. `notes` gets a line for each quantized input
/// whose samples are not taken as real values.
Result<std::unique_ptr<SampleReader>>
createPortReader(const SampleSource &source, std::span<const InputSpec> inputs,
                 std::span<const rt::Tensor> ports,
                 std::vector<std::string> *notes = nullptr);

} // namespace tune::data

#endif // TUNE_DATA_PORTVALUES_H
