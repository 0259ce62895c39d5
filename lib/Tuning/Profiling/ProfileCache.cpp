//===- ProfileCache.cpp - Times that outlive a compile --------------------===//

#include "tune/Tuning/Profiling/ProfileCache.h"

#include "tune/Support/Descriptor.h"
#include "tune/Tuning/Analysis/Signature.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace tune::tuning {
namespace {

namespace fs = std::filesystem;

/// A file of another version has another name, and so is never read.
constexpr std::string_view formatName = "tune-profile-v";
constexpr int formatVersion = 1;
constexpr std::string_view extension = ".txt";

constexpr std::chrono::days maxIdleTime{30};
/// Some 400,000 timings, which every compile has to read.
constexpr uintmax_t maxFileBytes = 16 << 20;

/// Each new build of the kernels leaves files that nothing will read again.
/// Deleting one that is in use only costs its timings.
void prune(const fs::path &folder, const fs::path &own) {
  const fs::file_time_type now = fs::file_time_type::clock::now();
  std::error_code ignored;
  if (fs::is_regular_file(own, ignored) &&
      fs::file_size(own, ignored) > maxFileBytes)
    fs::remove(own, ignored);
  // Reading counts as use. Unlike a given time, "now" needs no ownership.
  utimensat(AT_FDCWD, own.c_str(), nullptr, 0);

  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    const std::string name = file->path().filename();
    if (name.starts_with(formatName) && name.ends_with(extension) &&
        file->is_regular_file(ignored) &&
        file->last_write_time(ignored) < now - maxIdleTime)
      fs::remove(file->path(), ignored);
  }
}

std::string formatLine(const std::string &key, int64_t nanoseconds) {
  std::string text = concat(key, " ", nanoseconds);
  return concat(text, " ", hashBytes(text));
}

std::string environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

} // namespace

std::string defaultCacheFolder() {
  if (std::string folder = environment("TUNE_CACHE_DIR"); !folder.empty())
    return folder;
  // The XDG specification has relative paths ignored.
  if (std::string base = environment("XDG_CACHE_HOME"); base.starts_with('/'))
    return base + "/tune";
  std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/tune";
}

ProfileCache::ProfileCache(std::string folder, const Device &device,
                           const rt::Target &target)
    : folder(std::move(folder)), device(device), target(target) {
  path = concat(this->folder, "/", formatName, formatVersion, "-",
                hashBytes(device.describe(target)), extension);
  prune(this->folder, path);
  load();
}

void ProfileCache::load() {
  std::error_code error;
  if (!fs::is_regular_file(path, error))
    return;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::string key;
    int64_t nanoseconds = 0;
    // Where two compiles timed the same thing, all later ones take the first.
    if (std::istringstream(line) >> key >> nanoseconds && nanoseconds >= 0 &&
        line == formatLine(key, nanoseconds))
      times.emplace(key, nanoseconds);
  }
}

Status ProfileCache::append(const std::string &lines) const {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  Descriptor file(open(path.c_str(),
                       O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK,
                       0666));
  // One call, so that no other process writes in between. It is short only on
  // a full disk.
  if (file)
    errno = ENOSPC;
  if (!file ||
      write(file.get(), lines.data(), lines.size()) != std::ssize(lines))
    return makeError("timings are not cached, since '", folder,
                     "' cannot be written: ", describeErrno());
  return {};
}

Result<std::vector<double>>
ProfileCache::time(const rt::Graph &piece,
                   std::span<const rt::Routine> routines, size_t modelBytes) {
  // The model's size decides how much of a layer stays in the CPU's caches.
  std::string work = concat(describeWork(piece), std::bit_width(modelBytes));
  auto keyOf = [&](const rt::Routine &routine) {
    return hashBytes(concat(work, " ", toString(routine)));
  };
  std::vector<rt::Routine> untimed;
  for (const rt::Routine &routine : routines)
    if (!times.contains(keyOf(routine)))
      untimed.push_back(routine);

  if (!untimed.empty()) {
    // The first newline ends any line that an earlier compile left unfinished.
    std::string lines = "\n";
    // All times of a file are for the speed at which it was begun.
    const std::string yardstick = "yardstick";
    if (!times.contains(yardstick)) {
      Result<double> own = device.timeYardstick(target);
      TUNE_TRY(own);
      times[yardstick] = std::llround(*own);
      lines += formatLine(yardstick, times[yardstick]) + "\n";
    }
    // Last, so that no failure of the device comes between this and the file.
    auto measured = device.timeRoutines(piece, untimed, target, modelBytes);
    TUNE_TRY(measured);
    for (size_t i = 0; i < untimed.size(); ++i) {
      std::string key = keyOf(untimed[i]);
      times[key] =
          std::llround((*measured)[i] * static_cast<double>(times[yardstick]));
      lines += formatLine(key, times[key]) + "\n";
    }
    if (Status status = failure ? Status() : append(lines); !status)
      failure = status.error();
  }

  std::vector<double> nanoseconds;
  nanoseconds.reserve(routines.size());
  for (const rt::Routine &routine : routines)
    nanoseconds.push_back(static_cast<double>(times[keyOf(routine)]));
  return nanoseconds;
}

} // namespace tune::tuning
