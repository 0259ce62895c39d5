//===- Json.cpp - Reading JSON files that people edit ---------------------===//

#include "Json.h"

#include "tune/Support/Suggest.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tune::tuning {

Result<Json> parseJson(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return makeError("the file is UTF-16; save it as UTF-8");

  constexpr int maxDepth = 32;
  std::vector<std::set<std::string>> keys(maxDepth + 1);
  Status outcome;
  auto check = [&](int depth, Json::parse_event_t event, Json &parsed) {
    if (depth >= maxDepth) {
      outcome = makeError("values are nested more than ", maxDepth, " deep");
      return false;
    }
    if (event == Json::parse_event_t::object_start)
      keys[depth + 1].clear();
    else if (event == Json::parse_event_t::key &&
             !keys[depth].insert(parsed.get<std::string>()).second)
      outcome = makeError("key ", formatJson(parsed), " is repeated");
    return true;
  };
  try {
    Json value = Json::parse(text, check);
    TUNE_TRY(outcome);
    return value;
  } catch (const Json::exception &exception) {
    // The library starts its messages with an identifier in brackets.
    std::string_view message = exception.what();
    return makeError("not valid JSON: ",
                     message.substr(message.find("] ") + 2));
  }
}

std::string formatJson(const Json &value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string throughJson(const std::string &text) {
  return Json::parse(formatJson(text)).get<std::string>();
}

Error unexpected(std::string_view what, const Json &value,
                 std::string_view expected) {
  std::string found = value.is_null() ? "missing or null"
                      : value.is_structured() && !value.empty()
                          ? concat("an ", value.type_name())
                          : formatJson(value);
  return makeError(what, " is ", found, ", expected ", expected);
}

Status checkObject(const Json &value, std::string_view what,
                   const std::vector<std::string> &known) {
  if (!value.is_object())
    return unexpected(what, value, "an object");
  for (const auto &item : value.items())
    if (!std::ranges::count(known, item.key()))
      return makeError(what, " has the unknown key '", item.key(), "'",
                       didYouMean(item.key(), known));
  return {};
}

Status checkFormat(const Json &file, std::string_view name, int64_t newest) {
  if (file.contains("format") && member(file, "format") != std::string(name))
    return unexpected("format", member(file, "format"),
                      concat("\"", name, "\""));
  if (!file.contains("version"))
    return {};
  auto version = readInteger(member(file, "version"), "version", 1, INT32_MAX);
  TUNE_TRY(version);
  if (*version > newest)
    return makeError("the file has version ", *version,
                     ", and this release reads up to version ", newest,
                     "; upgrade tune");
  return {};
}

const Json &member(const Json &object, const std::string &key) {
  static const Json missing;
  auto found = object.find(key);
  return found == object.end() ? missing : *found;
}

Result<std::string> readString(const Json &value, std::string_view what) {
  if (!value.is_string())
    return unexpected(what, value, "a string");
  return value.get<std::string>();
}

Result<std::vector<std::string>> readStrings(const Json &value,
                                             std::string_view what) {
  if (!value.is_array())
    return unexpected(what, value, "a list of strings");
  std::vector<std::string> strings;
  for (const Json &element : value) {
    Result<std::string> text =
        readString(element, concat(what, "[", strings.size(), "]"));
    TUNE_TRY(text);
    strings.push_back(std::move(*text));
  }
  return strings;
}

Result<int64_t> readInteger(const Json &value, std::string_view what,
                            int64_t min, int64_t max) {
  // Some JSON writers spell 4 as 4.0.
  double number = value.is_number() ? value.get<double>() : std::nan("");
  if (number != std::floor(number) || number < static_cast<double>(min) ||
      number > static_cast<double>(max))
    return unexpected(what, value,
                      concat("an integer from ", min, " to ", max));
  return static_cast<int64_t>(number);
}

} // namespace tune::tuning
