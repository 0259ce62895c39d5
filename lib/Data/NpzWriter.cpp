//===- NpzWriter.cpp - Writing NumPy archives -----------------------------===//
//
// libzip writes one member after another, but a model gives a piece of every
// output for each sample. Since all sizes are known, each piece goes straight
// to its place here, and the zip records follow once the checksums are known.
// They always take the zip64 form, so large files need no path of their own.
//
//===----------------------------------------------------------------------===//

#include "tune/Data/NpzWriter.h"

#include "NpyHeader.h"
#include "tune/Support/File.h"

#include <algorithm>
#include <set>
#include <zlib.h>

namespace tune::data {
namespace {

/// Builds a record from little-endian fields.
struct Record {
  Record &u16(uint64_t value) { return put(value, 2); }
  Record &u32(uint64_t value) { return put(value, 4); }
  Record &u64(uint64_t value) { return put(value, 8); }
  Record &text(std::string_view value) {
    bytes += value;
    return *this;
  }
  Record &put(uint64_t value, int size) {
    for (int i = 0; i < size; ++i)
      bytes += static_cast<char>(value >> (8 * i));
    return *this;
  }

  std::string bytes;
};

constexpr int zip64Version = 45;
constexpr int zip64Tag = 1;
/// In a narrow field, says that a zip64 field has the value.
constexpr uint32_t seeZip64 = 0xffffffff;

struct Member {
  std::string fileName;
  uint64_t headerOffset = 0;
  uint64_t dataOffset = 0;
  uint64_t size = 0;
  uint64_t written = 0;
  uint32_t checksum = 0;
};

/// The fields that a member's header and its directory entry share.
std::string commonFields(const Member &member, int extraBytes) {
  constexpr int utf8Names = 1 << 11, stored = 0;
  constexpr int midnight = 0, firstDayOf1980 = 1 << 5 | 1;
  Record record;
  record.u16(zip64Version).u16(utf8Names).u16(stored);
  record.u16(midnight).u16(firstDayOf1980);
  record.u32(member.checksum).u32(seeZip64).u32(seeZip64);
  return record.u16(member.fileName.size()).u16(extraBytes).bytes;
}

std::string localHeader(const Member &member) {
  Record record;
  record.text("PK\3\4").text(commonFields(member, 20)).text(member.fileName);
  return record.u16(zip64Tag).u16(16).u64(member.size).u64(member.size).bytes;
}

std::string directory(std::span<const Member> members, uint64_t offset) {
  Record record;
  for (const Member &member : members) {
    record.text("PK\1\2").u16(zip64Version).text(commonFields(member, 28));
    // No comment, disk number or attributes.
    record.u16(0).u16(0).u16(0).u32(0);
    record.u32(seeZip64).text(member.fileName).u16(zip64Tag).u16(24);
    record.u64(member.size).u64(member.size).u64(member.headerOffset);
  }
  uint64_t size = record.bytes.size(), count = members.size();
  // The zip64 end record, its locator, and the classic end record.
  record.text("PK\6\6").u64(44).u16(zip64Version).u16(zip64Version);
  record.u32(0).u32(0).u64(count).u64(count).u64(size).u64(offset);
  record.text("PK\6\7").u32(0).u64(offset + size).u32(1);
  record.text("PK\5\6").u16(0).u16(0).u16(seeZip64).u16(seeZip64);
  return record.u32(seeZip64).u32(seeZip64).u16(0).bytes;
}

} // namespace

struct NpzWriter::State {
  Error fail(std::string_view member, std::string_view cause) const {
    return makeError("cannot write '", path, "': '", member, "' ", cause);
  }

  Status add(const ArraySpec &array) {
    Member member{array.name + ".npy", end};
    if (member.fileName.size() > UINT16_MAX ||
        member.fileName.find('\0') != std::string::npos)
      return fail(member.fileName, "is no valid name in an archive");
    if (!names.insert(member.fileName).second)
      return fail(member.fileName, "would be in the archive twice");
    if (array.type == rt::ElementType::BF16)
      return fail(member.fileName, "is bfloat16, which NumPy does not have");
    std::optional<int64_t> bytes =
        arrayBytes(array.shape, rt::elementSize(array.type));
    if (!bytes)
      return fail(member.fileName, "has an impossible shape");

    std::string header = formatNpyHeader(array.type, array.shape);
    member.dataOffset = end + localHeader(member).size();
    member.size = header.size() + *bytes;
    end = member.dataOffset + member.size;
    return append(members.emplace_back(std::move(member)), header);
  }

  Status append(Member &member, std::string_view bytes) {
    if (bytes.size() > member.size - member.written)
      return fail(member.fileName, "got more elements than its shape holds");
    // Given a null pointer, zlib would restart the checksum.
    if (bytes.empty())
      return {};
    TUNE_TRY(file.writeAt(member.dataOffset + member.written, bytes));
    member.written += bytes.size();
    member.checksum =
        crc32_z(member.checksum, reinterpret_cast<const Bytef *>(bytes.data()),
                bytes.size());
    return {};
  }

  std::string path;
  OutputFile file;
  std::vector<Member> members;
  std::set<std::string> names;
  /// Where the directory will start.
  uint64_t end = 0;
};

NpzWriter::NpzWriter(std::unique_ptr<State> state) : state(std::move(state)) {}
NpzWriter::NpzWriter(NpzWriter &&) noexcept = default;
NpzWriter &NpzWriter::operator=(NpzWriter &&) noexcept = default;
NpzWriter::~NpzWriter() = default;

Result<NpzWriter> NpzWriter::create(const std::string &path,
                                    std::vector<ArraySpec> arrays) {

  Result<OutputFile> file = OutputFile::create(path);
  TUNE_TRY(file);
  auto state = std::make_unique<State>(State{path, std::move(*file)});
  for (const ArraySpec &array : arrays)
    TUNE_TRY(state->add(array));
  return NpzWriter(std::move(state));
}

Status NpzWriter::append(size_t array, const void *data, size_t bytes) {
  return state->append(state->members[array],
                       {static_cast<const char *>(data), bytes});
}

Result<size_t> NpzWriter::add(const ArraySpec &array) {
  TUNE_TRY(state->add(array));
  return state->members.size() - 1;
}

Status NpzWriter::commit() {
  if (state->members.empty())
    return makeError("cannot write '", state->path, "': there are no arrays");
  for (const Member &member : state->members) {
    if (member.written != member.size)
      return state->fail(member.fileName,
                         "got fewer elements than its shape holds");
    TUNE_TRY(state->file.writeAt(member.headerOffset, localHeader(member)));
  }
  TUNE_TRY(
      state->file.writeAt(state->end, directory(state->members, state->end)));
  return state->file.commit();
}

} // namespace tune::data
