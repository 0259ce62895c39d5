//===- Device.cpp - This process as a device ------------------------------===//

#include "tune/Device/Device.h"

#include "KernelVersion.h"
#include "tune/Runtime/ControlFlow.h"
#include "tune/Runtime/Routines.h"
#include "tune/Runtime/Timing.h"
#include "tune/Support/Parallel.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

namespace tune::tuning {
namespace {

/// The lines of /proc/cpuinfo that name a model of x86 or Arm, or else the
/// host's name.
std::string describeCpu() {
  constexpr std::array keys = {"vendor_id", "cpu family", "model",
                               "stepping",  "cache size", "CPU implementer",
                               "CPU part",  "CPU variant"};
  std::set<std::string> lines;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);)
    if (std::ranges::any_of(
            keys, [&](const char *key) { return line.starts_with(key); }))
      lines.insert(line);
  std::string text;
  for (const std::string &line : lines)
    text += line + "\n";
  return text.empty() ? readHostName() : text;
}

struct LocalDevice final : Device {
  Result<rt::Isa> selectIsa() const override { return rt::selectIsa(); }

  std::string describe(const rt::Target &target) const override {
    // Threads that share a core take longer.
    return concat(describeCpu(), toString(target.isa), " ", target.threads, " ",
                  std::min(target.threads, countUsableCores()), " ",
                  kernelVersion);
  }

  Result<std::vector<rt::Routine>>
  listRoutines(const rt::Graph &graph, size_t first, size_t count,
               const rt::Target &target) const override {
    return rt::listRoutines(graph, first, count, target);
  }

  Result<std::vector<double>>
  timeRoutines(const rt::Graph &piece, std::span<const rt::Routine> routines,
               const rt::Target &target, size_t modelBytes) const override {
    return rt::timeRoutines(piece, routines, target, modelBytes);
  }

  Result<double> timeYardstick(const rt::Target &target) const override {
    return rt::timeYardstick(target.isa);
  }

  Result<Timer> load(rt::Graph plan, const rt::Target &target) const override {
    auto program = rt::Program::prepare(std::move(plan), target);
    // Made-up inputs would give made-up sizes.
    if (program && rt::hasControlFlow((*program)->graph()))
      program = (*program)->rebind((*program)->graph().sizes);
    TUNE_TRY(program);
    Result<rt::Session> created = rt::Session::create(*program);
    TUNE_TRY(created);
    auto session = std::make_shared<rt::Session>(std::move(*created));
    return Timer([session](int minRuns, double seconds) {
      auto times = rt::timeRuns(*session, {}, minRuns, seconds);
      return times ? std::move(*times) : std::vector<double>();
    });
  }
};

} // namespace

std::string readHostName() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 && name[0] != '\0'
             ? name.data()
             : "unnamed";
}

std::shared_ptr<const Device> Device::local() {
  static const auto device = std::make_shared<const LocalDevice>();
  return device;
}

Result<std::optional<double>>
measureMilliseconds(const Device &device, const rt::Graph &plan, int threads) {
  Result<rt::Isa> isa = device.selectIsa();
  TUNE_TRY(isa);
  Result<Device::Timer> timer = device.load(plan, {*isa, threads});
  TUNE_TRY(timer);
  auto times = (*timer)(/*minRuns=*/9, /*seconds=*/0.1);
  TUNE_TRY(times);
  return times->empty() ? std::nullopt : std::optional(rt::median(*times));
}

} // namespace tune::tuning
