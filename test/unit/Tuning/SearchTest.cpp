//===- SearchTest.cpp - The budget search against brute force -------------===//

#include "tune/Tuning/Search/Search.h"

#include "../Support/TestSupport.h"
#include "Folds.h"
#include "RandomGraphs.h"
#include "tune/Data/NpzWriter.h"
#include "tune/Support/Progress.h"
#include "tune/Tuning/Evaluation/HeldOut.h"
#include "tune/Tuning/Evaluation/Metric.h"
#include "tune/Tuning/Profiling/Selection.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

namespace tune::tuning {
namespace {

/// Shares that differ by orders of magnitude, as real ones do.
NoiseModel makeNoise(const rt::Graph &graph, std::mt19937 &random) {
  auto draw = [&](double most) {
    return most * std::pow(10, -static_cast<double>(random() % 200) / 100);
  };
  NoiseModel noise(graph);
  for (auto &layer : noise.layers)
    layer = {{QInt8, draw(1.5)}, {QInt16x8, draw(0.3)}};
  for (double &share : noise.widenings)
    share = draw(0.3);
  return noise;
}

TEST(FindFastestWithin, IsWithinOnePercentOfBruteForce) {
  int constrained = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    rt::Graph graph = makeGraph(random);
    Profile profile = makeProfile(graph, random);
    Candidates candidates = *listCandidates(
        graph, {Ranges(graph.tensors.size(), solver::Range{-1, 1})},
        seed % 5 != 0 ? PrecisionSet{F32, QInt8, QInt16x8}
                      : PrecisionSet{QInt8, QInt16x8},
        Pins(graph.layers.size()));
    std::vector<NoiseModel> limits;
    while (limits.size() <= seed % 3)
      limits.push_back(makeNoise(graph, random));
    auto fits = [&](const Precisions &plan) {
      return std::ranges::all_of(limits, [&](const NoiseModel &limit) {
        return limit.ofPlan(plan, planStorage(graph, plan)) <= 1;
      });
    };
    constrained +=
        !fits(choosePrecisions(graph, candidates, profile)->precisions);

    std::multimap<double, Precisions> within;
    forEachPlan(candidates, [&](const Precisions &plan) {
      if (fits(plan))
        within.emplace(totalCost(graph, profile, plan), plan);
    });
    // Excluding the best must lead to the next.
    std::set<Precisions> excluded;
    for (int round = 0; round < 2; ++round) {
      auto found =
          findFastestWithin(graph, candidates, profile, limits, 4000, excluded);
      ASSERT_TRUE(found) << found.error().message;
      ASSERT_EQ(found->has_value(), !within.empty()) << seed;
      if (within.empty())
        break;
      const Precisions &plan = (*found)->precisions;
      EXPECT_TRUE(fits(plan) && !excluded.contains(plan)) << seed;
      EXPECT_LE(totalCost(graph, profile, plan), 1.01 * within.begin()->first)
          << seed;
      excluded.insert(within.extract(within.begin()).mapped());
    }
  }
  EXPECT_GT(constrained, 50);
}

constexpr int64_t width = 24;
constexpr int64_t sampleCount = 80;

std::vector<float> drawNormal(size_t count, float deviation,
                              std::mt19937 &random) {
  std::vector<float> values(count);
  for (float &value : values)
    value = std::normal_distribution<float>(0, deviation)(random);
  return values;
}

/// Five matmuls, some with residuals, and with ranges that are too wide by
/// various factors, so that their sensitivities differ.
Entry makeNetwork(std::mt19937 &random, Ranges &ranges) {
  Entry entry{.axes = {{"", ""}}};
  rt::Graph &graph = entry.graph;
  graph.name = "main";
  auto addActivation = [&](const std::string &name) {
    rt::TensorId id = graph.addTensor({name, rt::ElementType::F32, {1, width}});
    auto end = static_cast<float>(8 + random() % 24);
    ranges.resize(id + 1);
    ranges[id] = {-end, end};
    return id;
  };
  rt::TensorId before = rt::noTensor, last = addActivation("x");
  graph.inputs = {{"x", last}};
  for (int i = 0; i < 5; ++i) {
    rt::TensorId weights = graph.addTensor(
        {concat("w", i),
         rt::ElementType::F32,
         {width, width},
         {},
         rt::ownData(drawNormal(width * width, 0.18F, random))});
    rt::TensorId result = addActivation(concat("layer", i));
    graph.layers.push_back(
        {concat("layer", i),
         op::MatMul(),
         F32,
         {last, weights, rt::noTensor, random() % 3 ? rt::noTensor : before},
         {result}});
    before = std::exchange(last, result);
  }
  graph.outputs = {{"y", last}};
  return entry;
}

void saveSamples(const std::string &path, const std::vector<float> &values) {
  auto writer = data::NpzWriter::create(
      path, {{"x", rt::ElementType::F32, {sampleCount, width}}});
  ASSERT_TRUE(writer);
  ASSERT_TRUE(writer->append(0, values.data(), values.size() * sizeof(float)));
  ASSERT_TRUE(writer->commit());
}

void saveSamples(const std::string &path, std::mt19937 &random, float mean = 0,
                 float deviation = 1) {
  std::vector<float> values =
      drawNormal(sampleCount * width, deviation, random);
  for (float &value : values)
    value += mean;
  saveSamples(path, values);
}

using SearchTest = test::FolderTest;

TEST_F(SearchTest, IsWithinTwoPercentOfBruteForceOnTheRealKernels) {
  ProgressScope quiet({});
  int constrained = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    const data::Samples data(path("samples.npz"));
    std::mt19937 random(seed);
    saveSamples(data.name(), random);
    PlanInputs inputs;
    Entry entry = makeNetwork(random, inputs.ranges);
    const rt::Graph &graph = entry.graph;
    const Budget budget{.minSqnr = 22.0 + seed};
    entry.holdOut = planHoldOut(budget, {sampleCount, 0}, true);
    const Pins pins(graph.layers.size());
    const Candidates candidates =
        *listCandidates(graph, inputs, {F32, QInt8, QInt16x8}, pins);
    Profile profile = makeProfile(graph, random);
    for (Timings &timings : profile.layers)
      for (Timing &timing : timings)
        timing.nanoseconds += timing.call.routine.name == "cpu"         ? 200
                              : timing.call.routine.name == "cpu:qint8" ? 0
                                                                        : 80;

    // A plan has to pass with its margin, then so together with the fitted
    // samples, then to hold on the other samples, and last to pass on all.
    std::map<SampleUse, std::vector<Reference>> references;
    for (SampleUse use : {SampleUse::Search, SampleUse::Check})
      references[use] = *recordHeldOut({&entry, 1}, data, {}, use, 1);
    references[SampleUse::Fit] =
        *recordReferences({&entry, 1}, data, sampleCount, 1);
    auto passes = [&](const Precisions &precisions) {
      Entry plan = entry;
      plan.graph = *buildPlan(graph, precisions, inputs);
      auto measure = [&](SampleUse use) {
        return measureErrors({&plan, 1}, data, references[use], 1)->front();
      };
      auto holds = [&](const auto &errors, bool withMargin) {
        return listFigures(budget, graph, errors)->front().excess(withMargin) <=
               1;
      };
      auto errors = measure(SampleUse::Search);
      if (!holds(errors, true) || !holds(measure(SampleUse::Check), false))
        return false;
      errors[0].merge(measure(SampleUse::Fit)[0]);
      if (!holds(errors, true))
        return false;
      errors[0].merge(measure(SampleUse::Check)[0]);
      return holds(errors, true);
    };
    std::multimap<double, Precisions> plans;
    forEachPlan(candidates, [&](const Precisions &plan) {
      plans.emplace(totalCost(graph, profile, plan), plan);
    });
    auto best = std::ranges::find_if(
        plans, [&](const auto &plan) { return passes(plan.second); });
    constrained += best != plans.begin();

    SearchProblem problem{.entries = {&entry, 1},
                          .facts = {{inputs, pins, candidates, profile}},
                          .data = data,
                          .jobs = 1,
                          .learned = references[SampleUse::Fit][0].samples};
    Result<SearchResult> found = searchWithinBudget(problem, {budget});
    ASSERT_TRUE(found) << seed << ": " << found.error().message;
    EXPECT_TRUE(passes(found->precisions[0])) << seed;
    EXPECT_LE(totalCost(graph, profile, found->precisions[0]),
              1.02 * best->first)
        << seed;

    problem.jobs = 3;
    EXPECT_EQ(searchWithinBudget(problem, {budget, true})->precisions,
              found->precisions)
        << seed;
  }
  EXPECT_GE(constrained, 9);
}

TEST_F(SearchTest, RareErrorsAmongTheFittedSamplesCount) {
  ProgressScope quiet({});
  const data::Samples data(path("samples.npz"));
  std::mt19937 random(0);
  PlanInputs inputs;
  Entry entry = makeNetwork(random, inputs.ranges);
  const Budget budget{.minSqnr = 15};
  entry.holdOut = planHoldOut(budget, {sampleCount, 0}, true);
  const Pins pins(entry.graph.layers.size());
  Profile profile = makeProfile(entry.graph, random);
  for (Timings &timings : profile.layers)
    timings.front().nanoseconds = 1000;
  SearchProblem problem{
      .entries = {&entry, 1},
      .facts = {{inputs, pins,
                 *listCandidates(entry.graph, inputs, {F32, QInt8}, pins),
                 profile}},
      .data = data,
      .jobs = 1};
  std::vector<float> values = drawNormal(sampleCount * width, 1, random);
  saveSamples(data.name(), values);
  ASSERT_EQ(searchWithinBudget(problem, {budget})->precisions[0],
            Precisions(pins.size(), QInt8));

  // This one is clipped in int8, and no held-out sample is like it.
  int64_t sample =
      recordReferences({&entry, 1}, data, 1, 1)->front().samples.front();
  problem.learned = {sample};
  for (float &value : std::span(values).subspan(sample * width, width))
    value *= 100;
  saveSamples(data.name(), values);
  Result<SearchResult> found = searchWithinBudget(problem, {budget});
  ASSERT_TRUE(found) << found.error().message;
  EXPECT_EQ(found->precisions[0].front(), F32);
  EXPECT_FALSE(found->usedCheckSamples);

  problem.facts[0].candidates =
      *listCandidates(entry.graph, inputs, {QInt8, QInt16x8}, pins);
  found = searchWithinBudget(problem, {budget});
  ASSERT_FALSE(found);
  EXPECT_NE(found.error().message.find("with the calibration samples counted"),
            std::string::npos);
}

TEST_F(SearchTest, ClippingKeepsTheStandInsOfDecisions) {
  ProgressScope quiet({});
  const data::Samples data(path("samples.npz"));
  std::mt19937 random(0);
  Ranges ranges;
  Entry entry = makeNetwork(random, ranges);
  saveSamples(data.name(), drawNormal(sampleCount * width, 1, random));
  rt::Graph &graph = entry.graph;
  const rt::TensorId scores = graph.outputs[0].tensor;
  const rt::TensorId signs =
      graph.addTensor({"signs", rt::ElementType::F32, {1, width}});
  const rt::TensorId sizes =
      graph.addTensor({"sizes", rt::ElementType::F32, {1, width}});
  graph.layers.push_back(
      {"signs", op::Math{MathKind::Sign}, F32, {scores}, {signs}});
  graph.layers.push_back(
      {"sizes", op::Binary{BinaryKind::Mul}, F32, {signs, scores}, {sizes}});
  graph.outputs = {{"sizes", sizes}};
  ASSERT_EQ(exposeStandIns(graph).standIns, (StandIns{{1}}));

  const auto references = *recordReferences({&entry, 1}, data, 8, 1);
  const size_t last = graph.layers.size() - 1;
  auto measure = [&](float end, std::vector<size_t> readers) {
    const Clipping clipping{{{{scores, {-end, end}, std::move(readers)}}},
                            references[0].samples};
    const auto errors =
        measureErrors({&entry, 1}, data, references, 1, {&clipping, 1});
    return errors ? errors->front().at(0).sqnr() : NAN;
  };
  // Clamping for one reader alone leaves two tensors that go into the decision.
  for (const auto &readers : {std::vector{last}, {last - 1, last}}) {
    EXPECT_GT(measure(1e6F, readers), 100);
    EXPECT_NEAR(measure(1e-6F, readers), 0, 0.01);
  }
}

TEST_F(SearchTest, SamplesThatGaveOnlyRangesSteerByTheirFolds) {
  ProgressScope quiet({});
  const data::Samples data(path("samples.npz"));
  std::mt19937 random(0);
  PlanInputs inputs;
  Entry entry = makeNetwork(random, inputs.ranges);
  const rt::Graph &graph = entry.graph;
  const Budget budget{.minSqnr = 0};
  entry.holdOut = planHoldOut(budget, {sampleCount, 0}, true);
  std::vector<float> values = drawNormal(sampleCount * width, 1, random);
  saveSamples(data.name(), values);
  const int64_t loud =
      recordReferences({&entry, 1}, data, 1, 1)->front().samples.front();
  for (float &value : std::span(values).subspan(loud * width, width))
    value *= 6;
  saveSamples(data.name(), values);

  const Pins pins(graph.layers.size());
  SearchProblem problem{
      .entries = {&entry, 1}, .facts = {{}}, .data = data, .jobs = 1};
  const RangeSurvey survey = *surveyRanges(problem);
  for (size_t id = 0; id < inputs.ranges.size(); ++id)
    if (const std::string &name = survey.names[0][id]; !name.empty())
      inputs.ranges[id] = survey.tensors.at(name).fitted;
  Entry plan = entry;
  plan.graph = *buildPlan(graph, Precisions(pins.size(), QInt8), inputs);
  const std::vector<Reference> alone =
      *recordReferences({&entry, 1}, data, 1, 1);
  auto measureLoud = [&](std::span<const Clipping> folds) {
    return measureErrors({&plan, 1}, data, alone, 1, folds)->front()[0].sqnr();
  };
  // Its own peaks are the ranges, which no other sample would have given.
  EXPECT_LT(measureLoud(makeFolds({&plan, 1}, survey)), measureLoud({}) - 10);

  Profile profile = makeProfile(graph, random);
  for (Timings &timings : profile.layers)
    timings.front().nanoseconds = 1000;
  problem.facts = {{inputs, pins,
                    *listCandidates(graph, inputs, {F32, QInt8}, pins),
                    profile}};
  auto measureFirstTrial = [&](std::vector<int64_t> learned) {
    SearchProblem own = problem;
    own.learned = std::move(learned);
    return searchWithinBudget(own, {budget})->points.front().sqnr;
  };
  EXPECT_LT(measureFirstTrial({}), measureFirstTrial({loud}) - 3);
}

TEST_F(SearchTest, SensitivityLeavesOutWhatBiasCorrectionRemoves) {
  ProgressScope quiet({});
  std::mt19937 random(0);
  // The samples hardly differ, and so neither do their errors.
  saveSamples(path("samples.npz"), random, 2.1F, 1e-4F);
  PlanInputs inputs;
  Entry entry = makeNetwork(random, inputs.ranges);
  const rt::Graph &graph = entry.graph;
  const Pins pins(graph.layers.size());
  auto measure = [&](bool corrects) {
    SearchProblem problem{
        .entries = {&entry, 1},
        .facts = {{inputs, pins,
                   *listCandidates(graph, inputs, {F32, QInt8}, pins),
                   makeProfile(graph, random)}},
        .data = data::Samples(path("samples.npz")),
        .jobs = 1,
        .correctsBias = [&] { return corrects; }};
    return searchWithinBudget(problem, {.explore = true})
        ->sensitivities.at(sharedName(graph.layers[0]))
        .at(QInt8);
  };
  EXPECT_GT(measure(true), measure(false) + 20);
}

TEST(Race, TheFasterPlanWinsAndNeitherHasRemovedLayers) {
  std::mt19937 random(0);
  PlanInputs inputs;
  Entry entry = makeNetwork(random, inputs.ranges);
  const Pins pins(entry.graph.layers.size());
  // By this profile, float is far behind.
  Profile profile = makeProfile(entry.graph, random);
  for (Timings &timings : profile.layers)
    timings.front().nanoseconds = 1000;
  const ModelPrecisions floats = {Precisions(pins.size(), F32)};
  SearchProblem problem{
      .entries = {&entry, 1},
      .facts = {{inputs, pins,
                 *listCandidates(entry.graph, inputs, {F32, QInt8}, pins),
                 profile}},
      .listRemoved = [&](const ModelPrecisions &precisions) {
        return precisions == floats ? std::set<std::string>{"layer1", "layer3"}
                                    : std::set<std::string>();
      }};
  auto countMatmuls = [](const rt::Graph &plan, rt::Precision precision) {
    return std::ranges::count_if(plan.layers, [&](const rt::Layer &layer) {
      return layer.op.is(OpKind::MatMul) && layer.precision == precision;
    });
  };

  for (double saving : {-0.001, 0.0, 0.001}) {
    int races = 0;
    auto race = [&](const rt::Graph &plain,
                    const rt::Graph &mixed) -> Result<RaceTimes> {
      ++races;
      EXPECT_EQ(countMatmuls(plain, F32), 3);
      EXPECT_EQ(countMatmuls(mixed, QInt8), 5);
      // Both have to run, but their times must not decide the test.
      TUNE_TRY(raceOn(*Device::local(), {*rt::selectIsa(), 1})(plain, mixed));
      return RaceTimes{1 + saving, 1};
    };
    Result<SearchResult> found = searchWithinBudget(problem, {.race = race});
    ASSERT_TRUE(found) << found.error().message;
    EXPECT_EQ(races, 1);
    EXPECT_EQ(found->precisions == floats, saving < 0);
    EXPECT_EQ(found->speedUp,
              saving < 0 ? std::nullopt : std::optional(1 + saving));
  }
}

TEST_F(SearchTest, KeepsTheThreeUsesOfSamplesApart) {
  const data::Samples data(path("samples.npz"));
  std::mt19937 random(0);
  saveSamples(data.name(), random);
  Ranges ranges;
  Entry entry = makeNetwork(random, ranges);
  entry.holdOut = planHoldOut({.minSqnr = 30}, {sampleCount, 0}, true);
  entry.leftOut = {0, 1, 2, 3, 4, 5};

  std::vector<int64_t> all = entry.leftOut;
  for (const auto &references :
       {recordReferences({&entry, 1}, data, INT64_MAX, 1),
        recordHeldOut({&entry, 1}, data, {}, SampleUse::Search, 1),
        recordHeldOut({&entry, 1}, data, {}, SampleUse::Check, 1)}) {
    ASSERT_TRUE(references);
    EXPECT_GE(references->front().samples.size(), 10U);
    std::ranges::copy(references->front().samples, std::back_inserter(all));
  }
  std::ranges::sort(all);
  ASSERT_EQ(std::ssize(all), sampleCount);
  EXPECT_EQ(std::ranges::adjacent_find(all), all.end());
}

TEST_F(SearchTest, AMetricLeadsToAMixOfPrecisions) {
  ProgressScope quiet({});
  // The root of the mean squared error; the float model is always scored first.
  std::map<int64_t, std::vector<float>> floats;
  Metric metric{{"noise", 0, /*lowerIsBetter=*/true}, [&](auto samples) {
                  double sum = 0;
                  for (const ScoredSample *sample : samples) {
                    std::vector<float> values(width);
                    std::memcpy(values.data(), sample->outputs[0].bytes.data(),
                                width * sizeof(float));
                    const auto &expected =
                        floats.emplace(sample->number, values).first->second;
                    for (int64_t i = 0; i < width; ++i)
                      sum += std::pow(values[i] - expected[i], 2);
                  }
                  return std::sqrt(sum / static_cast<double>(samples.size()));
                }};

  for (unsigned seed = 0; seed < 4; ++seed) {
    const data::Samples data(path("samples.npz"));
    floats.clear();
    std::mt19937 random(seed);
    saveSamples(data.name(), random);
    PlanInputs inputs;
    Entry entry = makeNetwork(random, inputs.ranges);
    entry.holdOut =
        planHoldOut({.metric = metric.limit}, {sampleCount, 0}, true);
    const Pins pins(entry.graph.layers.size());
    Profile profile = makeProfile(entry.graph, random);
    for (Timings &timings : profile.layers)
      for (Timing &timing : timings)
        timing.nanoseconds += timing.call.routine.name == "cpu" ? 2000 : 0;
    SearchProblem problem{
        .entries = {&entry, 1},
        .facts = {{inputs, pins,
                   *listCandidates(entry.graph, inputs, {F32, QInt8}, pins),
                   profile}},
        .data = data,
        .jobs = 1,
        .metric = &metric};
    const MetricScores checked =
        *scoreHeldOut(&metric, {&entry, 1}, data, {}, SampleUse::Check, 1);
    auto lossOf = [&](const ModelPrecisions &precisions) {
      Entry plan = entry;
      plan.graph = *buildPlan(entry.graph, precisions[0], inputs);
      return scoreAgain(&metric, {&plan, 1}, data, checked, 1)->values.front();
    };
    metric.limit.maxLoss = 0.8 * lossOf(chooseFastest(problem)->precisions);

    auto found = searchWithinBudget(problem, {{.metric = metric.limit}});
    ASSERT_TRUE(found) << found.error().message;
    EXPECT_LE(lossOf(found->precisions), metric.limit.maxLoss) << seed;
    EXPECT_GT(std::ranges::count(found->precisions[0], QInt8), 0) << seed;
  }
}

TEST(Figure, ExcessIsAboveOneExactlyIfTheLimitIsMissed) {
  for (auto [kind, limit, passing, failing] :
       {std::tuple{Figure::Sqnr, 30.0, 30.0, 29.99},
        {Figure::Agreement, 57.0, 100 * 0.57, 56.9},
        {Figure::Agreement, 100.0, 100.0, 99.9},
        {Figure::AccuracyDrop, 0.0, -1.0, 0.1},
        {Figure::AccuracyDrop, 7.0, 100 * 0.07, 7.1},
        {Figure::Qerror, 0.0, 0.0, 1e-9},
        {Figure::Qerror, 0.3, 0.3, 0.31}}) {
    Figure figure{.kind = kind, .reached = {passing}, .limit = limit};
    EXPECT_TRUE(figure.holds() && figure.excess(false) <= 1) << limit;
    figure.reached.value = failing;
    EXPECT_TRUE(!figure.holds() && figure.excess(false) > 1) << limit;
  }
}

} // namespace
} // namespace tune::tuning
