//===- NpyHeader.h - The header of a NumPy array ----------------*- C++ -*-===//

#ifndef TUNE_LIB_DATA_NPYHEADER_H
#define TUNE_LIB_DATA_NPYHEADER_H

#include "ByteStream.h"
#include "Elements.h"

namespace tune::data {

constexpr std::string_view npyMagic = "\x93NUMPY";

struct NpyHeader {
  StoredType type;
  rt::Shape shape;
  bool fortranOrder = false;
  uint64_t dataOffset = 0;
};

/// Also checks, for a supported type, that the data has the declared size.
Result<NpyHeader> readNpyHeader(ByteStream &stream);

/// What comes before the elements of a row-major array.
std::string formatNpyHeader(rt::ElementType type, const rt::Shape &shape);

/// Nothing if a dimension is negative or the size passes 63 bits.
std::optional<int64_t> arrayBytes(const rt::Shape &shape, size_t elementSize);

} // namespace tune::data

#endif // TUNE_LIB_DATA_NPYHEADER_H
