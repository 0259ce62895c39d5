//===- File.h - Reading files, and writing them whole -----------*- C++ -*-===//

#ifndef TUNE_SUPPORT_FILE_H
#define TUNE_SUPPORT_FILE_H

#include "tune/Support/Result.h"

#include <cstdint>
#include <memory>

namespace tune {

/// The content of a file or pipe, which the InputLog notes. Errors name it.
Result<std::string> readFile(const std::string &path);

/// Whether both exist and are one file, pipe or device.
bool isSameFile(const std::string &first, const std::string &second);

/// For a tool's main(). From now on no OutputFile goes where the tool's own
/// text does: to standard error, nor to standard output if it `printsResult`.
void reserveStandardStreams(bool printsResult);

/// A file that appears whole or not at all. Until commit() succeeds, an earlier
/// file at the path is untouched; without it, nothing is left behind. A device
/// or pipe gets the bytes on commit(), and a symbolic link is followed. A file
/// keeps its owner and permissions, and one in the InputLog is refused.
class OutputFile {
public:
  static Result<OutputFile> create(const std::string &path);
  OutputFile(OutputFile &&) noexcept;
  OutputFile &operator=(OutputFile &&) noexcept;
  ~OutputFile();

  /// Whether it is a file in a folder, and no device, pipe or descriptor.
  bool isInFolder() const;

  /// Appends. After a failure, every later call fails too.
  Status write(std::string_view bytes);
  /// Overwrites or extends the file; write() goes on from its end.
  Status writeAt(uint64_t offset, std::string_view bytes);
  /// Flushes to the disk and gives the file its name. The last call.
  Status commit();

private:
  struct State;
  explicit OutputFile(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

/// Writes `bytes` through an OutputFile.
Status writeFile(const std::string &path, std::string_view bytes);

/// Fails if an OutputFile could not be created, so that a long job can stop
/// before it starts. Changes nothing at `path`.
Status checkWritable(const std::string &path);

} // namespace tune

#endif // TUNE_SUPPORT_FILE_H
