//===- Recorder.cpp - Keeping samples for calibration ---------------------===//

#include "Recorder.h"

#include "tune/Support/Descriptor.h"
#include "tune/Support/File.h"

#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <unistd.h>

namespace tune::capi {

Status Recorder::open(const std::string &path) {
  std::error_code error;
  // The host may change its working directory later.
  std::filesystem::path absolute = std::filesystem::absolute(path, error);
  if (!error)
    std::filesystem::create_directories(absolute, error);
  if (error)
    return makeError("cannot record in '", path, "': ", error.message());
  folder = absolute.string();
  return {};
}

Status Recorder::add(std::span<const tune_input> inputs) {
  std::string record;
  for (const tune_input &input : inputs)
    record.append(static_cast<const char *>(input.data), input.bytes);
  while (true) {
    const std::string path = concat(folder, "/", next++, ".bin");
    // An empty file claims the number, and the whole record then replaces it.
    if (Descriptor(::open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
                          0666))) {
      Status status = writeFile(path, record);
      if (!status)
        ::unlink(path.c_str());
      return status;
    }
    if (errno != EEXIST)
      return makeError("cannot write '", path, "': ", describeErrno());
  }
}

} // namespace tune::capi
