//===- Json.cpp - Reading JSON files that people edit ---------------------===//

#include "tune/Tuning/Plan/Json.h"

#include "tune/Support/Limits.h"
#include "tune/Support/Suggest.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tune::tuning {
namespace {

/// The library's own builder takes quadratic time in the size of an object or
/// list, and cannot be stopped.
class Builder final : public nlohmann::json_sax<Json> {
public:
  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string &) override {
    return add(value);
  }
  bool string(std::string &value) override { return add(std::move(value)); }
  bool binary(binary_t &value) override { return add(std::move(value)); }
  bool start_object(size_t) override { return start(); }
  bool start_array(size_t) override { return start(); }

  bool key(std::string &name) override {
    if (!open.back().seen.insert(name).second)
      return fail(makeError("key ", formatJson(name), " is repeated"));
    open.back().keys.push_back(std::move(name));
    return true;
  }

  bool end_object() override {
    Open last = takeLast();
    // It is a vector of pairs, which its own methods would search.
    Json::object_t members;
    members.reserve(last.keys.size());
    for (size_t i = 0; i < last.keys.size(); ++i)
      members.emplace_back(std::move(last.keys[i]), std::move(last.values[i]));
    return add(std::move(members));
  }

  bool end_array() override { return add(takeLast().values); }

  bool parse_error(size_t, const std::string &,
                   const Json::exception &exception) override {
    // The library starts its messages with an identifier in brackets.
    std::string_view message = exception.what();
    return fail(
        makeError("not valid JSON: ", message.substr(message.find("] ") + 2)));
  }

  Json root;
  Error error;

private:
  struct Open {
    Json::array_t values;
    std::vector<std::string> keys;
    std::set<std::string> seen;
  };

  bool start() {
    if (open.size() == limits::maxJsonDepth)
      return fail(makeError("values are nested more than ",
                            limits::maxJsonDepth, " deep"));
    open.emplace_back();
    return true;
  }

  Open takeLast() {
    Open last = std::move(open.back());
    open.pop_back();
    return last;
  }

  bool add(Json value) {
    if (open.empty())
      root = std::move(value);
    else
      open.back().values.push_back(std::move(value));
    return true;
  }

  bool fail(Error cause) {
    error = std::move(cause);
    return false;
  }

  std::vector<Open> open;
};

} // namespace

Result<Json> parseJson(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return makeError("the file is UTF-16; save it as UTF-8");

  Builder builder;
  if (!Json::sax_parse(text, &builder))
    return builder.error;
  return std::move(builder.root);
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
