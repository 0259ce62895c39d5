//===- NumpyFuzzer.cpp - Reads .npy and .npz files ------------------------===//
//
// A change inside an archive would stop at its checksums. So an input may also
// be names and contents in turn, each ended by `separator`, which are zipped
// here.
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include "Data/Sources.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

namespace tune::fuzz {
namespace {

constexpr std::string_view separator = "\n--\n";

std::string number(uint64_t value, size_t bytes) {
  return {reinterpret_cast<const char *>(&value), bytes};
}

std::string zip(std::string_view rest) {
  auto take = [&] {
    std::string_view part = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(rest.size(), part.size() + separator.size()));
    return part;
  };
  std::string members, directory;
  int count = 0;
  for (; !rest.empty(); ++count) {
    std::string_view name = take(), content = take();
    uLong checksum = crc32_z(0, reinterpret_cast<const Bytef *>(content.data()),
                             content.size());
    // Version 2.0; no flags, compression or date; no extra field.
    std::string fields =
        concat(number(20, 2), number(0, 8), number(checksum, 4),
               number(content.size(), 4), number(content.size(), 4),
               number(name.size(), 2), number(0, 2));
    directory += concat("PK\1\2", number(20, 2), fields, std::string(10, '\0'),
                        number(members.size(), 4), name);
    members += concat("PK\3\4", fields, name, content);
  }
  return concat(members, directory, "PK\5\6", number(0, 4), number(count, 2),
                number(count, 2), number(directory.size(), 4),
                number(members.size(), 4), number(0, 2));
}

void readSamples(const data::SampleSource &source,
                 const data::InputSpec &input) {
  constexpr int64_t maxElements = 1 << 16;
  auto opened = source.createReader({&input, 1});
  if (!opened)
    return;
  data::SampleReader &reader = **opened;
  for (int64_t sample : {reader.count() - 1, int64_t{0}}) {
    int64_t size = rt::elementCount(reader.shapes(sample)[0]);
    if (size > maxElements)
      return;
    std::vector<char> values(size * rt::elementSize(input.type));
    void *buffer = values.data();
    (void)reader.read(sample, {&buffer, 1});
  }
  if (reader.count() <= maxElements)
    (void)reader.readLabels();
}

} // namespace

void test(std::string_view bytes) {
  static const int file = memfd_create("samples", 0);
  bool isWhole = bytes.starts_with("PK") || bytes.starts_with("\x93");
  std::string content = isWhole ? std::string(bytes) : zip(bytes);
  if (ftruncate(file, 0) != 0 ||
      pwrite(file, content.data(), content.size(), 0) != std::ssize(content))
    fail("cannot write the input to a file");
  auto source = data::openNumpy(concat("/proc/self/fd/", file));
  if (!source)
    return;

  std::vector<data::StoredArray> arrays = (*source)->arrays({});
  arrays.resize(std::min<size_t>(arrays.size(), 2));
  for (const data::StoredArray &array : arrays) {
    using enum rt::ElementType;
    constexpr rt::ElementType integers[] = {U8, I8, I16, I32, I64, Bool};
    data::InputSpec input = {
        array.name,
        array.type.starts_with("float") ? F32 : integers[bytes.size() % 6],
        rt::Shape(array.shape.size(), -1)};
    // Samples lie along a batch axis, or along an axis of their own.
    readSamples(**source, input);
    if (input.shape.empty())
      continue;
    input.shape[0] = 2;
    readSamples(**source, input);
    input.shape.erase(input.shape.begin());
    readSamples(**source, input);
  }
}

std::optional<std::string> mutate(std::string_view, Random &) {
  return std::nullopt;
}

} // namespace tune::fuzz
