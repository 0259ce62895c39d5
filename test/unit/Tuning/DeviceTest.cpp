//===- DeviceTest.cpp - Timing goes through the device --------------------===//

#include "tune/Device/Device.h"

#include "RandomGraphs.h"
#include "tune/Tuning/Profiling/ProfileCache.h"
#include "tune/Tuning/Search/Search.h"

#include <gtest/gtest.h>

#include <unistd.h>

#include <filesystem>

namespace tune::tuning {
namespace {

/// It has one routine that this process lacks, and runs nothing.
struct MadeUpDevice : Device {
  Result<rt::Isa> selectIsa() const override { return rt::Isa::Portable; }
  std::string describe(const rt::Target &) const override { return name; }
  Result<std::vector<rt::Routine>>
  listRoutines(const rt::Graph &, size_t, size_t,
               const rt::Target &) const override {
    return std::vector<rt::Routine>{{"cpu/far", {}}};
  }
  Result<std::vector<double>>
  timeRoutines(const rt::Graph &, std::span<const rt::Routine> routines,
               const rt::Target &, size_t) const override {
    return std::vector(routines.size(), time);
  }
  Result<double> timeYardstick(const rt::Target &) const override {
    return 1.0;
  }
  Result<Timer> load(rt::Graph plan, const rt::Target &) const override {
    const double total = time * static_cast<double>(plan.layers.size());
    return Timer([=](int runs, double) { return std::vector(runs, total); });
  }

  std::string name = "far";
  double time = 7;
};

rt::Graph makeDeviceGraph() {
  std::mt19937 random(3);
  return makeGraph(random);
}

TEST(Device, GivesTheProfilerItsRoutinesAndTimes) {
  const rt::Graph graph = makeDeviceGraph();
  const Ranges ranges(graph.tensors.size());
  auto candidates =
      listCandidates(graph, {ranges}, {F32}, Pins(graph.layers.size()));
  auto profile = profileGraph(graph, {ranges}, *candidates, MadeUpDevice(), {});
  ASSERT_TRUE(profile) << profile.error().message;
  for (const Timings &timings : profile->layers) {
    ASSERT_FALSE(timings.empty());
    EXPECT_EQ(timings.front().call.routine.name, "cpu/far");
    EXPECT_EQ(timings.front().nanoseconds, 7);
  }
}

TEST(Device, HasCachedTimesOfItsOwn) {
  const std::string folder = concat(testing::TempDir(), "devices", getpid());
  MadeUpDevice device;
  const rt::Routine routine{"cpu/far", {}};
  auto time = [&] {
    return ProfileCache(folder, device, {})
        .time(makeDeviceGraph(), {&routine, 1}, 1)
        ->front();
  };
  EXPECT_EQ(time(), 7);
  device.time = 9;
  EXPECT_EQ(time(), 7);
  device.name = "another";
  EXPECT_EQ(time(), 9);
  std::filesystem::remove_all(folder);
}

TEST(Device, TimesWholePlans) {
  const MadeUpDevice device;
  const rt::Graph graph = makeDeviceGraph();
  const double total = device.time * static_cast<double>(graph.layers.size());
  EXPECT_EQ(*measureMilliseconds(device, graph, 1), total);
  Result<RaceTimes> times = raceOn(device, {})(graph, {});
  EXPECT_EQ(times->plain, total);
  EXPECT_EQ(times->mixed, 0);
}

} // namespace
} // namespace tune::tuning
