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
    const int64_t number = next++;
    const std::string path = concat(folder, "/", number, ".bin");
    auto isTaken = [&] { return ::access(path.c_str(), F_OK) == 0; };
    if (isTaken())
      continue;
    // A hidden file claims the number. Readers pass over one that a killed
    // process leaves, as they would not over an empty record.
    const std::string claim = concat(folder, "/.", number, ".claim");
    if (!Descriptor(::open(claim.c_str(),
                           O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666))) {
      if (errno == EEXIST)
        continue;
      return makeError("cannot write '", path, "': ", describeErrno());
    }
    // Another process may have come and gone since the first look.
    const bool isFree = !isTaken();
    Status status = isFree ? writeFile(path, record) : Status();
    ::unlink(claim.c_str());
    if (isFree)
      return status;
  }
}

} // namespace tune::capi
