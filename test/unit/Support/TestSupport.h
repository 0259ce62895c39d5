//===- TestSupport.h - Helpers for tests of files and errors ----*- C++ -*-===//

#ifndef TUNE_TEST_UNIT_SUPPORT_TESTSUPPORT_H
#define TUNE_TEST_UNIT_SUPPORT_TESTSUPPORT_H

#include "tune/Support/Result.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <set>

namespace tune::test {

/// The message of a Status or Result; empty on success.
template <typename Outcome>
std::string errorOf(const Outcome &outcome) {
  return outcome ? "" : outcome.error().message;
}

/// The value of a Result. An error ends the test.
template <typename T>
T valueOf(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().message);
  return std::move(*result);
}

/// Gives each test an empty folder.
class FolderTest : public testing::Test {
protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(folder.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string path(std::string_view name) const {
    return concat(folder, "/", name);
  }

  std::set<std::string> listFolder() const {
    std::set<std::string> names;
    for (const auto &entry : std::filesystem::directory_iterator(folder))
      names.insert(entry.path().filename());
    return names;
  }

  std::string folder = testing::TempDir() + "tune-XXXXXX";
};

} // namespace tune::test

#endif // TUNE_TEST_UNIT_SUPPORT_TESTSUPPORT_H
