//===- CustomOptions.cpp - The options of a custom op ---------------------===//

#include "CustomOptions.h"

#include <bit>
#include <cstring>

namespace tune::tflite {
namespace {

/// FlexBuffers' numbers for them.
enum Type : uint8_t {
  Int = 1,
  Unsigned = 2,
  Float = 3,
  IndirectInt = 6,
  IndirectFloat = 8,
  Map = 9,
  Boolean = 26
};

/// A read out of bounds gives 0, and marks the buffer as damaged. So a position
/// may wrap around.
struct Reader {
  std::string_view bytes;
  bool isDamaged = false;

  uint64_t read(uint64_t position, uint64_t width) {
    uint64_t bits = 0;
    if (std::has_single_bit(width) && width <= 8 && position < bytes.size() &&
        width <= bytes.size() - position)
      std::memcpy(&bits, bytes.data() + position, width);
    else
      isDamaged = true;
    return bits;
  }

  /// Offsets count backwards from where they are stored.
  uint64_t follow(uint64_t position, uint64_t width) {
    return position - read(position, width);
  }

  bool hasKey(uint64_t position, std::string_view key) {
    for (char letter : key)
      if (read(position++, 1) != static_cast<uint8_t>(letter))
        return false;
    return read(position, 1) == 0;
  }

  /// `tag` holds a type, and the width of what an offset leads to.
  std::optional<double> readNumber(uint64_t position, uint64_t width,
                                   uint64_t tag) {
    uint64_t type = tag >> 2;
    if (type >= IndirectInt && type <= IndirectFloat) {
      position = follow(position, width);
      width = 1U << (tag & 3);
      type -= IndirectInt - Int;
    }
    const uint64_t bits = read(position, width), unused = 64 - 8 * width;
    if (type == Int)
      return static_cast<double>(static_cast<int64_t>(bits << unused) >>
                                 unused);
    if (type == Unsigned || type == Boolean)
      return static_cast<double>(bits);
    if (type != Float || width < 4)
      return std::nullopt;
    return width == 8 ? std::bit_cast<double>(bits)
                      : std::bit_cast<float>(static_cast<uint32_t>(bits));
  }
};

} // namespace

Result<std::optional<double>> findCustomOption(std::string_view flexBuffer,
                                               std::string_view key) {
  // The buffer ends with the root's offset, its tag and the offset's width.
  Reader reader{flexBuffer};
  const uint64_t end = flexBuffer.size();
  const uint64_t rootWidth = reader.read(end - 1, 1),
                 tag = reader.read(end - 2, 1);
  const uint64_t values = reader.follow(end - 2 - rootWidth, rootWidth),
                 width = 1U << (tag & 3);
  // Before a map's values come the offset of its keys, their width and their
  // count. After them come their tags.
  const uint64_t keys = reader.follow(values - 3 * width, width),
                 keyWidth = reader.read(values - 2 * width, width),
                 count = reader.read(values - width, width);
  reader.isDamaged |= tag >> 2 != Map;
  std::optional<double> number;
  for (uint64_t i = 0; i < count && !number && !reader.isDamaged; ++i) {
    if (!reader.hasKey(reader.follow(keys + i * keyWidth, keyWidth), key))
      continue;
    number = reader.readNumber(values + i * width, width,
                               reader.read(values + count * width + i, 1));
    if (!number && !reader.isDamaged)
      return makeError("option '", key, "' is not a number");
  }
  if (reader.isDamaged)
    return makeError("its options are damaged, expected a FlexBuffer map");
  return number;
}

} // namespace tune::tflite
