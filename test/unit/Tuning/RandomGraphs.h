//===- RandomGraphs.h - Small graphs with made-up profiles ------*- C++ -*-===//

#ifndef TUNE_TEST_UNIT_TUNING_RANDOMGRAPHS_H
#define TUNE_TEST_UNIT_TUNING_RANDOMGRAPHS_H

#include "tune/Tuning/Profiling/Selection.h"

#include <random>

namespace tune::tuning {

using enum rt::Precision;

/// Requantizing layers, layers that keep their input's parameters and layers
/// with no int8 form, with branches and with outputs in the middle.
inline rt::Graph makeGraph(std::mt19937 &random) {
  rt::Graph graph;
  graph.inputs = {{"x", graph.addTensor({"x", rt::ElementType::F32, {4}})}};
  constexpr int layers = 7;
  for (int i = 0; i < layers; ++i) {
    auto pick = [&] {
      return random() % 2 ? i : static_cast<int>(random() % (i + 1));
    };
    rt::Layer layer{concat("layer", i), op::Unary(), F32, {pick()}};
    if (unsigned kind = random() % 6; kind == 0) {
      layer.op = op::Softmax();
    } else if (kind == 1) {
      layer.op = op::Reshape{{4}};
    } else if (kind < 4) {
      layer.op = op::Binary{BinaryKind::Add};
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
inline Profile makeProfile(const rt::Graph &graph, std::mt19937 &random) {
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
inline double totalCost(const rt::Graph &graph, const Profile &profile,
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

/// Calls `visit` with every plan that the candidates allow.
template <typename Visit>
void forEachPlan(const Candidates &candidates, Visit visit,
                 std::vector<rt::Precision> start = {}) {
  if (start.size() == candidates.size())
    return visit(start);
  start.emplace_back();
  for (rt::Precision next : candidates[start.size() - 1].members()) {
    start.back() = next;
    forEachPlan(candidates, visit, start);
  }
}

} // namespace tune::tuning

#endif // TUNE_TEST_UNIT_TUNING_RANDOMGRAPHS_H
