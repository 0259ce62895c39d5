//===- FileTest.cpp - Tests of reading and writing files ------------------===//

#include "tune/Support/File.h"

#include "TestSupport.h"
#include "tune/Support/Descriptor.h"

#include <csignal>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <thread>

using namespace tune;
using namespace tune::test;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
namespace fs = std::filesystem;

namespace {

using FileTest = FolderTest;

/// Makes writes fail past a size, as a full disk does.
class FileSizeLimit {
public:
  explicit FileSizeLimit(rlim_t bytes) {
    ::getrlimit(RLIMIT_FSIZE, &before);
    rlimit limit{bytes, before.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &before);
    std::signal(SIGXFSZ, handler);
  }

private:
  rlimit before{};
  void (*handler)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

TEST_F(FileTest, ReadsWhatWasWritten) {
  for (size_t size : {0, 1, 200000}) {
    std::string bytes(size, '\0');
    EXPECT_EQ(errorOf(writeFile(path("a"), bytes)), "");
    EXPECT_EQ(valueOf(readFile(path("a"))), bytes);
  }
  EXPECT_THAT(listFolder(), ElementsAre("a"));
}

TEST_F(FileTest, ErrorsNameTheFile) {
  EXPECT_EQ(errorOf(readFile(path("a"))),
            "cannot read '" + path("a") + "': no such file or directory");
  EXPECT_EQ(errorOf(readFile(folder)),
            "cannot read '" + folder + "': is a directory");
  EXPECT_EQ(errorOf(checkWritable(path("a/b"))),
            "cannot write '" + path("a/b") + "': no such file or directory");
  EXPECT_EQ(errorOf(checkWritable(folder)),
            "cannot write '" + folder + "': is a directory");
  EXPECT_THAT(errorOf(checkWritable(path(std::string(300, 'x')))),
              HasSubstr("too long"));
  EXPECT_THAT(errorOf(checkWritable("")), HasSubstr("empty name"));
}

TEST_F(FileTest, LeavesNothingWithoutACommit) {
  EXPECT_EQ(errorOf(checkWritable(path("a"))), "");
  EXPECT_EQ(errorOf(valueOf(OutputFile::create(path("b"))).write("x")), "");
  EXPECT_THAT(listFolder(), IsEmpty());
}

TEST_F(FileTest, ReplacesOnCommitAndKeepsPermissions) {
  ASSERT_TRUE(writeFile(path("a"), "old"));
  fs::permissions(path("a"), fs::perms::owner_all);
  OutputFile file = valueOf(OutputFile::create(path("a")));
  ASSERT_TRUE(file.writeAt(2, "cd"));
  ASSERT_TRUE(file.writeAt(0, "ab"));
  ASSERT_TRUE(file.write("e"));
  EXPECT_EQ(valueOf(readFile(path("a"))), "old");
  ASSERT_TRUE(file.commit());
  EXPECT_EQ(valueOf(readFile(path("a"))), "abcde");
  EXPECT_EQ(fs::status(path("a")).permissions(), fs::perms::owner_all);
}

TEST_F(FileTest, AFailedWriteKeepsTheEarlierFile) {
  ASSERT_TRUE(writeFile(path("a"), "old"));
  {
    OutputFile file = valueOf(OutputFile::create(path("a")));
    Status written = [&] {
      FileSizeLimit limit(10);
      return file.write(std::string(100, 'x'));
    }();
    EXPECT_THAT(errorOf(written), HasSubstr(path("a")));
    EXPECT_FALSE(file.commit());
  }
  EXPECT_EQ(valueOf(readFile(path("a"))), "old");
  EXPECT_THAT(listFolder(), ElementsAre("a"));
}

TEST_F(FileTest, AFailedRenameLeavesNothing) {
  {
    OutputFile file = valueOf(OutputFile::create(path("a")));
    fs::create_directory(path("a"));
    EXPECT_THAT(errorOf(file.commit()), HasSubstr("is a directory"));
  }
  EXPECT_THAT(listFolder(), ElementsAre("a"));
}

TEST_F(FileTest, FollowsSymbolicLinks) {
  fs::create_symlink("target", path("link"));
  for (std::string_view bytes : {"created", "replaced"}) {
    ASSERT_TRUE(writeFile(path("link"), bytes));
    EXPECT_EQ(valueOf(readFile(path("target"))), bytes);
    EXPECT_TRUE(fs::is_symlink(path("link")));
  }
  fs::create_symlink("loop", path("loop"));
  EXPECT_FALSE(checkWritable(path("loop")));
}

TEST_F(FileTest, WritesIntoAPipe) {
  ASSERT_EQ(::mkfifo(path("pipe").c_str(), 0600), 0);
  EXPECT_TRUE(checkWritable(path("pipe")));
  std::string sent(200000, 'x'), received;
  std::thread reader([&] { received = valueOf(readFile(path("pipe"))); });
  EXPECT_TRUE(writeFile(path("pipe"), sent));
  reader.join();
  EXPECT_EQ(received, sent);
  EXPECT_TRUE(fs::is_fifo(path("pipe")));
}

TEST_F(FileTest, AppendsToARedirectedDescriptor) {
  ASSERT_TRUE(writeFile(path("log"), "one "));
  Descriptor log(::open(path("log").c_str(), O_WRONLY | O_APPEND));
  ASSERT_TRUE(writeFile(concat("/dev/fd/", log.get()), "two"));
  EXPECT_EQ(valueOf(readFile(path("log"))), "one two");
}

} // namespace
