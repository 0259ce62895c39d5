//===- Device.h - The CPU that a model is tuned for -------------*- C++ -*-===//

#ifndef TUNE_DEVICE_DEVICE_H
#define TUNE_DEVICE_DEVICE_H

#include "tune/Runtime/Graph.h"
#include "tune/Runtime/Isa.h"

#include <functional>

namespace tune::tuning {

/// All timing goes through a device. Samples always run in this process, since
/// integer results are the same everywhere.
class Device {
public:
  /// Like rt::timeRuns() on made-up inputs, for one plan. It gives no times if
  /// the plan fails on those, and an error if the device does.
  using Timer =
      std::function<Result<std::vector<double>>(int minRuns, double seconds)>;

  /// This process.
  static std::shared_ptr<const Device> local();
  virtual ~Device() = default;

  /// The other machine's host name. Empty for this process.
  virtual std::string hostName() const { return ""; }
  /// Each `target` below has this instruction set. A device that is lost says
  /// so here too.
  virtual Result<rt::Isa> selectIsa() const = 0;
  /// The CPU and the build of the kernels. Equal texts may share timings.
  virtual std::string describe(const rt::Target &target) const = 0;
  /// These three are like the runtime's functions.
  virtual Result<std::vector<rt::Routine>>
  listRoutines(const rt::Graph &graph, size_t first, size_t count,
               const rt::Target &target) const = 0;
  virtual Result<std::vector<double>>
  timeRoutines(const rt::Graph &piece, std::span<const rt::Routine> routines,
               const rt::Target &target, size_t modelBytes) const = 0;
  virtual Result<double> timeYardstick(const rt::Target &target) const = 0;
  /// The plan stays loaded while the result lives, so plans can take turns.
  virtual Result<Timer> load(rt::Graph plan,
                             const rt::Target &target) const = 0;
};

/// That of the machine that this process runs on.
std::string readHostName();

/// The median time of a whole run. Nothing if the graph fails on made-up
/// inputs, as when it divides by an integer one.
Result<std::optional<double>>
measureMilliseconds(const Device &device, const rt::Graph &plan, int threads);

} // namespace tune::tuning

#endif // TUNE_DEVICE_DEVICE_H
