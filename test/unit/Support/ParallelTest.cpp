//===- ParallelTest.cpp - Work on several threads -------------------------===//

#include "tune/Support/Parallel.h"

#include <gtest/gtest.h>
#include <pthread.h>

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
