//===- ShortFloat.cpp - float16 and bfloat16 ------------------------------===//

#include "tune/Runtime/ShortFloat.h"

namespace tune::rt {

void widenFloats(ElementType type, std::span<const uint16_t> from, float *to) {
  if (type == ElementType::F16)
    std::ranges::transform(from, to, widenF16);
  else
    std::ranges::transform(from, to, widenBF16);
}

void narrowFloats(ElementType type, std::span<const float> from, uint16_t *to) {
  if (type == ElementType::F16)
    std::ranges::transform(from, to, narrowF16);
  else
    std::ranges::transform(from, to, narrowBF16);
}

} // namespace tune::rt
