//===- FileStream.cpp - The bytes of a file -------------------------------===//

#include "ByteStream.h"

#include "tune/Support/InputLog.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace tune::data {
namespace {

class FileStream final : public ByteStream {
public:
  FileStream(std::shared_ptr<const Descriptor> file, uint64_t start,
             uint64_t length)
      : file(std::move(file)), start(start), length(length) {}

  uint64_t size() const override { return length; }

  Status read(uint64_t offset, std::span<char> bytes) override {
    int64_t count = file->readAt(start + offset, bytes);
    if (count < 0)
      return Error{describeErrno()};
    if (count < std::ssize(bytes))
      return makeError("the data is truncated");
    return {};
  }

  Status verify() override { return {}; }

private:
  std::shared_ptr<const Descriptor> file;
  uint64_t start, length;
};

} // namespace

std::unique_ptr<ByteStream>
createFileStream(std::shared_ptr<const Descriptor> file, uint64_t start,
                 uint64_t length) {
  return std::make_unique<FileStream>(std::move(file), start, length);
}

Result<std::unique_ptr<ByteStream>> openFileStream(const std::string &path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status;
  if (!file || ::fstat(file.get(), &status) != 0)
    return Error{describeErrno()};
  if (!S_ISREG(status.st_mode))
    return makeError("is a ",
                     S_ISDIR(status.st_mode) ? "directory" : "pipe or device",
                     ", expected a regular file");
  TUNE_TRY(InputLog::note(path));
  return createFileStream(std::make_shared<Descriptor>(std::move(file)), 0,
                          status.st_size);
}

Result<std::string> readStart(const std::string &path) {
  Result<std::unique_ptr<ByteStream>> stream = openFileStream(path);
  std::string start(stream ? std::min<uint64_t>((*stream)->size(), 64) : 0, 0);
  if (Status status = stream ? (*stream)->read(0, start) : stream.error();
      !status)
    return makeError("cannot read '", path, "': ", status.error().message);
  return start;
}

} // namespace tune::data
