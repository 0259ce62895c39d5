//===- Suggest.h - Help with misspelled names -------------------*- C++ -*-===//

#ifndef TUNE_SUPPORT_SUGGEST_H
#define TUNE_SUPPORT_SUGGEST_H

#include <span>
#include <string>
#include <string_view>

namespace tune {

/// The first of `known` that is the fewest edits from `name`, however many.
/// Case is ignored. Empty if `known` is.
std::string nearestName(std::string_view name,
                        std::span<const std::string> known);

/// "; did you mean 'NEAREST'?" to end a message with. Empty if `known` is.
std::string didYouMean(std::string_view name,
                       std::span<const std::string> known);

/// "'a', 'b' and 'c'", shortened if there are many, or "none".
std::string quoteNames(std::span<const std::string> names);

} // namespace tune

#endif // TUNE_SUPPORT_SUGGEST_H
