//===- SizeTracer.h - What an import assumes of open axes -------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_SIZETRACER_H
#define TUNE_TARGET_IMPORT_SIZETRACER_H

#include "tune/Runtime/Graph.h"
#include "tune/Target/Import/Dim.h"

namespace tune::importer {

/// It outlasts the attempts to import a model. Whenever one finds that a symbol
/// is fixed or follows from others, that is settled and the next starts afresh.
class SizeTracer {
public:
  /// Forgets all but what is settled.
  void restart();
  /// Names the source's op that is being imported.
  void setOrigin(std::string op) { origin = std::move(op); }

  void declare(const std::string &symbol, int64_t size);
  /// A symbol in terms of those that are not settled, once all are declared.
  Dim get(const std::string &symbol);

  std::optional<int64_t> evaluate(const Size &size) const {
    return rt::evaluate(size.getFormula(), sizes);
  }

  /// `difference` is 0, not 0, or not negative, for the relations '=', '!',
  /// '<'.
  void require(char relation, const Size &difference);
  void fix(const std::set<std::string> &symbols);
  std::set<std::string> listOpen() const;
  /// Whether this attempt has settled a symbol, so that its graph is of no use.
  bool isStale() const { return stale; }

  /// Gives the graph its symbols and conditions.
  void describe(rt::Graph &graph) const;
  /// For each symbol that was fixed, its size and the op that forced that.
  std::map<std::string, std::string> fixed;

private:
  /// Whether it settles a symbol, given that `difference` is 0.
  bool solve(const Size &difference);
  Size resolve(std::string_view symbol) const;

  std::string origin;
  std::vector<std::string> order;
  rt::Symbols sizes;
  std::map<std::string, Size, std::less<>> settled;
  std::map<std::string, std::string> conditions;
  bool stale = false;
};

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_SIZETRACER_H
