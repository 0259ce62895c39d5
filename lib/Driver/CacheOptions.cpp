//===- CacheOptions.cpp - Where timings are kept --------------------------===//

#include "CacheOptions.h"

#include "tune/Tuning/Profiling/ProfileCache.h"

namespace tune::driver {

std::vector<Option> cacheOptions() {
  return {
      {"--cache-dir", "DIR",
       "Where timings are kept (default: $TUNE_CACHE_DIR or ~/.cache/tune)"},
      {"--no-cache", "", "Time everything anew, and keep nothing"}};
}

Status readCacheFolder(const Arguments &arguments, std::string &folder) {
  if (!arguments.has("--cache-dir")) {
    folder = arguments.has("--no-cache") ? "" : tuning::defaultCacheFolder();
    return {};
  }
  for (const char *other : {"--no-cache", "--recipe"})
    if (arguments.has(other))
      return makeError("--cache-dir has no effect with ", other);
  folder = arguments.get("--cache-dir");
  return {};
}

} // namespace tune::driver
