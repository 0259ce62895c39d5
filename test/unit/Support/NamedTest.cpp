//===- NamedTest.cpp - Tests of a compile's inputs and outputs ------------===//

#include "tune/Support/Named.h"

#include "TestSupport.h"
#include "tune/Support/File.h"

using namespace tune;
using namespace tune::test;

namespace {

using NamedTest = FolderTest;
Result<std::string> keepText(std::string_view text) { return concat(text); }
using TextInput = Input<std::string, keepText>;

TEST_F(NamedTest, CopiesOfAnInputReadTheFileOnce) {
  const TextInput input(path("a"));
  const std::vector<TextInput> copies(2, input);
  ASSERT_TRUE(writeFile(path("a"), "first"));
  EXPECT_EQ(*copies[0].get(), "first");
  ASSERT_TRUE(writeFile(path("a"), "second"));
  EXPECT_EQ(*copies[1].get(), "first");
  EXPECT_EQ(*TextInput(path("a")).get(), "second");
}

TEST_F(NamedTest, GivenContentIsNotTheFileOfItsName) {
  ASSERT_TRUE(writeFile(path("a"), "file"));
  EXPECT_EQ(*TextInput(path("a"), "given").get(), "given");
  EXPECT_EQ(*readFile(path("a")), "file");
}

TEST_F(NamedTest, HeldFilesChangeTogetherOrNotAtAll) {
  ASSERT_TRUE(writeFile(path("a"), "old"));
  Destination first(path("a")), second(path("b")), unwritten(path("c"));
  const std::vector files = {first.hold(), second.hold(), unwritten.hold()};
  ASSERT_TRUE(first.write("new"));
  ASSERT_TRUE(second.write("other"));
  EXPECT_FALSE(Destination::release(files, [] { return Error{"failed"}; }));
  EXPECT_EQ(*readFile(path("a")), "old");
  EXPECT_FALSE(readFile(path("b")));

  ASSERT_TRUE(Destination::release(files));
  EXPECT_EQ(*readFile(path("a")), "new");
  EXPECT_EQ(*readFile(path("b")), "other");
  EXPECT_FALSE(readFile(path("c")));
}

} // namespace
