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

std::string recipeText() {
  return formatRecipe({{makeRecipeEntry(
      makePlan(), identifyStructure({.graph = makePlan(), .source = {"1a"}}), 2,
      "minmax")}});
}

Result<std::vector<rt::Call>> replay(const std::string &text,
                                     const Entry &model = {makePlan()},
                                     LayerNames absorbed = {}) {
  Result<Recipe> recipe = parseRecipe(text);
  TUNE_TRY(recipe);
  Result<RecipeEntry> entry = findRecipeEntry({"recipe", *recipe}, model);
  TUNE_TRY(entry);
  absorbed.resize(model.graph.layers.size());
  for (size_t i = 0; i < absorbed.size(); ++i)
    absorbed[i].insert(absorbed[i].begin(), model.graph.layers[i].name);
  return replayCalls(*entry, model.graph, absorbed);
}

std::string listCalls(const Result<std::vector<rt::Call>> &calls) {
  std::string text = messageOf(calls);
  for (const rt::Call &call : calls ? *calls : std::vector<rt::Call>())
    text += call.routine.name + " ";
  return text;
}

TEST(Recipe, OutlivesANewFusion) {
  rt::Graph graph = makePlan();
  graph.layers[2].inputs = graph.layers[1].inputs;
  const std::string last = std::exchange(graph.layers[2].name, "later");
  graph.layers.erase(graph.layers.begin() + 1);
  EXPECT_EQ(listCalls(replay(recipeText(), {graph}, {{"b"}, {last}})),
            "cpu cpu/one ");
}

TEST(Recipe, OutlivesANewLayerWithinAGroup) {
  rt::Graph graph = makePlan();
  graph.layers[1].inputs = {graph.addTensor(graph.tensors[1])};
  graph.layers.insert(
      graph.layers.begin() + 1,
      {"b:unary", op::Unary(), F32, {1}, graph.layers[1].inputs});
  EXPECT_EQ(listCalls(replay(recipeText(), {graph})), "cpu cpu cpu cpu/one ");
}

TEST(Recipe, OfVersionOneIsMatchedByNamesAlone) {
  std::string text =
      replaced(replaced(recipeText(), "\"version\": 2", "\"version\": 1"),
               "\"source\"", "\"structure\"");
  EXPECT_EQ(listCalls(replay(text, {.graph = makePlan(), .source = {"other"}})),
            "cpu/pair cpu/one ");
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
      {"\"version\": 2", "\"version\": 3", "version 3, and this release reads"},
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

      {R"("a","b")", R"("a","a")", "layer 'a' is in the recipe twice"},
      {R"("a","b")", R"("a")", "no call for layer 'b'"},
      {R"("a","b")", R"("a","bb")",
       "no call for layer 'b', but has one for 'bb'"},
      {R"("a","b")", "", "has 0 layers"}};
  for (auto [from, to, message] : cases)
    EXPECT_THAT(messageOf(replay(replaced(recipeText(), from, to))),
                HasSubstr(message));
  EXPECT_THAT(messageOf(replay("[]")), HasSubstr("not a recipe"));
  EXPECT_THAT(messageOf(replay(std::string(100000, '['))),
              HasSubstr("nested more than 32 deep"));
}

TEST(Recipe, FitsOneSourceAtOneSize) {
  std::vector<Entry> others(3, {makePlan()});
  others[0].graph.tensors[0].shape = {5};
  others[1].graph.outputs[0].name = "other";
  others[2].source.structure = "other";
  for (const Entry &other : others)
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
