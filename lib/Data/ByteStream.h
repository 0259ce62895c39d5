//===- ByteStream.h - Bytes of a file or an archive member ------*- C++ -*-===//
//
// Errors here give the cause alone; callers name the file and the array.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_LIB_DATA_BYTESTREAM_H
#define TUNE_LIB_DATA_BYTESTREAM_H

#include "tune/Support/Descriptor.h"
#include "tune/Support/Result.h"

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

struct zip;

namespace tune::data {

class ByteStream {
public:
  virtual ~ByteStream() = default;

  virtual uint64_t size() const = 0;
  /// Fills all of `bytes`. Going backwards may mean starting over.
  virtual Status read(uint64_t offset, std::span<char> bytes) = 0;
  /// Checks the whole content against its checksum, if it has one.
  virtual Status verify() = 0;
};

/// A stretch of an open file.
std::unique_ptr<ByteStream>
createFileStream(std::shared_ptr<const Descriptor> file, uint64_t start,
                 uint64_t length);

/// Opens a regular file.
Result<std::unique_ptr<ByteStream>> openFileStream(const std::string &path);

/// A file's first few bytes, which tell its format. Errors here name it.
Result<std::string> readStart(const std::string &path);

/// An archive and its streams are for one thread. The streams may outlive it.
class ZipArchive {
public:
  static Result<ZipArchive> open(const std::string &path);

  std::vector<std::string> memberNames() const;
  Result<std::unique_ptr<ByteStream>> openMember(uint64_t index) const;

private:
  std::shared_ptr<zip> handle;
};

} // namespace tune::data

#endif // TUNE_LIB_DATA_BYTESTREAM_H
