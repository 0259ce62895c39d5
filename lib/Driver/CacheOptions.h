//===- CacheOptions.h - Where timings are kept ------------------*- C++ -*-===//

#ifndef TUNE_LIB_DRIVER_CACHEOPTIONS_H
#define TUNE_LIB_DRIVER_CACHEOPTIONS_H

#include "tune/Driver/Command.h"

namespace tune::driver {

std::vector<Option> cacheOptions();

/// Leaves `folder` empty for no cache. Its errors are wrong usage.
Status readCacheFolder(const Arguments &arguments, std::string &folder);

} // namespace tune::driver

#endif // TUNE_LIB_DRIVER_CACHEOPTIONS_H
