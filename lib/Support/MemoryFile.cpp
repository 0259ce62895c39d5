//===- MemoryFile.cpp - Bytes that stand in for a file --------------------===//

#include "tune/Support/MemoryFile.h"

#include <utility>

namespace tune {

static thread_local MemoryFile *newestFile = nullptr;

MemoryFile::MemoryFile(std::string path, std::string bytes)
    : path(std::move(path)), bytes(std::move(bytes)),
      outer(std::exchange(newestFile, this)) {}

MemoryFile::~MemoryFile() { newestFile = outer; }

MemoryFile *MemoryFile::find(std::string_view path) {
  MemoryFile *file = newestFile;
  while (file && file->path != path)
    file = file->outer;
  return file;
}

} // namespace tune
