//===- NpyHeader.cpp - The header of a NumPy array ------------------------===//
//
// After the magic string come two bytes of version, the length of the text, and
// the text: a Python dictionary of 'descr', 'fortran_order' and 'shape'.
//
//===----------------------------------------------------------------------===//

#include "NpyHeader.h"

#include "tune/Support/Limits.h"

#include <algorithm>
#include <charconv>
#include <set>

namespace tune::data {
namespace {

class DictionaryParser {
public:
  explicit DictionaryParser(std::string_view text) : rest(text) {}

  bool parse(NpyHeader &header) {
    if (!take("{"))
      return false;
    std::set<std::string_view> keys;
    while (!take("}")) {
      std::optional<std::string_view> key = takeString();
      if (!key || !take(":") || !parseValue(*key, header))
        return false;
      keys.insert(*key);
      take(",");
    }
    return keys.size() == 3;
  }

private:
  bool parseValue(std::string_view key, NpyHeader &header) {
    if (key == "descr")
      return parseType(header.type);
    if (key == "shape")
      return parseShape(header.shape);
    header.fortranOrder = take("True");
    return key == "fortran_order" && (header.fortranOrder || take("False"));
  }

  bool parseType(StoredType &type) {
    if (std::optional<std::string_view> text = takeString()) {
      type = parseStoredType(*text);
      return true;
    }
    // A list of fields. It is an error only if the array gets used.
    type = {.name = "structured"};
    if (!take("["))
      return false;
    for (int depth = 1; depth > 0;) {
      if (take("["))
        ++depth;
      else if (take("]"))
        --depth;
      else if (rest.empty())
        return false;
      else if (!takeString())
        rest.remove_prefix(1);
    }
    return true;
  }

  bool parseShape(rt::Shape &shape) {
    shape.clear();
    if (!take("("))
      return false;
    while (!take(")")) {
      auto [end, error] = std::from_chars(
          rest.data(), rest.data() + rest.size(), shape.emplace_back());
      if (error != std::errc())
        return false;
      rest.remove_prefix(end - rest.data());
      take("L"); // Python 2 marks long integers.
      take(",");
    }
    return true;
  }

  std::optional<std::string_view> takeString() {
    skipSpace();
    if (!rest.starts_with('\'') && !rest.starts_with('"'))
      return std::nullopt;
    size_t end = rest.find(rest.front(), 1);
    if (end == std::string_view::npos)
      return std::nullopt;
    std::string_view text = rest.substr(1, end - 1);
    rest.remove_prefix(end + 1);
    return text;
  }

  bool take(std::string_view token) {
    skipSpace();
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void skipSpace() {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\n"), rest.size()));
  }

  std::string_view rest;
};

} // namespace

std::optional<int64_t> arrayBytes(const rt::Shape &shape, size_t elementSize) {
  // Zeros are passed over, so that no product of dimensions can overflow later.
  int64_t bytes = elementSize;
  for (int64_t size : shape)
    if (size < 0 || (size > 0 && __builtin_mul_overflow(bytes, size, &bytes)))
      return std::nullopt;
  return std::ranges::count(shape, 0) != 0 ? 0 : bytes;
}

Result<NpyHeader> readNpyHeader(ByteStream &stream) {
  std::string start(npyMagic.size() + 2, '\0');
  TUNE_TRY(stream.read(0, start));
  if (!start.starts_with(npyMagic))
    return makeError("is not in NumPy's format");
  int version = static_cast<uint8_t>(start[npyMagic.size()]);
  if (version < 1 || version > 3)
    return makeError("has NumPy format version ", version, ", expected 1 to 3");

  uint32_t length = 0;
  std::span lengthBytes(reinterpret_cast<char *>(&length),
                        version == 1 ? 2 : 4);
  TUNE_TRY(stream.read(start.size(), lengthBytes));
  if (length > limits::maxNpyHeaderBytes)
    return makeError("has a malformed header of ", length,
                     " bytes, expected at most ", limits::maxNpyHeaderBytes);
  std::string text(length, '\0');
  TUNE_TRY(stream.read(start.size() + lengthBytes.size(), text));

  NpyHeader header;
  header.dataOffset = start.size() + lengthBytes.size() + length;
  if (!DictionaryParser(text).parse(header))
    return makeError("has a malformed header");
  if (header.shape.size() > limits::maxArrayRank)
    return makeError("has ", header.shape.size(), " axes, expected at most ",
                     limits::maxArrayRank);
  std::optional<int64_t> expected =
      arrayBytes(header.shape, std::max<size_t>(header.type.size, 1));
  if (!expected)
    return makeError("has the impossible shape ",
                     rt::formatShape(header.shape));
  int64_t found = stream.size() - header.dataOffset;
  if (header.type.kind != StoredType::Kind::Unsupported && found != *expected)
    return makeError(found < *expected ? "is truncated: it " : "", "has ",
                     found, " bytes of data, expected ", *expected, " for ",
                     rt::formatShape(header.shape), " ", header.type.name);
  return header;
}

std::string formatNpyHeader(rt::ElementType type, const rt::Shape &shape) {
  std::string text = concat("{'descr': '", numpyTypeString(type),
                            "', 'fortran_order': False, 'shape': (");
  for (int64_t size : shape)
    text += concat(size, ",");
  text += ")}";
  // The format asks for elements that start at a multiple of 64 bytes.
  while ((npyMagic.size() + 4 + text.size() + 1) % 64 != 0)
    text += ' ';
  text += '\n';
  std::string versionAndLength = {1, 0, static_cast<char>(text.size()),
                                  static_cast<char>(text.size() >> 8)};
  return concat(npyMagic, versionAndLength, text);
}

} // namespace tune::data
