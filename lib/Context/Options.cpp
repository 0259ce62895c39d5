//===- Options.cpp - The options of a compile -----------------------------===//

#include "tune/Context/Options.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ScopedPrinter.h"

#include <cmath>

using llvm::StringRef;

namespace tune {

llvm::ArrayRef<OptionInfo> listOptions() {
#define TUNE_RULE(name, ...) static const OptionRule name{__VA_ARGS__};
#include "tune/Context/OptionDefs.inc"
  static const OptionInfo table[] = {
#define TUNE_OPTION(member, type, initial, ...)                                \
  {&CompileOptions::member, __VA_ARGS__},
#include "tune/Context/OptionDefs.inc"
  };
  return table;
}

const OptionInfo &getOption(StringRef flag) {
  return *std::ranges::find(listOptions().begin(), listOptions().end(), flag,
                            &OptionInfo::flag);
}

bool OptionInfo::isGivenIn(const CompileOptions &options) const {
  static const CompileOptions defaults;
  return std::visit([&](auto own) { return options.*own != defaults.*own; },
                    member);
}

Status OptionInfo::parse(const std::string &text, const std::string &name,
                         CompileOptions &options) const {
  auto expected = [&](const auto &...what) {
    return makeError(name, " is '", text, "', expected ", what...);
  };
  if (!choices.empty() && !llvm::is_contained(choices, text))
    return expected(llvm::join(llvm::drop_end(choices), ", "), " or ",
                    choices.back());
  auto read = [&]<typename T>(T CompileOptions::*own) -> Status {
    T &field = options.*own;
    if constexpr (std::is_same_v<T, bool>) {
      field = true;
    } else if constexpr (std::is_same_v<T, int>) {
      const int least = range.empty() ? INT_MIN : static_cast<int>(range[0]);
      const int most = range.empty() ? INT_MAX : static_cast<int>(range[1]);
      if (!llvm::to_integer(text, field, 10) || field < least || field > most)
        return expected(least, " to ", most);
    } else if constexpr (std::is_same_v<T, std::optional<double>>) {
      if (!llvm::to_float(text, field.emplace()) || !std::isfinite(*field))
        return expected("a number");
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      field.push_back(text);
    } else {
      field = T(text);
    }
    return {};
  };
  return std::visit(read, member);
}

Status OptionInfo::assign(const OptionObject &object,
                          CompileOptions &options) const {
  auto take = [&]<typename T, typename Given>(T CompileOptions::*own,
                                              const Given &given) -> Status {
    constexpr bool areSamples = std::is_same_v<Given, data::Samples>;
    if constexpr (!std::derived_from<T, Named> ||
                  std::is_same_v<T, tuning::DeviceCommand> ||
                  areSamples != std::is_same_v<T, data::Samples>)
      return makeError("--", flag, " takes no ",
                       areSamples ? "samples" : "buffer");
    else if constexpr (areSamples)
      options.*own = given;
    else
      options.*own = T(given.name(), given.bytes());
    return {};
  };
  return std::visit(take, member, object);
}

Status checkRanges(const CompileOptions &options) {
  auto show = [](double value) {
    return llvm::to_string(llvm::format("%g", value));
  };
  for (const OptionInfo &option : listOptions()) {
    const auto *own =
        std::get_if<std::optional<double> CompileOptions::*>(&option.member);
    if (!own || !(options.**own) || option.range.empty())
      continue;
    const double value = *(options.**own);
    if (std::isnan(value) || value < option.range[0] || value > option.range[1])
      return makeError(option.flag, " is ", show(value), ", expected ",
                       show(option.range[0]), " to ", show(option.range[1]));
    // 0.99 would let nearly every answer change, without a word.
    if (option.value == "PERCENT" && value <= 1)
      return makeError(option.flag, " is ", show(value),
                       ", expected a percentage such as 99");
  }
  return {};
}

Status checkRules(const CompileOptions &options, bool forPasses) {
  auto isGiven = [&](StringRef flag) {
    return getOption(flag).isGivenIn(options);
  };
  auto spell = [&](StringRef flag) {
    return forPasses ? concat("'", getOption(flag).argument, "'")
                     : concat("--", flag);
  };
  for (const OptionInfo &option : listOptions()) {
    for (const OptionRule &rule : option.rules) {
      auto other = llvm::find_if(rule.others, isGiven);
      const bool hasOther = other != rule.others.end();
      if (option.isGivenIn(options) && hasOther != rule.needs &&
          (rule.holdsForPasses || !forPasses))
        return Error{llvm::formatv(/*Validate=*/false, rule.message,
                                   spell(option.flag),
                                   hasOther ? spell(*other) : "")};
    }
  }
  return {};
}

void dropConflicts(CompileOptions &options, StringRef flag) {
  const CompileOptions defaults;
  for (const OptionInfo &option : listOptions())
    for (const OptionRule &rule : option.rules)
      if (!rule.needs && llvm::is_contained(rule.others, flag))
        std::visit([&](auto own) { options.*own = defaults.*own; },
                   option.member);
}

} // namespace tune
