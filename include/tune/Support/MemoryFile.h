//===- MemoryFile.h - Bytes that stand in for a file ------------*- C++ -*-===//

#ifndef TUNE_SUPPORT_MEMORYFILE_H
#define TUNE_SUPPORT_MEMORYFILE_H

#include <string>

namespace tune {

/// While it lives, readFile() and writeFile() on this thread take `path` to
/// mean `bytes`. So a pass, whose options are text, can be given a model or a
/// recipe that is in memory.
class MemoryFile {
public:
  explicit MemoryFile(std::string path, std::string bytes = {});
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile();

  /// Null if `path` means what it usually does.
  static MemoryFile *find(std::string_view path);

  const std::string path;
  std::string bytes;

private:
  MemoryFile *outer;
};

} // namespace tune

#endif // TUNE_SUPPORT_MEMORYFILE_H
