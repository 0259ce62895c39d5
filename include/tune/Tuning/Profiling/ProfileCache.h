//===- ProfileCache.h - Times that outlive a compile ------------*- C++ -*-===//

#ifndef TUNE_TUNING_PROFILING_PROFILECACHE_H
#define TUNE_TUNING_PROFILING_PROFILECACHE_H

#include "tune/Device/Device.h"

#include <unordered_map>

namespace tune::tuning {

/// $TUNE_CACHE_DIR, else `tune` in $XDG_CACHE_HOME or in ~/.cache. Empty if
/// there is no home.
std::string defaultCacheFolder();

/// The times of routines on one device, for one target.
/// Each is appended to a file as a line with a checksum as soon as it
/// is known, so that compiles can be interrupted or run side by side, and
/// damage loses only the lines that it touches.
class ProfileCache {
public:
  /// A folder that cannot be read is an empty cache.
  ProfileCache(std::string folder, const Device &device,
               const rt::Target &target);

  /// Nanoseconds of each routine, from the cache or else from the device.
  Result<std::vector<double>> time(const rt::Graph &piece,
                                   std::span<const rt::Routine> routines,
                                   size_t modelBytes);

  /// Why new times could not be kept, if so. That never fails a compile.
  const std::optional<Error> &problem() const { return failure; }

private:
  void load();
  Status append(const std::string &lines) const;

  std::string folder;
  const Device &device;
  rt::Target target;
  std::string path;
  /// By a hash of the work and the routine.
  std::unordered_map<std::string, int64_t> times;
  std::optional<Error> failure;
};

} // namespace tune::tuning

#endif // TUNE_TUNING_PROFILING_PROFILECACHE_H
