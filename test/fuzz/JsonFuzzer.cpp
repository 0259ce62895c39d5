//===- JsonFuzzer.cpp - Reads recipes, ranges and MPQ files ---------------===//

#include "Harness.h"

#include "tune/Tuning/Calibration/RangesFile.h"
#include "tune/Tuning/Plan/Json.h"
#include "tune/Tuning/Plan/MpqConfig.h"
#include "tune/Tuning/Plan/Recipe.h"

namespace tune::fuzz {
namespace {

using tuning::Json;

/// What is read must be written so that it reads the same again.
template <typename Parse, typename Format>
void checkRoundTrip(std::string_view text, Parse parse, Format format) {
  auto first = parse(text);
  if (!first)
    return;
  std::string written = format(*first);
  auto second = parse(written);
  if (!second)
    fail(second.error().message);
  if (format(*second) != written)
    fail("the file changed when it was read again: " + written);
}

void collect(Json &value, std::vector<Json *> &all) {
  all.push_back(&value);
  if (value.is_structured())
    for (Json &inner : value)
      collect(inner, all);
}

} // namespace

void test(std::string_view text) {
  if (!tuning::parseJson(text))
    return;
  checkRoundTrip(text, tuning::parseRecipe, tuning::formatRecipe);
  checkRoundTrip(text, tuning::parseRanges, tuning::formatRanges);
  if (auto config = tuning::parseMpqConfig(text)) {
    const tuning::LayerNames layers = {{"a", "b"}, {"c"}};
    if (auto list = tuning::selectList(*config, layers, layers)) {
      (void)tuning::resolveNames(*list, layers);
      (void)tuning::resolveGranularities(*list, layers,
                                         tuning::Granularity::Channel);
    }
  }
}

std::optional<std::string> mutate(std::string_view text, Random &random) {
  Result<Json> root = tuning::parseJson(text);
  if (!root)
    return std::nullopt;
  std::vector<Json *> all;
  collect(*root, all);
  Json &value = *pick(all, random);
  if (value.is_string() && random() % 2) {
    auto &string = value.get_ref<std::string &>();
    size_t size = string.size();
    string.resize(size + 24);
    string.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(string.data()),
                                   size, string.size()));
  } else {
    std::vector<Json> others = {nullptr,
                                true,
                                1e300,
                                -0.5,
                                Json::array(),
                                Json::object(),
                                mutateNumber(1, random),
                                *pick(all, random),
                                *pick(all, random)};
    value = pick(others, random);
  }
  return tuning::formatJson(*root);
}

} // namespace tune::fuzz
