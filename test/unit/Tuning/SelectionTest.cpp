//===- SelectionTest.cpp - Precisions against brute force -----------------===//

#include "tune/Tuning/Selection.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace tune::tuning {
namespace {

using enum rt::Precision;

/// Requantizing layers, layers that keep their input's parameters and layers
/// with no int8 form, with branches and with outputs in the middle.
rt::Graph makeGraph(std::mt19937 &random) {
  rt::Graph graph;
  graph.inputs = {{"x", graph.addTensor({"x", rt::ElementType::F32, {4}})}};
  constexpr int layers = 7;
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

constexpr rt::Precision choices[] = {F32, QInt8, QInt16x8};

/// Writing f32 is never slower than writing integers and converting them.
Profile makeProfile(const rt::Graph &graph, std::mt19937 &random) {
  auto draw = [&](int64_t min, int64_t max) {
    return std::uniform_int_distribution(min, max)(random);
  };
  const rt::Call narrow{{"cpu:qint8"}}, wide{{"cpu:qint16x8"}};
  auto both = [&](int64_t min, int64_t max) {
    return Timings{{narrow, false, draw(min, max)},
                   {wide, false, draw(min, max)}};
  };
  Profile profile;
  for (size_t id = 0; id < graph.tensors.size(); ++id) {
    profile.quantize.push_back(both(1, 20));
    profile.dequantize.push_back(both(10, 40));
    profile.requantize.push_back(both(30, 40));
  }
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    Timings &timings = profile.layers.emplace_back();
    timings.push_back({{{"cpu"}}, false, draw(1, 100)});
    for (const Timing &own : both(10, 70)) {
      timings.push_back(own);
      timings.push_back({own.call, true, own.nanoseconds + draw(-10, 10)});
    }
  }
  return profile;
}

/// The time of the plan for these precisions, and its penalties.
double totalCost(const rt::Graph &graph, const Profile &profile,
                 const std::vector<rt::Precision> &precisions,
                 const Penalties &penalties = {}) {
  std::vector<Storage> storage = planStorage(graph, precisions);
  double total = 0;
  for (size_t i = 0; i < precisions.size(); ++i) {
    bool writesFloat =
        storage[graph.layers[i].outputs[0]].type == rt::ElementType::F32;
    size_t timing = precisions[i] == F32
                        ? 0
                        : (precisions[i] == QInt8 ? 1 : 3) + writesFloat;
    total += profile.layers[i][timing].nanoseconds;
    total += penalties.empty() ? 0 : penalties[i].at(precisions[i]);
  }
  for (size_t id = 0; id < storage.size(); ++id) {
    for (rt::ElementType to : storage[id].copies) {
      rt::ElementType from = storage[id].type;
      bool isWide = rt::conversionPrecision(from, to) != QInt8;
      total +=
          (profile.*Profile::conversions(from, to))[id][isWide].nanoseconds;
    }
  }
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
        seed % 10 != 0 ? PrecisionSet{F32, QInt8, QInt16x8}
                       : PrecisionSet{QInt8},
        pins);
    Penalties penalties(count);
    for (auto &layer : penalties)
      for (rt::Precision precision : choices)
        layer[precision] = seed % 2 * (random() % 20);

    double best = INFINITY;
    std::vector<rt::Precision> precisions;
    auto tryAll = [&](auto &self) -> void {
      if (precisions.size() == count) {
        best = std::min(best, totalCost(graph, profile, precisions, penalties));
        return;
      }
      for (rt::Precision next : candidates[precisions.size()].members()) {
        precisions.push_back(next);
        self(self);
        precisions.pop_back();
      }
    };
    tryAll(tryAll);
    Result<PrecisionChoice> choice =
        choosePrecisions(graph, candidates, profile, penalties);
    ASSERT_TRUE(choice) << seed << ": " << choice.error().message;
    EXPECT_EQ(totalCost(graph, profile, choice->precisions, penalties), best)
        << seed;
    EXPECT_EQ(*predictNanoseconds(graph, choice->precisions, profile),
              totalCost(graph, profile, choice->precisions))
        << seed;
  }
}

TEST(ProfileGraph, TimesAllThatSelectionNeeds) {
  std::mt19937 random(3);
  rt::Graph graph = makeGraph(random);
  Ranges ranges(graph.tensors.size(), solver::Range{-1, 1});
  Candidates candidates = *listCandidates(graph, ranges, PrecisionSet::all(),
                                          Pins(graph.layers.size()));
  Result<Profile> profile = profileGraph(graph, {ranges}, candidates, {});
  ASSERT_TRUE(profile) << profile.error().message;
  Result<PrecisionChoice> choice =
      choosePrecisions(graph, candidates, *profile);
  EXPECT_TRUE(choice) << choice.error().message;
}

} // namespace
} // namespace tune::tuning
