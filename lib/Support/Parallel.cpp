//===- Parallel.cpp - Spreading the compiler's work over threads ----------===//

#include "tune/Support/Parallel.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <fstream>
#include <sched.h>
#include <sstream>
#include <thread>
#include <vector>

namespace tune {
namespace {

bool lists(const std::string &commaSeparated, std::string_view word) {
  return concat(",", commaSeparated, ",").find(concat(",", word, ",")) !=
         std::string::npos;
}

/// The process's group in the one hierarchy of cgroup v2, or in that of v1
/// which has the CPU controller. Lines are NUMBER:CONTROLLERS:GROUP.
std::string findGroup(const std::string &process, bool isV2) {
  std::ifstream file(process + "/cgroup");
  for (std::string number, controllers, group;
       std::getline(file, number, ':') &&
       std::getline(file, controllers, ':') && std::getline(file, group);)
    if (isV2 ? controllers.empty() : lists(controllers, "cpu"))
      return group;
  return "";
}

/// No quota is "max" in v2, and -1 in v1.
std::optional<int> readGroupQuota(const std::string &folder, bool isV2) {
  int64_t quota = 0, period = 0;
  if (isV2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0)
    return std::nullopt;
  return std::min<int64_t>((quota - 1) / period + 1, INT_MAX);
}

} // namespace

std::optional<int> readCpuQuota(const std::string &process) {
  std::optional<int> least;
  std::ifstream mounts(process + "/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos)
      continue;
    std::string other, root, mountPoint, type, options;
    std::istringstream(line) >> other >> other >> other >> root >> mountPoint;
    std::istringstream(line.substr(dash)) >> other >> type >> other >> options;
    const bool isV2 = type == "cgroup2";
    if (!isV2 && !lists(options, "cpu"))
      continue;
    // A container is shown only the part of the hierarchy from `root` down.
    std::string group = findGroup(process, isV2);
    if (root != "/")
      group.erase(0, group.starts_with(root) ? root.size() : group.size());
    for (size_t end = 0; end != std::string::npos;) {
      end = group.rfind('/');
      if (auto quota = readGroupQuota(mountPoint + group, isV2))
        least = std::min(*quota, least.value_or(INT_MAX));
      group.erase(std::min(end, group.size()));
    }
  }
  return least;
}

int countUsableCores() {
  static const int quota = readCpuQuota().value_or(INT_MAX);
  // One set is too small for a machine with more than 1,024 cores.
  cpu_set_t sets[8];
  int cores = ::sched_getaffinity(0, sizeof sets, sets) == 0
                  ? CPU_COUNT_S(sizeof sets, sets)
                  : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(cores, 1, quota);
}

Status catchExceptions(const std::function<Status()> &work) {
  try {
    return work();
  } catch (const std::bad_alloc &) {
    return makeError("out of memory");
  } catch (const std::exception &error) {
    return makeError(error.what());
  }
}

Status
forEachIndexOnThreads(size_t count, size_t threads,
                      const std::function<Status(size_t, size_t)> &task) {
  std::vector<Status> outcomes(count);
  std::atomic<size_t> next = 0;
  auto work = [&](size_t thread) {
    for (size_t index = next++; index < count; index = next++) {
      outcomes[index] = catchExceptions([&] { return task(index, thread); });
      if (!outcomes[index])
        next = count;
    }
  };
  std::vector<std::thread> others;
  // Those that did start do the work of any that cannot.
  (void)catchExceptions([&] {
    for (size_t thread = 1; thread < threads; ++thread)
      others.emplace_back(work, thread);
    return Status();
  });
  work(0);
  for (std::thread &thread : others)
    thread.join();
  for (const Status &outcome : outcomes)
    TUNE_TRY(outcome);
  return {};
}

} // namespace tune
