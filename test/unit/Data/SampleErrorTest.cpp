//===- SampleErrorTest.cpp - Data that is refused -------------------------===//

#include "DataTest.h"

#include <fstream>

using namespace tune;
using namespace tune::test;
using testing::AllOf;
using testing::HasSubstr;

namespace {

class SampleErrorTest : public DataTest {
protected:
  auto says(const std::string &text) const {
    return AllOf(HasSubstr("'" + file() + "'"), HasSubstr(text));
  }
};

TEST_F(SampleErrorTest, FilesThatHoldNoArrays) {
  EXPECT_THAT(errorOf(readAll({1})), says("no such file"));
  EXPECT_THAT(errorOf(data::openSamples(folder)), HasSubstr("is a directory"));
  save("");
  EXPECT_THAT(errorOf(readAll({1})), says("is empty"));
  save("1,2,3\n");
  EXPECT_THAT(errorOf(readAll({1})), says("read as a list of files"));
  save("\1\2\3");
  EXPECT_THAT(errorOf(readAll({1})), says("expected an .npz or .npy file"));
  save("PK\5\6" + std::string(18, '\0'));
  EXPECT_THAT(errorOf(readAll({1})), says("holds no NumPy arrays"));
}

TEST_F(SampleErrorTest, ArraysThatDoNotSuitTheInput) {
  std::pair<std::string, std::string> cases[] = {
      {npy("|O", "(2,)", ramp(9)), "has type object, expected f32; stack"},
      {npy("<c8", "(1,)", ramp(2)), "has type '<c8', expected f32"},
      {npy("|u1", "(2, 3, 2, 2)", ramp(6)),
       "has type uint8, expected f32; convert it to float"},
      {npy("<f4", "(2, 2, 2, 3)", ramp(24)),
       "has shape 2x2x2x3, expected samples of 2x3x2x2 for input 'x'; it looks "
       "like NHWC where the model takes NCHW"},
      {npy("<f4", "(24,)", ramp(24)), "has shape 24, expected"},
      {npy("<f4", "(0, 3, 2, 2)", ramp(0)), "holds no samples"},
      {npy("<f4", "(2, 3, 2, 2)", ramp(23)), "is truncated"},
      {npy("<f4", "(2, 3, 2, 2)", ramp(25)), "has 100 bytes of data"},
      {npy("<f4", "(4294967296, 4294967296)", ramp(0)), "has the impossible"},
      {npy("<f4", "(-1, -1)", ramp(1)), "has the impossible"},
      {npy("<f4", "[2]", ramp(2)), "has a malformed header"}};
  for (const auto &[array, message] : cases) {
    saveNpz({{"x", array}});
    EXPECT_THAT(errorOf(readAll({2, 3, 2, 2})), says("array 'x': " + message));
  }
}

TEST_F(SampleErrorTest, ValuesThatDoNotFit) {
  save(npy("<i4", "(2,)", std::vector<int32_t>{255, -1}));
  EXPECT_THAT(errorOf(readAll<uint8_t>({1}, ElementType::U8)),
              says("sample 1: the value -1 does not fit in u8"));
  EXPECT_THAT(errorOf(readAll<uint8_t>({1}, ElementType::Bool)),
              says("sample 0: the value 255 does not fit in bool"));
  save(npy("<u8", "(1,)", std::vector<uint64_t>{UINT64_MAX}));
  EXPECT_THAT(errorOf(readAll<int64_t>({1}, ElementType::I64)),
              says("not fit"));
  save(npy("<f8", "(1,)", std::vector<double>{1e300}));
  EXPECT_THAT(errorOf(readAll({1})), says("1e+300 does not fit in f32"));
  EXPECT_THAT(errorOf(readAll<int64_t>({1}, ElementType::I64)),
              says("has type float64, expected i64"));
}

TEST_F(SampleErrorTest, MissingAndUnevenInputs) {
  Inputs two = {{"a", ElementType::F32, {1}}, {"b", ElementType::F32, {1}}};
  saveNpz(
      {{"a", npy("<f4", "(2,)", ramp(2))}, {"b", npy("<f4", "(3,)", ramp(3))}});
  EXPECT_THAT(errorOf(readAll({1})),
              says("no array for input 'x'; it holds 'a' and 'b'"));
  EXPECT_THAT(errorOf(open(two)),
              says("array 'b': has 3 samples, but array 'a' has 2"));
  EXPECT_THAT(errorOf(open({{"a", ElementType::F32, {4}},
                            {"b", ElementType::F32, {4}}})),
              says("array 'b': has 3 samples, but array 'a' has 2"));
  save(npy("<f4", "(2,)", ramp(2)));
  EXPECT_THAT(errorOf(open(two)), says("the model has 2 inputs"));
}

TEST_F(SampleErrorTest, BadLabelsMatterOnlyWhenRead) {
  std::pair<std::string, std::string> cases[] = {
      {npy("<f4", "(2, 3)", ramp(6)),
       "has shape 2x3, expected 2 class numbers"},
      {npy("<U1", "(2,)", ramp(2)), "has type string"},
      {npy("<f4", "(2,)", ramp(2, 0.5)), "the value 0.5"}};
  for (const auto &[labels, message] : cases) {
    saveNpz({{"x", npy("<f4", "(2,)", ramp(2))}, {"labels", labels}});
    auto reader = valueOf(open({{"x", ElementType::F32, {1}}}));
    EXPECT_THAT(errorOf(reader->readLabels()), says("'labels': " + message));
  }
}

TEST_F(SampleErrorTest, CorruptionShowsBeforeAnySampleIsRead) {
  saveNpz({{"x", npy("<f4", "(1000,)", ramp(1000))}});
  std::string bytes = valueOf(readFile(file()));
  bytes[bytes.size() / 2] ^= 1;
  save(bytes);
  EXPECT_THAT(errorOf(open({{"x", ElementType::F32, {1}}})), says("checksum"));
}

TEST_F(SampleErrorTest, DamagedArchivesNeverGiveWrongSamples) {
  for (int method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    saveNpz({{"x", npy("<f4", "(3, 2)", ramp(6))}}, method);
    std::string whole = valueOf(readFile(file()));
    for (size_t i = 0; i < whole.size(); ++i) {
      SCOPED_TRACE(i);
      std::string flipped = whole;
      flipped[i] ^= 1 << (i % 8);
      std::ofstream(file()) << flipped;
      if (auto samples = readAll({2}))
        EXPECT_EQ(*samples, ramp(6));
      else
        EXPECT_THAT(errorOf(samples), says(""));
      std::filesystem::resize_file(file(), i);
      EXPECT_THAT(errorOf(readAll({2})), says(""));
    }
  }
}

} // namespace
