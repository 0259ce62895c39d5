//===- Elements.cpp - Stored element types and their conversion -----------===//

#include "Elements.h"

#include "tune/Runtime/ShortFloat.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <sstream>

namespace tune::data {
namespace {

static_assert(std::endian::native == std::endian::little);

using Kind = StoredType::Kind;
using rt::ElementType;

struct Half {
  uint16_t bits;
};

template <typename T>
T decode(T value) {
  return value;
}

float decode(Half half) { return rt::widenF16(half.bits); }

template <typename To, typename From>
bool fits(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_floating_point_v<To>)
    return std::isfinite(static_cast<To>(value)) || !std::isfinite(value);
  else if constexpr (std::is_floating_point_v<From>)
    return value == std::trunc(value) && value >= From(Limits::min()) &&
           value < std::ldexp(From(1), Limits::digits);
  else
    return std::cmp_greater_equal(value, int64_t{Limits::min()}) &&
           std::cmp_less_equal(value, int64_t{Limits::max()});
}

template <typename From, typename To>
Status convert(std::span<const char> bytes, bool swap, ElementType to,
               void *result) {
  if (std::is_same_v<From, To> && !swap) {
    std::memcpy(result, bytes.data(), bytes.size());
    return {};
  }
  for (size_t i = 0; i < bytes.size() / sizeof(From); ++i) {
    std::array<char, sizeof(From)> raw;
    std::memcpy(raw.data(), &bytes[i * sizeof(From)], sizeof(From));
    if (swap)
      std::ranges::reverse(raw);
    auto value = decode(std::bit_cast<From>(raw));
    if (!fits<To>(value)) {
      std::ostringstream text;
      text << +value;
      return makeError("the value ", text.str(), " does not fit in ",
                       rt::toString(to));
    }
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers.
    static_cast<To *>(result)[i] = static_cast<To>(value);
  }
  return {};
}

template <typename From>
Status convertFrom(std::span<const char> bytes, bool swap, ElementType to,
                   void *result) {
  switch (to) {
  case ElementType::F32:
    return convert<From, float>(bytes, swap, to, result);
  case ElementType::F64:
    return convert<From, double>(bytes, swap, to, result);
  case ElementType::U8:
    return convert<From, uint8_t>(bytes, swap, to, result);
  case ElementType::I8:
    return convert<From, int8_t>(bytes, swap, to, result);
  case ElementType::I16:
    return convert<From, int16_t>(bytes, swap, to, result);
  case ElementType::I32:
    return convert<From, int32_t>(bytes, swap, to, result);
  case ElementType::I64:
    return convert<From, int64_t>(bytes, swap, to, result);
  default:
    break;
  }
  return convert<From, bool>(bytes, swap, to, result);
}

struct KnownType {
  std::string_view code;
  std::string_view name;
  Kind kind;
  size_t size;
  Status (*convert)(std::span<const char>, bool, ElementType, void *);
};

constexpr KnownType knownTypes[] = {
    {"b1", "bool", Kind::Bool, 1, convertFrom<uint8_t>},
    {"i1", "int8", Kind::Signed, 1, convertFrom<int8_t>},
    {"i2", "int16", Kind::Signed, 2, convertFrom<int16_t>},
    {"i4", "int32", Kind::Signed, 4, convertFrom<int32_t>},
    {"i8", "int64", Kind::Signed, 8, convertFrom<int64_t>},
    {"u1", "uint8", Kind::Unsigned, 1, convertFrom<uint8_t>},
    {"u2", "uint16", Kind::Unsigned, 2, convertFrom<uint16_t>},
    {"u4", "uint32", Kind::Unsigned, 4, convertFrom<uint32_t>},
    {"u8", "uint64", Kind::Unsigned, 8, convertFrom<uint64_t>},
    {"f2", "float16", Kind::Float, 2, convertFrom<Half>},
    {"f4", "float32", Kind::Float, 4, convertFrom<float>},
    {"f8", "float64", Kind::Float, 8, convertFrom<double>}};

} // namespace

StoredType parseStoredType(std::string_view text) {
  std::string_view code = text;
  if (code.find_first_of("<>|=") == 0)
    code.remove_prefix(1);
  for (const KnownType &known : knownTypes)
    if (known.code == code)
      return {known.kind, known.size, text.starts_with('>'),
              std::string(known.name)};
  if (code.starts_with('O'))
    return {.name = "object"};
  if (code.find_first_of("SU") == 0)
    return {.name = "string"};
  return {.name = concat("'", text, "'")};
}

std::string_view numpyTypeString(ElementType type) {
  switch (type) {
  case ElementType::F32:
    return "<f4";
  case ElementType::F64:
    return "<f8";
  case ElementType::F16:
    return "<f2";
  case ElementType::U8:
    return "|u1";
  case ElementType::I8:
    return "|i1";
  case ElementType::I16:
    return "<i2";
  case ElementType::I32:
    return "<i4";
  case ElementType::I64:
    return "<i8";
  default:
    break;
  }
  return "|b1";
}

Status checkConvertible(const StoredType &from, ElementType to) {
  bool wantsFloat = rt::isReal(to);
  std::string_view hint;
  if (from.name == "object")
    hint = "; stack the samples into one array of numbers";
  else if (from.kind != Kind::Unsupported) {
    if ((from.kind == Kind::Float) == wantsFloat)
      return {};
    if (wantsFloat)
      hint = "; convert it to float and scale it as in training";
  }
  return makeError("has type ", from.name, ", expected ", rt::toString(to),
                   hint);
}

Status convertElements(const StoredType &from, std::span<const char> bytes,
                       ElementType to, void *result) {
  for (const KnownType &known : knownTypes)
    if (known.kind == from.kind && known.size == from.size)
      return known.convert(bytes, from.bigEndian, to, result);
  return checkConvertible(from, to);
}

} // namespace tune::data
