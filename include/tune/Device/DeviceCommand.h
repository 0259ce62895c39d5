//===- DeviceCommand.h - The device that an option names --------*- C++ -*-===//

#ifndef TUNE_DEVICE_DEVICECOMMAND_H
#define TUNE_DEVICE_DEVICECOMMAND_H

#include "tune/Device/Device.h"
#include "tune/Support/Named.h"

namespace tune::tuning {

/// A shell command that starts a `tune-run`, or none for this process. Copies
/// share one run of the command, which ends with the last of them.
class DeviceCommand : public Named {
public:
  DeviceCommand() = default;
  explicit DeviceCommand(std::string command) : Named(std::move(command)) {}

  /// The first call starts the command and checks the far end's version.
  Result<const Device *> connect() const;

private:
  struct State {
    std::mutex mutex;
    std::optional<Result<std::shared_ptr<const Device>>> device;
  };
  std::shared_ptr<State> state = std::make_shared<State>();
};

} // namespace tune::tuning

#endif // TUNE_DEVICE_DEVICECOMMAND_H
