//===- ModelFileTest.cpp - Writing and loading `.tuned` files -------------===//

#include "tune/Runtime/ModelFile.h"
#include "Format/Header.h"
#include "GraphMaker.h"
#include "Harness.h"
#include "tune/Support/Limits.h"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <gmock/gmock.h>
#include <unistd.h>
#include <xxhash.h>

namespace tune::rt::test {
namespace {

using testing::HasSubstr;

std::string smallFile() {
  GraphMaker maker(Precision::QInt8, 0);
  TensorId x = maker.weighted("conv", maker.input({1, 5, 5, 2}), {3, 3, 3, 2},
                              {{"pads", Integers{1, 1, 1, 1}}}, false);
  maker.layer("pool", {x}, {{"kind", "max"}, {"window", Integers{2, 2}}});
  Graph graph =
      withRoutine(maker.finish(), {"cpu:qint8/banded", {{"rows", 2}}});
  return *serializeModel({{graph}});
}

TEST(ModelFile, KeepsEverything) {
  Graph graph = makeNetwork(Precision::QInt8, 0);
  graph.calls = resolveCalls(graph, {Isa::Portable, 2});
  graph.tunedFor = "portable";
  std::string bytes = *serializeModel({{graph}, 2});
  auto model = parseModel(bytes);
  ASSERT_TRUE(model) << model.error().message;
  const Graph &loaded = model->entries.at(0);
  EXPECT_EQ(model->threads, 2);
  EXPECT_EQ(loaded.tunedFor, "portable");
  EXPECT_EQ(loaded.calls.at(1).routine, graph.calls[1].routine);
  EXPECT_EQ(*serializeModel(*model), bytes);
  Values inputs = randomInputs(graph, 0);
  EXPECT_EQ(run(loaded, inputs, {}), run(graph, inputs, {}));
}

TEST(ModelFile, EntriesShareEqualConstants) {
  Graph first = makeNetwork(Precision::F32, 0);
  Graph second = makeNetwork(Precision::F32, 0);
  second.name = "second";
  auto model = parseModel(*serializeModel({{first, second}}));
  ASSERT_TRUE(model);
  TensorId weights = first.layers[1].inputs[1];
  EXPECT_EQ(model->entries[0].tensors[weights].data,
            model->entries[1].tensors[weights].data);
}

TEST(ModelFile, LargeConstantsOutliveTheirNeighbours) {
  GraphMaker maker(Precision::F32, 0);
  std::vector<TensorId> constants;
  for (int64_t size : {20'000, 3, 600'001, 16'384})
    constants.push_back(maker.floats({size}, -1, 1));
  Graph graph = maker.finish(constants);
  std::string bytes = *serializeModel({{graph}});
  for (TensorId id : constants) {
    Tensor alone = parseModel(bytes)->entries[0].tensors[id];
    EXPECT_TRUE(std::ranges::equal(alone.values<float>(),
                                   graph.tensors[id].values<float>()));
  }
}

TEST(ModelFile, RefusesEveryChangedByteAndEveryCut) {
  std::string bytes = smallFile();
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 1 << at % 8;
    Result<Model> model = parseModel(damaged);
    ASSERT_FALSE(model) << at;
    if (at >= offsetof(FileHeader, metadataBytes)) {
      EXPECT_THAT(model.error().message, testing::HasSubstr("damaged")) << at;
    }
    EXPECT_FALSE(parseModel(bytes.substr(0, at))) << at;
  }
  EXPECT_FALSE(parseModel(bytes + '\0'));
}

TEST(ModelFile, WhatPassesTheChecksRunsWithinItsBuffers) {
  std::string bytes = smallFile();
  int accepted = 0, refused = 0;
  for (size_t at = checksumStart; at < bytes.size(); ++at) {
    for (int change : {1, 4, 0x80}) {
      std::string edited = bytes;
      edited[at] ^= change;
      uint64_t checksum = XXH3_64bits(edited.data() + checksumStart,
                                      edited.size() - checksumStart);
      std::memcpy(&edited[offsetof(FileHeader, checksum)], &checksum, 8);
      auto model = parseModel(edited);
      ++(model ? accepted : refused);
      if (model)
        run(model->entries[0], randomInputs(model->entries[0], 0),
            {*selectIsa()});
    }
  }
  EXPECT_GT(accepted, 0);
  EXPECT_GT(refused, 0);
}

TEST(ModelFile, SaysThatAVersionIsNewer) {
  std::string bytes = smallFile();
  bytes[offsetof(FileHeader, version)] = modelFormatVersion + 1;
  EXPECT_THAT(parseModel(bytes).error().message, HasSubstr("newer"));
}

TEST(ModelFile, HoldsMoreThanAMillionTables) {
  Graph graph = parseModel(smallFile())->entries[0];
  // Unused tensors are the cheapest tables.
  graph.tensors.resize(1'000'000 / limits::maxEntries + 1);
  Model model = {std::vector(limits::maxEntries, graph)};
  EXPECT_TRUE(parseModel(*serializeModel(model)));
}

TEST(ModelFile, RefusesAnEntryWithNoOutput) {
  Model model = *parseModel(smallFile());
  model.entries[0].outputs.clear();
  EXPECT_THAT(verify(model).error().message, HasSubstr("has no output"));
}

TEST(ModelFile, RefusesWhatIsBeyondTheLimits) {
  Graph graph = parseModel(smallFile())->entries[0];
  Model model = {std::vector(limits::maxEntries + 1, graph)};
  EXPECT_THAT(serializeModel(model).error().message,
              HasSubstr("257 entry points, expected at most 256"));
  graph.inputs.resize(limits::maxInputs + 1);
  EXPECT_THAT(verify(graph).error().message,
              HasSubstr("4097 inputs, expected at most 4096"));
  graph.layers.resize(limits::maxOps + 1);
  EXPECT_THAT(verify(graph).error().message,
              HasSubstr("131073 layers, expected at most 131072"));
}

TEST(ModelFile, ErrorsNameTheFile) {
  std::string path = concat(testing::TempDir(), "model-", getpid(), ".tuned");
  EXPECT_THAT(loadModel(path).error().message, HasSubstr(path));
  std::ofstream(path) << "text";
  EXPECT_EQ(loadModel(path).error().message,
            concat("cannot load '", path, "': not a .tuned file"));
  std::ofstream(path, std::ios::binary) << smallFile();
  EXPECT_TRUE(loadModel(path));
  std::filesystem::remove(path);
  EXPECT_THAT(loadModel(testing::TempDir()).error().message,
              HasSubstr("not a regular file"));
}

} // namespace
} // namespace tune::rt::test
