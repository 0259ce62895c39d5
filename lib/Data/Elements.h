//===- Elements.h - Stored element types and their conversion ---*- C++ -*-===//

#ifndef TUNE_LIB_DATA_ELEMENTS_H
#define TUNE_LIB_DATA_ELEMENTS_H

#include "tune/Runtime/Tensor.h"
#include "tune/Support/Result.h"

namespace tune::data {

struct StoredType {
  enum class Kind { Bool, Signed, Unsigned, Float, Unsupported };

  Kind kind = Kind::Unsupported;
  size_t size = 0;
  bool bigEndian = false;
  /// Such as "float64" or "object".
  std::string name;
};

/// Reads a NumPy type string such as "<f4".
StoredType parseStoredType(std::string_view text);
/// The NumPy type string of a runtime type.
std::string_view numpyTypeString(rt::ElementType type);

/// Refuses to turn integers into floats or the reverse, which nearly always
/// means that some preprocessing was left out.
Status checkConvertible(const StoredType &from, rt::ElementType to);

/// Converts all elements in `bytes`, of a supported type, or names a value that
/// `to` cannot hold. Floats become integers only if they are whole.
Status convertElements(const StoredType &from, std::span<const char> bytes,
                       rt::ElementType to, void *result);

inline bool isFloat(rt::ElementType type) {
  using enum rt::ElementType;
  return type == F32 || type == F64 || type == F16 || type == BF16;
}

inline Status convertFloats(std::span<const float> values, rt::ElementType to,
                            void *result) {
  return convertElements(
      parseStoredType("f4"),
      {reinterpret_cast<const char *>(values.data()), values.size_bytes()}, to,
      result);
}

} // namespace tune::data

#endif // TUNE_LIB_DATA_ELEMENTS_H
