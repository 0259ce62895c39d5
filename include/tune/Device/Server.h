//===- Server.h - This process as another one's device ----------*- C++ -*-===//

#ifndef TUNE_DEVICE_SERVER_H
#define TUNE_DEVICE_SERVER_H

#include "tune/Support/Result.h"

namespace tune::tuning {

/// The far end of a DeviceCommand. Answers on standard output until standard
/// input ends.
Status serveStandardStreams();

} // namespace tune::tuning

#endif // TUNE_DEVICE_SERVER_H
