//===- FilesTest.cpp - Recipes and MPQ files ------------------------------===//

#include "tune/Tuning/Plan/MpqConfig.h"
#include "tune/Tuning/Plan/Recipe.h"

#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>

namespace tune::tuning {
namespace {

using testing::HasSubstr;
using enum rt::Precision;

template <typename T>
std::string messageOf(const Result<T> &result) {
  return result ? "" : result.error().message;
}

std::string replaced(std::string text, std::string_view from,
                     std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

/// Three layers in a row, the first two in one call.
rt::Graph makePlan() {
  rt::Graph graph{.name = "main", .tunedFor = "avx2"};
  graph.inputs = {{"x", graph.addTensor({"x", rt::ElementType::F32, {4}})}};
  for (const char *name : {"a", "b", "\"c\"\n\xff"}) {
    rt::TensorId result = graph.addTensor({name, rt::ElementType::F32, {4}});
    graph.layers.push_back({name, op::Unary(), F32, {result - 1}, {result}});
  }
  graph.outputs = {{"y", 3}};
  graph.calls = {{{"cpu/pair", {{"rows", 4}}}, 2}, {{"cpu/one"}, 1}};
  return graph;
}

TEST(Recipe, ClampsWithOneOpenEndMatchInEitherSpelling) {
  auto upTo = [](float high) {
    rt::Graph graph = makePlan();
    graph.layers[0].op = op::Unary{{ActivationKind::Clamp, {0, high}}};
    return graph;
  };
  Recipe recipe{{makeRecipeEntry(upTo(INFINITY), 1, "minmax")}};
  EXPECT_EQ(messageOf(findRecipeEntry(recipe, upTo(FLT_MAX))), "");
  EXPECT_THAT(messageOf(findRecipeEntry(recipe, upTo(6))),
              HasSubstr("another model"));
  recipe.entries[0].structure = hashStructure(upTo(FLT_MAX), ClampEnds::Exact);
  EXPECT_EQ(messageOf(findRecipeEntry(recipe, upTo(FLT_MAX))), "");
}

TEST(Recipe, ReplaysAroundTheRoundingOfASource) {
  rt::Graph graph = makePlan();
  RecipeEntry entry = makeRecipeEntry(graph, 1, "source");
  entry.calls.push_back({{"a.quantize.quantize"}, {"cpu:qint8"}});
  rt::TensorId stored = graph.addTensor({"", rt::ElementType::U8, {4}});
  rt::TensorId real = graph.addTensor({"", rt::ElementType::F32, {4}});
  graph.layers[1].inputs = {real};
  graph.layers.insert(
      graph.layers.begin() + 1,
      {{"a.quantize", op::Quantize(), QInt8, {1}, {stored}},
       {"a.quantize.dequantize", op::Dequantize(), QInt8, {stored}, {real}}});
  entry = parseRecipe(formatRecipe({{entry}}))->entries[0];
  Result<std::vector<rt::Call>> calls = replayCalls(entry, graph);
  ASSERT_EQ(messageOf(calls), "");
  EXPECT_EQ(calls->size(), graph.layers.size());
}

std::string recipeText() {
  return formatRecipe({{makeRecipeEntry(makePlan(), 2, "minmax")}});
}

Result<std::vector<rt::Call>> replay(const std::string &text,
                                     const rt::Graph &graph = makePlan()) {
  Result<Recipe> recipe = parseRecipe(text);
  TUNE_TRY(recipe);
  Result<RecipeEntry> entry = findRecipeEntry(*recipe, graph);
  TUNE_TRY(entry);
  return replayCalls(*entry, graph);
}

TEST(Recipe, KeepsGroupsParametersAndOddNames) {
  auto calls = replay("\xEF\xBB\xBF" + recipeText() + "\r\n");
  ASSERT_EQ(messageOf(calls), "");
  ASSERT_EQ(calls->size(), 2);
  EXPECT_EQ((*calls)[0].routine, makePlan().calls[0].routine);
  EXPECT_EQ((*calls)[0].layerCount, 2);
  EXPECT_EQ(formatRecipe(*parseRecipe(recipeText())), recipeText());
}

TEST(Recipe, NamesWhatIsWrong) {
  const char *cases[][3] = {
      {"\"version\": 1", "\"version\": 2", "version 2, and this release reads"},
      {"tune-recipe", "other", "not a recipe"},
      {"\"threads\": 2", "\"threads\": 0", "entries[0].threads is 0, expected"},
      {"\"threads\": 2,", "", "entries[0].threads is missing"},
      {"\"threads\": 2", R"("isa": "")", "key \"isa\" is repeated"},
      {"\"threads\"", "\"thread\"", "did you mean 'threads'?"},
      {"\"threads\": 2,", "\"threads\": 2", "not valid JSON: parse error at"},
      {":4", ":4.5", "calls[0].parameters.rows is 4.5, expected an integer"},
      {"cpu/one", "gpu/one", "calls[1]: unknown precision 'gpu'"},
      {"cpu/pair", "cpu:qint8/pair", "layer 'a', whose precision is 'cpu'"},
      {"\"main\"", "\"other\"", "it has no entry 'main', only 'other'"},
      {R"("a","b")", R"("b","a")", "neither a chain of consecutive layers"},
      {R"("a","b")", R"("a","a")", "layer 'a' is in the recipe twice"},
      {R"("a","b")", R"("a")", "no call for layer 'b'"},
      {R"("a","b")", R"("a","bb")", "did you mean 'b'?"},
      {R"("a","b")", "", "has 0 layers"}};
  for (auto [from, to, message] : cases)
    EXPECT_THAT(messageOf(replay(replaced(recipeText(), from, to))),
                HasSubstr(message));
  EXPECT_THAT(messageOf(replay("[]")), HasSubstr("not a recipe"));
  EXPECT_THAT(messageOf(replay(std::string(100000, '['))),
              HasSubstr("nested more than 32 deep"));
}

TEST(Recipe, FitsOneStructure) {
  std::vector<rt::Graph> others(4, makePlan());
  others[0].tensors[0].shape = {5};
  others[1].layers[0].op = op::Unary{{ActivationKind::Sigmoid}};
  others[2].layers[2].inputs = {0};
  others[3].outputs[0].tensor = 2;
  for (const rt::Graph &other : others)
    EXPECT_THAT(messageOf(replay(recipeText(), other)),
                HasSubstr("made for another model"));
}

Result<Pins> pinsFor(const std::string &text) {
  const LayerNames names = {{"conv1", "bn1"}, {"conv2"}};
  Result<MpqConfig> config = parseMpqConfig(text);
  TUNE_TRY(config);
  Result<NamedPrecisions> list = selectList(*config, names, names);
  TUNE_TRY(list);
  return resolveNames(*list, names);
}

TEST(MpqConfig, PinsLayersByAnyOfTheirNames) {
  EXPECT_EQ(*pinsFor(R"({"layers": null})"), Pins(2));
  EXPECT_EQ(*pinsFor(R"({"layers": [{"name": "bn1", "dtype": "float32"},
                                    {"names": ["conv2"], "dtype": "UINT8"}]})"),
            (Pins{F32, QInt8}));
  EXPECT_EQ(*pinsFor(R"({"layers": [{"name": "conv2", "dtype": "int16"}]})"),
            (Pins{std::nullopt, QInt16}));
}

TEST(MpqConfig, NamesWhatIsWrong) {
  const char *cases[][2] = {
      {R"("name": "conv1", "dtype": "int8")", "expected \"uint8\", "},
      {R"("name": "conv1")", "layers[0].dtype is missing"},
      {R"("dtype": "uint8")", "neither 'name' nor 'names'"},
      {R"("names": "conv1", "dtype": "uint8")", "expected a list of strings"},
      {R"("name": "con2", "dtype": "uint8")", "did you mean 'conv2'?"},
      {R"("names": ["bn1", "bn1"], "dtype": "uint8")", "listed twice"},
      {R"("name": "conv1", "dtype": "uint8", "granularity": "row")",
       "expected \"channel\" or"},
      {R"("name": "conv1", "dtype": "uint8", "alternate": {"a": ["conv2"]})",
       "2 of the layer list and its alternates match"},
      {R"("name": "x", "dtype": "uint8", "alternate": {"a": ["y"]})",
       "no alternate matches"}};
  for (auto [layer, message] : cases)
    EXPECT_THAT(messageOf(pinsFor(concat(R"({"layers": [{)", layer, "}]}"))),
                HasSubstr(message));
  EXPECT_THAT(messageOf(pinsFor(R"({"layer": []})")),
              HasSubstr("did you mean 'layers'?"));
}

} // namespace
} // namespace tune::tuning
