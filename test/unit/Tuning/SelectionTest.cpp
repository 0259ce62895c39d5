//===- SelectionTest.cpp - Precisions against brute force -----------------===//

#include "tune/Tuning/Selection.h"

#include <gtest/gtest.h>

#include <random>

namespace tune::tuning {
namespace {

using enum rt::Precision;

/// Requantizing layers, layers that keep their input's parameters and layers
/// with no int8 form, with branches and with outputs in the middle.
rt::Graph makeGraph(std::mt19937 &random) {
  rt::Graph graph;
  graph.inputs = {{"x", graph.addTensor({"x", rt::ElementType::F32, {4}})}};
  constexpr int layers = 8;
  for (int i = 0; i < layers; ++i) {
    auto pick = [&] {
      return random() % 2 ? i : static_cast<int>(random() % (i + 1));
    };
    rt::Layer layer{concat("layer", i), "unary", F32, {pick()}};
    if (unsigned kind = random() % 6; kind == 0) {
      layer.op = "softmax";
    } else if (kind == 1) {
      layer.op = "reshape";
      layer.attributes["shape"] = rt::Shape{4};
    } else if (kind < 4) {
      layer.op = "binary";
      layer.attributes["kind"] = "add";
      layer.inputs.push_back(pick());
    }
    layer.outputs = {graph.addTensor({layer.name, rt::ElementType::F32, {4}})};
    if (i == layers - 1 || random() % 8 == 0)
      graph.outputs.push_back({layer.name, layer.outputs[0]});
    graph.layers.push_back(layer);
  }
  return graph;
}

/// Each layer has three timings: f32, int8 to u8, and int8 to f32, which is
/// never slower than int8 to u8 and a conversion.
Profile makeProfile(const rt::Graph &graph, std::mt19937 &random) {
  auto draw = [&](int64_t min, int64_t max) {
    return std::uniform_int_distribution(min, max)(random);
  };
  const rt::Call integer{{"cpu:qint8"}};
  Profile profile;
  for (size_t id = 0; id < graph.tensors.size(); ++id) {
    profile.quantize.push_back({{integer, false, draw(1, 40)}});
    profile.dequantize.push_back({{integer, false, draw(10, 40)}});
  }
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    int64_t time = draw(10, 70);
    profile.layers.push_back({{{{"cpu"}}, false, draw(1, 100)},
                              {integer, false, time},
                              {integer, true, time + draw(-10, 10)}});
  }
  return profile;
}

/// The time of the graph that tune-quantize makes of these precisions.
int64_t totalTime(const rt::Graph &graph, const Profile &profile,
                  const std::vector<rt::Precision> &precisions) {
  std::vector<Storage> storage = planStorage(graph, precisions);
  int64_t total = 0;
  for (size_t i = 0; i < precisions.size(); ++i) {
    bool writesU8 = storage[graph.layers[i].outputs[0]].integer;
    size_t timing = precisions[i] == F32 ? 0 : writesU8 ? 1 : 2;
    total += profile.layers[i][timing].nanoseconds;
  }
  for (size_t id = 0; id < storage.size(); ++id)
    if (storage[id].converted)
      total +=
          (storage[id].integer ? profile.dequantize : profile.quantize)[id][0]
              .nanoseconds;
  return total;
}

TEST(ChoosePrecisions, EqualsBruteForceUnderTheStorageRule) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    rt::Graph graph = makeGraph(random);
    ASSERT_TRUE(rt::verify(graph));
    Profile profile = makeProfile(graph, random);
    const size_t count = graph.layers.size();
    Pins pins(count);
    pins[random() % count] = F32;
    Candidates candidates = *listCandidates(
        graph, Ranges(graph.tensors.size(), solver::Range{-1, 1}),
        seed % 10 != 0 ? PrecisionSet{F32, QInt8} : PrecisionSet{QInt8}, pins);

    int64_t best = INT64_MAX;
    for (unsigned mask = 0; mask < 1U << count; ++mask) {
      std::vector<rt::Precision> precisions;
      bool allowed = true;
      for (size_t i = 0; i < count; ++i) {
        precisions.push_back(mask >> i & 1 ? QInt8 : F32);
        allowed = allowed && candidates[i].contains(precisions[i]);
      }
      if (allowed)
        best = std::min(best, totalTime(graph, profile, precisions));
    }
    Result<PrecisionChoice> choice =
        choosePrecisions(graph, candidates, profile);
    ASSERT_TRUE(choice) << seed << ": " << choice.error().message;
    EXPECT_EQ(totalTime(graph, profile, choice->precisions), best) << seed;
  }
}

TEST(ProfileGraph, TimesAllThatSelectionNeeds) {
  std::mt19937 random(3);
  rt::Graph graph = makeGraph(random);
  Ranges ranges(graph.tensors.size(), solver::Range{-1, 1});
  Candidates candidates = *listCandidates(graph, ranges, PrecisionSet::all(),
                                          Pins(graph.layers.size()));
  Result<Profile> profile = profileGraph(graph, ranges, candidates, {});
  ASSERT_TRUE(profile) << profile.error().message;
  Result<PrecisionChoice> choice =
      choosePrecisions(graph, candidates, *profile);
  EXPECT_TRUE(choice) << choice.error().message;
}

} // namespace
} // namespace tune::tuning
