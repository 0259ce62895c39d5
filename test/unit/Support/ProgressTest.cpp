//===- ProgressTest.cpp - Tests of progress reports -----------------------===//

#include "tune/Support/Progress.h"

#include "TestSupport.h"
#include "tune/Support/Descriptor.h"
#include "tune/Support/File.h"

#include <fcntl.h>
#include <thread>
#include <unistd.h>

using namespace tune;
using namespace tune::test;

namespace {

using ProgressTest = FolderTest;

void runTask(std::FILE *stream, double quietSeconds) {
  ASSERT_NE(stream, nullptr);
  {
    Progress progress("timing", 100, printProgress(stream, quietSeconds));
    for (int i = 0; i < 100; ++i)
      EXPECT_TRUE(progress.advance());
  }
  std::fclose(stream);
}

TEST_F(ProgressTest, PrintsAFewLinesToAFile) {
  runTask(std::fopen(path("log").c_str(), "w"), 0);
  EXPECT_EQ(valueOf(readFile(path("log"))),
            "timing: 25/100\ntiming: 50/100\ntiming: 75/100\n"
            "timing: 100/100\n");
}

TEST_F(ProgressTest, IsSilentAboutShortTasks) {
  runTask(std::fopen(path("log").c_str(), "w"), 1e9);
  EXPECT_EQ(valueOf(readFile(path("log"))), "");
}

TEST_F(ProgressTest, KeepsToOneLineOnATerminal) {
  Descriptor terminal(::posix_openpt(O_RDWR | O_NOCTTY));
  if (!terminal || ::grantpt(terminal.get()) || ::unlockpt(terminal.get()))
    GTEST_SKIP() << "no pseudo-terminals";
  runTask(::fdopen(::open(::ptsname(terminal.get()), O_WRONLY | O_NOCTTY), "w"),
          0);
  std::string line;
  for (char c = 0; c != '\n' && ::read(terminal.get(), &c, 1) == 1;)
    line += c;
  EXPECT_THAT(line, testing::StartsWith("timing: 0/100"));
  EXPECT_THAT(line, testing::HasSubstr("\rtiming: 100/100"));
}

TEST_F(ProgressTest, TheInnermostScopeCanCancel) {
  std::vector<std::string> events;
  ProgressScope outer([&](const ProgressEvent &event) {
    events.push_back(concat(event.task, event.done, event.finished ? "!" : ""));
    return event.done < 2;
  });
  {
    ProgressScope silent(nullptr);
    EXPECT_TRUE(Progress("hidden", 5).advance(5));
  }
  {
    Progress progress("timing", 5);
    EXPECT_TRUE(progress.advance());
    EXPECT_EQ(errorOf(progress.advance()), "cancelled while timing");
    EXPECT_FALSE(progress.advance());
  }
  EXPECT_THAT(events, testing::ElementsAre("timing0", "timing1", "timing2",
                                           "timing2!"));
}

TEST_F(ProgressTest, CountsStepsFromSeveralThreads) {
  int64_t last = 0;
  Progress progress("timing", 2000, [&](const ProgressEvent &event) {
    last = event.done;
    return true;
  });
  auto work = [&] {
    for (int i = 0; i < 1000; ++i)
      EXPECT_TRUE(progress.advance());
  };
  std::thread other(work);
  work();
  other.join();
  EXPECT_EQ(last, 2000);
}

} // namespace
