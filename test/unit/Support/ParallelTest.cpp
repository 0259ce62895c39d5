//===- ParallelTest.cpp - Work on several threads -------------------------===//

#include "tune/Support/Parallel.h"

#include "TestSupport.h"

#include <fstream>
#include <pthread.h>
#include <thread>

namespace tune {
namespace {

std::vector<int> countVisits(size_t count, size_t threads) {
  std::vector<int> visits(count);
  EXPECT_TRUE(forEachIndexOnThreads(count, threads, [&](size_t index, size_t) {
    ++visits[index];
    return Status();
  }));
  return visits;
}

TEST(Parallel, VisitsEachIndexOnce) {
  EXPECT_EQ(countVisits(100, 3), std::vector<int>(100, 1));
}

TEST(Parallel, GoesOnWhenNoThreadCanStart) {
  pthread_attr_t usual, huge;
  ASSERT_EQ(pthread_getattr_default_np(&usual), 0);
  pthread_attr_init(&huge);
  pthread_attr_setstacksize(&huge, size_t{1} << 60);
  ASSERT_EQ(pthread_setattr_default_np(&huge), 0);
  EXPECT_EQ(countVisits(10, 3), std::vector<int>(10, 1));
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&huge);
  pthread_attr_destroy(&usual);
}

TEST(Parallel, CountsOnlyTheCoresThatMayBeUsed) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(countUsableCores(), 1);
  }).join();
}

class CpuQuota : public test::FolderTest {
protected:
  void save(const std::string &name, const std::string &text) {
    std::filesystem::create_directories(
        std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name)) << text << "\n";
  }
};

TEST_F(CpuQuota, IsTheTightestOfAGroupAndItsParents) {
  EXPECT_EQ(readCpuQuota(folder), std::nullopt);
  save("mountinfo",
       concat("1 0 0:1 / ", path("v2"), " rw shared:4 - cgroup2 cgroup2 rw"));
  save("cgroup", "0::/pod/box");
  save("v2/pod/box/cpu.max", "max 100000");
  EXPECT_EQ(readCpuQuota(folder), std::nullopt);
  save("v2/pod/box/cpu.max", "800000 100000");
  save("v2/pod/cpu.max", "250000 100000");
  EXPECT_EQ(readCpuQuota(folder), 3);
  save("cgroup", "0::/");
  save("v2/cpu.max", "50000 100000");
  EXPECT_EQ(readCpuQuota(folder), 1);
}

TEST_F(CpuQuota, IsFoundInAContainerOfVersion1) {
  save("mountinfo", concat("1 0 0:1 /docker/box ", path("v1"),
                           " ro - cgroup cgroup rw,cpu,cpuacct"));
  save("cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/box\n0::/");
  save("v1/cpu.cfs_period_us", "100000");
  save("v1/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(readCpuQuota(folder), std::nullopt);
  save("v1/cpu.cfs_quota_us", "200000");
  EXPECT_EQ(readCpuQuota(folder), 2);
}

TEST(Parallel, GivesTheFirstExceptionAsAnError) {
  Status status = forEachIndexOnThreads(20, 3, [](size_t index, size_t) {
    if (index == 7)
      throw std::bad_alloc();
    return index > 7 ? Status(makeError("later")) : Status();
  });
  ASSERT_FALSE(status);
  EXPECT_EQ(status.error().message, "out of memory");
}

} // namespace
} // namespace tune
