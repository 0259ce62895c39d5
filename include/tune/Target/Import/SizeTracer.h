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
  /// Names the source's op that is being imported, and gives the one before.
  std::string exchangeOrigin(std::string op);

  void declare(const std::string &symbol, int64_t size, bool isGuess = false);
  /// A symbol in terms of those that are not settled, once all are declared.
  Dim get(const std::string &symbol);

  std::optional<int64_t> evaluate(const Size &size) const {
    return rt::evaluate(size.getFormula(), sizes);
  }

  /// `difference` is 0, not 0, or not negative, for the relations '=', '!',
  /// '<'.
  void require(char relation, const Size &difference);
  /// One that is read cannot be fixed, which `lacksSize` then says.
  void fix(const std::set<std::string> &symbols);
  /// Those of the inputs.
  std::set<std::string> listOpen() const;
  bool hasSymbols() const { return sizes.size() > settled.size(); }

  /// A new symbol, for a layer that works towards `owner` and reads it from
  /// data. It is traced at `guess`, unless an attempt has shown what it must
  /// be.
  Dim read(const std::string &owner, std::string_view stem, int64_t guess);
  size_t countReads() const { return reads.size(); }
  /// Whether it has one of the symbols that were read, from number `first` on.
  bool isRead(const Size &size, size_t first = 0) const;
  /// After an op has failed: if it wanted a size that is read or guessed to be
  /// another, has the next attempt trace that.
  void mendGuess();

  /// What an earlier attempt has learnt under this name, or null.
  const std::string *recall(const std::string &name) const;
  void learn(const std::string &name, std::string fact = "");

  /// Conditions hold only where this formula is not 0. Gives the one before.
  std::string exchangeGuard(std::string formula) {
    return std::exchange(guard, std::move(formula));
  }
  void addCondition(const std::string &condition, const std::string &reason);

  /// Whether this attempt has settled a symbol, so that its graph is of no use.
  bool isStale() const { return stale; }

  /// Gives the graph its symbols and conditions.
  void describe(rt::Graph &graph) const;
  /// For each symbol that was fixed, its size and the op that forced that.
  std::map<std::string, std::string> fixed;
  bool lacksSize = false;

private:
  /// Whether it settles a symbol, given that `difference` is 0.
  bool solve(const Size &difference);
  Size resolve(std::string_view symbol) const;

  /// The value at which `difference` is 0, if there is one.
  std::optional<int64_t> findRoot(const Size &difference,
                                  const std::string &symbol) const;

  struct Read {
    std::string symbol;
    /// The same in every attempt.
    std::string key;
    /// Of the branch that it lies in.
    std::string guard;
  };

  std::vector<Read> reads;
  /// The inputs' symbols whose guess has not been mended.
  std::set<std::string> guessed;
  std::map<std::string, int> readsByOwner;
  /// By their keys: the values to trace at, and those that are the only ones.
  std::map<std::string, int64_t> guesses, pinned;
  /// The last difference that the present op found not to be 0.
  Size mismatch;
  std::map<std::string, std::string> facts;
  std::string guard;
  std::string origin;
  std::vector<std::string> order;
  rt::Symbols sizes;
  std::map<std::string, Size, std::less<>> settled;
  std::map<std::string, std::string> conditions;
  bool stale = false;
};

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_SIZETRACER_H
