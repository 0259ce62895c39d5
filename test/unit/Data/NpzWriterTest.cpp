//===- NpzWriterTest.cpp - Tests of writing NumPy archives ----------------===//

#include "tune/Data/NpzWriter.h"

#include "DataTest.h"

using namespace tune;
using namespace tune::test;
using data::NpzWriter;
using testing::HasSubstr;

namespace {

class NpzWriterTest : public DataTest {
protected:
  std::vector<data::ArraySpec> arrays = {{"größe/0", ElementType::I64, {3}},
                                         {"x", ElementType::F32, {3, 2}}};
  std::vector<int64_t> sizes = {7, 8, 9};
  Floats values = ramp(6);
};

TEST_F(NpzWriterTest, GivesTheSameReadableBytesInAnyOrder) {
  NpzWriter turns = valueOf(NpzWriter::create(file(), arrays));
  for (size_t i = 0; i < 3; ++i) {
    ASSERT_TRUE(turns.append(1, &values[2 * i], 8));
    ASSERT_TRUE(turns.append(0, &sizes[i], 8));
  }
  ASSERT_TRUE(turns.commit());
  EXPECT_EQ(valueOf(readAll({2})), values);
  EXPECT_EQ(valueOf(open({{"größe/0", ElementType::I64, {}}}))->count(), 3);

  NpzWriter whole = valueOf(NpzWriter::create(path("whole"), arrays));
  ASSERT_TRUE(whole.append(0, sizes.data(), 24));
  ASSERT_TRUE(whole.append(1, values.data(), 24));
  ASSERT_TRUE(whole.commit());
  EXPECT_EQ(valueOf(readFile(path("whole"))), valueOf(readFile(file())));
}

TEST_F(NpzWriterTest, LeavesNoFileUnlessEveryArrayIsExactlyFull) {
  {
    NpzWriter writer = valueOf(NpzWriter::create(file(), arrays));
    ASSERT_TRUE(writer.append(0, sizes.data(), 24));
    EXPECT_THAT(errorOf(writer.append(0, sizes.data(), 8)), HasSubstr("more"));
    EXPECT_THAT(errorOf(writer.commit()), HasSubstr("'x.npy' got fewer"));
  }
  arrays.push_back(arrays.back());
  EXPECT_THAT(errorOf(NpzWriter::create(file(), arrays)), HasSubstr("twice"));
  EXPECT_THAT(listFolder(), testing::IsEmpty());
}

} // namespace
