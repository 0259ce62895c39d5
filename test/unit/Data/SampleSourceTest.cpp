//===- SampleSourceTest.cpp - Data that is accepted -----------------------===//

#include "DataTest.h"

#include <cmath>
#include <thread>

using namespace tune;
using namespace tune::test;
using testing::ElementsAre;

namespace {

using SampleSourceTest = DataTest;

TEST_F(SampleSourceTest, FindsSamplesAlongANewAxisOrTheBatch) {
  struct Case {
    std::string stored;
    rt::Shape input;
    int64_t count;
  } cases[] = {{"(4, 1, 3)", {1, 3}, 4}, {"(4, 3)", {1, 3}, 4},
               {"(4, 3)", {3}, 4},       {"(4, 3)", {4, 3}, 1},
               {"(4, 3)", {2, 3}, 2},    {"(2L, 2L, 3L)", {2, 3}, 2},
               {"(12,)", {}, 12}};
  for (const auto &[stored, input, count] : cases) {
    SCOPED_TRACE(stored);
    save(npy("<f4", stored, ramp(12)));
    EXPECT_EQ(valueOf(open({{"x", ElementType::F32, input}}))->count(), count);
    EXPECT_EQ(valueOf(readAll(input)), ramp(12));
  }
  save(npy("<f4", "()", Floats{7}));
  EXPECT_THAT(valueOf(readAll({})), ElementsAre(7));
}

TEST_F(SampleSourceTest, ReadsInputsByNameInAnyOrderOnSeveralThreads) {
  constexpr int size = 5000;
  for (int method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    saveNpz({{"unused", npy("[('a]', '<f4', (2,))]", "(1,)", ramp(2))},
             {"b/0:1", npy("<f4", "(9,)", ramp(9, 100))},
             {"a", npy("<f4", "(9, 5000)", ramp(9 * size))}},
            method);
    auto source = valueOf(data::openSamples(file()));
    auto work = [&] {
      auto reader = valueOf(source->createReader(Inputs{
          {"a", ElementType::F32, {size}}, {"b/0:1", ElementType::F32, {1}}}));
      for (int sample : {0, 1, 8, 3, 3, 7, 0}) {
        Floats a(size);
        float b = 0;
        void *buffers[] = {a.data(), &b};
        ASSERT_EQ(errorOf(reader->read(sample, buffers)), "");
        EXPECT_EQ(a, ramp(size, sample * size));
        EXPECT_EQ(b, 100 + sample);
      }
    };
    std::thread other(work);
    work();
    other.join();
  }
}

TEST_F(SampleSourceTest, ConvertsFloats) {
  save(npy("<f8", "(2,)", std::vector<double>{0.1, -INFINITY}));
  EXPECT_THAT(valueOf(readAll({1})), ElementsAre(0.1f, -INFINITY));
  save(npy("<f2", "(5,)",
           std::vector<uint16_t>{0x3e00, 0x8001, 0x7bff, 0xfc00, 0x7e00}));
  EXPECT_THAT(valueOf(readAll({1})),
              ElementsAre(1.5f, -0x1p-24f, 65504, -INFINITY, testing::IsNan()));
  save(npy(">f4", "(1,)", std::vector<uint8_t>{0x3f, 0xc0, 0, 0}));
  EXPECT_THAT(valueOf(readAll({1})), ElementsAre(1.5f));
}

TEST_F(SampleSourceTest, ConvertsIntegersThatFit) {
  save(npy("<i8", "(2,)", std::vector<int64_t>{-128, 127}));
  EXPECT_THAT(valueOf(readAll<int8_t>({1}, ElementType::I8)),
              ElementsAre(-128, 127));
  save(npy(">i2", "(1,)", std::vector<uint8_t>{0xff, 0xfe}));
  EXPECT_THAT(valueOf(readAll<int64_t>({1}, ElementType::I64)),
              ElementsAre(-2));
  save(npy("<u4", "(2,)", std::vector<uint32_t>{1, 0}));
  EXPECT_THAT(valueOf(readAll<uint8_t>({1}, ElementType::Bool)),
              ElementsAre(1, 0));
}

TEST_F(SampleSourceTest, ReadsFortranOrder) {
  // The second size is too large to gather in one pass.
  for (int rows : {4, 1500}) {
    Floats stored;
    for (int k = 0; k < 1000; ++k)
      for (int j = 0; j < 3; ++j)
        for (int i = 0; i < rows; ++i)
          stored.push_back((i * 3 + j) * 1000 + k);
    saveNpz({{"x", npy("<f4", concat("(", rows, ", 3, 1000)"), stored, true)}},
            rows == 4 ? ZIP_CM_DEFLATE : ZIP_CM_STORE);
    EXPECT_TRUE(valueOf(readAll({3, 1000})) == ramp(stored.size()));
    EXPECT_TRUE(valueOf(readAll({2, 3, 1000})) == ramp(stored.size()));
  }
}

TEST_F(SampleSourceTest, ReadsLabelsBesideAnArrayOfAnyName) {
  saveNpz({{"images", npy("<f4", "(4, 3)", ramp(12))},
           {"labels", npy("<f4", "(4, 1)", ramp(4))}});
  for (int batch : {1, 2}) {
    auto reader = valueOf(open({{"x", ElementType::F32, {batch, 3}}}));
    EXPECT_TRUE(reader->hasLabels());
    EXPECT_THAT(valueOf(reader->readLabels()), ElementsAre(0, 1, 2, 3));
  }
  EXPECT_FALSE(valueOf(open({{"labels", ElementType::F32, {1}}}))->hasLabels());
}

TEST_F(SampleSourceTest, ResolvesSymbolicDimensions) {
  saveNpz({{"x", npy("<f4", "(5, 3, 2, 4)", ramp(120))}});
  auto source = valueOf(data::openSamples(file()));
  EXPECT_THAT(source->arrays({}), ElementsAre(testing::FieldsAre(
                                      "x", "float32", rt::Shape{5, 3, 2, 4})));
  auto read = [&](const rt::Shape &shape) {
    return source->createReader(Inputs{{"x", ElementType::F32, shape}});
  };
  EXPECT_EQ(valueOf(read({-1, 3, -1, -1}))->shapes(0)[0],
            (rt::Shape{1, 3, 2, 4}));
  EXPECT_EQ(valueOf(read({3, -1, 4}))->shapes(0)[0], (rt::Shape{3, 2, 4}));
  EXPECT_THAT(errorOf(read({-1, 7, -1, -1})), testing::HasSubstr("?x7x?x?"));
}

TEST_F(SampleSourceTest, SamplesAreOpenedOnceForEachWayOfReading) {
  const std::vector copies(2, data::Samples(std::string(data::randomData)));
  auto first = valueOf(copies[0].open({}));
  EXPECT_EQ(valueOf(copies[1].open({})), first);
  EXPECT_NE(valueOf(copies[1].open({.values = {{"random-count", "5"}}})),
            first);
}

} // namespace
