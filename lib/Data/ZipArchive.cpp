//===- ZipArchive.cpp - The members of a zip archive ----------------------===//

#include "ByteStream.h"

#include "tune/Support/InputLog.h"
#include "tune/Support/Limits.h"

#include <algorithm>
#include <zip.h>

namespace tune::data {
namespace {

Error unreadable(std::string_view cause) {
  return makeError("the archive is truncated, corrupt or of an unknown kind (",
                   cause, ")");
}

class ZipStream final : public ByteStream {
public:
  ZipStream(std::shared_ptr<zip> archive, const zip_stat_t &member)
      : archive(std::move(archive)), member(member) {}

  uint64_t size() const override { return member.size; }

  Status read(uint64_t offset, std::span<char> bytes) override {
    Status status = moveTo(offset);
    if (status)
      status = readNext(bytes);
    if (!status)
      file.reset();
    return status;
  }

  /// libzip compares checksums only on reaching the end without a seek.
  Status verify() override {
    TUNE_TRY(restart());
    TUNE_TRY(skipTo(member.size));
    char extra = 0;
    if (zip_fread(file.get(), &extra, 1) != 0)
      return unreadable("the checksum or size does not match");
    return {};
  }

private:
  Status restart() {
    file.reset(zip_fopen_index(archive.get(), member.index, 0));
    position = 0;
    if (!file)
      return unreadable(zip_strerror(archive.get()));
    return {};
  }

  Status moveTo(uint64_t offset) {
    bool seekable = member.comp_method == ZIP_CM_STORE;
    if (!file || (offset < position && !seekable))
      TUNE_TRY(restart());
    if (offset == position || !seekable)
      return skipTo(offset);
    if (zip_fseek(file.get(), offset, SEEK_SET) != 0)
      return unreadable(zip_file_strerror(file.get()));
    position = offset;
    return {};
  }

  Status skipTo(uint64_t offset) {
    constexpr uint64_t chunkBytes = 1 << 16;
    std::vector<char> chunk(std::min(offset - position, chunkBytes));
    while (position < offset)
      TUNE_TRY(readNext(
          std::span(chunk).first(std::min(offset - position, chunkBytes))));
    return {};
  }

  Status readNext(std::span<char> bytes) {
    while (!bytes.empty()) {
      // zlib counts in 32 bits.
      zip_int64_t count = zip_fread(file.get(), bytes.data(),
                                    std::min<size_t>(bytes.size(), 1 << 30));
      if (count <= 0)
        return unreadable(count < 0 ? zip_file_strerror(file.get())
                                    : "the data ends early");
      position += count;
      bytes = bytes.subspan(count);
    }
    return {};
  }

  std::shared_ptr<zip> archive;
  zip_stat_t member;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t *)> file{nullptr, zip_fclose};
  uint64_t position = 0;
};

/// No member is read past the size that the directory gives it.
Status checkUnpackedSize(zip *archive) {
  uint64_t room = limits::maxUnpackedBytes;
  for (int64_t i = 0, count = zip_get_num_entries(archive, 0); i < count; ++i) {
    zip_stat_t member;
    if (zip_stat_index(archive, i, 0, &member) != 0)
      return unreadable(zip_strerror(archive));
    if (member.size > room)
      return makeError("the archive unpacks to more than ",
                       limits::maxUnpackedBytes, " bytes");
    room -= member.size;
  }
  return {};
}

} // namespace

Result<ZipArchive> ZipArchive::open(const std::string &path) {
  TUNE_TRY(InputLog::note(path));
  int code = 0;
  zip *handle = zip_open(path.c_str(), ZIP_RDONLY, &code);
  if (!handle) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    Error result =
        unreadable(code == ZIP_ER_NOZIP ? "it has no directory"
                                        : zip_error_strerror(&error));
    zip_error_fini(&error);
    return result;
  }
  ZipArchive archive;
  archive.handle.reset(handle, zip_discard);
  TUNE_TRY(checkUnpackedSize(handle));
  return archive;
}

std::vector<std::string> ZipArchive::memberNames() const {
  std::vector<std::string> names(zip_get_num_entries(handle.get(), 0));
  for (size_t i = 0; i < names.size(); ++i)
    if (const char *name = zip_get_name(handle.get(), i, 0))
      names[i] = name;
  return names;
}

Result<std::unique_ptr<ByteStream>>
ZipArchive::openMember(uint64_t index) const {
  zip_stat_t member;
  if (zip_stat_index(handle.get(), index, 0, &member) != 0)
    return unreadable(zip_strerror(handle.get()));
  return {std::make_unique<ZipStream>(handle, member)};
}

} // namespace tune::data
