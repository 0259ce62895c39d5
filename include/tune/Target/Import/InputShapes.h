//===- InputShapes.h - Sizes for symbolic dimensions ------------*- C++ -*-===//

#ifndef TUNE_TARGET_IMPORT_INPUTSHAPES_H
#define TUNE_TARGET_IMPORT_INPUTSHAPES_H

#include "tune/Runtime/Graph.h"
#include "tune/Target/Import/Dims.h"
#include "tune/Target/Import/SampleShapes.h"
#include "tune/Target/Import/SizeTracer.h"
#include "tune/Target/Import/Value.h"

#include <map>

namespace tune::importer {

using ShapeMap = std::map<std::string, rt::Shape>;

struct Dimension {
  /// 0 if it is not fixed.
  int64_t size = 0;
  std::string symbol;
  /// Whether `size` is only the one to import at.
  bool staysOpen = false;
};

struct DeclaredInput {
  std::string name;
  /// Nothing if even the rank is unknown.
  std::optional<std::vector<Dimension>> dimensions;
};

/// The constant that `--input-value` makes of an input. One element fills it.
Result<Value> makeInputValue(const DeclaredInput &input, rt::ElementType type,
                             std::string_view text);

/// Gives the open axes of `inputs` the sizes that such a constant of several
/// elements has along the same symbols.
void shareSizes(const DeclaredInput &fixed, const Value &value,
                std::vector<DeclaredInput> &inputs);

/// What one attempt to import a model is told, and what it finds of the sizes.
struct ShapeRequest {
  ShapeMap given;
  std::map<std::string, rt::Sizes> tuned;
  SampleShapes samples;
  DimSizes dims;
  /// Whether axes are to stay open, which takes a tracer.
  bool opensAxes = false;
  SizeTracer *tracer = nullptr;
  /// The inputs whose first axis is known to be no batch.
  std::set<std::string> lengths;
  /// Which size to try for an axis that nothing gives one.
  size_t guess = 0;
  /// Unless null, inputs that look like a decoder's, with this state and that
  /// of the usual names, get the sizes of generation.
  const std::vector<rt::State> *decoderStates = nullptr;

  struct Findings {
    /// The symbols that were guessed, and the error to give if that is no good.
    std::set<std::string> guessed;
    std::optional<Error> lack;
    /// For each of `dims`, the size that the samples have.
    DimSizes sampled;
    /// The inputs that were taken for batches of 1, though the samples give the
    /// symbol of their first axis another size on a later axis.
    std::set<std::string> tied;
    bool isDecoder = false;
  };
  mutable Findings findings;
};

constexpr size_t guessCount = 5;

/// A shape for each input. An open dimension takes its size from the first of:
/// `dims`, `given`, `tuned`, `samples`, its symbol's size in another input, 1
/// for a batch, a guess. Only `given` fixes it. One with no symbol gets "?",
/// and the symbols in `dims` are left on just the dimensions that they size.
Result<std::vector<Shape>>
resolveInputShapes(std::vector<DeclaredInput> &inputs,
                   const ShapeRequest &request);

/// For each axis of a resolved input: its symbol, or nothing if it was fixed.
std::vector<std::string> nameAxes(const DeclaredInput &input);

} // namespace tune::importer

#endif // TUNE_TARGET_IMPORT_INPUTSHAPES_H
