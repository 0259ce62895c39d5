//===- Json.h - Reading JSON files that people edit -------------*- C++ -*-===//

#ifndef TUNE_TUNING_PLAN_JSON_H
#define TUNE_TUNING_PLAN_JSON_H

#include "tune/Support/Result.h"

#include <nlohmann/json.hpp>

namespace tune::tuning {

using Json = nlohmann::ordered_json;

/// Parses UTF-8, with or without a byte-order mark. A repeated key is an error.
Result<Json> parseJson(std::string_view text);

/// One line. Bytes that are not UTF-8 become U+FFFD.
std::string formatJson(const Json &value);

/// `text` as it comes back from a JSON file.
std::string throughJson(const std::string &text);

/// Fails unless `value` is an object with no keys but `known`.
Status checkObject(const Json &value, std::string_view what,
                   const std::vector<std::string> &known);

/// Checks the keys `format` and `version` of an object, where it has them.
Status checkFormat(const Json &file, std::string_view name, int64_t newest);

/// "'WHAT' is VALUE, expected EXPECTED".
Error unexpected(std::string_view what, const Json &value,
                 std::string_view expected);

/// A member of an object; null if it is missing.
const Json &member(const Json &object, const std::string &key);

Result<std::string> readString(const Json &value, std::string_view what);
Result<std::vector<std::string>> readStrings(const Json &value,
                                             std::string_view what);
Result<int64_t> readInteger(const Json &value, std::string_view what,
                            int64_t min, int64_t max);

} // namespace tune::tuning

#endif // TUNE_TUNING_PLAN_JSON_H
