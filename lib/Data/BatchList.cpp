//===- BatchList.cpp - Batches that a program hands over ------------------===//

#include "tune/Data/Batches.h"

#include "BatchSource.h"

#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

namespace tune::data {
namespace {

class MemoryStream final : public ByteStream {
public:
  /// With no content, every read fails.
  MemoryStream(const char *content, uint64_t length)
      : content(content), length(length) {}

  uint64_t size() const override { return length; }
  Status read(uint64_t offset, std::span<char> bytes) override {
    if (!content)
      return makeError("the samples have been freed");
    std::memcpy(bytes.data(), content + offset, bytes.size());
    return {};
  }
  Status verify() override { return {}; }

private:
  const char *content;
  uint64_t length;
};

} // namespace

Result<uint64_t> BatchList::spool(std::span<const char> bytes) {
  auto fail = [] {
    return makeError("cannot keep it in a temporary file: ", describeErrno());
  };
  if (!*scratch) {
    std::error_code missing;
    std::string path =
        std::filesystem::temp_directory_path(missing) / "tune-XXXXXX";
    if (missing)
      return makeError("there is no folder for temporary files; check $TMPDIR");
    Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
    if (!file || ::unlink(path.c_str()) != 0)
      return fail();
    *scratch = std::move(file);
  }
  const uint64_t start = spooled;
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(scratch->get(), bytes.data(), bytes.size(),
                                   static_cast<off_t>(spooled));
    if (count < 0 && errno != EINTR)
      return fail();
    spooled += std::max<ssize_t>(count, 0);
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
  return start;
}

Status BatchList::add(const std::string &name, std::span<const Array> arrays,
                      bool last) {
  auto batch = std::make_shared<NumpyFile>(name);
  for (const Array &array : arrays) {
    NumpyFile::Array stored{
        array.name,
        {parseStoredType(numpyTypeString(array.type)), array.shape},
        batch->arrays().size()};
    const std::optional<int64_t> size =
        arrayBytes(array.shape, stored.header.type.size);
    if (!size)
      return batch->locate(stored, makeError("is too large"));
    const std::span bytes(static_cast<const char *>(array.data), *size);
    const Result<uint64_t> start = last ? 0 : spool(bytes);
    if (!start)
      return batch->locate(start.error());
    stored.open =
        [bytes, last, start = *start,
         watched = std::weak_ptr(scratch)]() -> std::unique_ptr<ByteStream> {
      const std::shared_ptr<Descriptor> file = watched.lock();
      if (file && !last)
        return createFileStream(file, start, bytes.size());
      return std::make_unique<MemoryStream>(file ? bytes.data() : nullptr,
                                            bytes.size());
    };
    TUNE_TRY(batch->add(std::move(stored)));
  }
  batches.push_back(std::move(batch));
  return {};
}

Status BatchList::read(size_t batch, size_t array,
                       std::span<char> bytes) const {
  if (batch >= batches.size() || array >= batches[batch]->arrays().size())
    return makeError("there is no array ", array, " in batch ", batch);
  const std::unique_ptr<ByteStream> stream =
      batches[batch]->arrays()[array].open();
  if (stream->size() != bytes.size())
    return makeError("the array has ", stream->size(), " bytes, not ",
                     bytes.size());
  return stream->read(0, bytes);
}

Result<Samples> BatchList::getSamples(const std::string &name) const {
  if (batches.empty())
    return makeError("'", name, "': there are no samples");
  return Samples(name, createBatchSource(batches));
}

} // namespace tune::data
