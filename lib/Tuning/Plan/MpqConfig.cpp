//===- MpqConfig.cpp - Precisions given by layer name ---------------------===//

#include "tune/Tuning/Plan/MpqConfig.h"

#include "tune/Support/Suggest.h"
#include "tune/Tuning/Plan/Json.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace tune::tuning {
namespace {

/// ONE's files have no version, and count as this one.
constexpr int64_t mpqVersion = 1;

/// Whether `value` is the string `word` in any case.
bool is(const Json &value, std::string_view word) {
  return value.is_string() &&
         std::ranges::equal(value.get<std::string>(), word, {},
                            [](unsigned char c) { return std::tolower(c); });
}

Result<rt::Precision> readDtype(const Json &value, const std::string &what) {
  if (is(value, "uint8"))
    return rt::Precision::QInt8;
  if (is(value, "float32"))
    return rt::Precision::F32;
  for (rt::Precision precision : rt::allPrecisions)
    if (is(value, toString(precision)))
      return precision;
  if (is(value, "int16"))
    return rt::Precision::QInt16;
  return unexpected(what, value, R"("uint8", "int16" or "float32")");
}

Result<std::optional<Granularity>> readGranularity(const Json &value,
                                                   const std::string &what) {
  if (value.is_null())
    return std::optional<Granularity>();
  for (const char *name : {"channel", "layer", "tensor"})
    if (is(value, name))
      return std::optional(*parseGranularity(name));
  return unexpected(what, value, R"("channel" or "layer")");
}

Status appendNames(const Json &names, const std::string &what,
                   NamedPrecision item, NamedPrecisions &list) {
  auto strings = readStrings(names, what);
  TUNE_TRY(strings);
  for (std::string &name : *strings) {
    item.name = std::move(name);
    list.push_back(item);
  }
  return {};
}

Status readLayer(const Json &json, const std::string &what, MpqConfig &config) {
  TUNE_TRY(checkObject(json, what,
                       {"name", "names", "dtype", "granularity", "alternate"}));
  auto precision = readDtype(member(json, "dtype"), what + ".dtype");
  TUNE_TRY(precision);
  auto granularity =
      readGranularity(member(json, "granularity"), what + ".granularity");
  TUNE_TRY(granularity);
  const NamedPrecision unnamed{"", *precision, *granularity};

  if (!json.contains("name") && !json.contains("names"))
    return makeError(what, " has neither 'name' nor 'names'");
  if (json.contains("name")) {
    auto name = readString(member(json, "name"), what + ".name");
    TUNE_TRY(name);
    config.lists[0].push_back({std::move(*name), *precision, *granularity});
  }
  if (const Json &names = member(json, "names"); !names.is_null())
    TUNE_TRY(appendNames(names, what + ".names", unnamed, config.lists[0]));

  const Json &alternates = member(json, "alternate");
  if (!alternates.is_null() && !alternates.is_object())
    return unexpected(what + ".alternate", alternates, "an object");
  for (const auto &item : alternates.items())
    TUNE_TRY(appendNames(item.value(), what + ".alternate." + item.key(),
                         unnamed, config.lists.emplace_back()));
  return {};
}

std::vector<std::string> allNames(const LayerNames &layers) {
  std::vector<std::string> all;
  for (const std::vector<std::string> &names : layers)
    all.insert(all.end(), names.begin(), names.end());
  return all;
}

} // namespace

Result<Granularity> parseGranularity(std::string_view name) {
  const std::vector<std::string> known = {"channel", "tensor", "layer"};
  if (std::ranges::count(known, name) == 0)
    return makeError("unknown granularity '", name, "' (there are ",
                     quoteNames(known), ")", didYouMean(name, known));
  return name == known[0] ? Granularity::Channel : Granularity::Tensor;
}

Result<MpqConfig> parseMpqConfig(std::string_view text) {
  Result<Json> json = parseJson(text);
  TUNE_TRY(json);
  TUNE_TRY(checkFormat(*json, "tune-mpq", mpqVersion));
  const std::string dtypeKey = "default_quantization_dtype";
  const std::string granularityKey = "default_granularity";
  TUNE_TRY(checkObject(
      *json, "the file",
      {"format", "version", dtypeKey, granularityKey, "model_path", "layers"}));
  MpqConfig config;
  if (const Json &dtype = member(*json, dtypeKey); !dtype.is_null()) {
    auto precision = readDtype(dtype, dtypeKey);
    TUNE_TRY(precision);
    config.defaultPrecision = *precision;
  }
  auto granularity =
      readGranularity(member(*json, granularityKey), granularityKey);
  TUNE_TRY(granularity);
  config.defaultGranularity = *granularity;

  const Json &layers = member(*json, "layers");
  if (!layers.is_null() && !layers.is_array())
    return unexpected("layers", layers, "a list");
  config.lists.emplace_back();
  for (size_t i = 0; i < layers.size(); ++i)
    TUNE_TRY(readLayer(layers[i], concat("layers[", i, "]"), config));
  return config;
}

Result<NamedPrecisions> selectList(const MpqConfig &config,
                                   const LayerNames &model,
                                   const LayerNames &layers) {
  const std::vector<std::string> known = allNames(model);
  std::vector<NamedPrecisions> matching;
  for (const NamedPrecisions &list : config.lists)
    if (std::ranges::all_of(list, [&](const NamedPrecision &item) {
          return std::ranges::count(known, item.name) != 0;
        }))
      matching.push_back(list);
  if (matching.size() > 1)
    return makeError(matching.size(), " of the layer list and its alternates "
                                      "match the model, expected one");
  if (matching.empty())
    return makeError(resolveNames(config.lists[0], model).error().message,
                     config.lists.size() > 1 ? " (no alternate matches)" : "");
  const std::vector<std::string> own = allNames(layers);
  std::erase_if(matching[0], [&](const NamedPrecision &item) {
    return std::ranges::count(own, item.name) == 0;
  });
  return matching[0];
}

bool isMovedSlice(std::span<const std::string> names, const std::string &name) {
  return std::ranges::count(names, name + ":slice") != 0;
}

Result<Pins> resolveNames(const NamedPrecisions &list,
                          const LayerNames &layers) {
  Pins pins(layers.size());
  std::vector<std::string> pinnedAs(layers.size());
  std::set<std::string> seen;
  for (const auto &[name, precision, granularity] : list) {
    if (!seen.insert(name).second)
      return makeError("layer '", name, "' is listed twice");
    bool found = false;
    for (size_t i = 0; i < layers.size(); ++i) {
      if (!std::ranges::count(layers[i], name))
        continue;
      found = true;
      if (isMovedSlice(layers[i], name))
        continue;
      if (pins[i] && pins[i] != precision)
        return makeError("'", pinnedAs[i], "' and '", name,
                         "' are given different precisions, but are fused "
                         "into one layer");
      pins[i] = precision;
      pinnedAs[i] = name;
    }
    if (!found)
      return makeError("no layer is named '", name, "'",
                       didYouMean(name, allNames(layers)));
  }
  return pins;
}

Result<std::vector<Granularity>>
resolveGranularities(const NamedPrecisions &list, const LayerNames &layers,
                     Granularity fallback) {
  std::vector<Granularity> all;
  for (const std::vector<std::string> &names : layers) {
    const NamedPrecision *given = nullptr;
    for (const NamedPrecision &item : list) {
      if (!item.granularity || std::ranges::count(names, item.name) == 0)
        continue;
      if (given && given->granularity != item.granularity)
        return makeError("'", given->name, "' and '", item.name,
                         "' are given different granularities, but are fused "
                         "into one layer");
      given = &item;
    }
    all.push_back(given ? given->granularity.value_or(fallback) : fallback);
  }
  return all;
}

} // namespace tune::tuning
