//===- DeviceCommand.cpp - A tune-run elsewhere as a device ---------------===//

#include "tune/Device/DeviceCommand.h"

#include "Connection.h"

#include <algorithm>
#include <cmath>

namespace tune::tuning {
namespace {

wire::MessageT requestFor(const rt::Target &target) {
  wire::MessageT request;
  request.threads = target.threads;
  return request;
}

bool isTime(double time) { return std::isfinite(time) && time >= 0; }

/// Unloads a plan from the device when it is destroyed.
struct LoadedPlan {
  LoadedPlan(std::shared_ptr<Connection> connection, uint64_t number)
      : connection(std::move(connection)), number(number) {}
  LoadedPlan(const LoadedPlan &) = delete;
  ~LoadedPlan() { connection->unload(number); }

  std::shared_ptr<Connection> connection;
  uint64_t number;
};

class RemoteDevice final : public Device {
public:
  static Result<std::shared_ptr<const Device>>
  open(const std::string &command) {
    auto connection = Connection::open(command);
    TUNE_TRY(connection);
    // At the most threads, the description has the number of cores.
    auto answer = (*connection)
                      ->ask(wire::Kind::Describe,
                            requestFor({.threads = rt::maxThreads}));
    TUNE_TRY(answer);
    auto device = std::make_shared<RemoteDevice>();
    device->connection = *connection;
    device->isa = static_cast<rt::Isa>(answer->isa);
    device->name = answer->host_name;
    // One model of CPU is in many boards, and `taskset` may choose among a
    // board's kinds of core. Only the command tells those apart.
    device->description = concat(command, "\n", answer->description);
    if (device->isa > rt::Isa::NeonI8mm)
      return (*connection)->refuseAnswer();
    return {std::move(device)};
  }

  std::string hostName() const override { return name; }

  Result<rt::Isa> selectIsa() const override {
    TUNE_TRY(connection->checkAlive());
    return isa;
  }

  std::string describe(const rt::Target &target) const override {
    return concat(description, " ", target.threads);
  }

  Result<std::vector<rt::Routine>>
  listRoutines(const rt::Graph &graph, size_t first, size_t count,
               const rt::Target &target) const override {
    wire::MessageT request = requestFor(target);
    request.first = first;
    request.count = count;
    auto answer =
        connection->ask(wire::Kind::ListRoutines, std::move(request), &graph);
    TUNE_TRY(answer);
    return wire::getRoutines(*answer);
  }

  Result<std::vector<double>>
  timeRoutines(const rt::Graph &piece, std::span<const rt::Routine> routines,
               const rt::Target &target, size_t modelBytes) const override {
    wire::MessageT request = requestFor(target);
    wire::putRoutines(routines, request);
    request.model_bytes = modelBytes;
    return readTimes(
        connection->ask(wire::Kind::TimeRoutines, std::move(request), &piece),
        routines.size());
  }

  Result<double> timeYardstick(const rt::Target &target) const override {
    auto times = readTimes(
        connection->ask(wire::Kind::TimeYardstick, requestFor(target)), 1);
    TUNE_TRY(times);
    return times->front();
  }

  Result<Timer> load(rt::Graph plan, const rt::Target &target) const override {
    auto answer = connection->ask(wire::Kind::Load, requestFor(target), &plan);
    TUNE_TRY(answer);
    auto loaded = std::make_shared<LoadedPlan>(connection, answer->plan);
    return Timer(
        [loaded, target](int minRuns,
                         double seconds) -> Result<std::vector<double>> {
          wire::MessageT request = requestFor(target);
          request.plan = loaded->number;
          request.min_runs = minRuns;
          request.seconds = seconds;
          auto answer =
              loaded->connection->ask(wire::Kind::Run, std::move(request));
          TUNE_TRY(answer);
          return std::move(answer->times);
        });
  }

private:
  Result<std::vector<double>> readTimes(Result<wire::MessageT> answer,
                                        size_t count) const {
    TUNE_TRY(answer);
    if (answer->times.size() != count ||
        !std::ranges::all_of(answer->times, isTime))
      return connection->refuseAnswer();
    return std::move(answer->times);
  }

  std::shared_ptr<Connection> connection;
  rt::Isa isa = rt::Isa::Portable;
  std::string name, description;
};

} // namespace

Result<const Device *> DeviceCommand::connect() const {
  if (empty())
    return Device::local().get();
  std::scoped_lock lock(state->mutex);
  if (!state->device)
    state->device.emplace(RemoteDevice::open(name()));
  TUNE_TRY(*state->device);
  return (*state->device)->get();
}

} // namespace tune::tuning
