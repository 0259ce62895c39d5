//===- Options.h - The options of a compile ---------------------*- C++ -*-===//

#ifndef TUNE_CONTEXT_OPTIONS_H
#define TUNE_CONTEXT_OPTIONS_H

#include "mlir/Pass/PassOptions.h"
#include "tune/Device/DeviceCommand.h"
#include "tune/Tuning/Calibration/Calibration.h"

namespace tune {

/// A member for each option of Options.td. Empty or 0 means that it is not
/// given.
struct CompileOptions {
#define TUNE_OPTION(member, type, initial, ...) type member{initial};
#include "tune/Context/OptionDefs.inc"
};

/// Gives a new `To` the options that it shares with `from`, by their members'
/// names. Either may be that struct, a pass or a pass's options.
template <typename To, typename From>
To copyOptions(const From &from) {
  To to;
  auto copy = [](auto &target, const auto &source) {
    if constexpr (requires { target.assign(source.begin(), source.end()); })
      target.assign(source.begin(), source.end());
    else
      target = static_cast<std::decay_t<decltype(target)>>(source);
  };
#define TUNE_OPTION(member, ...)                                               \
  if constexpr (requires { to.member, from.member; })                          \
    copy(to.member, from.member);
#include "tune/Context/OptionDefs.inc"
  return to;
}

/// What a program gives an option in place of a path.
using OptionObject = std::variant<Named, data::Samples>;

/// The fields of these two are explained in Options.td.
struct OptionRule {
  bool needs, holdsForPasses;
  const char *message;
  std::vector<llvm::StringRef> others;
};

struct OptionInfo {
  template <typename... Types>
  using Member = std::variant<Types CompileOptions::*...>;

  Member<bool, int, std::optional<double>, std::string,
         std::vector<std::string>, data::Samples, tuning::RecipeInput,
         tuning::RangesInput, tuning::MpqInput, tuning::DeviceCommand,
         Destination>
      member;
  llvm::StringRef argument, flag, alias, value, description;
  bool repeatable;
  std::vector<llvm::StringRef> users, choices;
  std::vector<double> range;
  std::vector<OptionRule> rules;

  bool isFor(llvm::StringRef user) const {
    return llvm::is_contained(users, user);
  }
  bool isGivenIn(const CompileOptions &options) const;
  /// Takes one value from a command line. Errors call the option `name`.
  Status parse(const std::string &text, const std::string &name,
               CompileOptions &options) const;
  /// Takes an object in place of a path.
  Status assign(const OptionObject &object, CompileOptions &options) const;
};

llvm::ArrayRef<OptionInfo> listOptions();
/// It must exist.
const OptionInfo &getOption(llvm::StringRef flag);

/// Fails on a number outside its range. The message starts with its name.
Status checkRanges(const CompileOptions &options);
/// Fails on the first rule that is broken, of those for passes or of all.
Status checkRules(const CompileOptions &options, bool forPasses);
/// Resets the options that cannot be given with `flag`.
void dropConflicts(CompileOptions &options, llvm::StringRef flag);

} // namespace tune

/// Makes the object of a pass option from its path, and reads a number that may
/// be left out.
template <typename T>
  requires std::derived_from<T, tune::Named> ||
           std::same_as<T, std::optional<double>>
class llvm::cl::parser<T> : public basic_parser<T> {
public:
  using basic_parser<T>::basic_parser;

  bool parse(Option &option, StringRef name, StringRef text, T &value) {
    if constexpr (std::derived_from<T, tune::Named>)
      value = T(text.str());
    // That is how LLVM prints an empty one.
    else if (text != "None")
      return parser<double>(option).parse(option, name, text, value.emplace());
    return false;
  }
  static void print(raw_ostream &stream, const tune::Named &value) {
    mlir::detail::pass_options::printOptionValue<parser>(stream, value.name());
  }
  void printOptionDiff(const Option &option, const T &, const OptionValue<T> &,
                       size_t width) const {
    this->printOptionNoValue(option, width);
  }
};

#endif // TUNE_CONTEXT_OPTIONS_H
